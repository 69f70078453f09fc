//! What becomes of a bead once its worker has ended. Nothing that the worker printed is used.

use std::path::PathBuf;
use std::process::ExitStatus;

use anyhow::Result;

use super::Outcome;
use super::job::Held;
use crate::model::Code;
use crate::tracker::edit::claims;
use crate::tracker::edit::closing::{self, CloseRequest};
use crate::tracker::edit::handoffs::{self, FailRequest};
use crate::tracker::engine::{Tracker, Tx};

/// Why a worker is no longer running.
pub enum End {
    Exited(ExitStatus),
    TimedOut,
    NotStarted,
    LostClaim,
    Cancelled,
}

/// A job whose bead has yet to be moved.
pub struct Ended {
    pub held: Held,
    pub end: End,
    pub attempts: usize,
    pub log: PathBuf,
    /// The worktree, and its branch.
    pub place: Option<(PathBuf, String)>,
}

impl Ended {
    fn exit_code(&self) -> Option<i32> {
        match self.end {
            End::Exited(status) => status.code(),
            _ => None,
        }
    }

    fn detail(&self) -> String {
        match (&self.end, self.exit_code()) {
            (_, Some(code)) => format!("the worker exited with code {code}"),
            (End::Exited(_), _) => "the worker was ended by a signal".into(),
            (End::TimedOut, _) => "the worker ran out of time".into(),
            (End::NotStarted, _) => "the worker could not be started".into(),
            (End::LostClaim, _) => "its claim ended, so the worker was stopped".into(),
            (End::Cancelled, _) => "the run was cancelled".into(),
        }
    }

    fn fail(&self, tx: &mut Tx<'_>, reason: &str) -> Result<()> {
        let request = FailRequest {
            id: self.held.bead.key.to_string(),
            reason: reason.to_owned(),
            force: false,
        };
        handoffs::fail(tx, &request).map(drop)
    }

    /// Closes, fails or gives back the bead, unless it has moved already.
    pub fn move_bead(&self, tx: &mut Tx<'_>) -> Result<()> {
        let key = self.held.bead.key.as_str();
        if !self.held.standing(tx)?.1 {
            return Ok(());
        }
        match self.end {
            End::Exited(status) if status.success() => {
                let close = CloseRequest {
                    outputs: self
                        .place
                        .iter()
                        .map(|(_, branch)| format!("branch {branch}"))
                        .collect(),
                    force: true,
                    ..CloseRequest::of_one(key, &format!("Done: {}", self.detail()))
                };
                closing::close(tx, &close).map(drop)
            }
            End::Cancelled | End::LostClaim => {
                claims::unclaim(tx, &[key.to_owned()], false).map(drop)
            }
            _ => self.fail(tx, &self.detail()),
        }
    }

    /// `moved` is how [`Ended::move_bead`] went.
    pub fn conclude(&self, tracker: &Tracker, moved: Result<()>) -> Result<Outcome> {
        let (mut detail, exit_code) = (self.detail(), self.exit_code());
        match moved {
            Err(error) if exit_code == Some(0) && Code::of(&error) == Code::Refused => {
                detail = format!("{detail}, but {error}");
                tracker.write(|tx| match self.held.standing(tx)? {
                    (_, true) => self.fail(tx, &detail),
                    (_, false) => Ok(()),
                })?;
            }
            moved => moved?,
        }
        let (bead, _) = tracker.read(|view| self.held.standing(view))?;
        // Git keeps a worktree that holds anything uncommitted.
        let is_kept = |path: &PathBuf| {
            path.exists() && (exit_code != Some(0) || !tracker.repo().remove_worktree(path))
        };
        Ok(Outcome {
            bead,
            exit_code,
            detail,
            attempts: self.attempts,
            log: self.log.clone(),
            worktree: self.place.clone().map(|(path, _)| path).filter(is_kept),
        })
    }
}
