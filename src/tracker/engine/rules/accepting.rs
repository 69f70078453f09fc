//! A signal from outside becomes work only when a person accepts it.

use anyhow::Result;

use super::{Guards, Transition};
use crate::model::vocabulary::PROPOSED;
use crate::model::{Bead, Code, field, shell_word};
use crate::tracker::engine::View;

fn is_work(bead: &Bead) -> bool {
    !bead.is_finished() && !bead.is_deleted() && bead.status() != PROPOSED
}

pub(super) fn check(
    view: &View<'_>,
    Transition {
        before,
        after,
        intent,
        ..
    }: &Transition,
) -> Result<()> {
    let Some(before) = before
        .as_ref()
        .filter(|before| before.has(field::INTAKE) && !before.has(field::ACCEPTED_BY))
    else {
        return Ok(());
    };
    if is_work(before) || !is_work(after) || intent.guards == Guards::Replay {
        return Ok(());
    }
    let id = shell_word(after.id());
    if view.tracker.session.is_worker {
        return Code::Refused.fail(
            format!("{id} is a signal from outside, which a worker may not accept"),
            "Leave it for a person: it is in the inbox.",
        );
    }
    if !after.has(field::ACCEPTED_BY) {
        let verb = if before.is_finished() {
            "reopen"
        } else {
            "accept"
        };
        return Code::Refused.fail(
            format!("{id} is a signal from outside that nobody has accepted"),
            format!("Use `git bd intake {verb} {id}`."),
        );
    }
    Ok(())
}
