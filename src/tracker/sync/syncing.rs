//! `sync`, `push` and `pull`, and how far this clone is from its remote.

use anyhow::Result;

use super::merge_base::MergeBase;
use super::merging::{self, MergeStats};
use super::sync_session::{self, Flow};
use super::{auto_merge, outbox, staleness};
use crate::model::Code;
use crate::remote::Remote;
use crate::tracker::engine::{Tracker, notices};

#[derive(Default)]
pub struct Synced {
    pub remote: String,
    pub pulled: MergeStats,
    /// How many beads the push changed on the remote; none if nothing was pushed.
    pub pushed: Option<usize>,
}

/// How far apart this clone and its remote are, in commits.
pub struct Distance {
    pub remote: String,
    pub ahead: usize,
    pub behind: usize,
    /// The remote was asked just now.
    pub fresh: bool,
    /// How many milliseconds ago it was, if plain git does not bring the beads and that is too long.
    pub stale_for: Option<i64>,
}

/// Brings this clone and the remote into agreement. None if there is no remote.
pub fn sync(tracker: &Tracker, asked: Option<&str>, flow: Flow) -> Result<Option<Synced>> {
    tracker.require_writable()?;
    notices::deliver(tracker);
    let mut pulled = if tracker.session.dry_run {
        MergeStats::default()
    } else {
        auto_merge::merge_fetched(tracker, sync_session::timeouts(tracker, true))?
    };
    let Some(remote) = sync_session::remote(tracker, asked)? else {
        tracker.require()?;
        return outbox::merging::merge(tracker, &outbox::merging::unmerged(tracker)?).map(|_| None);
    };
    let name = remote.label();
    if tracker.session.dry_run {
        return dry_run(tracker, &remote, flow).map(Some);
    }
    let mut session = sync_session::start(tracker, remote, sync_session::timeouts(tracker, true))?;
    let pushed = session.run(flow)?;
    tracker.require()?;
    pulled += session.pulled;
    Ok(Some(Synced {
        remote: name,
        pulled,
        pushed,
    }))
}

/// [`sync`] for a command that can do without: a remote out of reach is only a note.
pub fn try_sync(tracker: &Tracker) -> Result<Option<Synced>> {
    try_flow(tracker, Flow::Both)
}

/// [`try_sync`] in one direction or both.
pub fn try_flow(tracker: &Tracker, flow: Flow) -> Result<Option<Synced>> {
    if !tracker.is_online() || tracker.session.readonly {
        return tracker.prepare().map(|()| None);
    }
    match sync(tracker, None, flow) {
        Err(error) if Code::of(&error).is_network() && tracker.exists()? => {
            tracker.note(format!("the beads are not synced: {error:#}"));
            Ok(None)
        }
        synced => synced,
    }
}

fn dry_run(tracker: &Tracker, remote: &Remote<'_>, flow: Flow) -> Result<Synced> {
    let repo = tracker.stores.shared().repo;
    let (ours, theirs) = (
        tracker.stores.shared().tip()?,
        remote.peek(sync_session::timeouts(tracker, true))?,
    );
    match theirs {
        Some(theirs) => remote.backfill(theirs, ours, sync_session::timeouts(tracker, true))?,
        None => tracker.require()?,
    }
    let base = ours
        .zip(theirs)
        .map(|(ours, theirs)| MergeBase::of(repo, ours, theirs))
        .transpose()?
        .and_then(|merge_base| merge_base.bases.first().copied());
    let pushes = flow != Flow::Pull && ours.is_some() && ours != base;
    let pulled = theirs
        .filter(|_| flow != Flow::Push || pushes)
        .map(|theirs| merging::merge_commit(tracker, theirs))
        .transpose()?;
    let pushed = pushes
        .then(|| sync_session::beads_between(tracker, base, ours))
        .transpose()?;
    Ok(Synced {
        remote: remote.label(),
        pulled: pulled.unwrap_or_default(),
        pushed,
    })
}

/// How far this clone is from its remote. With `ask`, the remote is asked; if it cannot be, what
/// was last heard counts.
pub fn distance(tracker: &Tracker, asked: Option<&str>, ask: bool) -> Result<Option<Distance>> {
    tracker.require()?;
    let Some(remote) = sync_session::remote(tracker, asked)? else {
        return Ok(None);
    };
    let answer = ask
        .then(|| {
            remote
                .peek(sync_session::timeouts(tracker, true))
                .inspect_err(|error| tracker.note(format!("{error:#}")))
                .ok()
        })
        .flatten();
    let (ours, theirs) = (
        tracker.stores.shared().tip()?,
        answer.map_or_else(|| remote.last_known(), Ok)?,
    );
    let repo = tracker.stores.shared().repo;
    let (mut ahead, mut behind) = (
        repo.commits_beyond(ours, theirs)?,
        repo.commits_beyond(theirs, ours)?,
    );
    // The commits that a squash has replaced do not count as missing from it.
    let merge_base = ours
        .zip(theirs)
        .map(|(ours, theirs)| MergeBase::of(repo, ours, theirs))
        .transpose()?;
    if let Some(across) = merge_base.and_then(|merge_base| merge_base.across) {
        *(if Some(across.newer) == ours {
            &mut behind
        } else {
            &mut ahead
        }) = across.unlisted.len();
    }
    Ok(Some(Distance {
        remote: remote.label(),
        ahead,
        behind,
        fresh: answer.is_some(),
        stale_for: staleness::stale_for(tracker, &remote).filter(|_| answer.is_none()),
    }))
}
