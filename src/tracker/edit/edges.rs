//! Adding and removing edges.

use anyhow::Result;

use crate::cache::Named;
use crate::graph::cycles;
use crate::model::shell_word;
use crate::model::{Bead, Code, Edge, Hint, Key, ids, limits};
use crate::tracker::engine::attachments::{self, NamedEdge};
use crate::tracker::engine::rules::replacements;
use crate::tracker::engine::{Tx, holds, resolving};

const LONGEST_TYPE: usize = 50;

/// An edge between a new bead and another.
#[derive(Clone)]
pub struct NewEdge {
    pub other: String,
    pub kind: String,
    /// The other bead depends on the new one.
    pub reversed: bool,
    pub any_children: bool,
}

impl NewEdge {
    pub fn to(other: &str, kind: &str) -> NewEdge {
        NewEdge {
            other: other.trim().to_owned(),
            kind: kind.to_owned(),
            reversed: false,
            any_children: false,
        }
    }

    /// Reads an item of `--deps`: `X` or `TYPE:X`. As in bd, `blocks:X` makes X wait for the new
    /// bead.
    pub fn parse(text: &str) -> Result<NewEdge> {
        Ok(match text.trim().split_once(':') {
            None | Some(("external", _)) => NewEdge::to(text, Edge::BLOCKS),
            Some((_, "")) => {
                return Code::InvalidInput.fail(
                    format!("{text:?} names no bead"),
                    "Put an id after the colon.",
                );
            }
            Some(("depends-on" | "blocked-by", other)) => NewEdge::to(other, Edge::BLOCKS),
            Some((Edge::BLOCKS, other)) => NewEdge {
                reversed: true,
                ..NewEdge::to(other, Edge::BLOCKS)
            },
            Some((kind, other)) if Edge::is_known(kind) => NewEdge::to(other, kind),
            Some((kind, _)) => {
                return Code::InvalidInput.fail(
                    format!("unknown dependency type {kind:?} in {text:?}"),
                    "Use ID, blocked-by:ID, blocks:ID, discovered-from:ID, related:ID or another of bd's edge types.",
                );
            }
        })
    }
}

pub fn add(tx: &mut Tx<'_>, from: &str, edge: &NewEdge) -> Result<NamedEdge> {
    link(tx, &mut tx.resolve(from)?, edge)
}

/// Removes the edges from one bead to another. Returns the first one's id, and the edges.
pub fn remove(tx: &mut Tx<'_>, from: &str, to: &str) -> Result<(String, Vec<NamedEdge>)> {
    let mut bead = tx.resolve(from)?;
    let removed = unlink(tx, &mut bead, to)?;
    if removed.is_empty() {
        tx.note(format!(
            "{} had no edge to {to}; the bead that waits comes first",
            bead.id()
        ));
    }
    Ok((bead.id().to_owned(), removed))
}

/// Makes `from` depend on another bead. Repeating an edge changes nothing.
pub fn link(tx: &mut Tx<'_>, from: &mut Bead, wanted: &NewEdge) -> Result<NamedEdge> {
    let before = tx.edges(from)?.len();
    let linked = attach(tx, from, wanted)?;
    if tx.edges(from)?.len() > before {
        tx.save("dep add", from)?;
    } else {
        tx.note(format!("it was already so that {}", linked.sentence()));
    }
    Ok(linked)
}

/// [`link`] for a bead that this transaction saves anyway.
pub fn attach(tx: &mut Tx<'_>, from: &Bead, wanted: &NewEdge) -> Result<NamedEdge> {
    let kind = edge_type(&wanted.kind)?;
    let (target, to) = edge_target(tx, from, &wanted.other, &kind)?;
    let from_id = from.id().to_owned();
    if target == from.key {
        return Code::Cycle.fail(
            format!("an edge from {to} to itself would create a cycle"),
            "Name two different beads.",
        );
    }
    let to_target: Vec<Edge> = tx
        .edges(from)?
        .into_iter()
        .filter(|edge| edge.target == target)
        .collect();
    if let Some(edge) = to_target.iter().find(|edge| edge.kind() == kind) {
        return Ok(NamedEdge {
            from: from_id,
            to,
            edge: edge.clone(),
        });
    }
    let edge = attachments::new_edge(tx, target, &to, &kind, wanted.any_children);
    refuse_cycle(tx, from, &edge, &to)?;
    // To wait for a bead and also for its children takes two edges; no other pair needs more than
    // one.
    if let Some(other) = to_target
        .iter()
        .find(|other| ![other.kind(), &kind].contains(&Edge::WAITS_FOR))
    {
        return Code::AlreadyExists.fail(
            format!("{from_id} already has a {} edge to {to}", other.kind()),
            format!(
                "Remove it first with `git bd dep remove {} {}`.",
                shell_word(&from_id),
                shell_word(&to)
            ),
        );
    }
    attachments::put_edge(tx, from, edge).map(|edge| NamedEdge {
        from: from_id,
        to,
        edge,
    })
}

pub fn refuse_cycle(tx: &Tx<'_>, from: &Bead, edge: &Edge, to: &str) -> Result<()> {
    let Some(blocking) = edge.blocking_kind() else {
        return Ok(());
    };
    let counts = tx
        .cache
        .bead(edge.target)?
        .is_some_and(|target| from.private || !target.is_secret());
    match if counts {
        cycles::closed_by(tx.cache, from.key, edge.target, blocking)?
    } else {
        None
    } {
        None => Ok(()),
        Some(cycle) => Code::Cycle.fail(
            format!(
                "a {} edge from {} to {to} would create a cycle: {}",
                edge.kind(),
                from.id(),
                holds::describe_loop(tx, &cycle)?.path
            ),
            Hint::BreakCycle,
        ),
    }
}

