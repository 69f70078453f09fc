//! Every acknowledged write, who had seen which, and what became of each.
//!
//! Writes are read from the commit that a command made, so a new command needs nothing here.

use std::collections::BTreeSet;
use std::fmt;

use anyhow::{Result, bail};
use serde_json::Value;

use crate::merge::laws::covers;
use crate::model::record::PRUNED;
use crate::model::{Conflict, Object, Record, Time, field};
use crate::store::layout::{BEAD, CONFLICTS, FileId};
use crate::store::{ObjectId, Objects};

/// The writes that have reached a clone, by their place in the ledger.
pub type Seen = BTreeSet<usize>;

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Command,
    /// It repeats values that were written before: an import of an export, a conflict's swap, an
    /// undo or a restore.
    Copy,
}

/// A record that differs between two commits. One that is absent is empty.
pub struct Change {
    pub path: String,
    pub old: Record,
    pub new: Record,
}

impl Change {
    /// The folder of the bead that this reduces to a stub, if it does.
    pub fn pruned_folder(&self) -> Option<&str> {
        self.path
            .strip_suffix(BEAD)
            .filter(|_| self.new.flag(PRUNED) && !self.old.flag(PRUNED))
    }

    pub fn cells(&self) -> Vec<&str> {
        let Change { old, new, .. } = self;
        let differs =
            |cell: &&str| old.cell(cell) != new.cell(cell) || old.edited(cell) != new.edited(cell);
        old.cells()
            .union(&new.cells())
            .copied()
            .filter(differs)
            .collect()
    }
}

pub fn changed_records(
    objects: &Objects,
    [old, new]: [Option<ObjectId>; 2],
) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for difference in objects.diff(b"", [objects.tree_of(old)?, objects.tree_of(new)?], &|_| {
        true
    })? {
        let Some(file) = FileId::at(&difference.path) else {
            continue;
        };
        let read = |entry| {
            objects
                .contents(entry)?
                .map_or(Ok(Record::default()), |bytes| file.parse(&bytes))
        };
        changes.push(Change {
            path: file.path(),
            old: read(difference.old)?,
            new: read(difference.new)?,
        });
    }
    Ok(changes)
}

/// What a write is to. Long text merges by line, so each of its lines is followed apart.
#[derive(Clone, PartialEq)]
struct Place {
    path: String,
    cell: String,
    line: Option<String>,
}

impl Place {
    /// The part of a cell's fields that is at this place.
    fn within(&self, fields: Object) -> Object {
        let Some(line) = &self.line else {
            return fields;
        };
        let text = fields
            .get(&self.cell)
            .and_then(Value::as_str)
            .unwrap_or_default();
        text.lines()
            .filter(|other| other == line)
            .map(|line| (line.to_owned(), true.into()))
            .collect()
    }
}

pub struct Write {
    place: Place,
    value: Object,
    stamp: Time,
    replaced: (Object, Time),
    seen: Seen,
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Place { path, cell, line } = &self.place;
        let (line, value) = (
            line.as_deref().unwrap_or_default(),
            Value::from(self.value.clone()),
        );
        write!(f, "{path} {cell} {line} = {value} at {}", self.stamp.0)
    }
}

#[derive(Default)]
pub struct Ledger {
    writes: Vec<Write>,
    /// Lines that were copied. A merge of lines has no stamps to tell whether the copy or a removal
    /// came last.
    copied: Vec<Place>,
    /// The folder of each pruned bead, and what its pruner had seen.
    prunings: Vec<(String, Seen)>,
}

impl Ledger {
    /// Enters the writes of one command, and returns them.
    pub fn enter(&mut self, changes: &[Change], origin: Origin, seen: &mut Seen) -> &[Write] {
        let first = self.writes.len();
        // Pruning gives up what it had seen of a bead. That is no write, since an edit elsewhere
        // overrules it.
        let pruned: Vec<&str> = changes.iter().filter_map(Change::pruned_folder).collect();
        self.prunings.extend(
            pruned
                .iter()
                .map(|folder| (folder.to_string(), seen.clone())),
        );
        let kept = changes
            .iter()
            .filter(|change| !pruned.iter().any(|folder| change.path.starts_with(folder)));
        for change @ Change { path, old, new } in kept {
            for cell in change
                .cells()
                .into_iter()
                .filter(|cell| !["updated_at", "epoch"].contains(cell))
            {
                let lines: BTreeSet<Option<&str>> = match field::is_long_text(cell) {
                    true => old
                        .text(cell)
                        .lines()
                        .chain(new.text(cell).lines())
                        .map(Some)
                        .collect(),
                    false => [None].into(),
                };
                for line in lines {
                    let place = Place {
                        path: path.clone(),
                        cell: cell.into(),
                        line: line.map(Into::into),
                    };
                    let [before, value] = [old, new].map(|record| place.within(record.cell(cell)));
                    if line.is_some() && before == value {
                        continue;
                    }
                    if origin == Origin::Copy && line.is_some() && !value.is_empty() {
                        self.copied.push(place.clone());
                    }
                    // A record that an import creates says nothing that the ledger lacks.
                    if origin == Origin::Command || *old != Record::default() {
                        let (stamp, replaced) = (new.stamp(cell), (before, old.stamp(cell)));
                        self.writes.push(Write {
                            place,
                            value,
                            stamp,
                            replaced,
                            seen: seen.clone(),
                        });
                    }
                }
            }
        }
        seen.extend(first..self.writes.len());
        &self.writes[first..]
    }

