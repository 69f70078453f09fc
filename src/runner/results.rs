//! What has become of a run's beads so far, and which of them it therefore leaves alone.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::held::Held;
use super::{Outcome, Request};
use crate::model::{Key, Landing, Review};
use crate::tracker::engine::Tracker;

/// The run stops once the workers of this many beads in a row have failed at once.
const MOST_QUICK_FAILURES: usize = 3;
/// How long code that could not be put on the target waits for its next try.
const HOLDING: Duration = Duration::from_secs(60);

const SUSPECTS: &str = "suspects.json";

#[derive(Default)]
pub struct Results {
    outcomes: Vec<Outcome>,
    /// Beads that a worker gave back as it found them. Running them again would never end.
    declined: Vec<Key>,
    /// Beads whose code could not be put on the target, and when.
    held_up: Vec<(Key, Instant)>,
    /// The beads whose workers have failed at once, since the last that did not.
    quick_failures: Vec<Held>,
    /// Those that are open again. With any, the run takes no more beads.
    reopened: Vec<Key>,
    /// Those that earlier runs reopened so. They may be at fault after all, and must not stop each run.
    suspects: Vec<Key>,
    /// Some job has shown that the worker and the check can work.
    is_proven: bool,
}

impl Results {
    pub fn new(tracker: &Tracker) -> Results {
        let keys: Vec<String> = tracker.local().load_or_default(SUSPECTS);
        Results {
            suspects: keys.iter().filter_map(|key| Key::parse(key)).collect(),
            ..Results::default()
        }
    }

    /// The beads to take only if there are no others.
    pub fn put_last(&self) -> &[Key] {
        if self.is_proven { &[] } else { &self.suspects }
    }

    pub fn left_alone(&self) -> Vec<Key> {
        let held_up = self
            .held_up
            .iter()
            .filter(|(_, since)| since.elapsed() < HOLDING);
        held_up
            .map(|(key, _)| *key)
            .chain(self.declined.iter().copied())
            .collect()
    }

    pub fn was_held_up(&self, key: Key) -> bool {
        self.held_up.iter().any(|(known, _)| *known == key)
    }

    pub fn do_workers_fail(&self) -> bool {
        !self.reopened.is_empty() || self.quick_failures.len() >= MOST_QUICK_FAILURES
    }

    pub fn note_end(&mut self, held: &Held, failed_at_once: bool) {
        self.is_proven |= !failed_at_once;
        if failed_at_once && !(self.is_proven && self.suspects.contains(&held.bead.key)) {
            self.quick_failures.push(held.clone());
        } else if !self.do_workers_fail() {
            self.quick_failures.clear();
        }
    }

    /// The beads whose failure has turned out not to be theirs.
    pub fn take_wronged(&mut self) -> Vec<Held> {
        if !self.do_workers_fail() {
            return Vec::new();
        }
        self.reopened
            .extend(self.quick_failures.iter().map(|held| held.bead.key));
        std::mem::take(&mut self.quick_failures)
    }

    /// A bead that `may_return` has been given back for a reason that will pass.
    pub fn add(
        &mut self,
        tracker: &Tracker,
        request: &Request,
        mut outcome: Outcome,
        may_return: bool,
    ) -> Result<()> {
        let key = outcome.bead.key;
        if Landing::review_of(&outcome.bead) == Some(Review::Approved) {
            self.held_up.push((key, Instant::now()));
        } else if !may_return && tracker.read(|view| request.can_claim(view, key))? {
            self.declined.push(key);
        }
        // A bead that was reopened during the run counts once, as it ended.
        if let Some(at) = self
            .outcomes
            .iter()
            .position(|earlier| earlier.bead.key == key)
        {
            let earlier = self.outcomes.remove(at);
            outcome.attempts += earlier.attempts;
            outcome.exit_code = outcome.exit_code.or(earlier
                .exit_code
                .filter(|_| outcome.attempts == earlier.attempts));
        }
        self.outcomes.push(outcome);
        Ok(())
    }

    pub fn decline(&mut self, key: Key) {
        self.declined.push(key);
    }

    pub fn into_outcomes(mut self, tracker: &Tracker) -> Result<Vec<Outcome>> {
        let has_run = |key: &Key| self.outcomes.iter().any(|outcome| outcome.bead.key == *key);
        let suspects = self
            .suspects
            .iter()
            .filter(|key| !has_run(key))
            .chain(&self.reopened);
        if !(self.suspects.is_empty() && self.reopened.is_empty()) {
            tracker
                .local()
                .save(SUSPECTS, &suspects.map(Key::to_string).collect::<Vec<_>>())?;
        }
        for outcome in &mut self.outcomes {
            let key = outcome.bead.key;
            if self.reopened.contains(&key) || Landing::review_of(&outcome.bead).is_some() {
                outcome.bead = tracker
                    .read(|view| view.bead(key))?
                    .unwrap_or(outcome.bead.clone());
            }
        }
        Ok(self.outcomes)
    }
}
