//! Setting a clone up so that plain git carries the beads: the remote, the refspec and the hooks.

use std::path::PathBuf;

use anyhow::Result;

use super::{auto_merge, sync_session};
use crate::model::{Code, Hint, read_switch};
use crate::remote::hooks::{Consent, EXPORT_HOOK, HOOKS, Hook, Hooks, Status};
use crate::remote::{REMOTE_SETTING, wiring};
use crate::store::Mode;
use crate::tracker::engine::Tracker;

/// Fetches and merges the remote's tracker, if it has one. Returns the remote's name if it did.
pub fn join_remote(tracker: &Tracker) -> Result<Option<String>> {
    tracker.require_writable()?;
    let Some(remote) = sync_session::remote(tracker, None)?.filter(|_| tracker.is_online()) else {
        return Ok(None);
    };
    let name = remote.label();
    if tracker.session.dry_run {
        return Ok(remote
            .locate(sync_session::timeouts(tracker, true))?
            .map(|_| name));
    }
    Ok(
        auto_merge::join(tracker, remote, sync_session::timeouts(tracker, true))?
            .moved
            .then_some(name),
    )
}

/// Makes a remote's name or a URL the tracker's remote in this clone.
pub fn use_remote(tracker: &Tracker, name: &str) -> Result<()> {
    tracker.require_writable()?;
    sync_session::remote(tracker, Some(name))?;
    tracker.repo().set_config(REMOTE_SETTING, Some(name))
}

/// Adds the merge driver, the refspec and perhaps the hooks. Returns whether `git push` now carries
/// the beads.
pub fn wire(tracker: &Tracker, with_hooks: bool) -> Result<bool> {
    tracker.require_writable()?;
    if tracker.mode() == Mode::Stealth {
        return Ok(false);
    }
    wiring::register_merge_driver(tracker.repo())?;
    if let Some(remote) = &sync_session::remote(tracker, None)? {
        remote.add_refspec()?;
    }
    if !with_hooks {
        return Ok(false);
    }
    Ok(install_hooks(tracker, Consent::Implied)?
        .iter()
        .all(|status| status.installed))
}

pub fn exports_on_commit(tracker: &Tracker) -> bool {
    let asked = tracker
        .repo()
        .config("beads.exportAuto")
        .and_then(|value| read_switch(&value));
    // An export in a commit would carry private beads to the project's remote.
    asked == Some(true) && tracker.mode() == Mode::Shared
}

fn wanted_hooks(tracker: &Tracker) -> Vec<Hook> {
    let usual = if tracker.mode() == Mode::Stealth {
        &[]
    } else {
        HOOKS
    };
    usual
        .iter()
        .copied()
        .chain(exports_on_commit(tracker).then_some(EXPORT_HOOK))
        .collect()
}

pub fn install_hooks(tracker: &Tracker, consent: Consent) -> Result<Vec<Status>> {
    tracker.require_writable()?;
    if tracker.mode() == Mode::Stealth {
        return Code::Refused.fail(
            "this clone is in stealth mode, and has no hooks",
            Hint::Publish,
        );
    }
    let statuses = Hooks::of(tracker.repo())?.install(&wanted_hooks(tracker), consent)?;
    for advice in statuses.iter().filter_map(|status| status.advice.clone()) {
        tracker.note(advice);
    }
    Ok(statuses)
}

pub fn uninstall_hooks(tracker: &Tracker) -> Result<Vec<PathBuf>> {
    remove_hooks(tracker, Consent::Forced)
}

pub fn remove_hooks(tracker: &Tracker, consent: Consent) -> Result<Vec<PathBuf>> {
    tracker.require_writable()?;
    Hooks::of(tracker.repo())?.uninstall(&[HOOKS, &[EXPORT_HOOK]].concat(), consent)
}

pub fn hook_statuses(tracker: &Tracker) -> Result<Vec<Status>> {
    let hooks = Hooks::of(tracker.repo())?;
    Ok(wanted_hooks(tracker)
        .iter()
        .map(|hook| hooks.status(*hook))
        .collect())
}
