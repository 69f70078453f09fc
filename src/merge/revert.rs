//! Taking one change to a record back, cell by cell, as `undo` does.

use std::collections::BTreeSet;

use crate::model::record::{HOLDER_CELL, TOMBSTONE};
use crate::model::{Claim, Random, Record, Time};

/// Who takes a change back, and when.
pub struct Undoing<'a> {
    pub now: Time,
    pub actor: &'a str,
    pub random: &'a Random,
    /// A claim that comes back counts only if the remote accepts it.
    pub confirmed: bool,
    /// The record is a bead's own.
    pub is_bead: bool,
}

/// The cells in which two versions of a record differ. Ids that it once had stay, whatever is
/// undone.
fn differing<'a>(one: &'a Record, other: &'a Record) -> Vec<&'a str> {
    let plain = |record: &Record, cell: &str| {
        let mut fields = record.cell(cell);
        // A claim that has ended is kept only for its generation.
        fields.retain(|field, value| field != "claim" || value["released"] != true);
        fields
    };
    let cells: BTreeSet<&str> = one.cells().union(&other.cells()).copied().collect();
    let counts = |cell: &&str| {
        *cell != "updated_at" && !cell.starts_with("former:") && !cell.starts_with("trailer:")
    };
    cells
        .into_iter()
        .filter(counts)
        .filter(|cell| plain(one, cell) != plain(other, cell))
        .collect()
}

/// The `current` record without the change from `old` to `new`, if that changes it. If later edits
/// have changed the same cells, the error names them.
pub fn revert(
    [old, new]: [Option<&Record>; 2],
    current: Option<Record>,
    undoing: &Undoing<'_>,
) -> Result<Option<Record>, String> {
    let (Some(new), Some(mut record)) = (new, current.clone()) else {
        return Ok(old.cloned().filter(|_| new.is_none() && current.is_none()));
    };
    let later = differing(new, &record)
        .into_iter()
        .map(str::to_owned)
        .collect::<Vec<_>>();
    let Some(old) = old else {
        return match later.as_slice() {
            _ if record.is_removed() => Ok(None),
            [] => {
                record.set(TOMBSTONE, true, undoing.now);
                if undoing.is_bead {
                    record.set("deleted_at", undoing.now, undoing.now);
                    record.set("deleted_by", undoing.actor, undoing.now);
                }
                Ok(Some(record))
            }
            later => Err(later.join(", ")),
        };
    };
    let left = differing(old, &record)
        .into_iter()
        .map(str::to_owned)
        .collect::<Vec<_>>();
    let cells: Vec<&str> = differing(old, new)
        .into_iter()
        .filter(|cell| left.iter().any(|left| left == cell))
        .collect();
    let clashing: Vec<&str> = cells
        .iter()
        .copied()
        .filter(|cell| later.iter().any(|later| later == cell))
        .collect();
    if !clashing.is_empty() {
        return Err(clashing.join(", "));
    }
    for &cell in &cells {
        let (mut fields, claim) = (old.cell(cell), Claim::of(&record));
        if cell == "id" {
            record.set(&format!("former:{}", record.text("id")), true, undoing.now);
        }
        if let Some(claim) = claim.filter(|_| cell == HOLDER_CELL) {
            // Generations never go back, and a claim that has ended returns only as a new one.
            let restored = match Claim::of(old).filter(|old| !old.released) {
                Some(old) if old.nonce == claim.nonce && !claim.released => old,
                Some(old) => Claim {
                    generation: claim.generation.saturating_add(1),
                    nonce: undoing.random.key().to_string(),
                    confirmed: undoing.confirmed,
                    provisional: false,
                    ..old
                },
                None => Claim {
                    released: true,
                    ..claim
                },
            };
            fields.insert("claim".into(), serde_json::json!(restored));
        }
        record.place(cell, &fields, Some(undoing.now.after(record.stamp(cell))));
    }
    Ok((!cells.is_empty()).then_some(record))
}
