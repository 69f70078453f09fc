use super::prelude::*;
use crate::cli::render::distance;
use crate::tracker::query::overview::{self, Status, StatusRequest};
use crate::tracker::query::statistics::Summary;
use crate::tracker::sync::syncing;

pub const EXAMPLE: &str = "status";

/// How many beads in progress, and how many with questions, are listed.
const LISTED: usize = 20;

/// Sum up the tracker
#[derive(clap::Args)]
pub struct Args {
    /// Only what is assigned to you
    #[arg(long)]
    assigned: bool,
    /// Count wisps too
    #[arg(long)]
    all: bool,
    /// Give only the figures
    #[arg(long)]
    no_activity: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker()?;
    let listed = if args.no_activity { 0 } else { LISTED };
    let request = StatusRequest {
        assigned: args.assigned,
        with_wisps: args.all,
        listed,
    };
    let Status {
        summary,
        in_progress: active,
        with_questions: asking,
        inbox,
        conflicts,
    } = tracker.read(|view| overview::status(view, request))?;
    let distance = if args.no_activity {
        None
    } else {
        syncing::distance(&tracker, None, false)?
    };
    let questions = asking.items.iter().flat_map(|one| {
        one.updates.open_questions.iter().map(|question| {
            json!({
                "issue_id": one.bead.id(),
                "author": question.author,
                "text": question.text,
                "created_at": question.created_at,
            })
        })
    });
    let json = json!({
        "summary": summary,
        "in_progress": active.items,
        "open_questions": questions.collect::<Value>(),
        "issues_with_questions": asking.total,
        "conflicts": conflicts,
        "unpushed_commits": distance.as_ref().map(|distance| distance.ahead),
        "inbox": inbox,
    });
    Ok(Report::new(json, Value::clone, move |_, page| {
        figures(page, &summary, inbox);
        let elsewhere: Vec<_> = asking
            .items
            .iter()
            .filter(|one| {
                active
                    .items
                    .iter()
                    .all(|other| other.bead.key != one.bead.key)
            })
            .cloned()
            .collect();
        for (heading, listing, shown) in [
            ("In progress", &active, &active.items),
            ("Open questions", &asking, &elsewhere),
        ] {
            if !shown.is_empty() {
                let cut = if listing.total > LISTED {
                    format!(" (the latest {LISTED} of {})", listing.total)
                } else {
                    String::new()
                };
                page.heading(&format!("{heading}{cut}"));
                rows::reports(page, shown);
            }
        }
        if conflicts > 0 {
            page.line(format!(
                "\n{} to look at: git bd conflicts",
                counted(conflicts, "conflict")
            ));
        }
        if let Some(distance) = &distance {
            page.line(format!("\n{}", distance::describe(distance)));
        }
    }))
}

fn figures(page: &mut page::Page, summary: &Summary, inbox: usize) {
    let counts = [
        (page::BUSY, "Needs you", inbox),
        (page::GOOD, "Ready", summary.ready_issues),
        (page::BUSY, "In progress", summary.in_progress_issues),
        (page::BAD, "Blocked", summary.blocked_issues),
        (page::PLAIN, "Open", summary.open_issues),
        (page::PLAIN, "Deferred", summary.deferred_issues),
        (page::PLAIN, "Pinned", summary.pinned_issues),
        (page::PLAIN, "Closed", summary.closed_issues),
        (page::STRONG, "Total", summary.total_issues),
        (
            page::PLAIN,
            "Epics to close",
            summary.epics_eligible_for_closure,
        ),
    ];
    let lead = vec![
        (page::PLAIN, "Mean lead time".into()),
        (
            page::PLAIN,
            format!("{:.1} hours", summary.average_lead_time_hours),
        ),
    ];
    page.table(
        "",
        1,
        counts
            .map(|(style, name, count)| vec![(style, name.into()), (style, count.to_string())])
            .into_iter()
            .chain([lead]),
    );
}
