//! Peers: other projects' trackers, which this clone follows and never writes.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::mirror;
use crate::model::{Code, Time};
use crate::remote::{Remote, address};
use crate::store::{ObjectId, Side};
use crate::tracker::engine::Tracker;
use crate::tracker::engine::peer_copies::{self, FETCHES, LastFetch};
use crate::tracker::sync::sync_session;

/// Their addresses are in git config, below this. Tracker data never names a remote.
const SETTING: &str = "beads.peer";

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

fn addresses(tracker: &Tracker) -> Result<BTreeMap<String, String>> {
    tracker.prepare()?;
    Ok(tracker.repo().config_below(SETTING)?.into_iter().collect())
}

fn address_of(tracker: &Tracker, name: &str) -> Result<String> {
    addresses(tracker)?.remove(name).ok_or_else(|| {
        Code::NotFound.error(
            format!("there is no peer named {name:?}"),
            "`git bd peer list` shows them.",
        )
    })
}

fn describe_peer(tracker: &Tracker, name: &str, url: &str) -> Peer {
    let last = peer_copies::last_fetches(tracker).remove(name);
    let (fetched_at, beads) = (
        last.map(|last| Time(last.time)),
        last.unwrap_or_default().beads,
    );
    Peer {
        name: name.to_owned(),
        url: address::label(url),
        fetched_at,
        beads,
    }
}

pub fn peers(tracker: &Tracker) -> Result<Vec<Peer>> {
    Ok(addresses(tracker)?
        .iter()
        .map(|(name, url)| describe_peer(tracker, name, url))
        .collect())
}

/// Follows a tracker, if it can be fetched.
pub fn add_peer(tracker: &Tracker, name: &str, url: &str) -> Result<Fetched> {
    let is_plain =
        |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '-';
    if !name.starts_with(|first: char| first.is_ascii_lowercase())
        || !name.chars().all(is_plain)
        || name == "external"
    {
        return Code::InvalidInput.fail(
            format!("{name:?} cannot be a peer's name"),
            "Start with a small letter, and use only those, digits and hyphens.",
        );
    }
    if addresses(tracker)?
        .get(name)
        .is_some_and(|known| known != url)
    {
        return Code::AlreadyExists.fail(
            format!("there is already a peer named {name}"),
            format!("Run `git bd peer remove {name}` first."),
        );
    }
    follow_peer(tracker, name, url, true)
}

pub fn fetch_peer(tracker: &Tracker, name: &str) -> Result<Fetched> {
    let url = address::absolute(&address_of(tracker, name)?, &tracker.repo().git().directory);
    follow_peer(tracker, name, &url, false)
        .with_context(|| format!("the peer {name} stays as it was last fetched"))
}

fn follow_peer(tracker: &Tracker, name: &str, url: &str, is_new: bool) -> Result<Fetched> {
    tracker.require_writable()?;
    let _turn = tracker.stores.local.lock_named("peer-fetch")?;
    let tip = download_peer(tracker, url).map_err(|error| match Code::of(&error) {
        code if code.is_network() => code.error(
            format!("{error:#}"),
            "Check the peer's address and your access to it, then try again.",
        ),
        _ => error,
    })?;
    if is_new {
        tracker
            .repo()
            .set_config(&format!("{SETTING}.{name}"), Some(url))?;
    }
    let (beads, changed) = tracker.write(|tx| mirror::mirror_peer(tx, name, Some(tip)))?;
    let mut fetches = peer_copies::last_fetches(tracker);
    fetches.insert(
        name.to_owned(),
        LastFetch {
            time: tracker.now().0,
            beads,
        },
    );
    tracker.stores.local.save(FETCHES, &fetches)?;
    Ok(Fetched {
        peer: describe_peer(tracker, name, url),
        changed,
    })
}

fn download_peer(tracker: &Tracker, url: &str) -> Result<ObjectId> {
    let repo = tracker
        .stores
        .local
        .lock(tracker.session.lock_timeout)
        .and_then(|_lock| tracker.stores.make(Side::Private))?
        .repo;
    let (mut remote, timeouts) = (
        Remote::peer(repo, url)?,
        sync_session::timeouts(tracker, true),
    );
    let mut tip = remote.fetch(timeouts)?;
    if tip.is_none()
        && let Some(branch) = remote.locate(timeouts)?
    {
        remote.reference = branch;
        tip = remote.fetch(timeouts)?;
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
pub fn remove_peer(tracker: &Tracker, name: &str) -> Result<()> {
    // Its copies must be able to go even if git config has lost its address.
    let url = match address_of(tracker, name) {
        Err(_) if peer_copies::last_fetches(tracker).contains_key(name) => None,
        url => Some(url?),
    };
    tracker.require_writable()?;
    let _turn = tracker.stores.local.lock_named("peer-fetch")?;
    tracker.write(|tx| mirror::mirror_peer(tx, name, None))?;
    if let Some((store, url)) = tracker.stores.get(Side::Private)?.zip(url) {
        Remote::peer(store.repo, &url)?.forget()?;
    }
    let mut fetches = peer_copies::last_fetches(tracker);
    fetches.remove(name);
    tracker.stores.local.save(FETCHES, &fetches)?;
    tracker
        .repo()
        .set_config(&format!("{SETTING}.{name}"), None)
}

/// Drops every copy that can be dropped, since no fetch would refresh it again.
pub fn remove_peers(tracker: &Tracker) {
    for name in peer_copies::last_fetches(tracker).keys() {
        remove_peer(tracker, name)
            .unwrap_or_else(|error| tracker.note(format!("the peer {name} stays: {error:#}")));
    }
}
