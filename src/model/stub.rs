//! The stub that a squash leaves of a pruned bead, and the way back from it. Version 1.0.0 writes
//! one as it prunes.

use serde_json::Value;

use super::Loss;
use super::record::{PRUNED, STATUS_CELL, TOMBSTONE};
use super::{Bead, Object, Record, Time, field};

/// What a stub keeps: the little that every line of an export must have.
const KEPT_CELLS: &[&str] = &[
    "id",
    STATUS_CELL,
    "priority",
    "issue_type",
    "created_at",
    "updated_at",
];
/// The start of a stub's field that names the tree of the folder it replaced. Two stubs that merge
/// have both.
const REPLACED: &str = "replaced:";

/// The cell that a conflict names when a bead has outlived its stub without all that the stub
/// replaced.
pub const DROPPED: &str = "dropped";

/// A folder that a stub replaced, as git tree ids.
pub struct Replaced {
    pub tree: String,
    /// The same folder as it would be without the mark of its pruning, if that differs.
    pub unmarked: Option<String>,
}

/// A pruned bead's record without the mark.
pub fn unmarked(bead: &Bead) -> Record {
    let mut record = bead.record.clone();
    record.place(field::PRUNED_CLOSE.name, &Object::new(), None);
    record
}

/// The record of a bead's stub.
pub fn of(bead: &Bead, folder: Replaced, now: Time) -> Record {
    let mut stub = Record::new(bead.record.made);
    stub.init(field::TITLE.name, "");
    for cell in bead.record.cells() {
        if KEPT_CELLS.contains(&cell) || cell.starts_with("former:") {
            let mut fields = bead.record.cell(cell);
            fields.shift_remove(field::CLOSE_REASON.name);
            stub.place(cell, &fields, bead.record.edited(cell));
        }
    }
    if bead.has_failed() {
        stub.init(field::CLOSE_REASON.name, "failed");
    }
    for flag in [PRUNED, TOMBSTONE] {
        stub.set(flag, true, now.after(bead.record.stamp(flag)));
    }
    stub.write(field::DELETED_AT, now, now);
    stub.set(
        &format!("{REPLACED}{}", folder.tree),
        folder.unmarked.map_or(Value::Bool(true), Value::String),
        now,
    );
    stub
}

pub fn is_stub(record: &Record) -> bool {
    record.read(field::PRUNED)
}

pub fn replaced_folders(stub: &Record) -> Vec<Replaced> {
    let folder = |(tree, value): (&str, &Value)| Replaced {
        tree: tree.to_owned(),
        unmarked: value.as_str().map(str::to_owned),
    };
    stub.family(REPLACED).map(folder).collect()
}

/// What a bead lacks when it outlives a stub, and the folder that the stub replaced is gone.
pub fn loss(stub: &Record, folder: &Replaced) -> Loss {
    let text = format!(
        "edits from before it was pruned, if any; the backup of the squash has them in the git tree {}",
        folder.tree
    );
    Loss {
        cell: DROPPED.to_owned(),
        fields: Object::from_iter([(DROPPED.to_owned(), text.into())]),
        stamp: stub.stamp(&format!("{REPLACED}{}", folder.tree)),
    }
}

/// The bead as it was before its pruning, under the id that the stub has now.
pub fn restore(stub: &Bead, mut whole: Bead, now: Time) -> Bead {
    for flag in [PRUNED, TOMBSTONE] {
        whole.record.place(
            flag,
            &Object::new(),
            Some(now.after(stub.record.stamp(flag))),
        );
    }
    whole.clear(field::PRUNED_CLOSE, now);
    for id in stub
        .former_ids()
        .filter(|id| *id != whole.id())
        .collect::<Vec<_>>()
    {
        whole.record.set(&format!("former:{id}"), true, now);
    }
    whole.rename(stub.id(), now);
    whole
}
