//! What a pruning gave up, taken back from history when another clone's edit overrules it.
//!
//! That clone's copy may lack edits that only the pruning clone had seen. So a stub names the
//! folder that it replaced, and that folder is merged in.

use std::collections::HashSet;

use anyhow::Result;

use super::base_records::read_record;
use super::merging::Merger;
use crate::merge;
use crate::model::{Record, stub};
use crate::store::layout::{BEAD, FileId};
use crate::store::{Difference, Entry, ObjectId, Objects, Side};
use crate::tracker::engine::Tx;

fn replaced_folders(stub: &Record) -> Vec<ObjectId> {
    stub::replaced_folders(stub)
        .filter_map(|hex| hex.parse().ok())
        .collect()
}

/// The sound records of a folder. After a squash its objects may be gone, and then there are none.
fn records(objects: &Objects, bead: &FileId, folder: ObjectId) -> Vec<(FileId, Record)> {
    let found = objects
        .diff(b"", [None, Some(folder)], &|_| false)
        .unwrap_or_default();
    let read = |found: Difference| {
        let file = FileId::new(&bead.folder, String::from_utf8(found.path).ok()?);
        let record = read_record(objects, &file, found.new).ok()??;
        (FileId::at(file.path().as_bytes()).as_ref() == Some(&file)).then_some((file, record))
    };
    found.into_iter().filter_map(read).collect()
}

/// A record as it would be had it seen `base`. A folder can come from a branch that is older than
/// that.
fn caught_up(mut record: Record, base: &Record) -> Record {
    for cell in base
        .cells()
        .into_iter()
        .filter(|cell| base.stamp(cell) > record.stamp(cell))
        .collect::<Vec<_>>()
    {
        record.place(cell, &base.cell(cell), base.edited(cell));
    }
    record
}

impl Merger<'_> {
    /// The folders that one side pruned while the other changed an edge or a comment there. That
    /// overrules the pruning even if the bead's own file is as in the base, which two clones that
    /// each raise its time can leave it.
    pub fn edited_beside_stubs(&mut self, differences: &[Difference]) -> Result<HashSet<String>> {
        let (mut edited, mut bead) = (HashSet::new(), None::<(FileId, [Entry; 2])>);
        for (file, found) in differences
            .iter()
            .filter_map(|found| Some((FileId::at(&found.path)?, found)))
        {
            // `bead.json` sorts before the other files of its folder.
            let (entry, [own, other]) = match (&bead, found.old, found.new) {
                (_, Some(ours), Some(theirs)) if file.name == BEAD => {
                    bead = Some((file, [ours, theirs]));
                    continue;
                }
                (Some((_, [ours, theirs])), entry @ Some(_), None) => (entry, [*ours, *theirs]),
                (Some((_, [ours, theirs])), None, entry) => (entry, [*theirs, *ours]),
                _ => continue,
            };
            let Some((bead, _)) = bead.as_ref().filter(|(bead, _)| bead.folder == file.folder)
            else {
                continue;
            };
            let is_stub = |entry| {
                anyhow::Ok(
                    read_record(self.objects, bead, Some(entry))?
                        .is_some_and(|record| stub::is_stub(&record)),
                )
            };
            if is_stub(other)?
                && !is_stub(own)?
                && self.base(bead)?.is_some()
                && self.base(&file)?.map(|base| base.record)
                    != read_record(self.objects, &file, entry)?
            {
                edited.insert(file.folder);
            }
        }
        Ok(edited)
    }

    /// Merges into a bead that has outlived `stub` what the stub had replaced.
    pub fn unprune(&mut self, tx: &mut Tx<'_>, bead: &FileId, stub: &Record) -> Result<()> {
        // What a stub in the base replaced is in the bead already, and stands in for that base.
        let base_stub = self
            .base(bead)?
            .map(|base| base.record)
            .filter(stub::is_stub);
        let known = base_stub.as_ref().map(replaced_folders).unwrap_or_default();
        let stand_ins = known
            .first()
            .map(|folder| records(self.objects, bead, *folder))
            .unwrap_or_default();

        let folders = replaced_folders(stub)
            .into_iter()
            .filter(|folder| !known.contains(folder));
        for (file, old) in folders
            .flat_map(|folder| records(self.objects, bead, folder))
            .collect::<Vec<_>>()
        {
            let Some(current) = tx
                .cache
                .file(Side::Shared, &file)?
                .and_then(|bytes| file.parse(&bytes).ok())
            else {
                tx.put_bytes(Side::Shared, &file, Some(old.to_bytes()))?;
                continue;
            };
            let base = match &base_stub {
                Some(_) => stand_ins
                    .iter()
                    .find(|(other, _)| *other == file)
                    .map(|(_, record)| record.clone()),
                None => self.base(&file)?.map(|base| base.record),
            };
            let old = base.iter().fold(old, caught_up);
            self.store(tx, &file, &merge::merge(base.as_ref(), &current, &old))?;
        }
        self.folders.insert(bead.folder.clone());
        Ok(())
    }
}
