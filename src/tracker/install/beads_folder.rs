//! The `.beads` folder, by which bd's clients find a project.

use std::fs;

use anyhow::Result;

use crate::external::files;
use crate::store::Mode;
use crate::tracker::engine::Tracker;
use crate::tracker::engine::watchers::{self, FOLDER, SIGNAL};

const METADATA: (&str, &str) = ("metadata.json", "{\"backend\": \"git-bd\"}\n");

pub fn exists(tracker: &Tracker) -> bool {
    watchers::beads_folder(tracker).join(METADATA.0).exists()
}

/// Adds what the clients look for, out of sight of `git status`. bd's own files are left as they
/// are.
pub fn add(tracker: &Tracker) -> Result<()> {
    tracker.require_writable()?;
    tracker.prepare()?;
    tracker.repo().exclude(&[
        &format!("/{FOLDER}/{}", METADATA.0),
        &format!("/{FOLDER}/{SIGNAL}"),
    ])?;
    // In stealth mode no write makes this file, so it is made now, when it is asked for.
    if tracker.mode() == Mode::Stealth {
        files::replace(&watchers::beads_folder(tracker).join(SIGNAL), b"")?;
    }
    if exists(tracker) {
        Ok(())
    } else {
        files::replace(
            &watchers::beads_folder(tracker).join(METADATA.0),
            METADATA.1.as_bytes(),
        )
    }
}

pub fn remove(tracker: &Tracker) -> Result<()> {
    tracker.require_writable()?;
    let folder = watchers::beads_folder(tracker);
    if files::read_if_present(&folder.join(METADATA.0))?.is_some_and(|text| text == METADATA.1) {
        fs::remove_file(folder.join(METADATA.0))?;
        // The signal may not be there, and the folder stays if it holds anything else.
        let _ = (fs::remove_file(folder.join(SIGNAL)), fs::remove_dir(folder));
    }
    Ok(())
}
