//! Keeping the tracker in one place on its remote.
//!
//! A clone that moves it to another ref leaves word at the old one: a commit that names the new ref
//! and has no `format.json`. No push can pass that commit. This version follows it, and version
//! 1.0.0 stops and names the setting.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::merge_base::MergeBase;
use super::sync_session::SyncSession;
use crate::model::{Code, excerpt};
use crate::remote::{Pushed, REMOTE_REF_SETTING, Remote};
use crate::store::layout::FileId;
use crate::store::{Content, DATA_REF, Edit, NewCommit, ObjectId, Repo, Side};
use crate::tracker::engine::Tracker;
use crate::tracker::engine::commit::Incoming;
use crate::tracker::engine::message::{ChangeKind, Message};

/// The file in which word is left.
const WORD: &str = "moved-to";

const PLACE: &str = "place.json";

/// How many moves in a row are followed, and how many lost races a move outlasts.
const MOST_STEPS: usize = 20;

/// Where this clone knows the tracker to be.
#[derive(Default, Serialize, Deserialize)]
struct Place {
    /// None for the usual ref.
    reference: Option<String>,
    /// That ref's tip, if this clone has moved on and could leave no word there.
    left_at: Option<String>,
    /// Someone has pushed there since.
    #[serde(default)]
    is_split: bool,
}

fn record(tracker: &Tracker, reference: &str) -> Result<()> {
    let place = Place {
        reference: Some(reference.to_owned()),
        ..Place::default()
    };
    tracker.save_state(PLACE, &place)
}

/// The ref that a commit says the tracker has moved to, if it is such word.
pub fn word_in(tracker: &Tracker, commit: ObjectId) -> Result<Option<String>> {
    let objects = tracker.home_repo().objects();
    let tree = objects.tree_of(Some(commit))?;
    if objects.entry(tree, &FileId::format().path())?.is_some() {
        return Ok(None);
    }
    let word = objects.contents(objects.entry(tree, WORD)?)?;
    Ok(word.map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned()))
}

fn peek(session: &SyncSession<'_>, remote: &Remote<'_>) -> Result<Option<ObjectId>> {
    session.patiently(|| remote.peek(session.timeouts))
}

/// Goes on at the ref that word has named. Word is untrusted, so that ref must hold a tracker.
pub fn follow(session: &mut SyncSession<'_>, target: &str) -> Result<()> {
    let (tracker, mut target) = (session.tracker, target.to_owned());
    for _ in 0..MOST_STEPS {
        if !target.starts_with("refs/") || !Repo::is_valid_ref(&target) {
            break;
        }
        let Some(tip) = peek(session, &session.remote.at(&target))? else {
            break;
        };
        match word_in(tracker, tip)? {
            Some(next) => target = next,
            None if tracker.home_repo().objects().looks_like_tracker(tip) => {
                return switch_to(session, &target);
            }
            None => break,
        }
    }
    Code::Damaged.fail(
        format!(
            "{} says that the tracker has moved to {:?}, but there is none",
            session.remote.label(),
            excerpt(&target, 100)
        ),
        format!("Your beads are safe here. Ask where it is, and set git config {REMOTE_REF_SETTING} to that."),
    )
}

fn switch_to(session: &mut SyncSession<'_>, reference: &str) -> Result<()> {
    let tracker = session.tracker;
    if reference != session.remote.reference && session.is_own()? {
        session
            .remote
            .move_to(tracker.repo(), reference.to_owned())?;
        record(tracker, reference)?;
        tracker.note(format!(
            "the tracker has moved to {reference} on {}; git config {REMOTE_REF_SETTING} now says so",
            session.remote.label()
        ));
    }
    session.remote = session.remote.at(reference);
    session.pull()
}

/// For when the usual ref is missing or takes no push, so that no word can be there. Returns whether
/// the tracker was found on a branch, at which the session then goes on.
pub fn look_elsewhere(session: &mut SyncSession<'_>) -> Result<bool> {
    let (remote, transport) = (&session.remote, &session.tracker.session.transport);
    if remote.reference != DATA_REF {
        return Ok(false);
    }
    match session.patiently(|| transport.locate(remote, session.timeouts))? {
        Some(found) if found != DATA_REF => switch_to(session, &found).map(|()| true),
        _ => Ok(false),
    }
}

