//! Edges that point at an id of this tracker that no bead has.

use anyhow::Result;

use crate::tracker::edit::edges;
use crate::tracker::engine::attachments::NamedEdge;
use crate::tracker::engine::{Tx, View};

/// The edges to ids that would be this tracker's own, but that no bead has.
pub fn find(view: &View<'_>) -> Result<Vec<NamedEdge>> {
    let mut found = Vec::new();
    for bead in view.beads(view.cache.with_loose_edges()?)? {
        for (to, edge) in view.named_edges(&bead, false)? {
            // Another clone's wisp is unknown here too.
            let is_own = to
                .strip_prefix(&format!("{}-", view.prefix()))
                .is_some_and(|rest| !rest.starts_with("wisp-"));
            if is_own && view.cache.id_of(edge.target)?.is_none() {
                found.push(NamedEdge {
                    from: bead.id().to_owned(),
                    to,
                    edge,
                });
            }
        }
    }
    Ok(found)
}

pub fn remove(tx: &mut Tx<'_>) -> Result<Vec<NamedEdge>> {
    let dangling = find(tx)?;
    for edge in &dangling {
        edges::unlink(tx, &mut tx.resolve(&edge.from)?, &edge.to)?;
    }
    Ok(dangling)
}
