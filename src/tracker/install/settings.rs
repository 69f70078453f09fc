//! Reading and changing settings, in the tracker or in git config.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::model::secrets::is_secret;
use crate::model::{Code, Settings, ids, read_switch, shell_word};
use crate::remote::REMOTE_SETTING;
use crate::remote::hooks::Consent;
use crate::store::Mode;
use crate::tracker::engine::view::OWN_PREFIX;
use crate::tracker::engine::{Tracker, Tx, View};
use crate::tracker::sync::clone_setup;

/// Settings that belong to one clone, by bd's name for them and their key in git config.
const LOCAL_SETTINGS: &[(&str, &str)] = &[
    ("actor", "beads.actor"),
    ("sync.remote", REMOTE_SETTING),
    ("no-push", "beads.noPush"),
    ("export.auto", "beads.exportAuto"),
    ("export.path", "beads.exportPath"),
    ("export.git-add", "beads.exportGitAdd"),
    ("jira.url", "beads.jiraUrl"),
    ("jira.username", "beads.jiraUsername"),
    ("linear.api_endpoint", "beads.linearEndpoint"),
];

/// Those of them that version 1.0.0 kept in the tracker. Such a value can still be read and unset.
const ONCE_SHARED: &[&str] = &["jira.url", "jira.username", "linear.api_endpoint"];

const SECRET: &str = "secret";

/// Sets each key to its value, or unsets it if that is empty. Shared settings change in one commit.
/// Returns whether any setting changed.
pub fn configure(tracker: &Tracker, pairs: &[(String, String)]) -> Result<bool> {
    let switches = pairs
        .iter()
        .filter(|(key, _)| ["no-push", "export.auto", "export.git-add"].contains(&key.as_str()));
    if let Some((key, value)) = switches
        .into_iter()
        .find(|(_, value)| !value.is_empty() && read_switch(value).is_none())
    {
        return Code::InvalidInput.fail(
            format!("{value:?} is not a valid value for {key}"),
            "Give true or false.",
        );
    }
    if tracker.mode() != Mode::Shared
        && pairs
            .iter()
            .any(|(key, value)| key == "export.auto" && read_switch(value) == Some(true))
    {
        return Code::Refused.fail(
            format!(
                "export.auto would commit the beads to the project, and this clone is in {} mode",
                tracker.mode().name()
            ),
            "`git bd export -o FILE` writes a copy where you choose.",
        );
    }
    let shared: Vec<_> = pairs
        .iter()
        .filter(|(key, value)| {
            local_key(key).is_none() || (value.is_empty() && ONCE_SHARED.contains(&key.as_str()))
        })
        .collect();
    let mut changed = tracker.write(|tx| {
        for (key, value) in &shared {
            if is_secret(key, value) {
                withhold_secret(tx, key, value)?;
            } else {
                set_setting(tx, key, value)?;
            }
        }
        let keys: Vec<&str> = shared.iter().map(|(key, _)| key.as_str()).collect();
        tx.message.describe(format!("config {}", keys.join(", ")));
        Ok(!tx.is_empty())
    })?;
    for (key, value) in pairs
        .iter()
        .filter_map(|(key, value)| Some((local_key(key)?, value)))
    {
        changed |= tracker.repo().config(key).unwrap_or_default() != *value;
        tracker
            .repo()
            .set_config(key, Some(value.as_str()).filter(|value| !value.is_empty()))?;
    }
    for (key, value) in shared {
        let wanted =
            Some(value.as_str()).filter(|value| !value.is_empty() && is_secret(key, value));
        if tracker.repo().config(&secret_key(key)).as_deref() != wanted {
            tracker.repo().set_config(&secret_key(key), wanted)?;
            changed = true;
        }
    }
    if clone_setup::exports_on_commit(tracker) && pairs.iter().any(|(key, _)| key == "export.auto")
    {
        clone_setup::install_hooks(tracker, Consent::Asked)?;
    }
    Ok(changed)
}

/// Makes this repository's new ids start with its own prefix, whatever the tracker's is.
pub fn use_prefix(tracker: &Tracker, prefix: &str) -> Result<()> {
    tracker.require_writable()?;
    tracker
        .repo()
        .set_config(OWN_PREFIX, Some(ids::check_prefix(prefix)?))
}

/// Where a setting is kept.
pub fn setting_location(key: &str, value: &str) -> &'static str {
    if local_key(key).is_some() || is_secret(key, value) {
        "git config"
    } else {
        "tracker"
    }
}

/// The key in git config of a setting that belongs to one clone.
pub fn local_key(key: &str) -> Option<&'static str> {
    LOCAL_SETTINGS
        .iter()
        .find(|(name, _)| *name == key)
        .map(|(_, git_key)| *git_key)
}

