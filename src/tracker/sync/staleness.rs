//! Telling a clone whose `git pull` brings no beads how old its view is, and telling a fork where
//! the tracker is.

use std::path::Path;

use super::late_leases::CAUGHT_UP;
use super::sync_session;
use crate::model::{Time, dates, shell_word};
use crate::remote::{Remote, wiring};
use crate::store::Mode;
use crate::tracker::engine::Tracker;

/// With no `git fetch` since, a view is worth a note once it is this old.
const STALE: i64 = Time::HOUR;

/// The age of this clone's view, if that is behind its code or simply old, and nothing renews it.
pub fn stale_for(tracker: &Tracker, remote: &Remote<'_>) -> Option<i64> {
    let is_carried =
        wiring::is_wired(tracker.repo()) || (remote.is_fetched_by_git() && remote.has_refspec());
    if is_carried || tracker.mode() != Mode::Shared {
        return None;
    }
    let caught_up = Time(tracker.local().load_or_default::<Option<i64>>(CAUGHT_UP)?);
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    let fetched_code = modified(&tracker.repo().git().git_dir.join("FETCH_HEAD"));
    let age = tracker.now().since(caught_up).max(Time::SECOND);
    (age > STALE || fetched_code > modified(&tracker.local().path(CAUGHT_UP))).then_some(age)
}

pub fn note_if_stale(tracker: &Tracker, remote: &Remote<'_>) {
    if let Some(age) = stale_for(tracker, remote) {
        tracker.note(format!(
            "these beads are as {} had them {} ago, since git pull does not bring them here; `git bd sync` does, and `git bd bootstrap` has git do it",
            remote.label(),
            dates::describe(age)
        ));
    }
}

/// For when the tracker's own remote has none. A remote that does not answer is passed over.
pub fn note_tracker_elsewhere(tracker: &Tracker) {
    if !tracker.is_online() || tracker.mode() != Mode::Shared {
        return;
    }
    let own = sync_session::remote(tracker, None)
        .ok()
        .flatten()
        .map(|own| own.name);
    for name in tracker
        .repo()
        .remote_names()
        .into_iter()
        .filter(|name| Some(name) != own.as_ref())
    {
        let Ok(Some(remote)) = sync_session::remote(tracker, Some(&name)) else {
            continue;
        };
        if let Ok(Some(_)) = remote.locate(sync_session::timeouts(tracker, false)) {
            let word = shell_word(&name);
            tracker.note(format!(
                "the project's tracker is on {name}, not here; `git bd pull --remote {word}` copies it, and `git bd init --remote {word}` shares it with them"
            ));
        }
    }
}
