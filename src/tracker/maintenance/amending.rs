//! Writing again the commits that the remote lacks, so that a host's policy accepts them: with git's
//! present identity and signature, and without a leaked text.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Context, Result};

use crate::model::redaction::{self, REDACTED};
use crate::model::{Code, Hint, excerpt};
use crate::store::layout::{self, FileId};
use crate::store::{
    Commit, Committer, Content, Edit, NewCommit, ObjectId, Objects, Side, Signature,
};
use crate::tracker::engine::Tracker;
use crate::tracker::engine::message::{short_id, undone_commit};
use crate::tracker::sync::base_records::read_record;
use crate::tracker::sync::{outbox, sync_session};

/// A shorter text could be part of a status, a date or an id.
const SHORTEST_TEXT: usize = 8;

#[derive(Default, serde::Serialize)]
pub struct Amended {
    pub unpushed: usize,
    /// In a dry run, the most that it could be.
    pub rewritten: usize,
    /// How many records held the text.
    pub redacted: usize,
}

pub fn amend(tracker: &Tracker, texts: &[String]) -> Result<Amended> {
    for text in texts {
        if text.chars().count() < SHORTEST_TEXT || REDACTED.contains(text.as_str()) {
            return Code::InvalidInput.fail(
                format!("the text to remove needs at least {SHORTEST_TEXT} characters"),
                "Give all of it, with some of what stands around it if need be.",
            );
        }
    }
    tracker.prepare()?;
    tracker.require_writable()?;
    for text in texts {
        for file in outbox::writing::holding(tracker, text)? {
            tracker.note(format!(
                "{} holds that text too: remove the file from your commits before you push them, then run `git bd sync --outbox` if you still need one",
                file.display()
            ));
        }
    }
    let texts: &[String] = &texts
        .iter()
        .flat_map(|text| redaction::spellings(text))
        .collect::<Vec<_>>();
    // Only the remote can say what it lacks, and nothing may be pushed from here meanwhile.
    let remote = sync_session::remote(tracker, None)?;
    let timeouts = sync_session::timeouts(tracker, true);
    if remote.is_some() && !tracker.is_online() {
        return Code::Unreachable.fail(
            "only the remote can say which commits are unpushed, and sandbox mode or beads.noPush forbids asking",
            Hint::AllowRemote,
        );
    }
    let mut session = remote
        .map(|remote| sync_session::start(tracker, remote, timeouts))
        .transpose()?;
    let published = match &mut session {
        Some(session) if tracker.session.dry_run => session.remote.peek(timeouts)?,
        Some(session) => session.pull().map(|()| session.fetched.flatten())?,
        None => None,
    };

    let store = tracker.stores.shared();
    let _writing = tracker.local().lock(tracker.session.lock_timeout)?;
    let tip = store.tip()?.context("there is no tracker")?;
    let mut rewrite = Rewrite {
        tracker,
        objects: store.repo.objects(),
        committer: tracker.committer(Side::Shared),
        texts,
        new: HashMap::new(),
        leaks: HashMap::new(),
    };
    // What came from another remote or clone, or went there, is not ours to rewrite either.
    let mut elsewhere = Vec::from_iter(published);
    for name in store.repo.refs_below("refs/beads")? {
        if name != store.reference {
            elsewhere.extend(store.repo.read_ref(&name)?);
        }
    }
    let unpushed = store.repo.commits_in_order(tip, &elsewhere)?;
    for (done, &id) in unpushed.iter().enumerate() {
        (tracker.session.progress)("Rewriting history", done + 1, unpushed.len());
        rewrite.commit(id)?;
    }
    let replaced: HashSet<ObjectId> = (rewrite.new.iter())
        .filter(|(old, new)| old != new)
        .map(|(old, _)| *old)
        .collect();
    if tracker.session.writes() && replaced.contains(&tip) {
        let who = tracker.signature(tracker.now());
        if !store.repo.move_ref(
            store.reference,
            Some(tip),
            rewrite.new[&tip],
            &who,
            Some("amend"),
        )? {
            return Code::Locked.fail(
                "another program moved the tracker's ref meanwhile",
                "Run the command again.",
            );
        }
        store.repo.forget_in_reflog(store.reference, &replaced)?;
    }
    Ok(Amended {
        unpushed: unpushed.len(),
        rewritten: if tracker.session.dry_run {
            unpushed.len()
        } else {
            replaced.len()
        },
        redacted: rewrite
            .leaks
            .values()
            .flatten()
            .collect::<BTreeSet<_>>()
            .len(),
    })
}

