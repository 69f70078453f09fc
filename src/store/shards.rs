//! Packing the beads of a huge commit, one folder of them at a time.

use anyhow::Result;
use gix::ObjectId;
use gix::objs::Kind;
use gix::objs::tree::EntryKind;

use super::pack::{Compressor, Pack, Packed, Sealed};
use super::spill::{Shard, Spill};
use super::tree_editor::TreeEditor;
use super::{Entry, Objects, Repo};
use crate::external::threads;

/// The tree that some edits make of `base`, in a pack that git does not see yet.
pub struct PackedTree {
    base: Option<ObjectId>,
    tree: ObjectId,
    pack: Sealed,
}

impl Repo {
    /// Applies `spill` to `base` on other threads, while this one runs `meanwhile`.
    pub fn pack_spill(
        &self,
        base: Option<ObjectId>,
        spill: &Spill,
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> Result<PackedTree> {
        let (objects, durable) = (self.objects(), self.durability().packs);
        let mut pack = Pack::new(&self.packs_dir(), self.permissions, objects.hash)?;
        let write = move || {
            let tree = write_shards(&objects, base, spill, &mut pack)?;
            let pack = pack.seal(durable)?;
            Ok(PackedTree { base, tree, pack })
        };
        threads::beside(write, meanwhile)
    }

    /// Adds the pack to the repository, and returns its tree. `base` is the tree that the caller
    /// means to build on.
    pub fn publish(&self, base: Option<ObjectId>, packed: PackedTree) -> Result<ObjectId> {
        anyhow::ensure!(
            packed.base == base,
            "a large change lost its starting point"
        );
        self.add_pack(packed.pack).map(|()| packed.tree)
    }
}

/// Writes each shard that `spill` changes, and the trees above them. Returns the top one.
fn write_shards(
    objects: &Objects,
    base: Option<ObjectId>,
    spill: &Spill,
    pack: &mut Pack,
) -> Result<ObjectId> {
    let packer = || {
        let (objects, mut compressor) = (objects.clone(), Compressor::default());
        move |shard: Result<Shard>| {
            let shard = shard?;
            let old = objects.entry(base, str::from_utf8(&shard.path)?)?;
            let old = old.filter(Entry::is_tree).map(|old| old.id);
            let packed = pack_tree(&objects, old, &shard, &mut compressor)?;
            anyhow::Ok((shard.path, packed))
        }
    };
    let mut editor = TreeEditor::new(objects, Default::default());
    threads::map_in_order(spill.shards(), 1, packer, |shard| {
        let (path, (id, packed)) = shard?;
        for object in &packed {
            pack.append(object)?;
        }
        let kind = EntryKind::Tree;
        editor.place(&path, (!id.is_empty_tree()).then_some(Entry { kind, id }))?;
        Ok(packed)
    })?;
    editor.write(base, &mut |bytes| pack.add(Kind::Tree, bytes))
}

/// The tree that a shard's edits make of `base`, and its new objects.
fn pack_tree(
    objects: &Objects,
    base: Option<ObjectId>,
    shard: &Shard,
    compressor: &mut Compressor,
) -> Result<(ObjectId, Vec<Packed>)> {
    let (mut editor, mut packed) = (TreeEditor::new(objects, Default::default()), Vec::new());
    let mut store = |kind, bytes: &[u8]| {
        let object = compressor.pack(objects.hash, kind, bytes)?;
        let id = object.id;
        packed.push(object);
        anyhow::Ok(id)
    };
    for (path, bytes) in shard.edits()? {
        let id = bytes.map(|bytes| store(Kind::Blob, bytes)).transpose()?;
        let kind = EntryKind::Blob;
        editor.place(path, id.map(|id| Entry { kind, id }))?;
    }
    let id = editor.write(base, &mut |bytes| store(Kind::Tree, bytes))?;
    Ok((id, packed))
}
