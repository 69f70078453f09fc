//! Finding and ordering the beads that match a filter.

use std::cmp::Reverse;
use std::collections::HashSet;

use anyhow::Result;

use super::filter::{Filter, Order, Statuses};
use super::{blockers, impact};
use crate::cache::{Hit, Named, Selection};
use crate::graph::Graph;
use crate::model::{Bead, BeadFlags, BlockingKind, Edge, Key, Surroundings, Time};
use crate::tracker::engine::view::reach;
use crate::tracker::engine::{View, resolving};

/// The start of a list, and how long the whole is.
pub struct Listing<T> {
    pub items: Vec<T>,
    pub total: usize,
}

impl<T> Listing<T> {
    pub fn try_map<U>(self, map: impl FnMut(T) -> Result<U>) -> Result<Listing<U>> {
        Ok(Listing {
            items: self.items.into_iter().map(map).collect::<Result<_>>()?,
            total: self.total,
        })
    }
}

fn with_selection<T>(
    view: &View<'_>,
    filter: &Filter,
    run: impl FnOnce(&Selection<'_>) -> Result<T>,
) -> Result<T> {
    let below_peer = filter
        .parent
        .as_ref()
        .is_some_and(|parent| view.find(parent).is_ok_and(|bead| bead.peer().is_some()));
    let hidden = if filter.peers || below_peer {
        filter.hidden
    } else {
        filter.hidden | BeadFlags::PEER
    };
    let categories = view.cache.categories()?;
    let partitions = |status: &str, flags: BeadFlags| {
        !flags.intersects(hidden)
            && match &filter.statuses {
                Statuses::Unfinished => !view.settings.hides(status),
                Statuses::All => true,
                Statuses::Only(statuses) => statuses.iter().any(|wanted| wanted == status),
                Statuses::Like(statuses) => statuses.contains(&categories.meaning(status)),
            }
    };
    let Filter {
        all_of,
        any_of,
        none_of,
        priorities,
        id_start,
        ..
    } = filter;
    run(&Selection {
        all_of,
        any_of,
        none_of,
        priorities,
        id_start,
        partitions: &partitions,
        now: view.now,
    })
}

/// The few beads that a filter names outright, if it does.
fn candidates(view: &View<'_>, filter: &Filter) -> Result<Option<Vec<Key>>> {
    let mut sets: Vec<Vec<Key>> = filter.among.iter().cloned().collect();
    if !filter.ids.is_empty() {
        sets.push(
            filter
                .ids
                .iter()
                .map(|id| resolving::whole_or_peer_matches(view, id))
                .collect::<Result<Vec<_>>>()?
                .concat(),
        );
    }
    if let Some(parent) = &filter.parent {
        let parent = view.find(parent)?.key;
        sets.push(if filter.descendants {
            view.descendant_keys(parent)?
        } else {
            view.child_keys(parent)?
        });
    }
    Ok(sets.into_iter().reduce(|one, other| {
        let other: HashSet<Key> = other.into_iter().collect();
        one.into_iter().filter(|key| other.contains(key)).collect()
    }))
}

/// What the index says of a filter, in an order that the index knows.
pub fn hits(view: &View<'_>, filter: &Filter, order: Order) -> Result<Vec<Hit>> {
    let mut hits = with_selection(view, filter, |selection| match candidates(view, filter)? {
        Some(keys) => view.cache.select_among(selection, &keys),
        None => view.cache.select(selection, None),
    })?;
    let recent = view.now.plus(-2 * Time::DAY).0.saturating_neg();
    match order {
        Order::Oldest => {
            hits.sort_by(|one, other| {
                (other.age, one.position, &one.id).cmp(&(one.age, other.position, &other.id))
            });
        }
        Order::Hybrid => hits.sort_by_cached_key(|hit| {
            (
                if hit.age < recent {
                    hit.priority
                } else {
                    i64::MAX
                },
                Reverse(hit.age),
                hit.position,
                hit.id.clone(),
            )
        }),
        Order::Impact => {
            let counted = hits
                .into_iter()
                .map(|hit| Ok((impact::of(view, hit.key)?, hit)));
            let mut counted = counted.collect::<Result<Vec<_>>>()?;
            counted.sort_by_key(|(count, _)| Reverse(*count));
            hits = counted.into_iter().map(|(_, hit)| hit).collect();
        }
        Order::Id => hits.sort_by(|one, other| one.id.cmp(&other.id)),
        Order::Created => hits.sort_by_key(|hit| hit.age),
        Order::Priority | Order::Text(_) | Order::Latest(_) => {}
    }
    Ok(hits)
}

/// The part of a filter that needs the bead's record.
pub fn passes(view: &View<'_>, filter: &Filter, bead: &Bead) -> Result<bool> {
    if filter.unblocked
        && view
            .cache
            .node(bead.key)?
            .is_some_and(|node| node.standing.blocked)
    {
        return Ok(false);
    }
    filter.conditions.iter().try_fold(true, |all, condition| {
        Ok(all && condition.holds(bead, &InView(view))?)
    })
}

/// The first `limit` matches if the index alone can say which they are.
pub fn first_hits(
    view: &View<'_>,
    filter: &Filter,
    order: Order,
    limit: usize,
) -> Result<Option<Vec<Hit>>> {
    if order != Order::Priority || !filter.is_indexed() {
        return Ok(None);
    }
    with_selection(view, filter, |selection| {
        view.cache.select(selection, Some(limit)).map(Some)
    })
}

pub fn count(view: &View<'_>, filter: &Filter) -> Result<usize> {
    if filter.is_indexed() {
        return with_selection(view, filter, |selection| view.cache.total(selection));
    }
    Ok(select(view, filter, Order::Priority, false, Some(0))?.total)
}

/// Every match, in the default order.
pub fn matching(view: &View<'_>, filter: &Filter) -> Result<Vec<Bead>> {
    Ok(select(view, filter, Order::Priority, false, None)?.items)
}

pub fn select(
    view: &View<'_>,
    filter: &Filter,
    order: Order,
    reverse: bool,
    limit: Option<usize>,
) -> Result<Listing<Bead>> {
    select_keys(view, filter, order, reverse, limit)?.try_map(|key| view.cache.known(key))
}

pub(super) fn select_keys(
    view: &View<'_>,
    filter: &Filter,
    order: Order,
    reverse: bool,
    limit: Option<usize>,
) -> Result<Listing<Key>> {
    let limit = limit.unwrap_or(usize::MAX);
    if !reverse && let Some(hits) = first_hits(view, filter, order, limit)? {
        let total = if hits.len() < limit {
            hits.len()
        } else {
            count(view, filter)?
        };
        return Ok(Listing {
            items: hits.iter().map(|hit| hit.key).collect(),
            total,
        });
    }
    let keys = ranked_keys(view, filter, order, reverse)?;
    Ok(Listing {
        items: keys.iter().copied().take(limit).collect(),
        total: keys.len(),
    })
}

/// The key of every match, in order.
pub fn ranked_keys(
    view: &View<'_>,
    filter: &Filter,
    order: Order,
    reverse: bool,
) -> Result<Vec<Key>> {
    // Records are read one at a time and dropped, so that memory follows the answer and not the
    // tracker.
    let needs_record = filter.needs_record() || matches!(order, Order::Text(_) | Order::Latest(_));
    let mut ranked = Vec::new();
    for hit in hits(view, filter, order)? {
        let mut rank = (String::new(), Reverse(None));
        if needs_record {
            let bead = view.cache.known(hit.key)?;
            match order {
                _ if !passes(view, filter, &bead)? => continue,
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

/// Those of `keys` that match a filter.
pub fn matching_among(
    view: &View<'_>,
    filter: &Filter,
    keys: impl IntoIterator<Item = Key>,
) -> Result<HashSet<Key>> {
    let among = Filter {
        among: Some(Vec::from_iter(keys)),
        ..filter.clone()
    };
    Ok(HashSet::from_iter(ranked_keys(
        view,
        &among,
        Order::Priority,
        false,
    )?))
}

/// Answers what a condition asks about a bead's place in the graph.
struct InView<'a>(&'a View<'a>);

impl Surroundings for InView<'_> {
    fn parent_ids(&self, bead: &Bead) -> Result<Vec<String>> {
        parent_ids(self.0, bead)
    }

    fn is_ready(&self, bead: &Bead) -> Result<bool> {
        Ok(count(
            self.0,
            &Filter {
                among: Some(vec![bead.key]),
                ..Filter::ready()
            },
        )? > 0)
    }

    fn is_blocked(&self, bead: &Bead) -> Result<bool> {
        Ok(!blockers::blocked(
            self.0,
            &Filter {
                among: Some(vec![bead.key]),
                ..Filter::blockable()
            },
        )?
        .is_empty())
    }
}

/// The key of every bead, deleted ones included, in order of id.
pub fn all_keys(view: &View<'_>) -> Result<Vec<Key>> {
    Ok(view
        .cache
        .names_from(Named::Id, "", usize::MAX)?
        .into_iter()
        .map(|(_, key)| key)
        .collect())
}

pub fn parent_ids(view: &View<'_>, bead: &Bead) -> Result<Vec<String>> {
    Ok(view
        .named_edges(bead, false)?
        .into_iter()
        .filter(|(_, edge)| edge.kind() == Edge::PARENT)
        .map(|(id, _)| id)
        .collect())
}

/// Nearest first.
pub fn ancestor_keys(view: &View<'_>, key: Key) -> Result<Vec<Key>> {
    let parents = |key| {
        Ok(view
            .cache
            .targets(key)?
            .iter()
            .filter(|to| to.blocking == BlockingKind::Parent)
            .map(|to| to.key)
            .collect())
    };
    reach(&[key], parents)
}
