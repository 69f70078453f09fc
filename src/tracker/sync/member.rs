//! One change on its way through a group commit.

use anyhow::Result;

use super::queue::{Queue, State, Ticket, Verdict};
use super::stranded;
use crate::model::Time;
use crate::store::ObjectId;
use crate::tracker::engine::proposing::{NewClaim, Proposal};
use crate::tracker::engine::rules::{self, Stake};
use crate::tracker::engine::{Tracker, Tx};

/// A change that goes through the remote.
pub struct Change<'a> {
    pub tracker: &'a Tracker,
    pub stake: Stake,
    /// It may run several times, and its last run is the one that counts.
    pub run: &'a mut dyn FnMut(&mut Tx<'_>) -> Result<()>,
}

/// One run of the change, on top of the chain.
struct Decision {
    outcome: Result<Proposal>,
    notes: Vec<String>,
    /// The time and the place in the random sequence, with which the run can be repeated.
    start: (Time, u64),
}

pub struct Member<'a> {
    pub change: Change<'a>,
    pub ticket: Ticket,
    decision: Option<Decision>,
}

impl<'a> Member<'a> {
    pub fn new(change: Change<'a>) -> Result<Member<'a>> {
        let tracker = change.tracker;
        Ok(Member {
            ticket: Ticket::new(tracker.local(), tracker.session.random.key().to_string())?,
            change,
            decision: None,
        })
    }

    /// Whether it changed only private beads, and so is committed whatever the remote says.
    pub fn is_committed(&self) -> bool {
        matches!(
            self.decision,
            Some(Decision {
                outcome: Ok(Proposal::Private),
                ..
            })
        )
    }

    /// Runs the change on top of the commit that the leader has named, and answers.
    pub fn decide(&mut self, queue: &Queue<'_>, on: &str) -> Result<()> {
        let (tracker, parent): (_, ObjectId) = (self.change.tracker, on.parse()?);
        let mut start = (tracker.now(), 0);
        let (outcome, notes) = tracker.session.notes.set_aside(|| {
            tracker.transact(|mut tx| {
                start = (tx.now, tracker.session.random.position());
                tx.build_on(parent)?;
                tx.confirming = true;
                (self.change.run)(&mut tx)?;
                tx.propose()
            })
        });
        let (tip, claims, ends_round) = match &outcome {
            Ok(Proposal::Shared {
                commit,
                claims,
                rest,
            }) => (*commit, claims.as_slice(), !rest.is_empty()),
            _ => (parent, [].as_slice(), false),
        };
        stranded::record(tracker, &self.ticket.name, tip, claims)?;
        self.decision = Some(Decision {
            outcome,
            notes,
            start,
        });
        let answer = match self.is_committed() {
            true => State::Settled(Verdict::Stands),
            false => State::Decided {
                tip: tip.to_string(),
                ends_round,
            },
        };
        queue.update(|line| {
            // A leader that has waited too long for the answer has gone on without it.
            let is_awaited =
                line.state_of(&self.ticket.name) == Some(&State::Asked { on: on.into() });
            if is_awaited || self.is_committed() {
                line.set(&self.ticket.name, &answer);
            }
        })
    }

    /// Reports a decision that stands.
    pub fn accept(self) -> Result<()> {
        let tracker = self.change.tracker;
        let Some(Decision { outcome, notes, .. }) = self.decision else {
            anyhow::bail!("the change did not run");
        };
        for note in notes {
            tracker.note(note);
        }
        if let Proposal::Shared { mut rest, .. } = outcome?
            && !rest.is_empty()
        {
            tracker.transact_within(None, |tx| Ok(tx.complete(&mut rest)?.then_some(())))?;
        }
        stranded::forget_once_reported(tracker, self.ticket)
    }

    /// Gives up a change that was never pushed, or that the remote is known not to have.
    pub fn withdraw(&self) -> Result<()> {
        stranded::forget(self.change.tracker, &self.ticket.name)
    }

    /// Makes the change in this clone alone. Its push may have landed after all, so it repeats the
    /// last run with the same time and random numbers: the two then merge as one change.
    pub fn commit_alone(self, note: &str, may_have_landed: bool) -> Result<()> {
        let Member {
            change,
            ticket,
            decision,
        } = self;
        let (tracker, decision) = (change.tracker, decision.filter(|_| may_have_landed));
        let reported = tracker.transact(|mut tx| {
            if let Some((time, position)) = decision.as_ref().map(|last| last.start) {
                tx.date(time);
                tracker.session.random.rewind(position);
            }
            tx.provisional = true;
            (change.run)(&mut tx)?;
            rules::apply(&mut tx)?;
            if tx.changes_shared() {
                tx.note(note);
            }
            let claims = tx.new_claims()?;
            Ok(tx.commit()?.then_some(claims))
        })?;
        let Some(Ok(Proposal::Shared {
            commit, mut claims, ..
        })) = decision.map(|last| last.outcome)
        else {
            return Ok(());
        };
        let is_same =
            |one: &NewClaim, other: &NewClaim| (&one.key, &one.nonce) == (&other.key, &other.nonce);
        claims.retain(|offered| !reported.iter().any(|claim| is_same(claim, offered)));
        stranded::record(tracker, &ticket.name, commit, &claims)
    }
}
