use super::prelude::*;
use crate::tracker::history::revisions;
use crate::tracker::maintenance::restoring;

pub const EXAMPLE: &str = "restore app-a1b2";

/// Bring back the text of a compacted or pruned bead
#[derive(clap::Args)]
pub struct Args {
    id: String,
    /// Take it from this revision, such as the commit of a backup
    #[arg(long, value_name = "REV")]
    from: Option<String>,
    /// Show the result, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker_for(args.dry_run)?;
    let from = args
        .from
        .as_deref()
        .map(|typed| revisions::revision(&tracker, typed))
        .transpose()?
        .map(|(commit, _)| commit);
    let bead = tracker.write(|tx| restoring::restore(tx, &args.id, from))?;
    Ok(Report::done(
        json!(bead),
        [format!(
            "{} {}: {}",
            if args.dry_run {
                "Would restore"
            } else {
                "Restored"
            },
            bead.id(),
            bead.title()
        )],
    ))
}
