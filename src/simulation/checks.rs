//! What must hold of each merge, and of the clones once all have synced.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::ledger::{Change, changed_records};
use super::world::World;
use super::{naive, objects, steps};
use crate::model::{Time, field, stub};
use crate::store::ObjectId;
use crate::store::layout::{BEAD, FileId};
use crate::tracker::engine::Tracker;
use crate::tracker::query::filter::Filter;
use crate::tracker::query::lists;
use crate::tracker::sync::merging;

/// Repeats a clone's merge with the sides swapped, in a clone that has only those two histories.
pub fn swapped_merge(
    world: &mut World,
    clone: usize,
    [ours, theirs]: [ObjectId; 2],
    merged: ObjectId,
) -> Result<()> {
    let source = &world.clones[clone].path;
    for commit in [ours, theirs] {
        objects::send(source, &world.mirror.path, commit)?;
    }
    world.mirror.set_tip(theirs)?;
    let mirror = world.mirror.open(world.now, 0)?;
    merging::merge_commit(&mirror, ours)?;
    objects::send(source, &world.mirror.path, merged)?;
    let differences =
        changed_records(&mirror.repo().objects(), [Some(merged), world.mirror.tip()])?;
    for change in &differences {
        // Of two beads with one id, each side renames its own.
        let cells = change.cells();
        let of_renaming =
            |cell: &&str| ["id", "updated_at"].contains(cell) || cell.starts_with("former:");
        ensure!(
            change.old.made == change.new.made
                && cells.contains(&"id")
                && cells.iter().all(of_renaming),
            "swapping the sides of a merge changes {cells:?} of {}: {:?} or {:?}",
            change.path,
            change.old,
            change.new
        );
    }
    if !differences.is_empty() {
        world.count("merge with a rename");
    }
    Ok(())
}

/// A squash changes no record, but for the beads that it reduces to stubs.
pub fn squash_only_stubs(tracker: &Tracker, commits: [Option<ObjectId>; 2]) -> Result<()> {
    let changes = changed_records(&tracker.repo().objects(), commits)?;
    let stubs = changes.iter().filter(|change| {
        stub::is_stub(&change.new) && change.old.get(field::PRUNED_CLOSE.name).is_some()
    });
    let folders: Vec<&str> = stubs
        .map(|change| change.path.trim_end_matches(BEAD))
        .collect();
    for Change { path, .. } in &changes {
        ensure!(
            *path == FileId::format().path()
                || folders.iter().any(|folder| path.starts_with(folder)),
            "a squash changes {path}"
        );
    }
    Ok(())
}

/// Two rounds of syncs must leave every clone with one commit, which accounts for every write.
pub fn converge(world: &mut World) -> Result<()> {
    let mut order: Vec<usize> = (0..world.clones.len()).collect();
    for &clone in &order {
        world.clones[clone].offline = false;
        steps::share_all(world, clone)?;
    }
    for _ in 0..2 {
        world.rng.shuffle(&mut order);
        for &clone in &order {
            world.sync(clone)?;
        }
    }
    let tip = world.clones[0].tip().context("there is no tracker")?;
    ensure!(
        world.clones.iter().all(|clone| clone.tip() == Some(tip)),
        "the clones have not converged"
    );
    // An export is read from the cache, which each clone has built by another route.
    let exports = order
        .iter()
        .map(|clone| world.export(*clone, true))
        .collect::<Result<BTreeSet<_>>>()?;
    ensure!(
        exports.len() == 1,
        "the clones' caches disagree: {exports:#?}"
    );
    let held = objects::commits(&world.clones[0].path, Some(tip))?;
    ensure!(
        world
            .dropped
            .iter()
            .all(|dropped| dropped.is_disjoint(&held)),
        "squashed history is back"
    );
    let records = changed_records(&world.open(0)?.repo().objects(), [None, Some(tip)])?;
    let mut ids = BTreeSet::new();
    for bead in records.iter().filter(|record| record.path.ends_with(BEAD)) {
        ensure!(
            ids.insert(bead.new.text("id")),
            "two beads have the id {}",
            bead.new.text("id")
        );
    }
    for fate in world.ledger.audit(&records)? {
        world.count(fate);
    }
    readiness(world, order[0])
}

/// Compares `ready` with the plain model, at a time by which every clock's leases have ended.
fn readiness(world: &mut World, clone: usize) -> Result<()> {
    let export = world.export(clone, true)?;
    let records = export
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<Vec<Value>, _>>()?;
    let tracker = world.clones[clone].open(world.now.plus(4000 * Time::DAY), 0)?;
    let beads = tracker.read(|view| lists::matching(view, &Filter::ready()))?;
    let mut ready: Vec<&str> = beads.iter().map(|bead| bead.id()).collect();
    ready.sort_unstable();
    let expected = naive::ready(&records, tracker.now().to_string().parse()?);
    ensure!(
        ready == expected,
        "{ready:?} are ready, and not {expected:?}, in {export}"
    );
    Ok(())
}
