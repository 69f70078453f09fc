//! Adding and removing edges.

use anyhow::Result;

use super::{NewLink, Tx};
use crate::cache::Named;
use crate::graph::cycles;
use crate::model::Hint;
use crate::model::{Bead, Code, Edge, Key, ids, limits};

const LONGEST_TYPE: usize = 50;

/// An edge, with the ids at its ends.
pub struct Linked {
    pub from: String,
    pub to: String,
    pub edge: Edge,
}

impl Linked {
    pub fn sentence(&self) -> String {
        self.edge.sentence(&self.from, &self.to)
    }
}

impl Tx<'_> {
    pub fn add_edge(&mut self, from: &str, link: &NewLink) -> Result<Linked> {
        self.link(&mut self.resolve(from)?, link)
    }

    /// Removes the edges from one bead to another. Returns the first one's id, and the edges.
    pub fn remove_edges(&mut self, from: &str, to: &str) -> Result<(String, Vec<Linked>)> {
        let mut bead = self.resolve(from)?;
        let removed = self.unlink(&mut bead, to)?;
        if removed.is_empty() {
            self.note(format!("{} had no edge to {to}; the bead that waits comes first", bead.id()));
        }
        Ok((bead.id().to_owned(), removed))
    }

    /// Makes `from` depend on another bead. Repeating an edge changes nothing.
    pub fn link(&mut self, from: &mut Bead, link: &NewLink) -> Result<Linked> {
        let before = self.edges(from)?.len();
        let linked = self.attach(from, link)?;
        if self.edges(from)?.len() > before {
            self.save("dep add", from)?;
        } else {
            self.note(format!("it was already so that {}", linked.sentence()));
        }
        Ok(linked)
    }

    /// [`Tx::link`] for a bead that this transaction saves anyway.
    pub(super) fn attach(&mut self, from: &Bead, link: &NewLink) -> Result<Linked> {
        let kind = self.edge_type(&link.kind)?;
        let (target, to) = self.edge_target(from, &link.other, &kind)?;
        let from_id = from.id().to_owned();
        if target == from.key {
            return Code::Cycle
                .fail(format!("an edge from {to} to itself would create a cycle"), "Name two different beads.");
        }
        let to_target: Vec<Edge> = self.edges(from)?.into_iter().filter(|edge| edge.target == target).collect();
        if let Some(edge) = to_target.iter().find(|edge| edge.kind() == kind) {
            return Ok(Linked { from: from_id, to, edge: edge.clone() });
        }
        let edge = self.new_edge(target, &to, &kind, link.any_children);
        self.refuse_cycle(from, &edge, &to)?;
        // To wait for a bead and also for its children takes two edges; no other pair needs more than one.
        if let Some(other) = to_target.iter().find(|other| ![other.kind(), &kind].contains(&Edge::WAITS_FOR)) {
            return Code::AlreadyExists.fail(
                format!("{from_id} already has a {} edge to {to}", other.kind()),
                format!("Remove it first with `git bd dep remove {from_id} {to}`."),
            );
        }
        self.restore_edge(from, edge).map(|edge| Linked { from: from_id, to, edge })
    }

    pub(super) fn new_edge(&self, target: Key, target_id: &str, kind: &str, any_children: bool) -> Edge {
        Edge::drawn_by(self.actor(), Edge::new(target, target_id, kind, self.now), any_children)
    }

    pub(super) fn refuse_cycle(&self, from: &Bead, edge: &Edge, to: &str) -> Result<()> {
        let Some(link) = edge.link() else { return Ok(()) };
        let counts = self.cache.bead(edge.target)?.is_some_and(|target| from.private || !target.is_secret());
        match if counts { cycles::closed_by(self.cache, from.key, edge.target, link)? } else { None } {
            None => Ok(()),
            Some(cycle) => Code::Cycle.fail(
                format!(
                    "a {} edge from {} to {to} would create a cycle: {}",
                    edge.kind(),
                    from.id(),
                    self.describe_loop(&cycle)?.path
                ),
                Hint::BreakCycle,
            ),
        }
    }

    /// Stores an edge, over its own removal marker if it has one.
    pub(super) fn restore_edge(&mut self, from: &Bead, edge: Edge) -> Result<Edge> {
        let edge = match self.stored_edge(from, &edge)? {
            Some(mut old) => {
                old.restore_as(&edge, self.now);
                old
            }
            None => edge,
        };
        self.store_edge(from, &edge)?;
        Ok(edge)
    }

    pub(super) fn edge_type(&self, typed: &str) -> Result<String> {
        limits::check_name("edge type", typed)?;
        let kind = Edge::spelt(typed);
        if kind.len() > LONGEST_TYPE {
            return Code::LimitExceeded
                .fail(format!("an edge type has at most {LONGEST_TYPE} bytes"), "Use a shorter name.");
        }
        if let Some(meant) = Edge::resembles(&kind) {
            return Code::InvalidInput
                .fail(format!("an edge of type {kind:?} would hold nothing"), Hint::UseEdgeType(meant));
        }
        Ok(kind)
    }

    /// The key and id of a target, which may lie outside the tracker if its name says so.
    fn edge_target(&self, from: &Bead, typed: &str, kind: &str) -> Result<(Key, String)> {
        // A peer's bead can be waited for, but cannot be given children.
        if let Some(target) = self.awaited_bead(typed)?.filter(|target| target.peer().is_some() && kind != Edge::PARENT)
        {
            return Ok((target.key, target.id().to_owned()));
        }
        match self.resolve(typed) {
            Ok(target) => {
                if target.private && !from.private {
                    self.note(format!(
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
                    || prefix == self.prefix()
                    || !self.cache.names_from(Named::Id, &format!("{prefix}-"), 1)?.is_empty();
                if Code::of(&error) != Code::NotFound || (ours && !typed.starts_with("external:")) {
                    return Err(error);
                }
                ids::check(typed)?;
                self.note(format!(
                    "{typed} is outside this tracker, so the edge to it holds nothing unless a peer has it"
                ));
                Ok((Key::of_id(typed), typed.to_owned()))
            }
        }
    }

    /// Removes the edges from a bead to a target, and returns them.
    pub fn unlink(&mut self, from: &mut Bead, typed: &str) -> Result<Vec<Linked>> {
        let edges = self.named_edges(from, true)?;
        let target = match edges.iter().find(|(id, _)| id == typed) {
            Some((_, edge)) => edge.target,
            None if typed.starts_with("external:") => Key::of_id(typed),
            None => self.awaited_bead(typed)?.map_or_else(|| self.resolve_even_deleted(typed), Ok)?.key,
        };
        self.detach(from, |edge| edge.target == target)
    }

    pub(super) fn detach(&mut self, from: &mut Bead, doomed: impl Fn(&Edge) -> bool) -> Result<Vec<Linked>> {
        let mut removed = Vec::new();
        for (to, mut edge) in self.named_edges(from, true)?.into_iter().filter(|(_, edge)| doomed(edge)) {
            edge.record.remove(self.now);
            self.store_edge(from, &edge)?;
            removed.push(Linked { from: from.id().to_owned(), to, edge });
        }
        if !removed.is_empty() {
            self.save("dep remove", from)?;
        }
        Ok(removed)
    }

    /// Gives a bead this parent alone, or with an empty id none. Its own id stays.
    pub fn reparent(&mut self, bead: &mut Bead, parent: &str) -> Result<Option<Linked>> {
        let parent = Some(parent).filter(|id| !id.is_empty()).map(|id| self.resolve(id)).transpose()?;
        self.message.log("move", bead);
        self.detach(bead, |edge| {
            edge.kind() == Edge::PARENT && parent.as_ref().is_none_or(|parent| parent.key != edge.target)
        })?;
        parent.map(|parent| self.link(bead, &NewLink::to(parent.id(), Edge::PARENT))).transpose()
    }

    /// Points at a new bead the edges that named its id while it was outside the tracker.
    pub fn adopt_edges(&mut self, bead: &Bead) -> Result<()> {
        let stand_in = Key::of_id(bead.id());
        if stand_in == bead.key || self.cache.id_of(stand_in)?.is_some() {
            return Ok(());
        }
        for (source, kind) in self.cache.edges_to(stand_in)? {
            let Some(source) = self.stored_bead(source)? else { continue };
            let Some(mut old) = self.stored_edge(&source, &Edge::new(stand_in, bead.id(), &kind, self.now))? else {
                continue;
            };
            let mut new = old.clone();
            new.point_at(bead.key);
            old.record.remove(self.now);
            self.store_edge(&source, &old)?;
            self.store_edge(&source, &new)?;
        }
        Ok(())
    }
}
