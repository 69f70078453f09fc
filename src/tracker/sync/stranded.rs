//! Claims that reached the remote although their command never reported them, because it was killed
//! or lost touch. No one works under such a claim, so it is given back.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::queue::{self, Ticket};
use super::sync_session;
use crate::model::vocabulary::OPEN;
use crate::model::{Bead, Key, Time};
use crate::store::ObjectId;
use crate::tracker::engine::message::ChangeKind;
use crate::tracker::engine::proposing::NewClaim;
use crate::tracker::engine::{Tracker, View};

const FOLDER: &str = "unreported";

/// After this long, a push that has not landed never will.
const KEPT_FOR: i64 = 7 * Time::DAY;

/// The claims in a commit that may be pushed.
#[derive(Serialize, Deserialize)]
struct Offer {
    commit: String,
    claims: Vec<NewClaim>,
    at: i64,
}

fn file(ticket: &str) -> String {
    format!("{FOLDER}/{ticket}.json")
}

/// Records what a command offers, before anyone can push it.
pub(super) fn record(
    tracker: &Tracker,
    ticket: &str,
    commit: ObjectId,
    claims: &[NewClaim],
) -> Result<()> {
    if claims.is_empty() {
        return forget(tracker, ticket);
    }
    let offer = Offer {
        commit: commit.to_string(),
        claims: claims.to_vec(),
        at: tracker.now().0,
    };
    tracker.local().save(&file(ticket), &offer)
}

/// For a command that is about to report its claims.
pub(super) fn forget_once_reported(tracker: &Tracker, ticket: Ticket) -> Result<()> {
    let Some(after_report) = &tracker.session.after_report else {
        return forget(tracker, &ticket.name);
    };
    let path = tracker.local().path(&file(&ticket.name));
    after_report.add(move || {
        // A change with no claim has no record.
        let _ = std::fs::remove_file(path);
        drop(ticket);
    });
    Ok(())
}

/// For claims that can no longer land.
pub fn forget(tracker: &Tracker, ticket: &str) -> Result<()> {
    tracker.local().remove(&file(ticket))
}

/// The tickets of the commands that ended with an offer open.
pub fn abandoned(tracker: &Tracker) -> Vec<String> {
    let files = tracker.local().list(FOLDER);
    let tickets = files.iter().filter_map(|name| name.strip_suffix(".json"));
    tickets
        .filter(|ticket| !queue::is_alive(tracker.local(), ticket))
        .map(str::to_owned)
        .collect()
}

fn still_held<'a>(view: &View<'_>, offer: &'a Offer) -> Result<Vec<(Bead, &'a NewClaim)>> {
    let mut held = Vec::new();
    for new in &offer.claims {
        let bead = Key::parse(&new.key)
            .map(|key| view.bead(key))
            .transpose()?
            .flatten();
        let is_held = |bead: &Bead| bead.claim().is_some_and(|claim| claim.nonce == new.nonce);
        held.extend(bead.filter(is_held).map(|bead| (bead, new)));
    }
    Ok(held)
}

/// Whether an offer is in `tip`, or can no longer land.
fn is_decided(tracker: &Tracker, offer: &Offer, tip: Option<ObjectId>) -> Result<bool> {
    let (repo, commit) = (tracker.home_repo(), offer.commit.parse()?);
    if tracker.now().since(Time(offer.at)) > KEPT_FOR || repo.objects().commit(commit).is_err() {
        return Ok(true);
    }
    let theirs = sync_session::remote(tracker, None)?.map(|remote| remote.last_known());
    let is_overtaken = match theirs.transpose()?.flatten() {
        Some(theirs) => {
            !repo.includes(Some(commit), theirs)? && !repo.includes(Some(theirs), commit)?
        }
        None => false,
    };
    Ok(is_overtaken || repo.includes(tip, commit)?)
}

/// Gives back, in this clone, each such claim that has arrived here. Returns whether there was one.
pub fn release(tracker: &Tracker) -> Result<bool> {
    let mut has_released = false;
    for ticket in abandoned(tracker)
        .iter()
        .filter(|_| tracker.session.writes())
    {
        let Some(offer) = tracker.local().load::<Option<Offer>>(&file(ticket))? else {
            forget(tracker, ticket)?;
            continue;
        };
        let (tip, released) = tracker.transact(|mut tx| {
            let (tip, held) = (tx.tips.shared, still_held(&tx, &offer)?);
            let released = !held.is_empty();
            for (mut bead, claim) in held {
                let (status, assignee) = claim.before.clone().unwrap_or((OPEN.into(), String::new()));
                bead.set_status(OPEN, tx.now);
                bead.set_status(&status, tx.now);
                bead.set_assignee(&assignee, tx.now);
                tx.exempt(|tx| tx.save("unclaim", &mut bead))?;
                tx.note(format!(
                    "{} is free again: the command that claimed it was cut off before it could say so",
                    bead.id()
                ));
            }
            tx.message.describe_as(ChangeKind::Release, "claim of a command that was cut off");
            Ok(tx.commit()?.then_some((tip, released)))
        })?;
        has_released |= released;
        if is_decided(tracker, &offer, tip)? {
            forget(tracker, ticket)?;
        }
    }
    Ok(has_released)
}
