//! The beads that wait, and the loops among them.

use anyhow::Result;

use super::filter::Filter;
use super::lists;
use crate::cache::Facet;
use crate::graph::cycles;
use crate::model::Key;
use crate::tracker::engine::View;
use crate::tracker::engine::holds::{self, Blocked, Loop};

/// The matching beads that an edge or an ancestor holds.
pub fn blocked(view: &View<'_>, filter: &Filter) -> Result<Vec<Blocked>> {
    let mut filter = filter.clone();
    filter.all_of.push(Facet::Held);
    let mut blocked = lists::matching(view, &filter)?
        .into_iter()
        .map(|bead| holds::blockers(view, bead))
        .collect::<Result<Vec<_>>>()?;
    blocked.retain(|held| !held.by.is_empty());
    Ok(blocked)
}

/// The loops among live beads. They can arrive by import or merge.
pub fn loops(view: &View<'_>) -> Result<Vec<Loop>> {
    let live: Vec<Key> = view.cache.live_with_blocking_edges()?;
    cycles::find(view.cache, &live)?
        .iter()
        .map(|cycle| holds::describe_loop(view, cycle))
        .collect()
}
