//! A stub on one side of a merge, and the whole bead on the other. One decision covers the folder.
//!
//! The stub stands only if its side had seen that very folder. Otherwise the bead survives. What
//! only the stub's side had seen is then merged in from that side's history or, once a squash has
//! dropped it, named in a conflict. No object is read that neither history holds.

use anyhow::Result;

use super::base_records::{Bases, read_record};
use super::merge_base::MergeBase;
use super::tree_merge::Merger;
use crate::merge::{self, Merged};
use crate::model::stub::{self, Replaced};
use crate::model::{Conflict, Key};
use crate::store::layout::FileId;
use crate::store::{Difference, ObjectId, Side};
use crate::tracker::engine::Tx;

fn is_among(folder: &Replaced, trees: &[String]) -> bool {
    trees.contains(&folder.tree)
        || folder
            .unmarked
            .as_ref()
            .is_some_and(|tree| trees.contains(tree))
}

/// Returns false, having done nothing, unless exactly one side has a stub. `differences` are those
/// in the bead's folder.
pub fn merge_if_one_is_a_stub(
    merger: &mut Merger<'_>,
    tx: &mut Tx<'_>,
    key: Key,
    differences: &[Difference],
) -> Result<bool> {
    let (objects, file) = (merger.objects, FileId::bead(key));
    let path = file.path();
    let Some(bead) = differences
        .iter()
        .find(|one| one.path == path.as_bytes() && one.old.is_some() && one.new.is_some())
    else {
        return Ok(false);
    };
    let [our_tip, their_tip] = merger.tips;
    let (stub, stub_tip, whole, whole_tip) = match (
        read_record(objects, &file, bead.old)?,
        read_record(objects, &file, bead.new)?,
    ) {
        (Some(ours), Some(theirs)) if stub::is_stub(&ours) && !stub::is_stub(&theirs) => {
            (ours, our_tip, theirs, their_tip)
        }
        (Some(ours), Some(theirs)) if stub::is_stub(&theirs) && !stub::is_stub(&ours) => {
            (theirs, their_tip, ours, our_tip)
        }
        _ => return Ok(false),
    };

    let (common, replaced) = (common_folders(merger, key)?, stub::replaced_folders(&stub));
    let whole_tree = Vec::from_iter(objects.folder(whole_tip, key)?.map(|tree| tree.to_string()));
    let stub_stands = whole_tree.iter().any(|tree| common.contains(tree))
        || replaced.iter().any(|folder| is_among(folder, &whole_tree));
    if their_tip == if stub_stands { stub_tip } else { whole_tip } {
        take_folder(merger, tx, differences)?;
    }
    if stub_stands {
        return Ok(true);
    }

    let mut accounted_for = common;
    accounted_for.extend(replaced_in_bases(merger, &file)?);
    for folder in replaced
        .iter()
        .filter(|folder| !is_among(folder, &accounted_for))
    {
        match commit_with(merger, stub_tip, key, folder)? {
            Some(commit) => merge_folder_of(merger, tx, key, [whole_tip, commit])?,
            None => merger
                .conflicts
                .push(Conflict::new(&path, &stub::loss(&stub, folder))),
        }
    }
    let record = merge::outlive(
        &tx.cache.record(Side::Shared, &file)?.unwrap_or(whole),
        &stub,
    );
    merger.store(tx, &file, &Merged::without_loss(record))?;
    Ok(true)
}

/// The bead's folder in each merge base.
fn common_folders(merger: &Merger<'_>, key: Key) -> Result<Vec<String>> {
    let mut trees = Vec::new();
    for &base in &merger.bases.commits {
        trees.extend(
            merger
                .objects
                .folder(base, key)?
                .map(|tree| tree.to_string()),
        );
    }
    Ok(trees)
}

/// The folders that a stub in a merge base had replaced already. Whatever outlived it dealt with
/// those.
fn replaced_in_bases(merger: &Merger<'_>, file: &FileId) -> Result<Vec<String>> {
    let (objects, mut trees) = (merger.objects, Vec::new());
    for &base in &merger.bases.commits {
        let entry = objects.entry(objects.tree_of(Some(base))?, &file.path())?;
        if let Some(record) = read_record(objects, file, entry)? {
            trees.extend(
                stub::replaced_folders(&record)
                    .into_iter()
                    .map(|folder| folder.tree),
            );
        }
    }
    Ok(trees)
}

/// Makes our folder the same as theirs, absences included.
fn take_folder(merger: &mut Merger<'_>, tx: &mut Tx<'_>, differences: &[Difference]) -> Result<()> {
    for difference in differences {
        match (difference.new, FileId::at(&difference.path)) {
            (Some(theirs), _) => merger.take(tx, &difference.path, theirs)?,
            (None, Some(file)) => tx.put_bytes(Side::Shared, &file, None)?,
            (None, None) => {}
        }
    }
    Ok(())
}

/// The latest commit in a history that has this version of a bead's folder.
fn commit_with(
    merger: &Merger<'_>,
    tip: ObjectId,
    key: Key,
    folder: &Replaced,
) -> Result<Option<ObjectId>> {
    let Ok(wanted) = folder.tree.parse() else {
        return Ok(None);
    };
    for step in merger.bases.repo.walk(Some(tip), &|_| false) {
        let (commit, _) = step?;
        if merger.objects.folder(commit, key)? == Some(wanted) {
            return Ok(Some(commit));
        }
    }
    Ok(None)
}

/// Merges into the surviving bead its folder as `earlier` has it.
fn merge_folder_of(
    merger: &mut Merger<'_>,
    tx: &mut Tx<'_>,
    key: Key,
    [survivor, earlier]: [ObjectId; 2],
) -> Result<()> {
    let (repo, objects) = (merger.bases.repo, merger.objects);
    let MergeBase { bases, inexact, .. } = MergeBase::of(repo, survivor, earlier)?;
    let mut bases = Bases::new(repo, objects, bases, inexact);
    let folder = FileId::new(key.as_str(), "").path();
    for found in objects.diff(
        folder.trim_end_matches('/').as_bytes(),
        [None, objects.folder(earlier, key)?],
        &|_| false,
    )? {
        let Some(file) = FileId::at(&found.path) else {
            continue;
        };
        let Some(record) = read_record(objects, &file, found.new)? else {
            continue;
        };
        let merged = match tx.cache.record(Side::Shared, &file)? {
            Some(ours) => merge::merge_over(bases.record(&file)?.as_ref(), &ours, &record),
            None => Merged::without_loss(record),
        };
        merger.store(tx, &file, &merged)?;
    }
    Ok(())
}
