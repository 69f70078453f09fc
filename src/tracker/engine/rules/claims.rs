//! The rules for starting work on a bead, and for ending a claim.

use anyhow::Result;

use super::{Guards, Stake, Start, Transition};
use crate::model::vocabulary::{DEFERRED, IN_PROGRESS, OPEN, PROPOSED};
use crate::model::{Bead, Claim, Code, Hint, Holder, Landing};
use crate::tracker::engine::leases;
use crate::tracker::engine::{Tx, View, attachments, holds};

fn claim_in_force(bead: &Bead) -> Option<Claim> {
    bead.claim().filter(|_| !bead.is_deleted())
}

fn is_shared(bead: &Bead) -> bool {
    !bead.private && !bead.is_deleted()
}

impl Transition {
    fn old_claim(&self) -> Option<Claim> {
        self.before.as_ref().and_then(claim_in_force)
    }

    /// How work on the bead begins, if it does. A claim that an undo brings back is whole already,
    /// and needs no rule.
    fn start(&self) -> Option<Start> {
        let was_in_progress = self
            .before
            .as_ref()
            .is_some_and(|before| before.status() == IN_PROGRESS);
        match self.intent.start {
            Some(claim @ Start::Claim { .. }) => Some(claim),
            _ if self.after.status() != IN_PROGRESS || self.after.is_deleted() => None,
            Some(Start::Status) => Some(Start::Status),
            None => (!was_in_progress && self.after.claim().is_none()).then_some(Start::Status),
        }
    }
}

/// Whether the transition must go through the remote. Only what other clones can see of the bead
/// counts.
pub(super) fn stake(view: &View<'_>, holder: &Holder, transition: &Transition) -> Option<Stake> {
    let after = Some(&transition.after).filter(|bead| is_shared(bead));
    if after.is_some() && transition.start().is_some() {
        return Some(Stake::Taking);
    }
    let old = transition
        .before
        .as_ref()
        .filter(|bead| is_shared(bead))
        .and_then(Bead::claim);
    match (old, after.and_then(Bead::claim)) {
        (old, new) if old == new => None,
        // Only its lease ends.
        (Some(old), Some(new))
            if old.nonce == new.nonce && new.lease_ms.is_none() && old.lease_ms.is_some() =>
        {
            Some(Stake::Releasing)
        }
        (_, Some(_)) => Some(Stake::Taking),
        (old, None) => {
            let old = old?;
            let is_given_back = after.is_some_and(|bead| !bead.is_finished());
            let must_tell = old.lease_ms.is_some()
                || is_given_back
                || is_anothers(view, holder, transition, &old);
            must_tell.then_some(Stake::Releasing)
        }
    }
}

/// Whether someone else is still working under a claim. Work that only waits for its merge is over.
fn is_anothers(view: &View<'_>, holder: &Holder, transition: &Transition, claim: &Claim) -> bool {
    !claim.has_expired(view.now)
        && !claim.is_held_by(holder)
        && transition.before.as_ref().and_then(Landing::of).is_none()
}

pub(super) fn check(view: &View<'_>, transition: &Transition) -> Result<()> {
    let (Some(start), Some(before)) = (transition.start(), &transition.before) else {
        return Ok(());
    };
    let holder = view.tracker.holder()?;
    if view.tracker.session.takes_no_more
        && before
            .claim()
            .is_none_or(|claim| !claim.is_held_by(&holder))
    {
        return Code::Refused.fail(
            format!(
                "{} is not this worker's bead, so no code would land for it",
                before.id()
            ),
            "Finish your own, then exit; the runner hands out the rest.",
        );
    }
    if transition.intent.guards == Guards::Force {
        return Ok(());
    }
    if start != Start::Status {
        return check_claimable(view, before, &holder);
    }
    refuse_live_claim(view, before, &holder)?;
    if before.status() == PROPOSED {
        view.note(format!(
            "{} is in progress, although it was not approved",
            before.id()
        ));
    }
    let reasons = holds::blockers(view, transition.after.clone())?.reasons;
    if !reasons.is_empty() && before.status() != IN_PROGRESS {
        view.note(format!(
            "{} is in progress, although it {}",
            before.id(),
            reasons.join("; it ")
        ));
    }
    Ok(())
}

fn already_claimed(bead: &Bead, by: &str) -> Result<()> {
    Code::AlreadyClaimed.fail(
        format!("{} is already claimed by {by}", bead.id()),
        Hint::TakeOver,
    )
}

fn refuse_live_claim(view: &View<'_>, bead: &Bead, holder: &Holder) -> Result<()> {
    match bead.claim() {
        Some(claim) if !claim.is_held_by(holder) && !claim.has_expired(view.now) => {
            let lease = claim
                .expires()
                .map(|end| format!(", on a lease until {end}"))
                .unwrap_or_default();
            already_claimed(bead, &format!("{}{lease}", claim.holder_as_seen_by(holder)))
        }
        _ => Ok(()),
    }
}

/// Why `holder` may not claim a bead unless forced, if there is a reason.
pub fn check_claimable(view: &View<'_>, bead: &Bead, holder: &Holder) -> Result<()> {
    let id = bead.id();
    refuse_live_claim(view, bead, holder)?;
    match bead.claim() {
        Some(claim) if claim.is_held_by(holder) => return Ok(()),
        Some(_expired) => {}
        None if !["", &holder.actor].contains(&bead.assignee()) => {
            return already_claimed(bead, bead.assignee());
        }
        None if [OPEN, DEFERRED].contains(&bead.status_meaning()) => {}
        None if bead.status() == IN_PROGRESS && bead.assignee() == holder.actor => {}
        None => {
            return Code::NotClaimable.fail(
                format!("{id} is not claimable: its status is {}", bead.status()),
                if bead.status() == PROPOSED {
                    "Approve it first.".into()
                } else {
                    Hint::ReopenToClaim
                },
            );
        }
    }
    let reasons = holds::blockers(view, bead.clone())?.reasons;
    if !reasons.is_empty() {
        return Code::Blocked.fail(
            format!(
                "{id} is not claimable, being deferred or blocked by open issues: it {}",
                reasons.join("; it ")
            ),
            Hint::WaitToClaim,
        );
    }
    Ok(())
}

