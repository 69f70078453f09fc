//! A bead that one of the runner's sessions has claimed.

use anyhow::Result;

use crate::model::{Bead, Landing, Review};
use crate::tracker::edit::claims;
use crate::tracker::engine::{Tx, View};

#[derive(Clone)]
pub struct Held {
    /// As the claim left it.
    pub bead: Bead,
    pub session: String,
}

impl Held {
    pub fn nonce(&self) -> String {
        self.bead.last_claim().unwrap_or_default().nonce
    }

    /// Whether anyone had claimed the bead before.
    pub fn has_past(&self) -> bool {
        self.bead
            .last_claim()
            .is_some_and(|claim| claim.generation > 1)
    }

    /// The bead, and whether the session still holds it and has not left it to a merge.
    pub fn standing(&self, view: &View<'_>) -> Result<(Bead, bool)> {
        let bead = view.bead(self.bead.key)?.unwrap_or(self.bead.clone());
        let holder = view.tracker.holder()?;
        let is_own = bead.claim().is_some_and(|claim| claim.is_held_by(&holder));
        let is_left =
            Landing::of(&bead).is_some_and(|landing| landing.review != Some(Review::Approved));
        let holds = is_own && !bead.is_deleted() && !is_left;
        Ok((bead, holds))
    }

    pub fn renew(&self, tx: &mut Tx<'_>) -> Result<()> {
        match self.standing(tx)? {
            (mut bead, true) => claims::renew_lease(tx, &mut bead, None),
            (_, false) => Ok(()),
        }
    }
}
