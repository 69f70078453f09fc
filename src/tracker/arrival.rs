//! What every command does first: take in what plain git has brought, or fetch a tracker that is not here yet.

use anyhow::Result;

use super::{Absorbed, Tracker};
use crate::external::Patience;
use crate::model::Code;
use crate::remote::{Remote, wiring};
use crate::store::{Mode, ObjectId};

/// The last tip of the tracking ref that was merged, which saves each command a walk of the history.
pub(super) const ABSORBED: &str = "absorbed";

impl Tracker {
    /// Makes sure that there is a tracker, and that it holds what has arrived.
    pub(super) fn prepare(&self) -> Result<()> {
        if !self.prepared.replace(true) {
            self.deliver_notices();
            let pulled = self.arrive(self.patience(false))?;
            if pulled.conflicts > 0 {
                self.note(format!(
                    "merging the fetched beads left {}; see `git bd conflicts`",
                    crate::model::counted(pulled.conflicts, "conflict")
                ));
            }
        }
        self.require()
    }

    pub(super) fn require(&self) -> Result<()> {
        if self.exists()? {
            return Ok(());
        }
        Code::NoTracker
            .fail("this repository has no tracker yet", "Run `git bd init` to start one, or to join the remote's.")
    }

    /// Whether a remote may be contacted by a command that is not for that.
    pub(super) fn is_online(&self) -> bool {
        !self.session.sandbox && self.repo().config_switch("beads.noPush") != Some(true)
    }

    pub(super) fn arrive(&self, patience: Patience) -> Result<Absorbed> {
        // A remote that is set up wrongly is for `sync` to report.
        let Ok(Some(remote)) = self.remote(None) else { return Ok(Absorbed::default()) };
        let writes = self.session.writes();
        if writes && wiring::is_wired(self.repo()) {
            // The remote may be new, or `git remote set-branches` may have erased the refspec. Next time will do too.
            let _ = remote.add_refspec();
        }
        if !self.exists()? {
            if !writes || (!self.is_online() && remote.tracked()?.is_none()) {
                return Ok(Absorbed::default());
            }
            let name = remote.label();
            let pulled = self
                .join(remote, patience)
                .map_err(|error| error.context("this clone has no tracker, and none could be fetched"))?;
            if pulled.moved && !wiring::is_wired(self.repo()) && self.mode() == Mode::Shared {
                self.note(format!("fetched the tracker from {name}; `git bd bootstrap` adds the hooks and refspec that make git push and git pull carry it"));
            }
            return Ok(pulled);
        }
        match self.merge_tracking_ref(&remote, patience, writes) {
            Ok(pulled) => Ok(pulled),
            Err(error) => {
                self.note(format!(
                    "the beads fetched from {} are not merged yet, so this is the local state: {error:#}",
                    remote.label()
                ));
                Ok(Absorbed::default())
            }
        }
    }

    fn merge_tracking_ref(&self, remote: &Remote<'_>, patience: Patience, writes: bool) -> Result<Absorbed> {
        let (store, local) = (self.stores.shared(), &self.stores.local);
        let Some(theirs) = remote.tracked()?.filter(|theirs| local.read(ABSORBED) != Some(theirs.to_string())) else {
            return Ok(Absorbed::default());
        };
        let mut pulled = Absorbed::default();
        if !store.tip()?.is_some_and(|tip| store.repo.is_ancestor(theirs, tip).unwrap_or_default()) {
            anyhow::ensure!(writes, "this command may not write");
            anyhow::ensure!(local.is_free_soon()?, "another command is writing");
            pulled = if remote.is_partial() || self.is_cut_off(theirs)? {
                anyhow::ensure!(self.is_online(), "that needs the network; run `git bd sync`");
                let mut exchange = self.exchange(remote.clone(), patience)?;
                exchange.take(theirs).map(|()| exchange.pulled)?
            } else {
                self.absorb(theirs)?
            };
        }
        // Without this record the next command only checks again.
        let _ = writes.then(|| local.write(ABSORBED, &theirs.to_string()));
        Ok(pulled)
    }

    /// Whether a shallow fetch may be hiding the history that a commit shares with ours.
    pub(super) fn is_cut_off(&self, theirs: ObjectId) -> Result<bool> {
        let store = self.stores.shared();
        match store.tip()? {
            Some(ours) if store.repo.is_shallow() => Ok(store.repo.merge_bases(ours, theirs)?.is_empty()),
            _ => Ok(false),
        }
    }

    /// Fetches the remote's tracker, wherever on the remote it is.
    pub(super) fn join(&self, remote: Remote<'_>, patience: Patience) -> Result<Absorbed> {
        let tracked = remote.tracked()?.filter(|_| !self.is_online());
        let found = if tracked.is_some() { Some(remote.reference.clone()) } else { remote.locate(patience)? };
        let Some(reference) = found else { return Ok(Absorbed::default()) };
        let mut exchange = self.exchange(remote, patience)?;
        exchange.remote.move_to(self.repo(), reference)?;
        match tracked {
            Some(theirs) => exchange.take(theirs)?,
            None => exchange.pull()?,
        }
        Ok(exchange.pulled)
    }
}
