//! Changing files, and bringing the derived tables into line at a cost that follows the change.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Cache;
use super::derive::{Derived, EdgeRow, File, Row};
use crate::graph::readiness::{self, Change};
use crate::model::{BlockingKind, Key, Settings};
use crate::store::layout::FileId;
use crate::store::{Body, Side};

impl Cache {
    /// Stores or removes a file. Only [`Cache::file`] and [`Cache::files`] reflect it before
    /// [`Cache::reindex`].
    pub fn put(&self, side: Side, file: &FileId, body: Option<Body>) {
        self.unwritten
            .borrow_mut()
            .insert((file.clone(), side), body);
    }

    pub(super) fn write_files(&self) -> Result<()> {
        for ((file, side), body) in self.unwritten.take() {
            if side == Side::Shared && file == FileId::settings() {
                let categories = Settings::parse(body.as_deref()).categories();
                if categories != self.categories()? {
                    self.categories.replace(Some(categories));
                    self.recategorized.set(true);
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

    pub fn reindex(&self) -> Result<()> {
        self.write_files()?;
        let folders = self.dirty.take();
        if self.recategorized.take()
            || (folders.len() > 1000 && folders.len() * 8 > self.bead_count()?)
        {
            return self.derive_everything();
        }
        let mut change = Change::default();
        for folder in &folders {
            self.reindex_folder(folder, &mut change)?;
        }
        for (key, standing) in readiness::recompute(self, &change)? {
            if let Some(old) = self.row(key)?.filter(|row| row.node.standing != standing) {
                let mut new = old.clone();
                new.node.standing = standing;
                self.replace_row(Some(&old), Some(&new))?;
            }
        }
        Ok(())
    }

    fn reindex_folder(&self, folder: &str, change: &mut Change) -> Result<()> {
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
            self.insert_edge(folder, edge)?;
        }
        if edges != old_edges
            || old.as_ref().and_then(Row::facts) != row.as_ref().and_then(Row::facts)
        {
            change.beads.push(key);
            let parents = old_edges
                .iter()
                .filter(|edge| edge.blocking == Some(BlockingKind::Parent as u8));
            change
                .former_parents
                .extend(parents.map(|edge| edge.target));
        }
        Ok(())
    }

    fn replace_row(&self, old: Option<&Row>, new: Option<&Row>) -> Result<()> {
        let Some(key) = new.or(old).map(|row| row.key).filter(|_| old != new) else {
            return Ok(());
        };
        match new {
            Some(row) => self.insert_row(row)?,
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
            self.insert_name(*kind, name, key)?;
        }
        let [before, after] =
            [old, new].map(|row| BTreeSet::from_iter(row.into_iter().flat_map(Row::memberships)));
        for gone in before.difference(&after) {
            self.execute(
                "DELETE FROM facet WHERE (facet, status, flags, priority, age, position, id, key) = (?, ?, ?, ?, ?, ?, ?, ?)",
                (gone.facet, gone.status, gone.flags, gone.priority, gone.age, gone.position, gone.id, key),
            )?;
            self.add_to_count(gone, -1)?;
        }
        for added in after.difference(&before) {
            self.insert_membership(added)?;
            self.add_to_count(added, 1)?;
        }
        Ok(())
    }
}
