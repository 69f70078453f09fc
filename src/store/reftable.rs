//! Reading refs in a reftable repository, where gix sees none and git must be asked.
//!
//! Every change to a ref adds a table with a new name to the list of tables. So git's answers hold
//! for as long as the tables are the same, and are kept beside the cache.

use std::fs;
use std::path::Path;

use anyhow::Result;
use gix::ObjectId;
use serde::{Deserialize, Serialize};

use super::Repo;
use crate::model::Code;

/// The refs that nearly every command reads.
const KEPT: &str = "refs/beads/";
const BRANCHES: [&str; 2] = ["refs/heads/", "refs/remotes/"];
const REFS_FILE: &str = "beads/refs.json";
/// There may be very many branches, and few commands need them.
const BRANCHES_FILE: &str = "beads/branches.json";

/// Each ref's name, and its id in hex. Two names that are not UTF-8 can look the same.
type Listing = Vec<(String, String)>;

#[derive(Serialize, Deserialize)]
pub(super) struct Answers {
    tables: String,
    listing: Listing,
}

impl Repo {
    /// The id that a ref points at, in hex.
    pub(super) fn read_reftable(&self, name: &str) -> Result<Option<String>> {
        let listing = match self.tables().filter(|_| name.starts_with(KEPT)) {
            // One broken ref fails the whole listing.
            Some(tables) => self
                .own_refs(&tables)
                .or_else(|_| self.ask_for_refs(&[name]))?,
            None => self.ask_for_refs(&[name])?,
        };
        let found = listing.into_iter().find(|(listed, _)| listed == name);
        Ok(found.map(|(_, hex)| hex))
    }

    fn own_refs(&self, tables: &str) -> Result<Listing> {
        if let Some(listing) = self.kept_listing(REFS_FILE, tables) {
            return Ok(listing);
        }
        let listing = self.ask_for_refs(&[KEPT])?;
        if self.tables().as_deref() == Some(tables) {
            self.keep_listing(REFS_FILE, tables, &listing, !listing.is_empty());
        }
        Ok(listing)
    }

    /// The branches here and on the remotes. The same start of git lists the tracker's refs too.
    pub(super) fn reftable_branches(&self) -> Result<Listing> {
        let Some(tables) = self.tables() else {
            return self.ask_for_refs(&BRANCHES);
        };
        if let Some(branches) = self.kept_listing(BRANCHES_FILE, &tables) {
            return Ok(branches);
        }
        let Ok(all) = self.ask_for_refs(&[&BRANCHES[..], &[KEPT]].concat()) else {
            return self.ask_for_refs(&BRANCHES);
        };
        let (own, branches): (Listing, Listing) = all
            .into_iter()
            .partition(|(name, _)| name.starts_with(KEPT));
        if self.tables().as_ref() == Some(&tables) {
            let is_sure = !own.is_empty() || !branches.is_empty();
            self.keep_listing(REFS_FILE, &tables, &own, is_sure);
            self.keep_listing(BRANCHES_FILE, &tables, &branches, is_sure);
        }
        Ok(branches)
    }

    /// For a command that will need the branches: asking for them first saves a start of git.
    pub fn read_branches_early(&self) {
        if self.uses_reftable() {
            // Whoever needs them meets any fault again, and reports it.
            let _ = self.reftable_branches();
        }
    }

    /// Runs `update`, which has git move a ref from `old` to `new`. If that was the only change, the
    /// kept answers are brought up to date, and the next read starts no git.
    pub(super) fn moving_in_reftable(
        &self,
        name: &str,
        old: Option<ObjectId>,
        new: ObjectId,
        update: impl FnOnce() -> Result<bool>,
    ) -> Result<bool> {
        // An update that changes nothing takes no number, so the next would be another's.
        let is_counted = name.starts_with(KEPT) && old != Some(new);
        let before = self.tables().filter(|_| is_counted);
        let moved = update()?;
        if moved
            && let Some((before, after)) = before.zip(self.tables())
            && let Some((earlier, later)) = last_update(&before).zip(last_update(&after))
            && later.checked_sub(earlier) == Some(1)
        {
            if let Some(mut own) = self.kept_listing(REFS_FILE, &before) {
                own.retain(|(listed, _)| listed != name);
                own.push((name.to_owned(), new.to_string()));
                self.keep_listing(REFS_FILE, &after, &own, true);
            }
            if let Some(branches) = self.kept_listing(BRANCHES_FILE, &before) {
                self.keep_listing(BRANCHES_FILE, &after, &branches, true);
            }
        }
        Ok(moved)
    }

    fn tables(&self) -> Option<String> {
        tables_in(&self.common_dir().join("reftable"))
    }

    fn kept_listing(&self, file: &str, tables: &str) -> Option<Listing> {
        let remembered = self.reftable_answers.borrow();
        if let Some(answers) = remembered.get(file).filter(|kept| kept.tables == tables) {
            return Some(answers.listing.clone());
        }
        let bytes = fs::read(self.common_dir().join(file)).ok()?;
        let answers: Answers = serde_json::from_slice(&bytes).ok()?;
        (answers.tables == tables).then_some(answers.listing)
    }

    /// Git lists nothing when it cannot read a table, so only an answer in which it listed some ref
    /// `is_sure` enough for later commands.
    fn keep_listing(&self, file: &'static str, tables: &str, listing: &Listing, is_sure: bool) {
        let answers = Answers {
            tables: tables.to_owned(),
            listing: listing.clone(),
        };
        let path = self.common_dir().join(file);
        // This only saves time, so a folder that is read-only is no fault.
        if is_sure
            && path.parent().is_some_and(Path::is_dir)
            && let Ok(bytes) = serde_json::to_vec(&answers)
        {
            let _ = self.permissions.replace(&path, &bytes);
        }
        self.reftable_answers.borrow_mut().insert(file, answers);
    }

    fn ask_for_refs(&self, patterns: &[&str]) -> Result<Listing> {
        let command = ["for-each-ref", "--format=%(refname) %(objectname)"];
        let listing = self.git().run(&[&command, patterns].concat())?;
        // Git lists nothing, and succeeds, when it cannot read a table. HEAD is always there.
        if listing.is_empty() && self.git().run(&["show-ref", "--exists", "HEAD"]).is_err() {
            return Code::Damaged.fail(
                "git cannot read this repository's refs",
                "Check the files in the git directory's folder reftable, and their permissions.",
            );
        }
        let pairs = listing.lines().filter_map(|line| line.split_once(' '));
        Ok(pairs
            .map(|(name, hex)| (name.to_owned(), hex.to_owned()))
            .collect())
    }
}

/// The name and size of each table. None if one cannot be read.
fn tables_in(folder: &Path) -> Option<String> {
    let describe = |name: &str| {
        let table = fs::File::open(folder.join(name)).ok()?;
        Some(format!("{name} {}\n", table.metadata().ok()?.len()))
    };
    let list = fs::read_to_string(folder.join("tables.list")).ok()?;
    list.lines().map(describe).collect()
}

/// The number of the latest change to any ref. Each change has the next number, and a table's name
/// has the first and the last that it holds, as in `0x000000000001-0x000000000005-8c2f01d3.ref`.
fn last_update(tables: &str) -> Option<u64> {
    let last = tables.lines().last()?.split('-').nth(1)?;
    u64::from_str_radix(last.strip_prefix("0x")?, 16).ok()
}
