//! A cache under another name, which is renamed into place when it is whole. No reader has it open,
//! so it needs no log, through which every page would be written twice.
//!
//! The caller of each function here holds the write lock.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rusqlite::Connection;

use super::Cache;
use super::database::{Inconsistent, beside};
use crate::store::{Stores, Tips};

/// The file of a draft, which is removed unless it has been renamed.
pub(super) struct Draft {
    path: PathBuf,
    /// The commits that it stood for at first.
    began_at: Tips,
}

impl Draft {
    fn create(stores: &Stores, began_at: Tips) -> Result<Draft> {
        let path = draft_path(stores);
        remove(&path);
        let permissions = stores.project.permissions;
        permissions
            .create_new(&path)
            .with_context(|| failure(stores))?;
        Ok(Draft { path, began_at })
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

impl Cache {
    /// Makes an empty cache, lets `fill` fill it, and puts it in place.
    pub fn replace(stores: &Stores, fill: impl FnOnce(&Cache) -> Result<()>) -> Result<Cache> {
        let draft = Draft::create(stores, Tips::default())?;
        let db = Connection::open(&draft.path)?;
        db.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")?;
        let mut cache = Cache::empty(db)?;
        cache.draft = Some(draft);
        fill(&cache)?;
        cache.put_in_place(stores)?;
        Cache::open(&Cache::path(stores))
            .ok_or(Inconsistent)
            .with_context(|| failure(stores))
    }

    /// A copy in which to make a change of about `bytes`, if that is quicker than making it here.
    pub fn draft_for(&self, stores: &Stores, bytes: u64) -> Result<Option<Cache>> {
        let Some(path) = &self.path else {
            return Ok(None);
        };
        if fs::metadata(path)?.len() > bytes {
            return Ok(None);
        }
        self.roll_back();
        let draft = Draft::create(stores, self.tips()?)?;
        let name = draft.path.to_str().context("the path is not UTF-8")?;
        self.db.execute("VACUUM INTO ?", [name])?;
        // This journal holds only the pages that were there before, which are few.
        let db = Connection::open(&draft.path)?;
        db.execute_batch("PRAGMA journal_mode = DELETE; PRAGMA synchronous = OFF")?;
        let mut cache = Cache::around(db, None);
        cache.draft = Some(draft);
        Ok(Some(cache))
    }

    /// Whether this is a draft to which a change has been committed.
    pub fn is_changed_draft(&self) -> bool {
        let is_changed = |draft: &Draft| self.tips().is_ok_and(|tips| tips != draft.began_at);
        self.draft.as_ref().is_some_and(is_changed)
    }

    /// Makes a draft the cache.
    pub fn put_in_place(mut self, stores: &Stores) -> Result<()> {
        self.db.execute_batch("PRAGMA journal_mode = WAL")?;
        let draft = self.draft.take().context("the cache is no draft")?;
        drop(self);
        let path = Cache::path(stores);
        fs::File::options()
            .write(true)
            .open(&draft.path)
            .and_then(|file| file.sync_all())
            .with_context(|| failure(stores))?;
        remove(&path);
        fs::rename(&draft.path, &path).with_context(|| failure(stores))
    }

    /// Removes the draft that a killed command left.
    pub fn discard_draft(stores: &Stores) {
        let path = draft_path(stores);
        if path.exists() {
            remove(&path);
        }
    }
}

fn draft_path(stores: &Stores) -> PathBuf {
    Cache::path(stores).with_extension("new")
}

fn failure(stores: &Stores) -> String {
    format!("cannot write the cache {}", Cache::path(stores).display())
}

fn remove(path: &Path) {
    for suffix in ["", "-journal", "-wal", "-shm"] {
        let _ = fs::remove_file(beside(path, suffix));
    }
}
