//! The commits of the project that mention a bead.

use anyhow::Result;

use crate::cache::{Citation, Citations};
use crate::model::Bead;
use crate::tracker::engine::View;

/// For each bead, the commits on any branch that mention it, newest first.
pub fn citing<'b>(
    view: &View<'_>,
    beads: impl IntoIterator<Item = &'b Bead>,
) -> Result<Vec<Vec<Citation>>> {
    // A fault in the project's own history is no reason to withhold a bead.
    let index = Citations::current(&view.tracker.stores).unwrap_or_else(|error| {
        view.note(format!(
            "cannot look for commits that cite beads: {error:#}"
        ));
        None
    });
    let of = |bead: &Bead| {
        let mut found = Vec::new();
        for (index, id) in index.iter().flat_map(|index| {
            bead.former_ids()
                .chain([bead.id()])
                .map(move |id| (index, id))
        }) {
            if id == bead.id() || view.keys_named(id)? == [bead.key] {
                found.extend(index.of(id)?);
            }
        }
        found.sort_by(|one, other| (other.date, &one.commit).cmp(&(one.date, &other.commit)));
        found.dedup_by(|one, other| one.commit == other.commit);
        Ok(found)
    };
    beads.into_iter().map(of).collect()
}
