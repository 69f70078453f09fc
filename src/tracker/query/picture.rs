//! The beads as a picture shows them: in drawing order, each with its stage.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::details::{self, Row};
use super::filter::{Filter, Order};
use super::stages::{self, Stage};
use super::{lists, waves};
use crate::graph::layout::{self, Placed};
use crate::graph::{Graph, Neighbour};
use crate::model::{Bead, BeadFlags, BlockingKind, Key};
use crate::tracker::engine::View;
use crate::tracker::engine::view::reach;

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

/// The matches in the order that a drawing prefers: by priority, and then oldest first.
pub fn keys(view: &View<'_>, filter: &Filter) -> Result<Vec<Key>> {
    let mut hits = lists::hits(view, filter, Order::Oldest)?;
    hits.sort_by_key(|hit| hit.priority);
    Ok(hits.iter().map(|hit| hit.key).collect())
}

pub fn picture(view: &View<'_>, filter: &Filter) -> Result<Vec<Card>> {
    let keys = keys(view, filter)?;
    let stages: HashMap<Key, Stage> = stages::unfinished(view, filter)?.into_iter().collect();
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
        Ok(Card {
            row: details::row(view, view.cache.known(place.key)?)?,
            stage: stages.get(&place.key).copied().unwrap_or(Stage::Done),
            critical: critical.contains(&place.key),
            place,
        })
    };
    layout::arrange(view.cache, &keys)?
        .into_iter()
        .map(card)
        .collect()
}
