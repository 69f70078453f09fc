//! Leaving a repository as it was before git-bd.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::beads_folder;
use crate::model::Code;
use crate::remote::wiring;
use crate::tracker::engine::Tracker;
use crate::tracker::peers::following;
use crate::tracker::sync::clone_setup;

/// Removes the hooks, the configuration and the cache, and with `data` every bead in this clone.
pub fn uninstall(tracker: &Tracker, data: bool) -> Result<Vec<PathBuf>> {
    let mut worktrees = fs::read_dir(tracker.stores.local.path("worktrees"))
        .into_iter()
        .flatten()
        .flatten();
    if let Some(worktree) = worktrees.find(|entry| data && entry.path().is_dir()) {
        return Code::Refused.fail(
            format!(
                "the runner's worktree {} may hold code that is not committed",
                worktree.path().display()
            ),
            "Run `git worktree remove` on it first.",
        );
    }
    let hooks = clone_setup::uninstall_hooks(tracker)?;
    beads_folder::remove(tracker)?;
    if !data {
        following::remove_peers(tracker);
    }
    let lock = tracker.stores.local.lock(tracker.session.lock_timeout)?;
    wiring::remove_all(tracker.repo(), data)?;
    drop(lock);
    for folder in tracker
        .stores
        .own_folders(data)
        .iter()
        .filter(|folder| folder.exists())
    {
        fs::remove_dir_all(folder)?;
    }
    Ok(hooks)
}
