//! Beads that have the same id.
//!
//! A merge gives a private bead another id if it must, but plain git can move the shared ref without
//! one. Following the refs therefore marks such a bead, for the next command that may write.

use anyhow::Result;

use super::{Cache, Named};
use crate::model::{Bead, Key};
use crate::store::Side;
use crate::store::layout::FileId;

impl Cache {
    /// The shared copy of a bead that was made private. Other clones know the bead by that one's id.
    pub fn hidden_copy(&self, key: Key) -> Result<Option<Bead>> {
        let file = FileId::bead(key);
        if self.file(Side::Private, &file)?.is_none() {
            return Ok(None);
        }
        let is_private = self.bead(key)?.is_some_and(|bead| bead.private);
        Ok(self
            .file(Side::Shared, &file)?
            .filter(|_| is_private)
            .and_then(|bytes| Bead::parse(key, false, &bytes).ok()))
    }

    /// The beads that have an id, here or for other clones.
    pub fn namesakes(&self, id: &str) -> Result<Vec<Key>> {
        let mut keys = self.named(Named::Id, id)?;
        for key in self.named(Named::Formerly, id)? {
            if self.hidden_copy(key)?.is_some_and(|copy| copy.id() == id) {
                keys.push(key);
            }
        }
        Ok(keys)
    }

    /// The ids of these beads, here or for other clones, that several beads have. They are sorted.
    pub fn doubled_ids_of(&self, keys: &[Key]) -> Result<Vec<String>> {
        let mut doubled = Vec::new();
        for &key in keys {
            let shown = self.id_of(key)?.map(|(id, _)| id);
            let hidden = self.hidden_copy(key)?.map(|copy| copy.id().to_owned());
            for id in shown.into_iter().chain(hidden) {
                if self.namesakes(&id)?.len() > 1 {
                    doubled.push(id);
                }
            }
        }
        doubled.sort();
        doubled.dedup();
        Ok(doubled)
    }

    /// Every id that several beads have here, sorted. This reads all ids.
    pub fn doubled_ids(&self) -> Result<Vec<String>> {
        let sql =
            "SELECT name FROM name WHERE kind = ? GROUP BY name HAVING count(*) > 1 ORDER BY name";
        self.all(sql, [Named::Id as u8], |row| row.get(0))
    }

    /// [`Cache::reindex`], marking the private beads whose ids the changed files have doubled.
    pub(super) fn reindex_and_mark_namesakes(&self) -> Result<()> {
        self.write_files()?;
        let mut suspects = self.marked_namesakes()?;
        suspects.extend(self.dirty.borrow().iter().flat_map(|name| Key::parse(name)));
        self.reindex()?;
        self.unmark_namesakes()?;
        for id in self.doubled_ids_of(&suspects)? {
            for key in self.named(Named::Id, &id)? {
                if self.known(key)?.private {
                    self.insert_names(&[(Named::Namesake as u8, &id, key)])?;
                }
            }
        }
        Ok(())
    }

    pub fn marked_namesakes(&self) -> Result<Vec<Key>> {
        let marked = self.names_from(Named::Namesake, "", usize::MAX)?;
        Ok(marked.into_iter().map(|(_, key)| key).collect())
    }

    pub fn unmark_namesakes(&self) -> Result<()> {
        self.execute("DELETE FROM name WHERE kind = ?", [Named::Namesake as u8])
            .map(drop)
    }
}
