//! Who ended a claim, and whether this holder has closed anything lately.

use anyhow::Result;

use crate::model::{Bead, Key, Landing};
use crate::store::layout::FileId;
use crate::store::{ObjectId, Objects, Side};
use crate::tracker::engine::View;
use crate::tracker::engine::message::place_of;

/// How many of the latest commits are looked through.
const RECENT: usize = 1000;

/// The actor that ended a claim, unless that was done from the claim's own place or long ago.
pub fn ended_by_another(view: &View<'_>, bead: &Bead, nonce: &str) -> Result<Option<String>> {
    let store = view.tracker.stores.make(Side::of(bead.private))?;
    let (objects, place) = (store.repo.objects(), view.tracker.holder()?.place);
    for step in store
        .repo
        .walk(view.tips.get(Side::of(bead.private)), &|_| false)
        .take(RECENT)
    {
        let (id, commit) = step?;
        if let [parent] = commit.parents[..]
            && !is_in_force(&objects, id, bead.key, nonce)?
            && is_in_force(&objects, parent, bead.key, nonce)?
        {
            return Ok((place_of(&commit.message) != Some(&place)).then_some(commit.author.name));
        }
    }
    Ok(None)
}

fn is_in_force(objects: &Objects, commit: ObjectId, key: Key, nonce: &str) -> Result<bool> {
    let bytes = objects.file(objects.tree_of(Some(commit))?, &FileId::bead(key))?;
    let bead = bytes.and_then(|bytes| Bead::parse(key, false, &bytes).ok());
    let bead = bead.filter(|bead| !bead.is_deleted() && Landing::of(bead).is_none());
    Ok(bead
        .and_then(|bead| bead.claim())
        .is_some_and(|claim| claim.nonce == nonce))
}

/// The subject of the latest close made in this place during the last day.
pub fn latest_own_close(view: &View<'_>) -> Result<Option<String>> {
    let place = view.tracker.holder()?.place;
    for step in view
        .tracker
        .home_repo()
        .walk(view.tips.shared, &|_| false)
        .take(RECENT)
    {
        let (_, commit) = step?;
        if view.now.since(commit.recorded) > crate::model::Time::DAY {
            break;
        }
        if commit.message.starts_with("close ") && place_of(&commit.message) == Some(&place) {
            return Ok(commit.message.lines().next().map(str::to_owned));
        }
    }
    Ok(None)
}
