//! Taking, renewing and giving back claims. The rules check a claim and record it.

use anyhow::Result;

use super::each_bead::{self, Edited};
use crate::cache::Facet;
use crate::model::vocabulary::{HUMAN, IN_PROGRESS, OPEN};
use crate::model::{Bead, Claim, Code, Hint, Landing, field};
use crate::tracker::engine::rules::{self, Guards, Intent, Stake, Start};
use crate::tracker::engine::{Tx, View};
use crate::tracker::query::filter::{Filter, Order};
use crate::tracker::query::lists;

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

/// The ready bead to hand to `actor` next: its own first, then anyone's. Never one with work below
/// it, nor one for a person unless the filter asks for that.
pub fn next_for(
    view: &View<'_>,
    actor: &str,
    filter: &Filter,
    order: Order,
) -> Result<Option<Bead>> {
    let (human, mut filter) = (Facet::Label(HUMAN.into()), filter.clone());
    if !filter
        .all_of
        .iter()
        .chain(filter.any_of.iter().flatten())
        .any(|facet| *facet == human)
    {
        filter.none_of.push(human);
    }
    let (mut own, filter) = (filter.clone(), &filter);
    own.all_of.push(Facet::Assignee(actor.to_owned()));
    for filter in [&own, filter] {
        // Nearly always one of the first few will do, so the rest are not read.
        let first = lists::first_hits(view, filter, order, 32)?;
        let complete = first.as_ref().is_some_and(|hits| hits.len() < 32);
        for hits in [first, None].into_iter().take(if complete { 1 } else { 2 }) {
            for hit in hits.map_or_else(|| lists::hits(view, filter, order), Ok)? {
                let bead = view.cache.known(hit.key)?;
                let free = match bead.claim() {
                    Some(claim) => claim.has_expired(view.now),
                    None => ["", actor].contains(&bead.assignee()),
                };
                if free
                    && lists::passes(view, filter, &bead)?
                    && view.pending_children(bead.key)?.is_empty()
                {
                    return Ok(Some(bead));
                }
            }
        }
    }
    Ok(None)
}

pub fn claim(tx: &mut Tx<'_>, request: &ClaimRequest) -> Result<Vec<Edited>> {
    tx.ask_remote(Stake::Taking);
    let edited = each_bead::edit_each(tx, &request.ids, |tx, bead| {
        ask_to_claim(tx, bead, request.terms)
    })?;
    each_bead::note_unchanged(tx, &edited, "was already claimed by you");
    Ok(edited)
}

/// The rules check the claim and make it.
pub fn ask_to_claim(tx: &mut Tx<'_>, bead: &Bead, terms: ClaimTerms) -> Result<()> {
    if bead.is_finished() || bead.get(field::IS_TEMPLATE) {
        let what = if bead.is_finished() {
            format!("its status is {}", bead.status())
        } else {
            "it is a template".into()
        };
        return Code::NotClaimable.fail(
            format!("{} is not claimable: {what}", bead.id()),
            Hint::PickOtherWork,
        );
    }
    let guards = if terms.force {
        Guards::Force
    } else {
        Guards::Refuse
    };
    tx.declare(
        bead,
        Intent {
            guards,
            start: Some(Start::Claim { lease: terms.lease }),
            ..Intent::default()
        },
    )
}

/// Picks a ready bead and claims it.
pub fn claim_next(
    tx: &mut Tx<'_>,
    filter: &Filter,
    order: Order,
    lease: Option<i64>,
) -> Result<Option<Bead>> {
    if tx.tracker.session.takes_no_more {
        tx.note("nothing more is claimed, since the runner hands out the next bead");
        return Ok(None);
    }
    claim_picked(tx, lease, |tx| next_for(tx, tx.actor(), filter, order))
}

