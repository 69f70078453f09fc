//! Private beads whose ids other beads have too.
//!
//! A merge gives such a bead a new id, but plain git can move the shared ref without one. Following
//! the refs therefore marks them, and the next command that may write deals with them.

use anyhow::Result;

use super::{Cache, Named};
use crate::model::Key;

impl Cache {
    /// [`Cache::reindex`], marking the namesakes that the changed files have made.
    pub(super) fn reindex_and_mark_namesakes(&self) -> Result<()> {
        self.write_files()?;
        let mut suspects = self.namesakes()?;
        suspects.extend(self.dirty.borrow().iter().flat_map(|name| Key::parse(name)));
        self.reindex()?;
        self.forget_namesakes()?;
        for suspect in suspects {
            let Some((id, _)) = self.id_of(suspect)? else {
                continue;
            };
            let holders = self.named(Named::Id, &id)?;
            for key in holders.iter().filter(|_| holders.len() > 1) {
                let sql = "REPLACE INTO name SELECT ?, id, key FROM bead WHERE key = ? AND private";
                self.execute(sql, (Named::Namesake as u8, key))?;
            }
        }
        Ok(())
    }

    pub fn namesakes(&self) -> Result<Vec<Key>> {
        let marked = self.names_from(Named::Namesake, "", usize::MAX)?;
        Ok(marked.into_iter().map(|(_, key)| key).collect())
    }

    pub fn forget_namesakes(&self) -> Result<()> {
        self.execute("DELETE FROM name WHERE kind = ?", [Named::Namesake as u8])
            .map(drop)
    }
}
