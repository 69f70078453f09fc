//! When a runner looks at this clone, and when it asks the remote.

use std::time::{Duration, Instant};

use super::clerk::Gates;

/// A gate that asks GitHub is checked more rarely than the others.
const GITHUB_INTERVAL: Duration = Duration::from_secs(30);
/// A runner asks the remote after a quarter of the time that it has waited, within these bounds.
const SHORTEST_POLL: Duration = Duration::from_secs(2);
pub const LONGEST_POLL: Duration = Duration::from_secs(16);

pub struct Pace {
    /// The interval that the user has set.
    poll: Option<Duration>,
    /// The tracker has changed since the last look.
    pub has_changed: bool,
    /// The remote should be asked for work without delay.
    pub must_ask: bool,
    /// When a job last began or ended.
    last_event: Instant,
    asked: Instant,
    looked: Instant,
    github_asked: Option<Instant>,
}

impl Pace {
    pub fn new(poll: Option<Duration>) -> Pace {
        let now = Instant::now();
        Pace {
            poll,
            has_changed: false,
            must_ask: true,
            last_event: now,
            asked: now,
            looked: now,
            github_asked: None,
        }
    }

    pub fn note_event(&mut self) {
        self.last_event = Instant::now();
    }

    pub fn note_answer(&mut self) {
        self.asked = Instant::now();
    }

    pub fn is_remotes_turn(&self) -> bool {
        let backed_off = (self.last_event.elapsed() / 4).clamp(SHORTEST_POLL, LONGEST_POLL);
        self.asked.elapsed() > self.poll.unwrap_or(backed_off)
    }

    /// Begins a look for work, if one is due, and returns the gates that it checks.
    pub fn look(&mut self, needs_all_gates: bool) -> Option<Gates> {
        self.must_ask |= self.is_remotes_turn();
        let is_time = self.looked.elapsed() > self.poll.unwrap_or(SHORTEST_POLL);
        if !(std::mem::take(&mut self.has_changed) || is_time || self.must_ask) {
            return None;
        }
        self.looked = Instant::now();
        if needs_all_gates
            || self
                .github_asked
                .is_none_or(|asked| asked.elapsed() > GITHUB_INTERVAL)
        {
            self.github_asked = Some(self.looked);
            return Some(Gates::All);
        }
        Some(Gates::Cheap)
    }
}
