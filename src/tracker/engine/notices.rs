//! What a merge leaves for this clone's later commands: notices, and a guard on each id that
//! changed hands.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Tracker, Tx, View};
use crate::model::Holder;
use crate::model::{Bead, Code, Time, excerpt};

const NOTICES: &str = "notices.json";

const CONTESTED: &str = "contested.json";
/// How long a notice or a guard waits for those whom it concerns.
const KEPT_FOR: i64 = 7 * Time::DAY;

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
pub struct Contested {
    id: String,
    renamed_to: String,
    /// When the id changed hands. An entry without this counts from its first refusal.
    #[serde(default)]
    at: Option<i64>,
    /// The actor and place of each holder that has been refused.
    #[serde(default)]
    told: Vec<(String, String)>,
}

/// Passes on what earlier merges had to say.
pub fn deliver(tracker: &Tracker) {
    if let Err(error) = show_notices(tracker) {
        tracker.note(format!(
            "what earlier merges had to say is not shown: {error:#}"
        ));
    }
}

fn show_notices(tracker: &Tracker) -> Result<()> {
    let mut notices: Vec<Notice> = tracker.stores.local.load(NOTICES)?;
    if notices.is_empty() {
        return Ok(());
    }
    let lock = tracker
        .stores
        .local
        .try_lock()
        .ok()
        .flatten()
        .filter(|_| tracker.session.writes());
    if lock.is_some() {
        notices = tracker.stores.local.load(NOTICES)?;
    }
    let here = tracker.holder()?.place;
    notices.retain_mut(|notice| {
        let arrived = notice.place.as_ref().is_none_or(|place| *place == here);
        if arrived || !std::mem::replace(&mut notice.shown, true) {
            tracker.note(notice.text.clone());
        }
        !arrived && tracker.now().since(Time(notice.at)) < KEPT_FOR
    });
    // If this fails, the notices are only shown once more.
    let _ = lock.map(|_held| tracker.stores.local.save(NOTICES, &notices));
    Ok(())
}

/// Refuses each holder's first write to a bead whose id meant another bead here until a merge.
pub fn refuse_contested(view: &View<'_>, bead: &Bead) -> Result<()> {
    let tracker = view.tracker;
    let mut contested: Vec<Contested> = tracker.stores.local.load(CONTESTED)?;
    contested.retain(|entry| {
        entry
            .at
            .is_none_or(|at| view.now.since(Time(at)) < KEPT_FOR)
    });
    if let Some(entry) = contested.iter_mut().find(|entry| entry.id == bead.id()) {
        let Holder { actor, place, .. } = tracker.holder()?;
        let holder = (actor, place);
        if !entry.told.contains(&holder) {
            entry.told.push(holder);
            entry.at.get_or_insert(view.now.0);
            // A command may make several attempts, and each of them must be refused.
            tracker.refused_ids.borrow_mut().push(entry.clone());
            tracker.save_state(CONTESTED, &contested)?;
        }
    }
    let Some(Contested { id, renamed_to, .. }) = tracker
        .refused_ids
        .borrow()
        .iter()
        .find(|entry| entry.id == bead.id())
        .cloned()
    else {
        return Ok(());
    };
    let own = view
        .find(&renamed_to)
        .map(|own| excerpt(own.title(), 60))
        .unwrap_or_default();
    Code::Contested.fail(
        format!(
            "{id} now names another clone's bead ({}); the one made here is {renamed_to} ({own})",
            excerpt(bead.title(), 60)
        ),
        format!(
            "Use {renamed_to} for this clone's bead. To change {id} itself, run the command again."
        ),
    )
}

/// Says something now, and again to the next command, or to the next in `place`.
pub fn tell(tx: &mut Tx<'_>, text: String, place: Option<String>) {
    tx.note(text.clone());
    tx.after_commit(|tracker| {
        let mut notices: Vec<Notice> = tracker.stores.local.load(NOTICES)?;
        notices.retain(|notice| notice.text != text);
        notices.push(Notice {
            text,
            place,
            shown: false,
            at: tracker.now().0,
        });
        tracker.save_state(NOTICES, &notices)
    });
}

/// Has each holder's next write to `id` refused, since the bead that had that id here is now
/// `renamed_to`.
pub fn guard_contested(tx: &mut Tx<'_>, id: &str, renamed_to: &str) {
    let entry = Contested {
        id: id.into(),
        renamed_to: renamed_to.into(),
        at: Some(tx.now.0),
        told: Vec::new(),
    };
    tx.after_commit(|tracker| {
        let mut contested: Vec<Contested> = tracker.stores.local.load(CONTESTED)?;
        contested.retain(|earlier| earlier.id != entry.id);
        contested.push(entry);
        tracker.save_state(CONTESTED, &contested)
    });
}
