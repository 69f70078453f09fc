//! What every command does first: take in what plain git has brought, or fetch a tracker that is not here yet.

use anyhow::Result;

use super::merging::{self, Absorbed};
use super::sync_session;
use crate::external::Patience;
use crate::remote::{Remote, wiring};
use crate::store::Mode;
use crate::tracker::engine::Tracker;

/// The last tip of the tracking ref that was merged, which saves each command a walk of the history.
pub const ABSORBED: &str = "absorbed";

pub fn merge_fetched(tracker: &Tracker, patience: Patience) -> Result<Absorbed> {
    // A remote that is set up wrongly is for `sync` to report.
    let Ok(Some(remote)) = sync_session::remote(tracker, None) else { return Ok(Absorbed::default()) };
    let writes = tracker.session.writes();
    if writes && wiring::is_wired(tracker.repo()) {
        // The remote may be new, or `git remote set-branches` may have erased the refspec. Next time will do too.
        let _ = remote.add_refspec();
    }
    if !tracker.exists()? {
        if !writes || (!tracker.is_online() && remote.tracked()?.is_none()) {
            return Ok(Absorbed::default());
        }
        let name = remote.label();
        let pulled = join(tracker, remote, patience)
            .map_err(|error| error.context("this clone has no tracker, and none could be fetched"))?;
        if pulled.moved && !wiring::is_wired(tracker.repo()) && tracker.mode() == Mode::Shared {
            tracker.note(format!("fetched the tracker from {name}; `git bd bootstrap` adds the hooks and refspec that make git push and git pull carry it"));
        }
        return Ok(pulled);
    }
    match merge_tracking_ref(tracker, &remote, patience, writes) {
        Ok(pulled) => Ok(pulled),
        Err(error) => {
            tracker.note(format!(
                "the beads fetched from {} are not merged yet, so this is the local state: {error:#}",
                remote.label()
            ));
            Ok(Absorbed::default())
        }
    }
}

fn merge_tracking_ref(tracker: &Tracker, remote: &Remote<'_>, patience: Patience, writes: bool) -> Result<Absorbed> {
    let (store, local) = (tracker.stores.shared(), &tracker.stores.local);
    let Some(theirs) = remote.tracked()?.filter(|theirs| local.read(ABSORBED) != Some(theirs.to_string())) else {
        return Ok(Absorbed::default());
    };
    let mut pulled = Absorbed::default();
    if !store.tip()?.is_some_and(|tip| store.repo.is_ancestor(theirs, tip).unwrap_or_default()) {
        anyhow::ensure!(writes, "this command may not write");
        anyhow::ensure!(local.is_free_soon()?, "another command is writing");
        pulled = if remote.is_partial() || sync_session::is_cut_off(tracker, theirs)? {
            anyhow::ensure!(tracker.is_online(), "that needs the network; run `git bd sync`");
            let mut exchange = sync_session::start(tracker, remote.clone(), patience)?;
            exchange.take(theirs).map(|()| exchange.pulled)?
        } else {
            merging::merge_commit(tracker, theirs)?
        };
    }
    // Without this record the next command only checks again.
    let _ = writes.then(|| local.write(ABSORBED, &theirs.to_string()));
    Ok(pulled)
}

/// Fetches the remote's tracker, wherever on the remote it is.
pub fn join(tracker: &Tracker, remote: Remote<'_>, patience: Patience) -> Result<Absorbed> {
    let tracked = remote.tracked()?.filter(|_| !tracker.is_online());
    let found = if tracked.is_some() { Some(remote.reference.clone()) } else { remote.locate(patience)? };
    let Some(reference) = found else { return Ok(Absorbed::default()) };
    let mut exchange = sync_session::start(tracker, remote, patience)?;
    exchange.remote.move_to(tracker.repo(), reference)?;
    match tracked {
        Some(theirs) => exchange.take(theirs)?,
        None => exchange.pull()?,
    }
    Ok(exchange.pulled)
}
