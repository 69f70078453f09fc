//! A bead that closes as a duplicate, or as superseded, leaves its work undone. Its replacement
//! takes its place.

use std::collections::HashSet;

use anyhow::Result;

use crate::graph::{Graph, Neighbour, cycles};
use crate::model::{Bead, BlockingKind, Edge, Key, Life, field};
use crate::model::{Code, shell_word};
use crate::tracker::engine::view::reach;
use crate::tracker::engine::{Tx, View, attachments, holds};

/// Each edge type that names a replacement, and how the close reason then begins.
const KINDS: [(&str, &str); 2] = [
    (Edge::DUPLICATES, "duplicate"),
    (Edge::SUPERSEDES, "superseded"),
];

/// Whether a bead's close reason says that another takes its place.
pub fn says_replaced(bead: &Bead) -> bool {
    let reason = bead.get(field::CLOSE_REASON).trim_start().to_lowercase();
    KINDS.iter().any(|(_, word)| reason.starts_with(word))
}

/// The bead that replaces a finished one. The edge alone is not enough: people also draw
/// `supersedes` from the new bead to the old, and finishing the new one is then real work. So the
/// close reason must agree, unless there is none, as after bd's own `duplicate`.
pub fn replacement(view: &View<'_>, bead: &Bead) -> Result<Option<Key>> {
    if !bead.is_finished() {
        return Ok(None);
    }
    let reason = bead.get(field::CLOSE_REASON).trim_start().to_lowercase();
    for (target, kind) in view.cache.edges_from(bead.key)? {
        let agrees = KINDS
            .iter()
            .any(|(edge, word)| *edge == kind && reason.starts_with(word))
            || (kind == Edge::DUPLICATES && reason.is_empty());
        if agrees && view.cache.node(target)?.is_some() {
            return Ok(Some(target));
        }
    }
    Ok(None)
}

/// The replacement of a bead, the replacement of that, and so on.
pub fn chain(view: &View<'_>, key: Key) -> Result<Vec<Key>> {
    reach(&[key], |key| {
        Ok(replacement(view, &view.cache.known(key)?)?
            .into_iter()
            .collect())
    })
}

/// Refuses to close a bead in favour of one that was closed in favour of it.
pub(super) fn refuse_loop(view: &View<'_>, bead: &Bead) -> Result<()> {
    match replacement(view, bead)? {
        Some(other) => refuse_loop_through(view, bead, &view.cache.known(other)?),
        None => Ok(()),
    }
}

/// [`refuse_loop`] before the edge to `other` is there.
pub fn refuse_loop_through(view: &View<'_>, bead: &Bead, other: &Bead) -> Result<()> {
    if !chain(view, other.key)?.contains(&bead.key) {
        return Ok(());
    }
    Code::Cycle.fail(
        format!(
            "{} was closed in favour of {}, so nothing would be left to do the work",
            other.id(),
            bead.id()
        ),
        format!(
            "To keep {} instead, run `git bd reopen {}` first.",
            other.id(),
            shell_word(other.id())
        ),
    )
}

/// The beads that this one replaces, at any remove.
pub(super) fn replaced_by(view: &View<'_>, key: Key) -> Result<Vec<Key>> {
    reach(&[key], |key| {
        let mut replaced = Vec::new();
        for (source, kind) in view.cache.edges_to(key)? {
            if names_a_replacement(&kind)
                && replacement(view, &view.cache.known(source)?)? == Some(key)
            {
                replaced.push(source);
            }
        }
        Ok(replaced)
    })
}

fn names_a_replacement(kind: &str) -> bool {
    KINDS.iter().any(|(edge, _)| *edge == kind)
}

/// The unfinished beads that have replaced children of this one.
pub fn work_passed_on(view: &View<'_>, parent: Key) -> Result<Vec<Key>> {
    let mut unfinished = Vec::new();
    for child in view.cache.children(parent)? {
        // The index rules out nearly every child, so few records are read.
        if !view
            .cache
            .edges_from(child.key)?
            .iter()
            .any(|(_, kind)| names_a_replacement(kind))
        {
            continue;
        }
        if let Some(last) = chain(view, child.key)?.pop()
            && last != parent
            && view.cache.node(last)?.is_some_and(|node| node.is_pending())
        {
            unfinished.push(last);
        }
    }
    Ok(unfinished)
}

