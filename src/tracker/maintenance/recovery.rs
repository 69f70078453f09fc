//! Getting a sound tracker back when its tip cannot be read.

use anyhow::Result;

use crate::cache::Cache;
use crate::merge;
use crate::model::{Code, counted};
use crate::store::layout::FileId;
use crate::store::{ObjectId, Side, Tips};
use crate::tracker::engine::Tracker;
use crate::tracker::engine::message::ChangeKind;
use crate::tracker::sync::{merging, sync_session};

/// How far back in the reflog a sound state is looked for.
const DEEPEST: usize = 500;

/// Reads the whole of a store at a commit, and checks that its history is all there.
fn verify(tracker: &Tracker, side: Side, tip: ObjectId) -> Result<()> {
    tracker.stores.make(side)?.repo.check_connected(tip)?;
    let mut tips = Tips::default();
    tips.set(side, tip);
    Cache::in_memory()?.catch_up(&tracker.stores, tips, &tracker.session.progress)
}

pub fn verify_store(tracker: &Tracker, side: Side) -> Result<()> {
    let Some(store) = tracker.stores.get(side)? else {
        return Ok(());
    };
    match store.tip()? {
        Some(tip) => verify(tracker, side, tip),
        None if store.repo.reflog(store.reference).is_empty() => Ok(()),
        None => anyhow::bail!("{} is gone, though it has a reflog", store.reference),
    }
}

/// Repairs a store from the remote's objects, or goes back to the last sound state and adds what
/// the cache still holds. Returns what was done and what was lost, in words.
pub fn recover(tracker: &Tracker, side: Side) -> Result<String> {
    let store = tracker.stores.make(side)?;
    let (repo, damaged, reflog) = (
        store.repo,
        store.tip().ok().flatten(),
        store.repo.reflog(store.reference),
    );
    let last = damaged.or(reflog.first().map(|(id, _)| *id));
    let cache = Cache::open(&Cache::path(&tracker.stores))
        .filter(|cache| cache.begin_read().is_ok_and(|had| had.get(side) == last));
    let copies = cache.and_then(|cache| cache.all_files(side).ok());
    repo.set_aside_corrupt_objects(&tracker.stores.local.path("corrupt"))?;
    let is_sound = |id: ObjectId| verify(tracker, side, id).is_ok();
    let remote = sync_session::remote(tracker, None)?
        .filter(|_| side == Side::Shared && tracker.is_online());
    let fetched = remote.as_ref().and_then(|remote| {
        let fetched = remote.refetch(sync_session::timeouts(tracker, true), &is_sound);
        fetched
            .inspect_err(|error| tracker.note(format!("{error:#}")))
            .ok()
            .flatten()
            .filter(|tip| is_sound(*tip))
    });
    if damaged.is_some_and(is_sound) {
        return Ok("fetched the damaged objects again; nothing was dropped".into());
    }
    let position = reflog
        .iter()
        .take(DEEPEST)
        .position(|(id, _)| is_sound(*id));
    let sound = position.map(|at| reflog[at].0).or(fetched);
    if sound.is_none() && copies.is_none() {
        return Code::Damaged.fail(
            "neither the reflog, the cache nor a remote has a sound copy of the tracker",
            format!(
                "Run `git update-ref -d {}`, then `git bd backup restore FILE` or `git bd init`.",
                store.reference
            ),
        );
    }
    let lock = tracker.stores.local.lock(tracker.session.lock_timeout)?;
    if sound.is_none() {
        repo.delete_ref(store.reference)?;
    } else if damaged.is_none() {
        repo.remove_ref_file(store.reference);
    }
    if let Some(sound) = sound {
        repo.move_ref(
            store.reference,
            store.tip()?,
            sound,
            &tracker.signature(tracker.now()),
            Some("recover"),
        )?;
    }
    let unsound = &reflog[..position.unwrap_or(reflog.len())];
    repo.drop_from_reflog(
        store.reference,
        &unsound.iter().map(|(id, _)| *id).chain(damaged).collect(),
    )?;
    tracker.rebuild(&lock).map(|_| drop(lock))?;
    tracker.transact(|mut tx| {
        for (file, body) in copies
            .iter()
            .flatten()
            .filter(|(file, _)| *file != FileId::format())
        {
            let current = tx.cache.file(side, file)?;
            let (Ok(copy), false) = (file.parse(body), current.as_ref() == Some(body)) else {
                continue;
            };
            // Only a state from our own reflog is known to be older than the copies.
            let newer = current
                .filter(|_| position.is_none())
                .and_then(|bytes| file.parse(&bytes).ok());
            let record = newer.map_or(copy.clone(), |theirs| {
                merge::merge(None, &copy, &theirs).record
            });
            tx.exempt(|tx| tx.put_bytes(side, file, Some(record.to_bytes())))?;
        }
        tx.message
            .describe_as(ChangeKind::Recovery, "from the cache");
        Ok(tx.commit()?.then_some(()))
    })?;
    fetched
        .map(|tip| merging::merge_commit(tracker, tip))
        .transpose()?;
    let lost = unsound.iter().filter(|(id, _)| {
        fetched.is_none_or(|tip| !repo.is_ancestor(*id, tip).unwrap_or_default())
    });
    let lost: Vec<&str> = lost.map(|(_, why)| why.as_str()).collect();
    let source = if position.is_some() {
        "the reflog"
    } else {
        "the remote"
    };
    let listed = format!(
        "{} ({}{})",
        counted(lost.len(), "change"),
        lost[..lost.len().min(20)].join("; "),
        if lost.len() > 20 { "; …" } else { "" }
    );
    Ok(match (lost.is_empty(), copies.is_some()) {
        (_, true) if sound.is_none() => {
            "recovered the beads from the cache; this dropped their history".into()
        }
        (true, true) if reflog.is_empty() => {
            format!(
                "recovered from {source} and the cache; this dropped only the commits that were not pushed"
            )
        }
        (true, false) if reflog.is_empty() => {
            format!("recovered from {source}; any change that was not pushed is lost")
        }
        (true, _) => format!("recovered from {source}; nothing was dropped"),
        (false, true) => format!(
            "recovered from {source}; the cache kept the effect of {listed}, so only their commits were dropped"
        ),
        (false, false) => format!("recovered from {source}; this dropped {listed}"),
    })
}
