//! Which beads are held or skipped, recomputed only where a change can reach.
//!
//! Both are least fixed points, and imported data can hold loops. So a region is first cleared and
//! then derived again from what lies outside it: a loop can never keep itself held.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::{Graph, Neighbour, Node, Standing};
use crate::model::{BlockingKind, Key, Life, Time};

/// A graph with the standings decided so far laid over it.
struct Draft<'a, G> {
    graph: &'a G,
    standings: HashMap<Key, Standing>,
}

impl<G: Graph> Graph for Draft<'_, G> {
    fn node(&self, key: Key) -> Result<Option<Node>> {
        let drafted = |node: Node| Node {
            standing: *self.standings.get(&key).unwrap_or(&node.standing),
            ..node
        };
        Ok(self.graph.node(key)?.map(drafted))
    }

    fn blocking_from(&self, key: Key) -> Result<Vec<(Key, BlockingKind)>> {
        self.graph.blocking_from(key)
    }

    fn blocking_to(&self, key: Key) -> Result<Vec<(Key, BlockingKind)>> {
        self.graph.blocking_to(key)
    }
}

/// The beads whose facts or edges changed, and the parents that they had before.
#[derive(Default)]
pub struct Change {
    pub beads: Vec<Key>,
    pub former_parents: Vec<Key>,
}

/// The new standing of each bead that the change can reach.
pub fn recompute<G: Graph>(graph: &G, change: &Change) -> Result<HashMap<Key, Standing>> {
    let mut seeds: HashSet<Key> = change.beads.iter().copied().collect();
    for &key in &change.beads {
        seeds.extend(
            graph
                .blocking_to(key)?
                .into_iter()
                .map(|(dependent, _)| dependent),
        );
    }
    let mut draft = Draft {
        graph,
        standings: HashMap::new(),
    };
    let skips_redone = draft.derive_skips(&seeds)?;

    // A child's state matters to whoever waits for its parent's children.
    let mut parents: HashSet<Key> = change.former_parents.iter().copied().collect();
    for &key in change.beads.iter().chain(&skips_redone) {
        parents.extend(
            graph
                .blocking_from(key)?
                .iter()
                .filter(|(_, blocking)| *blocking == BlockingKind::Parent)
                .map(|(parent, _)| parent),
        );
    }
    for parent in parents {
        seeds.extend(graph.waiters(parent)?);
    }
    draft.derive_holds(seeds)?;
    Ok(draft.standings)
}

impl<G: Graph> Draft<'_, G> {
    /// Returns the beads whose skip was cleared or set.
    fn derive_skips(&mut self, seeds: &HashSet<Key>) -> Result<Vec<Key>> {
        let mut redone = Vec::new();
        let mut pending: Vec<Key> = seeds.iter().copied().collect();
        while let Some(key) = pending.pop() {
            if let Some(node) = self.node(key)?.filter(|node| node.standing.skipped) {
                self.standings.insert(
                    key,
                    Standing {
                        skipped: false,
                        ..node.standing
                    },
                );
                redone.push(key);
                pending.extend(
                    self.blocking_to(key)?
                        .into_iter()
                        .map(|(dependent, _)| dependent),
                );
            }
        }
        pending.extend(seeds.iter().chain(&redone));
        while let Some(key) = pending.pop() {
            if let Some(node) = self.node(key)?.filter(Node::is_pending)
                && self.targets(key)?.iter().any(skips)
            {
                self.standings.insert(
                    key,
                    Standing {
                        skipped: true,
                        ..node.standing
                    },
                );
                redone.push(key);
                pending.extend(
                    self.blocking_to(key)?
                        .into_iter()
                        .map(|(dependent, _)| dependent),
                );
            }
        }
        Ok(redone)
    }

    fn derive_holds(&mut self, seeds: HashSet<Key>) -> Result<()> {
        // Holds pass only from a live parent to a live child, so that is how far the region
        // reaches.
        let mut children: HashMap<Key, Vec<Key>> = HashMap::new();
        let mut pending: Vec<Key> = seeds.into_iter().collect();
        while let Some(key) = pending.pop() {
            let Some(node) = self.node(key)?.filter(|_| !children.contains_key(&key)) else {
                continue;
            };
            self.standings.insert(
                key,
                Standing {
                    skipped: node.standing.skipped,
                    ..Standing::default()
                },
            );
            if node.is_live() {
                let live = self
                    .children(key)?
                    .into_iter()
                    .filter(|child| child.node.is_live());
                let live: Vec<Key> = live.map(|child| child.key).collect();
                pending.extend(&live);
                children.insert(key, live);
            }
        }
        for &key in children.keys() {
            let Some(node) = self.node(key)? else {
                continue;
            };
            let mut own = Standing {
                deferred_until: node.facts.deferred_until,
                ..node.standing
            };
            for target in self.targets(key)? {
                match target.blocking {
                    BlockingKind::Parent if target.node.is_live() => {
                        own = inherit(own, target.node.standing)
                    }
                    _ => own.blocked = own.blocked || holds(self, &target)?,
                }
            }
            self.standings.insert(key, own);
        }
        pending.extend(children.keys());
        while let Some(parent) = pending.pop() {
            let from = self.standings[&parent];
            for child in &children[&parent] {
                let standing = self.standings.entry(*child).or_default();
                if *standing != inherit(*standing, from) {
                    *standing = inherit(*standing, from);
                    pending.push(*child);
                }
            }
        }
        Ok(())
    }
}

