//! One command's dealings with the remote. The write lock is never held over the network.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::merging::{self, MergeStats};
use super::patience::{self, Wait};
use super::{late_leases, outbox, relocation, stranded};
use crate::external::Timeouts;
use crate::model::Code;
use crate::model::Time;
use crate::remote::{self, Pushed, REMOTE_REF_SETTING, Remote};
use crate::store::{Lock, NewCommit, ObjectId, Side};
use crate::tracker::engine::Tracker;
use crate::tracker::engine::message::{ChangeKind, Message};

/// How long a remote may stay silent, unless `beads.timeout` says otherwise.
const SILENCE: Duration = Duration::from_secs(20);

/// The same, for a person who may be typing a password.
const ATTENDED_SILENCE: Duration = Duration::from_secs(120);

/// The same, for a command that can do without the remote.
const BRIEF_SILENCE: Duration = Duration::from_secs(10);

/// The lock that is held by the one command in a clone that talks to the remote.
pub const SYNC_LOCK: &str = "sync";

/// What the remote said when it last refused a push, until it accepts one.
const REFUSAL: &str = "refusal";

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
    /// A push broke off, and no fetch has shown yet whether it landed.
    pub in_doubt: bool,
    /// It has given back a stranded claim, which the remote has yet to hear of.
    pub has_released: bool,
    started: Instant,
    losses: u32,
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
    let queue = Wait::for_turn(tracker, timeouts, Instant::now());
    loop {
        let soon = queue.until.min(Instant::now() + Duration::from_secs(1));
        if let Some(lock) = tracker.local().lock_until(SYNC_LOCK, soon)? {
            return Ok(SyncSession::new(tracker, remote, timeouts, lock));
        }
        queue.go_on(tracker, &remote)?;
    }
}

