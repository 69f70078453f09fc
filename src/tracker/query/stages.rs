//! Where beads stand, from their statuses and the graph together.

use std::collections::HashSet;

use anyhow::Result;

use super::filter::{Filter, Order, Statuses};
use super::known;
use super::lists::{self, Listing};
use crate::cache::Facet;
use crate::graph::Graph;
use crate::model::vocabulary::{BLOCKED, FAILED, IN_PROGRESS};
use crate::model::{Bead, BeadFlags, Category, Key, Life};
use crate::tracker::engine::View;

/// The types of bead that stand for the work below them.
pub const CONTAINER_TYPES: [&str; 2] = ["epic", "molecule"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Ready,
    Active,
    Blocked,
    /// Deferred, proposed, pinned, skipped, a gate, or of a status that says nothing more.
    Parked,
    /// An epic that nothing holds, and whose work is that of its unfinished children.
    Container,
    Done,
}

/// What `ready` lists, in two parts.
pub struct Unheld {
    pub startable: Listing<Bead>,
    pub containers: Listing<Bead>,
}

/// The containers among a filter's matches.
fn containers(view: &View<'_>, ready: &Filter) -> Result<Vec<Key>> {
    let mut keys = Vec::new();
    for kind in CONTAINER_TYPES {
        let mut filter = ready.clone();
        filter.all_of.push(Facet::Type(kind.into()));
        for hit in lists::hits(view, &filter, Order::Priority)? {
            if !view.pending_children(hit.key)?.is_empty() {
                keys.push(hit.key);
            }
        }
    }
    Ok(keys)
}

pub fn unheld(view: &View<'_>, limit: usize) -> Result<Unheld> {
    let ready = Filter::ready();
    let containers = containers(view, &ready)?;
    let hits = lists::first_hits(
        view,
        &ready,
        Order::Priority,
        limit.saturating_add(containers.len()),
    )?;
    let keys = hits.into_iter().flatten().map(|hit| hit.key);
    Ok(Unheld {
        startable: Listing {
            items: view.beads(keys.filter(|key| !containers.contains(key)).take(limit))?,
            total: lists::count(view, &ready)?.saturating_sub(containers.len()),
        },
        containers: Listing {
            items: view.beads(containers.iter().copied().take(limit))?,
            total: containers.len(),
        },
    })
}

/// The matches that are not done, whatever statuses the filter names, in order of priority. No
/// record is read.
pub fn unfinished(view: &View<'_>, filter: &Filter) -> Result<Vec<(Key, Stage)>> {
    let (categories, mut statuses) = (view.cache.categories()?, known::statuses_in_use(view)?);
    statuses.retain(|status| Life::of(categories.meaning(status)) != Life::Finished);
    let filter = Filter {
        statuses: Statuses::Only(statuses.clone()),
        ..filter.clone()
    };
    let keys = |filter: &Filter| {
        anyhow::Ok(
            lists::hits(view, filter, Order::Priority)?
                .iter()
                .map(|hit| hit.key)
                .collect::<HashSet<_>>(),
        )
    };
    let (mut ready, mut held) = (filter.clone().only_ready(), filter.clone());
    ready.hidden &= filter.hidden | !BeadFlags::WISP;
    held.all_of.push(Facet::Held);
    let containers: HashSet<Key> = containers(view, &ready)?.into_iter().collect();
    let (ready, held, mut staged) = (keys(&ready)?, keys(&held)?, Vec::new());
    let is_blocked = |key| {
        let node = held
            .contains(&key)
            .then(|| view.cache.node(key))
            .transpose()?
            .flatten();
        anyhow::Ok(node.is_some_and(|node| node.standing.blocked && !node.standing.skipped))
    };
    for status in statuses {
        let own = Filter {
            statuses: Statuses::Only(vec![status.clone()]),
            ..filter.clone()
        };
        for hit in lists::hits(view, &own, Order::Priority)? {
            let stage = match status.as_str() {
                _ if containers.contains(&hit.key) => Stage::Container,
                _ if ready.contains(&hit.key) => Stage::Ready,
                IN_PROGRESS | "hooked" => Stage::Active,
                FAILED | BLOCKED => Stage::Blocked,
                _ if is_blocked(hit.key)? => Stage::Blocked,
                _ if categories.of(&status) == Some(Category::Wip) => Stage::Active,
                _ => Stage::Parked,
            };
            staged.push((hit, stage));
        }
    }
    staged.sort();
    Ok(staged
        .into_iter()
        .map(|(hit, stage)| (hit.key, stage))
        .collect())
}
