//! Gates: beads that make work wait on the outside world.

use anyhow::Result;

use super::rules::{Intent, finishing};
use super::{Changes, Filter, NewBead, NewLink, Order, Statuses, Tracker, Tx, View};
use super::{CloseRequest, Edited};
use crate::graph::Graph;
use crate::graph::readiness::{self, Cause};
use crate::model::field;
use crate::model::{Bead, Code, Edge, Key, Landing, Link, Time, dates};
use std::collections::HashMap;

pub const GITHUB_RUN: &str = "gh:run";
pub const GITHUB_PR: &str = "gh:pr";
pub const MERGED: &str = "merged";
/// The types that a check can open. Any other waits for a person.
const CHECKED: &[&str] = &["timer", "bead", MERGED, GITHUB_RUN, GITHUB_PR];
const ESCALATED: &str = "escalated";
/// bd keeps a gate's timeout in nanoseconds.
const NANOSECONDS: i64 = 1_000_000;

/// What a gate waits for.
#[derive(Clone, Default)]
pub struct Awaited {
    pub kind: String,
    pub id: String,
    pub timeout: String,
    pub branch: String,
}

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
    /// What the check found out and the gate should keep, such as the run that a workflow's name stood for.
    pub(super) learnt: Changes,
}

impl Checked {
    pub(super) fn new(gate: &Bead, verdict: Verdict, why: impl Into<String>) -> Checked {
        Checked { gate: gate.clone(), verdict, why: why.into(), learnt: Changes::default() }
    }
}

impl Awaited {
    pub fn of(gate: &Bead) -> Awaited {
        let text = |field| gate.get::<field::Text>(field).to_owned();
        let timeout = timeout(gate).map(dates::describe).unwrap_or_default();
        Awaited { kind: text(field::AWAIT_TYPE), id: text(field::AWAIT_ID), timeout, branch: text(field::AWAIT_BRANCH) }
    }

    /// The fields of a gate that waits for this.
    pub fn fields(&self) -> Result<Changes> {
        let kind = Some(self.kind.trim()).filter(|kind| !kind.is_empty()).unwrap_or("human");
        let timeout = (!self.timeout.is_empty()).then(|| dates::duration(&self.timeout)).transpose()?;
        if kind == "timer" && timeout.is_none() {
            return Code::InvalidInput.fail("a timer gate needs a timeout", "Give one, such as 30m or 24h.");
        }
        let title = crate::model::excerpt(&format!("Gate: {kind} {}", self.id), 200);
        let mut fields = Changes { title: Some(title), issue_type: Some("gate".into()), ..Changes::default() };
        fields.set(field::AWAIT_TYPE, kind);
        fields.set(field::AWAIT_ID, self.id.trim());
        fields.set(field::AWAIT_BRANCH, self.branch.trim());
        fields.set(field::TIMEOUT, timeout.map(|millis| millis.saturating_mul(NANOSECONDS)));
        Ok(fields)
    }
}

pub(super) fn is_checked_gate(bead: &Bead) -> bool {
    bead.issue_type() == "gate" && CHECKED.contains(&bead.get(field::AWAIT_TYPE))
}

fn timeout(gate: &Bead) -> Option<i64> {
    Some(gate.get(field::TIMEOUT)? / NANOSECONDS).filter(|millis| *millis > 0)
}

impl Filter {
    /// The gates that are shut, or with `all` every gate.
    pub fn gates(all: bool) -> Filter {
        let mut filter =
            Filter { statuses: if all { Statuses::All } else { Statuses::Unfinished }, ..Filter::listed() };
        filter.of_types(&["gate"]);
        filter
    }
}

