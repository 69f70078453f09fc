//! The runner's loop. It tends the workers and decides what is due, and never waits for the network.

use std::thread::{Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::clerk::{self, Done, Errand, Gates};
use super::ending::{End, Ended};
use super::job::{Held, Job};
use super::registry::Registration;
use super::{Host, Outcome, Request};
use crate::model::{Code, Key};
use crate::store::Tips;
use crate::tracker::engine::Tracker;
use crate::tracker::query::filter::Filter;
use crate::tracker::query::lists;
use crate::tracker::sync::remote_claims;

const TICK: Duration = Duration::from_millis(20);
/// A gate that asks GitHub is checked more rarely than the others.
const GITHUB_INTERVAL: Duration = Duration::from_secs(30);
/// A runner with a free slot asks the remote after a quarter of the time that it has waited, within
/// these bounds.
const SHORTEST_POLL: Duration = Duration::from_secs(2);
const LONGEST_POLL: Duration = Duration::from_secs(16);
/// Workers that began together often end together, and can then share a push.
const GATHERING: Duration = Duration::from_millis(150);
/// How many beads one errand tries to claim.
const MOST_CLAIMS: usize = 32;

/// An errand that the clerk has not finished.
struct Pending<'scope> {
    thread: ScopedJoinHandle<'scope, Done>,
    sent: Instant,
    /// How many beads it is to claim.
    wanted: usize,
    gates: Option<Gates>,
}

pub struct Runner<'a> {
    request: &'a Request,
    host: &'a dyn Host,
    own: &'a Tracker,
    registration: &'a Registration<'a>,
    jobs: Vec<Job>,
    ended: Vec<Ended>,
    outcomes: Vec<Outcome>,
    /// Beads that a worker gave back as it found them. Running them again would never end.
    declined: Vec<Key>,
    seen: Option<Tips>,
    /// The tracker has changed since this runner last looked for work in it.
    has_changed: bool,
    has_news: bool,
    /// The remote should be asked for work without delay.
    must_ask: bool,
    /// Nothing seems left, which the next errand is to confirm with every gate checked.
    seems_over: bool,
    /// When a job last began or ended, and when the first of `ended` did.
    last_event: Instant,
    first_end: Instant,
    asked: Instant,
    looked: Instant,
    github_asked: Option<Instant>,
}

impl<'a> Runner<'a> {
    /// Returns what became of each bead that it ran, and whether it was cancelled.
    pub fn run(
        request: &'a Request,
        own: &'a Tracker,
        host: &'a dyn Host,
        registration: &'a Registration<'a>,
    ) -> Result<(Vec<Outcome>, bool)> {
        let now = Instant::now();
        let mut runner = Runner {
            request,
            host,
            own,
            registration,
            jobs: Vec::new(),
            ended: Vec::new(),
            outcomes: Vec::new(),
            declined: Vec::new(),
            seen: None,
            has_changed: false,
            has_news: false,
            must_ask: true,
            seems_over: false,
            last_event: now,
            first_end: now,
            asked: now,
            looked: now,
            github_asked: None,
        };
        let cancelled = std::thread::scope(|scope| {
            let mut pending = None;
            let worked = runner.work(scope, &mut pending);
            // Whatever went wrong, no worker is left running and no claim behind.
            runner.stop(pending)?;
            worked
        })?;
        Ok((runner.outcomes, cancelled))
    }

