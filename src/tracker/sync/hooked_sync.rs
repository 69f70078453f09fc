//! The syncing that goes with the user's own `git push` and `git pull`.

use anyhow::Result;

use super::sync_session::Flow;
use super::syncing::Synced;
use super::{auto_merge, outbox, sync_session};
use crate::tracker::engine::Tracker;

pub fn take_pulled(tracker: &Tracker, action: &str) -> Result<Option<Synced>> {
    let Some(remote) = sync_session::remote(tracker, None)? else {
        return Ok(None);
    };
    let mut words = action
        .split_whitespace()
        .filter(|word| !word.starts_with(['-', '(']));
    let is_pull = words.next() == Some("pull");
    let words: Vec<&str> = words.collect();
    let from_ours = words.is_empty() || words.iter().any(|word| remote.answers_to(word));
    let left_out = is_pull
        && ((from_ours && (words.len() > 1 || !remote.has_refspec()))
            || !remote.is_fetched_by_git());
    if !tracker.exists()? && !is_pull {
        return Ok(None);
    }
    let mut synced = Synced {
        remote: remote.label(),
        pulled: auto_merge::merge_fetched(tracker, sync_session::timeouts(tracker, false))?,
        pushed: None,
    };
    let outboxes = outbox::merging::unmerged(tracker)?;
    if left_out && tracker.is_online() && tracker.exists()? {
        let mut session =
            sync_session::start(tracker, remote, sync_session::timeouts(tracker, false))?;
        session.pull()?;
        synced.pulled += session.pulled;
    }
    synced.pulled += outbox::merging::merge(tracker, &outboxes)?;
    Ok(Some(synced))
}

/// Pushes the beads before the user's own push. `target` and `updates` are what git tells the
/// pre-push hook.
pub fn push_along(tracker: &Tracker, target: &[String], updates: &str) -> Result<Option<Synced>> {
    let Some(remote) = sync_session::remote(tracker, None)?.filter(|_| tracker.is_online()) else {
        return Ok(None);
    };
    // A push of our own would make the user's fail, if theirs names the same ref.
    let in_their_push = updates
        .split_whitespace()
        .any(|word| word == remote.reference);
    // A remote that is only a URL gets no code, so any push is the moment for it.
    let is_due = target.is_empty()
        || !remote.is_fetched_by_git()
        || target.iter().any(|name| remote.answers_to(name));
    if in_their_push || !is_due || !tracker.exists()? {
        return Ok(None);
    }
    let mut pulled = auto_merge::merge_fetched(tracker, sync_session::timeouts(tracker, false))?;
    let Some(tip) = tracker.stores.shared().tip()? else {
        return Ok(None);
    };
    if sync_session::last_remote(tracker)? == Some(remote.fingerprint())
        && remote.is_known_to_have(tip)?
        && outbox::merging::unmerged(tracker)?.is_empty()
    {
        return Ok(None);
    }
    tracker.require_writable()?;
    let name = remote.label();
    let mut session = sync_session::start(tracker, remote, sync_session::timeouts(tracker, false))?;
    let pushed = session.run(Flow::Push)?;
    pulled += session.pulled;
    Ok(Some(Synced {
        remote: name,
        pulled,
        pushed,
    }))
}
