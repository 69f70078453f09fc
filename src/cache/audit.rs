//! Checking the cache itself, and what it can tell of a tracker that is damaged.

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;

use super::Cache;
use crate::model::{BeadFlags, Key};
use crate::store::Side;
use crate::store::layout::FileId;

impl Cache {
    /// A hash of everything in it, which is the same for any two caches of one state.
    pub fn fingerprint(&self) -> Result<u64> {
        let sound: Option<String> = self.one("PRAGMA quick_check", [], |row| row.get(0))?;
        let mut sum = u64::from(sound.as_deref() == Some("ok"));
        for table in [
            "file",
            "bead",
            "name",
            "edge",
            "facet",
            "damage",
            "counts WHERE size != 0",
        ] {
            let hashes = self.all(&format!("SELECT * FROM {table}"), [], |row| {
                let mut hasher = DefaultHasher::new();
                for column in 0..row.as_ref().column_count() {
                    let value = row.get_ref(column)?;
                    (value.as_bytes().ok(), value.as_i64().ok()).hash(&mut hasher);
                }
                Ok(hasher.finish())
            })?;
            sum = hashes.into_iter().fold(sum, u64::wrapping_add);
        }
        Ok(sum)
    }

    /// Its copy of every record of a store.
    pub fn all_files(&self, side: Side) -> Result<Vec<(FileId, Vec<u8>)>> {
        self.all(
            "SELECT folder, name, body FROM file WHERE side = ?",
            [side as u8],
            |row| {
                Ok((
                    FileId {
                        folder: row.get(0)?,
                        name: row.get(1)?,
                    },
                    row.get(2)?,
                ))
            },
        )
    }

    /// The beads that have an edge to something that is no bead here.
    pub fn with_loose_edges(&self) -> Result<Vec<Key>> {
        let sql = "SELECT DISTINCT source FROM edge JOIN bead ON key = source WHERE NOT deleted AND NOT flags & ? AND target NOT IN (SELECT key FROM bead)";
        self.all(sql, [BeadFlags::PEER.bits()], |row| row.get(0))
    }
}
