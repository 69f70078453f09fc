//! The random name by which a clone knows its own claims and changes.
//!
//! Copying a clone copies the name, so the identity of the name's file is recorded beside it. A
//! copy finds that the two disagree, and derives another name. Renaming a directory changes
//! neither.

use anyhow::{Context, Result};

use super::Local;
use crate::external::files;
use crate::model::{Random, digest};

const NAME: &str = "clone";
const IDENTITY: &str = "clone-identity";

impl Local {
    /// None until the clone's first write.
    pub fn clone_name(&self) -> Result<Option<String>> {
        let Some(name) = self.read(NAME)?.filter(|name| !name.is_empty()) else {
            return Ok(None);
        };
        let identity = self.identity()?;
        let is_copy = self
            .read(IDENTITY)?
            .is_some_and(|recorded| recorded != identity);
        Ok(Some(if is_copy {
            digest(&[&name, &identity])
        } else {
            name
        }))
    }

    /// Gives the clone a name, unless it has one. The caller holds the write lock.
    pub fn name_clone(&self, random: &Random) -> Result<()> {
        let is_new = self.read(NAME)?.is_none_or(|name| name.is_empty());
        if is_new {
            self.write(NAME, random.key().as_str())?;
        }
        if is_new || !self.path(IDENTITY).exists() {
            return self.write(IDENTITY, &self.identity()?);
        }
        // A container shares its image's file until it opens that to write, which makes it a copy.
        let _ = std::fs::File::options().write(true).open(self.path(NAME));
        Ok(())
    }

    fn identity(&self) -> Result<String> {
        let path = self.path(NAME);
        files::identity(&path).with_context(|| format!("cannot read {}", path.display()))
    }
}
