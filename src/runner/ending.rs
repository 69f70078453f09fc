//! What becomes of a bead and its worktree once its job has ended. Nothing that a worker or the
//! check printed reaches the tracker.

use std::path::PathBuf;
use std::process::ExitStatus;

use anyhow::Result;

use super::held::Held;
use super::target::{self, Landed, Target};
use super::workplace::Workplace;
use super::{Outcome, Request, logs};
use crate::model::{Bead, Code, Landing, Review, Submitted, Updates, excerpt};
use crate::remote::branch_of;
use crate::tracker::edit::closing::{self, CloseRequest};
use crate::tracker::edit::handoffs::{self, FailRequest};
use crate::tracker::edit::{claims, questions, reviews};
use crate::tracker::engine::message::short_id;
use crate::tracker::engine::{Tracker, Tx, attachments};
use crate::tracker::workflow::checking;

/// How the output of a landed bead begins, before the commit's id.
pub const COMMIT: &str = "commit ";

/// Why an attempt failed.
pub struct Setback {
    pub why: String,
    /// What was printed about it, for this clone alone.
    pub output: String,
}

/// Why an attempt is over. A cause is for this clone alone.
pub enum End {
    Exited(ExitStatus),
    TimedOut,
    NotStarted(String),
    /// With whoever ended the claim, if that is known.
    LostClaim(Option<String>),
    Cancelled,
    Asked,
    /// The worker changed no code, and did not close the bead either.
    DidNothing,
    /// The worker closed the bead, and there is no code to land.
    Unchanged,
    /// The code cannot land as it is.
    SentBack(Setback),
    /// The check fails with the code, and without it.
    RedTarget(Setback),
    /// Git could not commit or push the code.
    Undelivered(String),
    /// The code has passed, and waits for a person.
    Waits {
        landing: Landing,
        why: String,
        cause: String,
    },
    Landed(Landed),
}

impl End {
    /// For a reason that says it all.
    pub fn sent_back(why: String) -> End {
        End::SentBack(Setback {
            why,
            output: String::new(),
        })
    }

    pub fn is_success(&self) -> bool {
        matches!(self, End::Exited(status) if status.success())
    }

    pub fn describe(&self, request: &Request) -> String {
        match self {
            End::Exited(status) => match status.code() {
                Some(code) => format!("the worker exited with code {code}"),
                None => "the worker was ended by a signal".into(),
            },
            End::TimedOut => "the worker ran out of time".into(),
            End::NotStarted(_) => "the worker could not be started".into(),
            End::LostClaim(None) => "its claim ended, so the worker was stopped".into(),
            End::LostClaim(Some(actor)) => {
                format!("its claim ended, so the worker was stopped; {actor} ended it")
            }
            End::Cancelled => "the run was cancelled".into(),
            End::Asked => "the worker asked a question".into(),
            End::DidNothing => "the worker changed no code, and did not close the bead".into(),
            End::Unchanged => "the worker closed it, and there is no code to land".into(),
            End::SentBack(Setback { why, .. })
            | End::RedTarget(Setback { why, .. })
            | End::Waits { why, .. } => why.clone(),
            End::Undelivered(_) => "its code could not be committed or pushed".into(),
            End::Landed(landed) => {
                let target = request.target.as_ref().map_or("", |target| &target.name);
                format!("landed on {target} as {}", short_id(landed.commit))
            }
        }
    }
}

/// A job whose bead has yet to be moved.
pub struct Ended {
    pub held: Held,
    pub end: End,
    pub detail: String,
    pub setback: Option<Setback>,
    pub exit_code: Option<i32>,
    pub attempts: usize,
    pub log: PathBuf,
    pub place: Option<Workplace>,
    /// Someone else has ended its claim, and may be in its worktree by now.
    pub is_taken: bool,
    /// The branches that hold its work, where the runner lands nothing.
    pub outputs: Vec<String>,
}

