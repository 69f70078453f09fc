use super::prelude::*;
use crate::tracker::edit::renaming;

pub const EXAMPLE: &str = "rename-prefix web --dry-run";

/// Change the prefix of the tracker and of every bead that has it
#[derive(clap::Args)]
pub struct Args {
    prefix: String,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let (old, count) = context.tracker_for(args.dry_run)?.write(|tx| {
        Ok((
            tx.settings.prefix().to_owned(),
            renaming::rename_prefix(tx, &args.prefix)?,
        ))
    })?;
    let (verb, new) = (
        if args.dry_run {
            "Would rename"
        } else {
            "Renamed"
        },
        args.prefix.trim_end_matches('-'),
    );
    Ok(Report::done(
        json!({"old_prefix": old, "new_prefix": new, "issues_count": count, "dry_run": args.dry_run}),
        [format!(
            "{verb} {} from {old}- to {new}-; the old ids still find them",
            counted(count, "bead")
        )],
    ))
}
