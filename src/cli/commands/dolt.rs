use super::prelude::*;
use super::sync::{Transfer, nothing_to_commit};
use crate::tracker::sync::sync_session::Flow;

pub const EXAMPLE: &str = "dolt push";

/// bd's spellings of push and pull
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// The same as `git bd push`
    Push {
        #[command(flatten)]
        transfer: Transfer,
        /// Accepted for bd's scripts, and ignored: a push merges, and never overwrites
        #[arg(short, long)]
        force: bool,
    },
    /// The same as `git bd pull`
    Pull(Transfer),
    /// Does nothing, whatever its flags: each change is committed as it is made
    Commit {
        #[command(flatten)]
        transfer: Transfer,
        /// Accepted for bd's scripts, and ignored
        #[arg(short, long)]
        message: Option<String>,
    },
    #[command(external_subcommand)]
    Other(Vec<String>),
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    match args.action {
        Action::Push { transfer, .. } => transfer.run(Flow::Push, context),
        Action::Pull(transfer) => transfer.run(Flow::Pull, context),
        Action::Commit { .. } => Ok(nothing_to_commit()),
        Action::Other(words) => {
            let name = words.first().map_or("", String::as_str);
            let instead = match name {
                "remote" => {
                    "The beads use your git remotes: see `git remote`, and `git config beads.remote NAME` to choose one."
                }
                _ => {
                    "There is no database server to manage. `git bd sync` exchanges the beads, and `git bd sync --status` reports on that."
                }
            };
            Code::Unsupported.fail(
                format!("git-bd has no `dolt {name}`, since it does not use Dolt"),
                instead,
            )
        }
    }
}
