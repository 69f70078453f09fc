//! What a person can do from the live page. None of it names a command to run.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;

use crate::intake::queue;
use crate::model::vocabulary::{BLOCKED, IN_PROGRESS, PROPOSED};
use crate::model::{Bead, Code, Edge, Hint};
use crate::runner;
use crate::tracker::edit::changes::Changes;
use crate::tracker::edit::claims::{self, ClaimRequest};
use crate::tracker::edit::closing::{self, CloseRequest};
use crate::tracker::edit::comments::{self, CommentRequest};
use crate::tracker::edit::create::{self, NewBead};
use crate::tracker::edit::edges::{self, NewEdge};
use crate::tracker::edit::revising::{self, Revision};
use crate::tracker::edit::update::{self, UpdateRequest};
use crate::tracker::edit::{deciding, questions};
use crate::tracker::engine::{Tracker, Tx, holds, rules};
use crate::tracker::history::undo;
use crate::tracker::query::inbox;
use crate::tracker::query::stages::Stage;
use crate::tracker::sync::resolution;

#[derive(Deserialize)]
pub struct Request {
    /// The id and the reason of the inbox item that it settles, as the person saw them.
    seen: Option<[String; 2]>,
    #[serde(flatten)]
    action: Action,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    /// That commit, or else the page's latest.
    Undo { commit: Option<String> },
    /// Stops a runner's job.
    Cancel { id: String },
    #[serde(untagged)]
    Write(Write),
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Write {
    Answer {
        id: String,
        text: String,
    },
    Approve {
        id: String,
        #[serde(default)]
        text: String,
    },
    Reject {
        id: String,
        text: String,
    },
    Close {
        id: String,
        #[serde(default)]
        text: String,
    },
    /// Closes a failed bead that will not be tried again.
    Abandon {
        id: String,
    },
    Reopen {
        id: String,
    },
    /// Gives back a bead whose lease has run out.
    Release {
        id: String,
    },
    /// These two settle a conflict.
    Keep {
        id: String,
    },
    Swap {
        id: String,
    },
    Comment {
        id: String,
        text: String,
    },
    Create {
        values: BTreeMap<String, String>,
        parent: String,
    },
    Edit {
        id: String,
        revisions: Vec<Revision>,
    },
    Move {
        id: String,
        to: Stage,
    },
    Link {
        id: String,
        other: String,
        relation: Relation,
    },
    Unlink {
        id: String,
        other: String,
    },
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    WaitsFor,
    HoldsUp,
    PartOf,
    Related,
}

#[derive(serde::Serialize)]
pub struct Done {
    said: String,
    /// The bead that was made.
    created: Option<String>,
    /// What would undo it. None if nothing was written.
    commit: Option<String>,
}

fn done(said: String) -> Done {
    Done {
        said,
        created: None,
        commit: None,
    }
}

pub fn perform(tracker: &Tracker, request: &Request) -> Result<Done> {
    tracker.require_writable()?;
    match &request.action {
        Action::Undo { commit } => undo::undo(tracker, commit.as_deref())
            .map(|(event, _)| done(format!("Undid: {}", event.summary))),
        Action::Cancel { id } => {
            runner::cancel_beads(tracker, std::slice::from_ref(id)).map(|_| {
                done(format!(
                    "Stopped the work on {id}. This run will not take it again"
                ))
            })
        }
        Action::Write(write) => {
            let before = undo::latest(tracker);
            let done = tracker.write(|tx| {
                refuse_if_changed(tx, request.seen.as_ref())?;
                apply(tx, write)
            })?;
            let commit = undo::latest(tracker).filter(|after| Some(*after) != before);
            Ok(Done {
                commit: commit.map(|commit| commit.to_string()),
                ..done
            })
        }
    }
}

/// Nobody settles what they have not seen.
fn refuse_if_changed(tx: &Tx<'_>, seen: Option<&[String; 2]>) -> Result<()> {
    match seen {
        Some([id, reason])
            if !inbox::all(tx)?
                .iter()
                .any(|item| item.id == *id && item.reason == *reason) =>
        {
            Code::Refused.fail(
                format!("what {id} needs has changed meanwhile"),
                "Look at it again.",
            )
        }
        _ => Ok(()),
    }
}

fn comment(tx: &mut Tx<'_>, id: &str, text: &str) -> Result<()> {
    let request = CommentRequest {
        id: id.into(),
        text: text.into(),
        author: None,
    };
    comments::add(tx, &request).map(drop)
}

fn apply(tx: &mut Tx<'_>, write: &Write) -> Result<Done> {
    let one = std::slice::from_ref;
    let (verb, id) = match write {
        Write::Answer { id, text } => questions::answer(tx, id, text).map(|_| ("Answered", id))?,
        Write::Approve { id, text } => {
            if !text.trim().is_empty() {
                comment(tx, id, text)?;
            }
            queue::approve(tx, &tx.resolve(id)?).map(|_| ("Approved", id))?
        }
        Write::Reject { id, text } => deciding::reject(tx, id, text).map(|_| ("Rejected", id))?,
        Write::Close { id, text } => {
            closing::close(tx, &CloseRequest::of_one(id, text)).map(|_| ("Closed", id))?
        }
        Write::Abandon { id } => {
            closing::close(tx, &CloseRequest::of_one(id, "wontfix")).map(|_| ("Gave up", id))?
        }
        Write::Reopen { id } => closing::reopen(tx, one(id), None).map(|_| ("Reopened", id))?,
        Write::Release { id } => release(tx, &tx.resolve(id)?).map(|()| ("Released", id))?,
        Write::Keep { id } => resolution::resolve_conflicts(tx, one(id), false)
            .map(|_| ("Kept the value in conflict", id))?,
        Write::Swap { id } => resolution::resolve_conflicts(tx, one(id), true)
            .map(|_| ("Swapped the values in conflict", id))?,
        Write::Comment { id, text } => comment(tx, id, text).map(|()| ("Commented on", id))?,
        Write::Edit { id, revisions } => {
            revising::revise(tx, id, revisions).map(|_| ("Saved", id))?
        }
        Write::Move { id, to } => move_to(tx, &tx.resolve(id)?, *to).map(|verb| (verb, id))?,
        Write::Unlink { id, other } => {
            edges::remove(tx, id, other).map(|_| ("Removed an edge of", id))?
        }
        Write::Link {
            id,
            other,
            relation,
        } => return link(tx, id, other.trim(), *relation).map(done),
        Write::Create { values, parent } => return make(tx, values, parent.trim()),
    };
    Ok(done(format!("{verb} {id}")))
}

fn make(tx: &mut Tx<'_>, values: &BTreeMap<String, String>, parent: &str) -> Result<Done> {
    let mut new = NewBead {
        parent: Some(parent.to_owned()).filter(|id| !id.is_empty()),
        ..NewBead::default()
    };
    for (name, typed) in values {
        revising::set_typed(tx, &mut new.fields, name, typed)?;
    }
    let id = create::create(tx, &new)?.0.id().to_owned();
    Ok(Done {
        said: format!("Created {id}"),
        created: Some(id),
        commit: None,
    })
}

fn link(tx: &mut Tx<'_>, id: &str, other: &str, relation: Relation) -> Result<String> {
    let (from, edge) = match relation {
        Relation::WaitsFor => (id, NewEdge::to(other, Edge::BLOCKS)),
        Relation::HoldsUp => (other, NewEdge::to(id, Edge::BLOCKS)),
        Relation::PartOf => (id, NewEdge::to(other, Edge::PARENT)),
        Relation::Related => (id, NewEdge::to(other, "related")),
    };
    Ok(edges::add(tx, from, &edge)?.sentence())
}

/// Nothing here takes a bead from someone who is still at work on it.
fn release(tx: &mut Tx<'_>, bead: &Bead) -> Result<()> {
    let is_idle = bead.claim().is_none_or(|claim| claim.has_expired(tx.now));
    claims::unclaim(tx, &[bead.id().to_owned()], is_idle).map(drop)
}

/// What it means to drop a card on a column. Returns what was done.
fn move_to(tx: &mut Tx<'_>, bead: &Bead, stage: Stage) -> Result<&'static str> {
    let ids = [bead.id().to_owned()];
    if !(stage == Stage::Ready && bead.status() == PROPOSED) {
        deciding::refuse_if_undecided(bead)?;
    }
    if [Stage::Blocked, Stage::Parked].contains(&stage) && bead.claim().is_some() {
        release(tx, bead)?;
        rules::apply(tx)?;
    }
    if bead.is_finished() && stage != Stage::Done {
        closing::reopen(tx, &ids, None)?;
    }
    match stage {
        Stage::Done => closing::close(tx, &CloseRequest::of_one(bead.id(), "")).map(|_| "Closed"),
        Stage::Active => claims::claim(
            tx,
            &ClaimRequest {
                ids: ids.into(),
                ..ClaimRequest::default()
            },
        )
        .map(|_| "Claimed"),
        Stage::Parked => update::defer(tx, &ids, None).map(|_| "Deferred"),
        Stage::Blocked => {
            let changes = Changes {
                status: Some(BLOCKED.into()),
                ..Changes::default()
            };
            update::update(tx, &UpdateRequest::of_one(bead.id(), changes))
                .map(|_| "Marked as blocked:")
        }
        Stage::Ready | Stage::Container => {
            let verb = match bead.status() {
                _ if bead.is_finished() => "Reopened",
                PROPOSED => queue::approve(tx, bead).map(|_| "Approved")?,
                IN_PROGRESS => release(tx, bead).map(|()| "Released")?,
                _ => closing::reopen(tx, &ids, None).map(|_| "Reopened")?,
            };
            rules::apply(tx)?;
            match holds::blockers(tx, tx.resolve(bead.id())?)?.reasons.first() {
                Some(reason) => Code::Blocked.fail(
                    format!("{} cannot be ready: it {reason}", bead.id()),
                    "Finish that, or remove the edge.",
                ),
                None => Ok(verb),
            }
        }
    }
}

/// Each hint in the words of the page. Those that it leaves out say nothing that the error does not.
pub fn advice(hint: &Hint) -> &str {
    match hint {
        Hint::Text(text) => text,
        Hint::TakeOver | Hint::ForceRelease | Hint::ActForHolder => {
            "Only the command line takes a bead from its holder, with --force."
        }
        Hint::ReopenToClaim => "Move it to Ready first.",
        Hint::WaitToClaim | Hint::FinishOthersFirst => "Finish those first.",
        Hint::GiveEvidence(_) => "Close it on the command line, with --evidence.",
        Hint::Verify(_) => "Close it on the command line, with --verify.",
        Hint::BreakCycle => "Remove one of those edges first.",
        Hint::AllowWrites => "Start `git bd serve` without --readonly.",
        Hint::Repair => "Run `git bd doctor`.",
        _ => "",
    }
}
