//! Looking into a tree, and comparing two.

use std::collections::BTreeMap;

use anyhow::Result;
use gix::ObjectId;
use gix::objs::tree::EntryKind;
use gix::objs::{Kind, Tree, TreeRef, TreeRefIter, WriteTo};

use super::layout::{self, FileId, Format};
use super::objects::{Objects, unreadable};
use crate::model::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub(super) kind: EntryKind,
    pub id: ObjectId,
}

impl Entry {
    pub fn is_file(&self) -> bool {
        matches!(self.kind, EntryKind::Blob | EntryKind::BlobExecutable)
    }

    pub fn is_tree(&self) -> bool {
        self.kind == EntryKind::Tree
    }
}

/// A path at which two trees differ. Paths are bytes, since a foreign entry need not be UTF-8.
#[derive(Clone, Debug)]
pub struct Difference {
    pub path: Vec<u8>,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Objects {
    fn each_entry(
        &self,
        tree: Option<ObjectId>,
        mut visit: impl FnMut(&[u8], Entry),
    ) -> Result<()> {
        let Some(tree) = tree.filter(|tree| !tree.is_empty_tree()) else {
            return Ok(());
        };
        let mut buffer = Vec::new();
        for entry in TreeRefIter::from_bytes(self.read(tree, Kind::Tree, &mut buffer)?, self.hash) {
            let entry = entry.map_err(|error| unreadable(tree, error))?;
            visit(
                entry.filename,
                Entry {
                    kind: entry.mode.kind(),
                    id: entry.oid.to_owned(),
                },
            );
        }
        Ok(())
    }

    pub fn entry(&self, tree: Option<ObjectId>, path: &str) -> Result<Option<Entry>> {
        let mut found = tree.map(|id| Entry {
            kind: EntryKind::Tree,
            id,
        });
        for part in path.split('/') {
            let directory = found.take().filter(Entry::is_tree).map(|entry| entry.id);
            self.each_entry(directory, |name, entry| {
                found = found.or(Some(entry).filter(|_| name == part.as_bytes()));
            })?;
        }
        Ok(found)
    }

    /// The bytes of an entry that is a file.
    pub fn contents(&self, entry: Option<Entry>) -> Result<Option<Vec<u8>>> {
        entry
            .filter(Entry::is_file)
            .map(|entry| self.blob(entry.id))
            .transpose()
    }

    pub fn file(&self, tree: Option<ObjectId>, file: &FileId) -> Result<Option<Vec<u8>>> {
        self.contents(self.entry(tree, &file.path())?)
    }

    /// The tree of a bead's folder in a commit.
    pub fn folder(&self, commit: ObjectId, key: Key) -> Result<Option<ObjectId>> {
        let path = FileId::new(key.as_str(), "").path();
        let entry = self.entry(Some(self.commit(commit)?.tree), path.trim_end_matches('/'))?;
        Ok(entry.filter(Entry::is_tree).map(|folder| folder.id))
    }

    /// The id that a tree would have if one of its files held `bytes`. Nothing is written.
    pub fn hash_with(&self, tree: ObjectId, name: &str, bytes: &[u8]) -> Result<ObjectId> {
        let mut buffer = Vec::new();
        let mut tree: Tree =
            TreeRef::from_bytes(self.read(tree, Kind::Tree, &mut buffer)?, self.hash)?.into();
        tree.entries.sort();
        for entry in tree
            .entries
            .iter_mut()
            .filter(|entry| entry.filename == name)
        {
            entry.oid = gix::objs::compute_hash(self.hash, Kind::Blob, bytes)?;
        }
        buffer.clear();
        tree.write_to(&mut buffer)?;
        Ok(gix::objs::compute_hash(self.hash, Kind::Tree, &buffer)?)
    }

    /// The format of a commit's tracker, or a refusal.
    pub fn format(&self, commit: ObjectId) -> Result<Format> {
        Format::check(
            self.file(Some(self.commit(commit)?.tree), &FileId::format())?
                .as_deref(),
        )
    }

    /// Whether a commit is here and its tree has a tracker's files. This reads no blob, which a
    /// partial clone may lack.
    pub fn looks_like_tracker(&self, commit: ObjectId) -> bool {
        let tree = self.tree_of(Some(commit)).ok().flatten();
        let has = |path: &str| self.entry(tree, path).ok().flatten();
        let routing =
            gix::objs::compute_hash(self.hash, Kind::Blob, layout::ATTRIBUTES.1.as_bytes()).ok();
        has(&FileId::format().path()).is_some()
            && has(layout::ATTRIBUTES.0).is_some_and(|file| Some(file.id) == routing)
    }

    /// The beads that differ between two trees.
    pub fn changed_keys(&self, trees: [Option<ObjectId>; 2]) -> Result<Vec<Key>> {
        let differences = self.diff(b"", trees, &|path| {
            path.starts_with(b"beads") && path.len() <= "beads/a/b".len()
        })?;
        Ok(differences
            .iter()
            .filter_map(|found| {
                Key::parse(
                    str::from_utf8(found.path.strip_prefix(b"beads/")?)
                        .ok()?
                        .rsplit('/')
                        .next()?,
                )
            })
            .collect())
    }

    /// Where two trees at `path` differ. Equal subtrees are skipped, so cost follows the change.
    /// A directory that `descend` turns down is reported whole, as one entry.
    pub fn diff(
        &self,
        path: &[u8],
        trees: [Option<ObjectId>; 2],
        descend: &dyn Fn(&[u8]) -> bool,
    ) -> Result<Vec<Difference>> {
        let mut differences = Vec::new();
        self.compare(path, trees, descend, &mut differences)?;
        Ok(differences)
    }

    fn compare(
        &self,
        at: &[u8],
        trees: [Option<ObjectId>; 2],
        descend: &dyn Fn(&[u8]) -> bool,
        out: &mut Vec<Difference>,
    ) -> Result<()> {
        if trees[0] == trees[1] {
            return Ok(());
        }
        let mut pairs: BTreeMap<Vec<u8>, [Option<Entry>; 2]> = BTreeMap::new();
        for (side, tree) in trees.into_iter().enumerate() {
            self.each_entry(tree, |name, entry| match pairs.get_mut(name) {
                Some(pair) => pair[side] = pair[side].or(Some(entry)),
                None => pairs.entry(name.to_vec()).or_default()[side] = Some(entry),
            })?;
        }
        for (name, mut pair) in pairs.into_iter().filter(|(_, [old, new])| old != new) {
            let path = if at.is_empty() {
                name
            } else {
                [at, &name].join(&b'/')
            };
            if pair.iter().flatten().any(Entry::is_tree) && descend(&path) {
                self.compare(
                    &path,
                    pair.map(|entry| entry.filter(Entry::is_tree).map(|tree| tree.id)),
                    descend,
                    out,
                )?;
                pair = pair.map(|entry| entry.filter(|entry| !entry.is_tree()));
            }
            if let [old, new] = pair
                && old != new
            {
                out.push(Difference { path, old, new });
            }
        }
        Ok(())
    }
}
