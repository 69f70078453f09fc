//! Walking the edges from one bead.

use std::collections::HashSet;

use anyhow::Result;

use super::{details, known};
use crate::model::{Bead, vocabulary};
use crate::model::{Edge, Key};
use crate::tracker::engine::View;
use crate::tracker::engine::view::reach;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// To what the bead depends on.
    Down,
    /// To what depends on it.
    Up,
}

pub struct Branch {
    pub bead: Bead,
    pub depth: usize,
    /// The id of the bead it was reached from, the type of the edge and the way it was followed.
    pub from: Option<(String, String, Direction)>,
    /// There is more beyond the depth limit.
    pub truncated: bool,
    /// No bead here has its id, so `bead` is only a stand-in.
    pub is_outside: bool,
}

/// The root and what it leads to, depth first, each bead once. With `every_path`, a bead is named
/// again wherever it is reached, without what it leads to.
pub fn tree(
    view: &View<'_>,
    root: Bead,
    directions: &[Direction],
    deepest: usize,
    every_path: bool,
) -> Result<Vec<Branch>> {
    let mut seen = HashSet::new();
    let mut found = Vec::new();
    let mut pending = vec![Branch {
        bead: root,
        depth: 0,
        from: None,
        truncated: false,
        is_outside: false,
    }];
    while let Some(mut branch) = pending.pop() {
        if !seen.insert(branch.bead.key) {
            found.extend(every_path.then_some(branch));
            continue;
        }
        let onward = branch
            .from
            .as_ref()
            .map_or(directions.to_vec(), |(.., direction)| vec![*direction]);
        for direction in onward.into_iter().rev() {
            let next = if direction == Direction::Down {
                details::targets(view, &branch.bead)?
            } else {
                details::dependents(view, &branch.bead)?
            };
            for next in next
                .into_iter()
                .rev()
                .filter(|next| next.kind != Edge::RELATES_TO)
            {
                if branch.depth < deepest {
                    let from = Some((branch.bead.id().to_owned(), next.kind, direction));
                    pending.push(Branch {
                        bead: next.bead,
                        depth: branch.depth + 1,
                        from,
                        truncated: false,
                        is_outside: next.is_outside,
                    });
                } else {
                    branch.truncated = true;
                }
            }
        }
        found.push(branch);
    }
    Ok(found)
}

/// Keeps only the beads with a status, and the way to them.
pub fn keep_paths_to(view: &View<'_>, branches: &mut Vec<Branch>, typed: &str) {
    known::note_if_unknown(view, known::status(view, typed));
    let status = vocabulary::status(typed);
    // Read backwards, a depth-first list gives each bead's ancestors as the next ones that are less
    // deep.
    let mut needed_below = 0;
    branches.reverse();
    branches.retain(|branch| {
        let keep = branch.bead.status() == status || branch.depth < needed_below;
        needed_below = if keep { branch.depth } else { needed_below };
        keep
    });
    branches.reverse();
}

/// Some beads and all that replies join them to, oldest first.
pub fn thread(view: &View<'_>, beads: &[Bead]) -> Result<Vec<Bead>> {
    let mut keys: Vec<Key> = beads.iter().map(|bead| bead.key).collect();
    keys.extend(reach(&keys, |key| {
        let edges = [view.cache.edges_to(key)?, view.cache.edges_from(key)?].concat();
        let replies = edges.into_iter().filter(|(_, kind)| kind == "replies-to");
        Ok(replies.map(|(other, _)| other).collect())
    })?);
    let mut thread = Vec::new();
    for key in HashSet::<Key>::from_iter(keys) {
        thread.extend(view.bead(key)?.filter(|bead| !bead.is_deleted()));
    }
    thread.sort_by_key(|bead| (bead.created(), bead.key));
    Ok(thread)
}
