//! How much work waits for a bead.

use std::collections::HashSet;

use anyhow::Result;

use super::lists;
use crate::graph::Graph;
use crate::model::{BlockingKind, Key};
use crate::tracker::engine::View;

/// The count stops here.
const MOST_COUNTED: usize = 1000;

/// The unfinished beads that wait for this one, directly or not, nearest first. Children wait when
/// their parent is held or proposed, but not for its own work, so the caller says whether this
/// bead's own count.
pub fn held_up(view: &View<'_>, key: Key, with_children: bool) -> Result<Vec<Key>> {
    let (mut held, mut seen, mut next) = (vec![key], HashSet::from([key]), 0);
    while let Some(&key) = held.get(next).filter(|_| held.len() <= MOST_COUNTED) {
        let mut waiters = view.cache.dependents(key)?;
        waiters.retain(|waiter| {
            waiter.node.is_pending()
                && ![BlockingKind::Parent, BlockingKind::Conditional].contains(&waiter.blocking)
        });
        held.extend(
            waiters
                .iter()
                .map(|waiter| waiter.key)
                .filter(|key| seen.insert(*key)),
        );
        if next > 0 || with_children {
            held.extend(
                view.pending_children(key)?
                    .into_iter()
                    .filter(|key| seen.insert(*key)),
            );
        }
        next += 1;
    }
    Ok(held.into_iter().skip(1).take(MOST_COUNTED).collect())
}

/// How many beads wait for this one's work, or for an ancestor that it is part of.
pub fn of(view: &View<'_>, key: Key) -> Result<usize> {
    let mut held: HashSet<Key> = HashSet::from_iter(held_up(view, key, false)?);
    for ancestor in lists::ancestor_keys(view, key)? {
        if view
            .cache
            .node(ancestor)?
            .is_some_and(|node| node.is_live())
        {
            held.extend(held_up(view, ancestor, false)?);
        }
    }
    Ok(held.len().min(MOST_COUNTED))
}
