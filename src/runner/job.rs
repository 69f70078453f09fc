//! One bead in the hands of one worker.

use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Outcome, Request, share};
use crate::agent::briefing;
use crate::external::{Program, Worker};
use crate::model::{Bead, Code, Landing};
use crate::tracker::edit::claims;
use crate::tracker::edit::closing::{self, CloseRequest};
use crate::tracker::edit::handoffs::{self, FailRequest};
use crate::tracker::engine::{Tracker, Tx, View};

/// The longest that a worker may go on once its bead has been moved, by itself or by a person.
const WINDING_UP: Duration = Duration::from_secs(60);

pub struct Job {
    pub bead: Bead,
    pub session: String,
    pub log: PathBuf,
    pub started: Instant,
    program: Program,
    /// The worktree, and its branch.
    place: Option<(PathBuf, String)>,
    worker: Option<Worker>,
    attempts: usize,
    renewed: Instant,
    /// When its claim was first seen to have ended.
    moved: Option<Instant>,
}

/// Why a worker is no longer running.
pub enum End {
    Exited(ExitStatus),
    TimedOut,
    NotStarted,
    LostClaim,
    Cancelled,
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
        bead: Bead,
        session: String,
        program: Program,
        worktree: bool,
    ) -> Result<Job> {
        let (name, now) = (file_name(&bead), Instant::now());
        let place = match worktree {
            true => Some((
                tracker.local().folder("worktrees")?.join(&name),
                format!("bead/{name}"),
            )),
            false => None,
        };
        let log = tracker.local().folder("logs")?.join(format!("{name}.log"));
        Ok(Job {
            bead,
            session,
            log,
            started: now,
            program,
            place,
            worker: None,
            attempts: 0,
            renewed: now,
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
                briefing::brief(view, view.bead(self.bead.key)?.unwrap_or(self.bead.clone()))
            })?
            .to_string();
        let actor = tracker.actor();
        let variables = [
            ("BEAD_ID", self.bead.id()),
            ("BEADS_SESSION", &self.session),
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

    /// The bead, and whether this job still holds it and has not left it to a merge.
    fn standing(&self, view: &View<'_>) -> Result<(Bead, bool)> {
        let bead = view.bead(self.bead.key)?.unwrap_or(self.bead.clone());
        let holder = view.tracker.holder()?;
        let is_own = bead.claim().is_some_and(|claim| claim.is_held_by(&holder));
        let holds = is_own && !bead.is_deleted() && Landing::of(&bead).is_none();
        Ok((bead, holds))
    }

    /// Looks at the worker, and renews its lease if that is due. `changed` says that the tracker
    /// has moved.
    pub fn tend(
        &mut self,
        request: &Request,
        changed: bool,
        open: &dyn Fn(&str) -> Result<Tracker>,
    ) -> Result<Option<End>> {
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
        let due = self.renewed.elapsed() > request.lease / 3;
        if due || changed {
            let tracker = open(&self.session)?;
            let renew = |tx: &mut Tx<'_>| {
                let (mut bead, holds) = self.standing(tx)?;
                if holds {
                    claims::renew_lease(tx, &mut bead, None)
                } else {
                    Ok(())
                }
            };
            if due {
                // A renewal that fails is tried again at the next turn. The lease itself says when
                // it is too late.
                tracker
                    .write(renew)
                    .unwrap_or_else(|error| tracker.note(format!("{error:#}")));
                self.renewed = Instant::now();
            }
            let (bead, holds) = tracker.read(|view| self.standing(view))?;
            // The latest claim counts even if it has ended: whoever took the bead over may have
            // finished it by now.
            let holder = tracker.holder()?;
            let taken = bead
                .last_claim()
                .is_some_and(|claim| !claim.is_held_by(&holder));
            if taken
                || (due
                    && bead
                        .claim()
                        .is_some_and(|claim| claim.has_expired(tracker.now())))
            {
                return Ok(Some(End::LostClaim));
            }
            if !holds && self.moved.is_none() {
                // Renewals end here, so other clones must learn of the move before they see the
                // lease run out.
                share(&tracker)?;
            }
            self.moved = (!holds).then(|| self.moved.unwrap_or_else(Instant::now));
        }
        Ok(self
            .moved
            .filter(|moved| moved.elapsed() > request.lease.min(WINDING_UP))
            .map(|_| End::LostClaim))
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
            && tracker.read(|view| self.standing(view))?.1)
    }

    fn if_still_held(
        &self,
        tracker: &Tracker,
        change: impl Fn(&mut Tx<'_>) -> Result<()>,
    ) -> Result<()> {
        tracker.write(|tx| {
            if self.standing(tx)?.1 {
                change(tx)
            } else {
                Ok(())
            }
        })
    }

    fn fail(&self, tracker: &Tracker, reason: &str) -> Result<()> {
        let request = FailRequest {
            id: self.bead.key.to_string(),
            reason: reason.to_owned(),
            force: false,
        };
        self.if_still_held(tracker, |tx| handoffs::fail(tx, &request).map(drop))
    }

    /// Stops the worker, and moves the bead unless it has moved already. Nothing that the worker
    /// printed is used.
    pub fn conclude(mut self, end: &End, tracker: &Tracker) -> Result<Outcome> {
        self.worker = None;
        let code = if let End::Exited(status) = end {
            status.code()
        } else {
            None
        };
        let detail = match (end, code) {
            (_, Some(code)) => format!("the worker exited with code {code}"),
            (End::Exited(_), _) => "the worker was ended by a signal".into(),
            (End::TimedOut, _) => "the worker ran out of time".into(),
            (End::NotStarted, _) => "the worker could not be started".into(),
            (End::LostClaim, _) => "its claim ended, so the worker was stopped".into(),
            (End::Cancelled, _) => "the run was cancelled".into(),
        };
        let key = self.bead.key.as_str();
        let close = CloseRequest {
            outputs: self
                .place
                .iter()
                .map(|(_, branch)| format!("branch {branch}"))
                .collect(),
            force: true,
            ..CloseRequest::of_one(key, &format!("Done: {detail}"))
        };
        // A refused close has begun its change, so the failure that follows it needs a transaction
        // of its own.
        let closed = (code == Some(0))
            .then(|| self.if_still_held(tracker, |tx| closing::close(tx, &close).map(drop)));
        let detail = match closed {
            Some(Err(error)) if Code::of(&error) == Code::Refused => {
                let detail = format!("{detail}, but {error}");
                self.fail(tracker, &detail).map(|()| detail)?
            }
            Some(closed) => closed.map(|()| detail)?,
            None if matches!(end, End::Cancelled | End::LostClaim) => self
                .if_still_held(tracker, |tx| {
                    claims::unclaim(tx, &[key.to_owned()], false).map(drop)
                })
                .map(|()| detail)?,
            None => self.fail(tracker, &detail).map(|()| detail)?,
        };
        let (bead, _) = tracker.read(|view| self.standing(view))?;
        // Git keeps a worktree that holds anything uncommitted.
        let is_kept = |path: &PathBuf| {
            path.exists() && (code != Some(0) || !tracker.repo().remove_worktree(path))
        };
        let worktree = self.place.map(|(path, _)| path).filter(is_kept);
        Ok(Outcome {
            bead,
            exit_code: code,
            detail,
            attempts: self.attempts,
            log: self.log,
            worktree,
        })
    }
}