impl Ended {
    /// Leaves the work where the next worker will find it, while the bead is still held.
    pub fn put_away(&mut self, tracker: &Tracker, target: Option<&Target>) -> Result<()> {
        let Some(place) = self.place.as_mut().filter(|_| !self.is_taken) else {
            return Ok(());
        };
        let (bead, holds) = tracker.read(|view| self.held.standing(view))?;
        place.discard_if_unready(tracker)?;
        match (target, &self.end) {
            (Some(_), End::Waits { landing, .. }) => {
                place.keep_as_branch(tracker, &bead, landing.commit.parse()?)?
            }
            (Some(_), End::Landed(_) | End::Unchanged) => {}
            (Some(target), _) if !place.checkout.exists() => {
                place.clear(tracker, Some(target.tip(tracker.repo())?))?
            }
            (None, _) if !place.checkout.exists() => {}
            (Some(target), _) => {
                let commit = place.gather(tracker)?;
                let is_new = target::remote_tip(tracker.repo(), &branch_of(&bead))? != Some(commit);
                let is_safe = !is_new
                    || tracker
                        .repo()
                        .is_ancestor(commit, target.tip(tracker.repo())?)?
                    || (!bead.is_finished()
                        && !bead.private
                        && target.push_branch(tracker, &bead, Some(commit), false)?);
                if is_safe {
                    place.clear(tracker, Some(commit))?;
                }
            }
            (None, end) if bead.is_finished() || (holds && end.is_success()) => {
                self.outputs = place.outputs(tracker)?;
                if self.outputs.is_empty() && holds {
                    tracker.note(format!(
                        "the worker of {} changed nothing; under --land, that is a failure",
                        bead.id()
                    ));
                }
            }
            (None, _) => {}
        }
        Ok(())
    }

    fn fail(&self, tx: &mut Tx<'_>, reason: &str) -> Result<()> {
        let request = FailRequest {
            id: self.held.bead.key.to_string(),
            reason: reason.to_owned(),
            force: false,
        };
        handoffs::fail(tx, &request).map(drop)
    }

    /// Closes, fails, parks or gives back the bead, unless it has moved already.
    pub fn move_bead(&self, tx: &mut Tx<'_>) -> Result<()> {
        let (mut bead, holds) = self.held.standing(tx)?;
        match &self.end {
            // The code is there, whatever has become of the claim.
            End::Landed(landed) if !bead.is_deleted() => {
                close_landed(tx, bead, landed, &self.detail)
            }
            _ if !holds => self.record_outputs(tx, &mut bead),
            End::Exited(status) if status.success() => {
                let close = CloseRequest {
                    outputs: self.outputs.clone(),
                    force: true,
                    ..CloseRequest::of_one(bead.key.as_str(), &format!("Done: {}", self.detail))
                };
                closing::close(tx, &close).map(drop)
            }
            // Where no code has changed, there is none to check.
            End::Unchanged => closing::close(
                tx,
                &CloseRequest {
                    checked: true,
                    ..close_as_asked(&bead, "")
                },
            )
            .map(drop),
            End::Asked => questions::park(tx, &mut bead),
            End::Waits { landing, why, .. } => {
                let reason = close_as_asked(&bead, "").reason_for_each()?.concat();
                bead.mark_trailer(&self.held.nonce(), tx.now);
                reviews::await_landing(
                    tx,
                    &mut bead,
                    &Landing {
                        reason,
                        ..landing.clone()
                    },
                )?;
                if landing.review == Some(Review::Pending) {
                    attachments::add_comment(
                        tx,
                        &mut bead,
                        &format!("Review {}: {why}", landing.short_commit()),
                        None,
                    )?;
                }
                Ok(())
            }
            End::Cancelled | End::LostClaim(_) => claims::let_go(tx, &mut bead),
            _ => self.fail(tx, &self.detail),
        }
    }

    /// Adds the branches that a worker's own close has not named.
    fn record_outputs(&self, tx: &mut Tx<'_>, bead: &mut Bead) -> Result<()> {
        let known = Updates::of(bead, &tx.comments(bead)?).outputs;
        for output in self.outputs.iter().filter(|output| !known.contains(output)) {
            if !bead.is_deleted() {
                tx.message.log("report", bead);
                attachments::add_comment(tx, bead, &format!("Output: {output}"), None)?;
            }
        }
        Ok(())
    }

