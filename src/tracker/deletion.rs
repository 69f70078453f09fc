//! Deleting and undeleting. A deleted bead keeps everything under a marker, and its edges go dormant.

use anyhow::Result;

use super::Tx;
use super::related::reach;
use crate::model::field;
use crate::model::{Bead, Code, Key, ids};

#[derive(Default)]
pub struct Deletion {
    pub beads: Vec<Bead>,
    pub edges: usize,
    /// How many linked beads mentioned a deleted one.
    pub references: usize,
    /// Surviving beads that depended on a deleted one.
    pub orphans: Vec<String>,
}

impl Tx<'_> {
    /// Deletes beads and, with `cascade`, everything that depends on them by any edge.
    pub fn delete(&mut self, beads: &[Bead], cascade: bool, reason: Option<&str>) -> Result<Deletion> {
        let dependents = |key| {
            let sources = self.beads(self.cache.edges_to(key)?.into_iter().map(|(source, _)| source))?;
            Ok(sources.iter().filter(|source| source.peer().is_none()).map(|source| source.key).collect())
        };
        let mut keys: Vec<Key> = Vec::new();
        beads.iter().for_each(|bead| keys.extend((!keys.contains(&bead.key)).then_some(bead.key)));
        if cascade {
            keys.extend(reach(&keys, dependents)?);
        }
        let mut deletion = Deletion::default();
        for &key in &keys {
            let mut bead = self.cache.known(key)?;
            let dependents = self.cache.edges_to(key)?;
            deletion.edges += dependents.len() + self.named_edges(&bead, false)?.len();
            for (source, _) in dependents.iter().filter(|(source, _)| !keys.contains(source)) {
                deletion.orphans.push(self.id_of(*source)?);
            }
            self.mark_deleted(&mut bead, reason)?;
            deletion.beads.push(bead);
        }
        for bead in &deletion.beads {
            let marked = format!("[deleted:{}]", bead.id());
            deletion.references += self.rewrite_neighbours(bead, |text| {
                ids::replace_mentions(&text.replace(&marked, bead.id()), bead.id(), &marked)
            })?;
        }
        deletion.orphans.sort();
        deletion.orphans.dedup();
        Ok(deletion)
    }

    pub(super) fn mark_deleted(&mut self, bead: &mut Bead, reason: Option<&str>) -> Result<()> {
        bead.set(field::TOMBSTONE, true, self.now);
        bead.set(field::DELETED_AT, self.now, self.now);
        bead.set(field::DELETED_BY, self.actor(), self.now);
        bead.set(field::DELETE_REASON, reason.unwrap_or_default(), self.now);
        self.save("delete", bead)
    }

    pub fn undelete(&mut self, typed: &str) -> Result<Bead> {
        let mut bead = self.resolve_even_deleted(typed)?;
        if bead.get(field::PRUNED) {
            return self.restore(typed, None);
        }
        if !bead.is_deleted() {
            return Code::Refused
                .fail(format!("{} is not deleted", bead.id()), format!("`git bd show {}` shows it.", bead.id()));
        }
        bead.revive(self.now);
        self.save("undelete", &mut bead)?;
        let marked = format!("[deleted:{}]", bead.id());
        self.rewrite_neighbours(&bead, |text| text.replace(&marked, bead.id()))?;
        self.note_loops(&[bead.key])?;
        Ok(bead)
    }

    /// Rewrites the prose of the beads linked to one, and returns how many changed.
    fn rewrite_neighbours(&mut self, bead: &Bead, rewrite: impl Fn(&str) -> String) -> Result<usize> {
        let sources = self.cache.edges_to(bead.key)?.into_iter().map(|(source, _)| source);
        let mut changed = 0;
        for key in sources.chain(self.edges(bead)?.iter().map(|edge| edge.target)) {
            if let Some(mut other) = self
                .bead(key)?
                .filter(|other| !other.is_deleted() && other.peer().is_none() && (other.private || !bead.private))
            {
                changed += usize::from(self.rewrite_prose(&mut other, &rewrite)?);
            }
        }
        Ok(changed)
    }

    /// Passes each long text of a bead through `rewrite`, and saves it if that changed any.
    pub(super) fn rewrite_prose(&mut self, bead: &mut Bead, rewrite: &impl Fn(&str) -> String) -> Result<bool> {
        let mut changed = false;
        for field in field::LONG_TEXT {
            let text = rewrite(bead.get(field));
            changed |= text != bead.get(field) && bead.set(field, text, self.now);
        }
        if changed {
            self.save("update", bead)?;
        }
        Ok(changed)
    }
}