/// If git config names another ref than the tracker was at, takes in what is at the old one and
/// leaves word there. Returns what is wrong if others still use it, and cannot be told.
pub fn finish_move(session: &mut SyncSession<'_>) -> Result<Option<String>> {
    let tracker = session.tracker;
    notice_fetched_branch(session)?;
    let mut place: Place = tracker.local().load(PLACE)?;
    let old = session
        .remote
        .at(place.reference.as_deref().unwrap_or(DATA_REF));
    if old.reference == session.remote.reference || !session.is_own()? || !tracker.exists()? {
        return Ok(None);
    }
    let mut found = peek(session, &old)?;
    for _ in 0..MOST_STEPS {
        let Some(tip) = found else { break };
        if let Some(target) = word_in(tracker, tip)? {
            follow(session, &target)?;
            adopt_word(tracker, tip)?;
            break;
        }
        if !is_same_tracker(tracker, tip)? {
            break;
        }
        let is_as_left = place.left_at == Some(tip.to_string());
        if is_as_left && !place.is_split {
            return Ok(None);
        }
        // The tracker must be at its new place before anyone is sent there.
        publish(session, tip)?;
        let word = write_word(tracker, tip, &session.remote.reference)?;
        let verdict = session.patiently(|| old.push(word, Some(tip), session.timeouts))?;
        if let Pushed::Accepted = verdict {
            publish(session, word)?;
            tracker.note(format!(
                "left word at {} that the tracker has moved",
                old.reference
            ));
            break;
        }
        found = peek(session, &old)?;
        if found == Some(tip) {
            place.is_split |= place.left_at.replace(tip.to_string()).is_some();
            tracker.save_state(PLACE, &place)?;
            let (old, new) = (&old.reference, &session.remote.reference);
            tracker.note(format!(
                "the tracker is at {new} now, but no word could be left at {old}; if others can push there, have them run `git pull` and `git bd sync` before they claim"
            ));
            return Ok(place.is_split.then(|| {
                format!("other clones still push to {old}, where this one can leave no word that the tracker is at {new}")
            }));
        }
    }
    record(tracker, &session.remote.reference).map(|()| None)
}

/// A clone that could leave no word is found out once git has fetched its branch, under the name that
/// our hint gives it. This clone then makes the same move.
fn notice_fetched_branch(session: &mut SyncSession<'_>) -> Result<()> {
    const BRANCH: &str = "beads";
    let (tracker, remote) = (session.tracker, &session.remote);
    if remote.reference != DATA_REF || !remote.is_fetched_by_git() || !tracker.exists()? {
        return Ok(());
    }
    let repo = tracker.home_repo();
    let Some(tip) = repo.read_ref(&format!("refs/remotes/{}/{BRANCH}", remote.name))? else {
        return Ok(());
    };
    let is_moving_back = tracker
        .local()
        .load::<Place>(PLACE)?
        .reference
        .is_some_and(|old| old != DATA_REF);
    if is_moving_back || !session.is_own()? || !repo.objects().looks_like_tracker(tip) {
        return Ok(());
    }
    // A mere copy of the usual ref has nothing that a pull does not bring.
    let has_news = || anyhow::Ok(!repo.includes(tracker.stores.shared().tip()?, tip)?);
    if has_news()? && is_same_tracker(tracker, tip)? {
        session.pull()?;
        if has_news()? && session.remote.reference == DATA_REF {
            session
                .remote
                .move_to(tracker.repo(), format!("refs/heads/{BRANCH}"))?;
            tracker.note(format!("the tracker has moved to the branch {BRANCH}; git config {REMOTE_REF_SETTING} now says so"));
        }
    }
    Ok(())
}

/// One remote can hold several trackers that have nothing to do with each other.
fn is_same_tracker(tracker: &Tracker, theirs: ObjectId) -> Result<bool> {
    let repo = tracker.home_repo();
    if !repo.objects().looks_like_tracker(theirs) {
        return Ok(false);
    }
    let ours = tracker
        .stores
        .shared()
        .tip()?
        .context("there is no tracker")?;
    let base = MergeBase::of(repo, ours, theirs)?;
    Ok(!base.bases.is_empty() || base.across.is_some() || repo.is_shallow()?)
}

/// Brings the new place up to date with this clone and with `old`, the tip of the old place.
fn publish(session: &mut SyncSession<'_>, old: ObjectId) -> Result<()> {
    let tracker = session.tracker;
    session.fetch_without_merging()?;
    for commit in session.fetched.flatten().into_iter().chain([old]) {
        match word_in(tracker, commit)? {
            Some(_) => adopt_word(tracker, commit)?,
            None => session.take(commit)?,
        }
    }
    while let Some(tip) = tracker.stores.shared().tip()?
        && session.fetched != Some(Some(tip))
        && !session.try_push(tip)?
    {}
    Ok(())
}

fn write_word(tracker: &Tracker, tip: ObjectId, target: &str) -> Result<ObjectId> {
    let repo = tracker.home_repo();
    let edit = |path: &str, content| Edit {
        path: path.into(),
        content,
    };
    repo.write_commit(NewCommit {
        base: repo.objects().tree_of(Some(tip))?,
        parents: vec![tip],
        edits: vec![
            edit(&FileId::format().path(), Content::Removed),
            edit(
                WORD,
                Content::Bytes(format!("{target}\n").into_bytes().into()),
            ),
        ],
        author: &tracker.signature(tracker.now()),
        committer: &tracker.committer(Side::Shared),
        message: &Message::of_kind(ChangeKind::Merge, &format!("no more here: see {target}"))
            .text(Side::Shared),
    })
}

/// Makes the word an ancestor of this clone's tracker, whose tree stays as it is. Version 1.0.0
/// finds a branch only if that has moved on from the usual ref, and a move back is a fast-forward.
fn adopt_word(tracker: &Tracker, word: ObjectId) -> Result<()> {
    let repo = tracker.home_repo();
    for parent in repo.objects().commit(word)?.parents {
        super::merging::merge_commit(tracker, parent)?;
    }
    tracker.transact(|mut tx| {
        if !repo.includes(tx.tips.shared, word)? {
            tx.incoming = Some(Incoming::Diverged(word));
            tx.message
                .describe_as(ChangeKind::Merge, "the word of a move");
        }
        Ok(tx.commit()?.then_some(()))
    })
}
