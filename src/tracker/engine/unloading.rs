//! A transaction that is too large for memory. It is for a huge import, which stakes no claim:
//! nothing but the commit reads its edits again.

use anyhow::Result;

use super::Tx;
use crate::model::Key;
use crate::store::Spill;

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
    /// times quicker than the order of any file.
    pub fn take_back(&mut self) -> Result<()> {
        self.aside = None;
        self.unload()?;
        for shard in self.spill.iter_mut().flat_map(Spill::shards) {
            self.view.cache.put_shard(&shard?)?;
        }
        Ok(())
    }
}
