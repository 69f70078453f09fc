//! Laying an imported record over the bead that is already here, so that nothing newer is
//! overwritten.

use std::collections::BTreeSet;

use crate::model::record::{self, HOLDER_CELL, STATUS_CELL, TOMBSTONE};
use crate::model::{Bead, Record, Time};

pub struct Upsert<'a> {
    new: &'a Bead,
    time: Time,
    /// The bead as it was, if it has been touched since the record's time. Its later cells then
    /// stand.
    touched: Option<Record>,
}

/// `updated_at` to the nanosecond, as bd's older files give it.
fn exact_time(bead: &Bead) -> Option<chrono::DateTime<chrono::FixedOffset>> {
    chrono::DateTime::parse_from_rfc3339(bead.record().text("updated_at")).ok()
}

/// Whether a record that lacks a field leaves it alone. Those with a colon are labels, former ids and
/// bookkeeping that no file holds, but for metadata and the fields that came from a file.
fn is_only_added(field: &str) -> bool {
    match field.split_once(':') {
        Some((family, _)) => !["metadata", "field"].contains(&family),
        None => field == "claim",
    }
}

impl<'a> Upsert<'a> {
    /// None if the record is older than the bead's making, or than a record imported before.
    pub fn new(bead: &Bead, new: &'a Bead, time: Time) -> Option<Upsert<'a>> {
        let current = time > bead.updated()
            || (time == bead.updated()
                && (new.record().is_removed() || exact_time(new) >= exact_time(bead)));
        (current || time > bead.record().made).then(|| Upsert {
            new,
            time,
            touched: (!current).then(|| bead.record().clone()),
        })
    }

    fn may_change(&self, cell: &str) -> bool {
        let Some(here) = &self.touched else {
            return true;
        };
        // A deletion hides every field, so a later edit of any of them outranks it. A label or a
        // comment is no such edit.
        let edited_later = |cell: &&str| {
            *cell != "updated_at" && !cell.starts_with("label:") && here.stamp(cell) > self.time
        };
        here.stamp(cell) <= self.time
            && !(cell == TOMBSTONE && here.cells().iter().any(edited_later))
    }

    /// Returns whether anything in the record was withheld. As in bd, labels are only added.
    pub fn apply(&self, bead: &mut Bead, may_rename: bool) -> bool {
        let Upsert { new, time, .. } = *self;
        let (before, was_deleted) = (bead.record().clone(), bead.record().is_removed());
        if may_rename && self.may_change("id") && !bead.former_ids().any(|id| id == new.id()) {
            bead.rename(new.id(), time);
        }
        if !new.record().is_removed()
            && new.record().get("claim").is_none()
            && self.may_change(HOLDER_CELL)
            && self.may_change(STATUS_CELL)
        {
            // A file from bd knows nothing of claims, so these decide whether ours has ended.
            bead.set_assignee(new.assignee(), time);
            bead.set_status(new.status(), time);
        }
        let fields: BTreeSet<&str> = before
            .fields()
            .chain(new.record().fields())
            .map(|(field, _)| field)
            .collect();
        let mut withheld = false;
        for field in fields {
            let (cell, value) = (record::cell_of(field), new.record().get(field));
            let would_publish =
                bead.private && !new.private && ["ephemeral", "no_history"].contains(&field);
            // bd's tombstones have lost their text, which an undelete should still find.
            let concerned = if new.record().is_removed() {
                cell == TOMBSTONE || field == "updated_at"
            } else {
                !(cell == TOMBSTONE && was_deleted)
            };
            if !concerned
                || field == "id"
                || would_publish
                || (is_only_added(field) && value.is_none())
            {
                continue;
            }
            if self.may_change(cell) && (field != "updated_at" || self.touched.is_none()) {
                bead.record_mut().put(field, value.cloned(), time);
            } else {
                withheld |= field != "updated_at" && before.get(field) != value;
            }
        }
        if *bead.record() != before {
            // The record gives every cell as of its own time, so an older record that is imported
            // later must not change them.
            bead.record_mut().made = bead.record().made.max(time);
        }
        withheld
    }
}
