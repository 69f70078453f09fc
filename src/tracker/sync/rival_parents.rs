//! Two clones that put one bead under different parents. Each edge is a record of its own, so no
//! cell contests.

use anyhow::Result;

use super::tree_merge::Merger;
use crate::merge::Merged;
use crate::model::record::TOMBSTONE;
use crate::model::{Edge, Key, Loss, Object, field};
use crate::store::layout::{EDGE, FileId};
use crate::store::{Difference, Side};
use crate::tracker::engine::Tx;

/// The reason on the tombstone of the edge that loses.
pub const MOVED_ELSEWHERE: &str = "another clone chose another parent";

fn parent_edge(bytes: &[u8]) -> Option<Edge> {
    Edge::parse(bytes)
        .ok()
        .filter(|edge| edge.kind() == Edge::PARENT && !edge.record.is_removed())
}

/// If the merge has left a bead with two parents, one from each side, keeps the later. The other
/// becomes a conflict. `differences` are those in the bead's folder.
pub fn keep_one(
    merger: &mut Merger<'_>,
    tx: &mut Tx<'_>,
    key: Key,
    differences: &[Difference],
) -> Result<()> {
    let mut only_in = [Vec::new(), Vec::new()];
    for difference in differences {
        let Some(file) = FileId::at(&difference.path).filter(|file| file.name.starts_with(EDGE))
        else {
            continue;
        };
        let is_parent = |entry| {
            anyhow::Ok(
                merger
                    .objects
                    .contents(entry)?
                    .is_some_and(|bytes| parent_edge(&bytes).is_some()),
            )
        };
        match (is_parent(difference.old)?, is_parent(difference.new)?) {
            (true, false) => only_in[0].push(file.name),
            (false, true) => only_in[1].push(file.name),
            _ => {}
        }
    }
    if only_in.iter().any(|names| names.len() != 1) {
        return Ok(());
    }
    let files = tx.cache.files(Side::Shared, key.as_str(), EDGE)?;
    let parents: Vec<(String, Edge)> = files
        .into_iter()
        .filter_map(|(name, bytes)| Some((name, parent_edge(&bytes)?)))
        .collect();
    let are_the_rivals = parents.len() == 2
        && parents
            .iter()
            .all(|(name, _)| only_in.iter().any(|names| names.contains(name)));
    let earlier = parents
        .into_iter()
        .min_by_key(|(name, edge)| (edge.record.stamp(TOMBSTONE), name.clone()));
    let Some((name, Edge { mut record, .. })) = earlier.filter(|_| are_the_rivals) else {
        return Ok(());
    };
    let stamp = record.stamp(TOMBSTONE);
    // The stamp comes from the record alone, so that both clones write the same bytes.
    record.remove(stamp);
    record.write(field::DELETE_REASON, MOVED_ELSEWHERE, stamp);
    let losses = vec![Loss {
        cell: TOMBSTONE.into(),
        fields: Object::new(),
        stamp,
    }];
    merger.store(
        tx,
        &FileId::new(key.as_str(), name),
        &Merged { record, losses },
    )
}
