//! How the beads differ between two states.

use anyhow::Result;

use super::differences::FieldChange;
use super::revisions;
use super::versions::{bead_at, changes};
use crate::model::Bead;
use crate::store::ObjectId;
use crate::tracker::engine::{Tracker, View};

/// One bead in two states.
pub struct Compared {
    pub old: Option<Bead>,
    pub new: Option<Bead>,
    pub changes: Vec<FieldChange>,
}

/// The beads that differ between two revisions or dates.
pub fn diff(tracker: &Tracker, from: &str, to: &str) -> Result<Vec<Compared>> {
    let ((from, start), (to, _)) = (
        revisions::revision_or_start(tracker, from)?,
        revisions::revision(tracker, to)?,
    );
    if from.is_none() {
        tracker.note(format!(
            "the tracker's history begins after {start}, so every bead counts as added"
        ));
    }
    tracker.read(|view| compare(view, from, to))
}

/// The beads that differ between two commits. One that is deleted counts as absent.
fn compare(view: &View<'_>, from: Option<ObjectId>, to: ObjectId) -> Result<Vec<Compared>> {
    let (objects, mut found) = (view.tracker.stores.shared().repo.objects(), Vec::new());
    for key in objects.changed_keys([objects.tree_of(from)?, objects.tree_of(Some(to))?])? {
        let at = |commit| {
            anyhow::Ok(bead_at(&objects, commit, key, false)?.filter(|bead| !bead.is_deleted()))
        };
        let one = Compared {
            old: at(from)?,
            new: at(Some(to))?,
            changes: changes(&objects, [from, Some(to)], key)?,
        };
        if !one.id().is_empty() && !one.changes.is_empty() {
            found.push(one);
        }
    }
    found.sort_by(|one, other| one.id().cmp(other.id()));
    Ok(found)
}

impl Compared {
    pub fn id(&self) -> &str {
        self.new.as_ref().or(self.old.as_ref()).map_or("", Bead::id)
    }
}
