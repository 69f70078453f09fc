//! Backups as git bundles, and repacking.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::Time;
use crate::remote::wiring;
use crate::store::{Mode, ObjectId};
use crate::tracker::engine::Tracker;
use crate::tracker::sync::merging::{self, MergeStats};

const BACKUPS: &str = "backups";

const KEPT_FOR: i64 = 30 * Time::DAY;

const STAMP: &str = "%Y%m%dT%H%M%S";

/// Writes the shared store, with its history.
pub fn back_up(tracker: &Tracker, path: &Path) -> Result<()> {
    tracker.prepare()?;
    let store = tracker.stores.shared();
    store.repo.write_bundle(store.reference, path)
}

/// The backup that comes before anything is dropped. Those older than 30 days go.
pub fn back_up_before(tracker: &Tracker, verb: &str) -> Result<PathBuf> {
    tracker.require_writable()?;
    let (folder, stamp) = (tracker.stores.local.folder(BACKUPS)?, |time: Time| {
        time.utc().format(STAMP).to_string()
    });
    let tip = tracker
        .stores
        .shared()
        .tip()?
        .map(|tip| tip.to_hex_with_len(8).to_string())
        .unwrap_or_default();
    let path = folder.join(format!("{}-{verb}-{tip}.bundle", stamp(tracker.now())));
    back_up(tracker, &path)?;
    let oldest = stamp(tracker.now().plus(-KEPT_FOR));
    let expired = fs::read_dir(&folder)?
        .flatten()
        .filter(|file| file.file_name().to_string_lossy().as_ref() < oldest.as_str());
    for file in expired {
        drop(fs::remove_file(file.path()));
    }
    Ok(path)
}

/// Merges a backup in, so that nothing newer is lost. Returns its commit too.
pub fn restore(tracker: &Tracker, path: &Path) -> Result<(ObjectId, MergeStats)> {
    tracker.require_writable()?;
    let commit = tracker.stores.shared().repo.read_bundle(path)?;
    let stats = merging::merge_commit(tracker, commit)?;
    if tracker.mode() == Mode::Shared && !wiring::is_wired(tracker.repo()) {
        tracker.note("`git bd init` adds the hooks and refspec that make git push and git pull carry the beads");
    }
    Ok((commit, stats))
}

/// Has git pack the tracker's objects.
pub fn repack(tracker: &Tracker) -> Result<()> {
    tracker.require_writable()?;
    tracker
        .stores
        .shared()
        .repo
        .git()
        .run(&["gc", "--quiet"])
        .map(drop)
}
