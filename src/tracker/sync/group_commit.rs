//! One push for every change that waits in this clone.
//!
//! Whoever gets the sync lock leads. It asks each member of the queue in turn to put its commit on
//! top of a chain, pushes the chain and gives the verdict. If the push loses, all decide again on
//! the new tip. A leader stays only until its own changes are settled.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::member::Member;
use super::patience::Wait;
use super::queue::{self, Entry, Line, Queue, State, Verdict};
use super::sync_session::{self, Flow, SYNC_LOCK, SyncSession};
use super::{merging, relocation, stranded};
use crate::model::Code;
use crate::remote::{REMOTE_REF_SETTING, Remote};
use crate::store::ObjectId;
use crate::tracker::engine::Tracker;

/// How often a member looks at the queue while others decide, and while the leader is on the network.
const QUICK_LOOK: Duration = Duration::from_millis(1);
const SLOW_LOOK: Duration = Duration::from_millis(25);

/// A member that takes longer to answer is passed over until it shows that it is back.
const ANSWER_TIME: Duration = Duration::from_secs(10);

fn is_decided(state: &State) -> bool {
    matches!(state, State::Decided { .. })
}

fn is_unsettled(state: &State) -> bool {
    !matches!(state, State::Settled(_))
}

fn are_settled(line: &Line, members: &[Member<'_>]) -> bool {
    members
        .iter()
        .all(|member| !line.state_of(&member.ticket.name).is_none_or(is_unsettled))
}

/// Puts members in the queue, and returns once each has its verdict there. After an error, as
/// after a kill, a member that had decided may still land.
pub fn settle(
    tracker: &Tracker,
    remote: &Remote<'_>,
    queue: &Queue<'_>,
    members: &mut [Member<'_>],
) -> Result<()> {
    let timeouts = sync_session::timeouts(tracker, false);
    let wait = Wait::for_turn(tracker, timeouts, Instant::now());
    queue.update_living(|line| {
        for Member { ticket, .. } in members.iter() {
            if line.state_of(&ticket.name).is_none() {
                line.entries.push(Entry {
                    ticket: ticket.name.clone(),
                    state: State::Waiting,
                });
            }
        }
    })?;
    loop {
        let line = queue.read()?;
        if are_settled(&line, members) {
            return Ok(());
        }
        if answer(queue, &line, members)? {
            continue;
        }
        if let Some(lock) = tracker.local().lock_until(SYNC_LOCK, Instant::now())? {
            let mut session = SyncSession::new(tracker, remote.clone(), timeouts, lock);
            lead(&mut session, queue, members)?;
            continue;
        }
        // A change that is being pushed cannot be called back.
        if let Err(error) = wait.go_on(tracker, remote)
            && queue.update(|line| leave(line, members))?
        {
            for member in members {
                member.withdraw()?;
            }
            return Err(error);
        }
        std::thread::sleep(next_look(&line, members));
    }
}

/// Returns whether one of the members had been asked.
fn answer(queue: &Queue<'_>, line: &Line, members: &mut [Member<'_>]) -> Result<bool> {
    for member in members {
        match line.state_of(&member.ticket.name) {
            Some(State::Asked { on }) => return member.decide(queue, on).map(|()| true),
            Some(State::Absent) => queue
                .update(|line| line.set_if(&member.ticket.name, &State::Absent, &State::Waiting))?,
            Some(_) => {}
            None => anyhow::bail!("the queue of this clone's claims was removed meanwhile"),
        }
    }
    Ok(false)
}

/// Takes members out of the line, unless one has decided or is settled. Returns whether it did.
fn leave(line: &mut Line, members: &[Member<'_>]) -> bool {
    let is_own = |entry: &Entry| {
        members
            .iter()
            .any(|member| member.ticket.name == entry.ticket)
    };
    let may_leave = (line.entries.iter().filter(|entry| is_own(entry)))
        .all(|entry| entry.state == State::Waiting);
    if may_leave {
        line.entries.retain(|entry| !is_own(entry));
    }
    may_leave
}

/// The nearer its turn, the sooner a member looks again.
fn next_look(line: &Line, members: &[Member<'_>]) -> Duration {
    let from_asked = line
        .entries
        .iter()
        .skip_while(|entry| !matches!(entry.state, State::Asked { .. }));
    let distance = (0..).zip(from_asked).find_map(|(distance, entry)| {
        members
            .iter()
            .any(|member| member.ticket.name == entry.ticket)
            .then_some(distance)
    });
    distance.map_or(SLOW_LOOK, |distance: u32| {
        (QUICK_LOOK * distance * 2).clamp(QUICK_LOOK, SLOW_LOOK)
    })
}

fn lead(
    session: &mut SyncSession<'_>,
    queue: &Queue<'_>,
    members: &mut [Member<'_>],
) -> Result<()> {
    let started = Instant::now();
    let mut error = match Leader::new(session, queue, members).run() {
        Ok(()) => return Ok(()),
        Err(error) => error,
    };
    if Code::of(&error) == Code::Rejected && session.takes_empty_commit()? {
        error = Code::Objected.error(
            format!("{error:#}"),
            "The host takes other pushes. If it objects to an earlier change, `git bd amend` mends that.",
        );
    }
    // A quick failure may be this command's own, as a login is, so the next leader tries for itself.
    let (code, was_slow) = (
        Code::of(&error),
        started.elapsed() >= session.timeouts.silence,
    );
    let is_everyones = code == Code::Rejected || (code.is_cut_off() && was_slow);
    if !is_everyones || session.timeouts.is_spent() {
        if code.is_network() && !session.in_doubt {
            queue.update(|line| line.offered = None)?;
        }
        return Err(error);
    }
    let verdict = State::Settled(Verdict::failed(&error, session.in_doubt));
    queue.update_living(|line| {
        for ticket in line.tickets(is_unsettled) {
            line.set(&ticket, &verdict);
        }
        line.offered = None;
    })
}

struct Leader<'a, 's, 'm> {
    session: &'a mut SyncSession<'s>,
    queue: &'a Queue<'a>,
    /// Those of this process, which it answers for itself.
    members: &'a mut [Member<'m>],
    /// The tickets that were in the line before the latest fetch.
    informed: Vec<String>,
}

impl<'a, 's, 'm> Leader<'a, 's, 'm> {
    fn new(
        session: &'a mut SyncSession<'s>,
        queue: &'a Queue<'a>,
        members: &'a mut [Member<'m>],
    ) -> Self {
        Leader {
            session,
            queue,
            members,
            informed: Vec::new(),
        }
    }

    fn run(&mut self) -> Result<()> {
        let tracker = self.session.tracker;
        let line = self.queue.update_living(|line| line.clone())?;
        if are_settled(&line, self.members) {
            return Ok(());
        }

        if let Some(tip) = line
            .offered
            .as_ref()
            .filter(|_| !line.tickets(is_decided).is_empty())
        {
            self.session.in_doubt = true;
            self.push(tip.parse()?)?;
        }
        if let Some(split) = relocation::finish_move(self.session)? {
            return Code::Refused.fail(
                format!("no claim can be confirmed: {split}"),
                format!("Have the host remove that ref, or set git config {REMOTE_REF_SETTING} as the other clones have it."),
            );
        }
        while !are_settled(&self.queue.read()?, self.members) {
            answer(self.queue, &self.queue.read()?, self.members)?;
            self.session.has_released |= stranded::release(tracker)?;
            self.round()?;
        }
        // The verdicts are out, so nothing may fail now. The next sync does this otherwise.
        let _ = self.give_back_for_the_dead();
        Ok(())
    }

    fn give_back_for_the_dead(&mut self) -> Result<()> {
        let tracker = self.session.tracker;
        if (stranded::release(tracker)? || self.session.has_released)
            && self.session.fetched != Some(tracker.stores.shared().tip()?)
        {
            self.session.run(Flow::Push)?;
        }
        Ok(())
    }

    fn round(&mut self) -> Result<()> {
        let tickets = self.queue.update_living(|line| {
            line.offered = None;
            let tickets = line.tickets(|state| is_unsettled(state) && *state != State::Absent);
            for ticket in &tickets {
                line.set(ticket, &State::Waiting);
            }
            tickets
        })?;
        // Read after the tickets, so that it holds all that their commands had been told before.
        let base = self
            .session
            .tracker
            .stores
            .shared()
            .tip()?
            .context("there is no tracker")?;
        let mut tip = base;
        for ticket in &tickets {
            if let Some(State::Decided {
                tip: next,
                ends_round,
            }) = self.ask(ticket, tip)?
            {
                tip = next.parse()?;
                if ends_round {
                    break;
                }
            }
        }
        if tip != base {
            self.queue
                .update(|line| line.offered = Some(tip.to_string()))?;
            return self.push(tip);
        }
        // A refusal, or nothing to do, may only mean that this clone is behind.
        let line = self.queue.update(|line| {
            for ticket in line.tickets(is_decided) {
                if self.informed.contains(&ticket) {
                    line.set(&ticket, &State::Settled(Verdict::Stands));
                }
            }
            line.clone()
        })?;
        if !are_settled(&line, self.members) {
            self.informed = line.tickets(is_unsettled);
            self.session.pull()?;
        }
        Ok(())
    }

    /// Returns the member's state once it has answered, died or taken too long.
    fn ask(&mut self, ticket: &str, on: ObjectId) -> Result<Option<State>> {
        let question = State::Asked { on: on.to_string() };
        self.queue
            .update(|line| line.set_if(ticket, &State::Waiting, &question))?;
        let patience = self
            .session
            .tracker
            .session
            .lock_timeout
            .unwrap_or(ANSWER_TIME);
        let too_late = Instant::now() + patience.clamp(Duration::from_secs(1), ANSWER_TIME);
        loop {
            let line = self.queue.read()?;
            if line.state_of(ticket) != Some(&question) {
                return Ok(line.state_of(ticket).cloned());
            }
            if answer(self.queue, &line, self.members)? {
                continue;
            }
            if Instant::now() > too_late || !queue::is_alive(self.queue.local, ticket) {
                self.queue
                    .update(|line| line.set_if(ticket, &question, &State::Absent))?;
            }
            std::thread::sleep(QUICK_LOOK);
        }
    }

    /// Pushes the chain and, if it lands, settles all that are in it.
    fn push(&mut self, tip: ObjectId) -> Result<()> {
        let (tracker, before) = (
            self.session.tracker,
            self.queue.read()?.tickets(is_unsettled),
        );
        if !self.session.try_push(tip)? {
            self.informed = before;
            return Ok(());
        }
        tracker.transact_within(None, |mut tx| {
            merging::merge_into(&mut tx, tip)?;
            Ok(tx.commit()?.then_some(()))
        })?;
        let unfinished = self.queue.update(|line| {
            let unfinished = line.tickets(|state| {
                matches!(
                    state,
                    State::Decided {
                        ends_round: true,
                        ..
                    }
                )
            });
            for ticket in line.tickets(is_decided) {
                line.set(&ticket, &State::Settled(Verdict::Stands));
            }
            line.offered = None;
            unfinished
        })?;
        // The next round must see the private part of another process's change.
        let is_own = |ticket: &String| {
            self.members
                .iter()
                .any(|member| member.ticket.name == *ticket)
        };
        let landed = Instant::now();
        for ticket in unfinished.iter().filter(|ticket| !is_own(ticket)) {
            while queue::is_alive(self.queue.local, ticket) && landed.elapsed() < ANSWER_TIME {
                std::thread::sleep(QUICK_LOOK);
            }
        }
        Ok(())
    }
}
