//! What two histories have in common, counting the commits that squashes took out of them.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::store::layout::Format;
use crate::store::{ObjectId, Repo, Squashed};

#[derive(Default)]
pub struct MergeBase {
    /// The latest commits that both histories include, squashed or not, among those that either
    /// still holds.
    pub bases: Vec<ObjectId>,
    /// Both include a later commit that both have squashed. Against `bases`, its edits would look
    /// new on both sides.
    pub inexact: bool,
    /// The format of the higher epoch, if the two differ.
    pub format: Option<Format>,
    pub across: Option<Across>,
}

/// One history is a squash of the other's past.
pub struct Across {
    /// The tip of the higher epoch, which is the only history that goes on.
    pub newer: ObjectId,
    /// The commits of the older history that the newer one does not include yet.
    pub unlisted: Vec<ObjectId>,
}

struct History {
    tip: ObjectId,
    format: Format,
    /// The commits that it holds, and the parents of each.
    held: HashMap<ObjectId, Vec<ObjectId>>,
    listed: Squashed,
}

impl History {
    fn of(repo: &Repo, tip: ObjectId) -> Result<History> {
        let held = repo
            .walk(Some(tip), &|_| false)
            .map(|step| step.map(|(id, commit)| (id, commit.parents)));
        let objects = repo.objects();
        Ok(History {
            tip,
            format: objects.format(tip)?,
            held: held.collect::<Result<_>>()?,
            listed: objects.squashed(tip)?,
        })
    }

    fn stands_for(&self, commit: ObjectId) -> bool {
        self.held.contains_key(&commit) || self.listed.contains(commit)
    }
}

impl MergeBase {
    pub fn of(repo: &Repo, ours: ObjectId, theirs: ObjectId) -> Result<MergeBase> {
        let (objects, bases) = (repo.objects(), repo.merge_bases(ours, theirs)?);
        if bases.contains(&ours) || bases.contains(&theirs) {
            return Ok(MergeBase {
                bases,
                ..MergeBase::default()
            });
        }
        let shared_lists = bases
            .first()
            .map(|base| objects.squash_lists(*base))
            .transpose()?
            .flatten();
        if [objects.squash_lists(ours)?, objects.squash_lists(theirs)?] == [shared_lists; 2] {
            return Ok(MergeBase {
                bases,
                ..MergeBase::default()
            });
        }

        let mut both = [History::of(repo, ours)?, History::of(repo, theirs)?];
        both.sort_by_key(|history| history.format.epoch());
        let [older, newer] = &both;
        let common: HashMap<_, _> = (older.held.iter().chain(&newer.held))
            .filter(|(id, _)| older.stands_for(**id) && newer.stands_for(**id))
            .collect();
        let parents: HashSet<&ObjectId> = common.values().copied().flatten().collect();
        let mut bases: Vec<ObjectId> = common
            .keys()
            .filter(|id| !parents.contains(*id))
            .map(|id| **id)
            .collect();
        let lists = bases
            .iter()
            .map(|base| objects.squashed(*base))
            .collect::<Result<Vec<_>>>()?;
        bases.retain(|base| !lists.iter().any(|list| list.contains(*base)));

        let format = (older.format.epoch() < newer.format.epoch()).then(|| newer.format.clone());
        // A tracker that was started apart keeps its history, whatever its epoch.
        let was_squashed = older.held.keys().any(|id| newer.listed.contains(*id));
        let across = (format.is_some() && was_squashed).then(|| {
            let mut unlisted: Vec<ObjectId> = older
                .held
                .keys()
                .copied()
                .filter(|id| !newer.stands_for(*id))
                .collect();
            unlisted.sort();
            Across {
                newer: newer.tip,
                unlisted,
            }
        });
        let inexact = older.listed.shares_more_than(&newer.listed, &lists);
        Ok(MergeBase {
            bases,
            inexact,
            format,
            across,
        })
    }
}
