//! Taking another history into this one: by fast-forward, or by merging each file that differs.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::base_records::{Bases, read_record};
use super::merge_base::{Across, MergeBase};
use super::{id_collisions, lost_claims};
use crate::merge::{self, Merged};
use crate::model::{Conflict, Key, Record, counted, stub};
use crate::store::layout::{self, FileId};
use crate::store::{Content, Difference, Entry, ObjectId, Objects, Side, Squashed};
use crate::tracker::engine::commit::Incoming;
use crate::tracker::engine::message::{ChangeKind, short_id};
use crate::tracker::engine::{Tracker, Tx, holds};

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

/// Foreign directories are merged file by file too, but not to any depth that a hostile tree might
/// have.
fn worth_entering(path: &[u8]) -> bool {
    layout::holds_records(path)
        || (!path.starts_with(b"beads/") && path.iter().filter(|byte| **byte == b'/').count() < 3)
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
    let differences = objects.diff(b"", trees, &worth_entering)?;
    let claims = lost_claims::own_claims(tx, &differences)?;
    let is_ahead = bases.contains(&ours);
    let bases = Bases::new(repo, &objects, bases);
    let mut merger = Merger {
        objects: &objects,
        bases,
        inexact,
        folders: BTreeSet::new(),
        overruled: Vec::new(),
        conflicts: Vec::new(),
    };
    if is_ahead {
        tx.incoming = Some(Incoming::Ahead(theirs));
        for difference in &differences {
            merger.index(tx, &difference.path, difference.new)?;
        }
    } else {
        tx.incoming = Some(Incoming::Diverged(theirs));
        merger.merge(tx, trees[0], differences)?;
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
    let conflicts = record_conflicts(tx, &merger.conflicts)?;
    tx.cache.reindex()?;
    let changed: Vec<Key> = merger
        .folders
        .iter()
        .filter_map(|folder| Key::parse(folder))
        .collect();
    lost_claims::tell_holders(tx, &claims)?;
    id_collisions::resolve_id_collisions(tx, &changed, &objects, trees[1])?;
    if !is_ahead {
        holds::note_loops(tx, &changed)?;
    }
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

/// Stores the conflicts that are new. One that is here already may have been resolved.
pub fn record_conflicts(tx: &mut Tx<'_>, conflicts: &[Conflict]) -> Result<usize> {
    let mut new = 0;
    for conflict in conflicts {
        let file = FileId::conflict(conflict);
        if tx.cache.file(Side::Shared, &file)?.is_none() {
            tx.put_bytes(Side::Shared, &file, Some(conflict.record.to_bytes()))?;
            new += 1;
        }
    }
    Ok(new)
}

pub struct Merger<'a> {
    pub objects: &'a Objects,
    bases: Bases<'a>,
    /// The bases are too old to merge against, so what both sides changed contests and the loser is
    /// kept.
    inexact: bool,
    /// The folders in which something changed here.
    pub folders: BTreeSet<String>,
    /// The file and stub of each bead whose pruning an edit has overruled.
    overruled: Vec<(FileId, Record)>,
    conflicts: Vec<Conflict>,
}

impl Merger<'_> {
    fn merge(
        &mut self,
        tx: &mut Tx<'_>,
        our_tree: Option<ObjectId>,
        differences: Vec<Difference>,
    ) -> Result<()> {
        let base = self.bases.any_tree()?;
        let ours_changed = base
            .map(|base| {
                self.objects
                    .diff(b"", [Some(base), our_tree], &worth_entering)
            })
            .transpose()?;
        let in_base: Option<HashMap<_, _>> = ours_changed.map(|changed| {
            changed
                .into_iter()
                .map(|change| (change.path, change.old))
                .collect()
        });
        let edited = self.edited_beside_stubs(&differences)?;
        let (mut pruned, mut previous) = (HashSet::new(), Vec::new());
        for Difference {
            path,
            old: ours,
            new: theirs,
        } in differences
        {
            // A file never takes the place of a directory, whose contents come just before it.
            let previous = std::mem::replace(&mut previous, path.clone());
            if previous
                .strip_prefix(path.as_slice())
                .is_some_and(|rest| rest.starts_with(b"/"))
            {
                continue;
            }
            let base = in_base
                .as_ref()
                .and_then(|changed| changed.get(&path).copied().unwrap_or(ours));
            let file = FileId::at(&path);
            match (ours, theirs) {
                (Some(ours), Some(theirs))
                    if file.as_ref().is_some_and(|file| {
                        file.name == layout::BEAD && edited.contains(&file.folder)
                    }) =>
                {
                    self.merge_file(tx, &path, [ours, theirs], false)?;
                }
                (Some(_), Some(theirs)) if ours == base => self.take(tx, &path, theirs)?,
                (Some(_), Some(_)) if theirs == base => {}
                (Some(ours), Some(theirs)) => self.merge_file(tx, &path, [ours, theirs], true)?,
                // Absence is never a deletion, except among the files that the pruning of a bead
                // saw.
                _ if file
                    .as_ref()
                    .is_some_and(|file| pruned.contains(&file.folder))
                    && (base.is_some() || in_base.is_none()) =>
                {
                    for file in file.iter().filter(|_| ours.is_some()) {
                        tx.put_bytes(Side::Shared, file, None)?;
                    }
                }
                (_, Some(theirs)) => self.take(tx, &path, theirs)?,
                _ => {}
            }
            // `bead.json` sorts before the other files of its folder.
            if let Some(file) =
                file.filter(|file| file.name == layout::BEAD && ours.and(theirs).is_some())
                && tx.cache.file(Side::Shared, &file)?.is_some_and(|bytes| {
                    Record::parse(&bytes).is_ok_and(|record| stub::is_stub(&record))
                })
            {
                pruned.insert(file.folder);
            }
        }
        for (file, stub) in &std::mem::take(&mut self.overruled) {
            self.unprune(tx, file, stub)?;
        }
        Ok(())
    }

    fn index(&mut self, tx: &Tx<'_>, path: &[u8], entry: Option<Entry>) -> Result<()> {
        let Some(file) = FileId::at(path) else {
            return Ok(());
        };
        tx.cache.put(
            Side::Shared,
            &file,
            self.objects.contents(entry)?.map(Into::into),
        );
        self.folders.insert(file.folder);
        Ok(())
    }

    fn take(&mut self, tx: &mut Tx<'_>, path: &[u8], theirs: Entry) -> Result<()> {
        tx.put_unindexed(Side::Shared, path, Content::Existing(theirs));
        self.index(tx, path, Some(theirs))
    }

    fn merge_file(
        &mut self,
        tx: &mut Tx<'_>,
        path: &[u8],
        [ours, theirs]: [Entry; 2],
        with_base: bool,
    ) -> Result<()> {
        let file = FileId::at(path);
        let read = |entry| {
            file.as_ref().map_or(Ok(None), |file| {
                read_record(self.objects, file, Some(entry))
            })
        };
        let (file, our_record, their_record) = match (&file, read(ours)?, read(theirs)?) {
            (Some(file), Some(our_record), Some(their_record)) => (file, our_record, their_record),
            // A sound record beats a damaged one. Otherwise the choice need only be the same on
            // both sides.
            (_, our_record, their_record)
                if (their_record.is_some(), theirs) > (our_record.is_some(), ours) =>
            {
                return self.take(tx, path, theirs);
            }
            _ => return Ok(()),
        };
        let base = if with_base { self.base(file)? } else { None };
        let merged = merge::merge_over(base.as_ref(), &our_record, &their_record);
        if merged.record != our_record {
            self.folders.insert(file.folder.clone());
        }
        let stub = [our_record, their_record].into_iter().find(stub::is_stub);
        self.overruled.extend(
            stub.filter(|_| !stub::is_stub(&merged.record))
                .map(|stub| (file.clone(), stub)),
        );
        self.store(tx, file, &merged)
    }

    pub fn base(&mut self, file: &FileId) -> Result<Option<Merged>> {
        if self.inexact {
            Ok(None)
        } else {
            self.bases.record(file)
        }
    }

    pub fn store(&mut self, tx: &mut Tx<'_>, file: &FileId, merged: &Merged) -> Result<()> {
        if file.keeps_losses() {
            self.conflicts.extend(
                merged
                    .losses
                    .iter()
                    .map(|loss| Conflict::new(&file.path(), loss)),
            );
        }
        tx.put_bytes(Side::Shared, file, Some(merged.record.to_bytes()))
    }
}
