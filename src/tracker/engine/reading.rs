//! Getting a cache that agrees with the refs. A reader never queues for the write lock.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Tracker, View};
use crate::cache::{self, Cache};
use crate::model::{Code, Time};
use crate::store::{Lock, ObjectId, Side, Tips};

/// A writer updates the cache moments after it moves the ref; a reader gives it this long.
const WRITER_GRACE: Duration = Duration::from_millis(100);

/// How long a reader hopes that another process will repair the cache before it builds its own.
const REPAIR_GRACE: Duration = Duration::from_secs(1);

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
            .provisionally(|| self.snapshot().and_then(answer), sound);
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
                && (had == tips
                    || (started.elapsed() > WRITER_GRACE && self.is_one_write_behind(had, tips)))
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
                Ok(None) if started.elapsed() < REPAIR_GRACE => {
                    std::thread::sleep(Duration::from_millis(1))
                }
                Ok(None) | Err(_) => return self.own_snapshot(),
            }
        }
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
        let Some(cache) = Cache::open(&self.stores.cache_path()) else {
            return self.rebuild(lock);
        };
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

    pub(in crate::tracker) fn rebuild(&self, _: &Lock) -> Result<Cache> {
        let tips = self.stores.tips()?;
        Cache::replace(&self.stores.cache_path(), |cache| {
            cache.catch_up(&self.stores, tips, &self.session.progress)
        })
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
