//! The values that lost a merge, and that nobody has looked at yet.

use anyhow::Result;
use serde_json::Value;

use crate::model::{Bead, Code, Conflict, Object, Record, field};
use crate::store::Side;
use crate::store::layout::{self, FileId};
use crate::tracker::engine::View;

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
    pub file: FileId,
}

impl OpenConflict {
    pub fn field(&self) -> &str {
        match self.conflict.cell() {
            cell if cell == field::TOMBSTONE.name => "presence",
            cell => cell,
        }
    }

    /// One side's value: bare if it is one field, and null if it was removed.
    pub fn value(&self, fields: &Object) -> Value {
        match (fields.get(self.conflict.cell()), fields.len()) {
            (_, 0) => Value::Null,
            (Some(only), 1) => only.clone(),
            _ => fields.clone().into(),
        }
    }

    /// The same, in words.
    pub fn text(&self, fields: &Object) -> String {
        match (self.value(fields), self.field() == "presence") {
            (Value::Null, true) => "present".into(),
            (Value::Null, false) => "(nothing)".into(),
            (Value::String(text), _) => text,
            (_, true) => "removed".into(),
            (_, false) if !fields.contains_key(self.conflict.cell()) || fields.len() == 1 => {
                self.value(fields).to_string()
            }
            (_, false) => self.group_text(fields),
        }
    }

    /// A cell of several fields: its main one, then the other texts in brackets.
    fn group_text(&self, fields: &Object) -> String {
        let (mut main, mut others) = ("", Vec::new());
        for (name, value) in fields {
            match value.as_str() {
                Some(text) if name == self.conflict.cell() => main = text,
                Some(text) => others.push(format!("{}: {text}", name.replace('_', " "))),
                None => {}
            }
        }
        match others.is_empty() {
            true => main.to_owned(),
            false => format!("{main} ({})", others.join(", ")),
        }
    }
}

pub fn all(view: &View<'_>) -> Result<Vec<OpenConflict>> {
    let mut open = Vec::new();
    for (name, body) in view.cache.files(Side::Shared, layout::CONFLICTS, "")? {
        let Some(conflict) = Conflict::parse(&body)
            .ok()
            .filter(|conflict| !conflict.record.is_removed())
        else {
            continue;
        };
        let (file, record) = record_at(view, conflict.path())?.unzip();
        let bead = file
            .as_ref()
            .and_then(FileId::key)
            .map(|key| view.id_of(key))
            .transpose()?;
        let record = record.unwrap_or_default();
        let subject = match (&bead, file) {
            (Some(id), Some(file)) if file.name.starts_with(layout::EDGE) => {
                format!(
                    "{id}, {} edge to {}",
                    record.read(field::EDGE_TYPE),
                    record.read(field::EDGE_TARGET_ID)
                )
            }
            (Some(id), _) => id.clone(),
            (None, Some(file)) if file.folder == layout::MEMORIES => {
                format!("memory {}", record.read(field::MEMORY_KEY))
            }
            (None, _) => conflict.path().to_owned(),
        };
        let (id, kept) = (
            name.chars().take(ID_LENGTH).collect(),
            record.cell(conflict.cell()),
        );
        open.push(OpenConflict {
            id,
            bead,
            subject,
            kept,
            conflict,
            file: FileId::new(layout::CONFLICTS, name),
        });
    }
    open.sort_by(|one, other| {
        (&one.subject, one.conflict.cell()).cmp(&(&other.subject, other.conflict.cell()))
    });
    Ok(open)
}

pub fn record_at(view: &View<'_>, path: &str) -> Result<Option<(FileId, Record)>> {
    let Some(file) = FileId::at(path.as_bytes()).filter(FileId::keeps_losses) else {
        return Ok(None);
    };
    Ok(view
        .cache
        .record(Side::Shared, &file)?
        .map(|record| (file, record)))
}

/// The open conflicts with this id, or on the bead with this id.
pub fn named(view: &View<'_>, typed: &str) -> Result<Vec<OpenConflict>> {
    let bead = view.find(typed).ok();
    let mut found = all(view)?;
    found.retain(|open| {
        open.id == typed
            || open
                .bead
                .as_deref()
                .is_some_and(|id| id == bead.as_ref().map_or(typed, Bead::id))
    });
    if found.is_empty() {
        return Code::NotFound.fail(
            format!("no open conflict matches {typed:?}"),
            "`git bd conflicts` lists them.",
        );
    }
    Ok(found)
}
