//! Passing work between agents: reports, handoffs, blockers and failure.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::changes::{Changes, refuse_template};
use super::create::{self, NewBead};
use super::edges::{self, NewEdge};
use super::{claims, each_bead, new_ids};
use crate::model::shell_word;
use crate::model::vocabulary::{FAILED, IN_PROGRESS, OPEN, PROPOSED};
use crate::model::{Bead, Code, Edge, Hint, excerpt, field, limits};
use crate::tracker::engine::rules::Stake;
use crate::tracker::engine::{Tx, attachments};

#[derive(Deserialize, JsonSchema)]
pub struct HandoffRequest {
    pub id: String,
    pub to: String,
    /// where it stands
    pub text: String,
    /// Even if someone else holds the bead.
    #[serde(skip)]
    pub force: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct BlockRequest {
    pub id: String,
    pub missing: String,
    /// Who should supply it.
    #[serde(skip)]
    pub assignee: Option<String>,
    /// Even if someone else holds the bead.
    #[serde(skip)]
    pub force: bool,
}

pub struct FailRequest {
    pub id: String,
    pub reason: String,
    /// Even if someone else holds the bead.
    pub force: bool,
}

/// Refuses a bead that is finished, or that someone else is working on.
fn require_own(tx: &Tx<'_>, bead: &Bead, force: bool, text: &str) -> Result<()> {
    refuse_template(bead)?;
    if text.trim().is_empty() {
        return Code::InvalidInput.fail(
            "the text is empty",
            "Say in a few words what the next person must know.",
        );
    }
    if !bead.is_live() {
        return Code::Refused.fail(
            format!("{} is {}", bead.id(), bead.status()),
            format!("Run `git bd reopen {}` first.", shell_word(bead.id())),
        );
    }
    let started_by_another =
        bead.status() == IN_PROGRESS && !["", tx.actor()].contains(&bead.assignee());
    let others = bead
        .claim()
        .map_or(started_by_another, |claim| !claim.has_expired(tx.now));
    if others && !force {
        claims::own_claim(tx, bead, Hint::ActForHolder).map(drop)
    } else {
        Ok(())
    }
}

/// Ends the claim, and assigns the bead to someone else with a note of where it stands.
pub fn hand_off(tx: &mut Tx<'_>, request: &HandoffRequest) -> Result<Bead> {
    tx.ask_remote(Stake::Releasing);
    let (to, text) = (request.to.trim(), &request.text);
    let (bead, _) = each_bead::edit_one(tx, &request.id, |tx, bead| {
        require_own(tx, bead, request.force, text)?;
        limits::check_name("actor", to)?;
        if bead.status() == IN_PROGRESS {
            bead.set_status(OPEN, tx.now);
        }
        bead.set_assignee(to, tx.now);
        tx.message.log("handoff", bead);
        attachments::add_comment(
            tx,
            bead,
            &format!("Handoff to {}: {text}", to.replace(':', " ")),
            None,
        )
    })?;
    Ok(bead)
}

/// Files what is missing as a bead that this one waits for, and gives this one back. Returns it and
/// the blocker.
pub fn block(tx: &mut Tx<'_>, request: &BlockRequest) -> Result<(Bead, Bead)> {
    tx.ask_remote(Stake::Releasing);
    let missing = &request.missing;
    each_bead::edit_one(tx, &request.id, |tx, bead| {
        require_own(tx, bead, request.force, missing)?;
        tx.message.log("block", bead);
        let mut fields = Changes {
            title: Some(excerpt(missing, 200)),
            priority: Some(bead.priority()),
            assignee: request.assignee.clone(),
            ..Changes::default()
        };
        fields.set(
            field::DESCRIPTION,
            format!("{} cannot go on without this: {missing}", bead.id()),
        );
        fields.set(field::EPHEMERAL, bead.private);
        // Beside the bead, so that whoever carries out its plan does this too.
        let parent = tx
            .named_edges(bead, false)?
            .into_iter()
            .find(|(_, edge)| edge.kind() == Edge::PARENT);
        let parent = parent.and_then(|(id, _)| tx.resolve(&id).ok());
        let parent = parent.filter(|parent| {
            parent.is_live() && parent.peer().is_none() && parent.private == bead.private
        });
        let parent = parent
            .filter(|parent| parent.status() != PROPOSED && new_ids::child_id(tx, parent).is_ok());
        let (blocker, _) = create::create(
            tx,
            &NewBead {
                fields,
                parent: parent.map(|parent| parent.id().to_owned()),
                without_parent_labels: true,
                ..NewBead::default()
            },
        )?;
        edges::link(tx, bead, &NewEdge::to(blocker.id(), Edge::BLOCKS))?;
        attachments::add_comment(
            tx,
            bead,
            &format!("Blocked: {missing} ({})", blocker.id()),
            None,
        )?;
        if bead.status() == IN_PROGRESS {
            claims::give_back(tx, bead)?;
        }
        Ok(blocker)
    })
}

/// Marks a bead as failed. It is left unassigned, so that anyone may retry it.
pub fn fail(tx: &mut Tx<'_>, request: &FailRequest) -> Result<Bead> {
    tx.ask_remote(Stake::Releasing);
    let (bead, _) = each_bead::edit_one(tx, &request.id, |tx, bead| {
        require_own(tx, bead, request.force, &request.reason)?;
        if bead.status() == IN_PROGRESS {
            bead.set_assignee("", tx.now);
        }
        bead.set_status(FAILED, tx.now);
        tx.message.log("fail", bead);
        attachments::add_comment(tx, bead, &format!("Failed: {}", request.reason), None)
    })?;
    Ok(bead)
}
