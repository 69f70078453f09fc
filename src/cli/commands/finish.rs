use super::prelude::*;
use crate::cli::args::sources;
use crate::cli::output::hints;
use crate::model::Failure;
use crate::tracker::edit::session_end;
use crate::tracker::engine::Tracker;
use crate::tracker::sync::{outbox, syncing};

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
        return Ok(as_hook(context));
    }
    let tracker = context.tracker()?;
    let kept = if args.acknowledge {
        session_end::acknowledge(&tracker, &args.ids)?
    } else {
        Vec::new()
    };
    let (synced, held) = (
        syncing::try_sync(&tracker)?,
        session_end::unfinished(&tracker)?,
    );
    if !held.is_empty() {
        return Code::Refused.fail(complaint(&held), CHOICES);
    }
    outbox::writing::require_sent(&tracker)?;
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

fn as_hook(context: &Context<'_>) -> Report {
    // The host sets this when the agent is going on because of a Stop hook. Asking again would be a
    // loop.
    let asked = serde_json::from_str(&sources::read_if_piped())
        .is_ok_and(|event: Value| event["stop_hook_active"] == true);
    let check = |mut tracker: Tracker| {
        tracker.session.deadline = Some(std::time::Instant::now() + super::hooks::TIME_LIMIT);
        if let Err(error) = syncing::try_sync(&tracker) {
            tracker.note(format!("the beads are not synced: {error:#}"));
        }
        let held = session_end::unfinished(&tracker)?;
        if !held.is_empty() {
            return Ok(Some(format!("{}\n{CHOICES}", complaint(&held))));
        }
        match outbox::writing::require_sent(&tracker) {
            Err(error) if Code::of(&error) == Code::Rejected => {
                let Failure { message, hint, .. } = Failure::of(&error);
                Ok(Some(format!("{message}\n{}", hints::text(&hint))))
            }
            sent => sent.map(|()| None),
        }
    };
    let left = context.if_tracked(check).unwrap_or_else(|error| {
        context.notes.add(format!("{error:#}"));
        None
    });
    match left.flatten().filter(|_| !asked) {
        Some(left) => Report::for_hook(json!({
            "decision": "block",
            "reason": format!("Before you stop: {left}"),
        })),
        None => Report::said(json!({}), ""),
    }
}