/// Claims the bead that `pick` finds in the tracker as the remote has it.
pub fn claim_picked(
    tx: &mut Tx<'_>,
    lease: Option<i64>,
    pick: impl FnOnce(&mut Tx<'_>) -> Result<Option<Bead>>,
) -> Result<Option<Bead>> {
    tx.ask_remote(Stake::Taking);
    let Some(bead) = pick(tx)? else {
        return Ok(None);
    };
    // The pick has decided what may be handed out, deferred beads included if it asks for them.
    ask_to_claim(tx, &bead, ClaimTerms { lease, force: true })?;
    rules::apply(tx)?;
    tx.bead(bead.key)
}

/// Renews this holder's leases, each for its own length or all for a new one.
pub fn heartbeat(tx: &mut Tx<'_>, ids: &[String], lease: Option<i64>) -> Result<Vec<Edited>> {
    tx.ask_remote(Stake::Taking);
    each_bead::edit_each(tx, ids, |tx, bead| renew_lease(tx, bead, lease))
}

pub fn renew_lease(tx: &mut Tx<'_>, bead: &mut Bead, lease: Option<i64>) -> Result<()> {
    tx.ask_remote(Stake::Taking);
    let mut claim = own_claim(tx, bead, Hint::ClaimWithLease)?;
    let Some(lease) = lease.or(claim.lease_ms) else {
        tx.note(format!(
            "the claim on {} has no lease, so it never runs out; --lease gives it one",
            bead.id()
        ));
        return Ok(());
    };
    if tx.confirming && !bead.private {
        claim.confirm();
    }
    claim.lease(lease, tx.now);
    bead.set_claim(&claim, tx.now);
    tx.save("heartbeat", bead)
}

/// Gives beads back. With `force`, they may be someone else's.
pub fn unclaim(tx: &mut Tx<'_>, ids: &[String], force: bool) -> Result<Vec<Edited>> {
    tx.ask_remote(Stake::Releasing);
    let edited = each_bead::edit_each(tx, ids, |tx, bead| {
        if bead.is_finished() || (bead.assignee().is_empty() && bead.status() != IN_PROGRESS) {
            return Ok(());
        }
        if !force && (bead.claim().is_some() || !["", tx.actor()].contains(&bead.assignee())) {
            own_claim(tx, bead, Hint::ForceRelease)?;
        }
        give_back(tx, bead)
    })?;
    each_bead::note_unchanged(tx, &edited, "is not claimed");
    Ok(edited)
}

/// Leaves a bead open and unassigned, whoever had it.
pub fn give_back(tx: &mut Tx<'_>, bead: &mut Bead) -> Result<()> {
    if bead.status() == IN_PROGRESS {
        bead.set_status(OPEN, tx.now);
    }
    bead.set_assignee("", tx.now);
    tx.save("unclaim", bead)
}

/// [`give_back`], except that code which waits to land goes on waiting.
pub fn let_go(tx: &mut Tx<'_>, bead: &mut Bead) -> Result<()> {
    if Landing::of(bead).is_none() {
        return give_back(tx, bead);
    }
    bead.set_assignee("", tx.now);
    tx.save("unclaim", bead)
}

/// Gives back every bead that is claimed from this place, under whatever name, and returns them.
pub fn release_place(tx: &mut Tx<'_>) -> Result<Vec<Bead>> {
    let (holder, mut beads) = (
        tx.tracker.holder()?,
        lists::matching(tx, &Filter::in_progress())?,
    );
    beads.retain(|bead| {
        bead.claim().is_some_and(|claim| {
            claim.place == holder.place && claim.clone == holder.clone && claim.lease_ms.is_some()
        })
    });
    for bead in &mut beads {
        let_go(tx, bead)?;
    }
    Ok(beads)
}

pub fn own_claim(tx: &Tx<'_>, bead: &Bead, hint: Hint) -> Result<Claim> {
    let (id, holder) = (bead.id(), tx.tracker.holder()?);
    match bead.claim() {
        Some(claim) if claim.is_held_by(&holder) => Ok(claim),
        Some(claim) if claim.actor == holder.actor => Code::AlreadyClaimed.fail(
            format!(
                "{id} is already claimed by {} in another worktree, clone or session",
                claim.actor
            ),
            hint,
        ),
        _ if !["", &holder.actor].contains(&bead.assignee()) && bead.is_live() => {
            Code::AlreadyClaimed.fail(
                format!("{id} is already claimed by {}", bead.assignee()),
                hint,
            )
        }
        _ => Code::NotClaimable.fail(
            format!("you hold no claim on {id}; its status is {}", bead.status()),
            hint,
        ),
    }
}
