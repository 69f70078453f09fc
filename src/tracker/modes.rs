//! Moving a clone's tracker between the project's repository and the private one.

use anyhow::Result;

use super::Tracker;
use super::arrival::ABSORBED;
use super::conflicts::OpenConflict;
use super::sync::HOME;
use crate::model::Settings;
use crate::remote::hooks::Consent;
use crate::remote::{REMOTE_REF_SETTING, REMOTE_SETTING, address, wiring};
use crate::store::layout::FileId;
use crate::store::{DATA_REF, Mode};

impl Tracker {
    pub fn mode(&self) -> Mode {
        self.stores.mode
    }

    /// After a tracker of our own has joined the remote's, leaves the prefix as the others know it.
    pub fn yield_prefix(&self) -> Result<()> {
        let objects = self.home_repo().objects();
        let tip = self.remote(None)?.map(|remote| remote.last_known()).transpose()?.flatten();
        let Some(bytes) = objects.file(objects.tree_of(tip)?, &FileId::settings())? else { return Ok(()) };
        let theirs = Settings::parse(Some(&bytes));
        let cell = Settings::cell(Settings::PREFIX);
        self.write(|tx| {
            let swap = tx.settings.prefix() != theirs.prefix();
            let is_due = |open: &&OpenConflict| {
                open.conflict.cell() == cell && (!swap || open.conflict.lost() == theirs.record.cell(&cell))
            };
            tx.conflicts()?.iter().filter(is_due).try_for_each(|open| tx.resolve_conflict(open, swap))
        })
    }

    /// Puts this clone in a mode, history and all. `own_remote` is a contributor's.
    ///
    /// The old copy goes last, so running this again completes a move that was cut short.
    pub fn enter_mode(&mut self, mode: Mode, own_remote: Option<&str>) -> Result<()> {
        self.require_writable()?;
        let own_remote = own_remote.map(|url| address::apart_from(self.repo(), url)).transpose()?;
        let before = self.mode();
        if before == Mode::Shared && self.has_travelled()? && mode != Mode::Shared {
            self.note("the beads that were pushed before stay on the project's remote");
        }

        let lock = self.stores.local.lock()?;
        let [new, old] = self.stores.places(mode)?;
        let moving = old.tip()?;
        if let Some(tip) = moving {
            new.repo.copy_history(old.repo, DATA_REF)?;
            // This does nothing if a tracker is there already. The two are merged below.
            new.repo.move_ref(DATA_REF, None, tip, &self.signature(self.now()), Some(mode.name()))?;
        }
        if before != mode {
            // Each mode has its own remote, which the next must never inherit.
            [REMOTE_SETTING, REMOTE_REF_SETTING].iter().try_for_each(|key| self.repo().set_config(key, None))?;
            [HOME, ABSORBED].iter().try_for_each(|name| self.stores.local.write(name, ""))?;
            self.stores.set_mode(mode)?;
        }
        drop(lock);

        own_remote.iter().try_for_each(|url| self.repo().set_config(REMOTE_SETTING, Some(url)))?;
        moving.map(|tip| self.absorb(tip)).transpose()?;
        match mode {
            Mode::Shared => self.stores.places(mode)?[1].repo.delete_ref(DATA_REF),
            Mode::Contributor => wiring::unwire(self.repo(), true),
            // Hooks that are committed, or that serve other repositories, are not ours to edit. Here they carry nothing.
            Mode::Stealth => {
                wiring::unwire(self.repo(), true).and_then(|()| self.remove_hooks(Consent::Implied)).map(drop)
            }
        }
    }
}
