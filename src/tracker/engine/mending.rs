//! What a clone puts right in its private store before a command runs: leases from a wrong clock,
//! and private beads whose ids plain git has brought again.

use anyhow::Result;

use super::message::ChangeKind;
use super::{Tracker, Tx, leases};
use crate::cache::Cache;
use crate::store::Tips;

pub(super) fn is_due(tracker: &Tracker, cache: &Cache, tips: Tips) -> Result<bool> {
    Ok(tracker.session.writes()
        && (!leases::future_dated(tracker, cache)?.is_empty()
            || (tips.private.is_some() && !cache.marked_namesakes()?.is_empty())))
}

/// Does it as a whole transaction. Returns false if it must be tried again.
pub(super) fn mend(mut tx: Tx<'_>) -> Result<bool> {
    for bead in tx.beads(leases::future_dated(tx.tracker, tx.cache)?)? {
        leases::count_from_now(&mut tx, &bead)?;
    }
    let namesakes = tx.cache.marked_namesakes()?;
    tx.cache.unmark_namesakes()?;
    tx.tracker.outside.rename_namesakes(&mut tx, &namesakes)?;
    let subject = match namesakes.is_empty() {
        true => "leases from another clock",
        false => "ids that another clone has used",
    };
    tx.message.describe_as(ChangeKind::Merge, subject);
    tx.commit()
}
