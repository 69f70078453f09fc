//! Peers: other projects' trackers, which this clone follows and never writes.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::{Tracker, Verdict, View};
use crate::model::{Bead, Code, Time, dates};
use crate::remote::{Remote, address};
use crate::store::{ObjectId, Side};

/// Their addresses are in git config, below this. Tracker data never names a remote.
const SETTING: &str = "beads.peer";
/// The local file that says when each was last fetched.
const FETCHES: &str = "peers";

#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
struct LastFetch {
    time: i64,
    beads: usize,
}

#[derive(serde::Serialize)]
pub struct Peer {
    pub name: String,
    pub url: String,
    pub fetched_at: Option<Time>,
    pub beads: usize,
}

/// What fetching a peer brought.
#[derive(serde::Serialize)]
pub struct Fetched {
    #[serde(flatten)]
    pub peer: Peer,
    pub changed: usize,
}

pub(super) fn refuse_peer(bead: &Bead) -> Result<()> {
    bead.peer().map_or(Ok(()), |name| {
        Code::Refused.fail(
            format!("{} belongs to the peer {name}, and is read-only here", bead.id()),
            "Change it in that project, then run `git bd peer fetch`.",
        )
    })
}

impl Tracker {
    fn last_fetches(&self) -> BTreeMap<String, LastFetch> {
        self.stores.local.load(FETCHES)
    }

    fn addresses(&self) -> Result<BTreeMap<String, String>> {
        self.prepare()?;
        Ok(self.repo().config_below(SETTING)?.into_iter().collect())
    }

    fn address_of(&self, name: &str) -> Result<String> {
        self.addresses()?.remove(name).ok_or_else(|| {
            Code::NotFound.error(format!("there is no peer named {name:?}"), "`git bd peer list` shows them.")
        })
    }

    fn describe_peer(&self, name: &str, url: &str) -> Peer {
        let last = self.last_fetches().remove(name);
        let (fetched_at, beads) = (last.map(|last| Time(last.time)), last.unwrap_or_default().beads);
        Peer { name: name.to_owned(), url: address::label(url), fetched_at, beads }
    }

    pub fn peers(&self) -> Result<Vec<Peer>> {
        Ok(self.addresses()?.iter().map(|(name, url)| self.describe_peer(name, url)).collect())
    }

    /// Follows a tracker, if it can be fetched.
    pub fn add_peer(&self, name: &str, url: &str) -> Result<Fetched> {
        let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '-';
        if !name.starts_with(|first: char| first.is_ascii_lowercase())
            || !name.chars().all(is_plain)
            || name == "external"
        {
            return Code::InvalidInput.fail(
                format!("{name:?} cannot be a peer's name"),
                "Start with a small letter, and use only those, digits and hyphens.",
            );
        }
        if self.addresses()?.get(name).is_some_and(|known| known != url) {
            return Code::AlreadyExists.fail(
                format!("there is already a peer named {name}"),
                format!("Run `git bd peer remove {name}` first."),
            );
        }
        self.follow_peer(name, url, true)
    }

    pub fn fetch_peer(&self, name: &str) -> Result<Fetched> {
        let url = address::absolute(&self.address_of(name)?, &self.repo().git().directory);
        self.follow_peer(name, &url, false).with_context(|| format!("the peer {name} stays as it was last fetched"))
    }

    fn follow_peer(&self, name: &str, url: &str, is_new: bool) -> Result<Fetched> {
        self.require_writable()?;
        let _turn = self.stores.local.lock_named("peer-fetch")?;
        let tip = self.download_peer(url).map_err(|error| match Code::of(&error) {
            code if code.is_network() => {
                code.error(format!("{error:#}"), "Check the peer's address and your access to it, then try again.")
            }
            _ => error,
        })?;
        if is_new {
            self.repo().set_config(&format!("{SETTING}.{name}"), Some(url))?;
        }
        let (beads, changed) = self.write(|tx| tx.mirror_peer(name, Some(tip)))?;
        let mut fetches = self.last_fetches();
        fetches.insert(name.to_owned(), LastFetch { time: self.now().0, beads });
        self.stores.local.save(FETCHES, &fetches)?;
        Ok(Fetched { peer: self.describe_peer(name, url), changed })
    }

    fn download_peer(&self, url: &str) -> Result<ObjectId> {
        let repo = self.stores.local.lock().and_then(|_lock| self.stores.make(Side::Private))?.repo;
        let (mut remote, patience) = (Remote::peer(repo, url)?, self.patience(true));
        let mut tip = remote.fetch(patience)?;
        if tip.is_none()
            && let Some(branch) = remote.locate(patience)?
        {
            remote.reference = branch;
            tip = remote.fetch(patience)?;
        }
        let tip = tip.ok_or_else(|| {
            Code::NoTracker.error(
                format!("{} has no shared tracker", remote.label()),
                "Check the address. Its owners share one with `git bd init` and `git push`.",
            )
        })?;
        repo.objects().format(tip).map(|_| tip)
    }

    /// Stops following a tracker. The edges to its beads stay, and hold nothing.
    pub fn remove_peer(&self, name: &str) -> Result<()> {
        // Its copies must be able to go even if git config has lost its address.
        let url = match self.address_of(name) {
            Err(_) if self.last_fetches().contains_key(name) => None,
            url => Some(url?),
        };
        self.require_writable()?;
        let _turn = self.stores.local.lock_named("peer-fetch")?;
        self.write(|tx| tx.mirror_peer(name, None))?;
        if let Some((store, url)) = self.stores.get(Side::Private)?.zip(url) {
            Remote::peer(store.repo, &url)?.forget()?;
        }
        let mut fetches = self.last_fetches();
        fetches.remove(name);
        self.stores.local.save(FETCHES, &fetches)?;
        self.repo().set_config(&format!("{SETTING}.{name}"), None)
    }

    /// Drops every copy that can be dropped, since no fetch would refresh it again.
    pub(super) fn remove_peers(&self) {
        for name in self.last_fetches().keys() {
            self.remove_peer(name).unwrap_or_else(|error| self.note(format!("the peer {name} stays: {error:#}")));
        }
    }

    /// Opens the gates whose beads have finished, and returns them.
    pub fn open_bead_gates(&self) -> Result<Vec<Bead>> {
        let checked = self.check_gates(&|kind| kind == "bead", None, false)?.into_iter();
        Ok(checked.filter(|one| one.verdict == Verdict::Resolved).map(|one| one.gate).collect())
    }
}

impl View<'_> {
    /// For a peer's bead, the end of a sentence that says how old our copy is.
    pub(super) fn as_of_fetch(&self, bead: &Bead) -> String {
        let Some(name) = bead.peer() else { return String::new() };
        match self.tracker.last_fetches().get(name).map(|last| self.now.since(Time(last.time))) {
            Some(..Time::MINUTE) => format!(" (peer {name}, fetched just now)"),
            Some(age) => format!(" (peer {name}, fetched {} ago)", dates::describe(age - age % Time::MINUTE)),
            None => format!(" (peer {name})"),
        }
    }
}
