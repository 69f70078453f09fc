//! The check before an agent stops: what it still holds, and what it keeps on purpose.

use std::collections::BTreeSet;

use anyhow::Result;

use super::each_bead;
use crate::model::{Bead, Code, digest};
use crate::tracker::engine::{Tracker, attachments};
use crate::tracker::query::filter::Filter;
use crate::tracker::query::{lists, reports};

/// The claims that this clone has been told to stop asking about.
const ACKNOWLEDGED: &str = "acknowledged.json";

fn claim_name(bead: &Bead) -> String {
    digest(&[
        bead.key.as_str(),
        &bead.claim().map(|claim| claim.nonce).unwrap_or_default(),
    ])
}

/// What [`claimed_by_me`] gives, less what has been acknowledged.
pub fn unfinished(tracker: &Tracker) -> Result<Vec<Bead>> {
    let acknowledged: BTreeSet<String> = tracker.stores.local.load(ACKNOWLEDGED)?;
    Ok(tracker
        .read(reports::claimed_by_me)?
        .into_iter()
        .filter(|bead| !acknowledged.contains(&claim_name(bead)))
        .collect())
}

/// Records that these beads, or with no ids all that are held, stay in progress on purpose.
pub fn acknowledge(tracker: &Tracker, ids: &[String]) -> Result<Vec<Bead>> {
    let own: Vec<String> = unfinished(tracker)?
        .iter()
        .map(|bead| bead.id().to_owned())
        .collect();
    let beads = tracker.write(|tx| {
        each_bead::edit_each(tx, if ids.is_empty() { &own } else { ids }, |tx, bead| {
            if !reports::claimed_by_me(tx)?.contains(bead) {
                return Code::NotClaimable.fail(
                    format!("you do not hold {}", bead.id()),
                    "`git bd finish` lists what you hold.",
                );
            }
            attachments::add_comment(tx, bead, "Left in progress at the end of a session.", None)
                .map(drop)
        })
    })?;
    let beads: Vec<Bead> = beads.into_iter().map(|edited| edited.bead).collect();
    let mut acknowledged: BTreeSet<String> = tracker.stores.local.load(ACKNOWLEDGED)?;
    let current: BTreeSet<String> = tracker
        .read(|view| lists::matching(view, &Filter::in_progress()))?
        .iter()
        .map(claim_name)
        .collect();
    acknowledged.retain(|name| current.contains(name));
    acknowledged.extend(beads.iter().map(claim_name));
    tracker
        .save_state(ACKNOWLEDGED, &acknowledged)
        .map(|()| beads)
}
