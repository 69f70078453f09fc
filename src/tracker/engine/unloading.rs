//! A transaction that is too large for memory. It is for a huge import, which stakes no claim:
//! nothing but the commit reads its edits again.

use anyhow::Result;

use super::{Tracker, Tx, watchers};
use crate::cache::Cache;
use crate::model::Key;
use crate::store::{Lock, Spill};

/// With less input than this, a change is never made in a draft of the cache.
const DRAFT_FROM: u64 = 4 << 20;

impl Tracker {
    /// The cache, or for a large input a draft of it.
    pub(super) fn cache_to_write(&self, lock: &Lock) -> Result<Cache> {
        let cache = self.refresh(lock)?;
        let bytes = self.input_bytes.get();
        if bytes < DRAFT_FROM {
            return Ok(cache);
        }
        // A draft only saves time, so the change goes on without one.
        let draft = cache.draft_for(&self.stores, bytes).ok().flatten();
        Ok(draft.unwrap_or(cache))
    }

    /// Puts in place a draft to which a change has been committed.
    pub(super) fn keep_draft(&self, cache: Cache) {
        if !cache.is_changed_draft() {
            return;
        }
        if let Err(error) = cache.put_in_place(&self.stores) {
            self.note(super::commit::cache_not_updated(&error));
        }
        // A client that answered the commit's own signal has seen the old cache.
        watchers::signal_change(self);
    }
}

impl Tx<'_> {
    /// Moves what has been saved so far out of memory.
    pub fn unload(&mut self) -> Result<()> {
        if self.spill.is_none() && !self.shared.is_empty() {
            self.spill = Some(Spill::new(self.tracker.repo().common_dir())?);
        }
        if let Some(spill) = &mut self.spill {
            spill.take(&mut self.shared)?;
        }
        self.cache.unload()
    }

    /// Whether shared edits have left memory, after which beads can be set aside.
    pub fn has_unloaded(&self) -> bool {
        self.spill.is_some()
    }

    /// Names the new bead that is saved next. No query sees it before [`Tx::take_back`].
    pub fn set_aside(&mut self, key: Key) {
        self.aside = Some(key);
    }

    /// Gives the cache the beads that were set aside. It gets them in order of key, which is several
    /// times quicker than the order of any file. Other threads pack them meanwhile.
    pub fn take_back(&mut self) -> Result<()> {
        self.aside = None;
        self.unload()?;
        let Some(spill) = &self.spill else {
            return Ok(());
        };
        let fill_cache = || {
            for shard in spill.shards() {
                self.cache.put_shard(&shard?)?;
            }
            Ok(())
        };
        if self.tracker.session.dry_run || self.incoming.is_some() || self.packed.is_some() {
            return fill_cache();
        }
        let repo = self.tracker.home_repo();
        let base = repo.objects().tree_of(self.tips.shared)?;
        self.packed = Some(repo.pack_spill(base, spill, fill_cache)?);
        self.spill = None;
        Ok(())
    }
}
