//! Finding out whether a gate's wait is over, and opening it if so.

use std::collections::HashMap;

use anyhow::Result;

use super::gates::{Awaited, timeout};
use super::{github_gates, landing};
use crate::graph::Graph;
use crate::model::shell_word;
use crate::model::vocabulary::{ESCALATED, GITHUB_RUN, MERGED};
use crate::model::{Bead, Key, Landing, Time, dates, field};
use crate::tracker::edit::changes::{self, Changes};
use crate::tracker::engine::rules::Intent;
use crate::tracker::engine::rules::finishing::{self, is_checked_gate};
use crate::tracker::engine::rules::replacements;
use crate::tracker::engine::{Tracker, Tx, View, attachments, holds, peer_copies, resolving};
use crate::tracker::query::filter::{Filter, Order};
use crate::tracker::query::lists;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Resolved,
    Pending,
    /// What it waits for has ended badly, so it needs a person.
    Escalated,
    /// The check itself failed.
    Error,
}

pub struct Checked {
    pub gate: Bead,
    pub verdict: Verdict,
    pub why: String,
    /// What the check found out and the gate should keep, such as the run that a workflow's name
    /// stood for.
    pub(in crate::tracker) learnt: Changes,
}

impl Checked {
    pub fn new(gate: &Bead, verdict: Verdict, why: impl Into<String>) -> Checked {
        Checked {
            gate: gate.clone(),
            verdict,
            why: why.into(),
            learnt: Changes::default(),
        }
    }
}

/// The beads that wait for a gate, once one of them waits for nothing but gates.
pub fn kept_waiting(view: &View<'_>, gate: Key) -> Result<Vec<Key>> {
    if holds::is_early_gate(view, gate)? {
        return Ok(Vec::new());
    }
    Ok(view
        .cache
        .dependents(gate)?
        .iter()
        .map(|held| held.key)
        .collect())
}

/// Checks a gate that needs nothing but the tracker and the clock.
fn check_within(view: &View<'_>, gate: &Bead) -> Result<Option<Checked>> {
    let Awaited { kind, id, .. } = Awaited::of(gate);
    let is_name = (kind == MERGED && Landing::of(gate).is_none())
        || (kind == GITHUB_RUN && id.parse::<u64>().is_err());
    let (verdict, why) = match kind.as_str() {
        "timer" => match timeout(gate).map(|millis| gate.created().plus(millis).since(view.now)) {
            Some(..=0) => (Verdict::Resolved, "its time has passed".into()),
            Some(left) => (
                Verdict::Pending,
                format!("{} left", dates::describe(left.max(Time::SECOND))),
            ),
            None => (Verdict::Error, "it has no timeout".into()),
        },
        _ if id.is_empty() => (
            Verdict::Pending,
            format!(
                "it names nothing to wait for; `git bd update {} --await-id ID` does",
                shell_word(gate.id())
            ),
        ),
        "bead" => match awaited_work(view, &id)? {
            Some((id, bead)) if bead.has_failed() => {
                (Verdict::Escalated, format!("{id} has failed"))
            }
            Some((id, bead)) if bead.is_finished() => {
                (Verdict::Resolved, format!("{id} is {}", bead.status()))
            }
            Some((id, bead)) => (
                Verdict::Pending,
                format!(
                    "{id} is {}{}",
                    bead.status(),
                    peer_copies::as_of_fetch(view, &bead)
                ),
            ),
            None if id.contains(':') => (
                Verdict::Pending,
                format!("no peer of this clone has {id}; see `git bd peer list`"),
            ),
            None => (Verdict::Escalated, format!("no one bead is named {id}")),
        },
        _ if is_name && holds::is_early_gate(view, gate.key)? => (
            Verdict::Pending,
            format!("{id} is looked up once the work before it is done"),
        ),
        _ => return Ok(None),
    };
    Ok(Some(Checked::new(gate, verdict, why)))
}

/// Looks at the world for each gate, and writes nothing.
fn look_at(tracker: &Tracker, gates: &[Bead]) -> Result<Vec<Checked>> {
    let within = tracker.read(|view| {
        gates
            .iter()
            .map(|gate| check_within(view, gate))
            .collect::<Result<Vec<_>>>()
    })?;
    let outside = |gate: &Bead| {
        let checked = if Awaited::of(gate).kind == MERGED {
            check_merged(tracker, gate)
        } else {
            github_gates::ask_github(tracker, gate)
        };
        checked.unwrap_or_else(|error| Checked::new(gate, Verdict::Error, format!("{error:#}")))
    };
    Ok(gates
        .iter()
        .zip(within)
        .map(|(gate, checked)| checked.unwrap_or_else(|| outside(gate)))
        .collect())
}

