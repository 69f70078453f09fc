//! A poured workflow as it stands: its steps, and which of them can run.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::related::reach;
use super::rules::finishing;
use super::{Facet, Filter, Order, Statuses, Tx, View};
use crate::graph::{Graph, waves};
use crate::model::field;
use crate::model::vocabulary::{CLOSED, IN_PROGRESS};
use crate::model::{Bead, Key, Link, Traits};

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StepState {
    Done,
    Current,
    Ready,
    Blocked,
    /// On a failure path that was not taken.
    Skipped,
    /// A shut gate, a parent whose children have work left, or a status that offers nothing.
    Pending,
}

pub struct Molecule {
    pub root: Bead,
    /// Everything below the root, each after what it waits for.
    pub steps: Vec<(Bead, StepState)>,
}

/// A step that a gate no longer holds.
pub struct Released {
    pub root: Bead,
    pub gate: Bead,
    pub step: Bead,
}

/// Where a molecule stands after one of its steps has closed.
#[derive(serde::Serialize)]
pub struct Continued {
    pub closed_step: Bead,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_step: Option<Bead>,
    pub auto_advanced: bool,
    pub molecule_complete: bool,
    pub molecule_id: String,
}

impl Molecule {
    pub fn with_state(&self, wanted: StepState) -> impl Iterator<Item = &Bead> {
        self.steps.iter().filter(move |(_, state)| *state == wanted).map(|(step, _)| step)
    }
}

impl Filter {
    /// The ready work below a bead, wisps included.
    pub fn ready_within(root: &Bead) -> Filter {
        let ready = Filter::ready();
        Filter { parent: Some(root.key.to_string()), hidden: ready.hidden & !Traits::WISP, ..ready }
    }
}

impl View<'_> {
    /// Finished beads as they closed, then the rest by wave.
    pub(super) fn in_order(&self, keys: Vec<Key>) -> Result<Vec<Bead>> {
        let waves = waves::schedule(self.cache, &keys)?.waves;
        let wave: HashMap<Key, usize> =
            waves.into_iter().zip(0..).flat_map(|(keys, wave)| keys.into_iter().map(move |key| (key, wave))).collect();
        let mut beads = self.beads(keys)?;
        beads.sort_by_cached_key(|bead| {
            (
                !bead.is_finished(),
                bead.get(field::CLOSED_AT),
                wave.get(&bead.key).copied(),
                bead.created(),
                bead.position(),
                bead.title().to_owned(),
            )
        });
        Ok(beads)
    }

    pub fn molecule(&self, root: Bead) -> Result<Molecule> {
        let ready: HashSet<Key> =
            self.ranked_keys(&Filter::ready_within(&root), Order::Priority, false)?.into_iter().collect();
        let mut steps = Vec::new();
        for step in self.in_order(self.descendant_keys(root.key)?)? {
            let standing = self.cache.node(step.key)?.map(|node| node.standing).unwrap_or_default();
            let state = match step.status() {
                _ if step.is_finished() => StepState::Done,
                _ if ready.contains(&step.key) && self.pending_children(step.key)?.is_empty() => StepState::Ready,
                IN_PROGRESS | "hooked" => StepState::Current,
                _ if standing.skipped => StepState::Skipped,
                status if standing.blocked || status == "blocked" => StepState::Blocked,
                _ => StepState::Pending,
            };
            steps.push((step, state));
        }
        Ok(Molecule { root, steps })
    }

    /// A bead's ancestors, nearest first.
    pub fn ancestors(&self, key: Key) -> Result<Vec<Bead>> {
        let parents =
            |key| Ok(self.cache.targets(key)?.iter().filter(|to| to.link == Link::Parent).map(|to| to.key).collect());
        self.beads(reach(&[key], parents)?)
    }

    /// The highest molecule above a bead or, failing that, its highest ancestor.
    fn root_of(&self, key: Key) -> Result<Option<Bead>> {
        Ok(self.ancestors(key)?.into_iter().max_by_key(|ancestor| ancestor.issue_type() == "molecule"))
    }

    /// The unfinished molecules that are assigned to an actor, or that have a step which is.
    pub fn molecules_of(&self, actor: &str) -> Result<Vec<Molecule>> {
        let mut roots: Vec<Bead> = Vec::new();
        for bead in self.matching(&Filter { all_of: vec![Facet::Assignee(actor.into())], ..Filter::listed() })? {
            let root = self.root_of(bead.key)?.or(Some(bead).filter(|bead| bead.issue_type() == "molecule"));
            roots.extend(root.filter(|root| root.is_live() && !roots.contains(root)));
        }
        roots.into_iter().map(|root| self.molecule(root)).collect()
    }

    /// For each molecule, a ready step whose gate has opened.
    pub fn released_steps(&self) -> Result<Vec<Released>> {
        let mut found: Vec<Released> = Vec::new();
        for gate in self.matching(&Filter { statuses: Statuses::Like(&[CLOSED]), ..Filter::gates(true) })? {
            let held = self
                .cache
                .dependents(gate.key)?
                .iter()
                .filter(|held| held.link == Link::Blocks)
                .map(|held| held.key)
                .collect();
            for step in self.matching(&Filter { among: Some(held), parent: None, ..Filter::ready_within(&gate) })? {
                let root = self.root_of(step.key)?.filter(|root| found.iter().all(|other| other.root.key != root.key));
                found.extend(root.map(|root| Released { root, gate: gate.clone(), step }));
            }
        }
        Ok(found)
    }
}

impl Tx<'_> {
    /// Finds the next step of a closed step's molecule, and with `claim` takes it.
    pub fn continue_after(&mut self, closed: &Bead, claim: bool) -> Result<Option<Continued>> {
        let Some(root) = self.root_of(closed.key)? else { return Ok(None) };
        let filter = Filter::ready_within(&root);
        let next_step = if claim {
            self.claim_next(&filter, Order::Priority, None)?
        } else {
            self.next_for(self.actor(), &filter, Order::Priority)?
        };
        Ok(Some(Continued {
            closed_step: closed.clone(),
            auto_advanced: claim && next_step.is_some(),
            next_step,
            molecule_complete: finishing::has_no_work_left(self, root.key)?,
            molecule_id: root.id().to_owned(),
        }))
    }
}
