//! Moving a clone's tracker between the project's repository and the private one.

use anyhow::Result;

use crate::model::Settings;
use crate::remote::hooks::Consent;
use crate::remote::{REMOTE_REF_SETTING, REMOTE_SETTING, address, wiring};
use crate::store::layout::FileId;
use crate::store::{DATA_REF, Mode};
use crate::tracker::engine::Tracker;
use crate::tracker::query::conflicts::{self, OpenConflict};
use crate::tracker::sync::auto_merge::LAST_MERGED;
use crate::tracker::sync::sync_session::{self, LAST_REMOTE};
use crate::tracker::sync::{clone_setup, merging, resolution};

/// After a tracker of our own has joined the remote's, leaves the prefix as the others know it.
pub fn yield_prefix(tracker: &Tracker) -> Result<()> {
    let objects = tracker.home_repo().objects();
    let tip = sync_session::remote(tracker, None)?
        .map(|remote| remote.last_known())
        .transpose()?
        .flatten();
    let Some(bytes) = objects.file(objects.tree_of(tip)?, &FileId::settings())? else {
        return Ok(());
    };
    let theirs = Settings::parse(Some(&bytes));
    let cell = Settings::cell(Settings::PREFIX);
    tracker.write(|tx| {
        let swap = tx.settings.prefix() != theirs.prefix();
        let is_due = |open: &&OpenConflict| {
            open.conflict.cell() == cell
                && (!swap || open.conflict.lost() == theirs.record.cell(&cell))
        };
        for open in conflicts::all(tx)?.iter().filter(is_due) {
            resolution::resolve_conflict(tx, open, swap)?;
        }
        Ok(())
    })
}

/// Puts this clone in a mode, history and all. `own_remote` is a contributor's.
///
/// The old copy goes last, so running this again completes a move that was cut short.
pub fn enter_mode(tracker: &mut Tracker, mode: Mode, own_remote: Option<&str>) -> Result<()> {
    tracker.require_writable()?;
    let own_remote = own_remote
        .map(|url| address::apart_from(tracker.repo(), url))
        .transpose()?;
    let before = tracker.mode();
    if before == Mode::Shared && sync_session::was_synced(tracker)? && mode != Mode::Shared {
        tracker.note("the beads that were pushed before stay on the project's remote");
    }

    let lock = tracker.stores.local.lock(tracker.session.lock_timeout)?;
    let [new, old] = tracker.stores.places(mode)?;
    let moving = old.tip()?;
    if let Some(tip) = moving {
        new.repo.copy_history(old.repo, DATA_REF)?;
        // This does nothing if a tracker is there already. The two are merged below.
        new.repo.move_ref(
            DATA_REF,
            None,
            tip,
            &tracker.signature(tracker.now()),
            Some(mode.name()),
        )?;
    }
    if before != mode {
        // Each mode has its own remote, which the next must never inherit.
        for key in &[REMOTE_SETTING, REMOTE_REF_SETTING] {
            tracker.repo().set_config(key, None)?;
        }
        for name in &[LAST_REMOTE, LAST_MERGED] {
            tracker.stores.local.write(name, "")?;
        }
        tracker.stores.set_mode(mode)?;
    }
    drop(lock);

    if let Some(url) = &own_remote {
        tracker.repo().set_config(REMOTE_SETTING, Some(url))?;
    }
    moving
        .map(|tip| merging::merge_commit(tracker, tip))
        .transpose()?;
    match mode {
        Mode::Shared => tracker.stores.places(mode)?[1].repo.delete_ref(DATA_REF),
        Mode::Contributor => wiring::unwire(tracker.repo(), true),
        // Hooks that are committed, or that serve other repositories, are not ours to edit. Here
        // they carry nothing.
        Mode::Stealth => wiring::unwire(tracker.repo(), true)
            .and_then(|()| clone_setup::remove_hooks(tracker, Consent::Implied))
            .map(drop),
    }
}
