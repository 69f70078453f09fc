//! Changing several beads, all or nothing, and reporting what became of each.

use anyhow::Result;

use crate::model::Bead;
use crate::tracker::engine::{Tx, View, resolving, rules};

/// A bead as an operation and the rules have left it.
#[derive(Clone)]
pub struct Edited {
    pub bead: Bead,
    pub changed: bool,
}

impl serde::Serialize for Edited {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.bead.serialize(serializer)
    }
}

/// Applies `step` to the bead of each id, all or nothing, and then the rules.
pub fn edit_each(
    tx: &mut Tx<'_>,
    ids: &[String],
    mut step: impl FnMut(&mut Tx<'_>, &mut Bead) -> Result<()>,
) -> Result<Vec<Edited>> {
    let originals = resolving::each_id(ids, |id| {
        let original = tx.resolve(id)?;
        step(tx, &mut original.clone()).map(|()| original)
    })?;
    rules::apply(tx)?;
    let mut edited = Vec::new();
    for original in originals {
        let bead = tx.cache.known(original.key)?;
        edited.push(Edited {
            changed: bead != original,
            bead,
        });
    }
    Ok(edited)
}

/// [`edit_each`] for one bead, with a result.
pub fn edit_one<T>(
    tx: &mut Tx<'_>,
    id: &str,
    step: impl FnOnce(&mut Tx<'_>, &mut Bead) -> Result<T>,
) -> Result<(Bead, T)> {
    let mut bead = tx.resolve(id)?;
    let value = step(tx, &mut bead)?;
    rules::apply(tx)?;
    Ok((tx.cache.known(bead.key)?, value))
}

/// Says of each bead that was left as it was that it `predicate`.
pub fn note_unchanged(view: &View<'_>, edited: &[Edited], predicate: &str) {
    for Edited { bead, .. } in edited.iter().filter(|one| !one.changed) {
        view.note(format!("{} {predicate}", bead.id()));
    }
}
