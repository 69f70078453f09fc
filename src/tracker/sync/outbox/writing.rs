//! Writing what the remote lacks into an outbox, and removing the outboxes that it has taken in.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::file::{self, FOLDER, Outbox, Revision};
use crate::external::files;
use crate::merge;
use crate::model::{Bead, Code, Conflict, Hint, Record, counted, limits, redaction};
use crate::store::layout::{self, FileId};
use crate::store::{Mode, ObjectId, Side};
use crate::tracker::engine::{Tracker, View};
use crate::tracker::sync::base_records::read_record;
use crate::tracker::sync::merge_base::MergeBase;
use crate::tracker::sync::sync_session;

#[derive(Default)]
pub struct Written {
    /// From the top of the worktree, as those removed are.
    pub file: Option<PathBuf>,
    pub records: usize,
    pub removed: Vec<PathBuf>,
    /// Git would leave the file out of a plain `git add`.
    pub is_ignored: bool,
}

/// The latest state that this clone knows the remote to share with it.
fn published(view: &View<'_>) -> Result<Option<ObjectId>> {
    let theirs = sync_session::remote(view.tracker, None)?.map(|remote| remote.last_known());
    let Some((ours, theirs)) = view.tips.shared.zip(theirs.transpose()?.flatten()) else {
        return Ok(None);
    };
    Ok(MergeBase::of(view.tracker.home_repo(), ours, theirs)?
        .bases
        .first()
        .copied())
}

/// The outboxes that are sure to travel, or have.
fn on_their_way(tracker: &Tracker) -> Result<Vec<Outbox>> {
    let mut commits = file::default_branch(tracker)?;
    commits.extend(tracker.repo().find_commit("HEAD")?);
    file::committed(tracker, &commits)
}

/// Two merges of the same edits can differ in their stamps.
fn says_the_same(one: &Record, other: &Record) -> bool {
    one.fields().eq(other.fields())
}

/// Whether a file is of a bead that is private now, or must not be shown.
fn is_private(view: &View<'_>, file: &FileId, record: &Record) -> Result<bool> {
    let subject = match file.folder.as_str() {
        layout::CONFLICTS => FileId::at(
            Conflict {
                record: record.clone(),
            }
            .path()
            .as_bytes(),
        ),
        _ => Some(file.clone()),
    };
    let Some(key) = subject.and_then(|file| file.key()) else {
        return Ok(false);
    };
    let shared = view.cache.record(Side::Shared, &FileId::bead(key))?;
    Ok(view
        .cache
        .file(Side::Private, &FileId::bead(key))?
        .is_some()
        || shared.is_some_and(|record| Bead::from_record(key, false, record).wants_privacy()))
}

/// The records that neither the remote nor `earlier` outboxes have as this clone has them. The base
/// of each is what another clone will hold once it has merged those.
fn unsent(view: &View<'_>, earlier: &[Outbox]) -> Result<BTreeMap<FileId, Revision>> {
    let (objects, published) = (view.tracker.home_repo().objects(), published(view)?);
    let mut unmerged = Vec::new();
    for outbox in earlier {
        if !outbox.is_merged_in(&objects, published)? {
            unmerged.push(outbox);
        }
    }
    let trees = [
        objects.tree_of(published)?,
        objects.tree_of(view.tips.shared)?,
    ];
    let differences = objects.diff(b"", trees, &layout::holds_records)?;
    let mut files: Vec<FileId> = differences
        .iter()
        .filter_map(|one| FileId::at(&one.path))
        .collect();
    files.extend(
        unmerged
            .iter()
            .flat_map(|outbox| outbox.changes.keys().cloned()),
    );
    let mut changes = BTreeMap::new();
    for file in files.into_iter().filter(file::may_travel) {
        let Some(record) = view.cache.record(Side::Shared, &file)? else {
            continue;
        };
        let mut base = read_record(&objects, &file, objects.entry(trees[0], &file.path())?)?;
        for outbox in &unmerged {
            // Someone else's outbox on this branch is not among this clone's changes until it is merged.
            let is_here = outbox.clone == view.tracker.holder()?.clone
                || outbox.is_merged_in(&objects, view.tips.shared)?;
            if let Some(sent) = outbox.changes.get(&file).filter(|_| is_here) {
                base = Some(match &base {
                    Some(old) => merge::merge(sent.base.as_ref(), old, &sent.record).record,
                    None => sent.record.clone(),
                });
            }
        }
        if !base
            .as_ref()
            .is_some_and(|base| says_the_same(base, &record))
            && !is_private(view, &file, &record)?
        {
            changes.insert(file, Revision { base, record });
        }
    }
    Ok(changes)
}

