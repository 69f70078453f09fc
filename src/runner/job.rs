//! One bead from its claim to its end: the setup, each worker's attempt, and the landing.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::ending::{End, Ended, Setback};
use super::held::Held;
use super::lander::Parcel;
use super::target;
use super::workplace::{Unmerged, Workplace};
use super::{Request, brief, logs};
use crate::external::{Program, Worker};
use crate::model::vocabulary::NEEDS_REVIEW;
use crate::model::{Landing, Submitted, Time, field};
use crate::store::ObjectId;
use crate::tracker::edit::questions;
use crate::tracker::engine::rules::finishing;
use crate::tracker::engine::{Clock, Tracker};
use crate::tracker::history::endings;
use crate::tracker::query::inbox;
use crate::tracker::workflow::checking;

/// The longest that a worker may go on once it has moved its bead.
const WINDING_UP: Duration = Duration::from_secs(60);
/// A worker that fails sooner than this has hardly tried.
const AT_ONCE: Duration = Duration::from_secs(10);

enum Phase {
    /// Between the others.
    Idle,
    Setup(Worker),
    Working(Worker),
    Landing(Receiver<End>),
}

pub struct Job<'a> {
    request: &'a Request,
    lander: Sender<Parcel>,
    pub held: Held,
    pub log: PathBuf,
    /// When the phase began.
    pub started: Instant,
    pub since: Time,
    /// How long the log was when the last command began.
    log_start: u64,
    program: Program,
    place: Option<Workplace>,
    unmerged: Unmerged,
    phase: Phase,
    pub attempts: usize,
    exit_code: Option<i32>,
    /// How many questions the bead had when the attempt began.
    questions: usize,
    /// When its lease was last asked for.
    pub renewed: Instant,
    /// The end of its lease, before the latest renewal.
    lease_until: Option<String>,
    /// Its claim is someone else's now, or may be, or has been ended by them.
    is_taken: bool,
    taken_by: Option<String>,
    /// When its claim was first seen to have ended.
    moved: Option<Instant>,
    /// It is to end as soon as it can.
    is_withdrawn: Arc<AtomicBool>,
}

