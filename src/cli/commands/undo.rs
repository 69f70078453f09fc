use super::prelude::*;
use crate::tracker::history::undo;

pub const EXAMPLE: &str = "undo\nundo 3f9c2ab";

/// Take back your last change, or the one named, as a new change
#[derive(clap::Args)]
pub struct Args {
    /// A commit from `git bd log`; undoing an undo does the change again
    commit: Option<String>,
    /// Show the result, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let (event, ids) = undo::undo(&context.tracker_for(args.dry_run)?, args.commit.as_deref())?;
    let line = format!(
        "{} {}: {}",
        if args.dry_run { "Would undo" } else { "Undid" },
        event.short(),
        event.summary
    );
    Ok(Report::done(
        json!({"undone": event, "issues": ids, "dry_run": args.dry_run}),
        [line],
    ))
}
