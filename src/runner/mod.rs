//! Carrying out a plan: claiming each bead as it becomes ready, and running a command on it.

mod job;
mod registry;
mod scope;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use job::{End, Job};
use registry::Registration;

use crate::external::{Program, Worker};
use crate::model::vocabulary::{GITHUB_PR, GITHUB_RUN};
use crate::model::{Bead, Code, Key};
use crate::tracker::edit::{claims, epics};
use crate::tracker::engine::Tracker;
use crate::tracker::query::filter::Order;
use crate::tracker::sync::{sync_session, syncing};
use crate::tracker::workflow::gate_checks::{self, Verdict};

pub use scope::Waiting;

const TICK: Duration = Duration::from_millis(20);
/// A gate that asks GitHub is checked more rarely than the others.
const GITHUB_INTERVAL: Duration = Duration::from_secs(30);

pub struct Request {
    /// Only these beads, or else those below `parent`, or else all.
    pub ids: Vec<String>,
    pub parent: Option<String>,
    pub role: Option<String>,
    /// The command for each role. That of the empty role serves every other.
    pub programs: BTreeMap<String, Program>,
    pub jobs: usize,
    pub worktree: bool,
    pub retries: usize,
    pub timeout: Option<Duration>,
    pub lease: Duration,
    /// How often to ask the remote while a slot is free.
    pub poll: Duration,
}

/// What a run needs from its front end.
pub trait Host {
    /// The tracker, with this session as the place of its claims.
    fn open(&self, session: &str) -> Result<Tracker>;
    fn tell(&self, event: &str);
    /// Called often, with each running bead and how long it has run.
    fn show(&self, running: &[(&Bead, Duration)]);
    fn is_interrupted(&self) -> bool;
}

pub struct Outcome {
    /// As the worker's end left it.
    pub bead: Bead,
    pub exit_code: Option<i32>,
    pub detail: String,
    pub attempts: usize,
    pub log: PathBuf,
    /// The worktree, if it was kept.
    pub worktree: Option<PathBuf>,
}

pub struct Summary {
    pub outcomes: Vec<Outcome>,
    pub waiting: Vec<Waiting>,
    pub cancelled: bool,
}

struct Runner<'a> {
    request: &'a Request,
    host: &'a dyn Host,
    own: &'a Tracker,
    registration: Registration<'a>,
    jobs: Vec<Job>,
    outcomes: Vec<Outcome>,
    /// Beads that a worker gave back as it found them. Running them again would never end.
    declined: Vec<Key>,
}

/// Releases the claims of this clone's runners that died, once their workers have ended too.
fn clear_up(own: &Tracker, host: &dyn Host) -> Result<()> {
    let abandoned = Registration::abandoned(own.local())?;
    let sessions = abandoned
        .iter()
        .map(Registration::sessions)
        .collect::<Result<Vec<_>>>()?;
    if sessions.iter().any(|sessions| !sessions.is_empty()) {
        Worker::outlast_orphans();
    }
    for (dead, sessions) in abandoned.into_iter().zip(sessions) {
        for session in sessions {
            let released = host.open(&session)?.write(claims::release_place)?;
            for bead in &released {
                host.tell(&format!(
                    "{} is free again, after a runner that died",
                    bead.id()
                ));
            }
        }
        dead.remove();
    }
    Ok(())
}

/// Stops this clone's runners, and returns how many there were.
pub fn cancel(own: &Tracker, host: &dyn Host) -> Result<usize> {
    own.require_writable()?;
    let count = Registration::cancel_all(own.local())?;
    clear_up(own, host).map(|()| count)
}

pub fn run(request: &Request, own: &Tracker, host: &dyn Host) -> Result<Summary> {
    own.require_writable()?;
    own.read(|_| Ok(()))?;
    clear_up(own, host)?;
    share(own)?;
    own.read(|view| request.check(view))?;
    let registration = Registration::new(own.local(), own.session.random.key().as_str())?;
    let mut runner = Runner {
        request,
        host,
        own,
        registration,
        jobs: Vec::new(),
        outcomes: Vec::new(),
        declined: Vec::new(),
    };
    let ended = runner.work();
    // Whatever went wrong, no worker is left running and no claim behind.
    runner.stop()?;
    let cancelled = ended?;
    share(own)?;
    let waiting = own.read(|view| request.waiting(view))?;
    runner.registration.remove();
    Ok(Summary {
        outcomes: runner.outcomes,
        waiting,
        cancelled,
    })
}

/// Syncs, unless that would publish a tracker for the first time.
fn share(tracker: &Tracker) -> Result<()> {
    if sync_session::was_synced(tracker)? {
        syncing::try_sync(tracker).map(drop)
    } else {
        Ok(())
    }
}

