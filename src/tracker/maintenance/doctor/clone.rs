//! The checks of a clone: its stores, its files and its ties to git.

use std::collections::HashSet;
use std::fs;

use anyhow::Result;

use super::Faults;
use crate::cache::Cache;
use crate::external::platform;
use crate::model::{Code, counted};
use crate::remote::wiring;
use crate::store::{Mode, ObjectId, Side};
use crate::tracker::engine::Tracker;
use crate::tracker::maintenance::recovery;
use crate::tracker::sync::{clone_setup, merging, sync_session, syncing};

pub(super) fn old_locks(tracker: &Tracker) -> Faults {
    let mut locks = Vec::new();
    for store in tracker.stores.existing()? {
        locks.extend(store.repo.old_locks());
    }
    locks.dedup();
    Ok(locks
        .iter()
        .map(|path| format!("{} is in the way", path.display()))
        .collect())
}

pub(super) fn clear_own_locks(tracker: &Tracker) -> Result<String> {
    let (_writing, mut removed) = (tracker.local().lock(tracker.session.lock_timeout)?, 0);
    for store in tracker.stores.existing()? {
        removed += usize::from(store.repo.clear_own_lock(store.reference)?);
    }
    Ok(format!("removed {}", counted(removed, "lock")))
}

pub(super) fn read_only(tracker: &Tracker) -> Faults {
    let directory = tracker.repo().common_dir();
    let fault = (!platform::is_writable(directory))
        .then(|| format!("{} is read-only", directory.display()));
    Ok(fault.into_iter().collect())
}

pub(super) fn unwritable_files(tracker: &Tracker) -> Faults {
    if !read_only(tracker)?.is_empty() {
        return Ok(Vec::new());
    }
    let (cache, local) = (tracker.stores.cache_folder(), tracker.local());
    let indexes = fs::read_dir(&cache)
        .into_iter()
        .flatten()
        .flatten()
        .map(|file| file.path());
    let mut paths: Vec<_> = indexes
        .chain([cache.clone()])
        .chain(["", "write", "sync", "building"].map(|name| local.path(name)))
        .collect();
    paths.retain(|path| path.exists() && !platform::is_writable(path));
    for store in tracker.stores.existing()? {
        paths.extend(store.repo.unwritable_paths());
    }
    paths.sort();
    paths.dedup();
    Ok(paths
        .iter()
        .map(|path| format!("you may not write {}", path.display()))
        .collect())
}

/// The commits at which the tracker's ref has stood and that its history lacks now, newest first.
fn dropped_commits(tracker: &Tracker) -> Result<Vec<(ObjectId, String)>> {
    let store = tracker.stores.shared();
    // The reflog is read first, so that a write beside us cannot look dropped.
    let mut entries = store.repo.reflog(store.reference);
    let (objects, Some(tip)) = (store.repo.objects(), store.tip()?) else {
        return Ok(Vec::new());
    };
    let mut held = HashSet::new();
    for step in store.repo.walk(Some(tip), &|_| false) {
        held.insert(step?.0);
    }
    let squashed = objects.squashed(tip)?;
    entries.retain(|(id, _)| {
        held.insert(*id) && !squashed.contains(*id) && objects.looks_like_tracker(*id)
    });
    Ok(entries)
}

pub(super) fn dropped_changes(tracker: &Tracker) -> Faults {
    let objects = tracker.home_repo().objects();
    let mut faults = Vec::new();
    for (id, _) in dropped_commits(tracker)? {
        let message = objects.commit(id)?.message;
        faults.push(format!(
            "the ref has gone back past `{}`",
            message.lines().next().unwrap_or_default()
        ));
    }
    Ok(faults)
}

pub(super) fn merge_dropped(tracker: &Tracker) -> Result<String> {
    let dropped = dropped_commits(tracker)?;
    for (id, _) in &dropped {
        merging::merge_commit(tracker, *id)?;
    }
    Ok(format!(
        "merged {} back in",
        counted(dropped.len(), "change")
    ))
}

pub(super) fn damaged_stores(tracker: &Tracker) -> Faults {
    let fault = |side| match recovery::verify_store(tracker, side) {
        Err(error) if Code::of(&error) == Code::NewerFormat => Some(Err(error)),
        checked => checked.err().map(|error| Ok(format!("{error:#}"))),
    };
    Side::BOTH.into_iter().filter_map(fault).collect()
}

pub(super) fn recover(tracker: &Tracker) -> Result<String> {
    let damaged = Side::BOTH
        .into_iter()
        .filter(|side| recovery::verify_store(tracker, *side).is_err());
    Ok(damaged
        .map(|side| recovery::recover(tracker, side))
        .collect::<Result<Vec<_>>>()?
        .join("; "))
}

pub(super) fn stale_cache(tracker: &Tracker) -> Faults {
    let agrees = tracker.read(|view| {
        let fresh = Cache::in_memory()?;
        fresh.catch_up(&tracker.stores, view.tips, &tracker.session.progress)?;
        Ok(view.cache.fingerprint().ok() == Some(fresh.fingerprint()?))
    })?;
    Ok((!agrees)
        .then(|| "the cache disagrees with the records".into())
        .into_iter()
        .collect())
}

pub(super) fn rebuild(tracker: &Tracker) -> Result<String> {
    tracker
        .rebuild(&tracker.stores.local.lock(tracker.session.lock_timeout)?)
        .map(|_| "rebuilt it".into())
}

pub(super) fn missing_hooks(tracker: &Tracker) -> Faults {
    let faulty = clone_setup::hook_statuses(tracker)?
        .into_iter()
        .filter(|status| !status.installed || status.outdated);
    Ok(faulty
        .map(|status| {
            format!(
                "{} is {}",
                status.hook.name,
                if status.installed {
                    "out of date"
                } else {
                    "missing"
                }
            )
        })
        .collect())
}

pub(super) fn wire(tracker: &Tracker) -> Result<String> {
    clone_setup::wire(tracker, true).map(|done| {
        if done {
            "installed them"
        } else {
            "could not install them all"
        }
        .into()
    })
}

pub(super) fn missing_refspec(tracker: &Tracker) -> Faults {
    let lacking = sync_session::remote(tracker, None)?
        .filter(|remote| !remote.has_refspec_now().is_ok_and(|has| has));
    let driver = (tracker.mode() != Mode::Stealth && !wiring::is_wired(tracker.repo()))
        .then(|| "the merge driver is not registered".to_owned());
    Ok(lacking
        .map(|remote| format!("git fetch leaves out the beads of {}", remote.label()))
        .into_iter()
        .chain(driver)
        .collect())
}

pub(super) fn add_refspec(tracker: &Tracker) -> Result<String> {
    clone_setup::wire(tracker, false).map(|_| "added it".into())
}

pub(super) fn unpushed(tracker: &Tracker) -> Faults {
    let ahead = syncing::distance(tracker, None, false)?.filter(|distance| distance.ahead > 0);
    Ok(ahead
        .map(|distance| {
            format!(
                "{} lacks {}",
                distance.remote,
                counted(distance.ahead, "commit")
            )
        })
        .into_iter()
        .collect())
}