/// What the remote said, if it refused the latest push.
pub fn last_refusal(tracker: &Tracker) -> Result<Option<String>> {
    tracker.local().read(REFUSAL)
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

impl<'a> SyncSession<'a> {
    pub fn new(tracker: &'a Tracker, remote: Remote<'a>, timeouts: Timeouts, lock: Lock) -> Self {
        SyncSession {
            tracker,
            remote,
            timeouts,
            pulled: MergeStats::default(),
            fetched: None,
            in_doubt: false,
            has_released: false,
            started: Instant::now(),
            losses: 0,
            _lock: lock,
        }
    }

    /// Makes a request, and repeats it while the remote is busy.
    pub fn patiently<T>(&self, request: impl FnMut() -> Result<T>) -> Result<T> {
        patience::patiently(self.tracker, &self.remote, self.timeouts, request)
    }

    /// Whether the remote is the clone's own, and not one named for this command alone.
    pub fn is_own(&self) -> Result<bool> {
        Ok(remote(self.tracker, None)?.is_some_and(|own| own.name == self.remote.name))
    }

    /// Returns how many beads were pushed, if anything was.
    pub fn run(&mut self, flow: Flow) -> Result<Option<usize>> {
        let store = self.tracker.stores.shared();
        if flow != Flow::Pull
            && let Some(split) = relocation::finish_move(self)?
        {
            self.tracker.note(split);
        }
        // A push that lands proves that the remote had nothing new, which saves the fetch.
        let has_news = store.tip()?.map_or(Ok(false), |tip| {
            self.remote.is_known_to_have(tip).map(|has| !has)
        })?;
        let outboxes = if self.is_own()? {
            outbox::merging::unmerged(self.tracker)?
        } else {
            Vec::new()
        };
        if !outboxes.is_empty() {
            self.pull()?;
            self.pulled += outbox::merging::merge(self.tracker, &outboxes)?;
        } else if flow == Flow::Pull || !has_news || self.remote.last_known()?.is_none() {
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
            self.has_released = false;
            if self.try_push(tip)? && !self.has_released {
                return beads_between(self.tracker, known, Some(tip)).map(Some);
            }
        }
        Ok(None)
    }

    pub(super) fn fetch_without_merging(&mut self) -> Result<()> {
        let transport = &self.tracker.session.transport;
        let tip = self.patiently(|| transport.fetch(&self.remote, self.timeouts))?;
        self.fetched = Some(tip);
        if tip.is_some() {
            self.record_remote()
        } else {
            Ok(())
        }
    }

    /// Records that the tracker is on this remote, if it is the clone's own.
    fn record_remote(&self) -> Result<()> {
        let (tracker, here) = (self.tracker, Some(self.remote.fingerprint()));
        let before = last_remote(tracker)?;
        if before == here || !self.is_own()? {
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
        self.patiently(|| self.remote.backfill(theirs, store.tip()?, self.timeouts))?;
        if let Some(target) = relocation::word_in(tracker, theirs)? {
            return relocation::follow(self, &target);
        }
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
        self.has_released |= stranded::release(tracker)?;
        Ok(())
    }

    /// The tip that a push of `commit` may replace, if one is known. Naming it keeps a push from
    /// making again a ref that was removed on purpose. The only push that is not a fast-forward
    /// replaces a history that a squash has taken in whole.
    fn expected_tip(&self, commit: ObjectId) -> Result<Option<ObjectId>> {
        let repo = self.tracker.home_repo();
        let Some(tip) = self.fetched.map_or_else(|| self.remote.last_known(), Ok)? else {
            return Ok(None);
        };
        let is_replaced = match repo.is_ancestor(tip, commit)? {
            true => !self.remote.has_mirrors(),
            false => repo.includes(Some(commit), tip)?,
        };
        Ok(is_replaced.then_some(tip))
    }

    /// Pushes a commit until it has landed, or never can because the remote has moved on. Then it
    /// merges what is there, so that the caller can try again.
    pub fn try_push(&mut self, commit: ObjectId) -> Result<bool> {
        let (tracker, reference) = (self.tracker, self.remote.reference.clone());
        let (repo, transport) = (tracker.home_repo(), &tracker.session.transport);
        if self.fetched == Some(None) && relocation::look_elsewhere(self)? {
            return Ok(false);
        }
        let (mut stalls, was_refused) = (0, last_refusal(tracker)?.is_some());
        loop {
            let (attempt, offered) = (Instant::now(), tracker.now());
            let (expected, mut was_broken_off) = (self.expected_tip(commit)?, false);
            let verdict = self.patiently(|| {
                let verdict = transport.push(&self.remote, commit, expected, self.timeouts);
                was_broken_off |= verdict.as_ref().is_err_and(remote::may_have_passed_on);
                verdict
            });
            self.in_doubt |= was_broken_off;
            let (trouble, most_stalls) = match verdict? {
                Pushed::Accepted => {
                    // The commit is out, so nothing may fail now. If this does, the next session
                    // records it.
                    let _ = self.record_push(commit, offered);
                    return Ok(true);
                }
                Pushed::Behind(reason) => {
                    let error = Code::Locked.error(
                        format!("{} keeps turning down the push: {reason}", self.remote.label()),
                        "Your beads are safe here. Try again; if it persists, look for a stale .lock file on the remote.",
                    );
                    (error, 4)
                }
                Pushed::Refused(error) => {
                    // At once, since a hook may run out of time before it knows more.
                    self.record_refusal(&error)?;
                    // It may be a passing fault, unless it was heard before.
                    (error, if was_refused { 0 } else { 2 })
                }
                Pushed::Slow(error) => {
                    self.in_doubt = true;
                    // Only a remote that answers the fetch below is heard of as busy.
                    (Code::Busy.error(error.to_string(), "Your beads are safe here. Git config beads.timeout allows more seconds."), 1)
                }
                Pushed::Shallow => {
                    self.remote.deepen(self.timeouts)?;
                    let error = Code::Rejected.error(
                        "the remote lacks history that this shallow clone lacks too",
                        "Run `git bd sync` in a full clone first.",
                    );
                    (error, 1)
                }
                Pushed::Unknown(error) => {
                    self.in_doubt = true;
                    (error, 2)
                }
            };
            // The first loss usually means only that we were behind.
            if self.fetched.is_some() && most_stalls > 0 {
                self.back_off(attempt.elapsed());
            }
            self.pull()?;
            let theirs = self.fetched.flatten();
            if repo.includes(theirs, commit)? {
                self.in_doubt = false;
                return Ok(true);
            }
            let has_moved = self.remote.reference != reference
                || !theirs.map_or(Ok(true), |tip| repo.includes(Some(commit), tip))?;
            if has_moved {
                self.in_doubt = false;
                if !was_refused {
                    tracker.local().remove(REFUSAL)?;
                }
                Wait::for_race(tracker, self.timeouts, self.started)
                    .go_on(tracker, &self.remote)?;
                return Ok(false);
            }
            if theirs.is_none() && relocation::look_elsewhere(self)? {
                return Ok(false);
            }
            stalls += 1;
            if stalls > most_stalls || self.timeouts.is_spent() {
                return self.give_up(trouble);
            }
        }
    }

    /// Jitter breaks up a race.
    fn back_off(&mut self, attempt: Duration) {
        self.losses += 1;
        let pause = attempt.min(Duration::from_millis(500)) * (1 << self.losses.min(3));
        std::thread::sleep(pause.mul_f64(self.tracker.session.random.fraction()));
    }

    fn record_push(&mut self, commit: ObjectId, offered: Time) -> Result<()> {
        (self.fetched, self.in_doubt) = (Some(Some(commit)), false);
        if self.is_own()? {
            self.tracker.local().remove(REFUSAL)?;
        }
        self.record_remote()?;
        self.record_catching_up(offered)
    }

    /// Ends a push that the remote will not take, unless the tracker is elsewhere by now.
    fn give_up(&mut self, trouble: anyhow::Error) -> Result<bool> {
        if Code::of(&trouble) == Code::Rejected
            && self.is_own()?
            && relocation::look_elsewhere(self)?
        {
            return Ok(false);
        }
        Err(trouble)
    }

    fn record_refusal(&self, error: &anyhow::Error) -> Result<()> {
        if self.is_own()? {
            self.tracker.local().write(REFUSAL, &format!("{error:#}"))?;
        }
        Ok(())
    }

    /// After a refusal, whether the remote takes a commit that changes nothing. If so, it objects to
    /// what was pushed and not to the ref.
    pub fn takes_empty_commit(&self) -> Result<bool> {
        let (tracker, Some(Some(tip))) = (self.tracker, self.fetched) else {
            return Ok(false);
        };
        let commit = tracker.home_repo().write_commit(NewCommit {
            base: tracker.home_repo().objects().tree_of(Some(tip))?,
            parents: vec![tip],
            edits: Vec::new(),
            author: &tracker.signature(tracker.now()),
            committer: &tracker.committer(Side::Shared),
            message: &Message::of_kind(
                ChangeKind::Merge,
                "nothing, to see whether the host takes a push",
            )
            .text(Side::Shared),
        })?;
        let verdict = tracker
            .session
            .transport
            .push(&self.remote, commit, None, self.timeouts);
        // A tip that has moved shows as much.
        Ok(matches!(verdict, Ok(Pushed::Accepted | Pushed::Behind(_))))
    }
}
