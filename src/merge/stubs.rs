//! A stub has no text to merge. Against a whole record, it stands or falls as one.

use crate::model::Record;
use crate::model::record::PRUNED;

/// The result if `stub` is one and `whole` is not: the stub, unless `whole` was edited.
pub(super) fn meet(base: Option<&Record>, stub: &Record, whole: &Record) -> Option<Record> {
    if !stub.flag(PRUNED) || whole.flag(PRUNED) {
        return None;
    }
    let was_edited = match base {
        Some(base) => whole != base,
        // The pruner cannot have seen the other's edits, however early their clock puts them.
        None => {
            whole
                .cells()
                .iter()
                .any(|cell| whole.edited(cell).is_some())
                || whole.time("updated_at") > stub.time("updated_at")
        }
    };
    Some(if was_edited {
        outlive(whole, stub)
    } else {
        stub.clone()
    })
}

/// A bead that outlives a stub of itself. Every id that the stub answered to still finds it.
pub fn outlive(whole: &Record, stub: &Record) -> Record {
    let mut record = whole.clone();
    for cell in stub.cells() {
        if cell.starts_with("former:") && record.get(cell).is_none() {
            record.place(cell, &stub.cell(cell), stub.edited(cell));
        }
    }
    if stub.text("id") != whole.text("id") {
        let (winner, loser) = if stub.edited("id") > whole.edited("id") {
            (stub, whole)
        } else {
            (whole, stub)
        };
        record.place("id", &winner.cell("id"), winner.edited("id"));
        record.set(
            &format!("former:{}", loser.text("id")),
            true,
            winner.stamp("id"),
        );
    }
    record
}
