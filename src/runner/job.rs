//! One bead in the hands of one worker.

use std::path::PathBuf;

use std::time::{Duration, Instant};

use anyhow::Result;

use super::Request;
use super::ending::{End, Ended};
use crate::agent::briefing;
use crate::external::{Program, Worker};
use crate::model::{Bead, Landing};
use crate::tracker::edit::claims;

use crate::tracker::engine::{Tracker, Tx, View};

/// The longest that a worker may go on once its bead has been moved, by itself or by a person.
const WINDING_UP: Duration = Duration::from_secs(60);

/// A bead, and the session that has claimed it.
#[derive(Clone)]
pub struct Held {
    pub bead: Bead,
    pub session: String,
}

impl Held {
    /// The bead, and whether the session still holds it and has not left it to a merge.
    pub fn standing(&self, view: &View<'_>) -> Result<(Bead, bool)> {
        let bead = view.bead(self.bead.key)?.unwrap_or(self.bead.clone());
        let holder = view.tracker.holder()?;
        let is_own = bead.claim().is_some_and(|claim| claim.is_held_by(&holder));
        let holds = is_own && !bead.is_deleted() && Landing::of(&bead).is_none();
        Ok((bead, holds))
    }

    pub fn renew(&self, tx: &mut Tx<'_>) -> Result<()> {
        match self.standing(tx)? {
            (mut bead, true) => claims::renew_lease(tx, &mut bead, None),
            (_, false) => Ok(()),
        }
    }
}

pub struct Job {
    pub held: Held,
    log: PathBuf,
    pub started: Instant,
    program: Program,
    /// The worktree, and its branch.
    place: Option<(PathBuf, String)>,
    worker: Option<Worker>,
    attempts: usize,
    /// When its lease was last asked for.
    pub renewed: Instant,
    /// The end of its lease, before the latest renewal.
    lease_until: Option<String>,
    /// Its claim is someone else's now, or may be.
    is_taken: bool,
    /// When its claim was first seen to have ended.
    moved: Option<Instant>,
}

/// A name for a bead's log, worktree and branch: its id if that is plain, else its key.
fn file_name(bead: &Bead) -> String {
    let id = bead.id();
    let is_plain = id.split('.').all(|part| {
        !part.is_empty()
            && part != "lock"
            && part
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter))
    });
    if is_plain && id.len() < 100 {
        id.to_owned()
    } else {
        bead.key.to_string()
    }
}

impl Job {
    pub fn new(
        tracker: &Tracker,
        held: Held,
        claimed: Instant,
        program: Program,
        worktree: bool,
    ) -> Result<Job> {
        let name = file_name(&held.bead);
        let place = match worktree {
            true => Some((
                tracker.local().folder("worktrees")?.join(&name),
                format!("bead/{name}"),
            )),
            false => None,
        };
        let log = tracker.local().folder("logs")?.join(format!("{name}.log"));
        Ok(Job {
            lease_until: held.bead.claim().and_then(|claim| claim.lease_until),
            held,
            log,
            started: Instant::now(),
            program,
            place,
            worker: None,
            attempts: 0,
            renewed: claimed,
            is_taken: false,
            moved: None,
        })
    }

    pub fn start(&mut self, tracker: &Tracker) -> Result<()> {
        (self.worker, self.started) = (None, Instant::now());
        self.attempts += 1;
        if let Some((path, branch)) = &self.place {
            tracker.repo().add_worktree(path, branch)?;
        }
        let input = tracker
            .read(|view| {
                briefing::brief(
                    view,
                    view.bead(self.held.bead.key)?
                        .unwrap_or(self.held.bead.clone()),
                )
            })?
            .to_string();
        let actor = tracker.actor();
        let variables = [
            ("BEAD_ID", self.held.bead.id()),
            ("BEADS_SESSION", &self.held.session),
            ("BD_ACTOR", &actor),
        ];
        let directory = self.place.as_ref().map(|(path, _)| path.as_path());
        self.worker = Some(Worker::start(
            &self.program,
            directory,
            &variables,
            &input,
            &self.log,
        )?);
        Ok(())
    }

    /// Why the worker has ended, or must, for a reason that the tracker has no part in.
    pub fn end(&mut self, request: &Request) -> Result<Option<End>> {
        let Some(worker) = &mut self.worker else {
            return Ok(Some(End::NotStarted));
        };
        if let Some(status) = worker.exit()? {
            return Ok(Some(End::Exited(status)));
        }
        if request
            .timeout
            .is_some_and(|timeout| self.started.elapsed() > timeout)
        {
            return Ok(Some(End::TimedOut));
        }
        let is_over = |moved: Instant| moved.elapsed() > request.lease.min(WINDING_UP);
        Ok((self.is_taken || self.moved.is_some_and(is_over)).then_some(End::LostClaim))
    }

    /// Looks at what has become of its claim. A lease that has run out counts only once a renewal
    /// has failed to mend that. Returns whether the bead has only now been moved.
    pub fn review(&mut self, tracker: &Tracker, after_renewal: bool) -> Result<bool> {
        let (bead, holds) = tracker.read(|view| self.held.standing(view))?;
        // The latest claim counts even if it has ended: whoever took the bead over may have
        // finished it by now.
        let holder = tracker.holder()?;
        let claim = bead.claim();
        let is_unrenewed =
            claim.as_ref().map(|claim| &claim.lease_until) == Some(&self.lease_until);
        self.is_taken |= bead
            .last_claim()
            .is_some_and(|claim| !claim.is_held_by(&holder))
            || (after_renewal
                && is_unrenewed
                && claim
                    .as_ref()
                    .is_some_and(|claim| claim.has_expired(tracker.now())));
        if after_renewal {
            self.lease_until = claim.and_then(|claim| claim.lease_until);
        }
        let is_news = !holds && self.moved.is_none();
        self.moved = (!holds).then(|| self.moved.unwrap_or_else(Instant::now));
        Ok(is_news)
    }

    /// Stops the worker for a run that is ending. One that has just ended by itself keeps its
    /// result.
    pub fn halt(&mut self) -> End {
        self.worker
            .take()
            .and_then(|mut worker| worker.exit().ok()?)
            .map_or(End::Cancelled, End::Exited)
    }

    /// Whether an attempt that ended in this way is retried.
    pub fn retries(&self, end: &End, request: &Request, tracker: &Tracker) -> Result<bool> {
        let failed =
            matches!(end, End::TimedOut) || matches!(end, End::Exited(status) if !status.success());
        Ok(failed
            && self.attempts <= request.retries
            && tracker.read(|view| self.held.standing(view))?.1)
    }

    /// Stops the worker.
    pub fn into_ended(self, end: End) -> Ended {
        Ended {
            held: self.held,
            end,
            attempts: self.attempts,
            log: self.log,
            place: self.place,
        }
    }
}