fn inherit(child: Standing, parent: Standing) -> Standing {
    Standing {
        blocked: child.blocked || parent.blocked,
        deferred_until: child.deferred_until.max(parent.deferred_until),
        skipped: child.skipped,
    }
}

fn skips(target: &Neighbour) -> bool {
    match target.blocking {
        BlockingKind::Conditional => {
            target.node.facts.life == Life::Finished && !target.node.facts.failed
        }
        BlockingKind::Blocks | BlockingKind::Parent => {
            target.node.is_live() && target.node.standing.skipped
        }
        BlockingKind::AllChildren | BlockingKind::AnyChildren => false,
    }
}

/// Whether an edge holds its dependent by itself. A parent only passes on what holds it.
pub fn holds(graph: &impl Graph, target: &Neighbour) -> Result<bool> {
    Ok(match target.blocking {
        BlockingKind::Blocks => target.node.is_live(),
        BlockingKind::Conditional => !target.node.facts.failed,
        BlockingKind::Parent => false,
        BlockingKind::AllChildren | BlockingKind::AnyChildren => {
            let children = graph.children(target.key)?;
            let finished = || {
                children
                    .iter()
                    .any(|child| child.node.facts.life == Life::Finished)
            };
            children.iter().any(|child| child.node.is_pending())
                && !(target.blocking == BlockingKind::AnyChildren && finished())
        }
    })
}

/// One cause of a hold.
#[derive(Clone, Copy, Debug)]
pub struct Hold {
    /// The held bead itself, or the ancestor on which the cause lies.
    pub on: Key,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug)]
pub enum Cause {
    Edge(Neighbour),
    DeferredUntil(Time),
}

/// Everything that holds a bead at `now`, its own causes first.
pub fn explain(graph: &impl Graph, key: Key, now: Time) -> Result<Vec<Hold>> {
    let mut found = Vec::new();
    let mut lineage = vec![key];
    let mut seen = HashSet::from([key]);
    while let Some(on) = lineage.pop() {
        let Some(node) = graph
            .node(on)?
            .filter(|node| node.is_live() && node.standing.held_until() > now)
        else {
            continue;
        };
        for target in graph.targets(on)? {
            if target.blocking == BlockingKind::Parent && seen.insert(target.key) {
                lineage.push(target.key);
            } else if holds(graph, &target)? {
                found.push(Hold {
                    on,
                    cause: Cause::Edge(target),
                });
            }
        }
        if node.facts.deferred_until > now {
            found.push(Hold {
                on,
                cause: Cause::DeferredUntil(node.facts.deferred_until),
            });
        }
    }
    Ok(found)
}
