use super::prelude::*;
use crate::tracker::install::uninstall;

pub const EXAMPLE: &str = "uninstall\nuninstall --data --force";

/// Take git-bd's hooks, git config and cache out of this clone; the beads stay unless --data
#[derive(clap::Args)]
pub struct Args {
    /// Also delete this clone's beads, wisps and backups; the remote keeps its own
    #[arg(long)]
    data: bool,
    /// Confirm --data
    #[arg(short, long, requires = "data")]
    force: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    if args.data && !args.force {
        return Code::Refused.fail(
            "--data deletes every bead in this clone, pushed or not",
            "Run `git bd backup FILE` if in doubt, then add --force.",
        );
    }
    let hooks = uninstall::uninstall(&context.tracker()?, args.data)?;
    let beads = if args.data {
        "and the beads"
    } else {
        "but not the beads; `git bd init` sets it up again"
    };
    Ok(Report::done(
        json!({"hooks": hooks, "data_removed": args.data}),
        [format!(
            "Removed {}, the git config and the cache, {beads}",
            counted(hooks.len(), "hook")
        )],
    ))
}
