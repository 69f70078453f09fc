//! Running a change: under the write lock, then past the gates and the remote if the rules ask for
//! that.

use anyhow::{Context, Result};

use super::mending;
use super::rules::finishing::GateChecks;
use super::rules::{self, Stake};
use super::{Session, Tracker, Tx, View};
use crate::cache;
use crate::model::{Bead, Code};

/// How a change ended under the write lock. What needs the network is done after the lock is
/// released.
enum Attempt {
    Committed,
    NeedsGates(Vec<Bead>),
    NeedsRemote(Stake),
}

impl Tracker {
    /// Makes a change, all or nothing, under the rules, and through the remote if they ask for
    /// that. `change` may run again, so it has no effect outside its transaction.
    pub fn write<T>(&self, mut change: impl FnMut(&mut Tx<'_>) -> Result<T>) -> Result<T> {
        let mut latest = None;
        self.run_change(&mut |tx| change(tx).map(|value| latest = Some(value)))?;
        latest.context("the change did not run")
    }

    fn run_change(&self, change: &mut dyn FnMut(&mut Tx<'_>) -> Result<()>) -> Result<()> {
        self.prepare()?;
        let mut gate_checks = GateChecks::Wanted(Vec::new());
        loop {
            let mut checked_change = |tx: &mut Tx<'_>| {
                tx.gate_checks = gate_checks.clone();
                change(tx)?;
                rules::apply(tx)
            };
            let is_final =
                |attempt: &Result<Attempt>| matches!(attempt, Ok(Attempt::Committed) | Err(_));
            let attempt = || self.transact(|tx| self.attempt_locally(tx, &mut checked_change));
            match self.session.notes.provisionally(attempt, is_final)? {
                Attempt::Committed => return Ok(()),
                Attempt::NeedsRemote(stake) => {
                    return self
                        .outside
                        .write_confirmed(self, stake, &mut checked_change);
                }
                Attempt::NeedsGates(gates) => {
                    gate_checks = GateChecks::Done(self.outside.why_shut(self, &gates)?)
                }
            }
        }
    }

    fn attempt_locally(
        &self,
        mut tx: Tx<'_>,
        change: &mut dyn FnMut(&mut Tx<'_>) -> Result<()>,
    ) -> Result<Option<Attempt>> {
        let outcome = match change(&mut tx) {
            Err(error) if cache::is_fault(&error) => return Err(error),
            outcome => outcome,
        };
        if let GateChecks::Wanted(gates) = &mut tx.gate_checks
            && !gates.is_empty()
        {
            return Ok(Some(Attempt::NeedsGates(std::mem::take(gates))));
        }
        if let Some(stake) = tx.stake
            && self.outside.confirms_claims(self)?
        {
            return Ok(Some(Attempt::NeedsRemote(stake)));
        }
        outcome?;
        Ok(tx.commit()?.then_some(Attempt::Committed))
    }

    /// Saves a small file of this clone's own state. With `--dry-run` or `--readonly` it does
    /// nothing.
    pub fn save_state(&self, name: &str, state: &impl serde::Serialize) -> Result<()> {
        if self.session.writes() {
            self.stores.local.save(name, state)
        } else {
            Ok(())
        }
    }

    /// Fails if this run may not write.
    pub fn require_writable(&self) -> Result<()> {
        if self.session.readonly && !self.session.dry_run {
            return Err(Session::refusal_to_write());
        }
        Ok(())
    }

    /// Runs `attempt` under the write lock until it gives a value. None means that plain git moved
    /// the ref meanwhile.
    pub(in crate::tracker) fn transact<T>(
        &self,
        attempt: impl FnMut(Tx<'_>) -> Result<Option<T>>,
    ) -> Result<T> {
        self.transact_within(self.session.lock_timeout, attempt)
    }

    /// [`Tracker::transact`], with its own limit on the wait for the lock.
    pub(in crate::tracker) fn transact_within<T>(
        &self,
        limit: Option<std::time::Duration>,
        mut attempt: impl FnMut(Tx<'_>) -> Result<Option<T>>,
    ) -> Result<T> {
        self.require_writable()?;
        let lock = self.stores.local.lock(limit)?;
        if self.stores.stored_mode()? != self.stores.mode {
            return Code::Locked.fail(
                "`git bd init` changed this clone's mode just now",
                "Run the command again.",
            );
        }
        if self.session.writes() {
            self.stores.local.name_clone(&self.session.random)?;
        }
        let mut rebuilt = false;
        let mut cache = self.cache_to_write(&lock)?;
        for _ in 0..20 {
            let begin = || anyhow::Ok(Tx::new(View::new(self, &cache, cache.begin_write()?)?));
            let run = || {
                let tx = begin()?;
                if !mending::is_due(self, &cache, tx.tips)? {
                    return attempt(tx);
                }
                match mending::mend(tx)? {
                    true => attempt(begin()?),
                    false => Ok(None),
                }
            };
            let outcome = self
                .session
                .notes
                .provisionally(run, |outcome| matches!(outcome, Ok(Some(_))));
            cache.roll_back();
            match outcome {
                Ok(Some(value)) => {
                    self.keep_draft(cache);
                    return Ok(value);
                }
                Ok(None) => {
                    drop(cache);
                    cache = self.cache_to_write(&lock)?;
                }
                Err(error) if cache::is_fault(&error) && !rebuilt => {
                    drop(cache);
                    (cache, rebuilt) = (self.rebuild(&lock)?, true);
                }
                Err(error) => return Err(error),
            }
        }
        Code::Locked.fail(
            "another program keeps moving the tracker's ref",
            "Stop that program, then try again.",
        )
    }
}
