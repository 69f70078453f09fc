//! Claims that hold across clones: the commit joins the local history only once the remote has
//! accepted it.

use anyhow::Result;

use super::merging;
use super::sync_session::{self, SyncSession};
use crate::model::{Code, Hint};
use crate::tracker::engine::commit::Proposal;
use crate::tracker::engine::rules::Stake;
use crate::tracker::engine::{Tracker, Tx};

/// The values of git config `beads.claim`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ClaimMode {
    /// Through the remote once the tracker has been there, and provisional if it cannot be reached.
    Auto,
    /// Through the remote, or not at all.
    Strict,
    Local,
}

/// Whether `beads.claim` and the state of this clone send claims through the remote.
pub fn confirms_claims(tracker: &Tracker) -> Result<bool> {
    let mode = claim_mode(tracker)?;
    if mode == ClaimMode::Local
        || sync_session::remote(tracker, None)?.is_none()
        || tracker.session.dry_run
    {
        return Ok(false);
    }
    Ok(mode == ClaimMode::Strict || sync_session::was_synced(tracker)?)
}

fn claim_mode(tracker: &Tracker) -> Result<ClaimMode> {
    match tracker.repo().config("beads.claim").as_deref() {
        None | Some("auto") => Ok(ClaimMode::Auto),
        Some("strict") => Ok(ClaimMode::Strict),
        Some("local") => Ok(ClaimMode::Local),
        Some(mode) => Code::InvalidInput.fail(
            format!("beads.claim is {mode:?}"),
            "Set it to auto, strict or local with `git config`.",
        ),
    }
}

/// Makes a change through the remote or, if that cannot be used and the settings allow it, here
/// alone.
pub fn write_confirmed(
    tracker: &Tracker,
    stake: Stake,
    change: &mut dyn FnMut(&mut Tx<'_>) -> Result<()>,
) -> Result<()> {
    let confirmed = match sync_session::remote(tracker, None)?.filter(|_| tracker.is_online()) {
        Some(remote) => {
            sync_session::start(tracker, remote, sync_session::timeouts(tracker, false))
                .and_then(|mut session| session.confirm(change))
        }
        None => Code::Unreachable.fail(
            "sandbox mode or beads.noPush keeps this command from the remote",
            Hint::AllowRemote,
        ),
    };
    let error = match confirmed {
        Err(error) if Code::of(&error).is_network() => error,
        confirmed => return confirmed,
    };
    if stake == Stake::Taking && claim_mode(tracker)? == ClaimMode::Strict {
        return Err(error.context("the claim cannot be confirmed, and beads.claim is strict"));
    }
    let consequence = match stake {
        Stake::Taking => {
            "this claim is provisional until the next sync, and another clone's may win"
        }
        Stake::Releasing => "other clones will not see this until the next sync",
    };
    tracker.transact(|mut tx| {
        change(&mut tx)?;
        if tx.changes_shared() {
            tx.note(format!("{consequence}: {error:#}"));
        }
        Ok(tx.commit()?.then_some(()))
    })
}

impl SyncSession<'_> {
    fn confirm(&mut self, change: &mut dyn FnMut(&mut Tx<'_>) -> Result<()>) -> Result<()> {
        let tracker = self.tracker;
        loop {
            let mut proposal = None;
            let outcome = tracker.session.notes.set_aside(|| {
                tracker.transact(|mut tx| {
                    tx.confirming = true;
                    change(&mut tx)?;
                    Ok(tx.propose()?.map(|proposed| proposal = Some(proposed)))
                })
            });
            let (outcome, notes) = outcome;
            let accepted = match proposal {
                // A refusal, or nothing to do, may only mean that this clone is behind.
                None | Some(Proposal::Nothing) if self.fetched.is_none() => {
                    self.pull().map(|()| false)?
                }
                None | Some(Proposal::Nothing | Proposal::Private) => true,
                Some(Proposal::Shared { commit, private }) => {
                    let landed = self.try_push(commit)?;
                    if landed {
                        tracker.transact(|mut tx| {
                            tx.confirming = true;
                            merging::merge_into(&mut tx, commit)?;
                            tx.exempt(|tx| tx.put_private(&private))?;
                            Ok(tx.commit()?.then_some(()))
                        })?;
                    }
                    landed
                }
            };
            if accepted {
                for note in notes {
                    tracker.note(note);
                }
                return outcome;
            }
        }
    }
}
