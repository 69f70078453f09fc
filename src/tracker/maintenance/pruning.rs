//! Reducing finished beads to stubs.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use super::backups;
use crate::graph::{Graph, Neighbour};
use crate::model::{Bead, BeadFlags, BlockingKind, Key, counted, stub};
use crate::store::layout::{BEAD, FileId};
use crate::store::{ObjectId, Side};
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

/// The finished beads that pass a test, less those that an unfinished bead points at, awaits or has
/// as children.
pub fn prunable(view: &View<'_>, test: impl Fn(&Bead) -> bool) -> Result<Vec<Bead>> {
    let mut awaited = HashSet::new();
    for gate in lists::matching(view, &Filter::gates(false))? {
        awaited.extend(resolving::whole_matches(view, &Awaited::of(&gate).id)?);
    }
    let mut found = Vec::new();
    for bead in finished(view, |bead| test(bead) && !awaited.contains(&bead.key))? {
        let mut needed = false;
        for (source, _) in view.cache.edges_to(bead.key)? {
            needed |= !view.cache.known(source)?.is_finished();
        }
        for parent in view
            .cache
            .targets(bead.key)?
            .iter()
            .filter(|to| to.blocking == BlockingKind::Parent)
        {
            let waits = |other: &Neighbour| {
                other.blocking == BlockingKind::AnyChildren && other.node.is_live()
            };
            needed |= parent.node.is_live() || view.cache.dependents(parent.key)?.iter().any(waits);
        }
        if !needed {
            found.push(bead);
        }
    }
    Ok(found)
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

/// Reduces beads to stubs that keep their ids from being used again, and old imports from bringing
/// them back.
pub fn prune(tx: &mut Tx<'_>, beads: Vec<Bead>) -> Result<Removed> {
    let mut edges = 0;
    tx.in_bulk(|tx| {
        for bead in &beads {
            edges += tx.edges(bead)?.len();
            for (name, _) in tx.cache.files(Side::Shared, bead.key.as_str(), "")? {
                tx.put_bytes(Side::Shared, &FileId::new(bead.key.as_str(), name), None)?;
            }
            let stub = stub::of(
                bead,
                stored_folder(tx, bead.key)?.map(|tree| tree.to_string()),
                tx.now,
            );
            tx.put(Side::Shared, &FileId::bead(bead.key), &stub)?;
        }
        Ok(())
    })?;
    tx.message
        .describe(format!("prune {}", counted(beads.len(), "bead")));
    Ok(Removed { beads, edges })
}

/// The tree that holds a shared bead's files, as the transaction found them.
pub fn stored_folder(tx: &Tx<'_>, key: Key) -> Result<Option<ObjectId>> {
    let (objects, path) = (
        tx.tracker.stores.shared().repo.objects(),
        FileId::bead(key).path(),
    );
    let folder = objects.entry(
        objects.tree_of(tx.tips.shared)?,
        path.trim_end_matches(BEAD).trim_end_matches('/'),
    )?;
    Ok(folder.map(|folder| folder.id))
}
