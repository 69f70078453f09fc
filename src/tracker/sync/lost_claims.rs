//! Telling this clone's agents when a merge has ended their claims.

use anyhow::Result;

use crate::model::{Claim, Key};
use crate::store::layout::{self, FileId};
use crate::store::{Difference, ObjectId};
use crate::tracker::engine::message::place_of;
use crate::tracker::engine::{Tx, notices};

/// The claims on the beads that are about to change.
pub fn claims_before(tx: &Tx<'_>, differences: &[Difference]) -> Result<Vec<(Key, Claim)>> {
    let files = differences
        .iter()
        .filter(|difference| difference.old.is_some())
        .filter_map(|difference| FileId::at(&difference.path));
    let mut claims = Vec::new();
    for key in files
        .filter(|file| file.name == layout::BEAD)
        .filter_map(|file| file.key())
    {
        claims.extend(
            tx.bead(key)?
                .and_then(|bead| bead.claim())
                .map(|claim| (key, claim)),
        );
    }
    Ok(claims)
}

/// The place of the latest commit that `theirs` brings to a bead.
fn last_changed_in(tx: &Tx<'_>, theirs: ObjectId, key: Key) -> Result<Option<String>> {
    let repo = tx.tracker.home_repo();
    for new in repo.commits_after(&[theirs], tx.tips.shared.as_slice())? {
        if repo
            .objects()
            .beads_touched(&repo.objects().commit(new.id)?)?
            .contains(&key)
        {
            return Ok(place_of(&new.message).map(str::to_owned));
        }
    }
    Ok(None)
}

pub fn tell_holders(tx: &mut Tx<'_>, before: &[(Key, Claim)], theirs: ObjectId) -> Result<()> {
    let clone = tx.tracker.holder()?.clone;
    for (key, own) in before.iter().filter(|(_, claim)| claim.clone == clone) {
        let Some(bead) = tx.bead(*key)? else { continue };
        let fate = match bead.claim() {
            _ if bead.is_deleted() => "it was deleted".to_owned(),
            Some(claim) if (&claim.actor, &claim.place) == (&own.actor, &own.place) => continue,
            Some(claim) => format!("it is held by {}", claim.actor),
            None => format!("it is now {}", bead.status()),
        };
        // A claim that its own place has ended, through the remote, is not lost.
        if last_changed_in(tx, theirs, *key)?.as_ref() == Some(&own.place) {
            continue;
        }
        let kind = if own.confirmed {
            "claim"
        } else {
            "provisional claim"
        };
        let text = format!(
            "the {kind} of {} on {} was lost to another clone: {fate}; stop work on it",
            own.actor,
            bead.id()
        );
        notices::tell(tx, text, Some(own.place.clone()));
    }
    Ok(())
}
