//! What holds a bead, in ids and in words.

use anyhow::Result;

use super::{View, peer_copies};
use crate::graph::cycles::{self, Cycle, Step};
use crate::graph::readiness::{self, Cause};
use crate::graph::{Graph, Neighbour};
use crate::model::{Bead, BlockingKind, Key, Time, counted};

/// A bead, and what holds it.
pub struct Blocked {
    pub bead: Bead,
    /// The targets of the bead's own edges that hold it or, failing those, its held parents.
    pub by: Vec<Bead>,
    /// Each cause in words, followed up through its ancestors.
    pub reasons: Vec<String>,
    /// It is on a failure path that was not taken.
    pub skipped: bool,
}

/// Beads that wait on themselves.
pub struct Loop {
    pub beads: Vec<Bead>,
    pub path: String,
}

pub fn blockers(view: &View<'_>, bead: Bead) -> Result<Blocked> {
    let (mut by, mut reasons) = (Vec::new(), Vec::new());
    for hold in readiness::explain(view.cache, bead.key, view.now)? {
        let cause = match hold.cause {
            Cause::Edge(target) => {
                edge_reason(view, &target)?
                    + &peer_copies::as_of_fetch(view, &view.cache.known(target.key)?)
            }
            Cause::DeferredUntil(Time::NEVER) => "is deferred".to_owned(),
            Cause::DeferredUntil(time) => format!("is deferred until {time}"),
        };
        if hold.on != bead.key {
            reasons.push(format!("is inside {}, which {cause}", view.id_of(hold.on)?));
            continue;
        }
        reasons.push(cause);
        if let Cause::Edge(target) = hold.cause {
            by.push(target.key);
        }
    }
    if by.is_empty() && !reasons.is_empty() {
        let held = |target: &Neighbour| {
            target.blocking == BlockingKind::Parent && target.node.standing.held_until() > view.now
        };
        by.extend(
            view.cache
                .targets(bead.key)?
                .into_iter()
                .filter(held)
                .map(|parent| parent.key),
        );
    }
    by.dedup();
    let mut by = view.beads(by)?;
    by.sort_by(|one, other| one.id().cmp(other.id()));
    let skipped = view
        .cache
        .node(bead.key)?
        .is_some_and(|node| node.standing.skipped);
    Ok(Blocked {
        bead,
        by,
        reasons,
        skipped,
    })
}

/// Whether all that the gate holds still waits for other work too. A name, such as that of a
/// workflow or a branch, is not looked up until then: it would find something from before the work.
pub fn is_early_gate(view: &View<'_>, gate: Key) -> Result<bool> {
    let mut early = false;
    for held in view
        .cache
        .dependents(gate)?
        .iter()
        .filter(|held| held.blocking == BlockingKind::Blocks && held.node.is_live())
    {
        early = false;
        for hold in readiness::explain(view.cache, held.key, view.now)? {
            if let Cause::Edge(target) = hold.cause {
                early |= view.cache.known(target.key)?.issue_type() != "gate";
            }
        }
        if !early {
            break;
        }
    }
    Ok(early)
}

fn edge_reason(view: &View<'_>, target: &Neighbour) -> Result<String> {
    let id = view.id_of(target.key)?;
    Ok(match target.blocking {
        BlockingKind::Conditional if target.node.is_live() => format!("runs only if {id} fails"),
        BlockingKind::Conditional => {
            format!("runs only if {id} fails, and that ended without failing")
        }
        BlockingKind::AllChildren => format!("waits for the children of {id}"),
        BlockingKind::AnyChildren => format!("waits for any one child of {id}"),
        _ if target.node.facts.failed => format!("waits for {id}, which has failed"),
        BlockingKind::Blocks | BlockingKind::Parent => format!("waits for {id}"),
    })
}

pub fn describe_loop(view: &View<'_>, cycle: &Cycle) -> Result<Loop> {
    let beads = view.beads(cycle.iter().map(|(key, _)| *key))?;
    let steps =
        cycle
            .iter()
            .zip(beads.iter().cycle().skip(1))
            .map(|((_, step), next)| match step {
                Step::Blocker => format!("waits for {}", next.id()),
                Step::Parent => format!("is a child of {}", next.id()),
                Step::ChildrenOf => format!("waits for the children of {}", next.id()),
                Step::Child => format!("needs its child {}", next.id()),
            });
    let path = format!(
        "{} {}",
        beads.first().map_or("", Bead::id),
        steps.collect::<Vec<_>>().join(", which ")
    );
    Ok(Loop { beads, path })
}

/// Warns of loops that pass through these beads.
pub fn note_loops(view: &View<'_>, through: &[Key]) -> Result<()> {
    let mut live = Vec::new();
    for &key in through {
        live.extend(
            view.cache
                .node(key)?
                .filter(|node| node.is_live())
                .map(|_| key),
        );
    }
    let found = cycles::find(view.cache, &live)?;
    if let Some(first) = found.first() {
        let (count, path) = (
            counted(found.len(), "loop"),
            describe_loop(view, first)?.path,
        );
        view.note(format!(
            "the graph has {count}, which `git bd dep cycles` lists: {path}"
        ));
    }
    Ok(())
}