    /// `moved` is how [`Ended::move_bead`] went.
    pub fn conclude(
        &self,
        tracker: &Tracker,
        target: Option<&Target>,
        moved: Result<()>,
    ) -> Result<Outcome> {
        let mut detail = self.detail.clone();
        match moved {
            Err(error)
                if Code::of(&error) == Code::Refused
                    && (self.end.is_success()
                        || matches!(self.end, End::Landed(_) | End::Unchanged)) =>
            {
                detail = format!("{detail}, but {error}");
                tracker.write(|tx| match self.held.standing(tx)? {
                    (_, true) => self.fail(tx, &detail),
                    (_, false) => Ok(()),
                })?;
            }
            moved => moved?,
        }
        let (bead, _) = tracker.read(|view| self.held.standing(view))?;
        if let Err(error) = self.tidy(tracker, target, &bead) {
            tracker.note(format!("{}: {error:#}", bead.id()));
        }
        if target.is_some()
            && bead.is_finished()
            && !matches!(self.end, End::Landed(_) | End::Unchanged)
        {
            detail += "; it is finished, but none of its code has landed";
        }
        let cause = match &self.end {
            End::Waits { cause, .. } => Some(cause.clone()),
            End::NotStarted(cause) | End::Undelivered(cause) => Some(cause.trim().to_owned()),
            _ => self
                .setback
                .as_ref()
                .and_then(|setback| Some(excerpt(logs::last_printed(&setback.output)?, 300))),
        };
        let worktree = self
            .place
            .as_ref()
            .map(|place| place.checkout.path().to_owned());
        Ok(Outcome {
            bead,
            exit_code: self.exit_code,
            detail,
            cause: cause.filter(|cause| !cause.is_empty()),
            attempts: self.attempts,
            log: self.log.clone(),
            worktree: worktree.filter(|path| path.exists()),
            commit: match &self.end {
                End::Landed(landed) => Some(landed.commit),
                _ => None,
            },
        })
    }

    fn tidy(&self, tracker: &Tracker, target: Option<&Target>, bead: &Bead) -> Result<()> {
        if self.setback.is_some() || bead.is_finished() || matches!(self.end, End::Waits { .. }) {
            logs::keep_setback(&self.log, self.setback.as_ref())?;
        }
        match (&self.place, target, &self.end) {
            (Some(place), Some(target), End::Landed(_) | End::Unchanged) if bead.is_finished() => {
                place.clear_landed(tracker, target, bead)?
            }
            // Commits on a detached HEAD are on no branch until they have become an output.
            (Some(place), None, end)
                if end.is_success()
                    && !self.is_taken
                    && place.checkout.exists()
                    && (place.checkout.branch()?.is_some() || !self.outputs.is_empty()) =>
            {
                tracker.repo().remove_worktree(place.checkout.path());
            }
            _ => {}
        }
        Ok(())
    }
}

/// The close that the worker asked for, before or after a review, or else one for this reason.
fn close_as_asked(bead: &Bead, reason: &str) -> CloseRequest {
    let asked = Submitted::of(bead).map(|submitted| submitted.reason);
    let asked = asked
        .or(Landing::of(bead).map(|landing| landing.reason))
        .unwrap_or_default();
    let mut said = Updates::default();
    said.read_reason(&asked);
    let lines = asked
        .lines()
        .filter(|line| !line.starts_with("Evidence:") && *line != "Closed");
    let mut lines: Vec<&str> = lines.collect();
    if !reason.is_empty()
        && lines
            .first()
            .is_none_or(|line| line.starts_with("Output:") || line.starts_with("Status:"))
    {
        lines.insert(0, reason);
    }
    CloseRequest {
        evidence: said.evidence,
        force: true,
        landed: true,
        ..CloseRequest::of_one(bead.key.as_str(), &lines.join("\n"))
    }
}

fn close_landed(tx: &mut Tx<'_>, mut bead: Bead, landed: &Landed, detail: &str) -> Result<()> {
    let mut close = close_as_asked(&bead, &format!("Done: {detail}"));
    close.outputs.push(format!("{COMMIT}{}", landed.commit));
    if let Some(tip) = landed.checked {
        checking::add_evidence(&mut close, tip, "");
    }
    bead.mark_trailer(&landed.nonce, tx.now);
    if bead.is_finished() {
        return tx.save("cite", &mut bead);
    }
    tx.store(&mut bead)?;
    closing::close(tx, &close).map(drop)
}
