//! Choosing and ordering beads: `list`, `ready` and their relatives.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::RangeInclusive;

use anyhow::Result;

use super::{Row, View};
use crate::cache::{Facet, Hit, Selection};
use crate::graph::Graph;
use crate::model::Surroundings;
use crate::model::field::{Date, Field, Text};
use crate::model::vocabulary::{self, DEFERRED, OPEN};
use crate::model::{Bead, Condition, Key, Time, Traits};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Statuses {
    /// All but the finished, pinned and frozen.
    #[default]
    Unfinished,
    All,
    Only(Vec<String>),
    /// These built-in statuses, and the custom ones that mean the same.
    Like(&'static [&'static str]),
}

#[derive(Clone, Default)]
pub struct Filter {
    pub statuses: Statuses,
    /// Beads with any of these [`Traits`] are left out, unless the filter asks for their type.
    pub hidden: Traits,
    pub all_of: Vec<Facet>,
    /// In each group, one facet must hold the bead.
    pub any_of: Vec<Vec<Facet>>,
    pub none_of: Vec<Facet>,
    /// The priority is in one of these ranges, if there are any.
    pub priorities: Vec<RangeInclusive<i64>>,
    /// Only ids that begin with this.
    pub id_start: String,
    /// The beads of peers too.
    pub peers: bool,
    /// Only these ids.
    pub ids: Vec<String>,
    /// Only these beads.
    pub among: Option<Vec<Key>>,
    /// Only the children of this bead, or with `descendants` everything below it.
    pub parent: Option<String>,
    pub descendants: bool,
    /// Only what no edge holds, whatever its deferral.
    pub unblocked: bool,
    pub conditions: Vec<Condition>,
}

impl Filter {
    /// Every bead that is not deleted.
    pub fn everything() -> Filter {
        Filter { statuses: Statuses::All, ..Filter::default() }
    }

    /// What `list` shows unless told otherwise.
    pub fn listed() -> Filter {
        Filter { hidden: Traits::TEMPLATE | Traits::GATE | Traits::INFRASTRUCTURE, ..Filter::default() }
    }

    pub fn ready() -> Filter {
        Filter::everything().only_ready()
    }

    pub fn only_ready(mut self) -> Filter {
        self.all_of.push(Facet::Ready);
        self.hidden |= Traits::TEMPLATE | Traits::NOT_WORK | Traits::WISP | Traits::PINNED;
        self.descendants = true;
        self
    }

    /// What `blocked` looks among.
    pub fn blockable() -> Filter {
        Filter { descendants: true, hidden: Traits::TEMPLATE, ..Filter::everything() }
    }

    /// Keeps the beads that are in any of these facets. With none, it keeps all.
    pub fn in_any(&mut self, facets: impl IntoIterator<Item = Facet>) {
        let mut facets: Vec<Facet> = facets.into_iter().collect();
        match facets.len() {
            // The index can start from a facet of `all_of`, which is quicker.
            0 | 1 => self.all_of.append(&mut facets),
            _ => self.any_of.push(facets),
        }
    }

    /// Widens a ready filter to what only a deferral holds.
    pub fn and_deferred(mut self) -> Filter {
        self.all_of.retain(|facet| *facet != Facet::Ready);
        Filter { statuses: Statuses::Like(&[OPEN, DEFERRED]), unblocked: true, ..self }
    }

