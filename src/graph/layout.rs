//! An order in which to draw beads: each after all that comes before it.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::Graph;
use crate::model::{BlockingKind, Key};

/// A bead in a drawing.
pub struct Placed {
    pub key: Key,
    /// The places of what it waits for, its children among them. All are earlier, so an edge that
    /// closes a loop is left out.
    pub after: Vec<usize>,
    /// The length of the longest chain before it.
    pub layer: usize,
    /// Beads that no edges join are in different groups. A group's beads are next to each other.
    pub group: usize,
}

/// What comes directly before each bead. A child that a sibling waits for reaches its parent
/// through that sibling.
fn earlier(graph: &impl Graph, keys: &[Key]) -> Result<Vec<Vec<usize>>> {
    let index: HashMap<Key, usize> = keys.iter().copied().zip(0..).collect();
    let (mut blockers, mut children) = (vec![Vec::new(); keys.len()], vec![Vec::new(); keys.len()]);
    for (at, key) in keys.iter().enumerate() {
        for (target, blocking) in graph
            .targets(*key)?
            .iter()
            .filter_map(|target| Some((*index.get(&target.key)?, target.blocking)))
        {
            if blocking == BlockingKind::Parent {
                children[target].push(at)
            } else {
                blockers[at].push(target)
            }
        }
    }
    let direct = |(own, children): (&Vec<usize>, &Vec<usize>)| {
        let awaited: HashSet<usize> = children
            .iter()
            .flat_map(|child| &blockers[*child])
            .copied()
            .collect();
        let mut own = own.clone();
        own.sort_unstable();
        own.dedup();
        own.extend(children.iter().filter(|child| !awaited.contains(child)));
        own
    };
    Ok(blockers.iter().zip(&children).map(direct).collect())
}

/// The lowest index that edges join each bead to.
fn groups(earlier: &[Vec<usize>]) -> Vec<usize> {
    let mut joined = earlier.to_vec();
    for (at, before) in earlier.iter().enumerate() {
        for other in before {
            joined[*other].push(at);
        }
    }
    let mut groups = vec![None; earlier.len()];
    for first in 0..earlier.len() {
        let mut pending = vec![first];
        while let Some(at) = pending.pop() {
            if groups[at].is_none() {
                groups[at] = Some(first);
                pending.extend(&joined[at]);
            }
        }
    }
    groups.into_iter().flatten().collect()
}

/// Lays out `keys`, keeping their order where the edges allow. Going depth first keeps each chain
/// together.
pub fn arrange(graph: &impl Graph, keys: &[Key]) -> Result<Vec<Placed>> {
    let earlier = earlier(graph, keys)?;
    let (groups, awaited): (_, HashSet<usize>) = (
        groups(&earlier),
        earlier.iter().flatten().copied().collect(),
    );
    let mut starts: Vec<usize> = (0..keys.len()).collect();
    starts.sort_by_key(|at| {
        (
            earlier[*at].is_empty() && !awaited.contains(at),
            groups[*at],
            awaited.contains(at),
        )
    });

    let (mut placed, mut places, mut seen) = (
        Vec::<Placed>::new(),
        vec![None; keys.len()],
        vec![false; keys.len()],
    );
    let mut pending: Vec<(usize, bool)> = starts.into_iter().rev().map(|at| (at, false)).collect();
    while let Some((at, is_due)) = pending.pop() {
        if is_due {
            let after: Vec<usize> = earlier[at]
                .iter()
                .filter_map(|before| places[*before])
                .collect();
            let layer = after
                .iter()
                .map(|before| placed[*before].layer + 1)
                .max()
                .unwrap_or_default();
            places[at] = Some(placed.len());
            placed.push(Placed {
                key: keys[at],
                after,
                layer,
                group: groups[at],
            });
        } else if !std::mem::replace(&mut seen[at], true) {
            pending.push((at, true));
            pending.extend(earlier[at].iter().rev().map(|before| (*before, false)));
        }
    }
    Ok(placed)
}