struct Rewrite<'a> {
    tracker: &'a Tracker,
    objects: Objects,
    committer: Committer,
    texts: &'a [String],
    /// What has become of each commit so far.
    new: HashMap<ObjectId, ObjectId>,
    /// The files of each that hold a text.
    leaks: HashMap<ObjectId, BTreeSet<FileId>>,
}

impl Rewrite<'_> {
    fn commit(&mut self, id: ObjectId) -> Result<()> {
        let old = self.objects.commit(id)?;
        let edits = self.redactions(id, &old)?;
        if self.tracker.session.dry_run {
            return Ok(());
        }
        let author = Signature {
            email: self.tracker.signature(old.author.time).email,
            ..old.author.clone()
        };
        let new = self.tracker.home_repo().write_commit(NewCommit {
            base: Some(old.tree),
            parents: old
                .parents
                .iter()
                .map(|id| *self.new.get(id).unwrap_or(id))
                .collect(),
            edits,
            author: &author,
            committer: &self.committer,
            message: self.message(&old).trim_end(),
        })?;
        self.new.insert(id, new);
        Ok(())
    }

    /// The edits that take the texts out of the files which unpushed commits have changed so far.
    fn redactions(&mut self, id: ObjectId, commit: &Commit) -> Result<Vec<Edit>> {
        if self.texts.is_empty() {
            return Ok(Vec::new());
        }
        let mut suspects = self.changed_files(commit)?;
        suspects.extend(
            commit
                .parents
                .iter()
                .filter_map(|id| self.leaks.get(id))
                .flatten()
                .cloned(),
        );
        let (mut removals, mut edits, mut leaks) = (Vec::new(), Vec::new(), BTreeSet::new());
        for file in suspects {
            let entry = self.objects.entry(Some(commit.tree), &file.path())?;
            let Some(mut record) = read_record(&self.objects, &file, entry)? else {
                continue;
            };
            for text in self.texts {
                if let Some(redacted) = redaction::redact(&record, text)? {
                    record = redacted;
                    leaks.insert(file.clone());
                }
            }
            if leaks.contains(&file) {
                let bytes = record.to_bytes();
                let target = file.for_contents(&bytes).map_err(|error| {
                    Code::InvalidInput.error(
                        format!(
                            "without that text, {} would be no record: {error:#}",
                            file.path()
                        ),
                        "Give only the text that leaked.",
                    )
                })?;
                removals.push(Edit {
                    path: file.path().into(),
                    content: Content::Removed,
                });
                edits.push(Edit {
                    path: target.path().into(),
                    content: Content::Bytes(bytes.into()),
                });
            }
        }
        self.leaks.insert(id, leaks);
        removals.retain(|removal| !edits.iter().any(|edit| edit.path == removal.path));
        Ok([removals, edits].concat())
    }

    /// The files in which a commit differs from each of its parents.
    fn changed_files(&self, commit: &Commit) -> Result<BTreeSet<FileId>> {
        let against = |parent: Option<&ObjectId>| -> Result<BTreeSet<FileId>> {
            let trees = [self.objects.tree_of(parent.copied())?, Some(commit.tree)];
            let differences = self.objects.diff(b"", trees, &layout::holds_records)?;
            Ok(differences
                .iter()
                .filter_map(|one| FileId::at(&one.path))
                .collect())
        };
        let mut files = against(commit.parents.first())?;
        for parent in commit.parents.iter().skip(1) {
            files = &files & &against(Some(parent))?;
        }
        Ok(files)
    }

    fn message(&self, commit: &Commit) -> String {
        let mut message = commit.message.clone();
        for text in self.texts {
            message = message.replace(text, REDACTED);
            // A long title is cut short in a message, perhaps in the midst of the text.
            for length in (SHORTEST_TEXT..text.chars().count().min(100)).rev() {
                message = message.replace(&excerpt(text, length), REDACTED);
            }
        }
        // An undo names the commit that it took back.
        let undone = undone_commit(&commit.message);
        match undone.and_then(|name| self.new.iter().find(|(old, _)| short_id(**old) == name)) {
            Some((old, new)) => message.replace(&short_id(*old), &short_id(*new)),
            None => message,
        }
    }
}
