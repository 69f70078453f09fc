//! Giving a bead a new id when a merge brings another bead with the same one.

use anyhow::Result;

use crate::cache::Named;
use crate::model::{Bead, Key, excerpt};
use crate::store::Side;
use crate::store::layout::FileId;
use crate::store::{ObjectId, Objects};
use crate::tracker::edit::new_ids;
use crate::tracker::engine::Tx;
use crate::tracker::engine::notices;

/// Renames our beads whose ids the `arrived` ones also have, so that what is published keeps its
/// name.
pub fn resolve_id_collisions(
    tx: &mut Tx<'_>,
    arrived: &[Key],
    objects: &Objects,
    their_tree: Option<ObjectId>,
) -> Result<()> {
    let published_as = |key: Key, id: &str| -> Result<bool> {
        let theirs = objects.file(their_tree, &FileId::bead(key))?;
        Ok(theirs
            .is_some_and(|bytes| Bead::parse(key, false, &bytes).is_ok_and(|bead| bead.id() == id)))
    };
    let mut clashing = Vec::new();
    for &key in arrived {
        let shown = tx.cache.id_of(key)?.map(|(id, _)| id);
        let hidden = hidden_copy(tx, key)?.map(|copy| copy.id().to_owned());
        for id in shown.into_iter().chain(hidden) {
            if namesakes(tx, &id)?.len() > 1 {
                clashing.push(id);
            }
        }
    }
    // Parents sort before their children, which move with them and so stop clashing.
    clashing.sort();
    clashing.dedup();
    for id in clashing {
        let namesakes = namesakes(tx, &id)?;
        for &key in namesakes.iter().filter(|_| namesakes.len() > 1) {
            if published_as(key, &id)? {
                continue;
            }
            let new = new_ids::alternative_id(tx, &id, key)?;
            let mut family = vec![(id.clone(), key)];
            for (name, child) in tx
                .cache
                .names_from(Named::Id, &format!("{id}."), usize::MAX)?
            {
                if !published_as(child, &name)? {
                    family.push((name, child));
                }
            }
            for (old, member) in family {
                give_way(tx, member, &old, &format!("{new}{}", &old[id.len()..]))?;
            }
        }
    }
    Ok(())
}

/// The shared copy of a bead that was made private. Other clones know the bead by that one's id.
fn hidden_copy(tx: &Tx<'_>, key: Key) -> Result<Option<Bead>> {
    let file = FileId::bead(key);
    if tx.tips.private.is_none() || tx.cache.file(Side::Private, &file)?.is_none() {
        return Ok(None);
    }
    let bytes = tx.cache.file(Side::Shared, &file)?;
    let is_private = tx.bead(key)?.is_some_and(|bead| bead.private);
    Ok(bytes
        .filter(|_| is_private)
        .and_then(|bytes| Bead::parse(key, false, &bytes).ok()))
}

/// The beads that have an id, here or for other clones.
fn namesakes(tx: &Tx<'_>, id: &str) -> Result<Vec<Key>> {
    let mut keys = tx.cache.named(Named::Id, id)?;
    if tx.tips.private.is_some() {
        for key in tx.cache.named(Named::Formerly, id)? {
            keys.extend(
                hidden_copy(tx, key)?
                    .filter(|copy| copy.id() == id)
                    .map(|_| key),
            );
        }
    }
    Ok(keys)
}

fn give_way(tx: &mut Tx<'_>, key: Key, old: &str, new: &str) -> Result<()> {
    let mut bead = tx.cache.known(key)?;
    if let Some(mut copy) = hidden_copy(tx, key)?.filter(|copy| copy.id() == old) {
        copy.rename(new, tx.now);
        tx.put_bytes(
            Side::Shared,
            &FileId::bead(key),
            Some(copy.record().to_bytes()),
        )?;
    }
    if bead.id() != old {
        return tx.cache.reindex();
    }
    bead.rename(new, tx.now);
    tx.save("rename", &mut bead)?;
    notices::tell(
        tx,
        format!(
            "{old} ({}) is now {new}, because another clone had used the same id",
            excerpt(bead.title(), 60)
        ),
        None,
    );
    if !tx.cache.named(Named::Id, old)?.is_empty() {
        notices::guard_contested(tx, old, new);
    }
    Ok(())
}
