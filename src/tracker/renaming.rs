//! Changing ids. Edges name keys, so only mentions in prose need to follow.

use std::collections::HashMap;

use anyhow::Result;

use super::Tx;
use crate::cache::Named;
use crate::model::{Bead, Code, Settings, ids};

impl Tx<'_> {
    /// Gives a bead an id that no other has had. Returns how many beads mentioned the old one.
    pub fn rename(&mut self, bead: &mut Bead, id: &str) -> Result<usize> {
        let old = bead.id().to_owned();
        if ids::split(id).0.is_empty() {
            let hint = format!("Give the whole id, such as {}-{id}.", self.prefix());
            return Code::InvalidInput.fail(format!("the new id {id:?} has no prefix"), hint);
        }
        if id == old {
            self.note(format!("{id} has that id already"));
            return Ok(0);
        }
        if self.keys_named(id)? != [bead.key] {
            self.require_unused(id)?;
        }
        bead.rename(id, self.now);
        self.save("rename", bead)?;
        self.adopt_edges(bead)?;
        let references = self.rewrite_mentions(&old, |text| ids::replace_mentions(text, &old, id))?;
        *bead = self.cache.known(bead.key)?;
        Ok(references)
    }

    /// Moves every bead with the tracker's prefix to a new one. Returns how many there were.
    pub fn rename_prefix(&mut self, typed: &str) -> Result<usize> {
        let (old, new) = (format!("{}-", self.settings.prefix()), format!("{}-", ids::check_prefix(typed)?));
        if old == new {
            return Code::InvalidInput.fail(format!("the prefix is already {typed}"), "Give a different one.");
        }
        let mut renamed = HashMap::new();
        let beads = self.cache.names_from(Named::Id, &old, usize::MAX)?;
        for (id, key) in &beads {
            let next = id.replacen(&old, &new, 1);
            if self.keys_named(&next)? != [*key] {
                self.require_unused(&next)?;
            }
            renamed.insert(id.as_str(), next);
        }
        self.in_bulk(|tx| {
            beads.iter().try_for_each(|(id, key)| {
                let mut bead = tx.cache.known(*key)?;
                bead.rename(&renamed[id.as_str()], tx.now);
                tx.save("rename", &mut bead)
            })
        })?;
        self.rewrite_mentions(&old, |text| ids::map_mentions(text, &old, |id| renamed.get(id).cloned()))?;
        let mut settings = self.settings.clone();
        settings.set(Settings::PREFIX, &new, self.now)?;
        self.store_settings(settings)?;
        self.message.describe(format!("rename-prefix {old} to {new}"));
        Ok(beads.len())
    }

    fn rewrite_mentions(&mut self, clue: &str, rewrite: impl Fn(&str) -> String) -> Result<usize> {
        self.in_bulk(|tx| {
            let mut changed = 0;
            for key in tx.cache.containing(clue)? {
                changed += usize::from(tx.rewrite_prose(&mut tx.cache.known(key)?, &rewrite)?);
            }
            Ok(changed)
        })
    }
}