impl<'a> Job<'a> {
    pub fn new(
        request: &'a Request,
        lander: Sender<Parcel>,
        tracker: &Tracker,
        held: Held,
        program: Program,
        claimed: Instant,
    ) -> Job<'a> {
        Job {
            request,
            lander,
            log: checking::log_of(tracker, &held.bead),
            started: Instant::now(),
            since: Clock::System.now(),
            log_start: 0,
            program,
            place: request
                .worktree
                .then(|| Workplace::of(tracker, &held.bead, &request.folder)),
            unmerged: Unmerged::default(),
            phase: Phase::Idle,
            attempts: 0,
            exit_code: None,
            questions: 0,
            renewed: claimed,
            lease_until: held.bead.claim().and_then(|claim| claim.lease_until),
            is_taken: false,
            taken_by: None,
            moved: None,
            is_withdrawn: Arc::default(),
            held,
        }
    }

    pub fn phase(&self) -> &'static str {
        match self.phase {
            Phase::Setup(_) => "setup",
            Phase::Idle | Phase::Working(_) => "working",
            Phase::Landing(_) => "landing",
        }
    }

    fn enter(&mut self, phase: Phase) {
        (self.phase, self.started) = (phase, Instant::now());
        self.since = Clock::System.now();
    }

    /// Takes the bead up where it stands. Returns its end, if that has come already.
    pub fn begin(&mut self, tracker: &Tracker) -> Option<End> {
        self.resume(tracker)
            .unwrap_or_else(|error| Some(End::NotStarted(format!("{error:#}"))))
    }

    fn resume(&mut self, tracker: &Tracker) -> Result<Option<End>> {
        let (repo, bead) = (tracker.repo(), &self.held.bead);
        if let Some(target) = self
            .request
            .target
            .as_ref()
            .filter(|_| self.held.has_past())
        {
            // A close marks its landing, so one without the mark was left by a runner that died.
            let mut landings = target::landings(repo, bead, target.tip(repo)?, None)?.into_iter();
            if let Some(landed) = landings
                .next()
                .filter(|landed| !bead.has_trailer_mark(&landed.nonce))
            {
                return Ok(Some(End::Landed(landed)));
            }
            if let Some(approved) = Landing::of(bead) {
                let added = inbox::added_tip(repo, bead, &approved)?;
                return self
                    .send(
                        tracker,
                        added.unwrap_or(approved.commit.parse()?),
                        Some(&approved),
                    )
                    .map(|()| None);
            }
        }
        self.start(tracker).map(|()| None)
    }

    fn start(&mut self, tracker: &Tracker) -> Result<()> {
        self.enter(Phase::Idle);
        (self.attempts, self.exit_code) = (self.attempts + 1, None);
        let Some(place) = &mut self.place else {
            return self.start_worker(tracker);
        };
        self.unmerged = match &self.request.target {
            Some(target) => {
                place.prepare_to_land(tracker, &self.held.bead, target.tip(tracker.repo())?)?
            }
            None => place.prepare_branch(tracker, &self.held.bead, self.attempts > 1)?,
        };
        match &self.request.setup {
            Some(setup) if place.is_unready(tracker) => {
                let setup = self.spawn(tracker, &Program::Script(setup.clone()), "")?;
                self.enter(Phase::Setup(setup));
                Ok(())
            }
            _ => self.start_worker(tracker),
        }
    }

    fn spawn(&mut self, tracker: &Tracker, program: &Program, input: &str) -> Result<Worker> {
        let actor = tracker.actor();
        let mut variables = vec![
            ("BEAD_ID", self.held.bead.id()),
            ("BEADS_SESSION", &self.held.session),
            ("BD_ACTOR", &actor),
        ];
        if self.request.target.is_some() {
            variables.extend([("GIT_AUTHOR_NAME", actor.as_str()), ("BEADS_ONE_BEAD", "1")]);
        }
        self.log_start = checking::log_length(&self.log);
        let directory = self.place.as_ref().map(|place| place.checkout.path());
        Worker::start(program, directory, &variables, input, &self.log)
    }

    fn start_worker(&mut self, tracker: &Tracker) -> Result<()> {
        let input;
        (input, self.questions) = tracker.read(|view| {
            let (bead, setback) = (self.held.standing(view)?.0, logs::last_setback(&self.log)?);
            let questions = questions::count(view, &bead)?;
            Ok((
                brief::write(view, self.request, bead, setback, &self.unmerged)?,
                questions,
            ))
        })?;
        if let Some(place) = &self.place {
            place.mark_ready(tracker)?;
        }
        let worker = self.spawn(tracker, &self.program.clone(), &input)?;
        self.enter(Phase::Working(worker));
        Ok(())
    }

    fn finish_setup(&mut self, tracker: &Tracker, end: &End) -> Result<()> {
        let output = checking::tail(&self.log, self.log_start)?;
        anyhow::ensure!(end.is_success(), "beads.run.setup failed\n{output}");
        if let Some(place) = &self.place
            && self.request.target.is_some()
            && self.unmerged.files.is_empty()
        {
            anyhow::ensure!(
                !place.checkout.has_changes()?,
                "beads.run.setup changes files that git does not ignore, which would be landed; name them in .gitignore or .git/info/exclude"
            );
        }
        self.start_worker(tracker)
    }

    /// Why the phase has ended, or must, for a reason that the tracker has no part in.
    pub fn poll(&mut self) -> Result<Option<End>> {
        let stopped = self.stopped();
        let worker = match &mut self.phase {
            Phase::Setup(worker) | Phase::Working(worker) => worker,
            Phase::Idle => return Ok(Some(End::Cancelled)),
            // Code on its way to the target may land yet, so only the lander can end this.
            Phase::Landing(verdict) => {
                return Ok(match verdict.try_recv() {
                    Err(TryRecvError::Empty) => None,
                    Ok(End::Cancelled) | Err(_) => stopped.or(Some(End::Cancelled)),
                    Ok(end) => Some(end),
                });
            }
        };
        if let Some(status) = worker.exit()? {
            return Ok(Some(End::Exited(status)));
        }
        let is_late = self
            .request
            .timeout
            .is_some_and(|timeout| self.started.elapsed() > timeout);
        Ok(stopped.or(is_late.then_some(End::TimedOut)))
    }

    fn stopped(&self) -> Option<End> {
        let is_over = |moved: Instant| moved.elapsed() > self.request.lease.min(WINDING_UP);
        if self.is_taken || self.moved.is_some_and(is_over) {
            return Some(End::LostClaim(self.taken_by.clone()));
        }
        self.is_withdrawn
            .load(Ordering::Relaxed)
            .then_some(End::Cancelled)
    }

    pub fn withdraw(&self) {
        self.is_withdrawn.store(true, Ordering::Relaxed);
    }

    /// Moves on from a phase that has ended, and stops what ran in it. Returns the attempt's end,
    /// unless another phase follows.
    pub fn go_on(&mut self, tracker: &Tracker, end: End) -> Option<End> {
        let has_run = matches!(end, End::Exited(_) | End::TimedOut);
        let ended = std::mem::replace(&mut self.phase, Phase::Idle);
        let (was_setup, was_working) = (
            matches!(ended, Phase::Setup(_)),
            matches!(ended, Phase::Working(_)),
        );
        drop(ended);
        if was_setup && has_run {
            let started = self.finish_setup(tracker, &end);
            return started
                .err()
                .map(|error| End::NotStarted(format!("{error:#}")));
        }
        if let (true, End::Exited(status)) = (was_working, &end) {
            self.exit_code = status.code();
        }
        if !(was_working && has_run) {
            return Some(end);
        }
        self.judge(tracker, end)
            .unwrap_or_else(|error| Some(End::Undelivered(format!("{error:#}"))))
    }

    /// What the end of a worker means for its bead. None if its code has been sent to land.
    fn judge(&mut self, tracker: &Tracker, end: End) -> Result<Option<End>> {
        let (bead, holds) = tracker.read(|view| self.held.standing(view))?;
        let (lands, is_submitted) = (
            self.request.target.is_some(),
            Submitted::of(&bead).is_some(),
        );
        if !holds || self.is_taken {
            return Ok(Some(end));
        }
        let (count, open) = tracker.read(|view| {
            Ok((
                questions::count(view, &bead)?,
                questions::open_questions(view, &bead)?,
            ))
        })?;
        // An answer that came at once may have come too late for the worker.
        let has_asked = count > self.questions && (lands || (end.is_success() && !open.is_empty()));
        if has_asked && !is_submitted {
            return Ok(Some(End::Asked));
        }
        let Some(place) = self
            .place
            .as_mut()
            .filter(|_| lands && (end.is_success() || is_submitted))
        else {
            return Ok(Some(end));
        };
        let (unsettled, commit) = (place.put_off_conflicts()?, place.gather(tracker)?);
        if !unsettled.is_empty() {
            return Ok(Some(End::sent_back(format!(
                "a conflict is left in {}",
                unsettled.join(", ")
            ))));
        }
        if !place.changes_code(tracker, commit)? {
            if let Some(branch) = place.checkout.branches_left_behind()?.first() {
                return Ok(Some(End::sent_back(format!(
                    "its commits are on the branch {branch}, and not in the worktree; merge that"
                ))));
            }
            place.mark_sent(tracker, commit)?;
            return Ok(Some(if is_submitted {
                End::Unchanged
            } else {
                End::DidNothing
            }));
        }
        // Without a check, only the worker can give evidence.
        if self.request.check.is_none()
            && !is_submitted
            && let Err(error) = tracker.read(|view| finishing::require_evidence(view, &bead, ""))
        {
            return Ok(Some(End::sent_back(error.to_string())));
        }
        self.send(tracker, commit, None).map(|()| None)
    }

    fn send(
        &mut self,
        tracker: &Tracker,
        commit: ObjectId,
        approved: Option<&Landing>,
    ) -> Result<()> {
        let (bead, _) = tracker.read(|view| self.held.standing(view))?;
        let Some(place) = &self.place else {
            return Ok(());
        };
        tracker.local().folder("worktrees")?;
        place.mark_sent(tracker, commit)?;
        let (sender, verdict) = mpsc::channel();
        let wants_review = self.request.review || bead.labels().any(|label| label == NEEDS_REVIEW);
        let parcel = Parcel {
            nonce: self.held.nonce(),
            worker: tracker.actor(),
            commit,
            base: approved.map_or(place.base(), |approved| approved.base.parse().ok()),
            squash: approved.is_none() && !place.is_first_attempt,
            needs_review: approved.map_or(wants_review, |approved| {
                approved.commit.parse().ok() != Some(commit)
            }),
            is_submitted: approved.is_some() || Submitted::of(&bead).is_some(),
            is_withdrawn: self.is_withdrawn.clone(),
            verdict: sender,
            bead,
        };
        self.lander
            .send(parcel)
            .map_err(|_| anyhow::anyhow!("nothing lands code in this run"))?;
        self.enter(Phase::Landing(verdict));
        Ok(())
    }

    /// Why an attempt has failed, if it has.
    pub fn setback(&self, end: &End) -> Option<Setback> {
        let output = match end {
            End::SentBack(setback) | End::RedTarget(setback) => setback.output.clone(),
            End::NotStarted(cause) | End::Undelivered(cause) => cause.clone(),
            End::Exited(_) | End::TimedOut | End::DidNothing if !end.is_success() => {
                checking::tail(&self.log, self.log_start).unwrap_or_default()
            }
            _ => return None,
        };
        Some(Setback {
            why: end.describe(self.request),
            output,
        })
    }

    /// Whether its worker or the check, rather than its work, seems to be at fault.
    pub fn failed_at_once(&self, end: &End) -> bool {
        let has_failed = matches!(end, End::Exited(_) | End::NotStarted(_) | End::DidNothing)
            && !end.is_success();
        (has_failed && self.started.elapsed() < AT_ONCE)
            || matches!(end, End::NotStarted(_) | End::RedTarget(_))
    }

    pub fn may_retry(&self, end: &End) -> bool {
        let has_failed = matches!(
            end,
            End::Exited(_) | End::TimedOut | End::DidNothing | End::SentBack(_) | End::RedTarget(_)
        );
        has_failed
            && !end.is_success()
            && self.attempts <= self.request.retries
            && self.stopped().is_none()
    }

    /// Begins another attempt. Returns its end, if it could not begin.
    pub fn retry(&mut self, tracker: &Tracker) -> Option<End> {
        // A close or an approval was that of the code which has just failed.
        let withdrawn = tracker.write(|tx| {
            let (mut bead, holds) = self.held.standing(tx)?;
            if !holds || !(bead.has(field::WHEN_LANDED) || bead.has(field::WHEN_MERGED)) {
                return Ok(());
            }
            bead.clear(field::WHEN_LANDED, tx.now);
            bead.clear(field::WHEN_MERGED, tx.now);
            tx.save("retry", &mut bead)
        });
        let started = withdrawn.and_then(|()| self.start(tracker));
        started
            .err()
            .map(|error| End::NotStarted(format!("{error:#}")))
    }

    /// Looks at what has become of its claim. A lease that has run out counts only once a renewal
    /// has failed to mend that. Returns whether the bead has only now been moved.
    pub fn review(&mut self, tracker: &Tracker, after_renewal: bool) -> Result<bool> {
        let (bead, holds) = tracker.read(|view| self.held.standing(view))?;
        // The latest claim counts even if it has ended: whoever took the bead over may have
        // finished it by now.
        let (holder, claim) = (tracker.holder()?, bead.claim());
        let is_unrenewed =
            claim.as_ref().map(|claim| &claim.lease_until) == Some(&self.lease_until);
        let has_expired = claim
            .as_ref()
            .is_some_and(|claim| claim.has_expired(tracker.now()));
        let successor = bead.last_claim().filter(|claim| !claim.is_held_by(&holder));
        if after_renewal {
            self.lease_until = claim.and_then(|claim| claim.lease_until);
        }
        let is_news = !holds && self.moved.is_none();
        if is_news {
            let ender =
                tracker.read(|view| endings::ended_by_another(view, &bead, &self.held.nonce()))?;
            self.taken_by = ender.or(successor.as_ref().map(|claim| claim.actor.clone()));
        }
        self.is_taken |= self.taken_by.is_some()
            || successor.is_some()
            || (after_renewal && is_unrenewed && has_expired);
        self.moved = (!holds).then(|| self.moved.unwrap_or_else(Instant::now));
        if self.is_taken {
            self.withdraw();
        }
        Ok(is_news)
    }

    /// Stops it for a run that is ending. What has just ended by itself keeps its result, unless
    /// that is code which would have to land.
    pub fn halt(&mut self) -> End {
        self.withdraw();
        match std::mem::replace(&mut self.phase, Phase::Idle) {
            Phase::Working(mut worker) if self.request.target.is_none() => {
                let status = worker.exit().ok().flatten();
                self.exit_code = status.and_then(|status| status.code());
                status.map_or(End::Cancelled, End::Exited)
            }
            Phase::Landing(verdict) => match verdict.recv() {
                Ok(end @ (End::Landed(_) | End::Waits { .. })) => end,
                _ => End::Cancelled,
            },
            _ => End::Cancelled,
        }
    }

    pub fn into_ended(self, end: End) -> Ended {
        Ended {
            setback: self.setback(&end),
            detail: end.describe(self.request),
            held: self.held,
            end,
            exit_code: self.exit_code,
            attempts: self.attempts,
            log: self.log,
            place: self.place,
            is_taken: self.is_taken,
            outputs: Vec::new(),
        }
    }
}
