use super::prelude::*;
use crate::agent::hook_events::{HookEvent, Host};
use crate::cli::args::sources;
use crate::cli::output::hints;
use crate::model::Failure;
use crate::tracker::edit::session_end;
use crate::tracker::engine::{Tracker, watchers};
use crate::tracker::history::endings;
use crate::tracker::sync::{outbox, syncing};
use crate::tracker::workflow::git_hooks;

pub const EXAMPLE: &str = "finish\nfinish --acknowledge app-a1b2";

/// The check before you stop: sync, and fail while you hold beads in progress or refused changes
#[derive(clap::Args)]
pub struct Args {
    /// The beads to acknowledge [default: all that you hold]
    #[arg(value_name = "ID", requires = "acknowledge")]
    ids: Vec<String>,
    /// Leave them in progress on purpose, with a comment that says so
    #[arg(long)]
    acknowledge: bool,
    /// Act as a Stop hook: ask the agent once to go on, and never fail
    #[arg(long, conflicts_with = "acknowledge")]
    hook_json: bool,
    /// Whose hook it is
    #[arg(long, requires = "hook_json")]
    host: Option<Host>,
}

const CHOICES: &str = "For each, run one of: `git bd close ID`, `git bd defer ID`, `git bd handoff ID --to ACTOR TEXT`, \
    `git bd block ID TEXT`, `git bd unclaim ID`, or `git bd finish --acknowledge ID` to keep it.";

fn complaint(held: &[Bead]) -> String {
    let lines: String = held
        .iter()
        .map(|bead| format!("\n  {}: {}", bead.id(), page::one_line(bead.title())))
        .collect();
    format!(
        "you still have {} in progress:{lines}",
        counted(held.len(), "bead")
    )
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    if args.hook_json {
        return Ok(as_hook(args.host.unwrap_or_default(), context));
    }
    let tracker = context.tracker()?;
    let kept = if args.acknowledge {
        session_end::acknowledge(&tracker, &args.ids)?
    } else {
        Vec::new()
    };
    git_hooks::follow_code(&tracker);
    let (synced, held) = (
        syncing::try_sync(&tracker)?,
        session_end::unfinished(&tracker)?,
    );
    if !held.is_empty() {
        return Code::Refused.fail(complaint(&held), CHOICES);
    }
    outbox::writing::require_sent(&tracker)?;
    note_uncommitted_code(&tracker)?;
    let kept: Vec<&str> = kept.iter().map(Bead::id).collect();
    let state = if kept.is_empty() {
        "Nothing is left in your hands".into()
    } else {
        format!("Left in progress: {}", kept.join(", "))
    };
    let json = json!({"synced": synced.is_some(), "acknowledged": kept});
    Ok(Report::done(
        json,
        synced
            .map(|synced| super::sync::summary(&synced, false))
            .into_iter()
            .chain([state]),
    ))
}

fn note_uncommitted_code(tracker: &Tracker) -> Result<()> {
    if let Some(close) = tracker.read(endings::latest_own_close)?
        && let Some(checkout) = tracker.repo().checkout()
        && checkout.has_changes_outside(watchers::FOLDER)?
    {
        tracker.note(format!(
            "this worktree has uncommitted changes; if they are the code for `{close}`, commit them"
        ));
    }
    Ok(())
}

fn as_hook(host: Host, context: &Context<'_>) -> Report {
    let hook = HookEvent::new(host, &sources::read_if_piped());
    let check = |mut tracker: Tracker| {
        let asked = hook.must_stop(&tracker)?;
        tracker.session.agent_sessions.extend(hook.session());
        tracker.session.deadline = Some(std::time::Instant::now() + super::hook::TIME_LIMIT);
        git_hooks::follow_code(&tracker);
        if let Err(error) = syncing::try_sync(&tracker) {
            tracker.note(format!("the beads are not synced: {error:#}"));
        }
        let (held, mut left) = (session_end::unfinished(&tracker)?, Vec::new());
        if !held.is_empty() && !asked {
            left.push(format!("{}\n{CHOICES}", complaint(&held)));
        }
        match outbox::writing::require_sent(&tracker) {
            // The machine may be thrown away, so changes made since the last reminder get another.
            Err(error) if Code::of(&error) == Code::Rejected => {
                if outbox::writing::note_reminder(&tracker)? || !asked {
                    let Failure { message, hint, .. } = Failure::of(&error);
                    left.push(format!("{message}\n{}", hints::text(&hint)));
                }
            }
            sent => sent?,
        }
        let reason = format!("Before you stop: {}", left.join("\nAlso, "));
        (!left.is_empty())
            .then(|| hook.turn_back(&tracker, &reason))
            .transpose()
    };
    // Nothing is held in a clone that has no tracker, so none is fetched.
    let answer = context
        .if_tracked_or_fetched(|_| false, check)
        .unwrap_or_else(|error| {
            context.notes.add(format!("{error:#}"));
            None
        });
    match answer.flatten() {
        Some(answer) => Report::for_hook(answer),
        None => Report::said(json!({}), ""),
    }
}