/// For each gate, why it is still shut, or nothing if its wait is over.
pub fn why_shut(tracker: &Tracker, gates: &[Bead]) -> Result<HashMap<Key, Option<String>>> {
    let why = |one: Checked| {
        (
            one.gate.key,
            (one.verdict != Verdict::Resolved).then_some(one.why),
        )
    };
    Ok(look_at(tracker, gates)?.into_iter().map(why).collect())
}

fn check_merged(tracker: &Tracker, gate: &Bead) -> Result<Checked> {
    let (Awaited { id, branch, .. }, stored) = (Awaited::of(gate), Landing::of(gate));
    let landing = match stored.clone() {
        Some(stored) if stored.commit == id => stored,
        // A branch moves on until it is merged, and is often deleted then.
        stored => match (landing::landing_of(tracker, &id, &branch), stored) {
            (Ok(now), Some(stored)) if now.commit == stored.commit => stored,
            (Err(_), Some(stored)) => stored,
            (now, _) => now?,
        },
    };
    let (branch, landed) = landing::has_landed(tracker, &landing)?;
    let (verdict, state) = if landed {
        (Verdict::Resolved, "is")
    } else {
        (Verdict::Pending, "is not yet")
    };
    let mut checked = Checked::new(
        gate,
        verdict,
        format!("{} {state} on {branch}", landing.short_commit()),
    );
    if stored.as_ref() != Some(&landing) {
        checked
            .learnt
            .set(field::WHEN_MERGED, serde_json::to_value(landing)?);
    }
    Ok(checked)
}

/// Checks the shut gates whose type is `wanted`, oldest first, and opens those whose wait is over.
pub fn check_gates(
    tracker: &Tracker,
    wanted: &dyn Fn(&str) -> bool,
    limit: Option<usize>,
    escalate: bool,
) -> Result<Vec<Checked>> {
    let mut gates = tracker.read(|view| {
        Ok(lists::select(view, &Filter::gates(false), Order::Oldest, false, None)?.items)
    })?;
    gates.retain(|gate| is_checked_gate(gate) && wanted(gate.get(field::AWAIT_TYPE)));
    if let Some(limit) = limit.filter(|limit| *limit < gates.len()) {
        tracker.note(format!(
            "checking {limit} of {} gates; add --limit 0 to check them all",
            gates.len()
        ));
        gates.truncate(limit);
    }
    let checked = look_at(tracker, &gates)?;
    let is_new = |one: &Checked| {
        escalate && one.verdict == Verdict::Escalated && !finishing::is_escalated(&one.gate)
    };
    let news: Vec<&Checked> = checked
        .iter()
        .filter(|one| one.verdict == Verdict::Resolved || !one.learnt.is_empty() || is_new(one))
        .collect();
    if !news.is_empty() {
        tracker.write(|tx| news.iter().try_for_each(|one| act_on(tx, one, is_new(one))))?;
    }
    Ok(checked)
}

fn act_on(tx: &mut Tx<'_>, checked: &Checked, escalate: bool) -> Result<()> {
    let mut gate = tx.cache.known(checked.gate.key)?;
    if !gate.is_live()
        || gate.is_deleted()
        || Awaited::of(&gate).id != Awaited::of(&checked.gate).id
    {
        return Ok(());
    }
    changes::change(tx, "check", &mut gate, &checked.learnt)?;
    if escalate {
        gate.set_label(ESCALATED, true, tx.now);
        attachments::add_comment(tx, &mut gate, &format!("Blocked: {}", checked.why), None)?;
    }
    if checked.verdict == Verdict::Resolved {
        finishing::finish(
            tx,
            &mut gate,
            &format!("Resolved: {}", checked.why),
            Intent::DECIDED,
        )
    } else {
        Ok(())
    }
}

/// Opens the gates whose beads have finished, and returns them.
pub fn open_bead_gates(tracker: &Tracker) -> Result<Vec<Bead>> {
    let checked = check_gates(tracker, &|kind| kind == "bead", None, false)?.into_iter();
    Ok(checked
        .filter(|one| one.verdict == Verdict::Resolved)
        .map(|one| one.gate)
        .collect())
}

/// The bead that a gate names or, if that was closed as a duplicate, the one that took its place.
/// Its name comes first.
fn awaited_work(view: &View<'_>, id: &str) -> Result<Option<(String, Bead)>> {
    let Some(named) = resolving::awaited_even_pruned(view, id)? else {
        return Ok(None);
    };
    match replacements::chain(view, named.key)?.pop() {
        Some(last) => Ok(view.bead(last)?.map(|bead| (bead.id().to_owned(), bead))),
        None => Ok(Some((id.to_owned(), named))),
    }
}
