//! Where each record lives in the tree.

use anyhow::Result;
use serde_json::Value;

use crate::model::field::{Field, Number};
use crate::model::{Bead, Code, Comment, Conflict, Edge, Hint, Key, Memory, Record, Time, digest};

pub const VERSION: i64 = 1;
const FORMAT_VERSION: Field<Number> = Field::new("version");
const EPOCH: Field<Number> = Field::new("epoch");
pub const BEADS: &str = "beads";
pub const BEAD: &str = "bead.json";
pub const EDGE: &str = "edge-";
pub const COMMENT: &str = "comment-";
/// In the private store, beside a shared bead: a [`FirstSight`](crate::model::FirstSight).
pub const FIRST_SIGHT: &str = "first-sight.json";
pub const MEMORIES: &str = "memories";
pub const CONFLICTS: &str = "conflicts";
pub const LINKS: &str = "links";
/// A file for each outbox that has been merged.
pub const RECEIPTS: &str = "receipts";
pub const ATTRIBUTES: (&str, &str) = (".gitattributes", "*.json merge=beads\n");

/// A record's file. The folder is a bead's key, a top-level folder, or empty for the root.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId {
    pub folder: String,
    pub name: String,
}

impl FileId {
    pub fn new(folder: &str, name: impl Into<String>) -> FileId {
        FileId {
            folder: folder.to_owned(),
            name: name.into(),
        }
    }

    pub fn format() -> FileId {
        FileId::new("", "format.json")
    }

    pub fn settings() -> FileId {
        FileId::new("", "config.json")
    }

    pub fn memory(key: &str) -> FileId {
        FileId::new(MEMORIES, format!("{}.json", digest(&[key])))
    }

    /// What a bead, or the whole tracker, has to do with one project of an outside service.
    pub fn link(scope: &str, subject: &str) -> FileId {
        FileId::new(LINKS, format!("{}.json", digest(&[scope, subject])))
    }

    pub fn bead(key: Key) -> FileId {
        FileId::new(key.as_str(), BEAD)
    }

    pub fn edge(from: Key, edge: &Edge) -> FileId {
        FileId::new(from.as_str(), format!("{EDGE}{}.json", edge.identity()))
    }

    pub fn comment(on: Key, comment: &Comment) -> FileId {
        FileId::new(on.as_str(), format!("{COMMENT}{}.json", comment.identity()))
    }

    pub fn conflict(conflict: &Conflict) -> FileId {
        FileId::new(CONFLICTS, format!("{}.json", conflict.identity()))
    }

    /// In the private store, the copy of this file as it was when its bead was made private.
    pub fn last_shared(&self) -> FileId {
        FileId::new(
            "last-shared",
            format!("{}.json", digest(&[&self.folder, &self.name])),
        )
    }

    /// Reads the file's record, refusing one that is not of the kind that belongs here.
    pub fn parse(&self, bytes: &[u8]) -> Result<Record> {
        match (self.key(), self.folder.as_str()) {
            (Some(key), _) if self.name == BEAD => {
                Bead::parse(key, false, bytes).map(Bead::into_record)
            }
            (Some(_), _) if self.name.starts_with(EDGE) => {
                Edge::parse(bytes).map(|edge| edge.record)
            }
            (Some(_), _) if self.name.starts_with(COMMENT) => {
                Comment::parse(bytes).map(|comment| comment.record)
            }
            (_, MEMORIES) => Memory::parse(bytes).map(|memory| memory.record),
            (_, CONFLICTS) => Conflict::parse(bytes).map(|conflict| conflict.record),
            _ => Record::parse(bytes),
        }
    }

    /// The file in which a record of this file's kind belongs, since some are named by their contents.
    pub fn for_contents(&self, bytes: &[u8]) -> Result<FileId> {
        Ok(match (self.key(), self.folder.as_str()) {
            (Some(key), _) if self.name.starts_with(EDGE) => {
                FileId::edge(key, &Edge::parse(bytes)?)
            }
            (Some(key), _) if self.name.starts_with(COMMENT) => {
                FileId::comment(key, &Comment::parse(bytes)?)
            }
            (_, MEMORIES) => FileId::memory(Memory::parse(bytes)?.key()),
            (_, CONFLICTS) => FileId::conflict(&Conflict::parse(bytes)?),
            _ => self.parse(bytes).map(|_| self.clone())?,
        })
    }

