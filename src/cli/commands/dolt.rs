use super::prelude::*;
use super::sync::{Transfer, nothing_to_commit};
use crate::tracker::sync::sync_session::Flow;

pub const EXAMPLE: &str = "dolt push";

/// bd's spellings of push and pull, and what its clients ask about the database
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
    /// Say that there is no server, in the words that bd's clients look for
    #[command(visible_alias = "status")]
    Show,
    #[command(external_subcommand)]
    Other(Vec<String>),
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    match args.action {
        Action::Push { transfer, .. } => transfer.run(Flow::Push, context),
        Action::Pull(transfer) => transfer.run(Flow::Pull, context),
        Action::Commit { .. } => Ok(nothing_to_commit()),
        Action::Show => {
            let tracker = context.tracker()?;
            let prefix = tracker.read(|view| Ok(view.prefix()))?;
            let folder = tracker.home_repo().common_dir();
            Ok(Report::said(
                // Clients use the command line, and not SQL, only for an embedded Dolt.
                json!({
                    "backend": "dolt", "embedded": true, "mode": "embedded", "server_running": false,
                    "database": prefix, "data_dir": folder, "engine": "git-bd",
                }),
                format!(
                    "Mode: embedded. git-bd keeps the beads in {}, with no Dolt and no server.",
                    folder.display()
                ),
            ))
        }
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
