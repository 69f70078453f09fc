//! Waiting for a turn, and for a remote that is busy. Busy is never taken for offline.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::external::Timeouts;
use crate::model::{Code, Hint, Time, dates, digest};
use crate::remote::{Remote, RetryAfter};
use crate::tracker::engine::{Clock, Tracker};

/// How long a command waits while others get their work done, here or on the remote.
const CONTENTION: Duration = Duration::from_secs(600);

/// How long it waits for a remote that answers only that it is busy.
const BUSY: Duration = Duration::from_secs(120);

/// The most of a `Retry-After` that binds later commands.
const LONGEST_PAUSE: i64 = Time::HOUR;

/// A wait that is shorter than this needs no note.
const UNNOTICED: Duration = Duration::from_secs(3);

pub struct Wait {
    since: Instant,
    pub until: Instant,
    /// Who has the remote's attention.
    rivals: &'static str,
}

fn limit(tracker: &Tracker, timeouts: Timeouts, since: Instant, usual: Duration) -> Instant {
    let own = since + tracker.session.lock_timeout.unwrap_or(usual);
    timeouts.deadline.map_or(own, |deadline| deadline.min(own))
}

impl Wait {
    pub fn for_turn(tracker: &Tracker, timeouts: Timeouts, since: Instant) -> Wait {
        Wait {
            since,
            until: limit(tracker, timeouts, since, CONTENTION),
            rivals: "another command here",
        }
    }

    pub fn for_race(tracker: &Tracker, timeouts: Timeouts, since: Instant) -> Wait {
        // Being behind once is no wait, so even the shortest limit allows for that.
        let until = limit(tracker, timeouts, since, CONTENTION).max(since + timeouts.silence);
        Wait {
            since,
            until: timeouts
                .deadline
                .map_or(until, |deadline| deadline.min(until)),
            rivals: "other clones",
        }
    }

    /// Fails if the time is up.
    pub fn go_on(&self, tracker: &Tracker, remote: &Remote<'_>) -> Result<()> {
        let cause = || format!("{} is busy with {}", remote.label(), self.rivals);
        if Instant::now() >= self.until {
            return Code::Busy.fail(format!("gave up waiting: {}", cause()), Hint::WaitLonger);
        }
        if self.since.elapsed() > UNNOTICED {
            (tracker.session.waiting)(&format!("Waiting: {}", cause()));
        }
        Ok(())
    }
}

/// The file with the time, by the system's clock, until which a remote has asked to be left alone.
fn pause_file(remote: &Remote<'_>) -> String {
    format!("pause-{}.json", digest(&[&remote.name]))
}

fn promised_pause(tracker: &Tracker, remote: &Remote<'_>) -> Duration {
    let until = Time(tracker.local().load_or_default(&pause_file(remote)));
    match until.since(Clock::System.now()) {
        left @ 1..=LONGEST_PAUSE => Duration::from_millis(left.unsigned_abs()),
        _ => Duration::ZERO,
    }
}

/// Makes a request, and repeats it while the remote is busy. Its `Retry-After` binds every command
/// in this clone.
pub fn patiently<T>(
    tracker: &Tracker,
    remote: &Remote<'_>,
    timeouts: Timeouts,
    mut request: impl FnMut() -> Result<T>,
) -> Result<T> {
    let until = limit(tracker, timeouts, Instant::now(), BUSY);
    let (mut pause, mut backoff) = (promised_pause(tracker, remote), Duration::from_secs(1));
    let mut answer = None;
    loop {
        if !pause.is_zero() {
            let busy = format!("{} is busy", remote.label());
            let end = Instant::now() + pause;
            if end <= until {
                let length = dates::describe(i64::try_from(pause.as_millis())?.max(Time::SECOND));
                (tracker.session.waiting)(&format!("Waiting {length}: {busy}"));
            }
            while let Some(left) = end.checked_duration_since(Instant::now()) {
                if end > until || tracker.session.must_end.load(Ordering::Relaxed) {
                    let promised = || {
                        Code::Busy
                            .error(busy, Hint::WaitLonger)
                            .context(RetryAfter(pause))
                    };
                    return Err(answer.unwrap_or_else(promised));
                }
                std::thread::sleep(left.min(Duration::from_millis(100)));
            }
        }
        let error = match request() {
            Err(error) if Code::of(&error) == Code::Busy => error,
            outcome => return outcome,
        };
        let jitter = backoff.mul_f64(tracker.session.random.fraction() / 2.0);
        pause = backoff + jitter;
        if let Some(RetryAfter(asked)) = error.downcast_ref() {
            pause = backoff.max(*asked) + jitter.min(Duration::from_millis(500));
            let millis = i64::try_from(asked.as_millis())?.min(LONGEST_PAUSE);
            tracker.save_state(&pause_file(remote), &Clock::System.now().plus(millis).0)?;
        }
        (backoff, answer) = ((backoff * 2).min(Duration::from_secs(30)), Some(error));
    }
}