    /// Whether a value that loses a merge here is worth a conflict record. A comment's name fixes
    /// all that matters in it.
    pub fn keeps_losses(&self) -> bool {
        match self.key() {
            Some(_) => !self.name.starts_with(COMMENT),
            None => self.folder == MEMORIES || *self == FileId::settings(),
        }
    }

    /// The bead that the file belongs to.
    pub fn key(&self) -> Option<Key> {
        Key::parse(&self.folder)
    }

    pub fn path(&self) -> String {
        let FileId { folder, name } = self;
        match self.key() {
            Some(_) => [BEADS, &folder[..1], &folder[1..2], folder, name].join("/"),
            None if folder.is_empty() => name.clone(),
            None => format!("{folder}/{name}"),
        }
    }

    /// The record at a path. Anything else in the tree is carried along unread.
    pub fn at(path: &[u8]) -> Option<FileId> {
        let path = str::from_utf8(path)
            .ok()
            .filter(|path| path.ends_with(".json"))?;
        let (directory, name) = path.rsplit_once('/').unwrap_or(("", path));
        let folder = directory.rsplit('/').next().unwrap_or_default();
        let known = if Key::parse(folder).is_some() {
            directory.contains('/')
        } else {
            !directory.contains('/')
        };
        (known && holds_records(directory.as_bytes())).then(|| FileId::new(folder, name))
    }
}

/// Whether a path is such as `beads/a/b`, a folder of beads' folders.
pub fn is_shard(path: &[u8]) -> bool {
    matches!(path.strip_prefix(b"beads/"), Some([_, b'/', _]))
}

/// The shard that a path lies in, and the rest of the path.
pub fn split_at_shard(path: &[u8]) -> Option<(&[u8], &[u8])> {
    let (shard, rest) = path.split_at_checked("beads/a/b".len())?;
    is_shard(shard)
        .then_some(shard)
        .zip(rest.strip_prefix(b"/"))
}

/// Whether a directory can hold records, at any depth.
pub fn holds_records(directory: &[u8]) -> bool {
    match directory.strip_prefix(b"beads/") {
        None => !directory.contains(&b'/'),
        Some([_] | [_, b'/', _]) => true,
        Some([first, b'/', second, b'/', key @ ..]) => {
            key.starts_with(&[*first, *second])
                && str::from_utf8(key).is_ok_and(|key| Key::parse(key).is_some())
        }
        Some(_) => false,
    }
}

/// The contents of `format.json`.
#[derive(Clone, Debug, PartialEq)]
pub struct Format {
    pub record: Record,
}

impl Format {
    pub fn first() -> Format {
        let mut record = Record::new(Time::ZERO);
        record.init(FORMAT_VERSION.name, VERSION);
        record.init(EPOCH.name, 0);
        Format { record }
    }

    /// How many times the history has been squashed.
    pub fn epoch(&self) -> i64 {
        self.record.read(EPOCH).unwrap_or_default()
    }

    pub fn raise_epoch(&mut self, now: Time) {
        self.record
            .write(EPOCH, self.epoch().saturating_add(1), now);
    }

    /// Reads the file, refusing a tracker that this version cannot safely touch.
    pub fn check(bytes: Option<&[u8]>) -> Result<Format> {
        let record = bytes.and_then(|bytes| Record::parse(bytes).ok());
        match record.as_ref().and_then(|record| record.get(FORMAT_VERSION.name)).and_then(Value::as_i64).zip(record) {
            Some((VERSION, record)) => Ok(Format { record }),
            Some((newer, _)) if newer > VERSION => Code::NewerFormat.fail(
                format!("the tracker uses storage format {newer}, and this git-bd reads only format {VERSION}"),
                "Upgrade git-bd. Nothing was changed.",
            ),
            _ => Code::Damaged.fail("the tracker's format.json is missing or unreadable", Hint::Repair),
        }
    }
}
