use super::prelude::*;
use super::{import, init};
use crate::store::DATA_REF;
use crate::tracker::install::init::bootstrap;

pub const EXAMPLE: &str = "bootstrap";

/// Make a fresh clone a working one: fetch the tracker, and add the refspec and hooks
#[derive(clap::Args)]
pub struct Args {
    /// Install no git hooks
    #[arg(long)]
    skip_hooks: bool,
    /// Say what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Accepted for bd's scripts, and ignored: bootstrap never asks
    #[arg(short, long, visible_alias = "non-interactive")]
    yes: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker_for(args.dry_run)?;
    let folder = import::bd_folder(&tracker);
    let has_export = folder.has_export();
    let done = bootstrap(&tracker, args.skip_hooks, || {
        init::from_bd::seed(&tracker, has_export)
    })?;
    let (had, joined) = (done.had_tracker, done.joined);
    let (action, reason) = match &joined {
        Some(remote) => ("sync", format!("the tracker comes from {remote}")),
        None if had => ("none", "the tracker is already here".to_owned()),
        None if has_export => (
            "jsonl-import",
            format!("the tracker comes from {}", folder.export()),
        ),
        None => (
            "init",
            "no remote has a tracker, so this is a new one".to_owned(),
        ),
    };
    let mut lines = vec![format!(
        "{}: {reason}",
        if args.dry_run {
            "Would bootstrap"
        } else {
            "Bootstrapped"
        }
    )];
    if done.wired {
        lines.push(init::WIRED.to_owned());
    }
    if let Some(ready) = done.ready {
        lines.push(format!("{} ready", counted(ready, "bead")));
    }
    let json = json!({
        "action": action,
        "reason": reason,
        "beads_dir": tracker.repo().common_dir(),
        "database": DATA_REF,
        "has_existing": had,
        "sync_remote": joined,
        "dry_run": args.dry_run,
    });
    Ok(Report::done(json, lines))
}
