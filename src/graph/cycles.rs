//! Finding beads that wait on themselves, by any mix of edge types.
//!
//! An edge does not simply order two beads: a child cannot start until its parent may, yet the
//! parent cannot finish until the child has. So each bead is three moments, and edges order those.

use std::collections::{HashMap, HashSet, VecDeque};

use anyhow::Result;

use super::Graph;
use crate::model::{BlockingKind, Key};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Moment {
    Start(Key),
    ChildrenDone(Key),
    Finish(Key),
}

impl Moment {
    pub(super) fn key(self) -> Key {
        let (Moment::Start(key) | Moment::ChildrenDone(key) | Moment::Finish(key)) = self;
        key
    }

    /// The moment that an edge makes its dependent's start wait for.
    fn awaited(target: Key, blocking: BlockingKind) -> Moment {
        match blocking {
            BlockingKind::Blocks | BlockingKind::Conditional => Moment::Finish(target),
            BlockingKind::Parent => Moment::Start(target),
            BlockingKind::AllChildren | BlockingKind::AnyChildren => Moment::ChildrenDone(target),
        }
    }

    pub(super) fn waits_for(self, graph: &impl Graph, live_only: bool) -> Result<Vec<Moment>> {
        let counts = |other: &&super::Neighbour| {
            // A waiter waits for the children of its target even when that target is finished.
            !live_only
                || other.node.is_live()
                || matches!(
                    other.blocking,
                    BlockingKind::AllChildren | BlockingKind::AnyChildren
                )
        };
        Ok(match self {
            Moment::Start(key) => graph
                .targets(key)?
                .iter()
                .filter(counts)
                .map(|to| Moment::awaited(to.key, to.blocking))
                .collect(),
            Moment::ChildrenDone(key) => graph
                .children(key)?
                .iter()
                .filter(counts)
                .map(|child| Moment::Finish(child.key))
                .collect(),
            Moment::Finish(key) => vec![Moment::Start(key), Moment::ChildrenDone(key)],
        })
    }

    /// The reverse of [`Moment::waits_for`], finished beads included.
    fn awaited_by(self, graph: &impl Graph) -> Result<Vec<Moment>> {
        let key = self.key();
        let mut dependents = graph.dependents(key)?;
        dependents.retain(|dependent| Moment::awaited(key, dependent.blocking) == self);
        let mut found: Vec<Moment> = dependents
            .iter()
            .map(|one| Moment::Start(one.key))
            .collect();
        if self == Moment::Finish(key) {
            let mut parents = graph.targets(key)?;
            parents.retain(|target| target.blocking == BlockingKind::Parent);
            found.extend(
                parents
                    .iter()
                    .map(|parent| Moment::ChildrenDone(parent.key)),
            );
        } else {
            found.push(Moment::Finish(key));
        }
        Ok(found)
    }
}

/// One step of a loop: how a bead waits for the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Blocker,
    Parent,
    ChildrenOf,
    Child,
}

/// Beads in order, each with how it waits for the next. The last waits for the first.
pub type Cycle = Vec<(Key, Step)>;

/// The loop that an edge would close. Finished beads count, since any of them can be reopened.
pub fn closed_by(
    graph: &impl Graph,
    from: Key,
    to: Key,
    blocking: BlockingKind,
) -> Result<Option<Cycle>> {
    let mut arcs = vec![(Moment::Start(from), Moment::awaited(to, blocking))];
    if blocking == BlockingKind::Parent {
        arcs.push((Moment::ChildrenDone(to), Moment::Finish(from)));
    }
    let next = |moment: Moment| {
        let mut next = moment.waits_for(graph, false)?;
        next.extend(
            arcs.iter()
                .filter(|(tail, _)| *tail == moment)
                .map(|(_, head)| *head),
        );
        Ok(next)
    };
    let previous = |moment: Moment| {
        let mut previous = moment.awaited_by(graph)?;
        previous.extend(
            arcs.iter()
                .filter(|(_, head)| *head == moment)
                .map(|(tail, _)| *tail),
        );
        Ok(previous)
    };
    for &(tail, head) in &arcs {
        if leads_to(head, tail, [&next, &previous])?
            && let Some(cycle) = shortest_return(tail, head, &next)?
        {
            return Ok(Some(cycle));
        }
    }
    Ok(None)
}

type Neighbours<'a> = &'a dyn Fn(Moment) -> Result<Vec<Moment>>;

