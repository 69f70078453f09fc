//! Hiding finished beads. Nothing is removed until a squash, which leaves a stub of each.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;

use super::backups;
use crate::graph::Graph;
use crate::model::{Bead, BeadFlags, BlockingKind, Key, counted, field};
use crate::tracker::engine::{Tracker, Tx, View, resolving};
use crate::tracker::query::filter::{Filter, Order};
use crate::tracker::query::lists;
use crate::tracker::workflow::gates::Awaited;
use crate::tracker::workflow::wisps::Removed;

pub fn finished(view: &View<'_>, test: impl Fn(&Bead) -> bool) -> Result<Vec<Bead>> {
    let mut found = Vec::new();
    for key in lists::ranked_keys(
        view,
        &Filter {
            hidden: BeadFlags::TEMPLATE | BeadFlags::PINNED,
            ..Filter::everything()
        },
        Order::Oldest,
        false,
    )? {
        found.extend(
            Some(view.cache.known(key)?)
                .filter(|bead| bead.is_finished() && !bead.private && test(bead)),
        );
    }
    Ok(found)
}

/// The finished beads that pass a test, and that no unfinished bead needs.
pub fn prunable(view: &View<'_>, test: impl Fn(&Bead) -> bool) -> Result<Vec<Bead>> {
    without_the_needed(view, finished(view, test)?)
}

/// Leaves out the beads that an unfinished bead points at, awaits or has as children.
pub fn without_the_needed(view: &View<'_>, beads: Vec<Bead>) -> Result<Vec<Bead>> {
    let mut awaited = HashSet::new();
    for gate in lists::matching(view, &Filter::gates(false))? {
        awaited.extend(resolving::whole_matches(view, &Awaited::of(&gate).id)?);
    }
    let (mut found, mut needs_children) = (Vec::new(), HashMap::new());
    for bead in beads {
        let mut needed = awaited.contains(&bead.key);
        for (source, _) in view.cache.edges_to(bead.key)? {
            needed |= !view.cache.known(source)?.is_finished();
        }
        let mut parents = view.cache.targets(bead.key)?;
        parents.retain(|target| target.blocking == BlockingKind::Parent);
        for parent in parents {
            needed |= match needs_children.entry(parent.key) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(unknown) => *unknown
                    .insert(parent.node.is_live() || has_waiter_for_any_child(view, parent.key)?),
            };
        }
        if !needed {
            found.push(bead);
        }
    }
    Ok(found)
}

fn has_waiter_for_any_child(view: &View<'_>, parent: Key) -> Result<bool> {
    let dependents = view.cache.dependents(parent)?;
    Ok(dependents
        .iter()
        .any(|other| other.blocking == BlockingKind::AnyChildren && other.node.is_live()))
}

/// Prunes the finished beads that pass a test. A backup comes first, if there are any, and its path
/// is returned.
pub fn prune_with_backup(
    tracker: &Tracker,
    test: &impl Fn(&Bead) -> bool,
) -> Result<(Removed, Option<PathBuf>)> {
    let backs_up =
        !tracker.session.dry_run && !tracker.read(|view| prunable(view, test))?.is_empty();
    let backup = backs_up
        .then(|| backups::back_up_before(tracker, "prune"))
        .transpose()?;
    Ok((tracker.write(|tx| prune(tx, prunable(tx, test)?))?, backup))
}

/// Marks beads as pruned. The mark is an ordinary cell, so it merges with any edit made elsewhere.
/// It names the close, so it does not cover a later one, and two clones write the same.
pub fn prune(tx: &mut Tx<'_>, beads: Vec<Bead>) -> Result<Removed> {
    let mut edges = 0;
    for bead in &beads {
        edges += tx.edges(bead)?.len();
    }
    tx.in_bulk(|tx| {
        for mut bead in beads.iter().cloned() {
            bead.set(field::PRUNED_CLOSE, bead.closed(), tx.now);
            tx.store(&mut bead)?;
        }
        Ok(())
    })?;
    tx.message
        .describe(format!("prune {}", counted(beads.len(), "bead")));
    Ok(Removed { beads, edges })
}
