//! bd's merge slot: one bead whose claim is a lock, with a list of who waits for it.

use anyhow::Result;
use serde_json::Value;

use super::changes::Changes;
use super::claims::{self, ClaimTerms};
use super::create;
use crate::model::vocabulary::{IN_PROGRESS, OPEN};
use crate::model::{Bead, Code, field};
use crate::tracker::engine::rules::{self, Stake};
use crate::tracker::engine::{Tx, View};

const HOLDER: &str = "holder";
const WAITERS: &str = "waiters";

pub struct Slot {
    pub id: String,
    /// None if it is free.
    pub holder: Option<String>,
    pub waiters: Vec<String>,
}

impl Slot {
    fn of(view: &View<'_>, bead: &Bead) -> Slot {
        let is_held = bead.status() == IN_PROGRESS
            && bead
                .claim()
                .is_none_or(|claim| !claim.has_expired(view.now));
        // A slot that bd filled has its holder only in the metadata.
        let holder = match bead.assignee() {
            "" => bead
                .metadata(HOLDER)
                .and_then(Value::as_str)
                .unwrap_or_default(),
            assignee => assignee,
        };
        let waiters = bead
            .metadata(WAITERS)
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        Slot {
            id: bead.id().to_owned(),
            holder: is_held.then(|| holder.to_owned()),
            waiters: waiters
                .filter_map(|name| Some(name.as_str()?.to_owned()))
                .collect(),
        }
    }
}

pub fn id(view: &View<'_>) -> String {
    format!("{}-merge-slot", view.prefix())
}

fn stored(view: &View<'_>) -> Result<Option<Bead>> {
    let beads = view.beads(view.keys_named(&id(view))?)?;
    Ok(beads.into_iter().find(|bead| !bead.is_deleted()))
}

fn required(view: &View<'_>) -> Result<Bead> {
    stored(view)?.ok_or_else(|| {
        Code::NotFound.error(
            format!("there is no merge slot {}", id(view)),
            "Run `git bd merge-slot create`.",
        )
    })
}

pub fn check(view: &View<'_>) -> Result<Option<Slot>> {
    Ok(stored(view)?.map(|bead| Slot::of(view, &bead)))
}

/// Makes the slot, through the remote so that two clones do not each make one.
pub fn create(tx: &mut Tx<'_>) -> Result<Bead> {
    tx.ask_remote(Stake::Taking);
    if let Some(bead) = stored(tx)? {
        return Ok(bead);
    }
    let fields = Changes {
        title: Some("Merge Slot".into()),
        priority: Some(0),
        add_labels: vec!["gt:slot".into()],
        // The pin keeps a lock from being handed out as work.
        fields: vec![
            field::PINNED.to(true),
            field::DESCRIPTION.to("Whoever holds this may merge."),
        ],
        ..Changes::default()
    };
    let new = create::NewBead {
        fields,
        id: Some(id(tx)),
        ..Default::default()
    };
    Ok(create::create(tx, &new)?.0)
}

/// Takes the slot for the actor if it is free. Otherwise, with `wait`, puts the actor on the list.
/// Returns whether the actor holds it.
pub fn acquire(tx: &mut Tx<'_>, wait: bool) -> Result<(bool, Slot)> {
    tx.ask_remote(Stake::Taking);
    let (mut bead, holder) = (required(tx)?, tx.tracker.holder()?);
    let mut slot = Slot::of(tx, &bead);
    let is_own = bead.claim().is_some_and(|claim| claim.is_held_by(&holder));
    let acquired = slot.holder.is_none() || is_own;
    let before = bead.clone();
    if acquired {
        slot.waiters.retain(|name| *name != holder.actor);
        bead.set_metadata(HOLDER, Some(holder.actor.as_str().into()), tx.now);
    } else if wait && !slot.waiters.contains(&holder.actor) {
        slot.waiters.push(holder.actor);
    }
    let waiters = Some(slot.waiters).filter(|names| !names.is_empty());
    bead.set_metadata(WAITERS, waiters.map(Into::into), tx.now);
    if acquired && bead.is_finished() {
        bead.set_status(OPEN, tx.now);
    }
    if bead != before {
        tx.save(if acquired { "claim" } else { "update" }, &mut bead)?;
    }
    if acquired {
        claims::ask_to_claim(
            tx,
            &bead,
            ClaimTerms {
                lease: None,
                force: true,
            },
        )?;
        rules::apply(tx)?;
    }
    Ok((acquired, Slot::of(tx, &required(tx)?)))
}

/// Frees the slot, as in bd whoever has it, unless `holder` says who must.
pub fn release(tx: &mut Tx<'_>, holder: Option<&str>) -> Result<String> {
    tx.ask_remote(Stake::Releasing);
    let mut bead = required(tx)?;
    let slot = Slot::of(tx, &bead);
    if let Some((expected, actual)) = holder.zip(slot.holder.as_deref())
        && expected != actual
    {
        return Code::AlreadyClaimed.fail(
            format!("the merge slot is held by {actual}, not by {expected}"),
            "Leave it to its holder.",
        );
    }
    if bead.status() == IN_PROGRESS {
        bead.set_metadata(HOLDER, None, tx.now);
        claims::give_back(tx, &mut bead)?;
    }
    Ok(slot.id)
}
