use super::comments;
use super::prelude::*;
use crate::cache::Citation;
use crate::cli::output::page::Page;
use crate::cli::output::projection::plain;
use crate::model::{Edge, Landing, Object, Review, field};
use crate::tracker::engine::Tracker;
use crate::tracker::engine::resolving;
use crate::tracker::query::details::{self, Detail, Neighbour};
use crate::tracker::query::overview;
use crate::tracker::query::reports::Rollup;
use crate::tracker::query::tree;

pub const EXAMPLE: &str = "show app-a1b2\nshow --current";

/// Show everything about beads
#[derive(clap::Args)]
pub struct Args {
    /// Ids, or unique beginnings of them
    #[arg(value_name = "ID", required_unless_present_any = ["id", "current"])]
    ids: Vec<String>,
    /// An id, as a flag
    #[arg(long)]
    id: Vec<String>,
    /// Show the bead that you are working on
    #[arg(long, conflicts_with_all = ["ids", "id"])]
    current: bool,
    /// One line a bead
    #[arg(long)]
    short: bool,
    /// Also show every other stored field
    #[arg(long, conflicts_with = "short")]
    long: bool,
    /// Accepted for bd's scripts, and ignored: the comments are always there
    #[arg(long)]
    include_comments: bool,
    /// Put every field of the beads that depend on it in the JSON, and an epic's progress
    #[arg(long)]
    include_dependents: bool,
    /// Show only its children
    #[arg(long)]
    children: bool,
    /// Show only the beads that point at it
    #[arg(long, conflicts_with = "children")]
    refs: bool,
    /// Show the whole conversation that its replies-to edges join, oldest first
    #[arg(long, hide_short_help = true)]
    thread: bool,
    /// Keep it on the screen and redraw it when it changes
    #[arg(short, long, conflicts_with = "as_of")]
    watch: bool,
    /// Accepted for bd's scripts, and ignored: text always has local times
    #[arg(long, hide_short_help = true)]
    local_time: bool,
    #[command(flatten)]
    past: flags::AsOf,
}

pub fn run(mut args: Args, context: &Context<'_>) -> Result<Report> {
    args.ids.append(&mut args.id);
    if args.watch {
        return context.redraw(|tracker| report(&args, tracker));
    }
    report(&args, &args.past.tracker(context)?)
}

fn report(args: &Args, tracker: &Tracker) -> Result<Report> {
    tracker.repo().read_branches_early();
    let mut details: Vec<Detail> = tracker.read(|view| {
        let mut beads = match args.current {
            true => vec![overview::current(view)?],
            false => resolving::each_id(&args.ids, |id| view.find(id))?,
        };
        if args.thread {
            beads = tree::thread(view, &beads)?;
        }
        details::with_commits(view, beads)
    })?;
    let Args {
        include_dependents,
        short,
        long,
        ..
    } = *args;
    if args.children || args.refs {
        for detail in &mut details {
            detail
                .dependents
                .retain(|dependent| args.refs || dependent.kind == Edge::PARENT);
        }
        let entry = |detail: &Detail| {
            (
                detail.row.bead.id().to_owned(),
                detail.dependents.iter().map(Neighbour::to_json).collect(),
            )
        };
        let text = |details: &Vec<Detail>, page: &mut Page| {
            for detail in details {
                page.heading(&format!(
                    "{} ({})",
                    detail.row.bead.id(),
                    detail.dependents.len()
                ));
                neighbours(page, &detail.dependents.iter().collect::<Vec<_>>(), true);
            }
        };
        return Ok(Report::new(
            details,
            move |details| details.iter().map(entry).collect::<Object>().into(),
            text,
        )
        .with_user_keys());
    }
    Ok(Report::new(
        details,
        move |details| {
            details
                .iter()
                .map(|detail| Value::from(detail.to_json(include_dependents)))
                .collect()
        },
        move |details, page| match short {
            true => page.table(
                "",
                rows::ALIGNED,
                details.iter().map(|detail| rows::row_cells(&detail.row)),
            ),
            false => {
                for detail in details {
                    write(page, detail, long);
                }
            }
        },
    ))
}

const LINES: &[(&str, &str)] = &[
    (field::ISSUE_TYPE.name, "Type"),
    (field::ASSIGNEE.name, "Assignee"),
    (field::ROLE.name, "Role"),
    ("labels", "Labels"),
    (field::CREATED_AT.name, "Created"),
    (field::CREATED_BY.name, "Created by"),
    (field::UPDATED_AT.name, "Updated"),
    (field::DUE_AT.name, "Due"),
    (field::DEFER_UNTIL.name, "Deferred until"),
    (field::CLOSED_AT.name, "Closed"),
    (field::CLOSE_REASON.name, "Close reason"),
    (field::ESTIMATED_MINUTES.name, "Estimate in minutes"),
    (field::EXTERNAL_REF.name, "External ref"),
    (field::AWAIT_TYPE.name, "Gate"),
    (field::AWAIT_ID.name, "Awaits"),
    (field::WAITERS.name, "Waiters"),
    (field::SPEC_ID.name, "Spec"),
    ("former_ids", "Former ids"),
    (field::METADATA.name, "Metadata"),
];

