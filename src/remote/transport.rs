//! The requests on which syncs, claims and squashes are built. The simulation answers them
//! itself.

use anyhow::Result;
use gix::ObjectId;

use super::{Pushed, Remote};
use crate::external::Timeouts;

pub trait Transport {
    /// See [`Remote::fetch`].
    fn fetch(&self, remote: &Remote<'_>, timeouts: Timeouts) -> Result<Option<ObjectId>>;

    /// See [`Remote::locate`].
    fn locate(&self, remote: &Remote<'_>, timeouts: Timeouts) -> Result<Option<String>>;

    /// See [`Remote::push`].
    fn push(
        &self,
        remote: &Remote<'_>,
        commit: ObjectId,
        expected: Option<ObjectId>,
        timeouts: Timeouts,
    ) -> Result<Pushed>;
}

/// The user's own git.
pub struct GitTransport;

impl Transport for GitTransport {
    fn fetch(&self, remote: &Remote<'_>, timeouts: Timeouts) -> Result<Option<ObjectId>> {
        remote.fetch(timeouts)
    }

    fn locate(&self, remote: &Remote<'_>, timeouts: Timeouts) -> Result<Option<String>> {
        remote.locate(timeouts)
    }

    fn push(
        &self,
        remote: &Remote<'_>,
        commit: ObjectId,
        expected: Option<ObjectId>,
        timeouts: Timeouts,
    ) -> Result<Pushed> {
        remote.push(commit, expected, timeouts)
    }
}
