//! Reading git objects. A handle can be cloned and sent to another thread.

use anyhow::Result;
use gix::ObjectId;
use gix::objs::{CommitRef, Find, FindHeader, Kind};

use super::Signature;
use crate::model::{Code, Hint, Time, limits};

#[derive(Clone)]
pub struct Objects {
    pub(super) handle: gix::odb::HandleArc,
    pub(super) hash: gix::hash::Kind,
}

/// What is read of a commit.
pub struct Commit {
    pub tree: ObjectId,
    pub parents: Vec<ObjectId>,
    /// The committer's time, which never runs backwards along a history that we wrote.
    pub recorded: Time,
    pub author: Signature,
    pub message: String,
}

impl Objects {
    pub(super) fn new(handle: gix::odb::HandleArc, hash: gix::hash::Kind) -> Objects {
        Objects { handle, hash }
    }

    pub(super) fn read<'a>(
        &self,
        id: ObjectId,
        kind: Kind,
        buffer: &'a mut Vec<u8>,
    ) -> Result<&'a [u8]> {
        match self.handle.try_find(&id, buffer) {
            Ok(Some(object)) if object.kind == kind => Ok(object.data),
            Ok(Some(object)) => Err(unreadable(
                id,
                format_args!("it is a {}, not a {kind}", object.kind),
            )),
            Ok(None) => Err(unreadable(id, "it is missing")),
            Err(error) => Err(unreadable(id, error)),
        }
    }

    /// A record's bytes. One past the size limit reads as a short text that no parser accepts,
    /// so it is reported like any other damaged record and never loaded.
    pub fn blob(&self, id: ObjectId) -> Result<Vec<u8>> {
        self.read(id, Kind::Blob, &mut Vec::new())
            .map(<[u8]>::to_vec)
            .or_else(|error| match self.handle.try_header(&id) {
                Ok(Some(header)) if header.size > limits::RECORD_BYTES as u64 => {
                    Ok(format!("(a file of {} bytes)", header.size).into_bytes())
                }
                _ => Err(error),
            })
    }

    pub fn commit(&self, id: ObjectId) -> Result<Commit> {
        let mut buffer = Vec::new();
        let bytes = self.read(id, Kind::Commit, &mut buffer)?;
        let commit =
            CommitRef::from_bytes(bytes, self.hash).map_err(|error| unreadable(id, error))?;
        let seconds = commit
            .committer()
            .map(|committer| committer.seconds())
            .unwrap_or_default();
        let author = commit.author().unwrap_or_default();
        Ok(Commit {
            tree: commit.tree(),
            parents: commit.parents().collect(),
            recorded: Time(seconds.saturating_mul(1000)),
            author: Signature {
                name: author.name.to_string(),
                email: author.email.to_string(),
                time: Time(author.seconds().saturating_mul(1000)),
            },
            message: commit.message.to_string(),
        })
    }

    /// The tree of a commit, if there is one.
    pub fn tree_of(&self, commit: Option<ObjectId>) -> Result<Option<ObjectId>> {
        commit
            .map(|commit| Ok(self.commit(commit)?.tree))
            .transpose()
    }
}

pub(super) fn unreadable(id: ObjectId, cause: impl std::fmt::Display) -> anyhow::Error {
    Code::Damaged.error(
        format!("cannot read the tracker's git object {id}: {cause}"),
        Hint::Repair,
    )
}
