//! Giving a bead a new id when a merge brings another bead with the same one.

use anyhow::Result;

use crate::cache::Named;
use crate::model::{Bead, Key, excerpt};
use crate::store::Side;
use crate::store::layout::FileId;
use crate::store::{ObjectId, Objects};
use crate::tracker::edit::new_ids;
use crate::tracker::engine::{Tx, View, notices};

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
    let doubled = tx.cache.doubled_ids_of(arrived)?;
    rename_namesakes(tx, doubled, |_, key, id| published_as(key, id))
}

/// Gives a new id to each bead that has one of these sorted ids and does not keep it. Parents sort
/// before their children, which move with them and so stop clashing.
pub fn rename_namesakes(
    tx: &mut Tx<'_>,
    ids: Vec<String>,
    keeps: impl Fn(&View<'_>, Key, &str) -> Result<bool>,
) -> Result<()> {
    for id in ids {
        let namesakes = tx.cache.namesakes(&id)?;
        for &key in namesakes.iter().filter(|_| namesakes.len() > 1) {
            if keeps(tx, key, &id)? {
                continue;
            }
            let new = new_ids::alternative_id(tx, &id, key)?;
            let mut family = vec![(id.clone(), key)];
            for (name, child) in tx
                .cache
                .names_from(Named::Id, &format!("{id}."), usize::MAX)?
            {
                if !keeps(tx, child, &name)? {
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

fn give_way(tx: &mut Tx<'_>, key: Key, old: &str, new: &str) -> Result<()> {
    let mut bead = tx.cache.known(key)?;
    if let Some(mut copy) = tx.cache.hidden_copy(key)?.filter(|copy| copy.id() == old) {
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
