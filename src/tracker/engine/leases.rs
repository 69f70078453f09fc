//! Leases from a wrong clock. One whose date cannot be right counts from when this clone first saw
//! it.
//!
//! The wrong clock may be this one, so the correction is private: it never shortens a lease for
//! others.

use anyhow::Result;

use super::{Tracker, Tx, View};
use crate::cache::Cache;
use crate::model::{Bead, Claim, FirstSight, Key, Time, dates};
use crate::store::Side;
use crate::store::layout::{FIRST_SIGHT, FileId};

/// The beads whose leases begin in the future, and do not count from first sight yet.
pub(super) fn future_dated(tracker: &Tracker, cache: &Cache) -> Result<Vec<Key>> {
    cache.leased_after(tracker.now().plus(Time::SKEW))
}

pub(in crate::tracker) fn count_from_now(tx: &mut Tx<'_>, bead: &Bead) -> Result<()> {
    let Some(claim) = bead.claim() else {
        return Ok(());
    };
    tx.note(format!(
        "{}, so here it counts from now",
        misdated(tx.now, bead, &claim)
    ));
    let file = FileId::new(bead.key.as_str(), FIRST_SIGHT);
    tx.put_bytes(
        Side::Private,
        &file,
        Some(FirstSight::new(&claim, tx.now).to_bytes()),
    )
}

/// What is wrong with the date of a lease that was first seen at `seen`.
pub(in crate::tracker) fn misdated(seen: Time, bead: &Bead, claim: &Claim) -> String {
    let skew = claim.lease_start().unwrap_or(seen).since(seen);
    format!(
        "the lease of {} on {} comes from a clock that seems {} this one",
        claim.actor,
        bead.id(),
        describe_skew(skew)
    )
}

/// `10m ahead of` or `2h behind`.
pub(in crate::tracker) fn describe_skew(millis: i64) -> String {
    let minutes = millis.saturating_abs().saturating_add(Time::MINUTE / 2) / Time::MINUTE;
    format!(
        "{} {}",
        dates::describe(minutes * Time::MINUTE),
        if millis > 0 { "ahead of" } else { "behind" }
    )
}

/// Warns whoever takes a lease if the latest change seems to come from the future.
pub(super) fn note_slow_clock(view: &View<'_>) -> Result<()> {
    let Some(tip) = view.tips.shared else {
        return Ok(());
    };
    let latest = view.tracker.home_repo().objects().commit(tip)?.author;
    let skew = view.now.since(latest.time);
    if skew < -Time::SKEW {
        view.note(format!("this clock is {} that of the latest change, by {}; if this one is wrong, others may see the lease end early", describe_skew(skew), latest.name));
    }
    Ok(())
}