fn set_setting(tx: &mut Tx<'_>, key: &str, value: &str) -> Result<()> {
    let mut settings = tx.settings.clone();
    if !settings.set(key, value, tx.now)? {
        let instead = match key.starts_with("beads.") {
            true => format!(
                "; for a setting of this clone, use `git config {} VALUE`",
                shell_word(key)
            ),
            false => String::new(),
        };
        tx.note(format!(
            "{key} is stored for your own tools; git-bd itself does not read it{instead}"
        ));
    }

    tx.store_settings(settings)
}

/// The key in git config of a setting that holds a credential.
fn secret_key(key: &str) -> String {
    format!("beads.{key}.{SECRET}")
}

/// Keeps a credential out of the tracker, and takes out any that is there under its name.
fn withhold_secret(tx: &mut Tx<'_>, key: &str, value: &str) -> Result<()> {
    if !value.is_empty() {
        tx.note(format!("{key} looks like a credential, so it is kept in this clone's git config and is not shared; `config unset` takes it back, and `undo` does not"));
    }
    if !value.is_empty() && ["jira.api_token", "linear.api_key"].contains(&key) {
        tx.note(format!(
            "the sync reads no stored token: set {}, or give it to `git credential`",
            key.to_uppercase().replace('.', "_")
        ));
    }
    let mut settings = tx.settings.clone();
    if is_secret(key, settings.get(key)) && !settings.get(key).is_empty() {
        tx.note(format!(
            "the earlier value of {key} stays in the tracker's history; revoke it"
        ));
    }
    settings.set(key, "", tx.now)?;
    tx.store_settings(settings)
}

/// A setting's value; empty if it is unset.
pub fn setting(view: &View<'_>, key: &str) -> String {
    match local_key(key) {
        Some(git_key) => match view.tracker.repo().config(git_key) {
            None if ONCE_SHARED.contains(&key) => view.settings.get(key).to_owned(),
            value => value.unwrap_or_default(),
        },
        None => view
            .tracker
            .repo()
            .config(&secret_key(key))
            .unwrap_or_else(|| view.settings.get(key).to_owned()),
    }
}

pub fn all_settings(view: &View<'_>) -> Vec<(String, String)> {
    let secrets = view.tracker.repo().config_subsections("beads", SECRET);
    let shared =
        view.settings.all().map(|(key, _)| key).filter(|key| {
            !secrets.iter().any(|secret| secret == key) && !ONCE_SHARED.contains(key)
        });
    let keys = shared
        .chain(LOCAL_SETTINGS.iter().map(|(key, _)| *key))
        .chain(secrets.iter().map(String::as_str));
    keys.map(|key| (key.to_owned(), setting(view, key)))
        .filter(|(_, value)| !value.is_empty())
        .collect()
}

/// The settings of bd's that mean the same here, and that every clone shares.
const SHARED_WITH_BD: &[&str] = &[
    "allowed_prefixes",
    "issue_id_mode",
    "min_hash_length",
    "max_hash_length",
    "hierarchy.max-depth",
    "status.custom",
    "types.custom",
    "create.require-description",
];

/// The same, for one clone. bd's others name a remote or a file to write, which a checkout may not.
const LOCAL_WITH_BD: &[&str] = &["actor", "no-push"];

/// Takes over the shared ones of bd's settings that have no value here. Returns their keys.
pub fn adopt_shared(tx: &mut Tx<'_>, theirs: &BTreeMap<String, String>) -> Result<Vec<String>> {
    let (mut settings, mut taken) = (tx.settings.clone(), Vec::new());
    for (key, value) in theirs {
        if SHARED_WITH_BD.contains(&key.as_str()) && settings.get(key).is_empty() {
            match settings.set(key, value, tx.now) {
                Ok(_) => taken.push(key.clone()),
                Err(error) => tx.note(format!("{error}, so that setting of bd's was left out")),
            }
        }
    }
    tx.store_settings(settings).map(|()| taken)
}

/// [`adopt_shared`] for the settings of this clone.
pub fn adopt_local(tracker: &Tracker, theirs: &BTreeMap<String, String>) -> Result<Vec<String>> {
    let mut taken = Vec::new();
    for (key, value) in theirs
        .iter()
        .filter(|(key, _)| LOCAL_WITH_BD.contains(&key.as_str()))
    {
        let is_valid = key != "no-push" || read_switch(value).is_some();
        if let Some(git_key) =
            local_key(key).filter(|git_key| is_valid && tracker.repo().config(git_key).is_none())
        {
            tracker.repo().set_config(git_key, Some(value))?;
            taken.push(key.clone());
        }
    }
    Ok(taken)
}

/// The keys of bd's settings that are never taken over.
pub fn never_adopted(theirs: &BTreeMap<String, String>) -> Vec<&str> {
    let keys = theirs.keys().map(String::as_str);
    keys.filter(|key| {
        !SHARED_WITH_BD.contains(key)
            && !LOCAL_WITH_BD.contains(key)
            && Settings::canonical(key) != Settings::PREFIX
    })
    .collect()
}
