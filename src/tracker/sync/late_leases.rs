//! Leases from a clock that is behind this one, which would seem to have run out too soon.
//!
//! A confirmed lease reaches the remote as it is made. So one that the remote lacked when this
//! clone last caught up with it cannot have begun before then, whatever its date says.

use std::collections::HashMap;

use anyhow::Result;

use crate::model::{Claim, Key, Time};
use crate::tracker::engine::{Tracker, Tx, leases};

pub const CAUGHT_UP: &str = "caught-up.json";

/// Records that this clone has all that the remote had at `time`.
pub fn record_catching_up(tracker: &Tracker, time: Time) -> Result<()> {
    tracker.save_state(CAUGHT_UP, &Some(time.0))
}

/// Makes such leases among the `changed` beads count from now. `before` has their claims until this
/// merge.
pub fn correct(tx: &mut Tx<'_>, changed: &[Key], before: &[(Key, Claim)]) -> Result<()> {
    let Some(caught_up) = tx
        .tracker
        .local()
        .load::<Option<i64>>(CAUGHT_UP)?
        .map(Time)
        .filter(|time| *time <= tx.now)
    else {
        return Ok(());
    };
    let before: HashMap<Key, &Claim> = before.iter().map(|(key, claim)| (*key, claim)).collect();
    let clone = tx.tracker.holder()?.clone;
    for &key in changed {
        let Some(bead) = tx
            .bead(key)?
            .filter(|bead| !bead.private && !bead.is_deleted())
        else {
            continue;
        };
        let Some(claim) = bead
            .claim()
            .filter(|claim| claim.confirmed && claim.clone != clone)
        else {
            continue;
        };
        let is_new = before
            .get(&key)
            .is_none_or(|old| old.lease_until != claim.lease_until);
        if is_new
            && claim
                .lease_start()
                .is_some_and(|start| start < caught_up.plus(-Time::SKEW))
        {
            leases::count_from_now(tx, &bead)?;
        }
    }
    Ok(())
}
