//! The runner's loop. It tends the jobs and decides what is due, and never waits for the network.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::attention::{self, Event, Kind, Notifier};
use super::clerk::{self, Done, Errand, Gates};
use super::ending::{End, Ended};
use super::held::Held;
use super::job::Job;
use super::lander::{self, Parcel};
use super::pace::Pace;
use super::registry::{Activity, Registration, Status};
use super::results::Results;
use super::{Ending, Host, Outcome, Request, logs};
use crate::model::vocabulary::FAILED;
use crate::model::{Code, Landing, Review};
use crate::store::Tips;
use crate::tracker::engine::{Tracker, View};
use crate::tracker::query::filter::Filter;
use crate::tracker::query::lists;
use crate::tracker::sync::remote_claims;

const TICK: Duration = Duration::from_millis(20);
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
    listens: bool,
}

pub struct Runner<'a, 'scope> {
    request: &'a Request,
    host: &'a dyn Host,
    own: &'a Tracker,
    registration: &'a Registration<'a>,
    scope: &'scope Scope<'scope, 'a>,
    lander: Sender<Parcel>,
    notifier: Option<Notifier<'scope>>,
    /// What other threads have to tell the user.
    notes: Receiver<String>,
    pending: Option<Pending<'scope>>,
    jobs: Vec<Job<'a>>,
    ended: Vec<Ended>,
    /// When the first of `ended` did.
    first_end: Instant,
    results: Results,
    pace: Pace,
    seen: Option<Tips>,
    status: Status,
    has_news: bool,
    /// Nothing seems left, which the next errand is to confirm with every gate checked.
    seems_over: bool,
}

