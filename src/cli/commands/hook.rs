use std::time::{Duration, Instant};

use super::prelude::*;
use super::sync;
use crate::agent::links::Link;
use crate::cli::args::sources;
use crate::cli::environment;
use crate::cli::output::hints;
use crate::jsonl::auto_export;
use crate::model::Failure;
use crate::remote::bd_hooks;
use crate::remote::hooks::Hooks;
use crate::tracker::sync::syncing::Synced;
use crate::tracker::workflow::git_hooks;

pub const EXAMPLE: &str = "hook pre-commit";
/// A hook holds up the user's own push or pull, so it gives up after this long.
pub const TIME_LIMIT: Duration = Duration::from_secs(10);

/// The same as `hooks run`, as the hooks of bd 0.48 to 0.55 spell it
#[derive(clap::Args)]
pub struct Args {
    name: String,
    arguments: Vec<String>,
}

pub fn run(Args { name, arguments }: Args, context: &Context<'_>) -> Result<Report> {
    let mut tracker = context.tracker()?;
    let input = match name.as_str() {
        "pre-push" => sources::read_if_piped(),
        _ => String::new(),
    };
    if bd_hooks::NAMES.contains(&name.as_str()) {
        let (hooks, as_bd) = (Hooks::of(tracker.repo())?, Link::BD.started_us());
        bd_hooks::run_chained(&hooks, &name, as_bd, &arguments, &input)?;
    }
    tracker.session.deadline = Some(Instant::now() + TIME_LIMIT);
    let outcome = match name.as_str() {
        "pre-push" => git_hooks::before_push(&tracker, &arguments, &input),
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

/// Our part of a hook never fails the user's command, and is silent when nothing moved.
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
