//! Following the refs: from the difference between two trees, or from a whole tree when the cache
//! is new.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Cache;
use super::bulk::Bulk;
use super::derive::{Derived, File};
use crate::external::threads;
use crate::model::{Categories, Settings};
use crate::store::layout::{self, FileId, is_shard};
use crate::store::{Difference, ObjectId, Objects, Side, Stores, Tips};

/// Told what a long job is doing, and how many of its steps are done out of how many.
pub type Progress<'a> = &'a dyn Fn(&str, usize, usize);

struct Folder {
    name: String,
    files: Vec<File>,
    derived: Derived,
}

impl Cache {
    /// Brings the cache to `tips`. The caller holds the write lock, or owns the cache.
    pub fn catch_up(&self, stores: &Stores, tips: Tips, progress: Progress<'_>) -> Result<()> {
        let had = self.begin_write()?;
        for side in Side::BOTH
            .into_iter()
            .filter(|side| had.get(*side) != tips.get(*side))
        {
            let Some((store, tip)) = stores.get(side)?.zip(tips.get(side)) else {
                self.execute("DELETE FROM file WHERE side = ?", [side as u8])?;
                self.derive_everything()?;
                continue;
            };
            let objects = store.repo.objects();
            objects.format(tip)?;
            let tree = objects.commit(tip)?.tree;
            if had == Tips::default() && side == Side::Shared {
                self.load(&objects, tree, progress)?;
            } else {
                // If git has pruned the old commit, only a new cache can help.
                let old = objects
                    .tree_of(had.get(side))
                    .or(Err(super::database::Inconsistent))?;
                self.follow(side, &objects, [old, Some(tree)])?;
            }
        }
        if tips.private.is_some() {
            self.reindex_and_mark_namesakes()?;
        }
        self.commit(tips)
    }

    /// Applies the difference between two trees to the stored files.
    pub fn follow(
        &self,
        side: Side,
        objects: &Objects,
        trees: [Option<ObjectId>; 2],
    ) -> Result<()> {
        for difference in objects.diff(b"", trees, &layout::holds_records)? {
            if let Some(file) = FileId::at(&difference.path) {
                self.put(
                    side,
                    &file,
                    objects.contents(difference.new)?.map(Into::into),
                );
            }
        }
        Ok(())
    }

    /// Fills an empty cache. Other threads read and parse the beads while this one writes them.
    fn load(&self, objects: &Objects, tree: ObjectId, progress: Progress<'_>) -> Result<()> {
        // Stopping above the beads' folders leaves the other records, and up to 1,024 shards of
        // beads.
        let top = objects.diff(b"", [None, Some(tree)], &|path| {
            layout::holds_records(path) && !is_shard(path)
        })?;
        let (shards, others): (Vec<_>, Vec<_>) =
            top.into_iter().partition(|found| is_shard(&found.path));
        let shards: Vec<_> = shards
            .into_iter()
            .filter_map(|shard| Some((shard.new.filter(|new| new.is_tree())?.id, shard.path)))
            .collect();
        let categories =
            &Settings::parse(objects.file(Some(tree), &FileId::settings())?.as_deref())
                .categories();
        self.categories.replace(Some(categories.clone()));
        let mut bulk = Bulk::start(self)?;
        let mut store = |mut folders: Vec<Folder>| -> Result<Vec<Folder>> {
            let files = folders.iter().flat_map(|folder| {
                let files = folder.files.iter();
                files.map(|file| (&*folder.name, &*file.name, &*file.body))
            });
            self.insert_shared_files(&Vec::from_iter(files))?;
            for folder in &mut folders {
                bulk.add(&folder.name, std::mem::take(&mut folder.derived))?;
            }
            Ok(folders)
        };
        store(read_folders(objects, others, categories)?)?;
        let reader = || {
            let objects = objects.clone();
            move |(done, (tree, path)): (usize, &(ObjectId, Vec<u8>))| {
                let found = objects.diff(path, [None, Some(*tree)], &layout::holds_records);
                (
                    done,
                    found.and_then(|found| read_folders(&objects, found, categories)),
                )
            }
        };
        threads::map_in_order((1..).zip(&shards), 2, reader, |(done, folders)| {
            progress("Indexing beads", done, shards.len());
            store(folders?)
        })?;
        bulk.finish()
    }
}

fn read_folders(
    objects: &Objects,
    found: Vec<Difference>,
    categories: &Categories,
) -> Result<Vec<Folder>> {
    let mut folders: BTreeMap<String, Vec<File>> = BTreeMap::new();
    for difference in found {
        if let Some(FileId { folder, name }) = FileId::at(&difference.path)
            && let Some(body) = objects.contents(difference.new)?
        {
            folders.entry(folder).or_default().push(File {
                side: Side::Shared,
                name,
                body,
            });
        }
    }
    Ok(folders
        .into_iter()
        .map(|(name, files)| Folder {
            derived: Derived::of(&name, &files, categories),
            name,
            files,
        })
        .collect())
}
