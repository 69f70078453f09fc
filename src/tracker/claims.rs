//! Claims and leases. In one clone, the write lock makes each check and its claim a single step.

use anyhow::Result;

use super::Edited;
use super::rules::{self, Guards, Intent, Stake, Start};
use super::{Facet, Filter, Order, Tracker, Tx, View};
use crate::model::Hint;
use crate::model::field;
use crate::model::vocabulary::{IN_PROGRESS, OPEN};
use crate::model::{Bead, Claim, Code, Holder, digest};

const CLONE_NAME: &str = "clone";

#[derive(Clone, Default)]
pub struct ClaimRequest {
    pub ids: Vec<String>,
    pub terms: ClaimTerms,
}

#[derive(Clone, Copy, Default)]
pub struct ClaimTerms {
    /// How long the claim lasts without a heartbeat, in milliseconds.
    pub lease: Option<i64>,
    /// Claim in spite of another holder or a blocker.
    pub force: bool,
}

impl Tracker {
    /// The random name of this clone, which it gets with its first claim.
    pub(super) fn clone_name(&self) -> Option<String> {
        self.stores.local.read(CLONE_NAME)
    }

    /// This actor in this place.
    pub fn holder(&self) -> Holder {
        let clone = self.clone_name().unwrap_or_default();
        let place = match &self.session.name {
            Some(session) => digest(&["session", session]),
            None => digest(&["worktree", &clone, &self.repo().worktree_name()]),
        };
        Holder { actor: self.actor(), place, clone }
    }
}

impl View<'_> {
    /// The ready bead to hand to `actor` next: its own first, then anyone's. Never one with work below it.
    pub fn next_for(&self, actor: &str, filter: &Filter, order: Order) -> Result<Option<Bead>> {
        let mut own = filter.clone();
        own.all_of.push(Facet::Assignee(actor.to_owned()));
        for filter in [&own, filter] {
            // Nearly always one of the first few will do, so the rest are not read.
            let first = self.first_hits(filter, order, 32)?;
            let complete = first.as_ref().is_some_and(|hits| hits.len() < 32);
            for hits in [first, None].into_iter().take(if complete { 1 } else { 2 }) {
                for hit in hits.map_or_else(|| self.hits(filter, order), Ok)? {
                    let bead = self.cache.known(hit.key)?;
                    let free = ["", actor].contains(&bead.assignee()) || bead.claim().is_some();
                    if free && self.passes(filter, &bead)? && self.pending_children(bead.key)?.is_empty() {
                        return Ok(Some(bead));
                    }
                }
            }
        }
        Ok(None)
    }
}

