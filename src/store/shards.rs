//! Packing the beads of a huge commit, one folder of them at a time.

use anyhow::Result;
use gix::ObjectId;
use gix::objs::Kind;
use gix::objs::tree::EntryKind;

use super::pack::{Compressor, Pack, Packed};
use super::spill::{Shard, Spill};
use super::tree_editor::TreeEditor;
use super::{Entry, Objects};
use crate::external::threads;

/// Writes each shard that `spill` changes, on other threads. Returns what each one's path now holds.
pub(super) fn write_shards(
    objects: &Objects,
    base: Option<ObjectId>,
    mut spill: Spill,
    pack: &mut Pack,
) -> Result<Vec<(Vec<u8>, Option<Entry>)>> {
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
    let mut shards = Vec::new();
    threads::map_in_order(spill.shards(), 1, packer, |shard| {
        let (path, (id, packed)) = shard?;
        for object in packed {
            pack.append(object)?;
        }
        let kind = EntryKind::Tree;
        shards.push((path, (!id.is_empty_tree()).then_some(Entry { kind, id })));
        Ok(())
    })?;
    Ok(shards)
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
