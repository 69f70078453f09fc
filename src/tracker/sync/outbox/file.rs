//! An outbox as a file. It comes from someone else's branch, so all of it is checked.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{Bead, Claim, Record, Time, digest, excerpt, limits};
use crate::store::layout::{self, FileId};
use crate::store::{ObjectId, Objects};
use crate::tracker::engine::Tracker;

pub const FOLDER: &str = ".beads/outbox";
const VERSION: u32 = 1;

/// A record, and what it was before.
#[derive(Clone)]
pub struct Revision {
    pub base: Option<Record>,
    pub record: Record,
}

#[derive(Clone)]
pub struct Outbox {
    /// It follows every outbox with a lower number that its maker could see.
    pub sequence: u64,
    pub actor: String,
    pub clone: String,
    /// Its maker's tracker, which holds all its changes.
    pub commit: String,
    pub changes: BTreeMap<FileId, Revision>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    outbox: u32,
    sequence: u64,
    actor: String,
    clone: String,
    commit: String,
    changes: Vec<StoredChange>,
}

#[derive(Serialize, Deserialize)]
struct StoredChange {
    path: String,
    record: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    base: Option<Value>,
}

/// Whether a file of the tracker may be in an outbox.
pub fn may_travel(file: &FileId) -> bool {
    match file.key() {
        Some(_) => {
            file.name == layout::BEAD
                || file.name.starts_with(layout::EDGE)
                || file.name.starts_with(layout::COMMENT)
        }
        None => {
            [layout::MEMORIES, layout::CONFLICTS, layout::LINKS].contains(&file.folder.as_str())
                || *file == FileId::settings()
        }
    }
}

fn read_change(change: &StoredChange) -> Result<(FileId, Revision)> {
    let file = FileId::at(change.path.as_bytes()).filter(may_travel);
    let file = file.context("it is no record of a tracker")?;
    let parse = |value: &Value| file.parse(&serde_json::to_vec(value)?);
    let (base, mut record) = (
        change.base.as_ref().map(parse).transpose()?,
        parse(&change.record)?,
    );
    for (name, value) in record.fields() {
        limits::check_field(name, value)?;
    }
    if let Some(key) = file.key().filter(|_| file.name == layout::BEAD) {
        let bead = Bead::from_record(key, false, record.clone());
        ensure!(!bead.wants_privacy(), "it is a private bead");
        // Only the remote confirms a claim.
        let is_known = |claim: &Claim| {
            let old = base.as_ref().and_then(Claim::of);
            old.is_some_and(|old| old.nonce == claim.nonce && old.confirmed)
        };
        if let Some(mut claim) =
            Claim::of(&record).filter(|claim| claim.confirmed && !is_known(claim))
        {
            claim.confirmed = false;
            claim.store(&mut record, Time::ZERO);
        }
    }
    Ok((file, Revision { base, record }))
}

impl Outbox {
    pub fn parse(bytes: &[u8]) -> Result<Outbox> {
        let stored: Stored =
            serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))?;
        if stored.outbox != VERSION {
            bail!(
                "it has format {}, which needs a newer git-bd",
                stored.outbox
            );
        }
        let read =
            |change: &StoredChange| read_change(change).with_context(|| excerpt(&change.path, 100));
        Ok(Outbox {
            changes: stored.changes.iter().map(read).collect::<Result<_>>()?,
            sequence: stored.sequence,
            actor: stored.actor,
            clone: stored.clone,
            commit: stored.commit,
        })
    }

    pub fn to_text(&self) -> Result<String> {
        let value = |record: &Record| serde_json::from_slice::<Value>(&record.to_bytes());
        let mut changes = Vec::new();
        for (file, Revision { base, record }) in &self.changes {
            changes.push(StoredChange {
                path: file.path(),
                record: value(record)?,
                base: base.as_ref().map(value).transpose()?,
            });
        }
        let stored = Stored {
            outbox: VERSION,
            sequence: self.sequence,
            actor: self.actor.clone(),
            clone: self.clone.clone(),
            commit: self.commit.clone(),
            changes,
        };
        Ok(serde_json::to_string_pretty(&stored)? + "\n")
    }

    /// What tells it from every other, however its file is renamed or formatted.
    pub fn identity(&self) -> String {
        digest(&[&self.clone, &self.commit, &self.sequence.to_string()])
    }

    /// The file of the tracker which says that it has been merged.
    pub fn receipt(&self) -> FileId {
        FileId::new(layout::RECEIPTS, format!("{}.json", self.identity()))
    }

    pub fn is_merged_in(&self, objects: &Objects, tip: Option<ObjectId>) -> Result<bool> {
        Ok(objects
            .entry(objects.tree_of(tip)?, &self.receipt().path())?
            .is_some())
    }
}

/// The outboxes in some commits of the project's code, in the order of their making. One that cannot
/// be read gets a note.
pub fn committed(tracker: &Tracker, commits: &[ObjectId]) -> Result<Vec<Outbox>> {
    let objects = tracker.repo().objects();
    let mut files = BTreeMap::new();
    for &commit in commits {
        let folder = objects.entry(objects.tree_of(Some(commit))?, FOLDER)?;
        let tree = folder.filter(|entry| entry.is_tree()).map(|entry| entry.id);
        for file in objects.diff(FOLDER.as_bytes(), [None, tree], &|_| false)? {
            let entry = file
                .new
                .filter(|entry| entry.is_file() && file.path.ends_with(b".json"));
            files.extend(entry.map(|entry| (entry.id, file.path)));
        }
    }
    let mut outboxes = BTreeMap::new();
    for (blob, path) in files {
        match tracker
            .repo()
            .code_blob(blob)
            .and_then(|bytes| Outbox::parse(&bytes))
        {
            Ok(outbox) => drop(outboxes.insert((outbox.sequence, outbox.identity()), outbox)),
            Err(error) => tracker.note(format!(
                "skipped the outbox {} ({error:#}); correct or remove that file",
                String::from_utf8_lossy(&path)
            )),
        }
    }
    Ok(outboxes.into_values().collect())
}

/// The tips of the project's default branch, here and on its remote.
pub fn default_branch(tracker: &Tracker) -> Result<Vec<ObjectId>> {
    let repo = tracker.repo();
    Ok(repo.branch_tips(&repo.code_remote(), None)?.1)
}
