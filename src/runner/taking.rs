//! Picking a run's next bead, and claiming it.

use anyhow::Result;

use super::Request;
use crate::cache::Facet;
use crate::model::{Bead, Claim, Code, Key, Landing, Review};
use crate::tracker::edit::claims;
use crate::tracker::engine::rules;
use crate::tracker::engine::{Tx, View};
use crate::tracker::query::filter::Order;
use crate::tracker::query::lists;

impl Request {
    /// Whose assigned beads the run takes. Workers with names of their own leave the person's alone.
    pub(super) fn assignee(&self) -> &str {
        if self.target.is_some() && self.ids.is_empty() {
            ""
        } else {
            &self.person
        }
    }

    /// The bead to take now: approved code first, since it needs no worker and others may wait for it.
    fn next(&self, view: &View<'_>, except: &[Key]) -> Result<Option<Bead>> {
        let mut claimable = self.claimable(view, except)?;
        if self.target.is_some() {
            let mut awaiting = claimable.clone();
            awaiting.all_of.retain(|facet| *facet != Facet::Ready);
            awaiting.all_of.push(Facet::Merging);
            for bead in lists::matching(view, &awaiting)? {
                if bead.claim().is_none_or(|claim| claim.has_expired(view.now))
                    && self.can_land(view, &bead)?
                {
                    return Ok(Some(bead));
                }
            }
        }
        // Such a bead is ready again if a runner has died with it, but it needs no worker.
        claimable.none_of.push(Facet::Merging);
        claims::next_for(view, self.assignee(), &claimable, Order::Priority)
    }

    /// Whether a bead has approved code for this run's target, and this clone has that code.
    fn can_land(&self, view: &View<'_>, bead: &Bead) -> Result<bool> {
        let Some((landing, target)) = Landing::of(bead).zip(self.target.as_ref()) else {
            return Ok(false);
        };
        let is_meant = landing.review == Some(Review::Approved) && landing.branch == target.name;
        Ok(is_meant
            && landing
                .commit
                .parse()
                .is_ok_and(|commit| view.tracker.repo().objects().commit(commit).is_ok()))
    }

    pub(super) fn claim_next(&self, tx: &mut Tx<'_>, except: &[Key]) -> Result<Option<Bead>> {
        let lease = Some(i64::try_from(self.lease.as_millis())?);
        let mut claimed = claims::claim_picked(tx, lease, |tx| self.pick(tx, except))?;
        if let Some(bead) = claimed.as_mut().filter(|_| self.target.is_some())
            && let Some(claim) = bead.claim()
        {
            bead.set_claim(
                &Claim {
                    lands: true,
                    ..claim
                },
                tx.now,
            );
            tx.exempt(|tx| tx.store(bead))?;
        }
        Ok(claimed)
    }

    fn pick(&self, tx: &mut Tx<'_>, except: &[Key]) -> Result<Option<Bead>> {
        let Some(mut bead) = self.next(tx, except)? else {
            return Ok(None);
        };
        if self.target.is_some() && tx.provisional {
            return Code::Unreachable.fail(
            format!("the remote cannot confirm a claim on {}, and code is written only under one that it has", bead.id()),
            "Run `git bd sync` to see why, then run this again.",
        );
        }
        // The person has named a bead of their own, so the worker takes it from nobody.
        if bead.claim().is_none() && !["", tx.actor()].contains(&bead.assignee()) {
            claims::give_back(tx, &mut bead)?;
            rules::apply(tx)?;
        }
        Ok(Some(bead))
    }

    pub(super) fn has_work(&self, view: &View<'_>, except: &[Key]) -> Result<bool> {
        Ok(self.next(view, except)?.is_some())
    }
}