    fn work<'scope>(
        &mut self,
        scope: &'scope Scope<'scope, 'a>,
        pending: &mut Option<Pending<'scope>>,
    ) -> Result<bool> {
        while !self.is_cancelled() {
            self.tend()?;
            if let Some(finished) = pending.take_if(|errand| errand.thread.is_finished())
                && self.receive(finished)?
            {
                return Ok(false);
            }
            if pending.is_none()
                && let Some(errand) = self.next_errand()?
            {
                let (request, open) = (self.request, self.host.opener());
                *pending = Some(Pending {
                    sent: Instant::now(),
                    wanted: errand.sessions.len(),
                    gates: errand.gates,
                    thread: scope.spawn(move || clerk::carry_out(errand, request, open)),
                });
            }
            let running = self
                .jobs
                .iter()
                .map(|job| (&job.held.bead, job.started.elapsed()));
            self.host.show(&running.collect::<Vec<_>>());
            std::thread::sleep(TICK);
        }
        Ok(true)
    }

    fn is_cancelled(&self) -> bool {
        self.host.is_interrupted() || self.registration.is_cancelled()
    }

    fn open(&self, held: &Held) -> Result<Tracker> {
        self.host.opener()(Some(&held.session), &self.own.session.notes)
    }

    /// Stops all the workers at once, and only then turns to their claims, which may need the
    /// remote.
    fn stop(&mut self, pending: Option<Pending<'_>>) -> Result<()> {
        let ends: Vec<End> = std::thread::scope(|scope| {
            let halting: Vec<_> = self
                .jobs
                .iter_mut()
                .map(|job| scope.spawn(|| job.halt()))
                .collect();
            halting
                .into_iter()
                .map(|thread| thread.join().unwrap_or(End::Cancelled))
                .collect()
        });
        let halted = std::mem::take(&mut self.jobs).into_iter().zip(ends);
        self.ended
            .extend(halted.map(|(job, end)| job.into_ended(end)));
        let mut last = pending
            .map(|errand| join(errand.thread))
            .unwrap_or_default();
        self.take_in(&mut last)?;
        let unstarted: Vec<Held> = last
            .claimed
            .into_iter()
            .map(|(session, bead)| Held { bead, session })
            .collect();
        let errand = Errand {
            ended: std::mem::take(&mut self.ended),
            unstarted,
            ..Errand::default()
        };
        let mut done = clerk::carry_out(errand, self.request, self.host.opener());
        self.take_in(&mut done)?;
        last.failure.or(done.failure).map_or(Ok(()), Err)
    }

    /// Retries or sets aside each job whose worker has ended.
    fn tend(&mut self) -> Result<()> {
        let tips = Some(self.own.tips()?);
        if std::mem::replace(&mut self.seen, tips) != tips {
            self.has_changed = true;
            self.review(false)?;
        }
        for at in (0..self.jobs.len()).rev() {
            let Some(end) = self.jobs[at].end(self.request)? else {
                continue;
            };
            let tracker = self.open(&self.jobs[at].held)?;
            let job = &mut self.jobs[at];
            if job.retries(&end, self.request, &tracker)? {
                let id = job.held.bead.id().to_owned();
                self.host.tell(&format!("{id} failed, and is tried again"));
                job.start(&tracker)
                    .unwrap_or_else(|error| tracker.note(format!("{id}: {error:#}")));
                continue;
            }
            self.last_event = Instant::now();
            if self.ended.is_empty() {
                self.first_end = self.last_event;
            }
            self.ended.push(self.jobs.remove(at).into_ended(end));
        }
        Ok(())
    }

    fn review(&mut self, after_renewal: bool) -> Result<()> {
        for at in 0..self.jobs.len() {
            let tracker = self.open(&self.jobs[at].held)?;
            // Renewals end with a move, so other clones must learn of it before the lease runs out.
            self.has_news |= self.jobs[at].review(&tracker, after_renewal)?;
        }
        Ok(())
    }

    fn next_errand(&mut self) -> Result<Option<Errand>> {
        let is_gathering =
            !self.ended.is_empty() && !self.jobs.is_empty() && self.first_end.elapsed() < GATHERING;
        if is_gathering && remote_claims::confirms_claims(self.own)? {
            return Ok(None);
        }
        let mut errand = Errand {
            has_news: std::mem::take(&mut self.has_news),
            ..Errand::default()
        };
        self.must_ask |= !self.ended.is_empty();
        if self.jobs.len() < self.request.jobs {
            self.look_for_work(&mut errand)?;
        }
        // All leases are renewed together, and early if a push is made anyway.
        let share_of_lease = self.request.lease / if self.ended.is_empty() { 3 } else { 6 };
        if self
            .jobs
            .iter()
            .any(|job| job.renewed.elapsed() > share_of_lease)
        {
            for job in &mut self.jobs {
                job.renewed = Instant::now();
                errand.renewals.push(job.held.clone());
            }
        }
        errand.ended = std::mem::take(&mut self.ended);
        let is_due = errand.gates.is_some() || errand.has_news || !errand.renewals.is_empty();
        Ok(is_due.then_some(errand))
    }

    /// This clone is looked at often, and the remote only if that shows work or its turn has come.
    fn look_for_work(&mut self, errand: &mut Errand) -> Result<()> {
        let backed_off = (self.last_event.elapsed() / 4).clamp(SHORTEST_POLL, LONGEST_POLL);
        self.must_ask |= self.asked.elapsed() > self.request.poll.unwrap_or(backed_off);
        let is_time = self.looked.elapsed() > self.request.poll.unwrap_or(SHORTEST_POLL);
        if !(std::mem::take(&mut self.has_changed) || is_time || self.must_ask) {
            return Ok(());
        }
        self.looked = Instant::now();
        errand.gates = Some(Gates::Cheap);
        if self.seems_over
            || self
                .github_asked
                .is_none_or(|asked| asked.elapsed() > GITHUB_INTERVAL)
        {
            (errand.gates, self.github_asked) = (Some(Gates::All), Some(Instant::now()));
        }
        let held = self
            .jobs
            .iter()
            .map(|job| &job.held)
            .chain(self.ended.iter().map(|ended| &ended.held));
        errand.except = held
            .clone()
            .map(|held| held.bead.key)
            .chain(self.declined.iter().copied())
            .collect();
        let shows_work = || {
            self.own
                .read(|view| self.request.has_work(view, &errand.except))
        };
        if self.must_ask || shows_work()? || (self.jobs.is_empty() && !self.has_prospects()?) {
            let free = (self.request.jobs - self.jobs.len()).min(MOST_CLAIMS);
            errand.sessions = (0..free)
                .map(|_| format!("run-{}", self.own.session.random.key()))
                .collect();
            // Recorded before the claims, so that no crash leaves one unaccounted for.
            let sessions = held.map(|held| &held.session).chain(&errand.sessions);
            self.registration
                .record(&sessions.map(String::as_str).collect::<Vec<_>>())?;
            self.must_ask = false;
        }
        Ok(())
    }

    fn has_prospects(&self) -> Result<bool> {
        self.own
            .read(|view| self.request.has_prospects(view, &self.declined))
    }

    /// Starts what an errand has claimed. Returns whether the run is over.
    fn receive(&mut self, errand: Pending<'_>) -> Result<bool> {
        let mut done = join(errand.thread);
        let is_filled = done.claimed.len() == errand.wanted;
        let taken_in = self.take_in(&mut done);
        for (session, bead) in done.claimed {
            self.start(Held { bead, session }, errand.sent)?;
        }
        taken_in?;
        done.failure.map_or(Ok(()), Err)?;
        if done.has_renewed {
            self.review(true)?;
        }
        if errand.wanted == 0 {
            return Ok(false);
        }
        self.asked = Instant::now();
        let is_idle = self.jobs.is_empty() && self.ended.is_empty();
        if let Some(error) = done.unasked {
            // A remote that is busy, or out of reach for a moment, must not cost work under way.
            if is_idle && Code::of(&error) != Code::Busy {
                return Err(error);
            }
            self.own.note(format!("{error:#}"));
            return Ok(false);
        }
        self.seems_over = is_idle && !self.has_prospects()?;
        self.must_ask |= is_filled || self.seems_over;
        let has_gates = || {
            self.own
                .read(|view| lists::count(view, &Filter::gates(false)))
        };
        Ok(self.seems_over && (errand.gates == Some(Gates::All) || has_gates()? == 0))
    }

    /// Passes on what an errand has to tell.
    fn take_in(&mut self, done: &mut Done) -> Result<()> {
        for note in done.notes.drain(..) {
            self.own.note(note);
        }
        for mut outcome in done.outcomes.drain(..) {
            let bead = &outcome.bead;
            if self
                .own
                .read(|view| self.request.can_claim(view, bead.key))?
            {
                self.declined.push(bead.key);
            }
            self.host.tell(&format!(
                "{} {}: {}",
                bead.id(),
                bead.status(),
                outcome.detail
            ));
            // A bead that was reopened during the run counts once, as it ended.
            if let Some(at) = self
                .outcomes
                .iter()
                .position(|earlier| earlier.bead.key == bead.key)
            {
                outcome.attempts += self.outcomes.remove(at).attempts;
            }
            self.outcomes.push(outcome);
        }
        for event in done.events.drain(..) {
            self.host.tell(&event);
        }
        Ok(())
    }

    fn start(&mut self, held: Held, claimed: Instant) -> Result<()> {
        let Some(program) = self.request.program_for(&held.bead).cloned() else {
            return Ok(());
        };
        let (tracker, bead) = (self.open(&held)?, held.bead.clone());
        let mut job = Job::new(&tracker, held, claimed, program, self.request.worktree)?;
        match job.start(&tracker) {
            Ok(()) => self
                .host
                .tell(&format!("{} started: {}", bead.id(), bead.title())),
            Err(error) => tracker.note(format!("{}: {error:#}", bead.id())),
        }
        self.jobs.push(job);
        self.last_event = Instant::now();
        Ok(())
    }
}

fn join(thread: ScopedJoinHandle<'_, Done>) -> Done {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
