//! What of bd is still in a project after its beads have moved, and taking out the parts that would
//! go on steering agents and git to it.

use std::path::PathBuf;

use anyhow::Result;

use super::setup;
use crate::jsonl::bd_folder::BdFolder;
use crate::remote::bd_hooks;
use crate::remote::hooks::{Consent, Hooks};
use crate::tracker::engine::Tracker;
use crate::tracker::sync::clone_setup;

#[derive(Default)]
pub struct Remains {
    /// Agents' files with bd's instructions or hook entries.
    pub agent_files: Vec<PathBuf>,
    pub git_hooks: Vec<PathBuf>,
    pub databases: Vec<PathBuf>,
}

pub fn find(tracker: &Tracker) -> Result<Remains> {
    let Some(top) = tracker.repo().work_dir() else {
        return Ok(Remains::default());
    };
    Ok(Remains {
        agent_files: setup::all_leftovers(&top)
            .into_iter()
            .map(|file| file.path)
            .collect(),
        git_hooks: bd_hooks::find(&Hooks::of(tracker.repo())?),
        databases: BdFolder::at(&top).databases(),
    })
}

/// Takes out bd's hook entries and instruction blocks. With `add_own`, our git hooks take the place
/// of bd's. Returns the files that changed.
pub fn remove(tracker: &Tracker, add_own: bool) -> Result<Vec<PathBuf>> {
    tracker.require_writable()?;
    let mut changed = bd_hooks::remove(&Hooks::of(tracker.repo())?)?;
    if add_own && !changed.is_empty() {
        clone_setup::install_hooks(tracker, Consent::Asked)?;
    }
    for file in tracker
        .repo()
        .work_dir()
        .iter()
        .flat_map(|top| setup::all_leftovers(top))
    {
        file.apply()?;
        changed.push(file.path);
    }
    Ok(changed)
}
