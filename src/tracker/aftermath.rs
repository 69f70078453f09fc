//! What a merge does to this clone in particular: claims that it lost, and ids that it must give up.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Tracker, Tx, View};
use crate::cache::Named;
use crate::model::{Bead, Claim, Code, Key, Time, excerpt};
use crate::store::layout::{self, FileId};
use crate::store::{Difference, ObjectId, Objects};

const NOTICES: &str = "notices.json";
const CONTESTED: &str = "contested.json";

/// Something to tell this clone with its next command.
#[derive(Serialize, Deserialize)]
struct Notice {
    text: String,
    /// The place that it concerns. It is kept until that place has seen it, or for a week.
    place: Option<String>,
    shown: bool,
    at: i64,
}

/// An id that now names another bead than it did here.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Contested {
    id: String,
    renamed_to: String,
}

impl Tracker {
    /// Passes on what earlier merges had to say.
    pub(super) fn deliver_notices(&self) {
        let mut notices: Vec<Notice> = self.stores.local.load(NOTICES);
        if notices.is_empty() {
            return;
        }
        let lock = self.stores.local.try_lock().ok().flatten().filter(|_| self.session.writes());
        if lock.is_some() {
            notices = self.stores.local.load(NOTICES);
        }
        let here = self.holder().place;
        notices.retain_mut(|notice| {
            let arrived = notice.place.as_ref().is_none_or(|place| *place == here);
            if arrived || !std::mem::replace(&mut notice.shown, true) {
                self.note(notice.text.clone());
            }
            !arrived && self.now().since(Time(notice.at)) < 7 * Time::DAY
        });
        // If this fails, the notices are only shown once more.
        let _ = lock.map(|_held| self.stores.local.save(NOTICES, &notices));
    }
}

impl View<'_> {
    /// Refuses, once, a write to a bead whose id meant another bead here until a merge.
    pub(super) fn refuse_contested(&self, bead: &Bead) -> Result<()> {
        let tracker = self.tracker;
        let mut contested: Vec<Contested> = tracker.stores.local.load(CONTESTED);
        if let Some(at) = contested.iter().position(|entry| entry.id == bead.id()) {
            // A command may make several attempts, and each of them must be refused.
            tracker.refused_ids.borrow_mut().push(contested.remove(at));
            tracker.save_state(CONTESTED, &contested)?;
        }
        let Some(Contested { id, renamed_to }) =
            tracker.refused_ids.borrow().iter().find(|entry| entry.id == bead.id()).cloned()
        else {
            return Ok(());
        };
        let own = self.find(&renamed_to).map(|own| excerpt(own.title(), 60)).unwrap_or_default();
        Code::Contested.fail(
            format!(
                "{id} now names another clone's bead ({}); the one made here is {renamed_to} ({own})",
                excerpt(bead.title(), 60)
            ),
            format!("Use {renamed_to} for this clone's bead. To change {id} itself, run the command again."),
        )
    }
}

impl Tx<'_> {
    /// Says something now, and again to the next command, or to the next in `place`.
    fn tell(&mut self, text: String, place: Option<String>) {
        self.note(text.clone());
        self.after_commit(|tracker| {
            let mut notices: Vec<Notice> = tracker.stores.local.load(NOTICES);
            notices.retain(|notice| notice.text != text);
            notices.push(Notice { text, place, shown: false, at: tracker.now().0 });
            tracker.save_state(NOTICES, &notices)
        });
    }

    /// This clone's claims on the beads that are about to change.
    pub(super) fn own_claims(&self, differences: &[Difference]) -> Result<Vec<(Key, Claim)>> {
        let Some(clone) = self.tracker.clone_name() else { return Ok(Vec::new()) };
        let files = differences
            .iter()
            .filter(|difference| difference.old.is_some())
            .filter_map(|difference| FileId::at(&difference.path));
        let mut claims = Vec::new();
        for key in files.filter(|file| file.name == layout::BEAD).filter_map(|file| file.key()) {
            claims.extend(
                self.bead(key)?
                    .and_then(|bead| bead.claim())
                    .filter(|claim| claim.clone == clone)
                    .map(|claim| (key, claim)),
            );
        }
        Ok(claims)
    }

    pub(super) fn tell_lost_claims(&mut self, before: &[(Key, Claim)]) -> Result<()> {
        // A claim that this very command has ended, through the remote, is not lost.
        let here = self.confirming.then(|| self.tracker.holder().place);
        for (key, own) in before.iter().filter(|(_, own)| Some(&own.place) != here.as_ref()) {
            let Some(bead) = self.bead(*key)? else { continue };
            let fate = match bead.claim() {
                _ if bead.is_deleted() => "it was deleted".to_owned(),
                Some(claim) if (&claim.actor, &claim.place) == (&own.actor, &own.place) => continue,
                Some(claim) => format!("it is held by {}", claim.actor),
                None => format!("it is now {}", bead.status()),
            };
            let kind = if own.confirmed { "claim" } else { "provisional claim" };
            let text = format!(
                "the {kind} of {} on {} was lost to another clone: {fate}; stop work on it",
                own.actor,
                bead.id()
            );
            self.tell(text, Some(own.place.clone()));
        }
        Ok(())
    }

    /// Renames our beads whose ids the `arrived` ones also have, so that what is published keeps its name.
    pub(super) fn part_namesakes(
        &mut self,
        arrived: &[Key],
        objects: &Objects,
        their_tree: Option<ObjectId>,
    ) -> Result<()> {
        let published_as = |key: Key, id: &str| -> Result<bool> {
            let theirs = objects.file(their_tree, &FileId::bead(key))?;
            Ok(theirs.is_some_and(|bytes| Bead::parse(key, false, &bytes).is_ok_and(|bead| bead.id() == id)))
        };
        let mut clashing = Vec::new();
        for &key in arrived {
            if let Some((id, _)) = self.cache.id_of(key)?
                && self.cache.named(Named::Id, &id)?.len() > 1
            {
                clashing.push(id);
            }
        }
        // Parents sort before their children, which move with them and so stop clashing.
        clashing.sort();
        clashing.dedup();
        for id in clashing {
            let namesakes = self.cache.named(Named::Id, &id)?;
            for &key in namesakes.iter().filter(|_| namesakes.len() > 1) {
                if published_as(key, &id)? {
                    continue;
                }
                let new = self.alternative_id(&id, key)?;
                let mut family = vec![(id.clone(), key)];
                for (name, child) in self.cache.names_from(Named::Id, &format!("{id}."), usize::MAX)? {
                    family.extend((!published_as(child, &name)?).then_some((name, child)));
                }
                for (old, member) in family {
                    self.give_way(member, &old, &format!("{new}{}", &old[id.len()..]))?;
                }
            }
        }
        Ok(())
    }

    fn give_way(&mut self, key: Key, old: &str, new: &str) -> Result<()> {
        let mut bead = self.cache.known(key)?;
        bead.rename(new, self.now);
        self.save("rename", &mut bead)?;
        self.tell(
            format!("{old} ({}) is now {new}, because another clone had used the same id", excerpt(bead.title(), 60)),
            None,
        );
        if !self.cache.named(Named::Id, old)?.is_empty() {
            let entry = Contested { id: old.into(), renamed_to: new.into() };
            self.after_commit(|tracker| {
                let mut contested: Vec<Contested> = tracker.stores.local.load(CONTESTED);
                contested.retain(|earlier| earlier.id != entry.id);
                contested.push(entry);
                tracker.save_state(CONTESTED, &contested)
            });
        }
        Ok(())
    }
}
