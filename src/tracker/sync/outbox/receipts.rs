//! The record that an outbox was merged, and what it tells a later merge.
//!
//! An outbox gives two histories the same edits and no common commit. Against their merge base those
//! would look new on both sides, and could undo what one side has done since.

use anyhow::Result;

use super::file::Outbox;
use crate::model::field::{self, Field, Text};
use crate::model::{Record, Time};
use crate::store::layout::RECEIPTS;
use crate::store::{ObjectId, Repo};

/// The tracker of the outbox's maker.
const COMMIT: Field<Text> = Field::new("commit");

pub fn of(outbox: &Outbox, now: Time) -> Record {
    let mut receipt = Record::new(now);
    receipt.write(field::CREATED_BY, outbox.actor.as_str(), now);
    receipt.write(COMMIT, outbox.commit.as_str(), now);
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