    /// The fate of each write, given the final records. It is an error if one has none.
    pub fn audit(&self, records: &[Change]) -> Result<Vec<&'static str>> {
        let conflicts: Vec<Conflict> = (records
            .iter()
            .filter(|record| record.path.starts_with(CONFLICTS)))
        .map(|record| Conflict {
            record: record.new.clone(),
        })
        .collect();
        let mut fates = Vec::new();
        for (number, write) in self.writes.iter().enumerate() {
            let Place { path, cell, .. } = &write.place;
            let absent = Record::default();
            let record = records
                .iter()
                .find(|record| record.path == *path)
                .map_or(&absent, |record| &record.new);
            let holds = |fields| covers(&write.place.within(fields), &write.value);
            let former_id =
                |id: &Value| record.flag(&format!("former:{}", id.as_str().unwrap_or_default()));
            fates.push(
                if self.twins(write).any(|twin| self.was_pruned(twin, records)) {
                    "write that was pruned"
                } else if *record == absent {
                    bail!("the file of this write is gone: {write}");
                } else if holds(record.cell(cell)) || write.value.get("id").is_some_and(former_id) {
                    "write that is present"
                } else if self.was_overwritten(number) {
                    "write that was overwritten"
                } else if conflicts
                    .iter()
                    .any(|lost| lost.path() == path && lost.cell() == cell && holds(lost.lost()))
                {
                    "write that is in a conflict"
                } else if path.starts_with(CONFLICTS)
                    && self
                        .rivals(number)
                        .any(|rival| covers(&record.cell(cell), &rival.value))
                {
                    // Either way the conflict keeps its value, and there is no conflict about a
                    // conflict.
                    "resolution that met its own undoing"
                } else if self.copied.contains(&write.place)
                    && (write.value.is_empty()
                        || self.rivals(number).any(|rival| rival.value.is_empty()))
                {
                    "copied line that met its own removal"
                } else {
                    bail!(
                        "this write was lost silently: {write}; the cell holds {:?}",
                        record.cell(cell)
                    );
                },
            );
        }
        Ok(fates)
    }

    /// A write and those that no clone can tell from it, as when two import one file.
    fn twins(&self, write: &Write) -> impl Iterator<Item = usize> {
        let same = |other: &Write| {
            (&other.place, &other.value, other.stamp) == (&write.place, &write.value, write.stamp)
        };
        (0..self.writes.len()).filter(move |number| same(&self.writes[*number]))
    }

    /// Whether someone who had seen this write pruned its bead. One that returns from a single
    /// pruning must have it.
    fn was_pruned(&self, number: usize, records: &[Change]) -> bool {
        let path = &self.writes[number].place.path;
        let prunings: Vec<_> = self
            .prunings
            .iter()
            .filter(|(folder, _)| path.starts_with(folder))
            .collect();
        let is_gone = |folder| {
            records
                .iter()
                .any(|record| record.path == format!("{folder}{BEAD}") && record.new.is_removed())
        };
        prunings
            .iter()
            .any(|(folder, seen)| seen.contains(&number) && (prunings.len() > 1 || is_gone(folder)))
    }

    /// The other writes to a write's place, but for those that it had seen.
    fn rivals(&self, number: usize) -> impl Iterator<Item = &Write> {
        let write = &self.writes[number];
        let unseen = self
            .writes
            .iter()
            .enumerate()
            .filter(move |(other, _)| *other != number && !write.seen.contains(other));
        unseen
            .map(|(_, other)| other)
            .filter(|other| other.place == write.place)
    }

    /// Two clones can write the same value, and whoever replaces the later of the two has seen
    /// both.
    fn was_overwritten(&self, number: usize) -> bool {
        let write = &self.writes[number];
        self.rivals(number).any(
            |Write {
                 seen,
                 replaced: (value, stamp),
                 ..
             }| {
                seen.contains(&number) || (*stamp >= write.stamp && covers(value, &write.value))
            },
        )
    }
}