impl Tx<'_> {
    pub(super) fn holder(&self) -> Result<Holder> {
        let tracker = self.tracker;
        if tracker.clone_name().is_none() && tracker.session.writes() {
            tracker.stores.local.write(CLONE_NAME, tracker.session.random.key().as_str())?;
        }
        Ok(tracker.holder())
    }

    pub fn claim(&mut self, request: &ClaimRequest) -> Result<Vec<Edited>> {
        self.ask_remote(Stake::Taking);
        let edited = self.edit_each(&request.ids, |tx, bead| tx.ask_to_claim(bead, request.terms))?;
        self.note_unchanged(&edited, "was already claimed by you");
        Ok(edited)
    }

    /// The rules check the claim and make it.
    pub(super) fn ask_to_claim(&mut self, bead: &Bead, terms: ClaimTerms) -> Result<()> {
        if bead.is_finished() || bead.get(field::IS_TEMPLATE) {
            let what =
                if bead.is_finished() { format!("its status is {}", bead.status()) } else { "it is a template".into() };
            return Code::NotClaimable.fail(format!("{} is not claimable: {what}", bead.id()), Hint::PickOtherWork);
        }
        let guards = if terms.force { Guards::Force } else { Guards::Refuse };
        self.declare(bead, Intent { guards, start: Some(Start::Claim { lease: terms.lease }), ..Intent::default() })
    }

    /// Picks a ready bead and claims it.
    pub fn claim_next(&mut self, filter: &Filter, order: Order, lease: Option<i64>) -> Result<Option<Bead>> {
        self.ask_remote(Stake::Taking);
        let Some(bead) = self.next_for(self.actor(), filter, order)? else { return Ok(None) };
        // The filter has decided what may be handed out, deferred beads included if it asks for them.
        self.ask_to_claim(&bead, ClaimTerms { lease, force: true })?;
        rules::apply(self)?;
        self.bead(bead.key)
    }

    /// Renews this holder's leases, each for its own length or all for a new one.
    pub fn heartbeat(&mut self, ids: &[String], lease: Option<i64>) -> Result<Vec<Edited>> {
        self.ask_remote(Stake::Taking);
        self.edit_each(ids, |tx, bead| tx.renew_lease(bead, lease))
    }

    pub fn renew_lease(&mut self, bead: &mut Bead, lease: Option<i64>) -> Result<()> {
        self.ask_remote(Stake::Taking);
        let mut claim = self.own_claim(bead, Hint::ClaimWithLease)?;
        let Some(lease) = lease.or(claim.lease_ms) else {
            self.note(format!("the claim on {} has no lease, so it never runs out; --lease gives it one", bead.id()));
            return Ok(());
        };
        claim.confirmed |= self.confirming && !bead.private;
        claim.lease(lease, self.now);
        bead.set_claim(&claim, self.now);
        self.save("heartbeat", bead)
    }

    /// Gives beads back. With `force`, they may be someone else's.
    pub fn unclaim(&mut self, ids: &[String], force: bool) -> Result<Vec<Edited>> {
        self.ask_remote(Stake::Releasing);
        let edited = self.edit_each(ids, |tx, bead| {
            if bead.is_finished() || (bead.assignee().is_empty() && bead.status() != IN_PROGRESS) {
                return Ok(());
            }
            if !force && (bead.claim().is_some() || !["", tx.actor()].contains(&bead.assignee())) {
                tx.own_claim(bead, Hint::ForceRelease)?;
            }
            tx.give_back(bead)
        })?;
        self.note_unchanged(&edited, "is not claimed");
        Ok(edited)
    }

    /// Leaves a bead open and unassigned, whoever had it.
    pub fn give_back(&mut self, bead: &mut Bead) -> Result<()> {
        if bead.status() == IN_PROGRESS {
            bead.set_status(OPEN, self.now);
        }
        bead.set_assignee("", self.now);
        self.save("unclaim", bead)
    }

    /// Gives back every bead that is claimed from this place, under whatever name, and returns them.
    pub fn release_place(&mut self) -> Result<Vec<Bead>> {
        let (place, mut beads) = (self.holder()?.place, self.matching(&Filter::in_progress())?);
        beads.retain(|bead| bead.claim().is_some_and(|claim| claim.place == place && claim.lease_ms.is_some()));
        beads.iter_mut().try_for_each(|bead| self.give_back(bead)).map(|()| beads)
    }

    pub(super) fn own_claim(&self, bead: &Bead, hint: Hint) -> Result<Claim> {
        let (id, holder) = (bead.id(), self.tracker.holder());
        match bead.claim() {
            Some(claim) if claim.is_held_by(&holder) => Ok(claim),
            Some(claim) if claim.actor == holder.actor => Code::AlreadyClaimed.fail(
                format!("{id} is already claimed by {} in another worktree, clone or session", claim.actor),
                hint,
            ),
            _ if !["", &holder.actor].contains(&bead.assignee()) && bead.is_live() => {
                Code::AlreadyClaimed.fail(format!("{id} is already claimed by {}", bead.assignee()), hint)
            }
            _ => Code::NotClaimable.fail(format!("you hold no claim on {id}; its status is {}", bead.status()), hint),
        }
    }
}
