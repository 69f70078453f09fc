//! Keeping a served tracker in step with its remote, on a thread of its own.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::runner::LONGEST_POLL;
use crate::tracker::engine::Tracker;
use crate::tracker::sync::sync_session::{self, Flow};
use crate::tracker::sync::syncing;

#[derive(Default)]
pub struct Sharing {
    /// A page has asked something since the last fetch.
    is_watched: AtomicBool,
    /// A page has changed something that may not have been pushed.
    has_news: AtomicBool,
    trouble: Mutex<Option<String>>,
}

impl Sharing {
    pub fn note_question(&self) {
        self.is_watched.store(true, Ordering::Relaxed);
    }

    pub fn note_change(&self) {
        self.has_news.store(true, Ordering::Relaxed);
    }

    /// Why the last exchange failed, if it did.
    pub fn trouble(&self) -> Option<String> {
        self.trouble.lock().ok()?.clone()
    }

    /// Pushes the page's changes at once, and fetches as often as a runner that waits.
    pub fn keep_up(&self, open: &dyn Fn() -> Result<Tracker>) {
        let (mut last, mut is_unsent): (Option<Instant>, bool) = (None, false);
        loop {
            std::thread::sleep(Duration::from_millis(200));
            let has_news = self.has_news.swap(false, Ordering::Relaxed);
            let is_due = last.is_none_or(|last| last.elapsed() > LONGEST_POLL)
                && self.is_watched.swap(false, Ordering::Relaxed);
            if !(has_news || is_due) {
                continue;
            }
            is_unsent |= has_news;
            let trouble = match open().and_then(|tracker| exchange(&tracker, is_unsent, is_due)) {
                Ok(trouble) => trouble,
                Err(error) => Some(format!("{error:#}")),
            };
            is_unsent &= trouble.is_some();
            last = if is_due { Some(Instant::now()) } else { last };
            if let Ok(mut known) = self.trouble.lock() {
                *known = trouble;
            }
        }
    }
}

/// Never publishes a tracker for the first time. Returns why the remote could not be used.
fn exchange(tracker: &Tracker, may_push: bool, may_fetch: bool) -> Result<Option<String>> {
    let pushes = may_push
        && syncing::distance(tracker, None, false)?.is_some_and(|distance| distance.ahead > 0);
    if !(pushes || may_fetch) || !sync_session::was_synced(tracker)? {
        return Ok(None);
    }
    let synced = syncing::try_flow(tracker, if pushes { Flow::Both } else { Flow::Pull })?;
    Ok(tracker
        .session
        .notes
        .take()
        .pop()
        .filter(|_| synced.is_none()))
}
