//! Putting signals in the queue, and approving one as any other proposal.

use anyhow::{Context, Result};
use serde_json::json;

use super::rules::Rules;
use super::signal::Signal;
use super::workflows;
use crate::model::vocabulary::PROPOSED;
use crate::model::{Bead, Triage, field};
use crate::tracker::edit::changes::Changes;
use crate::tracker::edit::{create, deciding, new_ids};
use crate::tracker::engine::{Tracker, Tx, View};
use crate::tracker::query::similar;
use crate::tracker::workflow::signals::{self, Acceptance, Accepted, State, routed};

const MOST_SIMILAR: usize = 3;

pub struct Added {
    pub bead: Bead,
    pub is_new: bool,
}

/// Makes a proposed bead of each signal that has none.
pub fn add(tracker: &Tracker, signals: &[Signal]) -> Result<Vec<Added>> {
    let rules = Rules::of(tracker)?;
    // The search index is brought up to date before the write, so that no other writer waits for it.
    let triages = tracker.read(|view| {
        signals
            .iter()
            .map(|signal| triage(view, &rules, signal))
            .collect::<Result<Vec<_>>>()
    })?;
    tracker.write(|tx| {
        let added = signals.iter().zip(&triages).map(|(signal, triage)| {
            add_one(tx, signal, triage).with_context(|| signal.source.clone())
        });
        added.collect()
    })
}

fn triage(view: &View<'_>, rules: &Rules, signal: &Signal) -> Result<Triage> {
    let similar = similar::close_to(
        view,
        [&signal.title, &signal.text],
        &similar::searched(),
        &[signal.key],
        MOST_SIMILAR,
    )?;
    Ok(Triage {
        similar: similar.iter().map(|bead| bead.id().to_owned()).collect(),
        ..rules.triage(signal)?
    })
}

fn add_one(tx: &mut Tx<'_>, signal: &Signal, triage: &Triage) -> Result<Added> {
    if let Some(bead) = tx.stored_bead(signal.key)? {
        return Ok(Added {
            bead,
            is_new: false,
        });
    }
    let mut fields = Changes {
        title: Some(signal.title.clone()),
        status: Some(PROPOSED.into()),
        ..routed(&triage.route)
    };
    fields.set(field::DESCRIPTION, signal.description());
    fields.set(field::INTAKE, json!(triage));
    let mut bead = create::draft(tx, &fields)?;
    create::make_common(&mut bead, signal.key);
    let id = new_ids::id_from_key(tx, signal.key)?;
    create::insert(tx, &mut bead, &id)?;
    for part in &signal.left_out {
        tx.note(format!(
            "{id} lacks {part}; keep {} if that matters",
            signal.source
        ));
    }
    Ok(Added { bead, is_new: true })
}

/// A person's yes to anything. To a pending signal, that is to accept it.
pub fn approve(tx: &mut Tx<'_>, bead: &Bead) -> Result<Vec<Bead>> {
    if State::of(bead) != State::Pending || Triage::of(bead).is_none() {
        return deciding::approve(tx, bead);
    }
    let Accepted { bead, steps } =
        signals::accept(tx, bead.clone(), &Acceptance::default(), workflows::find)?;
    Ok([vec![bead], steps].concat())
}
