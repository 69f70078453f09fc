//! Claims that hold across clones: the commit joins the local history only once the remote has accepted it.

use anyhow::Result;

use super::rules::Stake;
use super::sync::Exchange;
use super::transaction::Proposal;
use super::{Tracker, Tx};
use crate::model::Code;
use crate::model::Hint;

/// The values of git config `beads.claim`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ClaimMode {
    /// Through the remote once the tracker has been there, and provisional if it cannot be reached.
    Auto,
    /// Through the remote, or not at all.
    Strict,
    Local,
}

impl Tracker {
    /// Whether `beads.claim` and the state of this clone send claims through the remote.
    pub(super) fn confirms_claims(&self) -> Result<bool> {
        let mode = self.claim_mode()?;
        if mode == ClaimMode::Local || self.remote(None)?.is_none() || self.session.dry_run {
            return Ok(false);
        }
        Ok(mode == ClaimMode::Strict || self.has_travelled()?)
    }

    fn claim_mode(&self) -> Result<ClaimMode> {
        match self.repo().config("beads.claim").as_deref() {
            None | Some("auto") => Ok(ClaimMode::Auto),
            Some("strict") => Ok(ClaimMode::Strict),
            Some("local") => Ok(ClaimMode::Local),
            Some(mode) => Code::InvalidInput
                .fail(format!("beads.claim is {mode:?}"), "Set it to auto, strict or local with `git config`."),
        }
    }

    /// Makes a change through the remote or, if that cannot be used and the settings allow it, here alone.
    pub(super) fn write_confirmed<T>(
        &self,
        stake: Stake,
        change: &mut impl FnMut(&mut Tx<'_>) -> Result<T>,
    ) -> Result<T> {
        let confirmed = match self.remote(None)?.filter(|_| self.is_online()) {
            Some(remote) => {
                self.exchange(remote, self.patience(false)).and_then(|mut exchange| exchange.confirm(change))
            }
            None => Code::Unreachable
                .fail("sandbox mode or beads.noPush keeps this command from the remote", Hint::AllowRemote),
        };
        let error = match confirmed {
            Err(error) if Code::of(&error).is_network() => error,
            confirmed => return confirmed,
        };
        if stake == Stake::Taking && self.claim_mode()? == ClaimMode::Strict {
            return Err(error.context("the claim cannot be confirmed, and beads.claim is strict"));
        }
        let consequence = match stake {
            Stake::Taking => "this claim is provisional until the next sync, and another clone's may win",
            Stake::Releasing => "other clones will not see this until the next sync",
        };
        self.transact(|mut tx| {
            let value = change(&mut tx)?;
            if tx.changes_shared() {
                tx.note(format!("{consequence}: {error:#}"));
            }
            Ok(tx.commit()?.then_some(value))
        })
    }
}

impl Exchange<'_> {
    fn confirm<T>(&mut self, change: &mut impl FnMut(&mut Tx<'_>) -> Result<T>) -> Result<T> {
        let tracker = self.tracker;
        loop {
            let mut proposal = None;
            let outcome = tracker.session.notes.set_aside(|| {
                tracker.transact(|mut tx| {
                    tx.confirming = true;
                    let value = change(&mut tx)?;
                    Ok(tx.propose()?.map(|proposed| {
                        proposal = Some(proposed);
                        value
                    }))
                })
            });
            let (outcome, notes) = outcome;
            let accepted = match proposal {
                // A refusal, or nothing to do, may only mean that this clone is behind.
                None | Some(Proposal::Nothing) if self.fetched.is_none() => self.pull().map(|()| false)?,
                None | Some(Proposal::Nothing | Proposal::Private) => true,
                Some(Proposal::Shared { commit, private }) => {
                    let landed = self.offer(commit)?;
                    if landed {
                        tracker.transact(|mut tx| {
                            tx.confirming = true;
                            tx.absorb(commit)?;
                            tx.exempt(|tx| tx.put_private(&private))?;
                            Ok(tx.commit()?.then_some(()))
                        })?;
                    }
                    landed
                }
            };
            if accepted {
                notes.into_iter().for_each(|note| tracker.note(note));
                return outcome;
            }
        }
    }
}
