//! The beads as a picture shows them: in drawing order, each with its stage.

use std::collections::HashSet;

use anyhow::Result;

use super::details::{self, Row};
use super::filter::{Filter, Order};
use super::{lists, waves};
use crate::graph::layout::{self, Placed};
use crate::graph::{Graph, Neighbour};
use crate::model::vocabulary::{FAILED, IN_PROGRESS};
use crate::model::{Bead, BeadFlags, BlockingKind, Category, Key};
use crate::tracker::engine::View;
use crate::tracker::engine::view::reach;

/// Where a bead stands, from its status and the graph together.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Ready,
    Active,
    Blocked,
    /// Deferred, proposed, pinned, skipped, a gate, or of a status that says nothing more.
    Parked,
    Done,
}

pub struct Card {
    pub row: Row,
    pub stage: Stage,
    /// It is on the longest chain of unfinished work.
    pub critical: bool,
    pub place: Placed,
}

/// A bead and all below it, with whatever those wait for and whatever waits for them, at any
/// remove.
pub fn surroundings(view: &View<'_>, root: &Bead) -> Result<Filter> {
    let mut keys = [vec![root.key], view.descendant_keys(root.key)?].concat();
    let waits = |all: Vec<Neighbour>| {
        all.iter()
            .filter(|one| one.blocking != BlockingKind::Parent)
            .map(|one| one.key)
            .collect()
    };
    let before = reach(&keys, |key| view.cache.targets(key).map(waits))?;
    let after = reach(&keys, |key| view.cache.dependents(key).map(waits))?;
    keys.extend(before.into_iter().chain(after));
    Ok(Filter {
        among: Some(keys),
        peers: true,
        ..Filter::everything()
    })
}

pub fn picture(view: &View<'_>, filter: &Filter) -> Result<Vec<Card>> {
    let mut hits = lists::hits(view, filter, Order::Oldest)?;
    hits.sort_by_key(|hit| hit.priority);
    let keys: Vec<Key> = hits.iter().map(|hit| hit.key).collect();
    let mut ready = filter.clone().only_ready();
    ready.hidden &= filter.hidden | !BeadFlags::WISP;
    let ready: HashSet<Key> = lists::ranked_keys(view, &ready, Order::Priority, false)?
        .into_iter()
        .collect();
    let work = Filter {
        hidden: filter.hidden | BeadFlags::NOT_WORK | BeadFlags::PINNED,
        ..filter.clone()
    };
    let critical = waves::waves(view, &work)?.critical;
    // A chain of one says nothing.
    let critical: HashSet<Key> = critical
        .iter()
        .map(|bead| bead.key)
        .filter(|_| critical.len() > 1)
        .collect();

    let card = |place: Placed| {
        let row = details::row(view, view.cache.known(place.key)?)?;
        let is_skipped = view
            .cache
            .node(place.key)?
            .is_some_and(|node| node.standing.skipped);
        let stage = match row.bead.status() {
            _ if row.bead.is_finished() => Stage::Done,
            _ if ready.contains(&place.key) => Stage::Ready,
            IN_PROGRESS | "hooked" => Stage::Active,
            FAILED | "blocked" => Stage::Blocked,
            _ if row.blocked && !is_skipped => Stage::Blocked,
            _ if row.bead.custom_category() == Some(Category::Wip) => Stage::Active,
            _ => Stage::Parked,
        };
        Ok(Card {
            row,
            stage,
            critical: critical.contains(&place.key),
            place,
        })
    };
    layout::arrange(view.cache, &keys)?
        .into_iter()
        .map(card)
        .collect()
}
