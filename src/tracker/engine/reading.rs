//! Getting a cache that agrees with the refs. A reader never queues for the write lock.

use std::io;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Tracker, View};
use super::{mending, unfinished};
use crate::cache::{self, Cache};
use crate::model::{Code, Time};
use crate::store::{Lock, ObjectId, Side, Tips};

/// A writer updates the cache moments after it moves the ref; a reader gives it this long.
const WRITER_GRACE: Duration = Duration::from_millis(100);

/// How long a reader hopes that another process will repair the cache before it builds its own.
const REPAIR_GRACE: Duration = Duration::from_secs(1);

/// The lock that is held while the cache is being built, which readers wait for.
const BUILDING: &str = "building";

impl Tracker {
    /// Answers a query. `query` may run again, if the cache turns out to be damaged.
    pub fn read<T>(&self, query: impl Fn(&View<'_>) -> Result<T>) -> Result<T> {
        self.prepare()?;
        if let Some(past) = self.as_of {
            return self.read_past(past, query);
        }
        let answer = |(cache, tips): (Cache, Tips)| query(&View::new(self, &cache, tips)?);
        let sound = |result: &Result<T>| !result.as_ref().is_err_and(cache::is_fault);
        let first = self
            .session
            .notes
            .provisionally(|| self.mended_snapshot().and_then(answer), sound);
        if sound(&first) {
            return first;
        }
        let rebuilt = self
            .stores
            .local
            .try_lock()
            .ok()
            .flatten()
            .and_then(|lock| self.rebuild(&lock).ok());
        match rebuilt {
            Some(cache) => answer(cache.begin_read().map(|tips| (cache, tips))?),
            None => answer(self.own_snapshot()?),
        }
    }

    /// [`Tracker::snapshot`], after any [`mending`] that needs no wait.
    fn mended_snapshot(&self) -> Result<(Cache, Tips)> {
        let (cache, tips) = self.snapshot()?;
        if !mending::is_due(self, &cache, tips)?
            || !self
                .stores
                .local
                .is_free_soon()
                .is_ok_and(|is_free| is_free)
        {
            return Ok((cache, tips));
        }
        drop(cache);
        if let Err(error) = self.transact(|_| Ok(Some(()))) {
            self.note(format!(
                "cannot correct a lease that is dated in the future, or an id that two beads have: {error:#}"
            ));
        }
        self.snapshot()
    }

    /// A snapshot of the cache that agrees with the refs. This never queues for the write lock.
    fn snapshot(&self) -> Result<(Cache, Tips)> {
        let mut started = Instant::now();
        loop {
            // The cache is read before the refs, so it can be behind them but never ahead.
            let path = Cache::path(&self.stores);
            let open = Cache::open_to_read(&path)
                .or_else(|| Cache::open(&path))
                .map(|cache| cache.begin_read().map(|tips| (cache, tips)))
                .transpose()?;
            let tips = self.stores.tips()?;
            let behind = match open {
                Some((cache, had)) if had == tips => return Ok((cache, had)),
                behind => behind,
            };
            let lock = self.stores.local.try_lock();
            // With no writer at work, the missing write may be a killed command's, which counts.
            if let Some((cache, had)) = behind
                && matches!(lock, Ok(None))
                && started.elapsed() > WRITER_GRACE
                && self.is_one_write_behind(had, tips)
            {
                return Ok((cache, had));
            }
            match lock {
                Ok(Some(lock)) => {
                    return match self.refresh(&lock) {
                        Ok(cache) => cache.begin_read().map(|tips| (cache, tips)),
                        Err(error) if Code::of(&error) == Code::Io => self.own_snapshot(),
                        Err(error) => Err(error),
                    };
                }
                Ok(None) if started.elapsed() < REPAIR_GRACE => {
                    std::thread::sleep(Duration::from_millis(1))
                }
                Ok(None) if self.await_builder() => started = Instant::now(),
                Ok(None) | Err(_) => return self.own_snapshot(),
            }
        }
    }

    /// Waits while another process builds the cache. Returns whether one was doing so.
    fn await_builder(&self) -> bool {
        let local = &self.stores.local;
        let is_building = matches!(local.lock_until(BUILDING, Instant::now()), Ok(None));
        is_building && local.lock_named(BUILDING).is_ok()
    }

    /// Whether the refs differ from the cache only by a write that has not been acknowledged yet.
    fn is_one_write_behind(&self, had: Tips, tips: Tips) -> bool {
        Side::BOTH.into_iter().all(|side| {
            let parent = || {
                self.stores
                    .get(side)
                    .ok()??
                    .repo
                    .objects()
                    .commit(tips.get(side)?)
                    .ok()?
                    .parents
                    .first()
                    .copied()
            };
            had.get(side) == tips.get(side)
                || had.get(side).is_some_and(|had| parent() == Some(had))
        })
    }

    /// A cache for this process alone, for when the shared one is stale and cannot be written.
    fn own_snapshot(&self) -> Result<(Cache, Tips)> {
        let (cache, tips) = (Cache::in_memory()?, self.stores.tips()?);
        cache.catch_up(&self.stores, tips, &self.session.progress)?;
        Ok((cache, tips))
    }

    pub(super) fn refresh(&self, lock: &Lock) -> Result<Cache> {
        unfinished::complete(self, lock)?;
        Cache::discard_draft(&self.stores);
        let Some(cache) = Cache::open(&Cache::path(&self.stores)) else {
            return self.rebuild(lock);
        };
        let tips = self.stores.tips()?;
        let caught_up = cache.begin_read().and_then(|had| match had == tips {
            true => Ok(()),
            false => {
                let _building = self.stores.local.lock_named(BUILDING)?;
                cache.catch_up(&self.stores, tips, &self.session.progress)
            }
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

    pub(in crate::tracker) fn rebuild(&self, _: &Lock) -> Result<Cache> {
        let _building = self.stores.local.lock_named(BUILDING)?;
        let tips = self.stores.tips()?;
        let built = Cache::replace(&self.stores, |cache| {
            cache.catch_up(&self.stores, tips, &self.session.progress)
        });
        let is_forbidden = |error: &anyhow::Error| {
            error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
        };
        match built {
            Err(error) if is_forbidden(&error) => {
                self.note(format!(
                    "{error:#}; each command is slow until that is mended, as `git bd doctor` says"
                ));
                Ok(self.own_snapshot()?.0)
            }
            built => built,
        }
    }

    /// Answers a query from an index of a past state, which is built for the purpose.
    pub(in crate::tracker) fn read_past<T>(
        &self,
        (commit, time): (ObjectId, Time),
        query: impl Fn(&View<'_>) -> Result<T>,
    ) -> Result<T> {
        let (cache, tips) = (
            Cache::in_memory()?,
            Tips {
                shared: Some(commit),
                private: None,
            },
        );
        cache.catch_up(&self.stores, tips, &self.session.progress)?;
        query(&View {
            now: time,
            ..View::new(self, &cache, tips)?
        })
    }
}
