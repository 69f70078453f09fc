//! Changing existing beads: `update`, and the commands that are short for it.

use anyhow::Result;

use super::changes::{self, Changes};
use super::claims::{self, ClaimTerms};
use super::each_bead::{self, Edited};
use super::edges::{self, NewEdge};
use crate::model::vocabulary::{self, IN_PROGRESS};
use crate::model::{Bead, Time, field};
use crate::tracker::engine::Tx;
use crate::tracker::engine::attachments::{self, NamedEdge};
use crate::tracker::engine::rules::{self, Guards, Intent, Stake, Start};
use crate::tracker::query::filter::Filter;
use crate::tracker::query::lists;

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
    pub new_edges: Vec<NewEdge>,
    pub comment: Option<String>,
    /// The agent session to record if this finishes a bead.
    pub session: Option<String>,
}

impl UpdateRequest {
    pub fn of_one(id: &str, changes: Changes) -> UpdateRequest {
        UpdateRequest {
            ids: vec![id.to_owned()],
            changes,
            ..UpdateRequest::default()
        }
    }
}

pub struct Updated {
    /// One for each id.
    pub beads: Vec<Edited>,
    /// The edges that the request asked for.
    pub edges: Vec<NamedEdge>,
}

pub fn update(tx: &mut Tx<'_>, request: &UpdateRequest) -> Result<Updated> {
    if request.claim {
        tx.ask_remote(Stake::Taking);
    }
    let mut edges = Vec::new();
    let beads = each_bead::edit_each(tx, &request.ids, |tx, bead| {
        if request.claim {
            claims::ask_to_claim(
                tx,
                bead,
                ClaimTerms {
                    lease: request.lease,
                    force: request.force,
                },
            )?;
            rules::apply(tx)?;
            *bead = tx.cache.known(bead.key)?;
        }
        update_fields(tx, bead, request)?;
        if let Some(parent) = &request.parent {
            edges.extend(edges::reparent(tx, bead, parent)?);
        }
        for link in &request.new_edges {
            edges.push(edges::link(tx, bead, link)?);
        }
        if let Some(text) = &request.comment {
            attachments::add_comment(tx, bead, text, None)?;
        }
        Ok(())
    })?;
    each_bead::note_unchanged(tx, &beads, "was already as asked");
    Ok(Updated { beads, edges })
}

fn update_fields(tx: &mut Tx<'_>, bead: &mut Bead, request: &UpdateRequest) -> Result<()> {
    let status = request.changes.status.as_deref().map(vocabulary::status);
    // bd's clients expect a status to be set whatever holds the bead, so these guards only warn.
    let guards = if request.force {
        Guards::Force
    } else {
        Guards::Warn
    };
    let start = (status.as_deref() == Some(IN_PROGRESS)).then_some(Start::Status);
    tx.declare(
        bead,
        Intent {
            guards,
            start,
            ..Intent::default()
        },
    )?;
    let was_finished = bead.is_finished();
    let mut changes = request.changes.clone();
    if start.is_some() && changes.assignee.is_none() && bead.claim().is_some() {
        // The assignee is only whoever claimed it last, so the request is for the actor.
        changes.assignee = Some(tx.actor().to_owned());
    }
    changes::change(tx, "update", bead, &changes)?;
    if start.is_some() && changes.assignee.is_none() && !["", tx.actor()].contains(&bead.assignee())
    {
        tx.note(format!(
            "{} is in progress for its assignee, {}, and not for you",
            bead.id(),
            bead.assignee()
        ));
    }
    if let Some(session) = request
        .session
        .as_deref()
        .filter(|_| bead.is_finished() && !was_finished)
    {
        bead.set(field::CLOSED_BY_SESSION, session, tx.now);
        tx.store(bead)?;
    }
    Ok(())
}

/// Keeps beads out of `ready` until a time, or until they are undeferred.
pub fn defer(tx: &mut Tx<'_>, ids: &[String], until: Option<Time>) -> Result<Vec<Edited>> {
    let changes = Changes {
        defer: Some(until.unwrap_or(Time::NEVER)),
        ..Changes::default()
    };
    change_each(tx, "defer", ids, &changes, "was already deferred so")
}

pub fn undefer(tx: &mut Tx<'_>, ids: &[String]) -> Result<Vec<Edited>> {
    change_each(
        tx,
        "undefer",
        ids,
        &Changes {
            defer: Some(Time::ZERO),
            ..Changes::default()
        },
        "was not deferred",
    )
}

pub fn add_labels(tx: &mut Tx<'_>, ids: &[String], labels: &[String]) -> Result<Vec<Edited>> {
    let changes = Changes {
        add_labels: labels.to_vec(),
        ..Changes::default()
    };
    change_each(tx, "label", ids, &changes, "had that label already")
}

pub fn remove_labels(tx: &mut Tx<'_>, ids: &[String], labels: &[String]) -> Result<Vec<Edited>> {
    let changes = Changes {
        remove_labels: labels.to_vec(),
        ..Changes::default()
    };
    change_each(tx, "label", ids, &changes, "did not have that label")
}

/// [`add_labels`] for the children of a bead.
pub fn label_children(tx: &mut Tx<'_>, parent: &str, labels: &[String]) -> Result<Vec<Edited>> {
    let filter = Filter {
        parent: Some(tx.resolve(parent)?.id().into()),
        ..Filter::everything()
    };
    let ids: Vec<String> = lists::matching(tx, &filter)?
        .iter()
        .map(|child| child.id().into())
        .collect();
    if ids.is_empty() {
        tx.note(format!("{parent} has no children"));
    }
    add_labels(tx, &ids, labels)
}

fn change_each(
    tx: &mut Tx<'_>,
    verb: &str,
    ids: &[String],
    changes: &Changes,
    unchanged: &str,
) -> Result<Vec<Edited>> {
    let edited = each_bead::edit_each(tx, ids, |tx, bead| {
        changes::change(tx, verb, bead, changes).map(drop)
    })?;
    each_bead::note_unchanged(tx, &edited, unchanged);
    Ok(edited)
}