impl View<'_> {
    pub fn gate(&self, bead: Bead) -> Result<Bead> {
        if bead.issue_type() != "gate" {
            return Code::InvalidInput
                .fail(format!("{} is not a gate", bead.id()), "`git bd gate list` shows the gates.");
        }
        Ok(bead)
    }

    /// Whether all that the gate holds still waits for other work too. A name, such as that of a workflow or a branch,
    /// is not looked up until then: it would find something from before the work.
    fn is_early(&self, gate: Key) -> Result<bool> {
        let mut early = false;
        for held in self.cache.dependents(gate)?.iter().filter(|held| held.link == Link::Blocks && held.node.is_live())
        {
            early = false;
            for hold in readiness::explain(self.cache, held.key, self.now)? {
                if let Cause::Edge(target) = hold.cause {
                    early |= self.cache.known(target.key)?.issue_type() != "gate";
                }
            }
            if !early {
                break;
            }
        }
        Ok(early)
    }

    /// Checks a gate that needs nothing but the tracker and the clock.
    fn check_within(&self, gate: &Bead) -> Result<Option<Checked>> {
        let Awaited { kind, id, .. } = Awaited::of(gate);
        let is_name =
            (kind == MERGED && Landing::of(gate).is_none()) || (kind == GITHUB_RUN && id.parse::<u64>().is_err());
        let (verdict, why) = match kind.as_str() {
            "timer" => match timeout(gate).map(|millis| gate.created().plus(millis).since(self.now)) {
                Some(..=0) => (Verdict::Resolved, "its time has passed".into()),
                Some(left) => (Verdict::Pending, format!("{} left", dates::describe(left.max(Time::SECOND)))),
                None => (Verdict::Error, "it has no timeout".into()),
            },
            _ if id.is_empty() => (
                Verdict::Pending,
                format!("it names nothing to wait for; `git bd update {} --await-id ID` does", gate.id()),
            ),
            "bead" => match self.awaited_bead(&id)? {
                Some(bead) if bead.has_failed() => (Verdict::Escalated, format!("{id} has failed")),
                Some(bead) if bead.is_finished() => (Verdict::Resolved, format!("{id} is {}", bead.status())),
                Some(bead) => (Verdict::Pending, format!("{id} is {}{}", bead.status(), self.as_of_fetch(&bead))),
                None if id.contains(':') => {
                    (Verdict::Pending, format!("no peer of this clone has {id}; see `git bd peer list`"))
                }
                None => (Verdict::Escalated, format!("no one bead is named {id}")),
            },
            _ if is_name && self.is_early(gate.key)? => {
                (Verdict::Pending, format!("{id} is looked up once the work before it is done"))
            }
            _ => return Ok(None),
        };
        Ok(Some(Checked::new(gate, verdict, why)))
    }

    /// The one bead, ours or a peer's, that an id names.
    pub(super) fn awaited_bead(&self, id: &str) -> Result<Option<Bead>> {
        let [key] = self.whole_or_peer_matches(id)?[..] else { return Ok(None) };
        Ok(self.bead(key)?.filter(|bead| !bead.is_deleted()))
    }
}

impl Tracker {
    /// Makes a gate that holds a bead. One that waits for a merge and names no commit waits for `HEAD`.
    pub fn create_gate(&self, mut awaited: Awaited, blocks: &str, reason: Option<String>) -> Result<Bead> {
        let mut more = Changes::default();
        more.set(field::DESCRIPTION, reason);
        if awaited.kind == MERGED {
            let landing = self.landing_of(if awaited.id.is_empty() { "HEAD" } else { &awaited.id }, &awaited.branch)?;
            awaited.id.clone_from(&landing.commit);
            more.set(field::WHEN_MERGED, serde_json::to_value(landing)?);
        }
        self.write(|tx| tx.insert_gate(&awaited, blocks, &more))
    }

    /// Looks at the world for each gate, and writes nothing.
    fn look_at(&self, gates: &[Bead]) -> Result<Vec<Checked>> {
        let within = self.read(|view| gates.iter().map(|gate| view.check_within(gate)).collect::<Result<Vec<_>>>())?;
        let outside = |gate: &Bead| {
            let checked =
                if Awaited::of(gate).kind == MERGED { self.check_merged(gate) } else { self.ask_github(gate) };
            checked.unwrap_or_else(|error| Checked::new(gate, Verdict::Error, format!("{error:#}")))
        };
        Ok(gates.iter().zip(within).map(|(gate, checked)| checked.unwrap_or_else(|| outside(gate))).collect())
    }

    /// For each gate, why it is still shut, or nothing if its wait is over.
    pub(super) fn why_shut(&self, gates: &[Bead]) -> Result<HashMap<Key, Option<String>>> {
        let why = |one: Checked| (one.gate.key, (one.verdict != Verdict::Resolved).then_some(one.why));
        Ok(self.look_at(gates)?.into_iter().map(why).collect())
    }

    fn check_merged(&self, gate: &Bead) -> Result<Checked> {
        let (Awaited { id, branch, .. }, stored) = (Awaited::of(gate), Landing::of(gate));
        let landing = match stored.clone() {
            Some(stored) if stored.commit == id => stored,
            // A branch moves on until it is merged, and is often deleted then.
            stored => match (self.landing_of(&id, &branch), stored) {
                (Ok(now), Some(stored)) if now.commit == stored.commit => stored,
                (Err(_), Some(stored)) => stored,
                (now, _) => now?,
            },
        };
        let (branch, landed) = self.has_landed(&landing)?;
        let (verdict, state) = if landed { (Verdict::Resolved, "is") } else { (Verdict::Pending, "is not yet") };
        let mut checked = Checked::new(gate, verdict, format!("{} {state} on {branch}", landing.short_commit()));
        if stored.as_ref() != Some(&landing) {
            checked.learnt.set(field::WHEN_MERGED, serde_json::to_value(landing)?);
        }
        Ok(checked)
    }

