use super::hook;
use super::prelude::*;
use crate::remote::hooks::{Consent, Status};
use crate::tracker::sync::clone_setup;

pub const EXAMPLE: &str = "hooks install\nhooks list";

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
    Run(hook::Args),
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    match args.action {
        Action::Install { force, .. } => Ok(list(clone_setup::install_hooks(
            &context.tracker()?,
            if force {
                Consent::Forced
            } else {
                Consent::Asked
            },
        )?)),
        Action::List => Ok(list(clone_setup::hook_statuses(&context.tracker()?)?)),
        Action::Uninstall => {
            let cleaned = clone_setup::uninstall_hooks(&context.tracker()?)?;
            Ok(Report::done(
                json!({"removed": cleaned}),
                [format!(
                    "Removed git-bd from {}",
                    counted(cleaned.len(), "hook")
                )],
            ))
        }
        Action::Run(args) => hook::run(args, context),
    }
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
