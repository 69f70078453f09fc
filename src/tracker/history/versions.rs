//! The changes to one bead, and who last set each of its fields.

use anyhow::Result;
use serde_json::Value;

use super::differences::{FieldChange, Revised, facts, revised};
use super::log::Event;
use crate::cache::commits_touching;
use crate::model::{Bead, Key};
use crate::store::layout::{self, FileId};
use crate::store::{ObjectId, Objects, Side};
use crate::tracker::engine::View;
use crate::tracker::engine::message::reason_for;

/// What a commit did to one bead.
pub struct Version {
    pub event: Event,
    pub bead: Option<Bead>,
    pub changes: Vec<FieldChange>,
    /// Why, if the command was given a reason.
    pub reason: Option<String>,
    pub(in crate::tracker) parent: Option<ObjectId>,
}

pub fn bead_at(
    objects: &Objects,
    commit: Option<ObjectId>,
    key: Key,
    private: bool,
) -> Result<Option<Bead>> {
    Ok(objects
        .file(objects.tree_of(commit)?, &FileId::bead(key))?
        .and_then(|bytes| Bead::parse(key, private, &bytes).ok()))
}

pub fn changes(
    objects: &Objects,
    commits: [Option<ObjectId>; 2],
    key: Key,
) -> Result<Vec<FieldChange>> {
    Ok(revised(objects, commits, Some(key))?
        .iter()
        .flat_map(Revised::changes)
        .collect())
}

/// Each change to a bead, its edges or its comments, newest first.
pub fn history(view: &View<'_>, bead: &Bead) -> Result<Vec<Version>> {
    let (side, stores) = (Side::of(bead.private), &view.tracker.stores);
    let Some(tip) = view.tips.get(side) else {
        return Ok(Vec::new());
    };
    let (objects, mut versions) = (stores.make(side)?.repo.objects(), Vec::new());
    for id in commits_touching(stores, side, tip, bead.key, &view.tracker.session.progress)? {
        let mut commit = objects.commit(id)?;
        commit
            .parents
            .retain(|parent| objects.commit(*parent).is_ok());
        let parent = commit.parents.first().copied();
        let mut own = changes(&objects, [parent, Some(id)], bead.key)?;
        // A merge's own work is what neither side had.
        for other in commit.parents.iter().skip(1) {
            let theirs = changes(&objects, [Some(*other), Some(id)], bead.key)?;
            own.retain(|change| {
                theirs
                    .iter()
                    .any(|other| (&other.field, &other.new) == (&change.field, &change.new))
            });
        }
        if !own.is_empty() || commit.parents.len() < 2 {
            let then = bead_at(&objects, Some(id), bead.key, bead.private)?;
            let reason = then
                .as_ref()
                .and_then(|then| reason_for(&commit.message, then.id()))
                .map(str::to_owned);
            versions.push(Version {
                event: Event::of(id, &commit),
                bead: then,
                changes: own,
                reason,
                parent,
            });
        }
    }
    Ok(versions)
}

/// Each field and edge of a bead, its value, and the change that last gave it that.
pub fn blame(view: &View<'_>, bead: &Bead) -> Result<Vec<(String, Value, Option<Event>)>> {
    let mut current = facts(&FileId::bead(bead.key), Some(bead.record()));
    for edge in view.edges(bead)? {
        current.extend(facts(
            &FileId::new(bead.key.as_str(), layout::EDGE),
            Some(&edge.record),
        ));
    }
    let history = history(view, bead)?;
    let setter = |field: &str, value: &Value| {
        history.iter().find(|version| {
            version
                .changes
                .iter()
                .any(|change| change.field == field && change.new == *value)
        })
    };
    Ok(current
        .iter()
        .map(|(field, value)| {
            (
                field.clone(),
                value.clone(),
                setter(field, value).map(|version| version.event.clone()),
            )
        })
        .collect())
}
