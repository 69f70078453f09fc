use super::prelude::*;
use crate::model::Time;
use crate::tracker::maintenance::squashing;

pub const EXAMPLE: &str = "compact --days 90\ncompact --days 90 --force";

/// Squash old history and drop pruned text, here and on the remote; a preview unless --force
#[derive(clap::Args)]
pub struct Args {
    /// Keep the commits of this many days
    #[arg(long, default_value_t = 30)]
    days: u16,
    /// Really do it
    #[arg(short, long)]
    force: bool,
    /// Preview, even with --force
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let preview = args.dry_run || !args.force;
    let tracker = context.tracker_for(preview)?;
    let latest = if args.days == 0 {
        Time::NEVER
    } else {
        tracker.now().plus(-i64::from(args.days) * Time::DAY)
    };
    let (squash, backup) = squashing::squash_with_backup(&tracker, latest)?;
    if let Some(path) = &backup {
        context.notes.add(super::backup::kept(path));
    }
    let mut what = format!(
        "{}, keeping the latest {}",
        counted(squash.old_squashed, "commit"),
        squash.recent_kept
    );
    if squash.stubs > 0 {
        what += &format!(
            " and dropping the text of {}",
            counted(squash.stubs, "pruned bead")
        );
    }
    let report = match (squash.old_squashed, preview) {
        (0, _) => Report::said(json!(squash), "There is too little old history to squash."),
        (_, true) => Report::said(
            json!(squash),
            format!("Would squash {what}. Add --force to do it."),
        ),
        (_, false) => Report::done(json!(squash), [format!("Squashed {what}")]),
    };
    Ok(report.with_fields(json!({"success": true, "dry_run": preview, "backup": backup})))
}
