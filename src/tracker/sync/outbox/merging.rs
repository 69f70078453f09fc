//! Merging the outboxes that have reached the default branch, each once.

use anyhow::{Context, Result};

use super::file::{self, Outbox, Revision};
use super::receipts;
use crate::model::{Record, counted, excerpt};
use crate::store::{Committer, Content, Edit, Mode, NewCommit, ObjectId, Side};
use crate::tracker::engine::message::ChangeKind;
use crate::tracker::engine::{Tracker, Tx};
use crate::tracker::sync::base_records::Bases;
use crate::tracker::sync::lost_claims;
use crate::tracker::sync::merging::{self, MergeStats};
use crate::tracker::sync::tree_merge::{self, Merger};

/// Those that this clone's tracker has no receipt for.
pub fn unmerged(tracker: &Tracker) -> Result<Vec<Outbox>> {
    let tip = tracker.stores.shared().tip()?;
    if tip.is_none() || tracker.mode() != Mode::Shared || !tracker.session.writes() {
        return Ok(Vec::new());
    }
    let (objects, mut waiting) = (tracker.home_repo().objects(), Vec::new());
    for outbox in file::committed(tracker, &file::default_branch(tracker)?)? {
        if !outbox.is_merged_in(&objects, tip)? {
            waiting.push(outbox);
        }
    }
    Ok(waiting)
}

/// The caller should have pulled, since another clone may have merged one already.
pub fn merge(tracker: &Tracker, outboxes: &[Outbox]) -> Result<MergeStats> {
    let mut stats = MergeStats::default();
    for outbox in outboxes {
        stats += tracker.transact(|mut tx| {
            let stats = tx.exempt(|tx| merge_one(tx, outbox))?;
            Ok(tx.commit()?.then_some(stats))
        })?;
    }
    Ok(stats)
}

fn merge_one(tx: &mut Tx<'_>, outbox: &Outbox) -> Result<MergeStats> {
    let repo = tx.tracker.home_repo();
    let (objects, ours) = (
        repo.objects(),
        tx.tips.shared.context("there is no tracker")?,
    );
    if outbox.is_merged_in(&objects, Some(ours))? {
        return Ok(MergeStats::default());
    }
    let receipt = receipts::of(outbox, tx.now);
    let subject = format!("the outbox of {}", excerpt(&outbox.actor, 60));
    tx.message.describe_as(ChangeKind::Merge, &subject);
    if holds_its_commit(tx, outbox)? {
        tx.put_bytes(Side::Shared, &outbox.receipt(), Some(receipt.to_bytes()))?;
        return Ok(MergeStats {
            moved: true,
            ..MergeStats::default()
        });
    }

    let (mut outbox, mut merged) = (outbox.clone(), Vec::new());
    for other in file::committed(tx.tracker, &file::default_branch(tx.tracker)?)? {
        if other.is_merged_in(&objects, Some(ours))? {
            merged.push(other);
        }
    }
    receipts::discount_repeats(tx, &mut outbox, &merged)?;
    tx.put_bytes(Side::Shared, &outbox.receipt(), Some(receipt.to_bytes()))?;
    let outbox = &outbox;

    // The usual merge needs a base and another side, which differ from ours only in these files.
    let base = variant(tx, ours, outbox, |revision| revision.base.as_ref())?;
    let theirs = variant(tx, ours, outbox, |revision| Some(&revision.record))?;
    let trees = [objects.tree_of(Some(ours))?, objects.tree_of(Some(theirs))?];
    let differences = objects.diff(b"", trees, &tree_merge::worth_entering)?;
    let claims = lost_claims::claims_before(tx, &differences)?;
    let mut merger = Merger::new(
        Bases::new(repo, &objects, vec![base], false),
        [ours, theirs],
    );
    merger.merge(tx, &differences)?;
    let stats = merging::follow_up(tx, &merger, &claims, trees[0], true)?;
    tx.note(format!(
        "merged {subject}, which changed {}",
        counted(stats.beads, "bead")
    ));
    Ok(stats)
}

/// Whether its changes are here by the usual route, as they are in the clone that wrote it.
fn holds_its_commit(tx: &Tx<'_>, outbox: &Outbox) -> Result<bool> {
    let repo = tx.tracker.home_repo();
    let (Ok(commit), Some(tip)) = (outbox.commit.parse(), tx.tips.shared) else {
        return Ok(false);
    };
    // The clone that wrote it may have amended that commit since.
    let is_own = outbox.clone == tx.tracker.holder()?.clone;
    let is_held =
        repo.objects().commit(commit).is_ok() && (is_own || repo.is_ancestor(commit, tip)?);
    Ok(is_held || repo.objects().squashed(tip)?.contains(commit))
}

/// A commit, for no ref, that is `ours` with one version of each of the outbox's files.
fn variant(
    tx: &Tx<'_>,
    ours: ObjectId,
    outbox: &Outbox,
    version: fn(&Revision) -> Option<&Record>,
) -> Result<ObjectId> {
    let repo = tx.tracker.home_repo();
    let edits = outbox.changes.iter().map(|(file, revision)| Edit {
        path: file.path().into(),
        content: version(revision).map_or(Content::Removed, |record| {
            Content::Bytes(record.to_bytes().into())
        }),
    });
    repo.write_commit(NewCommit {
        base: repo.objects().tree_of(Some(ours))?,
        parents: vec![ours],
        edits: edits.collect(),
        author: &tx.signature,
        committer: &Committer {
            signing: None,
            ..tx.tracker.committer(Side::Shared)
        },
        message: "outbox",
    })
}
