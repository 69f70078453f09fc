//! Dropping old history. The new history has a higher epoch, and lists the commits that it stands
//! for.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;

use super::backups;
use crate::model::{Code, Hint, Time, counted};
use crate::store::layout::FileId;
use crate::store::{Content, Edit, NewCommit, ObjectId, Side, Squashed};
use crate::tracker::engine::Tracker;
use crate::tracker::engine::message::{ChangeKind, Message, short_id, undone_commit};
use crate::tracker::sync::{merging, sync_session};

#[derive(Clone, Copy, Default, serde::Serialize)]
pub struct Squash {
    pub commits_before: usize,
    pub commits_after: usize,
    pub old_squashed: usize,
    pub recent_kept: usize,
}

/// [`squash_history`] after a backup, if there is something to squash. Returns the backup's path
/// too.
pub fn squash_with_backup(tracker: &Tracker, latest: Time) -> Result<(Squash, Option<PathBuf>)> {
    let mut backup = None;
    let squash = squash_history(tracker, latest, || {
        backups::back_up_before(tracker, "compact").map(|path| backup = Some(path))
    })?;
    Ok((squash, backup))
}

/// Squashes the commits made by `latest`, on the remote first if there is one. `before` runs once
/// there is something to squash, and before anything is.
pub fn squash_history(
    tracker: &Tracker,
    latest: Time,
    mut before: impl FnMut() -> Result<()>,
) -> Result<Squash> {
    tracker.prepare()?;
    tracker.require_writable()?;
    let shared = sync_session::was_synced(tracker)? && !tracker.session.dry_run;
    if shared && !tracker.is_online() {
        return Code::Unreachable.fail(
            "a squash must reach the remote, which sandbox mode or beads.noPush forbids",
            Hint::AllowRemote,
        );
    }
    let mut session = sync_session::remote(tracker, None)?
        .filter(|_| shared)
        .map(|remote| sync_session::start(tracker, remote, sync_session::timeouts(tracker, true)))
        .transpose()?;
    if let Some(session) = &mut session {
        session.pull()?;
        // The list must name every commit at which another clone can stand.
        if tracker.stores.shared().repo.is_shallow() {
            session.remote.deepen(session.timeouts)?;
        }
    }
    loop {
        let (squash, tip) = rewritten(tracker, latest)?;
        let Some(tip) = tip else { return Ok(squash) };
        before()?;
        // A push that loses a race has merged the winner, so the next attempt holds that too.
        if session
            .as_mut()
            .map_or(Ok(true), |session| session.try_push(tip))?
        {
            return merging::merge_commit(tracker, tip).map(|_| squash);
        }
    }
}

/// Writes the new history and moves no ref. There is none in a dry run, or with nothing to gain.
pub fn rewritten(tracker: &Tracker, latest: Time) -> Result<(Squash, Option<ObjectId>)> {
    let store = tracker.stores.shared();
    let (repo, objects) = (store.repo, store.repo.objects());
    let commits = repo
        .walk(store.tip()?, &|_| false)
        .collect::<Result<Vec<_>>>()?;
    let Some(&(tip, _)) = commits.first() else {
        return Ok(Default::default());
    };
    for (id, commit) in commits
        .iter()
        .filter(|_| repo.is_shallow() && !tracker.session.dry_run)
    {
        if objects.commit(*id)?.parents != commit.parents {
            return Code::Refused.fail(
                "this shallow clone lacks some of the tracker's history",
                "Run `git bd sync` first.",
            );
        }
    }
    let by_id: HashMap<_, _> = commits.iter().map(|(id, commit)| (*id, commit)).collect();
    let is_recent = |id: &ObjectId| by_id[id].recorded > latest;
    // Each old commit that a recent one builds on becomes a root with the same tree, so every kept
    // diff stays true.
    let (mut order, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![(tip, false)]);
    while let Some((id, expanded)) = pending.pop() {
        if expanded {
            order.push(id);
        } else if seen.insert(id) {
            pending.push((id, true));
            pending.extend(
                by_id[&id]
                    .parents
                    .iter()
                    .filter(|_| is_recent(&id))
                    .map(|parent| (*parent, false)),
            );
        }
    }
    let (commits_before, recent_kept) = (
        commits.len(),
        order.iter().filter(|id| is_recent(id)).count(),
    );
    if order.len() + 1 >= commits_before {
        return Ok((
            Squash {
                commits_before,
                commits_after: commits_before,
                old_squashed: 0,
                recent_kept: commits_before,
            },
            None,
        ));
    }
    let squash = Squash {
        commits_before,
        commits_after: order.len() + 1,
        old_squashed: commits_before - recent_kept,
        recent_kept,
    };
    if tracker.session.dry_run {
        return Ok((squash, None));
    }
    let (mut new, mut new_names) = (HashMap::new(), HashMap::<String, String>::new());
    let squash_message =
        |subject: String| Message::of_kind(ChangeKind::Squash, &subject).text(Side::Shared);
    for (done, id) in order.iter().enumerate() {
        (tracker.session.progress)("Rewriting history", done + 1, order.len());
        let old = by_id[id];
        let (author, message, parents) = if is_recent(id) {
            // An undo names the commit that it took back, which has a new id now.
            let renamed =
                undone_commit(&old.message).and_then(|undone| new_names.get_key_value(undone));
            let message = renamed.map_or(old.message.clone(), |(undone, new_name)| {
                old.message.replace(undone, new_name)
            });
            (
                old.author.clone(),
                message,
                old.parents.iter().map(|parent| new[parent]).collect(),
            )
        } else {
            (
                tracker.signature(old.recorded),
                squash_message(format!("the state at {}", old.recorded)),
                Vec::new(),
            )
        };
        let (author, message) = (&author, message.trim_end());
        let copy = repo.write_commit(NewCommit {
            base: Some(old.tree),
            parents,
            edits: vec![],
            author,
            message,
        })?;
        new.insert(*id, copy);
        new_names.insert(short_id(*id), short_id(copy));
    }
    let mut format = objects.format(tip)?;
    format.raise_epoch(tracker.now());
    let raised = Edit {
        path: FileId::format().path().into(),
        content: Content::Bytes(format.record.to_bytes().into()),
    };
    let edits = Squashed::list(&commits.iter().map(|(id, _)| *id).collect::<Vec<_>>())
        .into_iter()
        .chain([raised])
        .collect();
    let (author, message) = (
        &tracker.signature(tracker.now()),
        &squash_message(counted(squash.old_squashed, "commit")),
    );
    Ok((
        squash,
        Some(repo.write_commit(NewCommit {
            base: Some(by_id[&tip].tree),
            parents: vec![new[&tip]],
            edits,
            author,
            message,
        })?),
    ))
}
