//! Closing and reopening. The guards and the consequences are in the rules.

use anyhow::Result;

use super::changes::refuse_template;
use super::each_bead::{self, Edited};
use super::edges::{self, NewEdge};
use crate::model::shell_word;
use crate::model::vocabulary::{OPEN, PROPOSED};
use crate::model::{Bead, Code, Edge, Updates, field};
use crate::tracker::engine::attachments::NamedEdge;
use crate::tracker::engine::rules::{self, Guards, Intent, finishing, replacements};
use crate::tracker::engine::{Tx, holds};
use crate::tracker::query::twins::{self, Twins};

#[derive(Clone, Default)]
pub struct CloseRequest {
    pub ids: Vec<String>,
    /// Empty for the default reason, one reason for all the beads, or a reason for each.
    pub reasons: Vec<String>,
    /// Where the results are.
    pub outputs: Vec<String>,
    /// What is left undone.
    pub partial: Option<String>,
    /// What shows that the acceptance criteria are met.
    pub evidence: Option<String>,
    pub session: Option<String>,
    /// Close in spite of blockers, open children, a shut gate or a pin.
    pub force: bool,
    /// The project's check has just passed.
    pub checked: bool,
    /// The runner closes it, having dealt with its code.
    pub landed: bool,
}

impl CloseRequest {
    pub fn of_one(id: &str, reason: &str) -> CloseRequest {
        CloseRequest {
            ids: vec![id.to_owned()],
            reasons: vec![reason.to_owned()],
            ..CloseRequest::default()
        }
    }

    /// The close reason to store for each id. It is empty where the default applies.
    pub fn reason_for_each(&self) -> Result<Vec<String>> {
        if self.reasons.len() > 1 && self.reasons.len() != self.ids.len() {
            return Code::Usage.fail(
                format!(
                    "there are {} reasons for {} ids",
                    self.reasons.len(),
                    self.ids.len()
                ),
                "Give one reason for all, or one for each id.",
            );
        }
        let (outputs, partial, evidence) = (
            self.outputs.clone(),
            self.partial.clone(),
            self.evidence.clone(),
        );
        let said = Updates {
            outputs,
            partial,
            evidence,
            ..Updates::default()
        };
        let whole = |place: usize| {
            let reason = self
                .reasons
                .get(place)
                .or(self.reasons.first())
                .map_or("", String::as_str);
            if said == Updates::default() {
                reason.to_owned()
            } else {
                said.added_to(reason)
            }
        };
        Ok((0..self.ids.len()).map(whole).collect())
    }
}

/// Why one bead takes the place of another.
#[derive(Clone, Copy)]
pub enum Replacement {
    Duplicate,
    Superseded,
}

pub fn close(tx: &mut Tx<'_>, request: &CloseRequest) -> Result<Vec<Edited>> {
    let mut reasons = request.reason_for_each()?.into_iter();
    let guards = if request.force {
        Guards::Force
    } else {
        Guards::Refuse
    };
    let edited = each_bead::edit_each(tx, &request.ids, |tx, bead| {
        let reason = reasons.next().unwrap_or_default();
        refuse_template(bead)?;
        if bead.is_finished() {
            return Ok(());
        }
        bead.set(
            field::CLOSED_BY_SESSION,
            request.session.as_deref().unwrap_or_default(),
            tx.now,
        );
        finishing::finish(
            tx,
            bead,
            &reason,
            Intent {
                guards,
                checked: request.checked,
                landed: request.landed,
                ..Intent::default()
            },
        )
    })?;
    each_bead::note_unchanged(
        tx,
        &edited,
        "was already closed, and keeps its reason and time",
    );
    Ok(edited)
}

/// Closes a bead and points it at the one that takes its place. Returns the edge, and what was
/// done in words.
pub fn close_in_favour_of(
    tx: &mut Tx<'_>,
    id: &str,
    other: &str,
    why: Replacement,
) -> Result<(NamedEdge, String)> {
    let (mut bead, other) = (tx.resolve(id)?, tx.resolve(other)?);
    refuse_template(&bead)?;
    replacements::refuse_loop_through(tx, &bead, &other)?;
    let (kind, reason, in_log) = match why {
        Replacement::Duplicate => (Edge::DUPLICATES, "Duplicate of", "a duplicate of"),
        Replacement::Superseded => (Edge::SUPERSEDES, "Superseded by", "superseded by"),
    };
    let reason = format!("{reason} {}", other.id());
    if !bead.is_finished() {
        tx.message.log_line(
            &bead,
            format!("close {} as {in_log} {}", bead.id(), other.id()),
        );
    }
    let edge = edges::link(tx, &mut bead, &NewEdge::to(other.id(), kind))?;
    let done = if bead.is_finished() {
        edge.sentence()
    } else {
        format!("Closed {}: {reason}", bead.id())
    };
    if bead.is_finished() {
        tx.note(format!(
            "{} was already closed, and keeps its reason and time",
            bead.id()
        ));
    } else {
        let intent = Intent {
            guards: Guards::Warn,
            ..Intent::default()
        };
        finishing::finish(tx, &mut bead, &reason, intent)?;
    }
    rules::apply(tx).map(|()| (edge, done))
}

/// Closes each bead that only repeats another.
pub fn close_twins(tx: &mut Tx<'_>) -> Result<Vec<Twins>> {
    let found = twins::twins(tx)?;
    for Twins { original, copies } in &found {
        for copy in copies {
            close_in_favour_of(tx, copy.id(), original.id(), Replacement::Duplicate)?;
        }
    }
    Ok(found)
}

pub fn reopen(tx: &mut Tx<'_>, ids: &[String], reason: Option<&str>) -> Result<Vec<Edited>> {
    let edited = each_bead::edit_each(tx, ids, |tx, bead| reopen_one(tx, bead, reason))?;
    each_bead::note_unchanged(tx, &edited, "was already open");
    Ok(edited)
}

fn reopen_one(tx: &mut Tx<'_>, bead: &mut Bead, reason: Option<&str>) -> Result<()> {
    refuse_template(bead)?;
    if bead.status() == PROPOSED {
        return Code::Refused.fail(
            format!("{} is proposed", bead.id()),
            format!("`git bd approve {}` opens it.", shell_word(bead.id())),
        );
    }
    if bead.status() == OPEN && !bead.has(field::DEFER_UNTIL) {
        return Ok(());
    }
    bead.set_status(OPEN, tx.now);
    bead.clear(field::DEFER_UNTIL, tx.now);
    tx.save("reopen", bead)?;
    if let Some(reason) = reason {
        tx.message.log_reason(bead, reason);
    }
    holds::note_loops(tx, &[bead.key])
}
