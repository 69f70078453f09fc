//! Changing existing beads: `update`, and the commands that are short for it.

use anyhow::Result;

use super::rules::{self, Guards, Intent, Stake, Start};
use super::{Changes, ClaimTerms, Linked, NewLink, Tx, View};
use crate::model::field;
use crate::model::vocabulary::{self, IN_PROGRESS};
use crate::model::{Bead, Time};

#[derive(Clone, Default)]
pub struct UpdateRequest {
    pub ids: Vec<String>,
    pub changes: Changes,
    /// Claim each bead first.
    pub claim: bool,
    /// The lease of that claim, in milliseconds.
    pub lease: Option<i64>,
    /// Take another's claim, and pass the other guards without a warning.
    pub force: bool,
    /// The new parent; an empty id is none.
    pub parent: Option<String>,
    /// Edges to add.
    pub links: Vec<NewLink>,
    pub comment: Option<String>,
    /// The agent session to record if this finishes a bead.
    pub session: Option<String>,
}

impl UpdateRequest {
    pub fn of_one(id: &str, changes: Changes) -> UpdateRequest {
        UpdateRequest { ids: vec![id.to_owned()], changes, ..UpdateRequest::default() }
    }
}

/// A bead as an operation and the rules have left it.
#[derive(Clone)]
pub struct Edited {
    pub bead: Bead,
    pub changed: bool,
}

impl serde::Serialize for Edited {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.bead.serialize(serializer)
    }
}

pub struct Updated {
    /// One for each id.
    pub beads: Vec<Edited>,
    /// The edges that the request asked for.
    pub edges: Vec<Linked>,
}

impl Tx<'_> {
    pub fn update(&mut self, request: &UpdateRequest) -> Result<Updated> {
        if request.claim {
            self.ask_remote(Stake::Taking);
        }
        let mut edges = Vec::new();
        let beads = self.edit_each(&request.ids, |tx, bead| {
            if request.claim {
                tx.ask_to_claim(bead, ClaimTerms { lease: request.lease, force: request.force })?;
                rules::apply(tx)?;
                *bead = tx.cache.known(bead.key)?;
            }
            tx.update_fields(bead, request)?;
            if let Some(parent) = &request.parent {
                edges.extend(tx.reparent(bead, parent)?);
            }
            for link in &request.links {
                edges.push(tx.link(bead, link)?);
            }
            if let Some(text) = &request.comment {
                tx.comment(bead, text, None)?;
            }
            Ok(())
        })?;
        self.note_unchanged(&beads, "was already as asked");
        Ok(Updated { beads, edges })
    }

    fn update_fields(&mut self, bead: &mut Bead, request: &UpdateRequest) -> Result<()> {
        let status = request.changes.status.as_deref().map(vocabulary::status);
        // bd's clients expect a status to be set whatever holds the bead, so these guards only warn.
        let guards = if request.force { Guards::Force } else { Guards::Warn };
        let start = (status.as_deref() == Some(IN_PROGRESS)).then_some(Start::Status);
        self.declare(bead, Intent { guards, start, ..Intent::default() })?;
        let was_finished = bead.is_finished();
        let mut changes = request.changes.clone();
        if start.is_some() && changes.assignee.is_none() && bead.claim().is_some() {
            // The assignee is only whoever claimed it last, so the request is for the actor.
            changes.assignee = Some(self.actor().to_owned());
        }
        self.change("update", bead, &changes)?;
        if start.is_some() && changes.assignee.is_none() && !["", self.actor()].contains(&bead.assignee()) {
            self.note(format!("{} is in progress for its assignee, {}, and not for you", bead.id(), bead.assignee()));
        }
        if let Some(session) = request.session.as_deref().filter(|_| bead.is_finished() && !was_finished) {
            bead.set(field::CLOSED_BY_SESSION, session, self.now);
            self.store(bead)?;
        }
        Ok(())
    }

    /// Keeps beads out of `ready` until a time, or until they are undeferred.
    pub fn defer(&mut self, ids: &[String], until: Option<Time>) -> Result<Vec<Edited>> {
        let changes = Changes { defer: Some(until.unwrap_or(Time::NEVER)), ..Changes::default() };
        self.change_each("defer", ids, &changes, "was already deferred so")
    }

    pub fn undefer(&mut self, ids: &[String]) -> Result<Vec<Edited>> {
        self.change_each("undefer", ids, &Changes { defer: Some(Time::ZERO), ..Changes::default() }, "was not deferred")
    }

    pub fn add_labels(&mut self, ids: &[String], labels: &[String]) -> Result<Vec<Edited>> {
        let changes = Changes { add_labels: labels.to_vec(), ..Changes::default() };
        self.change_each("label", ids, &changes, "had that label already")
    }

    pub fn remove_labels(&mut self, ids: &[String], labels: &[String]) -> Result<Vec<Edited>> {
        let changes = Changes { remove_labels: labels.to_vec(), ..Changes::default() };
        self.change_each("label", ids, &changes, "did not have that label")
    }

    /// [`Tx::add_labels`] for the children of a bead.
    pub fn label_children(&mut self, parent: &str, labels: &[String]) -> Result<Vec<Edited>> {
        let filter = super::Filter { parent: Some(self.resolve(parent)?.id().into()), ..super::Filter::everything() };
        let ids: Vec<String> = self.matching(&filter)?.iter().map(|child| child.id().into()).collect();
        if ids.is_empty() {
            self.note(format!("{parent} has no children"));
        }
        self.add_labels(&ids, labels)
    }

    fn change_each(&mut self, verb: &str, ids: &[String], changes: &Changes, unchanged: &str) -> Result<Vec<Edited>> {
        let edited = self.edit_each(ids, |tx, bead| tx.change(verb, bead, changes).map(drop))?;
        self.note_unchanged(&edited, unchanged);
        Ok(edited)
    }

    /// Applies `step` to the bead of each id, all or nothing, and then the rules.
    pub(super) fn edit_each(
        &mut self,
        ids: &[String],
        mut step: impl FnMut(&mut Self, &mut Bead) -> Result<()>,
    ) -> Result<Vec<Edited>> {
        let originals = View::each_id(ids, |id| {
            let original = self.resolve(id)?;
            step(self, &mut original.clone()).map(|()| original)
        })?;
        rules::apply(self)?;
        let mut edited = Vec::new();
        for original in originals {
            let bead = self.cache.known(original.key)?;
            edited.push(Edited { changed: bead != original, bead });
        }
        Ok(edited)
    }

    /// [`Tx::edit_each`] for one bead, with a result.
    pub(super) fn edit_one<T>(
        &mut self,
        id: &str,
        step: impl FnOnce(&mut Self, &mut Bead) -> Result<T>,
    ) -> Result<(Bead, T)> {
        let mut bead = self.resolve(id)?;
        let value = step(self, &mut bead)?;
        rules::apply(self)?;
        Ok((self.cache.known(bead.key)?, value))
    }
}

impl View<'_> {
    /// Says of each bead that was left as it was that it `predicate`.
    pub(super) fn note_unchanged(&self, edited: &[Edited], predicate: &str) {
        for Edited { bead, .. } in edited.iter().filter(|one| !one.changed) {
            self.note(format!("{} {predicate}", bead.id()));
        }
    }
}
