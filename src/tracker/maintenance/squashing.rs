//! Dropping old history. The new history has a higher epoch, and lists the commits that it stands
//! for.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::backups;
use super::stubbing;
use crate::model::Key;
use crate::model::{Code, Hint, Time, counted};
use crate::store::layout::FileId;
use crate::store::{Commit, Difference, Objects, layout};
use crate::store::{Content, Edit, NewCommit, ObjectId, Side, Squashed};
use crate::tracker::engine::Tracker;
use crate::tracker::engine::message::{ChangeKind, Message, short_id, undone_commit};
use crate::tracker::history::timeline::Timeline;
use crate::tracker::sync::{merging, sync_session};

#[derive(Clone, Copy, Default, serde::Serialize)]
pub struct Squash {
    pub commits_before: usize,
    pub commits_after: usize,
    pub old_squashed: usize,
    pub recent_kept: usize,
    /// How many pruned beads lose their text.
    pub stubs: usize,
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
        if tracker.stores.shared().repo.is_shallow()? {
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

/// A history, divided into what a squash keeps and what it drops.
struct Plan {
    tip: ObjectId,
    commits: HashMap<ObjectId, Commit>,
    timeline: Timeline,
    latest: Time,
    /// The recent commits and the old ones that they build on, each after its parents. Each old one
    /// becomes a root, so every kept diff stays true.
    kept: Vec<ObjectId>,
}

impl Plan {
    fn of(tracker: &Tracker, tip: ObjectId, latest: Time) -> Result<Plan> {
        let repo = tracker.home_repo();
        let commits = repo.whole_history(tip)?;
        if repo.is_shallow()? && !tracker.session.dry_run {
            for (id, commit) in &commits {
                if repo.objects().commit(*id)?.parents != commit.parents {
                    return Code::Refused.fail(
                        "this shallow clone lacks some of the tracker's history",
                        "Run `git bd sync` first.",
                    );
                }
            }
        }
        let timeline = Timeline::from_commits(&commits, tip, tracker.now());
        let mut plan = Plan {
            tip,
            commits,
            timeline,
            latest,
            kept: Vec::new(),
        };
        let (mut seen, mut pending) = (HashSet::new(), vec![(tip, false)]);
        while let Some((id, expanded)) = pending.pop() {
            if expanded {
                plan.kept.push(id);
            } else if seen.insert(id) {
                pending.push((id, true));
                pending.extend(plan.kept_parents(id).iter().map(|parent| (*parent, false)));
            }
        }
        Ok(plan)
    }

    fn is_recent(&self, id: ObjectId) -> bool {
        self.timeline.time(id) > self.latest
    }

    fn kept_parents(&self, id: ObjectId) -> &[ObjectId] {
        if self.is_recent(id) {
            &self.commits[&id].parents
        } else {
            &[]
        }
    }

    /// The beads in which any two kept commits differ.
    fn touched(&self, objects: &Objects) -> Result<HashSet<Key>> {
        let mut keys = HashSet::new();
        for id in &self.kept {
            for parent in self.kept_parents(*id) {
                keys.extend(
                    objects.changed_keys([parent, id].map(|id| Some(self.commits[id].tree)))?,
                );
            }
        }
        Ok(keys)
    }

    /// Writes the kept commits again, with `stubs` in each, and returns the last.
    fn write_kept(&self, tracker: &Tracker, stubs: &[Edit]) -> Result<ObjectId> {
        let (repo, objects) = (tracker.home_repo(), tracker.home_repo().objects());
        let (mut new, mut new_names) = (HashMap::new(), HashMap::<String, String>::new());
        let committer = tracker.committer(Side::Shared);
        for (done, &id) in self.kept.iter().enumerate() {
            (tracker.session.progress)("Rewriting history", done + 1, self.kept.len());
            let (old, time) = (&self.commits[&id], self.timeline.time(id));
            let (author, message) = if self.is_recent(id) {
                // An undo names the commit that it took back, which has a new id now.
                let renamed =
                    undone_commit(&old.message).and_then(|undone| new_names.get_key_value(undone));
                let message = renamed.map_or(old.message.clone(), |(undone, new_name)| {
                    old.message.replace(undone, new_name)
                });
                (old.author.clone(), message)
            } else {
                (
                    tracker.signature(time),
                    squash_message(&format!("the state at {time}")),
                )
            };
            // Repeating a commit's own edits on its new parent is cheaper than making every stub
            // again.
            let (base, edits) = match self.kept_parents(id).first() {
                Some(parent) if !stubs.is_empty() => (
                    objects.commit(new[parent])?.tree,
                    edits_between(&objects, self.commits[parent].tree, old.tree)?,
                ),
                _ => (old.tree, stubs.to_vec()),
            };
            let parents = self
                .kept_parents(id)
                .iter()
                .map(|parent| new[parent])
                .collect();
            let copy = repo.write_commit(NewCommit {
                base: Some(base),
                parents,
                edits,
                author: &author,
                committer: &committer,
                message: message.trim_end(),
            })?;
            new.insert(id, copy);
            new_names.insert(short_id(id), short_id(copy));
        }
        Ok(new[&self.tip])
    }
}

fn squash_message(subject: &str) -> String {
    Message::of_kind(ChangeKind::Squash, subject).text(Side::Shared)
}

fn edits_between(objects: &Objects, old: ObjectId, new: ObjectId) -> Result<Vec<Edit>> {
    let mut differences = objects.diff(b"", [Some(old), Some(new)], &layout::holds_records)?;
    // A file must go before a directory can take its name.
    differences.sort_by_key(|difference| difference.new.is_some());
    let edit = |difference: Difference| Edit {
        path: difference.path,
        content: difference.new.map_or(Content::Removed, Content::Existing),
    };
    Ok(differences.into_iter().map(edit).collect())
}

/// Writes the new history and moves no ref. There is none in a dry run, or with nothing to gain.
fn rewritten(tracker: &Tracker, latest: Time) -> Result<(Squash, Option<ObjectId>)> {
    let (repo, objects) = (tracker.home_repo(), tracker.home_repo().objects());
    let (plan, stubs) = tracker.read(|view| {
        let plan = Plan::of(
            tracker,
            view.tips.shared.context("there is no tracker")?,
            latest,
        )?;
        let has_pruned = !view.cache.pruned_keys()?.is_empty();
        let stubs = if has_pruned {
            stubbing::stub_edits(view, &plan.touched(&objects)?)?
        } else {
            Vec::new()
        };
        Ok((plan, stubs))
    })?;
    let commits_before = plan.commits.len();
    let recent_kept = plan.kept.iter().filter(|id| plan.is_recent(**id)).count();
    let squash = Squash {
        commits_before,
        commits_after: plan.kept.len() + 1,
        old_squashed: commits_before - recent_kept,
        recent_kept,
        stubs: stubs
            .iter()
            .filter(|edit| edit.path.ends_with(layout::BEAD.as_bytes()))
            .count(),
    };
    if squash.commits_after >= commits_before && (stubs.is_empty() || squash.old_squashed == 0) {
        let unchanged = Squash {
            commits_before,
            commits_after: commits_before,
            old_squashed: 0,
            recent_kept: commits_before,
            stubs: 0,
        };
        return Ok((unchanged, None));
    }
    if tracker.session.dry_run {
        return Ok((squash, None));
    }
    let last = plan.write_kept(tracker, &stubs)?;
    let mut format = objects.format(plan.tip)?;
    format.raise_epoch(tracker.now());
    let mut dropped: Vec<ObjectId> = plan.commits.into_keys().collect();
    dropped.sort();
    let mut edits = Squashed::list(&dropped);
    edits.push(Edit {
        path: FileId::format().path().into(),
        content: Content::Bytes(format.record.to_bytes().into()),
    });
    let tip = repo.write_commit(NewCommit {
        base: Some(objects.commit(last)?.tree),
        parents: vec![last],
        edits,
        author: &tracker.signature(tracker.now()),
        committer: &tracker.committer(Side::Shared),
        message: &squash_message(&counted(squash.old_squashed, "commit")),
    })?;
    Ok((squash, Some(tip)))
}
