//! A runner's checked commit that waits for a person. Its bead stays in progress, with no holder.

use anyhow::Result;

use super::{claims, each_bead};
use crate::model::{Bead, Code, Landing, Review, field};
use crate::tracker::engine::rules::{Intent, Stake};
use crate::tracker::engine::{Tx, attachments};
use crate::tracker::query::inbox::added_tip;

/// How the comment begins that sends work back.
pub const REJECTED: &str = "Rejected: ";

/// Ends the claim on a bead, which then waits for `landing`.
pub fn await_landing(tx: &mut Tx<'_>, bead: &mut Bead, landing: &Landing) -> Result<()> {
    tx.declare(
        bead,
        Intent {
            landed: true,
            ..Intent::default()
        },
    )?;
    bead.set_assignee("", tx.now);
    bead.clear(field::WHEN_LANDED, tx.now);
    bead.set(field::WHEN_MERGED, serde_json::to_value(landing)?, tx.now);
    tx.save("await review of", bead)
}

pub fn approve(tx: &mut Tx<'_>, mut bead: Bead) -> Result<Bead> {
    // What is approved must be the commit that the remote has under review.
    tx.ask_remote(Stake::Releasing);
    match Landing::of(&bead) {
        Some(mut landing) if landing.review == Some(Review::Pending) => {
            if let Some(tip) = added_tip(tx.tracker.repo(), &bead, &landing)? {
                (landing.commit, landing.checked) = (tip.to_string(), false);
                tx.note(format!(
                    "the branch of {} has further commits, up to {}, which are approved too",
                    bead.id(),
                    landing.short_commit()
                ));
            }
            let text = format!("Approved {} for landing.", landing.short_commit());
            let approved = Landing {
                review: Some(Review::Approved),
                ..landing
            };
            bead.set(field::WHEN_MERGED, serde_json::to_value(approved)?, tx.now);
            tx.message.log("approve", &bead);
            attachments::add_comment(tx, &mut bead, &text, None)?;
        }
        _ => tx.note(format!("{} was already approved", bead.id())),
    }
    Ok(bead)
}

/// Sends the work back, for the next worker to go on from its branch.
pub fn reject(tx: &mut Tx<'_>, id: &str, text: &str) -> Result<Bead> {
    tx.ask_remote(Stake::Releasing);
    let (bead, ()) = each_bead::edit_one(tx, id, |tx, bead| {
        if Landing::review_of(bead).is_none() {
            return Code::Refused.fail(
                format!("{} is not under review or proposed: its status is {}", bead.id(), bead.status()),
                "`git bd inbox` lists what waits for you; `git bd reopen` has a closed bead done again.",
            );
        }
        tx.message.log("reject", bead);
        claims::give_back(tx, bead)?;
        attachments::add_comment(tx, bead, &format!("{REJECTED}{text}"), None).map(drop)
    })?;
    Ok(bead)
}
