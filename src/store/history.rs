//! Walking a tracker's history, and the lists of the commits that squashes took out of it.

use std::collections::{BinaryHeap, HashMap, HashSet};

use anyhow::Result;
use gix::ObjectId;

use super::objects::Commit;
use super::{Content, Edit, Objects, Repo};
use crate::model::{Key, Time, digest};

/// The folder of those lists. They let a clone that still has the old history find its merge base.
const SQUASHED: &str = "squashed";
/// How many hex digits name a commit there.
const DIGITS: usize = 14;
/// How many commits go in one file, which must stay within the size limit of a record.
const LONGEST_LIST: usize = 100_000;

/// Commits, newest first, each before its parents.
pub struct Walk<'a> {
    repo: &'a Repo,
    objects: Objects,
    queue: BinaryHeap<(Time, std::cmp::Reverse<usize>, ObjectId)>,
    seen: HashSet<ObjectId>,
    stop: &'a dyn Fn(ObjectId) -> bool,
}

impl Walk<'_> {
    fn step(&mut self, id: ObjectId) -> Result<(ObjectId, Commit)> {
        let mut commit = self.objects.commit(id)?;
        let is_here = |parent: &ObjectId| self.repo.gix.has_object(parent);
        if !commit.parents.iter().all(is_here) && self.repo.is_shallow()? {
            commit.parents.retain(is_here);
        }
        for &parent in &commit.parents {
            if self.seen.insert(parent) && !(self.stop)(parent) {
                self.queue.push((
                    self.objects.commit(parent)?.recorded,
                    std::cmp::Reverse(self.seen.len()),
                    parent,
                ));
            }
        }
        Ok((id, commit))
    }
}

impl Iterator for Walk<'_> {
    type Item = Result<(ObjectId, Commit)>;

    fn next(&mut self) -> Option<Self::Item> {
        self.queue.pop().map(|(.., id)| self.step(id))
    }
}

/// The commits whose changes a history includes, although a squash removed the commits themselves.
pub struct Squashed(HashSet<String>);

impl Squashed {
    pub fn contains(&self, commit: ObjectId) -> bool {
        self.0.contains(&commit.to_hex_with_len(DIGITS).to_string())
    }

    /// Whether both list a commit that none of `others` does.
    pub fn shares_more_than(&self, other: &Squashed, others: &[Squashed]) -> bool {
        self.0
            .intersection(&other.0)
            .any(|commit| !others.iter().any(|list| list.0.contains(commit)))
    }

    /// The files that list some commits. Each is named by its contents, so lists never contest in a
    /// merge.
    pub fn list(commits: &[ObjectId]) -> Vec<Edit> {
        let file = |commits: &[ObjectId]| {
            let lines: String = commits
                .iter()
                .map(|id| format!("{}\n", id.to_hex_with_len(DIGITS)))
                .collect();
            let path = format!("{SQUASHED}/{}", digest(&[&lines]));
            Edit {
                path: path.into(),
                content: Content::Bytes(lines.into_bytes().into()),
            }
        };
        commits.chunks(LONGEST_LIST).map(file).collect()
    }
}

impl Repo {
    /// Every commit of `tip`, without those at which `stop` holds or that only they lead to.
    pub fn walk<'a>(
        &'a self,
        tip: Option<ObjectId>,
        stop: &'a dyn Fn(ObjectId) -> bool,
    ) -> Walk<'a> {
        let queue = tip
            .filter(|tip| !stop(*tip))
            .map(|tip| (Time::NEVER, Default::default(), tip))
            .into_iter()
            .collect();
        Walk {
            repo: self,
            objects: self.objects(),
            queue,
            seen: HashSet::new(),
            stop,
        }
    }

    /// Every commit of `tip`.
    pub fn whole_history(&self, tip: ObjectId) -> Result<HashMap<ObjectId, Commit>> {
        self.walk(Some(tip), &|_| false).collect()
    }

    /// Whether a history has a commit, or had it until a squash.
    pub fn includes(&self, tip: Option<ObjectId>, commit: ObjectId) -> Result<bool> {
        let Some(tip) = tip else { return Ok(false) };
        Ok(self.is_ancestor(commit, tip)? || self.objects().squashed(tip)?.contains(commit))
    }
}

impl Objects {
    /// The folder of a commit's lists, if it has any.
    pub fn squash_lists(&self, tip: ObjectId) -> Result<Option<ObjectId>> {
        Ok(self
            .entry(self.tree_of(Some(tip))?, SQUASHED)?
            .filter(|entry| entry.is_tree())
            .map(|folder| folder.id))
    }

    pub fn squashed(&self, tip: ObjectId) -> Result<Squashed> {
        let mut commits = HashSet::new();
        for file in self.diff(b"", [None, self.squash_lists(tip)?], &|_| false)? {
            commits.extend(
                String::from_utf8_lossy(&self.contents(file.new)?.unwrap_or_default())
                    .lines()
                    .map(str::to_owned),
            );
        }
        Ok(Squashed(commits))
    }

    /// The beads in which a commit differs from each of its parents.
    pub fn beads_touched(&self, commit: &Commit) -> Result<Vec<Key>> {
        let mut parents = commit.parents.iter();
        let against = |parent: Option<&ObjectId>| {
            self.changed_keys([self.tree_of(parent.copied())?, Some(commit.tree)])
        };
        let mut keys = against(parents.next())?;
        for parent in parents {
            let others: HashSet<Key> = against(Some(parent))?.into_iter().collect();
            keys.retain(|key| others.contains(key));
        }
        Ok(keys)
    }
}