/// Searches from both ends and stops when either runs out, so that adding to a long chain is cheap
/// at either of its ends.
fn leads_to(start: Moment, end: Moment, neighbours: [Neighbours<'_>; 2]) -> Result<bool> {
    // Most forward searches end within this many moments, and a backward step can be a large
    // epic's.
    const HEAD_START: usize = 16;
    let mut seen = [HashSet::from([start]), HashSet::from([end])];
    let mut pending = [vec![start], vec![end]];
    loop {
        let side = usize::from(seen[0].len() > seen[1].len() + HEAD_START);
        let Some(moment) = pending[side].pop() else {
            return Ok(false);
        };
        if seen[1 - side].contains(&moment) {
            return Ok(true);
        }
        for other in neighbours[side](moment)? {
            if seen[side].insert(other) {
                pending[side].push(other);
            }
        }
    }
}

/// The shortest loop that leaves `tail` by way of `head`.
fn shortest_return(
    tail: Moment,
    head: Moment,
    next: &impl Fn(Moment) -> Result<Vec<Moment>>,
) -> Result<Option<Cycle>> {
    let mut came_from = HashMap::from([(head, tail)]);
    let mut queue = VecDeque::from([head]);
    while let Some(moment) = queue.pop_front().filter(|_| !came_from.contains_key(&tail)) {
        for later in next(moment)? {
            came_from.entry(later).or_insert_with(|| {
                queue.push_back(later);
                moment
            });
        }
    }
    let mut cycle = Cycle::new();
    let mut at = tail;
    while let Some(&before) = came_from.get(&at) {
        match (before, at) {
            (Moment::Finish(_), _) => {}
            (Moment::ChildrenDone(_), _) => cycle.push((before.key(), Step::Child)),
            (_, Moment::Start(_)) => cycle.push((before.key(), Step::Parent)),
            (_, Moment::ChildrenDone(_)) => cycle.push((before.key(), Step::ChildrenOf)),
            (_, Moment::Finish(_)) => cycle.push((before.key(), Step::Blocker)),
        }
        at = before;
        if at == tail {
            cycle.reverse();
            return Ok(Some(cycle));
        }
    }
    Ok(None)
}

/// One loop for each strongly connected group of live beads that can be reached from `roots`.
pub fn find(graph: &impl Graph, roots: &[Key]) -> Result<Vec<Cycle>> {
    let mut cycles = Vec::new();
    let mut reported = HashSet::new();
    for knot in knots(graph, roots)? {
        let members: HashSet<Moment> = knot.iter().copied().collect();
        let next = |moment: Moment| -> Result<Vec<Moment>> {
            Ok(moment
                .waits_for(graph, true)?
                .into_iter()
                .filter(|later| members.contains(later))
                .collect())
        };
        let Some(&head) = next(knot[0])?.first() else {
            continue;
        };
        // A loop of parents shows up among the starts and again among the finishes, and is reported
        // once.
        if let Some(cycle) = shortest_return(knot[0], head, &next)?
            && cycle
                .iter()
                .filter(|(key, _)| reported.insert(*key))
                .count()
                > 0
        {
            cycles.push(cycle);
        }
    }
    Ok(cycles)
}

/// Strongly connected components, by Tarjan's method with an explicit stack: chains can be very
/// long.
fn knots(graph: &impl Graph, roots: &[Key]) -> Result<Vec<Vec<Moment>>> {
    const SETTLED: usize = usize::MAX;
    struct Visit {
        position: usize,
        lowest: usize,
        unvisited: Vec<Moment>,
    }
    let mut knots = Vec::new();
    let mut positions: HashMap<Moment, usize> = HashMap::new();
    let mut open: Vec<Moment> = Vec::new();
    let starts = roots.iter().rev().map(|key| Moment::Start(*key)).collect();
    let mut path = vec![Visit {
        position: SETTLED,
        lowest: SETTLED,
        unvisited: starts,
    }];
    while let Some(mut visit) = path.pop() {
        if let Some(moment) = visit.unvisited.pop() {
            let known = positions.get(&moment).copied();
            visit.lowest = visit.lowest.min(known.unwrap_or(SETTLED));
            path.push(visit);
            if known.is_none() {
                positions.insert(moment, open.len());
                path.push(Visit {
                    position: open.len(),
                    lowest: open.len(),
                    unvisited: moment.waits_for(graph, true)?,
                });
                open.push(moment);
            }
        } else if let Some(caller) = path.last_mut() {
            if visit.lowest < visit.position {
                caller.lowest = caller.lowest.min(visit.lowest);
            } else {
                let knot = open.split_off(visit.position);
                positions.extend(knot.iter().map(|moment| (*moment, SETTLED)));
                if knot.len() > 1 || knot[0].waits_for(graph, true)?.contains(&knot[0]) {
                    knots.push(knot);
                }
            }
        }
    }
    Ok(knots)
}
