//! A worker's question, which keeps its bead from everyone until a person answers.

use anyhow::Result;

use super::{claims, each_bead};
use crate::model::vocabulary::{BLOCKED, OPEN};
use crate::model::{Bead, Code, Hint, Remark, Updates, field};
use crate::tracker::engine::rules::Stake;
use crate::tracker::engine::{Tx, View, attachments};
use crate::tracker::query::filter::{Filter, Statuses};
use crate::tracker::query::lists;

pub fn open_questions(view: &View<'_>, bead: &Bead) -> Result<Vec<Remark>> {
    Ok(Updates::of(bead, &view.comments(bead)?).open_questions)
}

/// How many questions have been asked on a bead, answered or not.
pub fn count(view: &View<'_>, bead: &Bead) -> Result<usize> {
    let comments = view.comments(bead)?;
    let asked = comments
        .chunks(1)
        .map(|one| Updates::of(bead, one).open_questions.len());
    Ok(asked.sum())
}

/// Ends the claim on a bead, which then waits for its answer.
pub fn park(tx: &mut Tx<'_>, bead: &mut Bead) -> Result<()> {
    claims::give_back(tx, bead)?;
    if open_questions(tx, bead)?.is_empty() {
        return Ok(());
    }
    bead.set_status(BLOCKED, tx.now);
    bead.set(field::AWAITS_ANSWER, true, tx.now);
    tx.message
        .describe(format!("park {} until its question is answered", bead.id()));
    tx.store(bead)
}

pub fn is_parked(bead: &Bead) -> bool {
    bead.status() == BLOCKED && bead.get(field::AWAITS_ANSWER)
}

/// Settles a bead's open questions, and frees it if it waited for that.
pub fn answer(tx: &mut Tx<'_>, id: &str, text: &str) -> Result<Bead> {
    tx.ask_remote(Stake::Releasing);
    let (bead, ()) = each_bead::edit_one(tx, id, |tx, bead| {
        if text.trim().is_empty() {
            return Code::InvalidInput.fail("the answer is empty", Hint::GiveText);
        }
        if open_questions(tx, bead)?.is_empty() && !is_parked(bead) {
            return Code::Refused.fail(
                format!("{} has no open question", bead.id()),
                "`git bd status` lists those that have; `git bd comment` adds any other remark.",
            );
        }
        if is_parked(bead) {
            bead.set_status(OPEN, tx.now);
        }
        tx.message.log("answer", bead);
        attachments::add_comment(tx, bead, &format!("Answer: {text}"), None).map(drop)
    })?;
    Ok(bead)
}

/// The parked beads that have been answered by a plain comment.
pub fn answered(view: &View<'_>) -> Result<Vec<Bead>> {
    let blocked = Filter {
        statuses: Statuses::Only(vec![BLOCKED.into()]),
        ..Filter::everything()
    };
    let mut found = Vec::new();
    for bead in lists::matching(view, &blocked)? {
        if is_parked(&bead) && open_questions(view, &bead)?.is_empty() {
            found.push(bead);
        }
    }
    Ok(found)
}

pub fn free_answered(tx: &mut Tx<'_>) -> Result<()> {
    for mut bead in answered(tx)? {
        bead.set_status(OPEN, tx.now);
        tx.save("reopen", &mut bead)?;
    }
    Ok(())
}
