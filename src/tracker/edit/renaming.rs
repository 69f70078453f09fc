//! Changing ids. Edges name keys, so only mentions in prose need to follow.

use std::collections::HashMap;

use anyhow::Result;

use super::{deletion, edges, new_ids};
use crate::cache::Named;
use crate::model::{Bead, Code, Settings, ids};
use crate::tracker::engine::Tx;

/// Gives a bead an id that no other has had. Returns how many beads mentioned the old one.
pub fn rename(tx: &mut Tx<'_>, bead: &mut Bead, id: &str) -> Result<usize> {
    let old = bead.id().to_owned();
    if ids::split(id).0.is_empty() {
        let hint = format!("Give the whole id, such as {}-{id}.", tx.prefix());
        return Code::InvalidInput.fail(format!("the new id {id:?} has no prefix"), hint);
    }
    if id == old {
        tx.note(format!("{id} has that id already"));
        return Ok(0);
    }
    if tx.keys_named(id)? != [bead.key] {
        new_ids::require_unused(tx, id)?;
    }
    bead.rename(id, tx.now);
    tx.save("rename", bead)?;
    edges::adopt_edges(tx, bead)?;
    let references = rewrite_mentions(tx, &old, |text| ids::replace_mentions(text, &old, id))?;
    *bead = tx.cache.known(bead.key)?;
    Ok(references)
}

/// Moves every bead with the tracker's prefix to a new one. Returns how many there were.
pub fn rename_prefix(tx: &mut Tx<'_>, typed: &str) -> Result<usize> {
    let (old, new) = (
        format!("{}-", tx.settings.prefix()),
        format!("{}-", ids::check_prefix(typed)?),
    );
    if old == new {
        return Code::InvalidInput.fail(
            format!("the prefix is already {typed}"),
            "Give a different one.",
        );
    }
    let mut renamed = HashMap::new();
    let beads = tx.cache.names_from(Named::Id, &old, usize::MAX)?;
    for (id, key) in &beads {
        let next = id.replacen(&old, &new, 1);
        if tx.keys_named(&next)? != [*key] {
            new_ids::require_unused(tx, &next)?;
        }
        renamed.insert(id.as_str(), next);
    }
    tx.in_bulk(|tx| {
        for (id, key) in &beads {
            let mut bead = tx.cache.known(*key)?;
            bead.rename(&renamed[id.as_str()], tx.now);
            tx.save("rename", &mut bead)?;
        }
        Ok(())
    })?;
    rewrite_mentions(tx, &old, |text| {
        ids::map_mentions(text, &old, |id| renamed.get(id).cloned())
    })?;
    let mut settings = tx.settings.clone();
    settings.set(Settings::PREFIX, &new, tx.now)?;
    tx.store_settings(settings)?;
    tx.message.describe(format!("rename-prefix {old} to {new}"));
    Ok(beads.len())
}

fn rewrite_mentions(
    tx: &mut Tx<'_>,
    clue: &str,
    rewrite: impl Fn(&str) -> String,
) -> Result<usize> {
    tx.in_bulk(|tx| {
        let mut changed = 0;
        for key in tx.cache.containing(clue)? {
            changed += usize::from(deletion::rewrite_prose(
                tx,
                &mut tx.cache.known(key)?,
                &rewrite,
            )?);
        }
        Ok(changed)
    })
}
