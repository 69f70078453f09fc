use super::prelude::*;
use crate::cache::Citation;
use crate::tracker::workflow::landing;

pub const EXAMPLE: &str = "orphans --details";

/// List the unfinished beads that commits cite
#[derive(clap::Args)]
pub struct Args {
    /// Show each commit, not only the latest
    #[arg(long)]
    details: bool,
    /// Close them
    #[arg(short, long)]
    fix: bool,
    /// With --fix, say which would be closed, and close none
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    filters: flags::SharedFilters,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let orphans = landing::orphans(
        &context.tracker_for(args.dry_run)?,
        &args.filters.criteria()?,
        args.fix,
    )?;
    let entry = move |(bead, commits): &(Bead, Vec<Citation>)| {
        json!({
            "issue_id": bead.id(), "title": bead.title(), "status": if args.fix && !args.dry_run { "closed" } else { bead.status() },
            "latest_commit": commits[0].commit, "latest_commit_message": commits[0].subject,
        })
    };
    Ok(Report::new(
        orphans,
        move |orphans| orphans.iter().map(entry).collect(),
        move |orphans, page| {
            let lines = |commits: &[Citation]| {
                commits
                    .iter()
                    .take(if args.details { usize::MAX } else { 1 })
                    .map(super::show::commit_line)
                    .collect()
            };
            page.annotated_table(
                rows::ALIGNED,
                orphans
                    .iter()
                    .map(|(bead, commits)| (rows::cells(bead), lines(commits)))
                    .collect(),
            );
            match (orphans.len(), args.fix) {
                (0, _) => page.line("No commit cites an unfinished bead."),
                (count, true) if args.dry_run => {
                    page.result(format!("Would close {}", counted(count, "bead")))
                }
                (count, true) => page.done(format!("Closed {}", counted(count, "bead"))),
                _ => {}
            }
        },
    ))
}