impl<'a> Runner<'a, '_> {
    /// Returns what became of each bead that it ran.
    pub fn run(
        request: &'a Request,
        own: &'a Tracker,
        host: &'a dyn Host,
        registration: &'a Registration<'a>,
    ) -> Result<(Vec<Outcome>, Ending)> {
        std::thread::scope(|scope| {
            let ((lander, parcels), (failures, notes), open) =
                (mpsc::channel(), mpsc::channel(), host.opener());
            if let Some(target) = &request.target {
                scope.spawn(move || lander::serve(parcels, request, target, open));
            }
            let mut runner = Runner {
                request,
                host,
                own,
                registration,
                scope,
                lander,
                notifier: request
                    .notify
                    .clone()
                    .map(|script| Notifier::start(scope, script, failures)),
                notes,
                pending: None,
                jobs: Vec::new(),
                ended: Vec::new(),
                first_end: Instant::now(),
                results: Results::new(own),
                pace: Pace::new(request.poll),
                seen: None,
                status: Status::default(),
                has_news: false,
                seems_over: false,
            };
            let ending = runner.work();
            if !matches!(ending, Ok(Ending::Over | Ending::WorkersFail)) {
                own.session.must_end.store(true, Ordering::Relaxed);
            }
            // Whatever went wrong, no worker is left running and no claim behind.
            runner.stop()?;
            let ending = ending?;
            Ok((runner.results.into_outcomes(own)?, ending))
        })
    }

    fn work(&mut self) -> Result<Ending> {
        while !self.own.session.must_end.load(Ordering::Relaxed)
            && !self.registration.is_cancelled()
        {
            self.tend()?;
            if let Some(finished) = self.pending.take_if(|errand| errand.thread.is_finished())
                && self.receive(finished)?
            {
                return Ok(Ending::Over);
            }
            if self.results.do_workers_fail() && self.jobs.is_empty() {
                return Ok(Ending::WorkersFail);
            }
            if self.pending.is_none()
                && let Some(errand) = self.next_errand()?
            {
                let (request, open) = (self.request, self.host.opener());
                self.pending = Some(Pending {
                    sent: Instant::now(),
                    wanted: errand.sessions.len(),
                    gates: errand.gates,
                    listens: errand.listens,
                    thread: self
                        .scope
                        .spawn(move || clerk::carry_out(errand, request, open)),
                });
            }
            self.show()?;
            std::thread::sleep(TICK);
        }
        Ok(Ending::Cancelled)
    }

    fn open(&self, held: &Held) -> Result<Tracker> {
        self.request.open_for(
            self.host.opener(),
            Some(&held.session),
            &self.own.session.notes,
        )
    }

    fn show(&mut self) -> Result<()> {
        for note in self.notes.try_iter() {
            self.own.note(note);
        }
        let running = self
            .jobs
            .iter()
            .map(|job| (&job.held.bead, job.started.elapsed()));
        self.host.show(&running.collect::<Vec<_>>());
        self.status.jobs = self.jobs.iter().map(Activity::of).collect();
        self.registration.publish(&self.status)
    }

    /// Stops all the jobs at once, and only then turns to their claims, which may need the remote.
    fn stop(&mut self) -> Result<()> {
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
        let mut last = self
            .pending
            .take()
            .map(|errand| join(errand.thread))
            .unwrap_or_default();
        self.take_in(&mut last)?;
        let errand = Errand {
            ended: std::mem::take(&mut self.ended),
            wronged: self.results.take_wronged(),
            unstarted: last.claimed,
            ..Errand::default()
        };
        let mut done = clerk::carry_out(errand, self.request, self.host.opener());
        self.take_in(&mut done)?;
        self.notice_needs()?;
        if let Some(notifier) = self.notifier.take() {
            notifier.finish();
        }
        self.show()?;
        last.failure.or(done.failure).map_or(Ok(()), Err)
    }

    /// Moves each job on whose phase has ended.
    fn tend(&mut self) -> Result<()> {
        let tips = Some(self.own.tips()?);
        if std::mem::replace(&mut self.seen, tips) != tips {
            self.pace.has_changed = true;
            self.review(false)?;
            self.notice_needs()?;
        }
        for at in (0..self.jobs.len()).rev() {
            let key = self.jobs[at].held.bead.key;
            if self.registration.is_job_cancelled(key) {
                self.jobs[at].withdraw();
            }
            if let Some(end) = self.jobs[at].poll()? {
                let tracker = self.open(&self.jobs[at].held)?;
                let end = self.jobs[at].go_on(&tracker, end);
                self.after_attempt(at, &tracker, end)?;
            }
        }
        Ok(())
    }

    /// Retries a job or sets it aside, if its attempt has an end.
    fn after_attempt(&mut self, at: usize, tracker: &Tracker, end: Option<End>) -> Result<()> {
        let (Some(end), job) = (end, &mut self.jobs[at]) else {
            return Ok(());
        };
        let (holds, why) = (
            tracker.read(|view| job.held.standing(view))?.1,
            end.describe(self.request),
        );
        if !matches!(end, End::Exited(_)) {
            logs::remark(&job.log, &why);
        }
        if let End::NotStarted(cause) | End::Undelivered(cause) = &end {
            tracker.note(format!(
                "{}: {}",
                job.held.bead.id(),
                cause.lines().next().unwrap_or_default()
            ));
        }
        if holds && job.may_retry(&end) && !self.results.do_workers_fail() {
            logs::keep_setback(&job.log, job.setback(&end).as_ref())?;
            self.host.tell(&format!(
                "{} failed, and is tried again: {why}",
                job.held.bead.id()
            ));
            let end = job.retry(tracker);
            return self.after_attempt(at, tracker, end);
        }
        self.results
            .note_end(&job.held, holds && job.failed_at_once(&end));
        if matches!(end, End::Cancelled) {
            self.results.decline(job.held.bead.key);
        }
        self.pace.note_event();
        if self.ended.is_empty() {
            self.first_end = Instant::now();
        }
        self.ended.push(self.jobs.remove(at).into_ended(end));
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

    /// Tells of each need for a person once, when it arises.
    fn notice_needs(&mut self) -> Result<()> {
        let needs = self.own.read(|view| attention::needs(view, self.request))?;
        for need in needs
            .iter()
            .filter(|need| !self.status.needs.contains(need))
        {
            if self.request.wait {
                self.host.tell(&format!(
                    "{} needs you: {}",
                    need.id.as_deref().unwrap_or_default(),
                    need.text
                ));
            }
            self.notify(need.clone());
        }
        self.status.needs = needs;
        Ok(())
    }

    fn notify(&self, event: Event) {
        if let Some(notifier) = &self.notifier {
            notifier.send(event);
        }
    }

    fn next_errand(&mut self) -> Result<Option<Errand>> {
        let is_gathering =
            !self.ended.is_empty() && !self.jobs.is_empty() && self.first_end.elapsed() < GATHERING;
        if is_gathering && remote_claims::confirms_claims(self.own)? {
            return Ok(None);
        }
        let mut errand = Errand {
            has_news: std::mem::take(&mut self.has_news),
            wronged: self.results.take_wronged(),
            ..Errand::default()
        };
        self.pace.must_ask |= !self.ended.is_empty();
        if self.jobs.len() < self.request.jobs && !self.results.do_workers_fail() {
            self.look_for_work(&mut errand)?;
        } else {
            errand.listens = self.pace.is_remotes_turn();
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
        Ok(errand.is_due().then_some(errand))
    }

    /// This clone is looked at often, and the remote only if that shows work or its turn has come.
    fn look_for_work(&mut self, errand: &mut Errand) -> Result<()> {
        errand.gates = self.pace.look(self.seems_over);
        if errand.gates.is_none() {
            return Ok(());
        }
        let held = self
            .jobs
            .iter()
            .map(|job| &job.held)
            .chain(self.ended.iter().map(|ended| &ended.held));
        errand.except = held
            .clone()
            .map(|held| held.bead.key)
            .chain(self.results.left_alone())
            .collect();
        let others = [&errand.except, self.results.put_last()].concat();
        if others != errand.except && self.own.read(|view| self.request.has_work(view, &others))? {
            errand.except = others;
        }
        let shows_work = || {
            self.own
                .read(|view| self.request.has_work(view, &errand.except))
        };
        if self.pace.must_ask || shows_work()? || self.is_over()? {
            let free = (self.request.jobs - self.jobs.len()).min(MOST_CLAIMS);
            errand.sessions = (0..free)
                .map(|_| format!("run-{}", self.own.session.random.key()))
                .collect();
            // Recorded before the claims, so that no crash leaves one unaccounted for.
            let sessions = held.map(|held| &held.session).chain(&errand.sessions);
            self.registration
                .record(&sessions.map(String::as_str).collect::<Vec<_>>())?;
            self.pace.must_ask = false;
        }
        Ok(())
    }

    /// Whether, as far as this clone knows, the run has nothing left to do or to wait for.
    fn is_over(&self) -> Result<bool> {
        let is_over = |view: &View<'_>| {
            Ok(self.request.may_end(view)?
                && !self
                    .request
                    .has_prospects(view, &self.results.left_alone())?)
        };
        Ok(self.jobs.is_empty() && self.ended.is_empty() && self.own.read(is_over)?)
    }

    /// Starts what an errand has claimed. Returns whether the run is over.
    fn receive(&mut self, errand: Pending<'_>) -> Result<bool> {
        let mut done = join(errand.thread);
        let is_filled = done.claimed.len() == errand.wanted;
        let taken_in = self.take_in(&mut done);
        for held in done.claimed {
            self.start(held, errand.sent)?;
        }
        taken_in?;
        done.failure.map_or(Ok(()), Err)?;
        if done.has_renewed {
            self.review(true)?;
        }
        if errand.listens || errand.wanted > 0 {
            self.pace.note_answer();
        }
        if errand.wanted == 0 {
            return Ok(false);
        }
        if let Some(error) = done.unasked {
            // A remote that is busy, or out of reach for a moment, must not cost work under way.
            let is_idle = self.jobs.is_empty() && self.ended.is_empty();
            if is_idle && !self.request.wait && Code::of(&error) != Code::Busy {
                return Err(error);
            }
            self.own.note(format!("{error:#}"));
            return Ok(false);
        }
        self.seems_over = self.is_over()?;
        self.pace.must_ask |= is_filled || self.seems_over;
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
        for (outcome, may_return) in done.outcomes.drain(..) {
            let (bead, detail) = (&outcome.bead, outcome.detail.clone());
            self.host
                .tell(&format!("{} {}: {detail}", bead.id(), bead.status()));
            if bead.status() == FAILED && !self.results.do_workers_fail() {
                self.notify(Event::on(Kind::Failed, bead, detail, ("reopen", "")));
            } else if Landing::review_of(bead) == Some(Review::Approved)
                && !self.results.was_held_up(bead.key)
            {
                self.notify(Event::on(Kind::Held, bead, detail, ("show", "")));
            }
            self.registration.confirm_job_ended(bead.key)?;
            self.results
                .add(self.own, self.request, outcome, may_return)?;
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
        let mut job = Job::new(
            self.request,
            self.lander.clone(),
            &tracker,
            held,
            program,
            claimed,
        );
        let end = job.begin(&tracker);
        if end.is_none() {
            let verb = if job.attempts == 0 {
                "is landing"
            } else {
                "started"
            };
            self.host
                .tell(&format!("{} {verb}: {}", bead.id(), bead.title()));
        }
        self.jobs.push(job);
        self.pace.note_event();
        self.after_attempt(self.jobs.len() - 1, &tracker, end)
    }
}

fn join(thread: ScopedJoinHandle<'_, Done>) -> Done {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
