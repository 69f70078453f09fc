//! Random commands. Their values are few where clones should agree by chance, and unique elsewhere.

use anyhow::Result;
use fastrand::Rng;

use crate::merge::laws::edit_lines;
use crate::model::{Bead, Code, Edge, Time, field};
use crate::tracker::edit::changes::Changes;
use crate::tracker::edit::claims::{self, ClaimRequest, ClaimTerms};
use crate::tracker::edit::closing::{self, CloseRequest};
use crate::tracker::edit::create::{self, NewBead};
use crate::tracker::edit::edges::{self, NewEdge};
use crate::tracker::edit::remembering::{self, RememberRequest};
use crate::tracker::edit::update::{self, UpdateRequest};
use crate::tracker::edit::{deletion, renaming};
use crate::tracker::engine::{Tx, attachments};
use crate::tracker::maintenance::{pruning, restoring, summaries};
use crate::tracker::query::{conflicts, lists};
use crate::tracker::sync::resolution;

fn pick<T>(items: Vec<T>, rng: &mut Rng) -> Result<T> {
    rng.choice(items)
        .ok_or_else(|| Code::NotFound.error("nothing here suits the command", ""))
}

fn bead_where(tx: &Tx<'_>, rng: &mut Rng, suits: impl Fn(&Bead) -> bool) -> Result<Bead> {
    let beads = lists::all_keys(tx)?
        .into_iter()
        .map(|key| tx.bead(key))
        .collect::<Result<Vec<_>>>()?;
    let mut beads: Vec<Bead> = beads.into_iter().flatten().filter(suits).collect();
    // Favouring the first few makes clones meet.
    beads.truncate(rng.usize(1..8));
    tx.resolve_even_deleted(pick(beads, rng)?.id())
}

fn any_bead(tx: &Tx<'_>, rng: &mut Rng) -> Result<Bead> {
    bead_where(tx, rng, |bead| !bead.is_deleted())
}

fn word(rng: &mut Rng) -> String {
    ["red", "green"][rng.usize(..2)].into()
}

fn unique(rng: &mut Rng) -> String {
    format!("text {}", rng.u64(..))
}

fn update(
    tx: &mut Tx<'_>,
    rng: &mut Rng,
    fill: impl Fn(&mut Changes, &Bead, &mut Rng),
) -> Result<()> {
    let (bead, mut changes) = (
        any_bead(tx, rng)?,
        Changes {
            allow_empty_notes: true,
            ..Changes::default()
        },
    );
    fill(&mut changes, &bead, rng);
    update::update(tx, &UpdateRequest::of_one(bead.id(), changes)).map(drop)
}

pub fn create(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    let parent = (rng.u8(..3) > 0)
        .then(|| any_bead(tx, rng))
        .transpose()?
        .map(|parent| parent.id().to_owned());
    let fields = Changes {
        title: Some(unique(rng)),
        ..Changes::default()
    };
    create::create(
        tx,
        &NewBead {
            fields,
            parent,
            ..NewBead::default()
        },
    )
    .map(drop)
}

pub fn set_field(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    update(tx, rng, |changes, _, rng| match rng.u8(..6) {
        0 => changes.title = Some(unique(rng)),
        1 => changes.priority = Some(rng.i64(0..3)),
        2 => changes.assignee = Some(word(rng)),
        3 => changes.status = Some(["open", "blocked", "in_progress"][rng.usize(..3)].into()),
        4 => changes.defer = Some([Time::ZERO, Time::NEVER][rng.usize(..2)]),
        _ => changes
            .metadata
            .push((word(rng), rng.bool().then(|| unique(rng).into()))),
    })
}

pub fn edit_text(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    update(tx, rng, |changes, bead, rng| match rng.u8(..4) {
        0 => changes.append_notes = Some(unique(rng)),
        _ => changes.set(
            field::DESCRIPTION,
            edit_lines(bead.get(field::DESCRIPTION), rng),
        ),
    })
}

pub fn label(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    update(tx, rng, |changes, bead, rng| {
        let label = word(rng);
        let has = bead.labels().any(|other| other == label);
        (if has {
            &mut changes.remove_labels
        } else {
            &mut changes.add_labels
        })
        .push(label);
    })
}

pub fn comment(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    attachments::add_comment(tx, &mut any_bead(tx, rng)?, &unique(rng), None).map(drop)
}

pub fn link(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    let mut from = any_bead(tx, rng)?;
    let to = bead_where(tx, rng, |to| to.key != from.key && !to.is_deleted())?;
    let kind = [
        Edge::BLOCKS,
        Edge::PARENT,
        Edge::WAITS_FOR,
        "conditional-blocks",
        "related",
    ][rng.usize(..5)];
    edges::link(
        tx,
        &mut from,
        &NewEdge {
            any_children: rng.bool(),
            ..NewEdge::to(to.id(), kind)
        },
    )
    .map(drop)
}

