//! Telling bd's clients of a change, by touching a file that they watch in the `.beads` folder.

use std::fs;
use std::path::{Path, PathBuf};

use super::Tracker;
use crate::store::Mode;

pub const FOLDER: &str = ".beads";

/// bd's own `.gitignore` already lists this name.
pub const SIGNAL: &str = "last-touched";

pub fn beads_folder(tracker: &Tracker) -> PathBuf {
    tracker
        .repo()
        .work_dir()
        .unwrap_or_else(|| tracker.repo().common_dir().to_owned())
        .join(FOLDER)
}

/// Touches a file in the folder, in this worktree and the main one. No client's refresh is worth
/// failing a write.
pub fn signal_change(tracker: &Tracker) {
    let main = tracker
        .repo()
        .common_dir()
        .parent()
        .filter(|_| tracker.repo().common_dir().ends_with(".git"));
    let mut folders = vec![beads_folder(tracker)];
    folders.extend(
        main.map(|top| top.join(FOLDER))
            .filter(|folder| *folder != folders[0]),
    );
    // A checkout can hold links, and we write through none.
    for folder in folders
        .iter()
        .filter(|folder| fs::symlink_metadata(folder).is_ok_and(|found| found.is_dir()))
    {
        let signal = folder.join(SIGNAL);
        let may_add = || {
            tracker.mode() != Mode::Stealth
                && tracker
                    .repo()
                    .exclude(&[&format!("/{FOLDER}/{SIGNAL}")])
                    .is_ok()
        };
        // bd's own file has an id in it, and some projects have committed that.
        match fs::symlink_metadata(&signal) {
            Ok(found) if !found.is_file() || found.len() > 0 => touch(&signal),
            Err(_) if !may_add() => {}
            _ => drop(fs::write(signal, "")),
        }
        // Where an old bd database is left, beads-ui watches that instead.
        touch(&folder.join("beads.db"));
    }
}

fn touch(path: &Path) {
    if fs::symlink_metadata(path).is_ok_and(|found| found.is_file()) {
        let _ =
            fs::File::open(path).and_then(|file| file.set_modified(std::time::SystemTime::now()));
    }
}
