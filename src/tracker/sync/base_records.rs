//! A record as two histories last agreed on it.
//!
//! After a criss-cross there are several merge bases, and each lacks edits that both sides have
//! seen. Against one alone, those edits would look new and could undo later ones. So the bases are
//! merged first, as the sides once merged them.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use crate::merge::{Merged, merge_over};
use crate::model::Record;
use crate::store::layout::FileId;
use crate::store::{Entry, ObjectId, Objects, Repo};

/// How many criss-crosses in a row are followed. Beyond that, bases merge as if they were
/// unrelated.
const DEEPEST: usize = 32;

pub struct Bases<'a> {
    pub(super) repo: &'a Repo,
    pub(super) objects: &'a Objects,
    /// The bases are too old to merge against, so what both sides changed contests and the loser is
    /// kept.
    inexact: bool,
    /// In order, so that both sides of a merge work out the same record.
    pub(super) commits: Vec<ObjectId>,
    /// The merge bases of pairs of commits, which serve every file.
    older: HashMap<[ObjectId; 2], Vec<ObjectId>>,
    /// Pairs of later commits, one from each side. What a pair agrees on is part of the base.
    pub(super) common_points: Vec<[ObjectId; 2]>,
}

/// One file, as each set of commits met so far has it.
type Versions = HashMap<Vec<ObjectId>, Option<Merged>>;

/// None if the record is absent or damaged.
pub fn read_record(
    objects: &Objects,
    file: &FileId,
    entry: Option<Entry>,
) -> Result<Option<Record>> {
    Ok(objects
        .contents(entry)?
        .and_then(|bytes| file.parse(&bytes).ok()))
}

impl<'a> Bases<'a> {
    pub fn new(
        repo: &'a Repo,
        objects: &'a Objects,
        mut commits: Vec<ObjectId>,
        inexact: bool,
    ) -> Bases<'a> {
        commits.sort();
        Bases {
            repo,
            objects,
            inexact,
            commits,
            older: HashMap::new(),
            common_points: Vec::new(),
        }
    }

    /// The tree of one base. Any will tell which files only one side touched.
    pub fn any_tree(&self) -> Result<Option<ObjectId>> {
        self.objects.tree_of(self.commits.first().copied())
    }

    /// The record, and what lost where the bases disagree.
    pub fn record(&mut self, file: &FileId) -> Result<Option<Merged>> {
        if self.inexact {
            return Ok(None);
        }
        let mut base = self.merged(self.commits.clone(), file, DEEPEST, &mut Versions::new())?;
        for pair in &self.common_points {
            if let (Some(one), Some(other)) = (self.at(pair[0], file)?, self.at(pair[1], file)?) {
                let base = base.get_or_insert_with(|| Merged::without_loss(Record::new(one.made)));
                add_agreed_cells(&mut base.record, &one, &other);
            }
        }
        Ok(base)
    }

    fn at(&self, commit: ObjectId, file: &FileId) -> Result<Option<Record>> {
        let entry = self
            .objects
            .entry(self.objects.tree_of(Some(commit))?, &file.path())?;
        read_record(self.objects, file, entry)
    }

    fn merged(
        &mut self,
        commits: Vec<ObjectId>,
        file: &FileId,
        depth: usize,
        known: &mut Versions,
    ) -> Result<Option<Merged>> {
        if let Some(record) = known.get(&commits) {
            return Ok(record.clone());
        }
        let (mut merged, mut losses) = (None, Vec::new());
        for (at, &commit) in commits.iter().enumerate() {
            merged = match (merged, self.at(commit, file)?) {
                (Some(one), Some(other)) if one != other => {
                    let older =
                        self.shared(commit, if depth > 0 { &commits[..at] } else { &[] })?;
                    let base = self.merged(older, file, depth.saturating_sub(1), known)?;
                    let both = merge_over(base.as_ref(), &one, &other);
                    losses.extend(both.losses);
                    Some(both.record)
                }
                (one, other) => one.or(other),
            };
        }
        let merged = merged.map(|record| Merged { record, losses });
        known.insert(commits, merged.clone());
        Ok(merged)
    }

    /// The merge bases of `commit` with each of `others`.
    fn shared(&mut self, commit: ObjectId, others: &[ObjectId]) -> Result<Vec<ObjectId>> {
        let mut shared = BTreeSet::new();
        for &other in others {
            if !self.older.contains_key(&[commit, other]) {
                self.older
                    .insert([commit, other], self.repo.merge_bases(commit, other)?);
            }
            shared.extend(self.older.get(&[commit, other]).into_iter().flatten());
        }
        Ok(shared.into_iter().collect())
    }
}

fn add_agreed_cells(base: &mut Record, one: &Record, other: &Record) {
    for cell in one.cells() {
        let is_agreed =
            one.cell(cell) == other.cell(cell) && one.edited(cell) == other.edited(cell);
        if is_agreed && one.stamp(cell) >= base.stamp(cell) {
            base.place(cell, &one.cell(cell), one.edited(cell));
        }
    }
}
