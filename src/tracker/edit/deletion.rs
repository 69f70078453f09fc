//! Deleting and undeleting. A deleted bead keeps its fields under a tombstone, and its edges stop
//! counting.

use std::collections::HashSet;

use anyhow::Result;

use crate::model::{Bead, Key, field, ids};
use crate::store::Side;
use crate::store::layout::FileId;
use crate::tracker::engine::view::reach;
use crate::tracker::engine::{Tx, holds};

#[derive(Default)]
pub struct Deletion {
    pub beads: Vec<Bead>,
    pub edges: usize,
    /// How many linked beads mentioned a deleted one.
    pub references: usize,
    /// Surviving beads that depended on a deleted one.
    pub orphans: Vec<String>,
}

/// Deletes beads and, with `cascade`, everything that depends on them by any edge.
pub fn delete(
    tx: &mut Tx<'_>,
    beads: &[Bead],
    cascade: bool,
    reason: Option<&str>,
) -> Result<Deletion> {
    let dependents = |key| {
        let sources = tx.beads(
            tx.cache
                .edges_to(key)?
                .into_iter()
                .map(|(source, _)| source),
        )?;
        Ok(sources
            .iter()
            .filter(|source| source.peer().is_none())
            .map(|source| source.key)
            .collect())
    };
    let (mut keys, mut doomed) = (Vec::<Key>::new(), HashSet::new());
    for bead in beads {
        if doomed.insert(bead.key) {
            keys.push(bead.key);
        }
    }
    if cascade {
        keys.extend(reach(&keys, dependents)?);
        doomed.extend(&keys);
    }
    let mut deletion = Deletion::default();
    for &key in &keys {
        let mut bead = tx.cache.known(key)?;
        let dependents = tx.cache.edges_to(key)?;
        deletion.edges += dependents.len() + tx.named_edges(&bead, false)?.len();
        for (source, _) in dependents
            .iter()
            .filter(|(source, _)| !doomed.contains(source))
        {
            deletion.orphans.push(tx.id_of(*source)?);
        }
        mark_deleted(tx, &mut bead, reason)?;
        deletion.beads.push(bead);
    }
    for bead in &deletion.beads {
        let marked = format!("[deleted:{}]", bead.id());
        deletion.references += rewrite_neighbours(tx, bead, |text| {
            ids::replace_mentions(&text.replace(&marked, bead.id()), bead.id(), &marked)
        })?;
    }
    deletion.orphans.sort();
    deletion.orphans.dedup();
    Ok(deletion)
}

pub fn mark_deleted(tx: &mut Tx<'_>, bead: &mut Bead, reason: Option<&str>) -> Result<()> {
    bead.set(field::TOMBSTONE, true, tx.now);
    bead.set(field::DELETED_AT, tx.now, tx.now);
    bead.set(field::DELETED_BY, tx.actor(), tx.now);
    bead.set(field::DELETE_REASON, reason.unwrap_or_default(), tx.now);
    if save_copy(tx, "delete", bead)? {
        tx.note(format!("another clone brought back the shared {}, which shows from now on in place of your private copy", bead.id()));
    }
    Ok(())
}

/// Rewrites the prose of the beads linked to one, and returns how many changed.
fn rewrite_neighbours(
    tx: &mut Tx<'_>,
    bead: &Bead,
    rewrite: impl Fn(&str) -> String,
) -> Result<usize> {
    let sources = tx
        .cache
        .edges_to(bead.key)?
        .into_iter()
        .map(|(source, _)| source);
    let mut changed = 0;
    for key in sources.chain(tx.edges(bead)?.iter().map(|edge| edge.target)) {
        if let Some(mut other) = tx.bead(key)?.filter(|other| {
            !other.is_deleted() && other.peer().is_none() && (other.private || !bead.private)
        }) {
            changed += usize::from(rewrite_prose(tx, &mut other, &rewrite)?);
        }
    }
    Ok(changed)
}

/// Passes each long text of a bead through `rewrite`, and saves it if that changed any.
pub fn rewrite_prose(
    tx: &mut Tx<'_>,
    bead: &mut Bead,
    rewrite: &impl Fn(&str) -> String,
) -> Result<bool> {
    let mut changed = false;
    for field in field::LONG_TEXT {
        let text = rewrite(bead.get(field));
        changed |= text != bead.get(field) && bead.set(field, text, tx.now);
    }
    if changed {
        tx.save("update", bead)?;
    }
    Ok(changed)
}

/// Takes back a deletion, and the marks that it left in linked beads.
pub fn revive(tx: &mut Tx<'_>, bead: &mut Bead) -> Result<()> {
    bead.revive(tx.now);
    save_copy(tx, "undelete", bead)?;
    let marked = format!("[deleted:{}]", bead.id());
    rewrite_neighbours(tx, bead, |text| text.replace(&marked, bead.id()))?;
    holds::note_loops(tx, &[bead.key])
}

/// Saves a bead that is deleted or brought back. Returns whether it is a private one beside a
/// shared copy that is present. Then only which copy shows has changed, and that is no transition.
fn save_copy(tx: &mut Tx<'_>, verb: &str, bead: &mut Bead) -> Result<bool> {
    let shared = if bead.private {
        tx.cache.file(Side::Shared, &FileId::bead(bead.key))?
    } else {
        None
    };
    if shared.is_some_and(|bytes| {
        Bead::parse(bead.key, false, &bytes).is_ok_and(|copy| !copy.is_deleted())
    }) {
        return tx.exempt(|tx| tx.save(verb, bead)).map(|()| true);
    }
    tx.save(verb, bead).map(|()| false)
}