pub fn edge_type(typed: &str) -> Result<String> {
    limits::check_name("edge type", typed)?;
    let kind = Edge::spelt(typed);
    if kind.len() > LONGEST_TYPE {
        return Code::LimitExceeded.fail(
            format!("an edge type has at most {LONGEST_TYPE} bytes"),
            "Use a shorter name.",
        );
    }
    if let Some(meant) = Edge::resembles(&kind) {
        return Code::InvalidInput.fail(
            format!("an edge of type {kind:?} would hold nothing"),
            Hint::UseEdgeType(meant.into()),
        );
    }
    Ok(kind)
}

/// The key and id of a target, which may lie outside the tracker if its name says so.
fn edge_target(tx: &Tx<'_>, from: &Bead, typed: &str, kind: &str) -> Result<(Key, String)> {
    // A peer's bead can be waited for, but cannot be given children.
    if let Some(target) = resolving::awaited_bead(tx, typed)?
        .filter(|target| target.peer().is_some() && kind != Edge::PARENT)
    {
        return Ok((target.key, target.id().to_owned()));
    }
    match tx.resolve(typed) {
        Ok(target) => {
            if kind == Edge::BLOCKS
                && let Some(last) = replacements::chain(tx, target.key)?.pop()
            {
                tx.note(format!(
                    "{} is closed and holds nothing; its work goes on in {}",
                    target.id(),
                    tx.id_of(last)?
                ));
            }
            if target.private && !from.private {
                tx.note(format!(
                    "{} is private to this clone, so it never holds the shared bead {}",
                    target.id(),
                    from.id()
                ));
            }
            Ok((target.key, target.id().to_owned()))
        }
        Err(error) => {
            let prefix = ids::split(typed).0;
            let ours = prefix.is_empty()
                || prefix == tx.prefix()
                || !tx
                    .cache
                    .names_from(Named::Id, &format!("{prefix}-"), 1)?
                    .is_empty();
            if Code::of(&error) != Code::NotFound || (ours && !typed.starts_with("external:")) {
                return Err(error);
            }
            ids::check(typed)?;
            tx.note(format!("{typed} is outside this tracker, so the edge to it holds nothing unless a peer has it"));
            Ok((Key::of_id(typed), typed.to_owned()))
        }
    }
}

/// Removes the edges from a bead to a target, and returns them.
pub fn unlink(tx: &mut Tx<'_>, from: &mut Bead, typed: &str) -> Result<Vec<NamedEdge>> {
    let edges = tx.named_edges(from, true)?;
    let target = match edges.iter().find(|(id, _)| id == typed) {
        Some((_, edge)) => edge.target,
        None if typed.starts_with("external:") => Key::of_id(typed),
        None => {
            resolving::awaited_bead(tx, typed)?
                .map_or_else(|| tx.resolve_even_deleted(typed), Ok)?
                .key
        }
    };
    attachments::remove_edges(tx, from, |edge| edge.target == target)
}

/// Gives a bead this parent alone, or with an empty id none. Its own id stays.
pub fn reparent(tx: &mut Tx<'_>, bead: &mut Bead, parent: &str) -> Result<Option<NamedEdge>> {
    let parent = Some(parent)
        .filter(|id| !id.is_empty())
        .map(|id| tx.resolve(id))
        .transpose()?;
    tx.message.log("move", bead);
    attachments::remove_edges(tx, bead, |edge| {
        edge.kind() == Edge::PARENT
            && parent
                .as_ref()
                .is_none_or(|parent| parent.key != edge.target)
    })?;
    parent
        .map(|parent| link(tx, bead, &NewEdge::to(parent.id(), Edge::PARENT)))
        .transpose()
}

/// Points at a new bead the edges that named its id while it was outside the tracker.
pub fn adopt_edges(tx: &mut Tx<'_>, bead: &Bead) -> Result<()> {
    let stand_in = Key::of_id(bead.id());
    if stand_in == bead.key || tx.cache.id_of(stand_in)?.is_some() {
        return Ok(());
    }
    for (source, kind) in tx.cache.edges_to(stand_in)? {
        let Some(source) = tx.stored_bead(source)? else {
            continue;
        };
        let Some(mut old) =
            attachments::stored_edge(tx, &source, &Edge::new(stand_in, bead.id(), &kind, tx.now))?
        else {
            continue;
        };
        let mut new = old.clone();
        new.point_at(bead.key);
        old.record.remove(tx.now);
        tx.store_edge(&source, &old)?;
        tx.store_edge(&source, &new)?;
    }
    Ok(())
}

/// Links two beads both ways, or removes those links. Returns their ids.
pub fn relate(tx: &mut Tx<'_>, [one, other]: [&str; 2], related: bool) -> Result<[String; 2]> {
    for (from, to) in [(one, other), (other, one)] {
        let (mut from, to) = (tx.resolve(from)?, tx.resolve(to)?);
        if related {
            link(tx, &mut from, &NewEdge::to(to.id(), Edge::RELATES_TO))?;
        } else {
            attachments::remove_edges(tx, &mut from, |edge| {
                edge.target == to.key && edge.kind() == Edge::RELATES_TO
            })?;
        }
    }
    Ok([tx.resolve(one)?.id().into(), tx.resolve(other)?.id().into()])
}