impl Runner<'_> {
    /// Returns whether it was cancelled.
    fn work(&mut self) -> Result<bool> {
        let (mut seen, mut asked, mut github_asked) = (None, Instant::now(), None::<Instant>);
        while !self.is_cancelled() {
            let tips = Some(self.own.tips()?);
            let changed = std::mem::replace(&mut seen, tips) != tips;
            let freed = self.tend(changed)?;
            if self.jobs.len() < self.request.jobs
                && (changed || freed || asked.elapsed() > self.request.poll)
            {
                let github = github_asked.is_none_or(|asked| asked.elapsed() > GITHUB_INTERVAL);
                github_asked = github.then(Instant::now).or(github_asked);
                self.check_gates(github)?;
                self.close_epics()?;
                while self.jobs.len() < self.request.jobs
                    && !self.is_cancelled()
                    && self.start_next()?
                {
                    // Filling many slots through a slow remote can take longer than a lease.
                    if self.tend(false)? {
                        // A job that ended may open a gate or finish an epic. The next turn handles
                        // that before it picks a bead.
                        break;
                    }
                }
                asked = Instant::now();
                if self.jobs.is_empty() && !self.has_prospects()? {
                    self.check_gates(true)?;
                    if !self.has_prospects()? {
                        return Ok(false);
                    }
                }
            }
            self.host.show(
                &self
                    .jobs
                    .iter()
                    .map(|job| (&job.bead, job.started.elapsed()))
                    .collect::<Vec<_>>(),
            );
            std::thread::sleep(TICK);
        }
        Ok(true)
    }

    fn is_cancelled(&self) -> bool {
        self.host.is_interrupted() || self.registration.is_cancelled()
    }

    /// Stops all the workers at once, and only then turns to their claims, which may need the
    /// remote.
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
        for (job, end) in std::mem::take(&mut self.jobs).into_iter().zip(ends) {
            self.conclude(job, &end)?;
        }
        Ok(())
    }

    fn has_prospects(&self) -> Result<bool> {
        self.own
            .read(|view| self.request.has_prospects(view, &self.declined))
    }

    fn check_gates(&self, github: bool) -> Result<()> {
        let opened = gate_checks::check_gates(
            self.own,
            &|kind| github || ![GITHUB_RUN, GITHUB_PR].contains(&kind),
            None,
            false,
        )?
        .into_iter()
        .filter(|one| one.verdict == Verdict::Resolved);
        for one in opened {
            self.host
                .tell(&format!("{} opened: {}", one.gate.id(), one.why));
        }
        Ok(())
    }

    /// An epic has no work of its own, and other beads may wait for it.
    fn close_epics(&self) -> Result<()> {
        let scope = self.own.read(|view| self.request.epics(view))?;
        if self
            .own
            .read(|view| Ok(!epics::closable(view, &scope)?.is_empty()))?
        {
            let closed = self.own.write(|tx| epics::close_eligible(tx, &scope))?;
            for done in &closed {
                self.host
                    .tell(&format!("{} closed: its children are done", done.epic.id()));
            }
            if !closed.is_empty() {
                share(self.own)?;
            }
        }
        Ok(())
    }

    /// Returns whether any job ended.
    fn tend(&mut self, changed: bool) -> Result<bool> {
        let before = self.jobs.len();
        for at in (0..before).rev() {
            let Some(end) =
                self.jobs[at].tend(self.request, changed, &|session| self.host.open(session))?
            else {
                continue;
            };
            let job = &mut self.jobs[at];
            let tracker = self.host.open(&job.session)?;
            if job.retries(&end, self.request, &tracker)? {
                self.host
                    .tell(&format!("{} failed, and is tried again", job.bead.id()));
                job.start(&tracker)
                    .unwrap_or_else(|error| tracker.note(format!("{}: {error:#}", job.bead.id())));
            } else {
                let job = self.jobs.remove(at);
                self.conclude(job, &end)?;
            }
        }
        Ok(self.jobs.len() < before)
    }

    fn conclude(&mut self, job: Job, end: &End) -> Result<()> {
        let tracker = self.host.open(&job.session)?;
        let mut outcome = job.conclude(end, &tracker)?;
        if syncing::distance(&tracker, None, false)?.is_some_and(|distance| distance.ahead > 0) {
            share(&tracker)?;
        }
        let bead = &outcome.bead;
        if tracker.read(|view| self.request.can_claim(view, bead.key))? {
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
        Ok(())
    }

    /// Returns whether there was a bead to start.
    fn start_next(&mut self) -> Result<bool> {
        let session = format!("run-{}", self.own.session.random.key());
        // Recorded before the claim, so that no crash leaves one unaccounted for.
        self.registration.record(
            &self
                .jobs
                .iter()
                .map(|job| job.session.as_str())
                .chain([session.as_str()])
                .collect::<Vec<_>>(),
        )?;
        let (tracker, lease) = (
            self.host.open(&session)?,
            i64::try_from(self.request.lease.as_millis())?,
        );
        let busy: Vec<Key> = self
            .jobs
            .iter()
            .map(|job| job.bead.key)
            .chain(self.declined.iter().copied())
            .collect();
        let claimed = tracker.write(|tx| {
            claims::claim_next(
                tx,
                &self.request.claimable(tx, &busy)?,
                Order::Priority,
                Some(lease),
            )
        });
        let claimed = match claimed {
            // A remote that is out of reach for a moment must not cost the work that is under way.
            Err(error) if Code::of(&error).is_network() && !self.jobs.is_empty() => {
                tracker.note(format!("{error:#}"));
                None
            }
            claimed => claimed?,
        };
        let Some((bead, program)) = claimed.and_then(|bead| {
            self.request
                .program_for(&bead)
                .map(|program| (bead, program.clone()))
        }) else {
            return Ok(false);
        };
        let mut job = Job::new(&tracker, bead, session, program, self.request.worktree)?;
        match job.start(&tracker) {
            Ok(()) => self
                .host
                .tell(&format!("{} started: {}", job.bead.id(), job.bead.title())),
            Err(error) => tracker.note(format!("{}: {error:#}", job.bead.id())),
        }
        self.jobs.push(job);
        Ok(true)
    }
}
