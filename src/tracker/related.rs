//! What surrounds a bead: its edges, relatives and comments.

use std::collections::HashSet;

use anyhow::Result;

use super::{Tx, View};
use crate::cache::Named;
use crate::model::Hint;
use crate::model::{Bead, Code, Comment, Edge, Key, Time};
use crate::store::Side;
use crate::store::layout::{self, FileId};

impl View<'_> {
    /// A bead by its key, deleted or not.
    pub fn bead(&self, key: Key) -> Result<Option<Bead>> {
        self.cache.bead(key)
    }

    /// One of this tracker's own beads as last saved, even in the midst of a bulk change.
    pub fn stored_bead(&self, key: Key) -> Result<Option<Bead>> {
        let mut copies = Vec::new();
        for side in Side::BOTH {
            let bytes = self.cache.file(side, &FileId::bead(key))?;
            copies.extend(bytes.and_then(|bytes| Bead::parse(key, side == Side::Private, &bytes).ok()));
        }
        let categories = self.cache.categories()?;
        let own = Bead::prevailing(copies.into_iter().filter(|bead| bead.peer().is_none()));
        Ok(own.map(|bead| bead.with_categories(&categories)))
    }

    /// The key of every bead, deleted ones included, in order of id.
    pub fn all_keys(&self) -> Result<Vec<Key>> {
        Ok(self.cache.names_from(Named::Id, "", usize::MAX)?.into_iter().map(|(_, key)| key).collect())
    }

    pub fn beads(&self, keys: impl IntoIterator<Item = Key>) -> Result<Vec<Bead>> {
        keys.into_iter().map(|key| self.cache.known(key)).collect()
    }

    /// The records of one kind in a bead's folder. Damaged ones have been reported already.
    fn records<T>(&self, bead: &Bead, prefix: &str, parse: fn(&[u8]) -> Result<T>) -> Result<Vec<T>> {
        let files = self.cache.files(Side::of(bead.private), bead.key.as_str(), prefix)?;
        Ok(files.iter().filter_map(|(_, body)| parse(body).ok()).collect())
    }

    /// A bead's outgoing edges, whatever became of their targets.
    pub fn edges(&self, bead: &Bead) -> Result<Vec<Edge>> {
        let mut edges = self.records(bead, layout::EDGE, Edge::parse)?;
        edges.retain(|edge| !edge.record.is_removed());
        Ok(edges)
    }

    /// The stored edge with the same ends and type as `like`, even a removed one.
    pub fn stored_edge(&self, from: &Bead, like: &Edge) -> Result<Option<Edge>> {
        let bytes = self.cache.file(Side::of(from.private), &FileId::edge(from.key, like))?;
        Ok(bytes.and_then(|bytes| Edge::parse(&bytes).ok()))
    }

    /// A bead's edges with each target's present id, sorted by that.
    pub fn named_edges(&self, bead: &Bead, to_deleted: bool) -> Result<Vec<(String, Edge)>> {
        let mut named = Vec::new();
        for edge in self.edges(bead)? {
            let (id, deleted) = self.cache.id_of(edge.target)?.unwrap_or_else(|| (edge.written_id().to_owned(), false));
            if to_deleted || !deleted {
                named.push((id, edge));
            }
        }
        named.sort_by(|(one, first), (other, second)| (one, first.kind()).cmp(&(other, second.kind())));
        Ok(named)
    }

    pub fn parent_ids(&self, bead: &Bead) -> Result<Vec<String>> {
        Ok(self
            .named_edges(bead, false)?
            .into_iter()
            .filter(|(_, edge)| edge.kind() == Edge::PARENT)
            .map(|(id, _)| id)
            .collect())
    }

    /// A bead's children by edge, and those that only a dotted id ties to it.
    pub(super) fn child_keys(&self, key: Key) -> Result<Vec<Key>> {
        let by_edge = self.cache.edges_to(key)?.into_iter().filter(|(_, kind)| kind == Edge::PARENT);
        let mut children: Vec<Key> = by_edge.map(|(child, _)| child).collect();
        let known: HashSet<Key> = children.iter().copied().collect();
        let stem = self.cache.id_of(key)?.map(|(id, _)| id + ".").unwrap_or_default();
        for (id, child) in self.cache.names_from(Named::Id, &stem, if stem.is_empty() { 0 } else { usize::MAX })? {
            if known.contains(&child) || id[stem.len()..].contains('.') {
                continue;
            }
            // A parent edge, even a removed one, says where the bead belongs better than its id does.
            let bead = self.cache.known(child)?;
            if !bead.is_deleted()
                && !self.records(&bead, layout::EDGE, Edge::parse)?.iter().any(|edge| edge.kind() == Edge::PARENT)
            {
                children.push(child);
            }
        }
        Ok(children)
    }

    /// Everything below a bead, parents before their children.
    pub fn descendant_keys(&self, root: Key) -> Result<Vec<Key>> {
        reach(&[root], |key| self.child_keys(key))
    }

    /// A bead's comments, oldest first.
    pub fn comments(&self, bead: &Bead) -> Result<Vec<Comment>> {
        self.records(bead, layout::COMMENT, Comment::parse).map(Comment::in_order)
    }

    pub fn labels(&self) -> Result<Vec<(String, usize)>> {
        self.cache.labels()
    }
}

/// What `next` leads to from `roots`, breadth first, each once and without the roots.
pub(super) fn reach(roots: &[Key], next: impl Fn(Key) -> Result<Vec<Key>>) -> Result<Vec<Key>> {
    let mut seen: HashSet<Key> = roots.iter().copied().collect();
    let mut found = roots.to_vec();
    let mut visited = 0;
    while let Some(&key) = found.get(visited) {
        found.extend(next(key)?.into_iter().filter(|later| seen.insert(*later)));
        visited += 1;
    }
    Ok(found.split_off(roots.len()))
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
pub struct CommentRequest {
    pub id: String,
    pub text: String,
    /// Who wrote it, if not the actor.
    #[serde(skip)]
    pub author: Option<String>,
}

impl Tx<'_> {
    pub fn add_comment(&mut self, request: &CommentRequest) -> Result<(Bead, Comment)> {
        let author = request.author.as_deref().filter(|name| !name.is_empty());
        self.edit_one(&request.id, |tx, bead| tx.comment(bead, &request.text, author))
    }

    /// Adds a comment by `author`, or by the actor.
    pub fn comment(&mut self, bead: &mut Bead, text: &str, author: Option<&str>) -> Result<Comment> {
        if text.trim().is_empty() {
            return Code::InvalidInput.fail("the comment is empty", Hint::GiveText);
        }
        self.save("comment", bead)?;
        let (id, author) = (self.tracker.session.random.uuid(), author.unwrap_or(self.actor()).to_owned());
        // The bead's own time rises with each write, which keeps comments in order within one millisecond.
        let mut time = if bead.updated().since(self.now) < Time::SECOND { bead.updated() } else { self.now };
        loop {
            let comment = Comment::new(&id, &author, text, time);
            if self.store_comment(bead, &comment)? {
                return Ok(comment);
            }
            time = time.plus(1);
        }
    }
}