/// Makes whatever depended on a finished bead depend on its replacement, if it has
/// one.
pub(super) fn pass_on_dependents(tx: &mut Tx<'_>, old: &Bead) -> Result<()> {
    let Some(last) = chain(tx, old.key)?.pop() else {
        return Ok(());
    };
    let new = tx.cache.known(last)?;
    let mut moved = Vec::new();
    for dependent in tx
        .cache
        .dependents(old.key)?
        .iter()
        .filter(|dependent| dependent.node.is_live())
    {
        let mut source = tx.cache.known(dependent.key)?;
        if source.peer().is_some() {
            continue;
        }
        let is_this = |edge: &Edge| {
            edge.target == old.key && edge.blocking_kind() == Some(dependent.blocking)
        };
        if source.key == new.key {
            // The replacement may have been the old bead's failure path, which must not be skipped
            // now.
            if dependent.blocking == BlockingKind::Conditional {
                attachments::remove_edges(tx, &mut source, is_this)?;
            }
        } else if depend_on(tx, &mut source, &new, dependent.blocking)? {
            attachments::remove_edges(tx, &mut source, is_this)?;
            moved.push(source.key);
        }
    }
    for waiter in waiters_for_siblings(tx, old.key, new.key)? {
        let mut source = tx.cache.known(waiter)?;
        if source.peer().is_none() && depend_on(tx, &mut source, &new, BlockingKind::Blocks)? {
            moved.push(waiter);
        }
    }
    if !moved.is_empty() {
        let verb = if moved.iter().collect::<HashSet<_>>().len() == 1 {
            "depends"
        } else {
            "depend"
        };
        tx.note(format!(
            "{} now {verb} on {} in place of {}",
            tx.id_list(&moved)?,
            new.id(),
            old.id()
        ));
    }
    Ok(())
}

/// The beads that wait for the children of the old bead's parent, and that its closing would
/// release too early.
fn waiters_for_siblings(view: &View<'_>, old: Key, new: Key) -> Result<Vec<Key>> {
    let mut waiters = Vec::new();
    for parent in view
        .cache
        .targets(old)?
        .iter()
        .filter(|target| target.blocking == BlockingKind::Parent)
    {
        let siblings = view.cache.children(parent.key)?;
        let is_done =
            |sibling: &Neighbour| sibling.key != old && sibling.node.facts.life == Life::Finished;
        for waiter in view.cache.dependents(parent.key)? {
            let needs_it = match waiter.blocking {
                BlockingKind::AllChildren => siblings.iter().all(|sibling| sibling.key != new),
                BlockingKind::AnyChildren => !siblings.iter().any(is_done),
                _ => false,
            };
            if needs_it && waiter.node.is_live() && waiter.key != new {
                waiters.push(waiter.key);
            }
        }
    }
    Ok(waiters)
}

/// Adds an edge to the replacement. Returns false, with a note, if that edge could not work.
fn depend_on(
    tx: &mut Tx<'_>,
    source: &mut Bead,
    new: &Bead,
    blocking: BlockingKind,
) -> Result<bool> {
    let obstacle = if new.is_secret() && !source.private {
        Some("that is private to this clone".to_owned())
    } else {
        let cycle = cycles::closed_by(tx.cache, source.key, new.key, blocking)?;
        cycle
            .map(|cycle| holds::describe_loop(tx, &cycle))
            .transpose()?
            .map(|found| format!("that would create a cycle: {}", found.path))
    };
    if let Some(obstacle) = obstacle {
        tx.note(format!(
            "{} does not depend on {} instead, since {obstacle}",
            source.id(),
            new.id()
        ));
        return Ok(false);
    }
    let edge = attachments::new_edge(
        tx,
        new.key,
        new.id(),
        blocking.edge_type(),
        blocking == BlockingKind::AnyChildren,
    );
    attachments::put_edge(tx, source, edge)?;
    tx.save("dep add", source)?;
    Ok(true)
}