/// Fails if the remote has refused this clone's changes, and some are in no committed outbox.
pub fn require_sent(tracker: &Tracker) -> Result<()> {
    let Some(refusal) = sync_session::last_refusal(tracker)? else {
        return Ok(());
    };
    if tracker.mode() != Mode::Shared || tracker.repo().work_dir().is_none() {
        return Ok(());
    }
    let earlier = on_their_way(tracker)?;
    match tracker.read(|view| Ok(unsent(view, &earlier)?.len()))? {
        0 => Ok(()),
        count => Code::Rejected.fail(
            format!(
                "changes to {} exist only in this clone, because {refusal}",
                counted(count, "record")
            ),
            format!("Run `git bd sync --outbox`, then commit {FOLDER} and push it with your code. If the host objects to a text, take that out with `git bd amend` instead."),
        ),
    }
}

/// Records that an agent is being told to send the tracker as it is now. Returns whether that is news.
pub fn note_reminder(tracker: &Tracker) -> Result<bool> {
    const REMINDED: &str = "reminded.json";
    let tip = tracker.tips()?.shared.map(|tip| tip.to_string());
    let is_news = tracker.local().load_or_default::<Option<String>>(REMINDED) != tip;
    tracker.save_state(REMINDED, &tip)?;
    Ok(is_news && tracker.session.writes())
}

/// The outboxes in this worktree that hold a text.
pub fn holding(tracker: &Tracker, text: &str) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for (name, outbox) in tracker
        .repo()
        .work_dir()
        .iter()
        .flat_map(|top| in_worktree(top))
    {
        for revision in outbox.changes.values() {
            if redaction::redact(&revision.record, text)?.is_some() && !found.contains(&name) {
                found.push(name.clone());
            }
        }
    }
    Ok(found)
}

/// Writes this clone's outbox, in place of any of its own that is not committed yet.
pub fn write(tracker: &Tracker) -> Result<Written> {
    tracker.require_writable()?;
    let top = worktree_for_outbox(tracker)?;
    let earlier = on_their_way(tracker)?;
    let holder = tracker.holder()?;
    let (outbox, published) = tracker.read(|view| {
        let outbox = Outbox {
            sequence: earlier
                .iter()
                .map(|one| one.sequence)
                .max()
                .unwrap_or(0)
                .saturating_add(1),
            actor: holder.actor.clone(),
            clone: holder.clone.clone(),
            commit: view.tips.shared.context("there is no tracker")?.to_string(),
            changes: unsent(view, &earlier)?,
        };
        Ok((outbox, published(view)?))
    })?;
    let mut written = Written {
        records: outbox.changes.len(),
        ..Written::default()
    };
    if written.records > 0 {
        let (name, text) = (
            format!("{FOLDER}/{}.json", outbox.identity()),
            outbox.to_text()?,
        );
        if text.len() > limits::RECORD_BYTES {
            return Code::LimitExceeded.fail(
                "the outbox would be larger than the limit of 64 MiB",
                "Take the changes to a machine that can push, with `git bd backup FILE`.",
            );
        }
        if tracker.session.writes() {
            fs::create_dir_all(top.join(FOLDER))
                .with_context(|| format!("cannot create {FOLDER}"))?;
            files::replace(&top.join(&name), text.as_bytes())?;
        }
        written.is_ignored = tracker
            .repo()
            .git()
            .attempt(&["check-ignore", "--quiet", "--", &name])?
            .succeeded();
        written.file = Some(name.into());
    }
    for (name, old) in in_worktree(&top) {
        let is_draft = old.clone == holder.clone
            && !earlier.iter().any(|one| one.identity() == old.identity());
        let is_spent = is_draft || old.is_merged_in(&tracker.home_repo().objects(), published)?;
        if is_spent && written.file.as_ref() != Some(&name) {
            if tracker.session.writes() {
                fs::remove_file(top.join(&name))
                    .with_context(|| format!("cannot remove {}", name.display()))?;
            }
            written.removed.push(name);
        }
    }
    written.removed.sort();
    Ok(written)
}

fn worktree_for_outbox(tracker: &Tracker) -> Result<PathBuf> {
    if tracker.mode() != Mode::Shared {
        return Code::Refused.fail(
            "an outbox would put this clone's own beads into the project",
            Hint::Publish,
        );
    }
    let Some(top) = tracker.repo().work_dir() else {
        return Code::Refused.fail(
            "a bare repository has no place for an outbox",
            "Run this in a worktree.",
        );
    };
    // A checkout can hold links, and we write through none.
    if let Some(link) = Path::new(FOLDER)
        .ancestors()
        .take(2)
        .find(|path| top.join(path).is_symlink())
    {
        return Code::Refused.fail(format!("{} is a link", link.display()), "Make it a folder.");
    }
    Ok(top)
}

/// A file that is no outbox is left alone.
fn in_worktree(top: &Path) -> Vec<(PathBuf, Outbox)> {
    let entries = fs::read_dir(top.join(FOLDER))
        .into_iter()
        .flatten()
        .flatten();
    let read = |entry: fs::DirEntry| {
        entry.file_type().ok().filter(fs::FileType::is_file)?;
        let outbox = Outbox::parse(&fs::read(entry.path()).ok()?).ok()?;
        Some((Path::new(FOLDER).join(entry.file_name()), outbox))
    };
    entries.filter_map(read).collect()
}
