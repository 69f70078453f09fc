use std::time::{Duration, Instant};

use super::prelude::*;
use super::sync;
use crate::cli::args::sources;
use crate::cli::environment;
use crate::cli::output::hints;
use crate::jsonl::auto_export;
use crate::model::Failure;
use crate::remote::hooks::{Consent, Status};
use crate::tracker::sync::clone_setup;
use crate::tracker::sync::syncing::Synced;
use crate::tracker::workflow::git_hooks;

pub const EXAMPLE: &str = "hooks install\nhooks list";
/// A hook holds up the user's own push or pull, so it gives up after this long.
pub const TIME_LIMIT: Duration = Duration::from_secs(10);

/// Manage the git hooks that carry the beads with git push and git pull
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add a marked block to each hook, keeping what is there
    Install {
        /// Edit even a linked hook or a global hooks directory
        #[arg(long)]
        force: bool,
        /// Accepted for bd's scripts, and ignored: your own hooks always keep running, where they
        /// are
        #[arg(long, visible_aliases = ["shared", "beads"])]
        chain: bool,
    },
    /// Take the blocks out again
    Uninstall,
    /// Say which hooks are installed
    List,
    /// Do a hook's work; this is what the hooks call
    Run {
        name: String,
        arguments: Vec<String>,
    },
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let mut tracker = context.tracker()?;
    match args.action {
        Action::Install { force, .. } => Ok(list(clone_setup::install_hooks(
            &tracker,
            if force {
                Consent::Forced
            } else {
                Consent::Asked
            },
        )?)),
        Action::List => Ok(list(clone_setup::hook_statuses(&tracker)?)),
        Action::Uninstall => {
            let cleaned = clone_setup::uninstall_hooks(&tracker)?;
            Ok(Report::done(
                json!({"removed": cleaned}),
                [format!(
                    "Removed git-bd from {}",
                    counted(cleaned.len(), "hook")
                )],
            ))
        }
        Action::Run { name, arguments } => {
            tracker.session.deadline = Some(Instant::now() + TIME_LIMIT);
            let outcome = match name.as_str() {
                "pre-push" => {
                    git_hooks::before_push(&tracker, &arguments, &sources::read_if_piped())
                }
                "post-merge" | "post-rewrite" => git_hooks::after_pull(
                    &tracker,
                    &environment::variable("GIT_REFLOG_ACTION").unwrap_or_default(),
                ),
                "pre-commit" => auto_export::refresh(&tracker).map(|_| None),
                // bd's own hooks call these, and must keep working until they are removed.
                "post-checkout" | "prepare-commit-msg" => Ok(None),
                _ => {
                    return Code::Usage.fail(
                        format!("there is no hook named {name:?}"),
                        "`git bd hooks list` names them.",
                    );
                }
            };
            Ok(after_hook(outcome, context))
        }
    }
}

/// A hook never fails the user's command, and is silent when nothing moved.
fn after_hook(outcome: Result<Option<Synced>>, context: &Context<'_>) -> Report {
    let synced = outcome.unwrap_or_else(|error| {
        let failure = Failure::of(&error);
        context.notes.add(format!(
            "git-bd could not sync the beads: {}. {}",
            failure.message,
            hints::text(&failure.hint)
        ));
        None
    });
    let moved = synced
        .as_ref()
        .filter(|synced| synced.pulled.moved || synced.pushed.is_some());
    Report::said(
        sync::to_json(synced.as_ref()),
        moved
            .map(|synced| format!("git-bd: {}", sync::summary(synced, false)))
            .unwrap_or_default(),
    )
}

fn list(statuses: Vec<Status>) -> Report {
    let entry = |status: &Status| {
        let Status {
            hook,
            installed,
            outdated,
            path,
            ..
        } = status;
        let version = if *installed {
            env!("CARGO_PKG_VERSION")
        } else {
            ""
        };
        json!({
            "Name": hook.name,
            "Installed": installed,
            "Version": version,
            "IsShim": installed,
            "Outdated": outdated,
            "Path": path,
        })
    };
    let cells = |status: &Status| {
        let state = match status {
            Status {
                installed: false, ..
            } => (page::BAD, "missing"),
            Status { outdated: true, .. } => (page::BUSY, "outdated"),
            _ => (page::GOOD, "installed"),
        };
        vec![
            (page::PLAIN, status.hook.name.into()),
            (state.0, state.1.into()),
            (page::FAINT, status.path.display().to_string()),
        ]
    };
    Report::new(
        statuses,
        move |all| json!({"hooks": all.iter().map(entry).collect::<Value>()}),
        move |all, page| page.table("", 2, all.iter().map(cells)),
    )
}
