//! Which of two different values of a cell wins. A side is named by its index.

use std::cmp::Reverse;

use serde_json::Value;

use crate::model::record::{HOLDER_CELL, STATUS_CELL};
use crate::model::{Claim, Life, Object, Record, Time};

/// One side's version of a cell.
pub struct Version<'a> {
    pub record: &'a Record,
    pub fields: Object,
    pub edited: Option<Time>,
    pub stamp: Time,
    /// Against the base or, with none, since the record was made.
    pub changed: bool,
}

impl<'a> Version<'a> {
    pub fn of(record: &'a Record, cell: &str, base: Option<&Record>) -> Version<'a> {
        let (fields, edited) = (record.cell(cell), record.edited(cell));
        let changed = base.map_or(edited.is_some(), |base| {
            edited != base.edited(cell) || fields != base.cell(cell)
        });
        Version {
            record,
            fields,
            edited,
            stamp: record.stamp(cell),
            changed,
        }
    }

    /// Whether a command edited it after the record was made. An import moves the making up to its
    /// own time.
    fn is_own_work(&self) -> bool {
        self.stamp > self.record.made
            && self
                .record
                .time("updated_at")
                .is_none_or(|time| time > self.record.made)
    }

    fn closes(&self) -> bool {
        self.changed && Life::of(self.record.text("status")) == Life::Finished
    }
}

/// The side with the greater `rank`, then the higher stamp, then the greater value.
fn best<R: Ord>(sides: &[Version<'_>; 2], rank: impl Fn(usize) -> R) -> usize {
    let key = |side: usize| {
        (
            rank(side),
            sides[side].stamp,
            Value::from(sides[side].fields.clone()).to_string(),
        )
    };
    usize::from(key(1) > key(0))
}

/// The side to take if only one of them changed the cell.
pub fn uncontested(cell: &str, sides: &[Version<'_>; 2], has_base: bool) -> Option<usize> {
    // A label that one import lacks was not removed by it.
    let silent = |side: &Version<'_>| {
        !has_base
            && !side.changed
            && side.fields.is_empty()
            && ["label:", "former:"]
                .iter()
                .any(|set| cell.starts_with(set))
    };
    (0..2).find(|&side| {
        let (this, other) = (&sides[side], &sides[1 - side]);
        // What an import changed yields to a newer file, as it would have in one clone.
        let prevails = has_base || this.is_own_work() || this.stamp >= other.stamp;
        silent(other) || (this.changed && !other.changed && prevails)
    })
}

pub fn same_claim(one: &Version<'_>, other: &Version<'_>) -> bool {
    let nonce = |side: &Version<'_>| Claim::of(side.record).map(|claim| claim.nonce);
    nonce(one).is_some() && nonce(one) == nonce(other)
}

/// Who has the bead, if both sides changed that and at least one of them by a claim.
pub fn holder_winner(sides: &[Version<'_>; 2]) -> Option<usize> {
    let claims = sides.each_ref().map(|side| Claim::of(side.record));
    if !sides.iter().all(|side| side.changed)
        || sides[0].fields == sides[1].fields
        || claims.iter().all(Option::is_none)
    {
        return None;
    }
    if same_claim(&sides[0], &sides[1]) {
        // A heartbeat does not undo a release. Nor can stamps order heartbeats, since a merge
        // raises the one it keeps.
        let progress = |claim: &Claim| (claim.released, claim.confirmed, claim.expires());
        return Some(best(sides, |side| claims[side].as_ref().map(progress)));
    }
    Some(best(sides, |side| {
        claims[side].as_ref().map(|claim| {
            (
                claim.confirmed && !claim.released,
                claim.generation,
                !claim.released,
                Reverse(Time::parse(&claim.claimed_at)),
            )
        })
    }))
}

/// `holder` is the side whose claim won, for the cells that go with it.
pub fn winner(cell: &str, sides: &[Version<'_>; 2], holder: Option<usize>) -> usize {
    match cell {
        HOLDER_CELL => best(sides, |side| holder == Some(side)),
        STATUS_CELL if holder.is_some() || sides.iter().all(|side| side.changed) => {
            best(sides, |side| (sides[side].closes(), holder == Some(side)))
        }
        "updated_at" => best(sides, |side| sides[side].record.time(cell)),
        _ => best(sides, |_| ()),
    }
}
