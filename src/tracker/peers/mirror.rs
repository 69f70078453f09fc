//! The copy of a peer's beads in the private store, where queries and readiness see them.
//!
//! A copy's key comes from its id. That is also the key that an edge has for a target outside the
//! tracker, so an edge starts to hold when its target is fetched, in whichever clones follow that
//! peer.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;

use crate::model::{Bead, Comment, Edge, Key, Settings, counted, field};
use crate::store::layout::{self, FileId};
use crate::store::{ObjectId, Objects, Side};
use crate::tracker::engine::Tx;
use crate::tracker::engine::message::ChangeKind;

/// The files of one bead's folder, by name.
type Files = BTreeMap<String, Vec<u8>>;

/// Makes the copy of a peer equal to its tracker at `tip`, or with none removes it.
/// Returns how many beads it has, and how many changed.
pub fn mirror_peer(tx: &mut Tx<'_>, name: &str, tip: Option<ObjectId>) -> Result<(usize, usize)> {
    let mut copies = tip
        .map(|tip| copies(tx, name, tip))
        .transpose()?
        .unwrap_or_default();
    let (size, mut changed) = (copies.len(), 0);
    for key in tx.cache.private_folders()? {
        if private_copy(tx, key)?.is_some_and(|bead| bead.peer() == Some(name)) {
            copies.entry(key).or_default();
        }
    }
    // All is read before anything is put, which keeps the cache's writes in one batch.
    let mut edits = Vec::new();
    for (key, new) in copies {
        let old: Files = tx
            .cache
            .files(Side::Private, key.as_str(), "")?
            .into_iter()
            .collect();
        changed += usize::from(old != new);
        let names: BTreeSet<&String> = old
            .keys()
            .chain(new.keys())
            .filter(|file| old.get(*file) != new.get(*file))
            .collect();
        edits.extend(
            names
                .into_iter()
                .map(|file| (FileId::new(key.as_str(), file), new.get(file).cloned())),
        );
    }
    tx.exempt(|tx| {
        tx.in_bulk(|tx| {
            edits
                .into_iter()
                .try_for_each(|(file, bytes)| tx.put_bytes(Side::Private, &file, bytes))
        })
    })?;
    tx.message.describe_as(
        ChangeKind::Peer,
        &format!("{} {name}", if tip.is_some() { "fetch" } else { "remove" }),
    );
    Ok((size, changed))
}

fn private_copy(tx: &Tx<'_>, key: Key) -> Result<Option<Bead>> {
    let bytes = tx.cache.file(Side::Private, &FileId::bead(key))?;
    Ok(bytes.and_then(|bytes| Bead::parse(key, true, &bytes).ok()))
}

fn copies(tx: &Tx<'_>, name: &str, tip: ObjectId) -> Result<BTreeMap<Key, Files>> {
    let objects = tx.tracker.stores.make(Side::Private)?.repo.objects();
    let (mut beads, mut keys, mut taken) = (BTreeMap::new(), HashMap::new(), Vec::new());
    for (own_key, files) in read_folders(&objects, tip)? {
        let bead = files
            .get(layout::BEAD)
            .and_then(|bytes| Bead::parse(own_key, true, bytes).ok());
        let Some(bead) = bead.filter(|bead| !bead.is_deleted()) else {
            continue;
        };
        match key_for_copy(tx, name, &bead)?.filter(|key| !beads.contains_key(key)) {
            Some(key) => drop((keys.insert(own_key, key), beads.insert(key, (bead, files)))),
            None => taken.push(bead.id().to_owned()),
        }
    }
    if let Some(first) = taken.first() {
        tx.note(format!(
            "left out {} of {name}, such as {first}, whose ids are in use here",
            counted(taken.len(), "bead")
        ));
    }

    let settings = objects.file(objects.tree_of(Some(tip))?, &FileId::settings())?;
    let categories = Settings::parse(settings.as_deref()).categories();
    let mut copies = BTreeMap::new();
    for (key, (mut bead, files)) in beads {
        bead.init(field::PEER_NAME, name);
        if let Some(category) = categories.of(bead.status()) {
            bead.init(field::PEER_CATEGORY, category.name());
        }
        let mut copy = Files::from([(layout::BEAD.to_owned(), bead.record().to_bytes())]);
        for (file, bytes) in files {
            if file.starts_with(layout::COMMENT) && Comment::parse(&bytes).is_ok() {
                copy.insert(file, bytes);
            } else if let Some(mut edge) = Edge::parse(&bytes)
                .ok()
                .filter(|_| file.starts_with(layout::EDGE))
                && let Some(target) = target_for_copy(tx, &edge, &keys)?
            {
                edge.point_at(target);
                copy.insert(FileId::edge(key, &edge).name, edge.record.to_bytes());
            }
        }
        copies.insert(key, copy);
    }
    Ok(copies)
}

/// None if the id is in use here. The key is the one that our edges know the bead by, which may be
/// that of a former id, or of an id with the peer's name before it.
fn key_for_copy(tx: &Tx<'_>, name: &str, bead: &Bead) -> Result<Option<Key>> {
    let spellings = |id: &str| {
        [
            id.to_owned(),
            format!("{name}:{id}"),
            format!("external:{name}:{id}"),
        ]
    };
    let mut used = Vec::new();
    for id in [bead.id()]
        .into_iter()
        .chain(bead.former_ids().filter(|id| *id != bead.id()))
        .flat_map(spellings)
    {
        let sources = tx.beads(
            tx.cache
                .edges_to(Key::of_id(&id))?
                .into_iter()
                .map(|(source, _)| source),
        )?;
        if sources
            .iter()
            .any(|source| source.peer().is_none() && !source.is_deleted())
        {
            used.push(id);
        }
    }
    if let [kept, other, ..] = used.as_slice() {
        tx.note(format!(
            "{other} is {kept}, but only the edges to {kept} hold; remove and add the others again"
        ));
    }
    let key = Key::of_id(used.first().map_or(bead.id(), String::as_str));
    let is_free = tx.bead(key)?.is_none_or(|other| other.peer() == Some(name));
    Ok((is_free && tx.keys_named(bead.id())?.is_empty()).then_some(key))
}

/// Where the copy of an edge points. A peer's bead may wait for one of ours, but never becomes its
/// child.
fn target_for_copy(tx: &Tx<'_>, edge: &Edge, keys: &HashMap<Key, Key>) -> Result<Option<Key>> {
    Ok(match keys.get(&edge.target) {
        _ if edge.record.is_removed() => None,
        Some(key) => Some(*key),
        None if edge.kind() == Edge::PARENT => None,
        None => Some(
            tx.keys_named(edge.written_id())?
                .first()
                .copied()
                .unwrap_or(Key::of_id(edge.written_id())),
        ),
    })
}

fn read_folders(objects: &Objects, tip: ObjectId) -> Result<BTreeMap<Key, Files>> {
    let mut folders: BTreeMap<Key, Files> = BTreeMap::new();
    for found in objects.diff(
        b"",
        [None, objects.tree_of(Some(tip))?],
        &layout::holds_records,
    )? {
        if let Some(file) = FileId::at(&found.path)
            && let Some(key) = file.key()
            && let Some(bytes) = objects.contents(found.new)?
        {
            folders.entry(key).or_default().insert(file.name, bytes);
        }
    }
    Ok(folders)
}
