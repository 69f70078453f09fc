//! A change to both stores moves two refs. The moves are recorded first, so that if its command is
//! killed between them, the next command makes the rest.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Tracker;
use crate::model::Code;
use crate::store::{Lock, ObjectId, Side};

const FILE: &str = "unfinished.json";

#[derive(Serialize, Deserialize)]
pub(super) struct RefMove {
    private: bool,
    old: Option<String>,
    new: String,
    subject: String,
}

impl RefMove {
    pub fn new(side: Side, old: Option<ObjectId>, new: ObjectId, subject: &str) -> RefMove {
        RefMove {
            private: side == Side::Private,
            old: old.map(|old| old.to_string()),
            new: new.to_string(),
            subject: subject.to_owned(),
        }
    }

    /// Returns false if the ref is not where the move starts.
    fn make(&self, tracker: &Tracker) -> Result<bool> {
        let store = tracker.stores.make(Side::of(self.private))?;
        let (old, who) = (
            self.old.as_deref().map(str::parse).transpose()?,
            tracker.signature(tracker.now()),
        );
        store.repo.move_ref(
            store.reference,
            old,
            self.new.parse()?,
            &who,
            Some(&self.subject),
        )
    }

    fn is_made(&self, tracker: &Tracker) -> Result<bool> {
        let store = tracker.stores.make(Side::of(self.private))?;
        store.repo.contains(store.tip()?, self.new.parse()?)
    }
}

/// Makes the moves in order. Returns false, having made none, if the first ref has moved meanwhile.
pub(super) fn move_refs(tracker: &Tracker, moves: &[RefMove]) -> Result<bool> {
    let [first, rest @ ..] = moves else {
        return Ok(true);
    };
    if rest.is_empty() {
        return first.make(tracker);
    }
    tracker.stores.local.save(FILE, &moves)?;
    if !first.make(tracker)? {
        return forget(tracker).map(|()| false);
    }
    make_rest(tracker, rest)
        .context("the change is half made, and the next command completes it if it can")?;
    Ok(true)
}

/// Completes the change of a command that was killed, if it had begun.
pub(super) fn complete(tracker: &Tracker, _: &Lock) -> Result<()> {
    let moves: Vec<RefMove> = tracker.stores.local.load(FILE)?;
    match moves.as_slice() {
        [] => Ok(()),
        [first, rest @ ..] if first.is_made(tracker)? => make_rest(tracker, rest),
        _ => forget(tracker),
    }
}

fn make_rest(tracker: &Tracker, moves: &[RefMove]) -> Result<()> {
    for step in moves {
        if !step.is_made(tracker)? && !step.make(tracker)? {
            forget(tracker)?;
            return Code::Locked.fail(
                format!("another program moved the tracker's ref in the midst of `{}`, so only a part of that was written", step.subject),
                "Check the result, then run the command again.",
            );
        }
    }
    forget(tracker)
}

fn forget(tracker: &Tracker) -> Result<()> {
    let path = tracker.stores.local.path(FILE);
    std::fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))
}
