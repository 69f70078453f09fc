//! What a claim must mean, checked on each commit that a command makes.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use super::ledger::Change;
use crate::model::vocabulary::IN_PROGRESS;
use crate::model::{Claim, Record, Time, field};
use crate::store::layout::BEAD;

/// The circumstances of a command that was acknowledged.
pub struct Circumstances {
    /// By the clock of its clone.
    pub now: Time,
    pub true_time: Time,
    /// It was told to override a claim, or it was not a claim at all.
    pub may_override: bool,
    /// Its clone sends claims through the hub, and nothing stood in the way.
    pub could_confirm: bool,
    /// The hub holds its commit.
    pub reached_hub: bool,
}

/// When each lease was truly taken, whatever its holder's clock said.
#[derive(Default)]
pub struct Leases(HashMap<(String, Option<String>), Time>);

impl Leases {
    pub fn enter(&mut self, changes: &[Change], true_time: Time) {
        for claim in changes.iter().filter_map(|change| Claim::of(&change.new)) {
            self.0
                .entry((claim.nonce, claim.lease_until))
                .or_insert(true_time);
        }
    }

    fn has_run(&self, claim: &Claim, true_time: Time) -> bool {
        let start = self
            .0
            .get(&(claim.nonce.clone(), claim.lease_until.clone()));
        start
            .zip(claim.lease_ms)
            .is_some_and(|(start, length)| true_time.since(*start) >= length)
    }
}

fn confirmed_claim(record: &Record) -> Option<Claim> {
    let is_working = !record.is_removed() && record.read(field::STATUS) == IN_PROGRESS;
    Claim::of(record).filter(|claim| is_working && claim.confirmed && !claim.released)
}

/// Returns how many confirmed claims the commit makes.
pub fn check(changes: &[Change], circumstances: &Circumstances, leases: &Leases) -> Result<usize> {
    let &Circumstances {
        now,
        true_time,
        may_override,
        could_confirm,
        reached_hub,
    } = circumstances;
    let mut made = 0;
    for change in changes.iter().filter(|change| change.path.ends_with(BEAD)) {
        let (old, new, path) = (
            confirmed_claim(&change.old),
            confirmed_claim(&change.new),
            &change.path,
        );
        let is_known =
            |claim: &Claim| Claim::of(&change.old).is_some_and(|old| old.nonce == claim.nonce);
        if let Some(new) = new.as_ref().filter(|new| !is_known(new)) {
            made += 1;
            // The hub takes only a commit that builds on its own, so `old` is what every clone was
            // told.
            ensure!(
                reached_hub,
                "a claim on {path} is confirmed, but the hub lacks it"
            );
            if let Some(old) = old
                .as_ref()
                .filter(|old| old.place != new.place && !may_override)
            {
                let is_misdated = old
                    .lease_start()
                    .is_some_and(|start| start > now.plus(Time::SKEW));
                ensure!(
                    old.has_expired(now) || is_misdated || leases.has_run(old, true_time),
                    "{} and {} both hold {path}",
                    old.actor,
                    new.actor
                );
            }
        }
        // Unless the hub hears that leased work is done, it offers the bead again when the lease
        // ends.
        let ends_a_lease = old.is_some_and(|old| old.lease_ms.is_some())
            && change.new.read(field::STATUS) == "closed";
        ensure!(
            reached_hub || !could_confirm || !ends_a_lease,
            "{path} was closed under a lease, and the hub was not told"
        );
    }
    Ok(made)
}