/// Records the claim that a start makes, and says whose work the transition takes away.
pub(super) fn follow(tx: &mut Tx<'_>, holder: &Holder, transition: &Transition) -> Result<()> {
    let is_for_actor = ["", tx.actor()].contains(&transition.after.assignee());
    let remark = match transition.start() {
        Some(Start::Claim { lease }) => claim(tx, transition, lease)?,
        Some(Start::Status) if is_for_actor => claim(tx, transition, None)?,
        _ => ending_remark(tx, holder, transition),
    };
    unassign_after_implicit_claim(tx, transition)?;
    if let Some(remark) = remark {
        let mut bead = tx.cache.known(transition.after.key)?;
        attachments::add_comment(tx, &mut bead, &remark, None)?;
        tx.note(format!("{}: {remark}", bead.id()));
    }
    Ok(())
}

/// Setting a status to `in_progress` and back leaves the bead as it was, free for anyone. So does
/// the end of a claim by a runner's worker, whose name is not used again.
fn unassign_after_implicit_claim(tx: &mut Tx<'_>, transition: &Transition) -> Result<()> {
    let Some(old) = transition
        .before
        .as_ref()
        .and_then(Bead::last_claim)
        .filter(|claim| (claim.implicit || claim.lands) && !claim.released)
    else {
        return Ok(());
    };
    let mut bead = tx.cache.known(transition.after.key)?;
    let has_stopped = bead.status() != IN_PROGRESS
        && bead
            .last_claim()
            .is_some_and(|claim| claim.nonce == old.nonce && claim.released);
    if has_stopped && bead.assignee() == old.actor {
        bead.set_assignee("", tx.now);
        tx.exempt(|tx| tx.store(&mut bead))?;
    }
    Ok(())
}

fn ending_remark(view: &View<'_>, holder: &Holder, transition: &Transition) -> Option<String> {
    let Some(old) = transition.old_claim() else {
        let dispatched = transition
            .before
            .as_ref()
            .filter(|before| before.status() == IN_PROGRESS)?
            .assignee();
        let is_taken_away = transition.start().is_some()
            && !["", transition.after.assignee()].contains(&dispatched);
        return is_taken_away.then(|| format!("Took this from {dispatched}."));
    };
    let goes_on = claim_in_force(&transition.after).is_some_and(|new| new.nonce == old.nonce);
    (!goes_on && is_anothers(view, holder, transition, &old))
        .then(|| format!("Ended the claim of {}.", old.holder_as_seen_by(holder)))
}

/// Gives the bead a claim of the actor's, or keeps the one that it has. Returns what to say of a
/// takeover.
fn claim(tx: &mut Tx<'_>, transition: &Transition, lease: Option<i64>) -> Result<Option<String>> {
    let (holder, now) = (tx.tracker.holder()?, tx.now);
    let mut bead = tx.cache.known(transition.after.key)?;
    let confirmed = tx.confirming && !bead.private;
    let own = bead
        .claim()
        .filter(|claim| claim.is_held_by(&holder) && !claim.has_expired(now));
    let verb = if own.is_some() { "heartbeat" } else { "claim" };
    let mut claim = match own {
        Some(own) if own.is_of_another_session(&holder) => {
            tx.note(format!(
                "another session in this worktree had claimed {}; it is yours now",
                bead.id()
            ));
            Claim {
                session: holder.sessions.first().cloned(),
                ..own
            }
        }
        Some(own) if lease.is_none() && (own.confirmed || !confirmed) => return Ok(None),
        Some(own) => own,
        None => Claim::next(
            bead.record(),
            &holder,
            tx.tracker.session.random.key().to_string(),
            now,
        ),
    };
    if confirmed {
        claim.confirm();
    }
    if verb == "claim" {
        claim.provisional = tx.provisional && !bead.private;
        claim.implicit = transition.start() == Some(Start::Status) && bead.assignee().is_empty();
    }
    if let Some(lease) = lease.or(claim.lease_ms) {
        claim.lease(lease, now);
        leases::note_slow_clock(tx)?;
    }
    bead.set_status(IN_PROGRESS, now);
    bead.set_assignee(&holder.actor, now);
    bead.set_claim(&claim, now);
    // This completes the transition that has just been checked, and is not another.
    let was_saved = transition.before.as_ref() != Some(&transition.after);
    tx.exempt(|tx| {
        if was_saved {
            tx.store(&mut bead)
        } else {
            tx.save(verb, &mut bead)
        }
    })?;
    Ok(takeover_remark(tx, transition, &holder))
}

fn takeover_remark(view: &View<'_>, transition: &Transition, holder: &Holder) -> Option<String> {
    let before = transition.before.as_ref()?;
    match transition.old_claim() {
        Some(claim) if claim.is_held_by(holder) => None,
        Some(claim) if claim.has_expired(view.now) => Some(format!(
            "Took over from {}, whose lease had run out.",
            claim.actor
        )),
        None if ["", &holder.actor].contains(&before.assignee()) => None,
        _ if transition.intent.guards == Guards::Force => {
            Some(format!("Took over from {} by force.", before.assignee()))
        }
        _ => (before.status() == IN_PROGRESS)
            .then(|| format!("Took over from {}.", before.assignee())),
    }
}
