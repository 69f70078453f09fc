//! Changing files, and bringing the derived tables into line at a cost that follows the change.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Cache;
use super::derive::{Derived, EdgeRow, File, Row};
use super::facets::Membership;
use crate::graph::Graph;
use crate::graph::readiness::{self, Change};
use crate::model::{BlockingKind, Key, Settings};
use crate::store::layout::FileId;
use crate::store::{Body, Shard, Side};

impl Cache {
    /// Stores or removes a file. Only [`Cache::file`] and [`Cache::files`] reflect it before
    /// [`Cache::reindex`].
    pub fn put(&self, side: Side, file: &FileId, body: Option<Body>) {
        self.unwritten
            .borrow_mut()
            .insert((file.clone(), side), body);
    }

    /// Hands the changed files to the database, in a change that is too large for memory.
    pub fn unload(&self) -> Result<()> {
        // Each batch reaches every page of the index of names, so there is room to keep those.
        self.db.execute_batch("PRAGMA cache_size = -160000")?;
        self.write_files()
    }

    /// Stores the shared files of a shard. Those that it removes have been given to [`Cache::put`].
    pub fn put_shard(&self, shard: &Shard) -> Result<()> {
        self.write_files()?;
        let mut files = Vec::new();
        for (path, body) in shard.edits()? {
            if let Some(((folder, name), body)) = str::from_utf8(path)?.split_once('/').zip(body) {
                files.push((folder, name, body));
            }
        }
        if !self.is_all_dirty()? {
            let folders = files.chunk_by(|one, next| one.0 == next.0);
            self.dirty
                .borrow_mut()
                .extend(folders.map(|files| files[0].0.to_owned()));
        }
        self.insert_shared_files(&files)
    }

    pub(super) fn write_files(&self) -> Result<()> {
        // The database takes them far faster in order.
        let mut files = Vec::from_iter(self.unwritten.take());
        files.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        for ((file, side), body) in files {
            if side == Side::Shared && file == FileId::settings() {
                let categories = Settings::parse(body.as_deref()).categories();
                if categories != self.categories()? {
                    self.categories.replace(Some(categories));
                    self.all_dirty.set(true);
                }
            }
            let FileId { folder, name } = file;
            match body {
                Some(body) => {
                    let sql = "INSERT INTO file VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET body = ?4";
                    self.execute(sql, (&folder, name, side as u8, &*body))?
                }
                None => self.execute(
                    "DELETE FROM file WHERE folder = ? AND name = ? AND side = ?",
                    (&folder, name, side as u8),
                )?,
            };
            self.dirty.borrow_mut().insert(folder);
        }
        Ok(())
    }

    /// Whether it is quicker, or necessary, to derive every folder again. Once so, it stays so.
    fn is_all_dirty(&self) -> Result<bool> {
        let count = self.dirty.borrow().len();
        if !self.all_dirty.get() && count > 1000 && count * 8 > self.bead_count()? {
            self.all_dirty.set(true);
        }
        Ok(self.all_dirty.get())
    }

    pub fn reindex(&self) -> Result<()> {
        self.write_files()?;
        if self.is_all_dirty()? {
            self.dirty.take();
            self.all_dirty.take();
            return self.derive_everything();
        }
        let folders = self.dirty.take();
        let (mut change, mut endings) = (Change::default(), BTreeSet::new());
        for folder in &BTreeSet::from_iter(folders) {
            self.reindex_folder(folder, &mut change, &mut endings)?;
        }
        for (key, standing) in readiness::recompute(self, &change)? {
            if let Some(old) = self.row(key)?.filter(|row| row.node.standing != standing) {
                let mut new = old.clone();
                new.node.standing = standing;
                self.replace_row(Some(&old), Some(&new))?;
                if standing.skipped != old.node.standing.skipped {
                    let mut parents = self.blocking_from(key)?;
                    parents.retain(|(_, blocking)| *blocking == BlockingKind::Parent);
                    endings.extend(parents.iter().map(|(parent, _)| parent));
                }
            }
        }
        for key in endings {
            self.update_ending(key)?;
        }
        Ok(())
    }

