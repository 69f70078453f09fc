use std::path::{Path, PathBuf};

use super::prelude::*;
use crate::tracker::maintenance::backups;

pub const EXAMPLE: &str = "backup beads.bundle\nbackup restore beads.bundle";

/// Save the tracker and its history as a git bundle, or take one in
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// The file to write. Wisps are left out
    #[arg(required = true)]
    file: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Merge a backup into this clone; nothing newer is lost
    Restore { file: PathBuf },
}

pub fn kept(path: &Path) -> String {
    format!(
        "the state before this is kept for 30 days in {}",
        path.display()
    )
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker()?;
    let Some(Action::Restore { file }) = args.action else {
        let file = args.file.unwrap_or_default();
        if let Some(name) = file
            .to_str()
            .filter(|name| ["init", "sync", "status", "remove"].contains(name))
        {
            return Code::Usage.fail(
                format!("there is no `backup {name}`: a backup is one file, written when you ask"),
                format!("Run `git bd backup FILE`. For a file of that name, give ./{name}."),
            );
        }
        context.require_writable()?;
        backups::back_up(&tracker, &file)?;
        return Ok(Report::done(
            json!({"backup": file}),
            [format!("Saved the tracker to {}", file.display())],
        ));
    };
    let (commit, merged) = backups::restore(&tracker, &file)?;
    let commit = commit.to_string();
    let line = match merged.moved {
        true => format!(
            "Restored {} from {}",
            counted(merged.beads, "bead"),
            file.display()
        ),
        false => format!(
            "The tracker has moved on from this backup, so nothing changed; `--as-of {}` reads it",
            &commit[..12]
        ),
    };
    Ok(Report::done(
        json!({"commit": commit, "restored": merged.beads, "conflicts": merged.conflicts}),
        [line],
    ))
}