    /// Keeps these types, even ones that are usually hidden.
    pub fn of_types(&mut self, typed: &[impl AsRef<str>]) {
        if !typed.is_empty() {
            self.hidden &= !(Traits::GATE | Traits::INFRASTRUCTURE | Traits::NOT_WORK);
        }
        self.in_any(typed.iter().map(|kind| Facet::Type(vocabulary::issue_type_or_alias(kind.as_ref()))));
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// By priority, then newest first.
    #[default]
    Priority,
    Oldest,
    /// The last two days' beads by priority, then the rest, each oldest first.
    Hybrid,
    Id,
    Created,
    /// Ascending by a text field.
    Text(Field<Text>),
    /// Newest first by a time field.
    Latest(Field<Date>),
}

/// The start of a list, and how long the whole is.
pub struct Listing<T> {
    pub items: Vec<T>,
    pub total: usize,
}

impl<T> Listing<T> {
    pub fn try_map<U>(self, map: impl FnMut(T) -> Result<U>) -> Result<Listing<U>> {
        Ok(Listing { items: self.items.into_iter().map(map).collect::<Result<_>>()?, total: self.total })
    }
}

impl View<'_> {
    fn with_selection<T>(&self, filter: &Filter, run: impl FnOnce(&Selection<'_>) -> Result<T>) -> Result<T> {
        let below_peer =
            filter.parent.as_ref().is_some_and(|parent| self.find(parent).is_ok_and(|bead| bead.peer().is_some()));
        let hidden = if filter.peers || below_peer { filter.hidden } else { filter.hidden | Traits::PEER };
        let categories = self.cache.categories()?;
        let shelves = |status: &str, traits: Traits| {
            !traits.intersects(hidden)
                && match &filter.statuses {
                    Statuses::Unfinished => !self.settings.hides(status),
                    Statuses::All => true,
                    Statuses::Only(statuses) => statuses.iter().any(|wanted| wanted == status),
                    Statuses::Like(statuses) => statuses.contains(&categories.meaning(status)),
                }
        };
        let Filter { all_of, any_of, none_of, priorities, id_start, .. } = filter;
        run(&Selection { all_of, any_of, none_of, priorities, id_start, shelves: &shelves, now: self.now })
    }

    /// The few beads that a filter names outright, if it does.
    fn candidates(&self, filter: &Filter) -> Result<Option<Vec<Key>>> {
        let mut sets: Vec<Vec<Key>> = filter.among.iter().cloned().collect();
        if !filter.ids.is_empty() {
            sets.push(filter.ids.iter().map(|id| self.whole_or_peer_matches(id)).collect::<Result<Vec<_>>>()?.concat());
        }
        if let Some(parent) = &filter.parent {
            let parent = self.find(parent)?.key;
            sets.push(if filter.descendants { self.descendant_keys(parent)? } else { self.child_keys(parent)? });
        }
        Ok(sets.into_iter().reduce(|one, other| {
            let other: HashSet<Key> = other.into_iter().collect();
            one.into_iter().filter(|key| other.contains(key)).collect()
        }))
    }

    /// What the index says of a filter, in an order that the index knows.
    pub(super) fn hits(&self, filter: &Filter, order: Order) -> Result<Vec<Hit>> {
        let mut hits = self.with_selection(filter, |selection| match self.candidates(filter)? {
            Some(keys) => self.cache.select_among(selection, &keys),
            None => self.cache.select(selection, None),
        })?;
        let recent = self.now.plus(-2 * Time::DAY).0.saturating_neg();
        match order {
            Order::Oldest => {
                hits.sort_by(|one, other| (other.age, one.position, &one.id).cmp(&(one.age, other.position, &other.id)))
            }
            Order::Hybrid => hits.sort_by_cached_key(|hit| {
                (if hit.age < recent { hit.priority } else { i64::MAX }, Reverse(hit.age), hit.position, hit.id.clone())
            }),
            Order::Id => hits.sort_by(|one, other| one.id.cmp(&other.id)),
            Order::Created => hits.sort_by_key(|hit| hit.age),
            Order::Priority | Order::Text(_) | Order::Latest(_) => {}
        }
        Ok(hits)
    }

    /// The part of a filter that needs the bead's record.
    pub(super) fn passes(&self, filter: &Filter, bead: &Bead) -> Result<bool> {
        if filter.unblocked && self.cache.node(bead.key)?.is_some_and(|node| node.standing.blocked) {
            return Ok(false);
        }
        filter.conditions.iter().try_fold(true, |all, condition| Ok(all && condition.holds(bead, &InView(self))?))
    }

    /// The first `limit` matches if the index alone can say which they are.
    pub(super) fn first_hits(&self, filter: &Filter, order: Order, limit: usize) -> Result<Option<Vec<Hit>>> {
        if order != Order::Priority || !filter.is_indexed() {
            return Ok(None);
        }
        self.with_selection(filter, |selection| self.cache.select(selection, Some(limit)).map(Some))
    }

    pub fn count(&self, filter: &Filter) -> Result<usize> {
        if filter.is_indexed() {
            return self.with_selection(filter, |selection| self.cache.total(selection));
        }
        Ok(self.select(filter, Order::Priority, false, Some(0))?.total)
    }

    /// Every match, in the default order.
    pub fn matching(&self, filter: &Filter) -> Result<Vec<Bead>> {
        Ok(self.select(filter, Order::Priority, false, None)?.items)
    }

    pub fn select(&self, filter: &Filter, order: Order, reverse: bool, limit: Option<usize>) -> Result<Listing<Bead>> {
        let limit = limit.unwrap_or(usize::MAX);
        if !reverse && let Some(hits) = self.first_hits(filter, order, limit)? {
            let total = if hits.len() < limit { hits.len() } else { self.count(filter)? };
            return Ok(Listing { items: self.beads(hits.iter().map(|hit| hit.key))?, total });
        }
        let keys = self.ranked_keys(filter, order, reverse)?;
        Ok(Listing { items: self.beads(keys.iter().copied().take(limit))?, total: keys.len() })
    }

    /// The key of every match, in order.
    pub fn ranked_keys(&self, filter: &Filter, order: Order, reverse: bool) -> Result<Vec<Key>> {
        // Records are read one at a time and dropped, so that memory follows the answer and not the tracker.
        let needs_record = filter.needs_record() || matches!(order, Order::Text(_) | Order::Latest(_));
        let mut ranked = Vec::new();
        for hit in self.hits(filter, order)? {
            let mut rank = (String::new(), Reverse(None));
            if needs_record {
                let bead = self.cache.known(hit.key)?;
                match order {
                    _ if !self.passes(filter, &bead)? => continue,
                    Order::Text(field) => rank.0 = bead.get(field).to_lowercase(),
                    Order::Latest(field) => rank.1 = Reverse(bead.get(field)),
                    _ => {}
                }
            }
            ranked.push((rank, hit.key));
        }
        ranked.sort_by(|(one, _), (other, _)| one.cmp(other));
        if reverse {
            ranked.reverse();
        }
        Ok(ranked.into_iter().map(|(_, key)| key).collect())
    }

    pub fn rows(&self, beads: Listing<Bead>) -> Result<Listing<Row>> {
        beads.try_map(|bead| self.row(bead))
    }
}

impl Filter {
    /// Whether it narrows by anything but status.
    pub fn asks_about_fields(&self) -> bool {
        !self.is_indexed()
            || !self.priorities.is_empty()
            || !self.any_of.is_empty()
            || !self.id_start.is_empty()
            || [&self.all_of, &self.none_of].iter().any(|facets| !facets.is_empty())
    }

    fn needs_record(&self) -> bool {
        self.unblocked || !self.conditions.is_empty()
    }

    fn is_indexed(&self) -> bool {
        !self.needs_record() && self.ids.is_empty() && self.parent.is_none() && self.among.is_none()
    }
}

/// Answers what a condition asks about a bead's place in the graph.
struct InView<'a>(&'a View<'a>);

impl Surroundings for InView<'_> {
    fn parent_ids(&self, bead: &Bead) -> Result<Vec<String>> {
        self.0.parent_ids(bead)
    }

    fn is_ready(&self, bead: &Bead) -> Result<bool> {
        Ok(self.0.count(&Filter { among: Some(vec![bead.key]), ..Filter::ready() })? > 0)
    }

    fn is_blocked(&self, bead: &Bead) -> Result<bool> {
        Ok(!self.0.blocked(&Filter { among: Some(vec![bead.key]), ..Filter::blockable() })?.is_empty())
    }
}
