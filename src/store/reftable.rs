//! Reading refs in a reftable repository, where gix sees none and git must be asked.
//!
//! Every change to a ref adds a table with a new name to the list of tables. So git's answers hold
//! for as long as the tables are the same, and are kept beside the cache.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Repo;
use crate::model::Code;

/// The refs that nearly every command reads.
const KEPT: &str = "refs/beads/";
const BRANCHES: [&str; 2] = ["refs/heads/", "refs/remotes/"];
const REFS_FILE: &str = "beads/refs.json";
/// There may be very many branches, and few commands need them.
const BRANCHES_FILE: &str = "beads/branches.json";

/// The id that each ref points at, in hex.
type Targets = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
struct Answers {
    tables: String,
    targets: Targets,
}

impl Repo {
    /// The id that a ref points at, in hex.
    pub(super) fn read_reftable(&self, name: &str) -> Result<Option<String>> {
        let Some(tables) = self.tables().filter(|_| name.starts_with(KEPT)) else {
            return Ok(self.ask_for_refs(&[name])?.remove(name));
        };
        if let Some(mut targets) = self.kept_answers(REFS_FILE, &tables) {
            return Ok(targets.remove(name));
        }
        // One broken ref fails the whole listing.
        let Ok(targets) = self.ask_for_refs(&[KEPT]) else {
            return Ok(self.ask_for_refs(&[name])?.remove(name));
        };
        let mut answers = Answers { tables, targets };
        if self.is_sure(&answers) {
            self.keep_answers(REFS_FILE, &answers);
        }
        Ok(answers.targets.remove(name))
    }

    /// The branches here and on the remotes. The same start of git lists the tracker's refs too.
    pub(super) fn reftable_branches(&self) -> Result<Targets> {
        let Some(tables) = self.tables() else {
            return self.ask_for_refs(&BRANCHES);
        };
        if let Some(targets) = self.kept_answers(BRANCHES_FILE, &tables) {
            return Ok(targets);
        }
        let Ok(all) = self.ask_for_refs(&[&BRANCHES[..], &[KEPT]].concat()) else {
            return self.ask_for_refs(&BRANCHES);
        };
        let (own, branches) = all
            .into_iter()
            .partition(|(name, _)| name.starts_with(KEPT));
        let mut answers = Answers {
            tables,
            targets: own,
        };
        let is_sure = self.is_sure(&answers);
        if is_sure {
            self.keep_answers(REFS_FILE, &answers);
        }
        answers.targets = branches;
        if is_sure {
            self.keep_answers(BRANCHES_FILE, &answers);
        }
        Ok(answers.targets)
    }

    /// For a command that will need the branches: asking for them first saves a start of git.
    pub fn read_branches_early(&self) {
        if self.uses_reftable() {
            // Whoever needs them meets any fault again, and reports it.
            let _ = self.reftable_branches();
        }
    }

    /// Runs `update`, which has git move one of the tracker's refs to `new`. If that was the only
    /// change, the kept answers are brought up to date, and the next read starts no git.
    pub(super) fn moving_in_reftable(
        &self,
        name: &str,
        new: &str,
        update: impl FnOnce() -> Result<bool>,
    ) -> Result<bool> {
        let before = self.tables().filter(|_| name.starts_with(KEPT));
        let moved = update()?;
        if moved
            && let Some((before, after)) = before.zip(self.tables())
            && let Some((earlier, later)) = last_update(&before).zip(last_update(&after))
            && later.checked_sub(earlier) == Some(1)
        {
            for file in [REFS_FILE, BRANCHES_FILE] {
                let Some(mut targets) = self.kept_answers(file, &before) else {
                    continue;
                };
                if file == REFS_FILE {
                    targets.insert(name.to_owned(), new.to_owned());
                }
                let tables = after.clone();
                self.keep_answers(file, &Answers { tables, targets });
            }
        }
        Ok(moved)
    }

    fn tables(&self) -> Option<String> {
        tables_in(&self.common_dir().join("reftable"))
    }

    fn kept_answers(&self, file: &str, tables: &str) -> Option<Targets> {
        let bytes = fs::read(self.common_dir().join(file)).ok()?;
        let kept: Answers = serde_json::from_slice(&bytes).ok()?;
        (kept.tables == tables).then_some(kept.targets)
    }

    /// Whether git found the tracker's refs, and no table changed while it looked.
    fn is_sure(&self, answers: &Answers) -> bool {
        !answers.targets.is_empty() && self.tables().as_ref() == Some(&answers.tables)
    }

    /// This only saves time, so a folder that is read-only is no fault.
    fn keep_answers(&self, file: &str, answers: &Answers) {
        let path = self.common_dir().join(file);
        if path.parent().is_some_and(Path::is_dir)
            && let Ok(bytes) = serde_json::to_vec(answers)
        {
            let _ = self.permissions.replace(&path, &bytes);
        }
    }

    fn ask_for_refs(&self, patterns: &[&str]) -> Result<Targets> {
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
