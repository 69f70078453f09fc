//! Getting at a tracker: a cache that agrees with the refs, for reading or for writing.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::rules::finishing::GateChecks;
use super::rules::{self, Stake};
use super::{Session, Tx};
use crate::cache::{self, Cache};
use crate::model::Bead;
use crate::model::{Code, Settings, Time, counted};
use crate::store::layout::FileId;
use crate::store::{Local, Lock, ObjectId, Repo, Side, Signature, Stores, Tips};

/// A writer updates the cache moments after it moves the ref; a reader gives it this long.
const WRITER_GRACE: Duration = Duration::from_millis(100);
/// How long a reader hopes that another process will repair the cache before it builds its own.
const REPAIR_GRACE: Duration = Duration::from_secs(1);

pub struct Tracker {
    pub(super) stores: Stores,
    pub session: Session,
    /// The past state that queries see, if not the present one.
    pub as_of: Option<(ObjectId, Time)>,
    /// Whether what every command does first has been done.
    pub(super) prepared: Cell<bool>,
    pub(super) refused_ids: RefCell<Vec<super::aftermath::Contested>>,
}

/// How a change ended under the write lock. What needs the network is done after the lock is released.
enum Attempt<T> {
    Committed(T),
    NeedsGates(Vec<Bead>),
    NeedsRemote(Stake),
}

/// One consistent state of the tracker.
pub struct View<'a> {
    pub tracker: &'a Tracker,
    pub(super) cache: &'a Cache,
    pub tips: Tips,
    pub now: Time,
    pub settings: Settings,
}

impl Tracker {
    /// Finds the repository around `directory`. It need not have a tracker yet.
    pub fn open(directory: &Path, session: Session) -> Result<Tracker> {
        Ok(Tracker {
            stores: Stores::discover(directory)?,
            session,
            as_of: None,
            prepared: Cell::default(),
            refused_ids: RefCell::default(),
        })
    }

    pub fn repo(&self) -> &Repo {
        &self.stores.project
    }

    /// The repository that holds the tracker, which in stealth and contributor mode is not the project's.
    pub fn home_repo(&self) -> &Repo {
        self.stores.shared().repo
    }

    pub fn local(&self) -> &Local {
        &self.stores.local
    }

    /// Where the tracker stands, which changes with every write.
    pub fn tips(&self) -> Result<Tips> {
        self.stores.tips()
    }

    pub fn note(&self, note: impl Into<String>) {
        self.session.notes.add(note);
    }

    pub fn now(&self) -> Time {
        self.session.clock.now()
    }

    pub fn actor(&self) -> String {
        (self.session.actor.clone())
            .or_else(|| self.repo().config("beads.actor"))
            .or_else(|| self.session.default_actor.clone())
            .or_else(|| self.repo().config("user.name"))
            .or_else(|| self.session.login.clone())
            .unwrap_or_else(|| "unknown".into())
    }

    pub(super) fn signature(&self, time: Time) -> Signature {
        let email = self.session.email.clone().or_else(|| self.repo().config("user.email"));
        Signature { name: self.actor(), email: email.unwrap_or_default(), time }
    }

    pub fn exists(&self) -> Result<bool> {
        Ok(self.stores.shared().tip()?.is_some())
    }

