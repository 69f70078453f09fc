//! What every command must know of the copies of peers' beads: they are read-only, and as old as
//! their fetch.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Tracker, View};
use crate::model::{Bead, Code, Time, dates};

/// The local file that says when each was last fetched.
pub const FETCHES: &str = "peers";

#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct LastFetch {
    pub time: i64,
    pub beads: usize,
}

pub fn refuse_peer(bead: &Bead) -> Result<()> {
    bead.peer().map_or(Ok(()), |name| {
        Code::Refused.fail(
            format!(
                "{} belongs to the peer {name}, and is read-only here",
                bead.id()
            ),
            "Change it in that project, then run `git bd peer fetch`.",
        )
    })
}

pub fn last_fetches(tracker: &Tracker) -> BTreeMap<String, LastFetch> {
    tracker.stores.local.load_or_default(FETCHES)
}

/// For a peer's bead, the end of a sentence that says how old our copy is.
pub fn as_of_fetch(view: &View<'_>, bead: &Bead) -> String {
    let Some(name) = bead.peer() else {
        return String::new();
    };
    match last_fetches(view.tracker)
        .get(name)
        .map(|last| view.now.since(Time(last.time)))
    {
        Some(..Time::MINUTE) => format!(" (peer {name}, fetched just now)"),
        Some(age) => format!(
            " (peer {name}, fetched {} ago)",
            dates::describe(age - age % Time::MINUTE)
        ),
        None => format!(" (peer {name})"),
    }
}