pub fn unlink(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    let mut from = bead_where(tx, rng, |bead| {
        !bead.is_deleted() && tx.edges(bead).is_ok_and(|all| !all.is_empty())
    })?;
    let (to, _) = pick(tx.named_edges(&from, true)?, rng)?;
    edges::unlink(tx, &mut from, &to).map(drop)
}

pub fn close(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    let closing = CloseRequest {
        reasons: vec![["done", "failed"][rng.usize(..2)].into()],
        force: rng.bool(),
        ..CloseRequest::default()
    };
    closing::close(
        tx,
        &CloseRequest {
            ids: vec![any_bead(tx, rng)?.id().to_owned()],
            ..closing
        },
    )
    .map(drop)
}

pub fn reopen(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    closing::reopen(
        tx,
        &[
            bead_where(tx, rng, |bead| bead.is_finished() && !bead.is_deleted())?
                .id()
                .to_owned(),
        ],
        None,
    )
    .map(drop)
}

pub fn delete(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    deletion::delete(tx, &[any_bead(tx, rng)?], false, Some(&word(rng))).map(drop)
}

pub fn undelete(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    restoring::undelete(
        tx,
        bead_where(tx, rng, |bead| bead.is_deleted() && !bead.is_pruned())?.id(),
    )
    .map(drop)
}

pub fn gc(tx: &mut Tx<'_>, _: &mut Rng) -> Result<()> {
    pruning::prune(tx, pruning::prunable(tx, |_| true)?).map(drop)
}

pub fn restore(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    restoring::restore(tx, bead_where(tx, rng, Bead::is_pruned)?.id(), None).map(drop)
}

pub fn claim(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    claim_any(tx, rng, false)
}

pub fn force_claim(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    claim_any(tx, rng, true)
}

fn claim_any(tx: &mut Tx<'_>, rng: &mut Rng, force: bool) -> Result<()> {
    let terms = ClaimTerms {
        lease: (rng.u8(..4) > 0).then_some(15 * Time::MINUTE),
        force,
    };
    claims::claim(
        tx,
        &ClaimRequest {
            ids: vec![any_bead(tx, rng)?.id().to_owned()],
            terms,
        },
    )
    .map(drop)
}

pub fn heartbeat(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    let own = |bead: &Bead| {
        !bead.is_deleted() && bead.claim().is_some_and(|claim| claim.actor == tx.actor())
    };
    claims::renew_lease(tx, &mut bead_where(tx, rng, own)?, None)
}

pub fn unclaim(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    claims::unclaim(
        tx,
        &[
            bead_where(tx, rng, |bead| !bead.is_deleted() && bead.claim().is_some())?
                .id()
                .to_owned(),
        ],
        rng.bool(),
    )
    .map(drop)
}

pub fn configure(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    let mut settings = tx.settings.clone();
    settings.set(&format!("custom.{}", word(rng)), &unique(rng), tx.now)?;
    tx.store_settings(settings)
}

pub fn resolve_conflict(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    resolution::resolve_conflict(tx, &pick(conflicts::all(tx)?, rng)?, rng.bool())
}

pub fn finish(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    let own = |bead: &Bead| {
        !bead.is_deleted() && bead.claim().is_some_and(|claim| claim.actor == tx.actor())
    };
    let ids = vec![bead_where(tx, rng, own)?.id().to_owned()];
    closing::close(
        tx,
        &CloseRequest {
            ids,
            force: true,
            ..CloseRequest::default()
        },
    )
    .map(drop)
}

pub fn rename(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    let id = format!("bd-r{}", rng.u8(..6));
    renaming::rename(tx, &mut any_bead(tx, rng)?, &id).map(drop)
}

pub fn remember(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    if rng.u8(..3) == 0 {
        return remembering::forget(tx, &word(rng)).map(drop);
    }
    remembering::remember(
        tx,
        &RememberRequest {
            until: None,
            text: unique(rng),
            key: Some(word(rng)),
        },
    )
    .map(drop)
}

pub fn summarise(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    let summary = rng.u16(..).to_string();
    let suits = |bead: &Bead| {
        !bead.is_deleted()
            && summaries::check_compactable(bead).is_ok()
            && summaries::text_size(bead) > summary.len()
    };
    summaries::summarise(tx, &mut bead_where(tx, rng, suits)?, &summary)
}

pub fn make_private(tx: &mut Tx<'_>, rng: &mut Rng) -> Result<()> {
    update(tx, rng, |changes, _, _| changes.set(field::EPHEMERAL, true))
}

pub fn undelete_private(tx: &mut Tx<'_>, _: &mut Rng) -> Result<()> {
    for key in lists::all_keys(tx)? {
        if let Some(mut bead) = restoring::deleted_private_copy(tx, key)? {
            deletion::revive(tx, &mut bead)?;
        }
    }
    Ok(())
}

pub fn share_private(tx: &mut Tx<'_>, _: &mut Rng) -> Result<()> {
    let beads = tx.beads(lists::all_keys(tx)?)?;
    for mut bead in beads.into_iter().filter(|bead| bead.private) {
        bead.set(field::EPHEMERAL, false, tx.now);
        tx.save("update", &mut bead)?;
    }
    Ok(())
}