    /// Answers a query. `query` may run again, if the cache turns out to be damaged.
    pub fn read<T>(&self, query: impl Fn(&View<'_>) -> Result<T>) -> Result<T> {
        self.prepare()?;
        if let Some(past) = self.as_of {
            return self.read_past(past, query);
        }
        let answer = |(cache, tips): (Cache, Tips)| query(&View::new(self, &cache, tips)?);
        let sound = |result: &Result<T>| !result.as_ref().is_err_and(cache::is_fault);
        let first = self.session.notes.provisionally(|| self.snapshot().and_then(answer), sound);
        if sound(&first) {
            return first;
        }
        let rebuilt = self.stores.local.try_lock().ok().flatten().and_then(|lock| self.rebuild(&lock).ok());
        match rebuilt {
            Some(cache) => answer(cache.begin_read().map(|tips| (cache, tips))?),
            None => answer(self.own_snapshot()?),
        }
    }

    /// A snapshot of the cache that agrees with the refs. This never queues for the write lock.
    fn snapshot(&self) -> Result<(Cache, Tips)> {
        let started = Instant::now();
        loop {
            // The cache is read before the refs, so it can be behind them but never ahead.
            let path = self.stores.cache_path();
            let open = Cache::open_to_read(&path)
                .or_else(|| Cache::open(&path))
                .map(|cache| cache.begin_read().map(|tips| (cache, tips)))
                .transpose()?;
            let tips = self.stores.tips()?;
            if let Some((cache, had)) = open
                && (had == tips || (started.elapsed() > WRITER_GRACE && self.is_one_write_behind(had, tips)))
            {
                return Ok((cache, had));
            }
            match self.stores.local.try_lock() {
                Ok(Some(lock)) => {
                    return match self.refresh(&lock) {
                        Ok(cache) => cache.begin_read().map(|tips| (cache, tips)),
                        Err(error) if Code::of(&error) == Code::Io => self.own_snapshot(),
                        Err(error) => Err(error),
                    };
                }
                Ok(None) if started.elapsed() < REPAIR_GRACE => std::thread::sleep(Duration::from_millis(1)),
                Ok(None) | Err(_) => return self.own_snapshot(),
            }
        }
    }

    /// Whether the refs differ from the cache only by a write that has not been acknowledged yet.
    fn is_one_write_behind(&self, had: Tips, tips: Tips) -> bool {
        Side::BOTH.into_iter().all(|side| {
            let parent =
                || self.stores.get(side).ok()??.repo.objects().commit(tips.get(side)?).ok()?.parents.first().copied();
            had.get(side) == tips.get(side) || had.get(side).is_some_and(|had| parent() == Some(had))
        })
    }

    /// A cache for this process alone, for when the shared one is stale and cannot be written.
    fn own_snapshot(&self) -> Result<(Cache, Tips)> {
        let (cache, tips) = (Cache::in_memory()?, self.stores.tips()?);
        cache.catch_up(&self.stores, tips, &self.session.progress)?;
        Ok((cache, tips))
    }

    fn refresh(&self, lock: &Lock) -> Result<Cache> {
        let Some(cache) = Cache::open(&self.stores.cache_path()) else { return self.rebuild(lock) };
        let tips = self.stores.tips()?;
        let caught_up = cache.begin_read().and_then(|had| match had == tips {
            true => Ok(()),
            false => cache.catch_up(&self.stores, tips, &self.session.progress),
        });
        match caught_up {
            Ok(()) => Ok(cache),
            Err(error) if cache::is_fault(&error) => {
                drop(cache);
                self.rebuild(lock)
            }
            Err(error) => Err(error),
        }
    }

    pub(super) fn rebuild(&self, _: &Lock) -> Result<Cache> {
        let tips = self.stores.tips()?;
        Cache::replace(&self.stores.cache_path(), |cache| cache.catch_up(&self.stores, tips, &self.session.progress))
    }

    /// Makes a change, all or nothing, under the rules, and through the remote if they ask for that.
    /// `change` may run again, so it has no effect outside its transaction.
    pub fn write<T>(&self, mut change: impl FnMut(&mut Tx<'_>) -> Result<T>) -> Result<T> {
        self.prepare()?;
        let mut gate_checks = GateChecks::Wanted(Vec::new());
        loop {
            let mut checked_change = |tx: &mut Tx<'_>| {
                tx.gate_checks = gate_checks.clone();
                let value = change(tx)?;
                rules::apply(tx).map(|()| value)
            };
            let is_final = |attempt: &Result<Attempt<T>>| matches!(attempt, Ok(Attempt::Committed(_)) | Err(_));
            let attempt = || self.transact(|tx| self.attempt_locally(tx, &mut checked_change));
            match self.session.notes.provisionally(attempt, is_final)? {
                Attempt::Committed(value) => return Ok(value),
                Attempt::NeedsRemote(stake) => return self.write_confirmed(stake, &mut checked_change),
                Attempt::NeedsGates(gates) => gate_checks = GateChecks::Done(self.why_shut(&gates)?),
            }
        }
    }

    fn attempt_locally<T>(
        &self,
        mut tx: Tx<'_>,
        change: &mut impl FnMut(&mut Tx<'_>) -> Result<T>,
    ) -> Result<Option<Attempt<T>>> {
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
            && self.confirms_claims()?
        {
            return Ok(Some(Attempt::NeedsRemote(stake)));
        }
        let value = outcome?;
        Ok(tx.commit()?.then_some(Attempt::Committed(value)))
    }

    /// Saves a small file of this clone's own state. With `--dry-run` or `--readonly` it does nothing.
    pub fn save_state(&self, name: &str, state: &impl serde::Serialize) -> Result<()> {
        if self.session.writes() { self.stores.local.save(name, state) } else { Ok(()) }
    }

    /// Fails if this run may not write.
    pub fn require_writable(&self) -> Result<()> {
        if self.session.readonly && !self.session.dry_run {
            return Err(Session::refusal_to_write());
        }
        Ok(())
    }

    /// Runs `attempt` under the write lock until it gives a value. None means that plain git moved the ref meanwhile.
    pub(super) fn transact<T>(&self, mut attempt: impl FnMut(Tx<'_>) -> Result<Option<T>>) -> Result<T> {
        self.require_writable()?;
        let lock = self.stores.local.lock()?;
        if self.stores.stored_mode()? != self.stores.mode {
            return Code::Locked.fail("`git bd init` changed this clone's mode just now", "Run the command again.");
        }
        let mut rebuilt = false;
        let mut cache = self.refresh(&lock)?;
        for _ in 0..20 {
            let run = || attempt(Tx::new(View::new(self, &cache, cache.begin_write()?)?));
            let outcome = self.session.notes.provisionally(run, |outcome| matches!(outcome, Ok(Some(_))));
            cache.roll_back();
            match outcome {
                Ok(Some(value)) => return Ok(value),
                Ok(None) => cache = self.refresh(&lock)?,
                Err(error) if cache::is_fault(&error) && !rebuilt => {
                    drop(cache);
                    (cache, rebuilt) = (self.rebuild(&lock)?, true);
                }
                Err(error) => return Err(error),
            }
        }
        Code::Locked.fail("another program keeps moving the tracker's ref", "Stop that program, then try again.")
    }
}

impl<'a> View<'a> {
    pub(super) fn new(tracker: &'a Tracker, cache: &'a Cache, tips: Tips) -> Result<View<'a>> {
        if let [(path, problem), more @ ..] = cache.damage()?.as_slice() {
            let others =
                if more.is_empty() { String::new() } else { format!(", and {}", counted(more.len(), "other")) };
            tracker.note(format!("skipped the damaged record {path} ({problem}){others}; see `git bd doctor`"));
        }
        let settings = Settings::parse(cache.file(Side::Shared, &FileId::settings())?.as_deref());
        Ok(View { tracker, cache, tips, now: tracker.now(), settings })
    }

    pub fn note(&self, note: impl Into<String>) {
        self.tracker.note(note);
    }
}
