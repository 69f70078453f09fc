//! The part of the tracker that each of the board's views shows.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use serde::Serialize;

use super::{Board, Card};
use crate::cache::{Facet, Span};
use crate::graph::Graph as _;
use crate::model::{BeadFlags, BlockingKind, Key, Time};
use crate::tracker::query::filter::{Filter, Order};
use crate::tracker::query::stages::{CONTAINER_TYPES, Stage};
use crate::tracker::query::{lists, waves};

/// The most beads that a graph is chosen from, and the most for which a critical path is sought.
const MOST_DRAWN: usize = 1200;
const MOST_SCHEDULED: usize = 5000;
/// The most points in a line of the burn-up chart.
const MOST_POINTS: usize = 500;
const MOST_HELD: usize = 300;

/// The start of a list, and how long the whole is.
#[derive(Serialize)]
pub struct Cards {
    cards: Vec<Card>,
    total: usize,
}

pub type Columns = BTreeMap<Stage, Cards>;

#[derive(Serialize)]
pub struct Graph {
    cards: Vec<Card>,
    /// How many beads it would have with no limit.
    total: usize,
    /// The ids that a search has found, if there is one.
    found: Option<Vec<String>>,
    critical: Vec<String>,
    /// The id and the title of each epic that it can be narrowed to.
    epics: Vec<[String; 2]>,
}

#[derive(Serialize)]
pub struct Epic {
    card: Card,
    stages: BTreeMap<Stage, usize>,
}

/// Evenly spaced times, in order, out of `total`.
#[derive(Serialize)]
struct Series {
    times: Vec<i64>,
    total: usize,
}

#[derive(Serialize)]
pub struct Progress {
    made: Series,
    done: Series,
    epics: Vec<Epic>,
    more_epics: bool,
    held: Vec<Card>,
}

fn series(mut times: Vec<Time>) -> Series {
    times.sort();
    let step = times.len().div_ceil(MOST_POINTS).max(1);
    Series {
        total: times.len(),
        times: times
            .iter()
            .rev()
            .step_by(step)
            .rev()
            .map(|time| time.0)
            .collect(),
    }
}

