//! The values that lost a merge: listing them, and keeping or swapping them.

use anyhow::Result;

use super::rules::{Guards, Intent};
use super::{Tx, View};
use crate::model::Hint;
use crate::model::field;
use crate::model::{Bead, Code, Conflict, Object, Record};
use crate::store::Side;
use crate::store::layout::{self, FileId};

/// How much of its hash names a conflict.
const ID_LENGTH: usize = 8;

pub struct OpenConflict {
    pub id: String,
    /// The id of the bead concerned, if it is a bead or one of its edges.
    pub bead: Option<String>,
    /// What the cell belongs to, in words.
    pub subject: String,
    /// What the cell holds now.
    pub kept: Object,
    pub conflict: Conflict,
    file: FileId,
}

impl View<'_> {
    pub fn conflicts(&self) -> Result<Vec<OpenConflict>> {
        let mut open = Vec::new();
        for (name, body) in self.cache.files(Side::Shared, layout::CONFLICTS, "")? {
            let Some(conflict) = Conflict::parse(&body).ok().filter(|conflict| !conflict.record.is_removed()) else {
                continue;
            };
            let (file, record) = self.record_at(conflict.path())?.unzip();
            let bead = file.as_ref().and_then(FileId::key).map(|key| self.id_of(key)).transpose()?;
            let record = record.unwrap_or_default();
            let subject = match (&bead, file) {
                (Some(id), Some(file)) if file.name.starts_with(layout::EDGE) => {
                    format!("{id}, {} edge to {}", record.read(field::EDGE_TYPE), record.read(field::EDGE_TARGET_ID))
                }
                (Some(id), _) => id.clone(),
                (None, Some(file)) if file.folder == layout::MEMORIES => {
                    format!("memory {}", record.read(field::MEMORY_KEY))
                }
                (None, _) => conflict.path().to_owned(),
            };
            let (id, kept) = (name.chars().take(ID_LENGTH).collect(), record.cell(conflict.cell()));
            open.push(OpenConflict { id, bead, subject, kept, conflict, file: FileId::new(layout::CONFLICTS, name) });
        }
        open.sort_by(|one, other| (&one.subject, one.conflict.cell()).cmp(&(&other.subject, other.conflict.cell())));
        Ok(open)
    }

    fn record_at(&self, path: &str) -> Result<Option<(FileId, Record)>> {
        let Some(file) = FileId::at(path.as_bytes()).filter(FileId::keeps_losses) else { return Ok(None) };
        Ok(self.cache.file(Side::Shared, &file)?.and_then(|bytes| file.parse(&bytes).ok()).map(|record| (file, record)))
    }

    /// The open conflicts with this id, or on the bead with this id.
    pub fn conflicts_named(&self, typed: &str) -> Result<Vec<OpenConflict>> {
        let bead = self.find(typed).ok();
        let mut found = self.conflicts()?;
        found.retain(|open| {
            open.id == typed || open.bead.as_deref().is_some_and(|id| id == bead.as_ref().map_or(typed, Bead::id))
        });
        if found.is_empty() {
            return Code::NotFound
                .fail(format!("no open conflict matches {typed:?}"), "`git bd conflicts` lists them.");
        }
        Ok(found)
    }
}

impl Tx<'_> {
    /// [`Tx::resolve_conflict`] for the conflicts that these ids name, or with none for all. Returns them.
    pub fn resolve_conflicts(&mut self, ids: &[String], swap: bool) -> Result<Vec<OpenConflict>> {
        let chosen = match ids {
            [] => self.conflicts()?,
            _ => View::each_id(ids, |id| self.conflicts_named(id))?.into_iter().flatten().collect(),
        };
        for open in &chosen {
            self.resolve_conflict(open, swap)?;
        }
        if chosen.len() > 1 {
            self.message.describe(format!("resolve {} conflicts", chosen.len()));
        }
        Ok(chosen)
    }

    /// Closes a conflict. With `swap`, the value that lost takes the place of the one that is there.
    pub fn resolve_conflict(&mut self, open: &OpenConflict, swap: bool) -> Result<()> {
        let mut conflict = open.conflict.clone();
        if swap {
            self.restore_lost(&conflict)?;
        }
        conflict.record.remove(self.now);
        self.message.describe(format!("resolve {} of {}", conflict.cell(), open.subject));
        self.put(Side::Shared, &open.file, &conflict.record)
    }

    fn restore_lost(&mut self, conflict: &Conflict) -> Result<()> {
        let unusable = || {
            Code::Refused.error(format!("the value that lost no longer fits {}", conflict.path()), Hint::KeepConflict)
        };
        let (file, mut record) = self.record_at(conflict.path())?.ok_or_else(unusable)?;
        record.place(conflict.cell(), &conflict.lost(), Some(self.now.after(record.stamp(conflict.cell()))));
        file.parse(&record.to_bytes()).map_err(|_| unusable())?;
        match file.key().filter(|_| file.name == layout::BEAD) {
            Some(key) => {
                let mut bead = Bead::from_record(key, false, record);
                self.declare(&bead, Intent { guards: Guards::Replay, ..Intent::default() })?;
                self.save("resolve", &mut bead)
            }
            None => self.put(Side::Shared, &file, &record),
        }
    }
}