pub fn write(page: &mut Page, detail: &Detail, long: bool) {
    let bead = &detail.row.bead;
    if !page.text.is_empty() {
        page.line("");
    }
    let label = format!("{}: ", page::one_line(bead.id()));
    page.labelled(
        (page::ID.bold(), &label),
        page::STRONG,
        &page::one_line(bead.title()),
    );
    page.part(page::FAINT, "Status: ")
        .part(rows::status_style(bead), &page::one_line(bead.status()))
        .line("");
    page.field("Priority", &format!("P{}", bead.priority()));
    let mut json = bead.to_json();
    for (field, name) in LINES {
        if let Some(value) = json.shift_remove(*field) {
            page.field(
                name,
                &bead
                    .record()
                    .time(field)
                    .map_or_else(|| plain(&value), rows::when),
            );
        }
    }
    if let Some(claim) = bead.claim() {
        let lease = claim.expires().map(|end| {
            format!(
                ", lease {} {}",
                if end > detail.now { "until" } else { "ran out" },
                rows::when(end)
            )
        });
        let kind = if claim.provisional {
            " (provisional)"
        } else {
            ""
        };
        page.field(
            "Claim",
            &format!("{}{kind}{}", claim.actor, lease.unwrap_or_default()),
        );
    }
    if let Some(landing) = Landing::of(bead) {
        let branch = if landing.branch.is_empty() {
            "the default branch"
        } else {
            &landing.branch
        };
        page.field(
            "Closes",
            &format!("when {} is on {branch}", landing.short_commit()),
        );
        match landing.review {
            Some(Review::Pending) => {
                page.field("Review", "awaited; `git bd approve` or `git bd reject` it")
            }
            Some(Review::Approved) => page.field(
                "Review",
                "none is awaited; the next `git bd run --land` lands it",
            ),
            None => {}
        }
    }
    if let Some(name) = bead.peer() {
        page.field(
            "Peer",
            &format!("{name}; read-only, as of the last `git bd peer fetch`"),
        );
    } else if bead.private {
        page.field("Private", "kept in this clone only");
    }
    // A close reason has been shown whole.
    let said = detail
        .updates
        .lines()
        .into_iter()
        .filter(|(_, text)| !bead.get(field::CLOSE_REASON).contains(text.as_str()));
    for (name, text) in said {
        page.field(name, &text);
    }
    for hold in &detail.holds {
        page.field("Held", &format!("it {hold}"));
    }
    if long {
        json.retain(|field, _| {
            let in_heading = [
                field::ID.name,
                field::TITLE.name,
                field::STATUS.name,
                field::PRIORITY.name,
            ];
            !in_heading.contains(&field.as_str()) && !field::is_long_text(field)
        });
        page.field("key", bead.key.as_str());
        for (field, value) in &json {
            page.field(field, &plain(value));
        }
    }
    for (heading, text) in bead.texts() {
        page.heading(heading);
        page.block("  ", text);
    }
    relations(page, detail);
    if let Some(Rollup {
        progress,
        finished,
        total,
        reports,
    }) = &detail.rollup
    {
        page.heading(&format!(
            "Progress: {progress}%, {finished} of {total} finished"
        ));
        rows::reports(page, reports);
    }
    if !detail.commits.is_empty() {
        page.heading("Commits");
        for commit in &detail.commits {
            page.block("  ", &page::one_line(&commit_line(commit)));
        }
    }
    if !detail.comments.is_empty() {
        page.heading("Comments");
        comments::write(page, "  ", &detail.comments);
    }
}

pub fn commit_line(commit: &Citation) -> String {
    format!(
        "{}  {}  {}",
        commit.commit.get(..12).unwrap_or_default(),
        rows::when(commit.date),
        commit.subject
    )
}

/// Parents, blockers and mere links, under separate headings.
fn relations(page: &mut Page, detail: &Detail) {
    let sorts = [Edge::PARENT, Edge::BLOCKS, ""];
    let sort = |kind: &str| {
        if kind == Edge::PARENT {
            0
        } else {
            2 - usize::from(Edge::SCHEDULING.contains(&kind))
        }
    };
    for (index, headings) in [
        ["Parent", "Children"],
        ["Waits for", "Blocks"],
        ["Links to", "Linked from"],
    ]
    .iter()
    .enumerate()
    {
        for (heading, all) in headings.iter().zip([&detail.targets, &detail.dependents]) {
            let group: Vec<&Neighbour> = all
                .iter()
                .filter(|neighbour| sort(&neighbour.kind) == index)
                .collect();
            if !group.is_empty() {
                page.heading(heading);
                neighbours(
                    page,
                    &group,
                    group.iter().any(|neighbour| neighbour.kind != sorts[index]),
                );
            }
        }
    }
    let outside: Vec<_> = detail
        .outside
        .iter()
        .map(|target| {
            vec![
                (page::ID, target.bead.id().into()),
                (page::FAINT, target.kind.clone()),
            ]
        })
        .collect();
    if !outside.is_empty() {
        page.heading("Outside this tracker");
        page.table("  ", 1, outside);
    }
}

pub fn neighbours(page: &mut Page, group: &[&Neighbour], with_kind: bool) {
    let line = |neighbour: &&Neighbour| {
        let mut cells = rows::cells(&neighbour.bead);
        if with_kind {
            cells[rows::ALIGNED - 1].1.clone_from(&neighbour.kind);
        }
        cells
    };
    page.table("  ", rows::ALIGNED, group.iter().map(line));
}
