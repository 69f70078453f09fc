//! Closing beads and going on to the next, in one step.

use std::collections::HashSet;

use anyhow::Result;

use super::molecules::{self, Continued};
use crate::model::{Bead, Key};
use crate::tracker::edit::claims;
use crate::tracker::edit::closing::{self, CloseRequest};
use crate::tracker::edit::each_bead::Edited;
use crate::tracker::engine::Tx;
use crate::tracker::engine::rules::Stake;
use crate::tracker::query::filter::{Filter, Order};
use crate::tracker::query::lists;

/// What to do once the beads are closed.
#[derive(Clone, Copy, Default)]
pub struct FollowUp {
    /// List the beads that have become ready.
    pub list_unblocked: bool,
    pub next: Next,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Next {
    #[default]
    Nothing,
    /// Claim the next ready bead.
    ClaimReady,
    /// Claim the next step of the last bead's molecule.
    ClaimStep,
    /// Only name that step.
    NameStep,
}

#[derive(serde::Serialize)]
pub struct Advanced {
    pub closed: Vec<Edited>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unblocked: Vec<Bead>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claimed: Option<Bead>,
    #[serde(rename = "continue", skip_serializing_if = "Option::is_none")]
    pub continued: Option<Continued>,
}

pub fn close_and_advance(
    tx: &mut Tx<'_>,
    request: &CloseRequest,
    follow_up: FollowUp,
) -> Result<Advanced> {
    if matches!(follow_up.next, Next::ClaimReady | Next::ClaimStep) {
        tx.ask_remote(Stake::Taking);
    }
    let ready = |tx: &Tx<'_>| match follow_up.list_unblocked {
        true => lists::ranked_keys(tx, &Filter::ready(), Order::Priority, false),
        false => Ok(Vec::new()),
    };
    let ready_before: HashSet<Key> = ready(tx)?.into_iter().collect();
    let closed = closing::close(tx, request)?;
    let unblocked = tx.beads(
        ready(tx)?
            .into_iter()
            .filter(|key| !ready_before.contains(key)),
    )?;
    let (mut claimed, mut continued) = (None, None);
    match (follow_up.next, closed.last()) {
        (Next::ClaimReady, _) => {
            claimed = claims::claim_next(tx, &Filter::ready(), Order::Priority, None)?;
            if claimed.is_none() {
                tx.note("there is no ready work to claim");
            }
        }
        (Next::ClaimStep | Next::NameStep, Some(step)) => {
            continued =
                molecules::continue_after(tx, &step.bead, follow_up.next == Next::ClaimStep)?;
            if continued.is_none() {
                tx.note("the bead is in no molecule, so there is nothing to continue");
            }
        }
        _ => {}
    }
    Ok(Advanced {
        closed,
        unblocked,
        claimed,
        continued,
    })
}
