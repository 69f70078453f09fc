//! The record that an outbox was merged, and what it tells a later merge.
//!
//! An outbox gives two histories the same edits and no common commit. Against their merge base those
//! would look new on both sides, and could undo what one side has done since.

use std::collections::HashSet;

use anyhow::Result;
use serde_json::Value;

use super::file::{Outbox, Revision};
use crate::model::field::{self, Field, Json, Text};
use crate::model::{Record, Time, digest};
use crate::store::layout::{FileId, RECEIPTS};
use crate::store::{ObjectId, Repo, Side};
use crate::tracker::engine::View;

/// The tracker of the outbox's maker.
const COMMIT: Field<Text> = Field::new("commit");

/// A hash of each edit that it brought.
const EDITS: Field<Json> = Field::new("edits");

fn edit_name(clone: &str, file: &FileId, record: &Record, cell: &str) -> String {
    let value = Value::from(record.cell(cell)).to_string();
    digest(&[
        clone,
        &file.path(),
        cell,
        &record.stamp(cell).0.to_string(),
        &value,
    ])
}

/// The cells that a revision changes.
fn edited_cells(Revision { base, record }: &Revision) -> impl Iterator<Item = &str> {
    let is_edited = move |cell: &&str| {
        base.as_ref().is_none_or(|base| {
            base.cell(cell) != record.cell(cell) || base.edited(cell) != record.edited(cell)
        })
    };
    record.cells().into_iter().filter(is_edited)
}

/// Moves into an outbox's bases the edits that others have brought already, as when one clone wrote
/// an outbox on each of two branches. `merged` are those others, as far as their files remain.
pub fn discount_repeats(view: &View<'_>, outbox: &mut Outbox, merged: &[Outbox]) -> Result<()> {
    let mut known = HashSet::new();
    for (_, bytes) in view.cache.files(Side::Shared, RECEIPTS, "")? {
        let receipt = Record::parse(&bytes).unwrap_or_default();
        let edits = receipt
            .read(EDITS)
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        known.extend(edits.filter_map(Value::as_str).map(str::to_owned));
    }
    let siblings: Vec<&Outbox> = merged
        .iter()
        .filter(|other| other.clone == outbox.clone)
        .collect();
    for (file, revision) in &mut outbox.changes {
        let was_brought = |record: &Record, cell: &str| {
            known.contains(&edit_name(&outbox.clone, file, record, cell))
        };
        let ours = view.cache.record(Side::Shared, file)?;
        let mut versions: Vec<&Record> = siblings
            .iter()
            .filter_map(|other| Some(&other.changes.get(file)?.record))
            .collect();
        versions.extend(ours.iter().chain([&revision.record]));
        let mut base = revision.base.clone();
        for cell in edited_cells(revision) {
            // A clone's edit of a cell builds on its own earlier ones.
            let stamps = revision
                .base
                .as_ref()
                .map_or(Time::ZERO, |base| base.stamp(cell))
                ..=revision.record.stamp(cell);
            let brought = versions
                .iter()
                .filter(|one| stamps.contains(&one.stamp(cell)) && was_brought(one, cell));
            if let Some(latest) = brought.max_by_key(|one| one.stamp(cell)) {
                let base = base.get_or_insert_with(|| Record::new(revision.record.made));
                base.place(cell, &latest.cell(cell), latest.edited(cell));
            }
        }
        // With too little in it, it would be no record, and so no base either.
        revision.base = base.filter(|base| file.parse(&base.to_bytes()).is_ok());
    }
    Ok(())
}

pub fn of(outbox: &Outbox, now: Time) -> Record {
    let mut receipt = Record::new(now);
    receipt.write(field::CREATED_BY, outbox.actor.as_str(), now);
    receipt.write(COMMIT, outbox.commit.as_str(), now);
    let mut edits = Vec::new();
    for (file, revision) in &outbox.changes {
        edits.extend(
            edited_cells(revision)
                .map(|cell| Value::from(edit_name(&outbox.clone, file, &revision.record, cell))),
        );
    }
    receipt.write(EDITS, edits, now);
    receipt
}

/// For each outbox that two histories have taken in since their `bases`, a commit of each that had
/// just done so.
pub fn common_points(
    repo: &Repo,
    bases: &[ObjectId],
    tips: [ObjectId; 2],
) -> Result<Vec<[ObjectId; 2]>> {
    let objects = repo.objects();
    let folder = |commit: Option<ObjectId>| {
        let entry = objects.entry(objects.tree_of(commit)?, RECEIPTS)?;
        anyhow::Ok(entry.filter(|entry| entry.is_tree()).map(|entry| entry.id))
    };
    // Each receipt that a side has gained, and the commit in which it did.
    let mut gained = [Vec::new(), Vec::new()];
    for (side, tip) in tips.into_iter().enumerate() {
        if folder(Some(tip))? == folder(bases.first().copied())? {
            continue;
        }
        for new in repo.commits_after(&[tip], bases)? {
            let &[parent] = objects.commit(new.id)?.parents.as_slice() else {
                continue;
            };
            for receipt in
                objects.diff(b"", [folder(Some(parent))?, folder(Some(new.id))?], &|_| {
                    false
                })?
            {
                gained[side].push((receipt, new.id));
            }
        }
    }
    let mut points = Vec::new();
    for (side, other) in [(0, 1), (1, 0)] {
        for (receipt, commit) in &gained[side] {
            let twins = gained[other]
                .iter()
                .filter(|(twin, _)| twin.path == receipt.path);
            points.extend(twins.map(|(_, twin)| [*commit, *twin]));
            let record = objects
                .contents(receipt.new)?
                .and_then(|bytes| Record::parse(&bytes).ok());
            if let Some(made_at) = record.and_then(|record| record.read(COMMIT).parse().ok())
                && objects.commit(made_at).is_ok()
                && repo.is_ancestor(made_at, tips[other])?
            {
                points.push([*commit, made_at]);
            }
        }
    }
    Ok(points)
}
