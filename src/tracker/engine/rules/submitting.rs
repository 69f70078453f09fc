//! Under a runner that lands code, a worker's own close means "land this", and releases nothing.

use anyhow::Result;

use super::{Transition, finishing, replacements};
use crate::model::record::{HOLDER_CELL, STATUS_CELL};
use crate::model::{Holder, Landing, Submitted, field};
use crate::tracker::engine::Tx;

/// Turns such a close, by whatever route, into a request on a bead that stays in progress.
pub(super) fn put_off_close(
    tx: &mut Tx<'_>,
    holder: &Holder,
    transition: &mut Transition,
) -> Result<()> {
    let Transition {
        before: Some(before),
        after,
        intent,
        ..
    } = transition
    else {
        return Ok(());
    };
    let Some(claim) = before
        .claim()
        .filter(|claim| claim.lands && claim.is_held_by(holder))
    else {
        return Ok(());
    };
    if intent.landed || after.is_deleted() {
        return Ok(());
    }
    // Work that has failed, or that goes on in another bead, has nothing to land.
    let is_done = after.is_finished()
        && !after.has_failed()
        && replacements::replacement(tx, after)?.is_none();
    let reason = match Landing::of(after).filter(|_| Landing::of(before).is_none()) {
        Some(landing) => landing.reason,
        None if is_done => after.get(field::CLOSE_REASON).to_owned(),
        None => return Ok(()),
    };
    if tx.tracker.repo().config(finishing::CHECK_SETTING).is_none() {
        finishing::require_evidence(tx, after, &reason)?;
    }
    for cell in [STATUS_CELL, HOLDER_CELL, field::WHEN_MERGED.name] {
        let old = before.record();
        after
            .record_mut()
            .place(cell, &old.cell(cell), old.edited(cell));
    }
    let submitted = Submitted {
        nonce: claim.nonce,
        reason,
    };
    after.set(field::WHEN_LANDED, serde_json::to_value(submitted)?, tx.now);
    tx.message.describe(format!("submit {}", after.id()));
    tx.exempt(|tx| tx.store(after))
}
