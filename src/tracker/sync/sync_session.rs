//! One command's dealings with the remote. The write lock is never held over the network.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::late_leases;
use super::merging::{self, MergeStats};
use crate::external::Timeouts;
use crate::model::Code;
use crate::model::Time;
use crate::remote::{Pushed, REMOTE_REF_SETTING, Remote};
use crate::store::{Lock, ObjectId};
use crate::tracker::engine::Tracker;

/// How long a remote may stay silent, unless `beads.timeout` says otherwise.
const SILENCE: Duration = Duration::from_secs(20);

/// The same, for a person who may be typing a password.
const ATTENDED_SILENCE: Duration = Duration::from_secs(120);

/// The same, for a command that can do without the remote.
const BRIEF_SILENCE: Duration = Duration::from_secs(10);

/// Under contention one push can lose many races, so retries run to a deadline and not to a count.
const CONTENTION: Duration = Duration::from_secs(120);

/// The fingerprint of the tracker's own remote, as of the last time that the tracker was found or
/// put there.
pub const LAST_REMOTE: &str = "home";

/// Whether a shallow fetch may be hiding the history that a commit shares with ours.
pub fn is_cut_off(tracker: &Tracker, theirs: ObjectId) -> Result<bool> {
    let store = tracker.stores.shared();
    match store.tip()? {
        Some(ours) if store.repo.is_shallow()? => {
            Ok(store.repo.merge_bases(ours, theirs)?.is_empty())
        }
        _ => Ok(false),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Both,
    Pull,
    /// Merges only if the remote has moved on.
    Push,
}

/// One clone talks to its remote a command at a time: its own agents would only race each other.
pub struct SyncSession<'a> {
    pub tracker: &'a Tracker,
    pub remote: Remote<'a>,
    pub timeouts: Timeouts,
    pub pulled: MergeStats,
    /// The remote's tip, once this session has fetched it.
    pub fetched: Option<Option<ObjectId>>,
    started: Instant,
    losses: u32,
    /// How many pushes in a row failed although the remote had not moved.
    stalls: u32,
    _lock: Lock,
}

pub fn remote<'a>(tracker: &'a Tracker, asked: Option<&str>) -> Result<Option<Remote<'a>>> {
    Remote::find(&tracker.stores, asked)
}

/// The [`Remote::fingerprint`] of the remote that the tracker was last synced with, if any.
pub fn last_remote(tracker: &Tracker) -> Result<Option<String>> {
    tracker.stores.local.read(LAST_REMOTE)
}

/// `wanted` is true for a command such as `sync`, whose purpose is the remote, and false for one
/// such as `claim`.
pub fn timeouts(tracker: &Tracker, wanted: bool) -> Timeouts {
    let attended = wanted && tracker.session.attended;
    let usual = if attended {
        ATTENDED_SILENCE
    } else if wanted {
        SILENCE
    } else {
        BRIEF_SILENCE
    };
    let set = tracker
        .repo()
        .config("beads.timeout")
        .and_then(|seconds| Duration::try_from_secs_f64(seconds.parse().ok()?).ok());
    Timeouts {
        silence: set.unwrap_or(usual),
        deadline: tracker.session.deadline,
        attended,
    }
}

pub fn start<'a>(
    tracker: &'a Tracker,
    remote: Remote<'a>,
    timeouts: Timeouts,
) -> Result<SyncSession<'a>> {
    let started = Instant::now();
    let lock = tracker
        .stores
        .local
        .lock_until("sync", timeouts.deadline.unwrap_or(started + CONTENTION))?;
    let lock = lock.ok_or_else(|| {
        Code::Unreachable.error(
            format!(
                "another command here is still waiting for {}",
                remote.label()
            ),
            "Try again shortly.",
        )
    })?;
    Ok(SyncSession {
        tracker,
        remote,
        timeouts,
        pulled: MergeStats::default(),
        fetched: None,
        started: Instant::now(),
        losses: 0,
        stalls: 0,
        _lock: lock,
    })
}

/// Whether the tracker has ever been pushed or fetched.
pub fn was_synced(tracker: &Tracker) -> Result<bool> {
    Ok(last_remote(tracker)?.is_some()
        || remote(tracker, None)?
            .map(|remote| remote.last_known())
            .transpose()?
            .flatten()
            .is_some())
}

pub fn beads_between(
    tracker: &Tracker,
    old: Option<ObjectId>,
    new: Option<ObjectId>,
) -> Result<usize> {
    let objects = tracker.stores.shared().repo.objects();
    Ok(objects
        .changed_keys([objects.tree_of(old)?, objects.tree_of(new)?])?
        .len())
}

