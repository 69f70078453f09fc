//! What becomes of a signal that intake has proposed: it is accepted, or skipped.

use anyhow::Result;
use serde_json::json;

use super::pouring;
use crate::cache::Facet;
use crate::formula::{Formula, Values};
use crate::model::vocabulary::{OPEN, PROPOSED};
use crate::model::{Bead, Code, Route, Triage, field, shell_word};
use crate::tracker::edit::changes::{self, Changes};
use crate::tracker::edit::deciding;
use crate::tracker::engine::rules::{self, Stake};
use crate::tracker::engine::{Tracker, Tx};
use crate::tracker::query::filter::{Filter, Statuses};

pub type FindFormula = fn(&Tracker, &str, &Values) -> Result<Formula>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Pending,
    Accepted,
    Skipped,
    Deleted,
}

/// What a person changes of a triage as they accept it.
#[derive(Default)]
pub struct Acceptance {
    pub route: Option<Route>,
    pub formula: Option<String>,
    pub values: Values,
}

pub struct Accepted {
    pub bead: Bead,
    pub steps: Vec<Bead>,
}

impl State {
    pub fn of(bead: &Bead) -> State {
        match bead.status() {
            _ if bead.is_deleted() => State::Deleted,
            PROPOSED => State::Pending,
            _ if bead.is_finished() && !bead.has(field::ACCEPTED_BY) => State::Skipped,
            _ => State::Accepted,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            State::Pending => "pending",
            State::Accepted => "accepted",
            State::Skipped => "skipped",
            State::Deleted => "deleted",
        }
    }
}

/// The pending signals, or with `all` every one.
pub fn filter(all: bool) -> Filter {
    let statuses = if all {
        Statuses::All
    } else {
        Statuses::Only(vec![PROPOSED.into()])
    };
    Filter {
        statuses,
        all_of: vec![Facet::Signal],
        ..Filter::default()
    }
}

pub fn triage_of(bead: &Bead) -> Result<Triage> {
    Triage::of(bead).ok_or_else(|| {
        Code::Refused.error(
            format!("{} did not come in through intake", bead.id()),
            "`git bd intake list` shows the signals.",
        )
    })
}

pub fn routed(route: &Route) -> Changes {
    let mut fields = Changes {
        issue_type: Some(route.issue_type.clone()),
        priority: Some(route.priority),
        ..Changes::default()
    };
    fields.set(field::ROLE, route.role.as_str());
    fields
}

/// Opens a signal, and pours its formula below it.
pub fn accept(
    tx: &mut Tx<'_>,
    mut bead: Bead,
    acceptance: &Acceptance,
    find_formula: FindFormula,
) -> Result<Accepted> {
    // Another clone may have poured the steps since this one last synced.
    tx.ask_remote(Stake::Releasing);
    let mut triage = triage_of(&bead)?;
    if bead.has(field::ACCEPTED_BY) && bead.status() != PROPOSED {
        if acceptance.route.is_some() || acceptance.formula.is_some() {
            return Code::Refused.fail(
                format!(
                    "{} is accepted already, as {}",
                    bead.id(),
                    triage.route.kind
                ),
                "Change it and its steps with `git bd update`.",
            );
        }
        tx.note(format!("{} is accepted already", bead.id()));
        return Ok(Accepted {
            bead,
            steps: Vec::new(),
        });
    }
    if bead.is_finished() {
        return Code::Refused.fail(
            format!("{} was skipped", bead.id()),
            format!(
                "Run `git bd intake reopen {}` first.",
                shell_word(bead.id())
            ),
        );
    }
    let mut fields = Changes::default();
    if let Some(route) = &acceptance.route {
        (fields, triage.route, triage.unsure) = (routed(route), route.clone(), false);
        (triage.confidence, triage.words) = (1.0, Vec::new());
    }
    triage.route.formula = acceptance.formula.clone().unwrap_or(triage.route.formula);
    let pours = !triage.route.formula.is_empty() && !bead.has(field::SOURCE_FORMULA);
    fields.set(field::INTAKE, json!(triage));
    fields.set(field::ACCEPTED_BY, tx.actor());
    if pours {
        fields.set(field::SOURCE_FORMULA, triage.route.formula.as_str());
    }
    if bead.status() == PROPOSED {
        fields.status = Some(OPEN.into());
    }
    changes::change(tx, "accept", &mut bead, &fields)?;
    let mut steps = Vec::new();
    if pours {
        // Only the id is given to the formula, so no step's text comes from the signal.
        let mut values = acceptance.values.clone();
        values.insert("bead".into(), bead.id().into());
        let formula = find_formula(tx.tracker, &triage.route.formula, &values)?;
        values.retain(|name, _| name != "bead" || formula.vars.contains_key(name));
        steps = pouring::pour_below(tx, &formula, &values, &bead)?;
    }
    if tx
        .beads(tx.descendant_keys(bead.key)?)?
        .iter()
        .any(|below| below.status() == PROPOSED)
    {
        deciding::approve(tx, &bead)?;
    }
    rules::apply(tx)?;
    Ok(Accepted {
        bead: tx.cache.known(bead.key)?,
        steps,
    })
}

pub fn skip(tx: &mut Tx<'_>, bead: Bead, reason: Option<&str>) -> Result<Bead> {
    triage_of(&bead)?;
    match State::of(&bead) {
        State::Pending => drop(deciding::reject(
            tx,
            &bead.key.to_string(),
            reason.unwrap_or("skipped"),
        )?),
        State::Accepted => {
            return Code::Refused.fail(
                format!("{} is accepted", bead.id()),
                "Close it and its steps with `git bd close`.",
            );
        }
        State::Skipped | State::Deleted => tx.note(format!("{} is skipped already", bead.id())),
    }
    tx.cache.known(bead.key)
}

/// Puts a skipped signal back in the queue.
pub fn reopen(tx: &mut Tx<'_>, mut bead: Bead) -> Result<Bead> {
    triage_of(&bead)?;
    if State::of(&bead) == State::Accepted {
        return Code::Refused.fail(
            format!("{} is accepted", bead.id()),
            "`git bd reopen` takes up finished work again.",
        );
    }
    let pending = Changes {
        status: Some(PROPOSED.into()),
        ..Changes::default()
    };
    if !changes::change(tx, "reopen", &mut bead, &pending)? {
        tx.note(format!("{} is pending already", bead.id()));
    }
    Ok(bead)
}
