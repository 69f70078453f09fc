//! Closing beads and going on to the next, in one step.

use std::collections::HashSet;

use anyhow::Result;

use super::rules::Stake;
use super::{CloseRequest, Continued, Edited, Filter, Order, Tx};
use crate::model::{Bead, Key};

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

impl Tx<'_> {
    pub fn close_and_advance(&mut self, request: &CloseRequest, follow_up: FollowUp) -> Result<Advanced> {
        if matches!(follow_up.next, Next::ClaimReady | Next::ClaimStep) {
            self.ask_remote(Stake::Taking);
        }
        let ready = |tx: &Self| match follow_up.list_unblocked {
            true => tx.ranked_keys(&Filter::ready(), Order::Priority, false),
            false => Ok(Vec::new()),
        };
        let ready_before: HashSet<Key> = ready(self)?.into_iter().collect();
        let closed = self.close(request)?;
        let unblocked = self.beads(ready(self)?.into_iter().filter(|key| !ready_before.contains(key)))?;
        let (mut claimed, mut continued) = (None, None);
        match (follow_up.next, closed.last()) {
            (Next::ClaimReady, _) => {
                claimed = self.claim_next(&Filter::ready(), Order::Priority, None)?;
                if claimed.is_none() {
                    self.note("there is no ready work to claim");
                }
            }
            (Next::ClaimStep | Next::NameStep, Some(step)) => {
                continued = self.continue_after(&step.bead, follow_up.next == Next::ClaimStep)?;
                if continued.is_none() {
                    self.note("the bead is in no molecule, so there is nothing to continue");
                }
            }
            _ => {}
        }
        Ok(Advanced { closed, unblocked, claimed, continued })
    }
}
