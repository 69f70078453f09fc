//! The stub that pruning leaves of a bead, and the way back from it.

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

/// The record of a bead's stub. `folder` is the git tree that the bead had.
pub fn of(bead: &Bead, folder: Option<String>, now: Time) -> Record {
    let mut stub = Record::new(bead.record.made);
    stub.init(field::TITLE.name, "");
    for cell in bead.record.cells() {
        if KEPT_CELLS.contains(&cell) || cell.starts_with("former:") {
            let mut fields = bead.record.cell(cell);
            fields.shift_remove(field::CLOSE_REASON.name);
            stub.place(cell, &fields, bead.record.edited(cell));
        }
    }
    for flag in [PRUNED, TOMBSTONE] {
        stub.set(flag, true, now.after(bead.record.stamp(flag)));
    }
    stub.write(field::DELETED_AT, now, now);
    if let Some(tree) = folder {
        stub.set(&format!("{REPLACED}{tree}"), true, now);
    }
    stub
}

pub fn is_stub(record: &Record) -> bool {
    record.read(field::PRUNED)
}

/// The git trees of the folders that a stub replaced.
pub fn replaced_folders(stub: &Record) -> impl Iterator<Item = &str> {
    stub.family(REPLACED).map(|(tree, _)| tree)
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
    whole.rename(stub.id(), now);
    whole
}