impl Board<'_> {
    fn first(&self, keys: &[Key], limit: usize) -> Result<Cards> {
        Ok(Cards {
            cards: self.cards(keys.iter().copied().take(limit))?,
            total: keys.len(),
        })
    }

    fn spans(&self) -> Result<Vec<Span>> {
        self.view
            .cache
            .spans(Board::filter().hidden | BeadFlags::PEER)
    }

    /// Latest first.
    fn finished(&self) -> Result<Vec<Key>> {
        let mut spans = self.spans()?;
        spans.retain(|span| !self.stages.contains_key(&span.key));
        spans.sort_by_key(|span| (Reverse(span.closed), span.key));
        Ok(spans.iter().map(|span| span.key).collect())
    }

    pub fn columns(&self, limit: impl Fn(Stage) -> usize) -> Result<Columns> {
        let mut keys = BTreeMap::from([(Stage::Done, self.finished()?)]);
        for (key, stage) in &self.unfinished {
            keys.entry(*stage).or_default().push(*key);
        }
        keys.iter()
            .map(|(stage, keys)| Ok((*stage, self.first(keys, limit(*stage))?)))
            .collect()
    }

    /// None if the search is empty.
    fn find_if_asked(&self, search: &str) -> Result<Option<Vec<Key>>> {
        (!search.trim().is_empty())
            .then(|| self.find(search))
            .transpose()
    }

    pub fn results(&self, search: &str, limit: usize) -> Result<Cards> {
        self.first(&self.find(search)?, limit)
    }

    /// The first epics that have children and are `wanted`, unfinished ones first.
    pub fn epic_keys(&self, limit: usize, wanted: impl Fn(Key) -> bool) -> Result<Vec<Key>> {
        let (mut hits, mut keys) = (Vec::new(), Vec::new());
        for kind in CONTAINER_TYPES {
            let filter = Filter {
                all_of: vec![Facet::Type(kind.into())],
                ..Board::filter()
            };
            hits.extend(lists::hits(self.view, &filter, Order::Priority)?);
        }
        hits.sort_by_cached_key(|hit| (!self.stages.contains_key(&hit.key), hit.clone()));
        for hit in hits {
            if keys.len() < limit && wanted(hit.key) && !self.view.child_keys(hit.key)?.is_empty() {
                keys.push(hit.key);
            }
        }
        Ok(keys)
    }

    pub fn epic(&self, key: Key) -> Result<Epic> {
        let mut stages = BTreeMap::new();
        for key in self.view.descendant_keys(key)? {
            *stages
                .entry(self.stages.get(&key).copied().unwrap_or(Stage::Done))
                .or_default() += 1;
        }
        Ok(Epic {
            card: self.card(key)?,
            stages,
        })
    }

    /// The longest chain of `waves`, for an epic or for all work. A chain of one says nothing.
    pub fn critical_path(&self, epic: Option<Key>) -> Result<Vec<String>> {
        if epic.is_none() && self.unfinished.len() > MOST_SCHEDULED {
            return Ok(Vec::new());
        }
        let epic = epic.map(|key| self.view.cache.known(key)).transpose()?;
        let path = waves::waves(self.view, &Filter::plan(epic.as_ref()))?.critical;
        Ok(path
            .iter()
            .filter(|_| path.len() > 1)
            .map(|bead| bead.id().to_owned())
            .collect())
    }

    /// An epic, all below it, and what those wait for directly.
    fn scope(&self, epic: Key) -> Result<Vec<Key>> {
        let mut keys = [vec![epic], self.view.descendant_keys(epic)?].concat();
        let mut seen: HashSet<Key> = keys.iter().copied().collect();
        for key in keys.clone() {
            let blockers = self
                .view
                .cache
                .targets(key)?
                .into_iter()
                .filter(|target| target.blocking != BlockingKind::Parent);
            keys.extend(
                blockers
                    .map(|blocker| blocker.key)
                    .filter(|key| seen.insert(*key)),
            );
        }
        Ok(keys)
    }

    /// The first of `starts`, each with the `allowed` beads that edges join it to.
    fn joined(&self, starts: &[Key], allowed: &HashSet<Key>) -> Result<Vec<Key>> {
        let (mut keys, mut seen, mut next) = (Vec::new(), HashSet::new(), 0);
        for start in starts {
            if keys.len() < MOST_DRAWN && allowed.contains(start) && seen.insert(*start) {
                keys.push(*start);
            }
            while let Some(&key) = keys.get(next).filter(|_| keys.len() < MOST_DRAWN) {
                let neighbours = [
                    self.view.cache.targets(key)?,
                    self.view.cache.dependents(key)?,
                ]
                .concat();
                let others = neighbours
                    .iter()
                    .map(|other| other.key)
                    .chain(self.view.child_keys(key)?);
                keys.extend(others.filter(|key| allowed.contains(key) && seen.insert(*key)));
                next += 1;
            }
        }
        keys.truncate(MOST_DRAWN);
        Ok(keys)
    }

    /// Finished beads are drawn if they are asked for, or if there would be nothing else to see.
    pub fn graph(&self, search: &str, epic: Option<Key>, with_finished: bool) -> Result<Graph> {
        let unfinished = || self.unfinished.iter().map(|(key, _)| *key);
        let scope = match epic {
            Some(epic) => self.scope(epic)?,
            None => unfinished().chain(self.finished()?).collect(),
        };
        let mut allowed: HashSet<Key> = scope.iter().copied().collect();
        let found = self.find_if_asked(search)?;
        let mut starts = found.clone().unwrap_or(scope);
        starts.retain(|key| allowed.contains(key));
        if !with_finished && starts.iter().any(|key| self.stages.contains_key(key)) {
            allowed.retain(|key| self.stages.contains_key(key));
            starts.retain(|key| allowed.contains(key));
        }
        let cards = self.arranged(&self.joined(&starts, &allowed)?)?;
        let found = found.map(HashSet::<Key>::from_iter).map(|found| {
            cards
                .iter()
                .filter(|card| found.contains(&card.key))
                .map(|card| card.id.clone())
                .collect()
        });
        let mut epics = self.epic_keys(200, |_| true)?;
        epics.extend(epic.filter(|epic| !epics.contains(epic)));
        Ok(Graph {
            total: starts.len().max(cards.len()),
            cards,
            found,
            critical: self.critical_path(epic)?,
            epics: self
                .view
                .beads(epics)?
                .iter()
                .map(|epic| [epic.id().into(), epic.title().into()])
                .collect(),
        })
    }

    pub fn progress(&self, search: &str, limit: usize) -> Result<Progress> {
        let found = self.find_if_asked(search)?;
        let found: Option<HashSet<Key>> = found.map(HashSet::from_iter);
        let is_found = |key: Key| found.as_ref().is_none_or(|found| found.contains(&key));
        let mut spans = self.spans()?;
        spans.retain(|span| is_found(span.key));
        let is_touched = |epic| {
            is_found(epic)
                || self
                    .view
                    .descendant_keys(epic)
                    .is_ok_and(|below| below.into_iter().any(is_found))
        };
        let epics = self.epic_keys(limit.saturating_add(1), is_touched)?;
        let assigned = Filter {
            all_of: vec![Facet::Assigned],
            ..Filter::pictured()
        };
        let assigned: HashSet<Key> = lists::hits(self.view, &assigned, Order::Priority)?
            .iter()
            .map(|hit| hit.key)
            .collect();
        let mut held: Vec<_> = self
            .unfinished
            .iter()
            .filter(|(key, stage)| {
                is_found(*key) && (*stage == Stage::Active || assigned.contains(key))
            })
            .collect();
        held.sort_by_key(|(_, stage)| *stage != Stage::Active);
        let done = spans
            .iter()
            .filter(|span| !self.stages.contains_key(&span.key));
        Ok(Progress {
            made: series(spans.iter().map(|span| span.created).collect()),
            done: series(
                done.map(|span| span.created.max(span.closed.unwrap_or_default()))
                    .collect(),
            ),
            more_epics: epics.len() > limit,
            epics: epics
                .into_iter()
                .take(limit)
                .map(|key| self.epic(key))
                .collect::<Result<_>>()?,
            held: self.cards(held.iter().map(|(key, _)| *key).take(MOST_HELD))?,
        })
    }
}
