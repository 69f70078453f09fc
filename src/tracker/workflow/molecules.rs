//! A poured workflow as it stands: its steps, and which of them can run.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::cache::Facet;
use crate::graph::{Graph, waves};
use crate::model::vocabulary::{CLOSED, IN_PROGRESS};
use crate::model::{Bead, BlockingKind, Key, field};
use crate::tracker::edit::claims;
use crate::tracker::engine::rules::finishing;
use crate::tracker::engine::{Tx, View};
use crate::tracker::query::filter::{Filter, Order, Statuses};
use crate::tracker::query::lists;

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
        self.steps
            .iter()
            .filter(move |(_, state)| *state == wanted)
            .map(|(step, _)| step)
    }
}

/// Finished beads as they closed, then the rest by wave.
pub fn in_order(view: &View<'_>, keys: Vec<Key>) -> Result<Vec<Bead>> {
    let waves = waves::schedule(view.cache, &keys)?.waves;
    let wave: HashMap<Key, usize> = waves
        .into_iter()
        .zip(0..)
        .flat_map(|(keys, wave)| keys.into_iter().map(move |key| (key, wave)))
        .collect();
    let mut beads = view.beads(keys)?;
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

pub fn molecule(view: &View<'_>, root: Bead) -> Result<Molecule> {
    let ready: HashSet<Key> =
        lists::ranked_keys(view, &Filter::ready_within(&root), Order::Priority, false)?
            .into_iter()
            .collect();
    let mut steps = Vec::new();
    for step in in_order(view, view.descendant_keys(root.key)?)? {
        let standing = view
            .cache
            .node(step.key)?
            .map(|node| node.standing)
            .unwrap_or_default();
        let state = match step.status() {
            _ if step.is_finished() => StepState::Done,
            _ if ready.contains(&step.key) && view.pending_children(step.key)?.is_empty() => {
                StepState::Ready
            }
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
pub fn ancestors(view: &View<'_>, key: Key) -> Result<Vec<Bead>> {
    view.beads(lists::ancestor_keys(view, key)?)
}

/// The highest molecule above a bead or, failing that, its highest ancestor.
fn root_of(view: &View<'_>, key: Key) -> Result<Option<Bead>> {
    Ok(ancestors(view, key)?
        .into_iter()
        .max_by_key(|ancestor| ancestor.issue_type() == "molecule"))
}

/// The unfinished molecules that are assigned to an actor, or that have a step which is.
pub fn molecules_of(view: &View<'_>, actor: &str) -> Result<Vec<Molecule>> {
    let mut roots: Vec<Bead> = Vec::new();
    for bead in lists::matching(
        view,
        &Filter {
            all_of: vec![Facet::Assignee(actor.into())],
            ..Filter::listed()
        },
    )? {
        let root =
            root_of(view, bead.key)?.or(Some(bead).filter(|bead| bead.issue_type() == "molecule"));
        roots.extend(root.filter(|root| root.is_live() && !roots.contains(root)));
    }
    roots.into_iter().map(|root| molecule(view, root)).collect()
}

/// For each molecule, a ready step whose gate has opened.
pub fn released_steps(view: &View<'_>) -> Result<Vec<Released>> {
    let mut found: Vec<Released> = Vec::new();
    for gate in lists::matching(
        view,
        &Filter {
            statuses: Statuses::Like(&[CLOSED]),
            ..Filter::gates(true)
        },
    )? {
        let held = view
            .cache
            .dependents(gate.key)?
            .iter()
            .filter(|held| held.blocking == BlockingKind::Blocks)
            .map(|held| held.key)
            .collect();
        for step in lists::matching(
            view,
            &Filter {
                among: Some(held),
                parent: None,
                ..Filter::ready_within(&gate)
            },
        )? {
            let root = root_of(view, step.key)?
                .filter(|root| found.iter().all(|other| other.root.key != root.key));
            found.extend(root.map(|root| Released {
                root,
                gate: gate.clone(),
                step,
            }));
        }
    }
    Ok(found)
}

/// Finds the next step of a closed step's molecule, and with `claim` takes it.
pub fn continue_after(tx: &mut Tx<'_>, closed: &Bead, claim: bool) -> Result<Option<Continued>> {
    let Some(root) = root_of(tx, closed.key)? else {
        return Ok(None);
    };
    let filter = Filter::ready_within(&root);
    let next_step = if claim {
        claims::claim_next(tx, &filter, Order::Priority, None)?
    } else {
        claims::next_for(tx, tx.actor(), &filter, Order::Priority)?
    };
    Ok(Some(Continued {
        closed_step: closed.clone(),
        auto_advanced: claim && next_step.is_some(),
        next_step,
        molecule_complete: finishing::has_no_work_left(tx, root.key)?,
        molecule_id: root.id().to_owned(),
    }))
}
