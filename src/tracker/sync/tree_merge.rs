//! Merging the files in which two commits differ. Absence is never a deletion.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::base_records::{Bases, read_record};
use super::{rival_parents, stub_merge};
use crate::merge::{self, Merged};
use crate::model::{Conflict, Key};
use crate::store::layout::{self, FileId};
use crate::store::{Content, Difference, Entry, ObjectId, Objects, Side};
use crate::tracker::engine::Tx;

/// Foreign directories are merged file by file too, but not to any depth that a hostile tree might
/// have.
pub fn worth_entering(path: &[u8]) -> bool {
    layout::holds_records(path)
        || (!path.starts_with(b"beads/") && path.iter().filter(|byte| **byte == b'/').count() < 3)
}

fn bead_of(difference: &Difference) -> Option<Key> {
    FileId::at(&difference.path)?.key()
}

pub struct Merger<'a> {
    pub objects: &'a Objects,
    pub bases: Bases<'a>,
    /// Our commit and theirs.
    pub tips: [ObjectId; 2],
    /// The folders in which something changed here.
    pub folders: BTreeSet<String>,
    pub conflicts: Vec<Conflict>,
}

impl<'a> Merger<'a> {
    pub fn new(bases: Bases<'a>, tips: [ObjectId; 2]) -> Merger<'a> {
        Merger {
            objects: bases.objects,
            bases,
            tips,
            folders: BTreeSet::new(),
            conflicts: Vec::new(),
        }
    }

    /// `differences` lead from our tree to theirs.
    pub fn merge(&mut self, tx: &mut Tx<'_>, differences: &[Difference]) -> Result<()> {
        let trees = [
            self.bases.any_tree()?,
            self.objects.tree_of(Some(self.tips[0]))?,
        ];
        let ours_changed = trees[0]
            .map(|_| self.objects.diff(b"", trees, &worth_entering))
            .transpose()?;
        let in_base: Option<HashMap<_, _>> = ours_changed.map(|changed| {
            changed
                .into_iter()
                .map(|change| (change.path, change.old))
                .collect()
        });
        let mut previous: &[u8] = &[];
        for folder in differences.chunk_by(|one, next| bead_of(one) == bead_of(next)) {
            let key = bead_of(&folder[0]);
            if let Some(key) = key
                && stub_merge::merge_if_one_is_a_stub(self, tx, key, folder)?
            {
                continue;
            }
            for Difference {
                path,
                old: ours,
                new: theirs,
            } in folder
            {
                // A file never takes the place of a directory, whose contents come just before it.
                let previous = std::mem::replace(&mut previous, path);
                if previous
                    .strip_prefix(path.as_slice())
                    .is_some_and(|rest| rest.starts_with(b"/"))
                {
                    continue;
                }
                let base = in_base
                    .as_ref()
                    .and_then(|changed| changed.get(path).copied().unwrap_or(*ours));
                match (*ours, *theirs) {
                    (_, None) => {}
                    (None, Some(theirs)) => self.take(tx, path, theirs)?,
                    (Some(_), Some(theirs)) if *ours == base => self.take(tx, path, theirs)?,
                    (Some(_), Some(_)) if *theirs == base => {}
                    (Some(ours), Some(theirs)) => self.merge_file(tx, path, [ours, theirs])?,
                }
            }
            if let Some(key) = key {
                rival_parents::keep_one(self, tx, key, folder)?;
            }
        }
        Ok(())
    }

    /// Tells the cache of a file that the commit gets by other means.
    pub fn index(&mut self, tx: &Tx<'_>, path: &[u8], entry: Option<Entry>) -> Result<()> {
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

    pub fn take(&mut self, tx: &mut Tx<'_>, path: &[u8], theirs: Entry) -> Result<()> {
        tx.put_unindexed(Side::Shared, path, Content::Existing(theirs));
        self.index(tx, path, Some(theirs))
    }

    fn merge_file(
        &mut self,
        tx: &mut Tx<'_>,
        path: &[u8],
        [ours, theirs]: [Entry; 2],
    ) -> Result<()> {
        let file = FileId::at(path);
        let read = |entry| {
            file.as_ref().map_or(Ok(None), |file| {
                read_record(self.objects, file, Some(entry))
            })
        };
        match (&file, read(ours)?, read(theirs)?) {
            (Some(file), Some(our_record), Some(their_record)) => {
                let base = self.bases.record(file)?;
                self.store(
                    tx,
                    file,
                    &merge::merge_over(base.as_ref(), &our_record, &their_record),
                )
            }
            // A sound record beats a damaged one. Otherwise the choice need only be the same on
            // both sides.
            (_, our_record, their_record)
                if (their_record.is_some(), theirs) > (our_record.is_some(), ours) =>
            {
                self.take(tx, path, theirs)
            }
            _ => Ok(()),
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
        let bytes = Some(merged.record.to_bytes());
        if tx.cache.file(Side::Shared, file)? != bytes {
            self.folders.insert(file.folder.clone());
        }
        tx.put_bytes(Side::Shared, file, bytes)
    }
}
