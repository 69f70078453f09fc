//! What the git hooks do: carry the beads, and close those whose code has landed.

use anyhow::Result;

use super::gate_checks::{self, Verdict};
use super::landing;
use crate::external::platform;
use crate::model::vocabulary::MERGED;
use crate::tracker::engine::Tracker;
use crate::tracker::sync::hooked_sync;
use crate::tracker::sync::syncing::Synced;

/// Applies what the code says to the beads. A hook never fails for this, and asks nothing of
/// GitHub.
pub fn follow_code(tracker: &Tracker) {
    let followed = || {
        if tracker.exists()? && tracker.session.writes() {
            let mut closed = landing::close_landed(tracker)?;
            let gates = gate_checks::check_gates(tracker, &|kind| kind == MERGED, None, false)?;
            closed.extend(
                gates
                    .into_iter()
                    .filter(|one| one.verdict == Verdict::Resolved)
                    .map(|one| one.gate),
            );
            for bead in &closed {
                tracker.note(format!("git-bd closed {}: {}", bead.id(), bead.title()));
            }
        }
        anyhow::Ok(())
    };
    followed().unwrap_or_else(|error| {
        tracker.note(format!(
            "git-bd could not match the commits to the beads: {error:#}"
        ))
    });
}

/// The pre-push hook. `target` is the name and URL that git gives it, and `updates` its standard
/// input.
pub fn before_push(tracker: &Tracker, target: &[String], updates: &str) -> Result<Option<Synced>> {
    if is_dry_run() {
        return Ok(None);
    }
    follow_code(tracker);
    hooked_sync::push_along(tracker, target, updates)
}

/// The post-merge and post-rewrite hooks. `action` is git's GIT_REFLOG_ACTION, such as `pull origin
/// main`.
pub fn after_pull(tracker: &Tracker, action: &str) -> Result<Option<Synced>> {
    let synced = hooked_sync::take_pulled(tracker, action);
    follow_code(tracker);
    synced
}

/// Git runs the hook for `push --dry-run` too, and only its own arguments tell.
fn is_dry_run() -> bool {
    let is_flag = |arg: &String| {
        arg.starts_with("--dr")
            || (!arg.starts_with("--")
                && arg.starts_with('-')
                && !arg.starts_with("-o")
                && arg.contains('n'))
    };
    let mut pushes = platform::ancestors_arguments()
        .into_iter()
        .filter(|args| args.first().is_some_and(|name| name.ends_with("git")));
    pushes
        .find_map(|args| {
            Some(
                args[args.iter().position(|arg| arg == "push")?..]
                    .iter()
                    .any(is_flag),
            )
        })
        .unwrap_or_default()
}