    /// Notes what the folder's change means for readiness, and whose endings it may have changed.
    fn reindex_folder(
        &self,
        folder: &str,
        change: &mut Change,
        endings: &mut BTreeSet<Key>,
    ) -> Result<()> {
        let files = self.all(
            "SELECT side, name, body FROM file WHERE folder = ?",
            [folder],
            |row| {
                Ok(File {
                    side: Side::of(row.get(0)?),
                    name: row.get(1)?,
                    body: row.get(2)?,
                })
            },
        )?;
        let Derived {
            mut row,
            edges,
            damage,
        } = Derived::of(folder, &files, &self.categories()?);
        self.execute("DELETE FROM damage WHERE folder = ?", [folder])?;
        self.insert_damage(folder, &damage)?;
        let Some(key) = Key::parse(folder) else {
            return Ok(());
        };

        let old = self.row(key)?;
        if let Some((row, old)) = row.as_mut().filter(|row| !row.deleted).zip(old.as_ref()) {
            row.node.standing = old.node.standing;
            if row.is_live_epic() {
                row.ending = old.ending;
            }
        }
        self.replace_row(old.as_ref(), row.as_ref())?;

        let old_edges = self.all(
            "SELECT target, type, blocking FROM edge WHERE source = ? ORDER BY 1, 2",
            [key],
            |row| {
                Ok(EdgeRow {
                    target: row.get(0)?,
                    kind: row.get(1)?,
                    blocking: row.get(2)?,
                })
            },
        )?;
        for edge in old_edges
            .iter()
            .filter(|edge| edges.binary_search(edge).is_err())
        {
            self.execute(
                "DELETE FROM edge WHERE source = ? AND target = ? AND type = ?",
                (key, edge.target, &edge.kind),
            )?;
        }
        for edge in edges
            .iter()
            .filter(|edge| old_edges.binary_search(edge).is_err())
        {
            self.insert_edges(&[(key, edge.clone())])?;
        }
        let parents = |edges: &[EdgeRow]| -> Vec<Key> {
            let to_parent = |edge: &&EdgeRow| edge.blocking == Some(BlockingKind::Parent as u8);
            edges
                .iter()
                .filter(to_parent)
                .map(|edge| edge.target)
                .collect()
        };
        let [old, row] = [old.as_ref(), row.as_ref()];
        let has_moved = edges != old_edges || old.and_then(Row::facts) != row.and_then(Row::facts);
        if has_moved {
            change.beads.push(key);
            change.former_parents.extend(parents(&old_edges));
        }
        let [kind, old_kind] =
            [row, old].map(|row| row.map(|row| (row.deleted, row.facets.first())));
        if has_moved || kind != old_kind {
            endings.extend(parents(&old_edges).into_iter().chain(parents(&edges)));
            endings.extend(row.is_some_and(Row::is_live_epic).then_some(key));
        }
        Ok(())
    }

    pub(super) fn replace_row(&self, old: Option<&Row>, new: Option<&Row>) -> Result<()> {
        let Some(key) = new.or(old).map(|row| row.key).filter(|_| old != new) else {
            return Ok(());
        };
        match new {
            Some(row) => self.write_row(row)?,
            None => drop(self.execute("DELETE FROM bead WHERE key = ?", [key])?),
        }
        let [before, after] = [old, new].map(|row| row.map(Row::names).unwrap_or_default());
        for (kind, name) in before.iter().filter(|name| !after.contains(name)) {
            self.execute(
                "DELETE FROM name WHERE kind = ? AND name = ? AND key = ?",
                (kind, name, key),
            )?;
        }
        for (kind, name) in after.iter().filter(|name| !before.contains(name)) {
            self.insert_names(&[(*kind, name, key)])?;
        }
        let placed = [old, new].map(|row| row.map(|row| (row, row.place())));
        let [before, after] = placed.each_ref().map(|placed| {
            BTreeSet::from_iter(placed.iter().flat_map(|(row, place)| {
                let member = move |(facet, wake)| Membership { facet, place, wake };
                row.facets_and_wakes().into_iter().map(member)
            }))
        });
        for gone in before.difference(&after) {
            self.remove_membership(gone)?;
            self.add_to_count(&[*gone], -1)?;
        }
        for added in after.difference(&before) {
            self.insert_memberships(&[*added])?;
            self.add_to_count(&[*added], 1)?;
        }
        Ok(())
    }
}
