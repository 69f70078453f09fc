//! Starting a tracker, and its settings.

use anyhow::Result;

use super::{Tracker, Tx, View};
use crate::model::{Code, ids, read_switch};
use crate::remote::REMOTE_SETTING;
use crate::remote::hooks::Consent;
use crate::store::layout::{self, FileId, Format};
use crate::store::{Content, Edit, Mode};

/// Settings that belong to one clone, by bd's name for them and their key in git config.
const LOCAL_SETTINGS: &[(&str, &str)] = &[
    ("actor", "beads.actor"),
    ("sync.remote", REMOTE_SETTING),
    ("no-push", "beads.noPush"),
    ("export.auto", "beads.exportAuto"),
    ("export.path", "beads.exportPath"),
    ("export.git-add", "beads.exportGitAdd"),
];

/// The key in git config of a prefix for this repository alone.
pub(super) const OWN_PREFIX: &str = "beads.prefix";

/// The files that every store starts with.
pub(super) fn first_files() -> [Edit; 2] {
    let file = |path: &str, bytes: Vec<u8>| Edit { path: path.into(), content: Content::Bytes(bytes.into()) };
    let (attributes, routing) = layout::ATTRIBUTES;
    [file(&FileId::format().path(), Format::first().record.to_bytes()), file(attributes, routing.into())]
}

impl Tracker {
    /// Sets each key to its value, or unsets it if that is empty. Shared settings change in one commit.
    /// Returns whether any setting changed.
    pub fn configure(&self, pairs: &[(String, String)]) -> Result<bool> {
        let switches =
            pairs.iter().filter(|(key, _)| ["no-push", "export.auto", "export.git-add"].contains(&key.as_str()));
        if let Some((key, value)) =
            switches.into_iter().find(|(_, value)| !value.is_empty() && read_switch(value).is_none())
        {
            return Code::InvalidInput.fail(format!("{value:?} is not a valid value for {key}"), "Give true or false.");
        }
        if self.mode() != Mode::Shared
            && pairs.iter().any(|(key, value)| key == "export.auto" && read_switch(value) == Some(true))
        {
            return Code::Refused.fail(
                format!(
                    "export.auto would commit the beads to the project, and this clone is in {} mode",
                    self.mode().name()
                ),
                "`git bd export -o FILE` writes a copy where you choose.",
            );
        }
        let shared: Vec<_> = pairs.iter().filter(|(key, _)| local_key(key).is_none()).collect();
        let mut changed = self.write(|tx| {
            for (key, value) in &shared {
                tx.set_setting(key, value)?;
            }
            let keys: Vec<&str> = shared.iter().map(|(key, _)| key.as_str()).collect();
            tx.message.describe(format!("config {}", keys.join(", ")));
            Ok(!tx.is_empty())
        })?;
        for (key, value) in pairs.iter().filter_map(|(key, value)| Some((local_key(key)?, value))) {
            changed |= self.repo().config(key).unwrap_or_default() != *value;
            self.repo().set_config(key, Some(value.as_str()).filter(|value| !value.is_empty()))?;
        }
        if self.exports_on_commit() && pairs.iter().any(|(key, _)| key == "export.auto") {
            self.install_hooks(Consent::Asked)?;
        }
        Ok(changed)
    }

    /// Makes this repository's new ids start with its own prefix, whatever the tracker's is.
    pub fn use_prefix(&self, prefix: &str) -> Result<()> {
        self.require_writable()?;
        self.repo().set_config(OWN_PREFIX, Some(ids::check_prefix(prefix)?))
    }

    /// Where a setting is kept.
    pub fn setting_location(key: &str) -> &'static str {
        if local_key(key).is_some() { "git config" } else { "tracker" }
    }
}

fn local_key(key: &str) -> Option<&'static str> {
    LOCAL_SETTINGS.iter().find(|(name, _)| *name == key).map(|(_, git_key)| *git_key)
}

impl Tx<'_> {
    fn set_setting(&mut self, key: &str, value: &str) -> Result<()> {
        let mut settings = self.settings.clone();
        if !settings.set(key, value, self.now)? {
            self.note(format!("{key} is stored for your own tools; git-bd itself does not read it"));
        }

        self.store_settings(settings)
    }
}

impl View<'_> {
    /// A setting's value; empty if it is unset.
    pub fn setting(&self, key: &str) -> String {
        match local_key(key) {
            Some(git_key) => self.tracker.repo().config(git_key).unwrap_or_default(),
            None => self.settings.get(key).to_owned(),
        }
    }

    pub fn all_settings(&self) -> Vec<(String, String)> {
        let keys = self.settings.all().map(|(key, _)| key).chain(LOCAL_SETTINGS.iter().map(|(key, _)| *key));
        keys.map(|key| (key.to_owned(), self.setting(key))).filter(|(_, value)| !value.is_empty()).collect()
    }
}
