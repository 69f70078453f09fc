//! Taking another history into this one: by fast-forward, or by merging each file that differs.

use anyhow::Result;

use super::base_records::Bases;
use super::merge_base::{Across, MergeBase};
use super::outbox::receipts;
use super::tree_merge::{self, Merger};
use super::{id_collisions, late_leases, lost_claims};
use crate::model::{Bead, Claim, Key, counted};
use crate::store::layout::FileId;
use crate::store::{ObjectId, Side, Squashed};
use crate::tracker::engine::commit::Incoming;
use crate::tracker::engine::message::{ChangeKind, short_id};
use crate::tracker::engine::{Tracker, Tx, attachments, holds, notices};

/// What a merge brought.
#[derive(Clone, Copy, Default)]
pub struct MergeStats {
    /// Whether the local history moved at all.
    pub moved: bool,
    pub beads: usize,
    pub conflicts: usize,
}

impl std::ops::AddAssign for MergeStats {
    fn add_assign(&mut self, more: MergeStats) {
        *self = MergeStats {
            moved: self.moved || more.moved,
            beads: self.beads + more.beads,
            conflicts: self.conflicts + more.conflicts,
        };
    }
}

/// Merges a commit whose objects are all here.
pub fn merge_commit(tracker: &Tracker, theirs: ObjectId) -> Result<MergeStats> {
    tracker.transact(|mut tx| {
        let stats = merge_into(&mut tx, theirs)?;
        Ok(tx.commit()?.then_some(stats))
    })
}

pub fn merge_into(tx: &mut Tx<'_>, theirs: ObjectId) -> Result<MergeStats> {
    tx.exempt(|tx| merge_history(tx, theirs))
}

fn merge_history(tx: &mut Tx<'_>, theirs: ObjectId) -> Result<MergeStats> {
    let repo = tx.tracker.stores.shared().repo;
    let objects = repo.objects();
    let ours = tx.tips.shared;
    let MergeBase {
        bases,
        inexact,
        format,
        across,
    } = ours
        .map(|ours| MergeBase::of(repo, ours, theirs))
        .transpose()?
        .unwrap_or_default();
    if bases.contains(&theirs) {
        return Ok(MergeStats::default());
    }
    objects.format(theirs)?;
    let trees = [objects.tree_of(ours)?, objects.tree_of(Some(theirs))?];
    let Some(ours) = ours else {
        tx.incoming = Some(Incoming::First(theirs));
        return Ok(MergeStats {
            moved: true,
            beads: objects.changed_keys(trees)?.len(),
            conflicts: 0,
        });
    };
    let differences = objects.diff(b"", trees, &tree_merge::worth_entering)?;
    let claims = lost_claims::claims_before(tx, &differences)?;
    let is_ahead = bases.contains(&ours);
    let mut merger = Merger::new(Bases::new(repo, &objects, bases, inexact), [ours, theirs]);
    if is_ahead {
        tx.incoming = Some(Incoming::Ahead(theirs));
        for difference in &differences {
            merger.index(tx, &difference.path, difference.new)?;
        }
    } else {
        tx.incoming = Some(Incoming::Diverged(theirs));
        merger.bases.common_points =
            receipts::common_points(repo, &merger.bases.commits, merger.tips)?;
        merger.merge(tx, &differences)?;
        if let Some(across) = &across {
            leave_behind(tx, across);
        }
        if let Some(format) = format {
            tx.put_bytes(
                Side::Shared,
                &FileId::format(),
                Some(format.record.to_bytes()),
            )?;
        }
    }
    let stats = follow_up(tx, &merger, &claims, trees[1], !is_ahead)?;
    match across {
        Some(across) => {
            let subject = format!(
                "{} from before a squash",
                counted(across.unlisted.len(), "commit")
            );
            tx.message.describe_as(ChangeKind::CarryOver, &subject);
        }
        None => tx.message.describe_as(ChangeKind::Merge, &short_id(theirs)),
    }
    Ok(stats)
}

/// What follows once the files are merged. `claims` are those from before, and the beads of the
/// `published` tree keep their ids.
pub(super) fn follow_up(
    tx: &mut Tx<'_>,
    merger: &Merger<'_>,
    claims: &[(Key, Claim)],
    published: Option<ObjectId>,
    has_diverged: bool,
) -> Result<MergeStats> {
    let conflicts = attachments::record_conflicts(tx, &merger.conflicts)?;
    tx.cache.reindex()?;
    let changed: Vec<Key> = merger
        .folders
        .iter()
        .filter_map(|folder| Key::parse(folder))
        .collect();
    lost_claims::tell_holders(tx, claims, merger.tips[1])?;
    late_leases::correct(tx, &changed, claims)?;
    tell_of_private_copies(tx, &changed)?;
    id_collisions::resolve_id_collisions(tx, &changed, merger.objects, published)?;
    if has_diverged {
        holds::note_loops(tx, &changed)?;
    }
    Ok(MergeStats {
        moved: true,
        beads: changed.len(),
        conflicts,
    })
}

/// Makes the merge continue only the newer history, whose squash lists then name the commits of the
/// older one.
fn leave_behind(tx: &mut Tx<'_>, across: &Across) {
    tx.incoming = Some(Incoming::Across(across.newer));
    for list in Squashed::list(&across.unlisted) {
        tx.put_unindexed(Side::Shared, &list.path, list.content);
    }
}

/// Says so if a bead that was made private here has been brought back in the shared store.
fn tell_of_private_copies(tx: &mut Tx<'_>, changed: &[Key]) -> Result<()> {
    if tx.tips.private.is_none() {
        return Ok(());
    }
    for &key in changed {
        let file = FileId::bead(key);
        if tx.cache.file(Side::Private, &file)?.is_none() {
            continue;
        }
        let shared = tx.cache.record(Side::Shared, &file)?;
        if let Some(bead) = tx.bead(key)?.filter(Bead::is_secret)
            && shared.is_some_and(|record| !record.is_removed())
        {
            let text = format!(
                "another clone has changed {}, which stays private here; sharing it again merges the two",
                bead.id()
            );
            notices::tell(tx, text, None);
        }
    }
    Ok(())
}