impl SyncSession<'_> {
    /// Returns how many beads were pushed, if anything was.
    pub fn run(&mut self, flow: Flow) -> Result<Option<usize>> {
        let store = self.tracker.stores.shared();
        // A push that lands proves that the remote had nothing new, which saves the fetch.
        let has_news = store.tip()?.map_or(Ok(false), |tip| {
            self.remote.is_known_to_have(tip).map(|has| !has)
        })?;
        if flow == Flow::Pull || !has_news || self.remote.last_known()?.is_none() {
            match flow {
                Flow::Push => self.fetch_without_merging()?,
                _ => self.pull()?,
            }
        }
        while let Some(tip) = store.tip()?.filter(|_| flow != Flow::Pull) {
            let known = self.fetched.map_or_else(|| self.remote.last_known(), Ok)?;
            if self.fetched.is_some() && store.repo.contains(known, tip)? {
                break;
            }
            if self.try_push(tip)? {
                return beads_between(self.tracker, known, Some(tip)).map(Some);
            }
        }
        Ok(None)
    }

    fn fetch_without_merging(&mut self) -> Result<()> {
        let transport = &self.tracker.session.transport;
        let tip = transport.fetch(&self.remote, self.timeouts)?;
        self.fetched = Some(tip);
        if tip.is_some() {
            self.record_remote()
        } else {
            Ok(())
        }
    }

    /// Records that the tracker is on this remote, if it is the clone's own and not one named for
    /// this command alone.
    fn record_remote(&self) -> Result<()> {
        let (tracker, here) = (self.tracker, Some(self.remote.fingerprint()));
        let before = last_remote(tracker)?;
        if before == here || remote(tracker, None)?.map(|own| own.fingerprint()) != here {
            return Ok(());
        }
        if before.is_some() {
            self.remote.drop_orphans()?;
        }
        tracker
            .stores
            .local
            .write(LAST_REMOTE, &self.remote.fingerprint())
    }

    pub fn pull(&mut self) -> Result<()> {
        let asked = self.tracker.now();
        self.fetch_without_merging()?;
        let Some(theirs) = self.fetched.flatten() else {
            return Ok(());
        };
        self.take(theirs)?;
        self.record_catching_up(asked)
    }

    fn record_catching_up(&self, time: Time) -> Result<()> {
        if last_remote(self.tracker)? != Some(self.remote.fingerprint()) {
            return Ok(());
        }
        late_leases::record_catching_up(self.tracker, time)
    }

    /// Merges a commit from the remote, first fetching whatever a shallow or partial fetch left
    /// out.
    pub fn take(&mut self, theirs: ObjectId) -> Result<()> {
        let tracker = self.tracker;
        if is_cut_off(tracker, theirs)? {
            self.remote.deepen(self.timeouts)?;
        }
        let store = tracker.stores.shared();
        self.remote.backfill(theirs, store.tip()?, self.timeouts)?;
        if store
            .repo
            .objects()
            .format(theirs)
            .is_err_and(|error| Code::of(&error) == Code::Damaged)
        {
            return Code::Damaged.fail(
                format!(
                    "{} on {} is not a tracker: it has no sound format.json",
                    self.remote.reference,
                    self.remote.label()
                ),
                format!("Your beads are safe here. Check git config {REMOTE_REF_SETTING}, or repair that ref."),
            );
        }
        self.pulled += merging::merge_commit(tracker, theirs)?;
        Ok(())
    }

    /// Pushes a commit. If it does not land, merges what did, so that the caller can try again.
    pub fn try_push(&mut self, commit: ObjectId) -> Result<bool> {
        let (attempt, offered) = (Instant::now(), self.tracker.now());
        // The only push that is not a fast-forward replaces a history that a squash has taken in
        // whole.
        let objects = self.tracker.stores.shared().repo.objects();
        let replacing = match self.fetched.flatten() {
            Some(tip) if objects.squashed(commit)?.contains(tip) => Some(tip),
            _ => None,
        };
        let transport = &self.tracker.session.transport;
        let verdict = transport.push(&self.remote, commit, replacing, self.timeouts)?;
        let before = self.fetched;
        let trouble = match verdict {
            Pushed::Accepted => {
                // The commit is out, so nothing may fail now. If this does, the next session
                // records it.
                let _ = self.record_remote().and_then(|()| self.record_catching_up(offered));
                return Ok(true);
            }
            Pushed::Behind(reason) => Code::Locked.error(
                format!("{} keeps turning down the push: {}", self.remote.label(), reason.trim()),
                "Your beads are safe here. Try again; if it persists, look for a stale .lock file on the remote.",
            ),
            Pushed::Shallow => {
                self.remote.deepen(self.timeouts)?;
                Code::Rejected.error(
                    "the remote lacks history that this shallow clone lacks too",
                    "Run `git bd sync` in a full clone first.",
                )
            }
            Pushed::Unknown(error) => error,
        };
        // The first loss usually means only that we were behind. Later ones mean a race, which
        // jitter breaks up.
        if before.is_some() {
            self.losses += 1;
            let pause =
                attempt.elapsed().min(Duration::from_millis(500)) * (1 << self.losses.min(4));
            std::thread::sleep(pause.mul_f64(self.tracker.session.random.fraction()));
        }
        self.pull()?;
        let repo = self.tracker.stores.shared().repo;
        if repo.includes(self.fetched.flatten(), commit)? {
            return Ok(true);
        }
        self.stalls = if self.fetched == before {
            self.stalls + 1
        } else {
            0
        };
        if self.stalls > 4 || self.started.elapsed() > CONTENTION || self.timeouts.is_spent() {
            return Err(trouble);
        }
        Ok(false)
    }
}
