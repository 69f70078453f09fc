//! What every command does first: take in what plain git has brought, or fetch a tracker that is
//! not here yet.

use anyhow::Result;

use super::merging::{self, MergeStats};
use super::{patience, relocation, stranded, sync_session};
use crate::external::Timeouts;
use crate::remote::{Remote, wiring};
use crate::store::Mode;
use crate::tracker::engine::Tracker;

/// The last tip of the tracking ref that was merged, which saves each command a walk of the
/// history.
pub const LAST_MERGED: &str = "absorbed";

pub fn merge_fetched(tracker: &Tracker, timeouts: Timeouts) -> Result<MergeStats> {
    // A remote that is set up wrongly is for `sync` to report.
    let Ok(Some(remote)) = sync_session::remote(tracker, None) else {
        return Ok(MergeStats::default());
    };
    let writes = tracker.session.writes();
    if writes && wiring::is_wired(tracker.repo()) {
        // The remote may be new, or `git remote set-branches` may have erased the refspec. Next
        // time will do too.
        let _ = remote.add_refspec();
    }
    if !tracker.exists()? {
        if !writes || (!tracker.is_online() && remote.tracked()?.is_none()) {
            return Ok(MergeStats::default());
        }
        let name = remote.label();
        let pulled = join(tracker, remote, timeouts).map_err(|error| {
            error.context("this clone has no tracker, and none could be fetched")
        })?;
        if pulled.moved && !wiring::is_wired(tracker.repo()) && tracker.mode() == Mode::Shared {
            tracker.note(format!("fetched the tracker from {name}; `git bd bootstrap` adds the hooks and refspec that make git push and git pull carry it"));
        }
        return Ok(pulled);
    }
    match merge_tracking_ref(tracker, &remote, timeouts, writes) {
        Ok(pulled) => {
            if writes
                && !stranded::abandoned(tracker).is_empty()
                && tracker.local().is_free_soon()?
            {
                stranded::release(tracker)?;
            }
            Ok(pulled)
        }
        Err(error) => {
            tracker.note(format!(
                "the beads fetched from {} are not merged yet, so this is the local state: {error:#}",
                remote.label()
            ));
            Ok(MergeStats::default())
        }
    }
}

fn merge_tracking_ref(
    tracker: &Tracker,
    remote: &Remote<'_>,
    timeouts: Timeouts,
    writes: bool,
) -> Result<MergeStats> {
    let (store, local) = (tracker.stores.shared(), &tracker.stores.local);
    let Some(theirs) = remote.tracked()? else {
        return Ok(MergeStats::default());
    };
    if local.read(LAST_MERGED)? == Some(theirs.to_string()) {
        return Ok(MergeStats::default());
    }
    let mut pulled = MergeStats::default();
    if !store.repo.contains(store.tip()?, theirs)? {
        anyhow::ensure!(writes, "this command may not write");
        anyhow::ensure!(local.is_free_soon()?, "another command is writing");
        let needs_network = remote.is_partial()
            || sync_session::is_cut_off(tracker, theirs)?
            || relocation::word_in(tracker, theirs)?.is_some();
        pulled = if needs_network {
            anyhow::ensure!(
                tracker.is_online(),
                "that needs the network; run `git bd sync`"
            );
            let mut session = sync_session::start(tracker, remote.clone(), timeouts)?;
            session.take(theirs).map(|()| session.pulled)?
        } else {
            merging::merge_commit(tracker, theirs)?
        };
    }
    // Without this record the next command only checks again.
    let _ = writes.then(|| local.write(LAST_MERGED, &theirs.to_string()));
    Ok(pulled)
}

/// Fetches the remote's tracker, wherever on the remote it is.
pub fn join(tracker: &Tracker, remote: Remote<'_>, timeouts: Timeouts) -> Result<MergeStats> {
    let tracked = remote.tracked()?.filter(|_| !tracker.is_online());
    let found = if tracked.is_some() {
        Some(remote.reference.clone())
    } else {
        patience::patiently(tracker, &remote, timeouts, || remote.locate(timeouts))?
    };
    let Some(reference) = found else {
        return Ok(MergeStats::default());
    };
    let mut session = sync_session::start(tracker, remote, timeouts)?;
    session.remote.move_to(tracker.repo(), reference)?;
    match tracked {
        Some(theirs) => session.take(theirs)?,
        None => session.pull()?,
    }
    Ok(session.pulled)
}
