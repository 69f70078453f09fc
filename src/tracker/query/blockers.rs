//! The beads that wait, and the loops among them.

use anyhow::Result;

use super::filter::{Filter, Statuses};
use super::lists;
use crate::cache::Facet;
use crate::graph::cycles;
use crate::model::vocabulary::BLOCKED;
use crate::model::{Bead, Key, field};
use crate::tracker::engine::View;
use crate::tracker::engine::holds::{self, Blocked, Loop};

/// The matching beads that an edge or an ancestor holds, or that have the status `blocked`.
pub fn blocked(view: &View<'_>, filter: &Filter) -> Result<Vec<Blocked>> {
    let mut held = filter.clone();
    held.all_of.push(Facet::Held);
    let mut blocked = Vec::new();
    for bead in lists::matching(view, &held)?
        .into_iter()
        .chain(lists::matching(view, &by_status_alone(filter))?)
    {
        blocked.push(explained(view, bead)?);
    }
    blocked.retain(|held| !held.by.is_empty() || held.bead.status() == BLOCKED);
    blocked.sort_by_key(|held| held.bead.priority());
    Ok(blocked)
}

/// The matches that have the status `blocked`, and that nothing else holds.
pub fn by_status_alone(filter: &Filter) -> Filter {
    let is_wanted = match &filter.statuses {
        Statuses::All | Statuses::Unfinished => true,
        Statuses::Only(statuses) => statuses.iter().any(|status| status == BLOCKED),
        Statuses::Like(statuses) => statuses.contains(&BLOCKED),
    };
    let mut filter = filter.clone();
    filter.statuses = Statuses::Only(Vec::from_iter(is_wanted.then(|| BLOCKED.into())));
    filter.none_of.push(Facet::Held);
    filter
}

/// What holds a bead, its status included.
pub fn explained(view: &View<'_>, bead: Bead) -> Result<Blocked> {
    let mut held = holds::blockers(view, bead)?;
    if held.reasons.is_empty() && held.bead.status() == BLOCKED {
        let is_asking = held.bead.get(field::AWAITS_ANSWER);
        held.reasons.push(
            if is_asking {
                "waits for an answer"
            } else {
                "has the status blocked"
            }
            .into(),
        );
    }
    Ok(held)
}

/// The loops among live beads. They can arrive by import or merge.
pub fn loops(view: &View<'_>) -> Result<Vec<Loop>> {
    let live: Vec<Key> = view.cache.live_with_blocking_edges()?;
    cycles::find(view.cache, &live)?
        .iter()
        .map(|cycle| holds::describe_loop(view, cycle))
        .collect()
}
