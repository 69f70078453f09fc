//! What changed between two states, record by record and cell by cell.

use anyhow::Result;
use serde_json::Value;

use crate::model::{Key, Object, Record, field};
use crate::store::layout::{self, FileId};
use crate::store::{ObjectId, Objects};
use crate::tracker::sync::base_records::read_record;

/// One record before and after. None where it is absent or damaged.
pub struct Revised {
    pub file: FileId,
    pub old: Option<Record>,
    pub new: Option<Record>,
    /// There was a file before, even if a damaged one.
    pub existed: bool,
}

/// A change as people see it. Null is no value.
#[derive(Clone, PartialEq, serde::Serialize)]
pub struct FieldChange {
    pub field: String,
    pub old: Value,
    pub new: Value,
}

/// The records that differ between two commits: all, or those of one bead.
pub fn revised(
    objects: &Objects,
    commits: [Option<ObjectId>; 2],
    only: Option<Key>,
) -> Result<Vec<Revised>> {
    let mut trees = [objects.tree_of(commits[0])?, objects.tree_of(commits[1])?];
    let folder = only
        .map(|key| {
            FileId::new(key.as_str(), "")
                .path()
                .trim_end_matches('/')
                .to_owned()
        })
        .unwrap_or_default();
    for tree in trees.iter_mut().filter(|_| only.is_some()) {
        *tree = objects
            .entry(*tree, &folder)?
            .filter(|entry| entry.is_tree())
            .map(|entry| entry.id);
    }
    let mut found = Vec::new();
    for difference in objects.diff(folder.as_bytes(), trees, &layout::holds_records)? {
        if let Some(file) = FileId::at(&difference.path) {
            let (old, new) = (
                read_record(objects, &file, difference.old)?,
                read_record(objects, &file, difference.new)?,
            );
            found.push(Revised {
                file,
                old,
                new,
                existed: difference.old.is_some(),
            });
        }
    }
    Ok(found)
}

/// What a record of a bead's folder says, under the names that people know.
pub fn facts(file: &FileId, record: Option<&Record>) -> Object {
    let Some(record) = record.filter(|record| file.name == layout::BEAD || !record.is_removed())
    else {
        return Object::new();
    };
    if file.name.starts_with(layout::EDGE) {
        return Object::from_iter([(
            format!("dependency:{}", record.read(field::EDGE_TARGET_ID)),
            record.read(field::EDGE_TYPE).into(),
        )]);
    }
    if file.name.starts_with(layout::COMMENT) {
        return Object::from_iter([("comment".into(), record.read(field::COMMENT_TEXT).into())]);
    }
    record
        .shown_fields()
        .map(|(name, value)| (name.to_owned(), value.clone()))
        .collect()
}

impl Revised {
    pub fn changes(&self) -> Vec<FieldChange> {
        let [old, new] = [&self.old, &self.new].map(|record| facts(&self.file, record.as_ref()));
        let fields = new
            .keys()
            .chain(old.keys().filter(|field| !new.contains_key(*field)));
        let value = |side: &Object, field: &str| side.get(field).cloned().unwrap_or_default();
        fields
            .map(|field| FieldChange {
                field: field.clone(),
                old: value(&old, field),
                new: value(&new, field),
            })
            .filter(|change| change.old != change.new)
            .collect()
    }
}
