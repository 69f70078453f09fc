//! Turning a transaction into commits, and moving the refs.

use anyhow::Result;

use super::transaction::{Edits, Effect};
use super::unfinished::{self, RefMove};
use super::{Tracker, Tx, rules, watchers};

use crate::store::layout::{self, FileId, Format};
use crate::store::{Content, Edit, NewCommit, ObjectId, Side};

/// The files that every store starts with.
pub(in crate::tracker) fn first_files() -> [Edit; 2] {
    let file = |path: &str, bytes: Vec<u8>| Edit {
        path: path.into(),
        content: Content::Bytes(bytes.into()),
    };
    let (attributes, routing) = layout::ATTRIBUTES;
    [
        file(&FileId::format().path(), Format::first().record.to_bytes()),
        file(attributes, routing.into()),
    ]
}

/// Another history that a transaction takes in. The cache already reflects it, unless it is the
/// first.
#[derive(Clone, Copy)]
pub(in crate::tracker) enum Incoming {
    /// There was no tracker here.
    First(ObjectId),
    /// It descends from ours.
    Ahead(ObjectId),
    Diverged(ObjectId),
    /// One of the two was squashed, and this is its tip: the only parent.
    Across(ObjectId),
}

impl Tx<'_> {
    pub(super) fn write_objects(&mut self, side: Side, mut edits: Edits) -> Result<ObjectId> {
        let packed = self.packed.take_if(|_| side == Side::Shared);
        let mut spill = self.spill.take_if(|_| side == Side::Shared);
        if let Some(spill) = &mut spill {
            spill.take(&mut edits)?;
        }
        let is_large = packed.is_some() || spill.is_some();
        self.message.place = Some(self.tracker.holder()?.place);
        let repo = self.tracker.stores.make(side)?.repo;
        let ours = self.tips.get(side);
        let (start, parents) = match self.incoming.filter(|_| side == Side::Shared) {
            Some(Incoming::First(theirs) | Incoming::Ahead(theirs))
                if edits.is_empty() && !is_large =>
            {
                return Ok(theirs);
            }
            Some(Incoming::First(theirs) | Incoming::Ahead(theirs)) => (Some(theirs), vec![theirs]),
            Some(Incoming::Diverged(theirs)) => (ours, ours.into_iter().chain([theirs]).collect()),
            Some(Incoming::Across(newer)) => (ours, vec![newer]),
            None => (ours, ours.into_iter().collect()),
        };
        let mut edits: Vec<Edit> = edits
            .into_iter()
            .map(|(path, content)| Edit { path, content })
            .collect();
        if start.is_none() {
            self.cache.put(
                side,
                &FileId::format(),
                Some(Format::first().record.to_bytes().into()),
            );
            edits.extend(first_files());
        }
        let mut base = repo.objects().tree_of(start)?;
        if let Some(packed) = packed {
            base = Some(repo.publish(base, packed)?);
        }
        if let Some(spill) = spill {
            base = Some(repo.publish(base, repo.pack_spill(base, &spill, || Ok(()))?)?);
        }
        let commit = NewCommit {
            base,
            parents,
            edits,
            author: &self.signature,
            committer: &self.tracker.committer(side),
            message: &self.message.text(side),
        };
        match is_large {
            true => repo.write_packed_commit(commit),
            false => repo.write_commit(commit),
        }
    }

    /// Writes the objects, moves the refs and updates the cache. Returns false, having changed
    /// nothing, if the ref is no longer where the transaction started.
    pub(in crate::tracker) fn commit(mut self) -> Result<bool> {
        rules::apply(&mut self)?;
        let moves_shared = self.changes_shared() || self.incoming.is_some();
        if self.tracker.session.dry_run || (!moves_shared && self.private.is_empty()) {
            return Ok(true);
        }
        self.cache.reindex()?;
        // A bead reaches its new store before it leaves its old one, so it is never in neither.
        let (shared, private) = (
            std::mem::take(&mut self.shared),
            std::mem::take(&mut self.private),
        );
        let leaves =
            |(_, content): &(Vec<u8>, Content)| moves_shared && matches!(content, Content::Removed);
        let (leaving, staying): (Edits, Edits) = private.into_iter().partition(leaves);
        let steps = [
            (Side::Private, staying),
            (Side::Shared, shared),
            (Side::Private, leaving),
        ];
        let mut moves = Vec::new();
        for (side, edits) in steps {
            if edits.is_empty() && !(side == Side::Shared && moves_shared) {
                continue;
            }
            let (commit, message) = (self.write_objects(side, edits)?, self.message.text(side));
            let subject = message.lines().next().unwrap_or_default();
            moves.push(RefMove::new(side, self.tips.get(side), commit, subject));
            self.view.tips.set(side, commit);
        }
        if !unfinished::move_refs(self.tracker, &moves)? {
            return Ok(false);
        }
        // The write is safe in git now. A cache that misses it catches up on the next command,
        // which for a whole tracker is also the quicker way.
        if !matches!(self.incoming, Some(Incoming::First(_)))
            && !self.is_ahead_of_refs
            && let Err(error) = self.cache.commit(self.tips)
        {
            self.note(cache_not_updated(&error));
        }
        run_effects(self.tracker, std::mem::take(&mut self.after_commit));
        watchers::signal_change(self.tracker);
        Ok(true)
    }
}

pub(super) fn cache_not_updated(error: &anyhow::Error) -> String {
    format!("the change is saved, but the cache could not be updated: {error:#}")
}

pub(super) fn run_effects(tracker: &Tracker, effects: Vec<Effect>) {
    for effect in effects {
        if let Err(error) = effect(tracker) {
            tracker.note(format!(
                "the change is saved, but this clone's own notes on it are not: {error:#}"
            ));
        }
    }
}