    /// Checks the shut gates whose type is `wanted`, oldest first, and opens those whose wait is over.
    pub fn check_gates(
        &self,
        wanted: &dyn Fn(&str) -> bool,
        limit: Option<usize>,
        escalate: bool,
    ) -> Result<Vec<Checked>> {
        let mut gates = self.read(|view| Ok(view.select(&Filter::gates(false), Order::Oldest, false, None)?.items))?;
        gates.retain(|gate| is_checked_gate(gate) && wanted(gate.get(field::AWAIT_TYPE)));
        if let Some(limit) = limit.filter(|limit| *limit < gates.len()) {
            self.note(format!("checking {limit} of {} gates; add --limit 0 to check them all", gates.len()));
            gates.truncate(limit);
        }
        let checked = self.look_at(&gates)?;
        let is_new = |one: &Checked| {
            escalate && one.verdict == Verdict::Escalated && !one.gate.labels().any(|label| label == ESCALATED)
        };
        let news: Vec<&Checked> = checked
            .iter()
            .filter(|one| one.verdict == Verdict::Resolved || !one.learnt.is_empty() || is_new(one))
            .collect();
        if !news.is_empty() {
            self.write(|tx| news.iter().try_for_each(|one| tx.act_on(one, is_new(one))))?;
        }
        Ok(checked)
    }
}

impl Tx<'_> {
    /// Makes a gate that holds a bead. `more` are its other fields.
    fn insert_gate(&mut self, awaited: &Awaited, blocks: &str, more: &Changes) -> Result<Bead> {
        let (mut fields, held) = (awaited.fields()?, self.resolve(blocks)?);
        fields.fall_back_on(more);
        fields.set(field::EPHEMERAL, held.private);
        if awaited.kind == "bead" && !awaited.id.contains(':') {
            let other = self.awaited_bead(&awaited.id)?.map_or_else(|| self.resolve(&awaited.id), Ok)?;
            if other.is_secret() && !held.private {
                return Code::Refused.fail(
                    format!("{} is private to this clone, so no other could open the gate", other.id()),
                    format!("`git bd promote {}` shares it.", other.id()),
                );
            }
            fields.set(
                field::AWAIT_ID,
                other.peer().map_or(other.id().to_owned(), |peer| format!("{peer}:{}", other.id())),
            );
        }
        let links = vec![NewLink { reversed: true, ..NewLink::to(held.id(), Edge::BLOCKS) }];
        Ok(self.create(&NewBead { fields, links, ..NewBead::default() })?.0)
    }

    fn act_on(&mut self, checked: &Checked, escalate: bool) -> Result<()> {
        let mut gate = self.cache.known(checked.gate.key)?;
        if !gate.is_live() || gate.is_deleted() || Awaited::of(&gate).id != Awaited::of(&checked.gate).id {
            return Ok(());
        }
        self.change("check", &mut gate, &checked.learnt)?;
        if escalate {
            gate.set_label(ESCALATED, true, self.now);
            self.comment(&mut gate, &format!("Blocked: {}", checked.why), None)?;
        }
        if checked.verdict == Verdict::Resolved {
            finishing::finish(self, &mut gate, &format!("Resolved: {}", checked.why), Intent::DECIDED)
        } else {
            Ok(())
        }
    }

    /// Opens a gate, whatever it waits for.
    pub fn resolve_gate(&mut self, id: &str, reason: Option<&str>) -> Result<Edited> {
        let gate = self.gate(self.resolve(id)?)?;
        let request =
            CloseRequest { force: true, ..CloseRequest::of_one(gate.key.as_str(), reason.unwrap_or("Resolved")) };
        Ok(self.close(&request)?.remove(0))
    }

    pub fn add_waiter(&mut self, id: &str, name: &str) -> Result<Bead> {
        let mut gate = self.gate(self.resolve(id)?)?;
        crate::model::limits::check_name("waiter", name)?;
        let mut waiters = gate.get(field::WAITERS).and_then(|all| all.as_array()).cloned().unwrap_or_default();
        waiters.extend((!waiters.contains(&name.into())).then(|| name.into()));
        let mut changes = Changes::default();
        changes.set(field::WAITERS, waiters);
        self.change("update", &mut gate, &changes).map(|_| gate)
    }
}
