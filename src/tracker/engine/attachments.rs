//! Storing the edges, comments and conflicts of a bead. The checks on what users ask for are in
//! `edit`.

use anyhow::Result;

use super::{Tx, View};
use crate::model::Conflict;
use crate::model::{Bead, Code, Comment, Edge, Hint, Key, Time};
use crate::store::Side;
use crate::store::layout::FileId;

/// An edge, with the ids at its ends.
pub struct NamedEdge {
    pub from: String,
    pub to: String,
    pub edge: Edge,
}

impl NamedEdge {
    pub fn sentence(&self) -> String {
        self.edge.sentence(&self.from, &self.to)
    }
}

pub fn new_edge(tx: &Tx<'_>, target: Key, target_id: &str, kind: &str, any_children: bool) -> Edge {
    Edge::drawn_by(
        tx.actor(),
        Edge::new(target, target_id, kind, tx.now),
        any_children,
    )
}

/// Stores an edge, over its own tombstone if it has one.
pub fn put_edge(tx: &mut Tx<'_>, from: &Bead, edge: Edge) -> Result<Edge> {
    let edge = match stored_edge(tx, from, &edge)? {
        Some(mut old) => {
            old.restore_as(&edge, tx.now);
            old
        }
        None => edge,
    };
    tx.store_edge(from, &edge)?;
    Ok(edge)
}

pub fn remove_edges(
    tx: &mut Tx<'_>,
    from: &mut Bead,
    doomed: impl Fn(&Edge) -> bool,
) -> Result<Vec<NamedEdge>> {
    let mut removed = Vec::new();
    for (to, mut edge) in tx
        .named_edges(from, true)?
        .into_iter()
        .filter(|(_, edge)| doomed(edge))
    {
        edge.record.remove(tx.now);
        tx.store_edge(from, &edge)?;
        removed.push(NamedEdge {
            from: from.id().to_owned(),
            to,
            edge,
        });
    }
    if !removed.is_empty() {
        tx.save("dep remove", from)?;
    }
    Ok(removed)
}

/// The stored edge with the same ends and type as `like`, even a removed one.
pub fn stored_edge(view: &View<'_>, from: &Bead, like: &Edge) -> Result<Option<Edge>> {
    let bytes = view
        .cache
        .file(Side::of(from.private), &FileId::edge(from.key, like))?;
    Ok(bytes.and_then(|bytes| Edge::parse(&bytes).ok()))
}

/// Adds a comment by `author`, or by the actor.
pub fn add_comment(
    tx: &mut Tx<'_>,
    bead: &mut Bead,
    text: &str,
    author: Option<&str>,
) -> Result<Comment> {
    if text.trim().is_empty() {
        return Code::InvalidInput.fail("the comment is empty", Hint::GiveText);
    }
    tx.save("comment", bead)?;
    let (id, author) = (
        tx.tracker.session.random.uuid(),
        author.unwrap_or(tx.actor()).to_owned(),
    );
    // The bead's own time rises with each write, which keeps comments in order within one
    // millisecond.
    let mut time = if bead.updated().since(tx.now) < Time::SECOND {
        bead.updated()
    } else {
        tx.now
    };
    loop {
        let comment = Comment::new(&id, &author, text, time);
        if tx.store_comment(bead, &comment)? {
            return Ok(comment);
        }
        time = time.plus(1);
    }
}

/// Stores the conflicts that are new. One that is here already may have been resolved.
pub fn record_conflicts(tx: &mut Tx<'_>, conflicts: &[Conflict]) -> Result<usize> {
    let mut new = 0;
    for conflict in conflicts {
        let file = FileId::conflict(conflict);
        if tx.cache.file(Side::Shared, &file)?.is_none() {
            tx.put_bytes(Side::Shared, &file, Some(conflict.record.to_bytes()))?;
            new += 1;
        }
    }
    Ok(new)
}
