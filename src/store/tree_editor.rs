//! Making the trees of a commit from its edits.
//!
//! gix's editor copies and hashes the name of every entry of a tree that it passes, and a large
//! tracker has a thousand in one. This reads each tree once and borrows its entries.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use gix::ObjectId;
use gix::objs::tree::{EntryKind, EntryRef};
use gix::objs::{Kind, TreeRef, WriteTo};

use super::large_packs::LargePacks;
use super::objects::unreadable;
use super::{Entry, Objects};

pub(super) struct TreeEditor<'a> {
    objects: &'a Objects,
    short_cut: LargePacks,
    changes: Changes,
}

/// What happens to the entries of one tree, by name.
type Changes = BTreeMap<Vec<u8>, Change>;

#[derive(Default)]
struct Change {
    /// What takes the entry's place before the changes below it, if anything does.
    placed: Option<Option<Entry>>,
    below: Changes,
}

/// Stores a tree's bytes, and returns its id.
type Store<'a> = &'a mut dyn FnMut(&[u8]) -> Result<ObjectId>;

impl<'a> TreeEditor<'a> {
    pub fn new(objects: &'a Objects, short_cut: LargePacks) -> TreeEditor<'a> {
        TreeEditor {
            objects,
            short_cut,
            changes: Changes::new(),
        }
    }

    /// Puts an entry at a path, or removes what is there.
    pub fn place(&mut self, path: &[u8], entry: Option<Entry>) -> Result<()> {
        let mut changes = &mut self.changes;
        let mut names = path.split(|byte| *byte == b'/').peekable();
        while let Some(name) = names.next() {
            anyhow::ensure!(!name.is_empty(), "a path in the tracker has an empty part");
            let change = changes.entry(name.to_owned()).or_default();
            if names.peek().is_none() {
                change.placed = Some(entry);
                change.below.clear();
            }
            changes = &mut change.below;
        }
        Ok(())
    }

    /// Gives `store` each tree that the edits make of `base`, and returns the top one.
    pub fn write(self, base: Option<ObjectId>, store: Store<'_>) -> Result<ObjectId> {
        match self.write_tree(base, &self.changes, store)? {
            Some(top) => Ok(top),
            None => store(&[]),
        }
    }

    /// A tree that is left with no entries is not stored.
    fn write_tree(
        &self,
        old: Option<ObjectId>,
        changes: &Changes,
        store: Store<'_>,
    ) -> Result<Option<ObjectId>> {
        let mut buffer = Vec::new();
        let mut entries = match old.filter(|old| !old.is_empty_tree()) {
            Some(old) => self.entries(old, &mut buffer)?,
            None => Vec::new(),
        };
        let replaced: BTreeMap<&[u8], Entry> = entries
            .extract_if(.., |entry| changes.contains_key::<[u8]>(entry.filename))
            .map(|entry| {
                let (kind, id) = (entry.mode.kind(), entry.oid.to_owned());
                (&**entry.filename, Entry { kind, id })
            })
            .collect();
        let mut placed = Vec::new();
        for (name, change) in changes {
            let old = replaced.get(name.as_slice()).copied();
            placed.extend(self.apply(old, change, store)?.map(|new| (name, new)));
        }
        entries.extend(placed.iter().map(|(name, entry)| EntryRef {
            mode: entry.kind.into(),
            filename: name.as_slice().into(),
            oid: &entry.id,
        }));
        entries.retain(|entry| !entry.oid.is_null());
        if entries.is_empty() {
            return Ok(None);
        }
        entries.sort();
        let mut bytes = Vec::with_capacity(entries.len() * 64);
        TreeRef { entries }.write_to(&mut bytes)?;
        store(&bytes).map(Some)
    }

    fn apply(
        &self,
        old: Option<Entry>,
        change: &Change,
        store: Store<'_>,
    ) -> Result<Option<Entry>> {
        let start = change.placed.unwrap_or(old);
        if change.below.is_empty() {
            return Ok(start);
        }
        let tree = start.filter(Entry::is_tree).map(|tree| tree.id);
        Ok(match self.write_tree(tree, &change.below, store)? {
            Some(id) => Some(Entry {
                kind: EntryKind::Tree,
                id,
            }),
            // Removing a path below a file leaves the file.
            None => start.filter(|entry| !entry.is_tree()),
        })
    }

    /// A tree from another program can repeat a name. Only the first is kept, which is the one that
    /// is read.
    fn entries<'b>(&self, tree: ObjectId, buffer: &'b mut Vec<u8>) -> Result<Vec<EntryRef<'b>>> {
        let bytes = match self.short_cut.tree(&tree) {
            Some(bytes) => {
                *buffer = bytes;
                buffer
            }
            None => self.objects.read(tree, Kind::Tree, buffer)?,
        };
        let mut entries = TreeRef::from_bytes(bytes, self.objects.hash)
            .map_err(|error| unreadable(tree, error))?
            .entries;
        if !entries.is_sorted_by(|one, next| one.filename < next.filename) {
            let mut names = HashSet::new();
            entries.retain(|entry| names.insert(entry.filename));
        }
        Ok(entries)
    }
}

#[cfg(test)]
mod tests {
    use gix::objs::Write;

    use super::*;

    #[test]
    fn random_edits_give_the_trees_that_gix_makes() {
        let folder = tempfile::tempdir().unwrap();
        let options = gix::open::Options::isolated();
        let (kind, plain) = (gix::create::Kind::Bare, Default::default());
        let repo = gix::ThreadSafeRepository::init_opts(folder.path(), kind, plain, options);
        let repo = repo.unwrap().to_thread_local();
        let objects = Objects::new(repo.objects.clone().into_inner(), repo.object_hash());
        let store = |kind, bytes: &[u8]| repo.objects.write_buf(kind, bytes).unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        let mut trees = vec![store(Kind::Tree, b"")];
        for round in 0..300 {
            let (base, mut buffer) = (trees[round], Vec::new());
            let root = objects.read(base, Kind::Tree, &mut buffer).unwrap();
            let root = TreeRef::from_bytes(root, objects.hash).unwrap().into();
            let mut theirs = gix::objs::tree::Editor::new(root, &repo.objects, objects.hash);
            let mut ours = TreeEditor::new(&objects, LargePacks::default());
            // Git sorts a tree as if its name ended in a slash, so "a" goes before or after "a.b".
            let mut paths = Vec::from_iter((0..4).map(|_| {
                let names = (0..random.usize(1..4)).map(|_| ["a", "a.b", "b"][random.usize(..3)]);
                Vec::from_iter(names)
            }));
            paths.sort();
            for path in paths {
                let entry = random.bool().then(|| Entry {
                    kind: EntryKind::Blob,
                    id: store(Kind::Blob, &[random.u8(..4)]),
                });
                ours.place(path.join("/").as_bytes(), entry).unwrap();
                match entry {
                    Some(entry) => theirs.upsert(path, entry.kind, entry.id),
                    None => theirs.remove(path),
                }
                .unwrap();
            }
            let tree = ours.write(Some(base), &mut |bytes| Ok(store(Kind::Tree, bytes)));
            let expected = theirs.write(|tree| repo.objects.write(tree)).unwrap();
            assert_eq!(tree.unwrap(), expected, "round {round}");
            trees.push(expected);
        }
    }
}
