//! A person's yes or no: to a proposal, to code under review, at a gate, or to a bead for them.

use anyhow::Result;

use super::closing::{self, CloseRequest};
use super::{questions, reviews};
use crate::model::vocabulary::{FAILED, IN_PROGRESS, OPEN, PROPOSED};
use crate::model::{Bead, Code, Hint, Landing, field};
use crate::tracker::engine::rules::Stake;
use crate::tracker::engine::rules::finishing::is_for_person;
use crate::tracker::engine::{Tx, attachments};

/// What is proposed among a bead and its descendants, oldest first.
fn proposed_from(tx: &Tx<'_>, bead: &Bead) -> Result<Vec<Bead>> {
    let mut beads = tx.beads([bead.key].into_iter().chain(tx.descendant_keys(bead.key)?))?;
    beads.retain(|bead| bead.status() == PROPOSED);
    beads.sort_by_key(|bead| (bead.created(), bead.position(), bead.id().to_owned()));
    Ok(beads)
}

fn close_all(tx: &mut Tx<'_>, beads: &[Bead], reason: &str) -> Result<Vec<Bead>> {
    let request = CloseRequest {
        ids: beads.iter().map(|bead| bead.key.to_string()).collect(),
        reasons: vec![reason.to_owned()],
        force: true,
        ..CloseRequest::default()
    };
    Ok(closing::close(tx, &request)?
        .into_iter()
        .map(|edited| edited.bead)
        .collect())
}

/// Lets a bead's reviewed code land, opens a gate that waits for a person, or opens whatever is
/// proposed among a bead and its descendants. Returns what was approved.
pub fn approve(tx: &mut Tx<'_>, bead: &Bead) -> Result<Vec<Bead>> {
    if Landing::review_of(bead).is_some() {
        return reviews::approve(tx, bead.clone()).map(|bead| vec![bead]);
    }
    if bead.issue_type() == "gate"
        && is_for_person(bead)
        && bead.is_live()
        && bead.status() != PROPOSED
    {
        return close_all(tx, std::slice::from_ref(bead), "Approved");
    }
    let mut beads = proposed_from(tx, bead)?;
    if beads.is_empty() {
        if bead.status() == IN_PROGRESS || bead.status() == OPEN {
            // It may have been put up for review since this clone last synced.
            tx.ask_remote(Stake::Releasing);
        }
        tx.note(format!("nothing at or below {} is proposed", bead.id()));
    }
    tx.in_bulk(|tx| {
        for bead in &mut beads {
            bead.set_status(OPEN, tx.now);
            tx.save("approve", bead)?;
        }
        Ok(())
    })?;
    Ok(beads)
}

/// Closes a proposal with all that is proposed below it, or sends reviewed code back.
pub fn reject(tx: &mut Tx<'_>, id: &str, text: &str) -> Result<Vec<Bead>> {
    if text.trim().is_empty() {
        return Code::InvalidInput.fail("the reason is empty", Hint::GiveText);
    }
    let bead = tx.resolve(id)?;
    if bead.status() != PROPOSED {
        return reviews::reject(tx, id, text).map(|bead| vec![bead]);
    }
    if bead.has(field::INTAKE) {
        // Another clone may have accepted it.
        tx.ask_remote(Stake::Releasing);
    }
    let beads = proposed_from(tx, &bead)?;
    close_all(tx, &beads, &format!("{}{text}", reviews::REJECTED))
}

/// Refuses a bead for which a close would say what the person may not mean.
pub fn refuse_if_undecided(bead: &Bead) -> Result<()> {
    let (state, hint) = match bead.status() {
        _ if Landing::review_of(bead).is_some() => (
            "has code that has not landed",
            "Approve it, or reject it with a reason.",
        ),
        PROPOSED => ("is proposed", "Approve it, or reject it with a reason."),
        _ if bead.issue_type() == "gate" && bead.is_live() => (
            "is a gate",
            "Approve it to let the work behind it start. To say no, leave it shut.",
        ),
        _ => return Ok(()),
    };
    Code::Refused.fail(format!("{} {state}", bead.id()), hint)
}

/// Answers a bead's question, or else closes the bead with a response.
pub fn respond(tx: &mut Tx<'_>, id: &str, text: &str) -> Result<Bead> {
    let mut bead = tx.resolve(id)?;
    if text.trim().is_empty() || !questions::open_questions(tx, &bead)?.is_empty() {
        return questions::answer(tx, id, text);
    }
    refuse_if_undecided(&bead)?;
    if bead.status() == FAILED {
        return Code::Refused.fail(
            format!("{} has failed", bead.id()),
            "Comment on it and reopen it, or dismiss it.",
        );
    }
    attachments::add_comment(tx, &mut bead, &format!("Response: {text}"), None)?;
    Ok(closing::close(tx, &CloseRequest::of_one(id, "Responded"))?
        .remove(0)
        .bead)
}

/// Closes a bead that a person will not deal with, and a proposal's children with it.
pub fn dismiss(tx: &mut Tx<'_>, id: &str, why: Option<&str>) -> Result<Vec<Bead>> {
    let bead = tx.resolve(id)?;
    if bead.status() == PROPOSED {
        return reject(tx, id, why.unwrap_or("dismissed"));
    }
    refuse_if_undecided(&bead)?;
    let reason = why.map_or("Dismissed".into(), |why| format!("Dismissed: {why}"));
    Ok(vec![
        closing::close(tx, &CloseRequest::of_one(id, &reason))?
            .remove(0)
            .bead,
    ])
}
