//! Opening a tracker, with the engine joined to the layers that use the network.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use super::engine::rules::Stake;
use super::engine::{Outside, Session, Tracker, Tx};
use super::sync::member::Change;
use super::sync::{auto_merge, id_collisions, remote_claims, staleness, sync_session};
use super::workflow::gate_checks;
use crate::model::{Bead, Key, counted};

/// Finds the repository around `directory`. It need not have a tracker yet.
pub fn open(directory: &Path, session: Session) -> Result<Tracker> {
    Tracker::new(directory, session, &Network)
}

struct Network;

impl Outside for Network {
    fn merge_fetched(&self, tracker: &Tracker) -> Result<()> {
        let merged = auto_merge::merge_fetched(tracker, sync_session::timeouts(tracker, false))?;
        if let Ok(Some(remote)) = sync_session::remote(tracker, None) {
            staleness::note_if_stale(tracker, &remote);
        }
        if merged.conflicts > 0 {
            let conflicts = counted(merged.conflicts, "conflict");
            tracker.note(format!(
                "merging the fetched beads left {conflicts}; see `git bd conflicts`"
            ));
        }
        Ok(())
    }

    fn rename_namesakes(&self, tx: &mut Tx<'_>, keys: &[Key]) -> Result<()> {
        let objects = tx.tracker.home_repo().objects();
        let published = objects.tree_of(tx.tips.shared)?;
        id_collisions::resolve_id_collisions(tx, keys, &objects, published)
    }

    fn confirms_claims(&self, tracker: &Tracker) -> Result<bool> {
        remote_claims::confirms_claims(tracker)
    }

    fn write_confirmed(
        &self,
        tracker: &Tracker,
        stake: Stake,
        change: &mut dyn FnMut(&mut Tx<'_>) -> Result<()>,
    ) -> Result<()> {
        let change = Change {
            tracker,
            stake,
            run: change,
        };
        remote_claims::write_confirmed(vec![change])
            .into_iter()
            .collect()
    }

    fn why_shut(&self, tracker: &Tracker, gates: &[Bead]) -> Result<HashMap<Key, Option<String>>> {
        gate_checks::why_shut(tracker, gates)
    }
}
