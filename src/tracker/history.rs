//! The audit trail, and the tracker as it once was.

use anyhow::Result;
use serde_json::Value;

use super::criteria::read_boundary;
use super::differences::{FieldChange, Revised, facts, revised};
use super::message::reason_for;
use super::{Listing, Tracker, View};
use crate::cache::{Cache, commits_touching};
use crate::model::dates::Toward;
use crate::model::{Bead, Code, Key, Time};
use crate::store::layout::{self, FileId};
use crate::store::{Commit, ObjectId, Objects, Side, Signature, Tips};

/// How many beads an entry of the log names.
const MOST_NAMED: usize = 100;
/// Anything shorter that reads as a date is one: in a long history, some hash begins with `180d`.
const SHORTEST_HASH: usize = 7;

/// A commit of the tracker.
#[derive(Clone, serde::Serialize)]
pub struct Event {
    pub commit: String,
    pub actor: String,
    pub time: Time,
    pub summary: String,
}

#[derive(serde::Serialize)]
pub struct Activity {
    #[serde(flatten)]
    pub event: Event,
    pub issues: Vec<String>,
    pub issue_count: usize,
}

/// What a commit did to one bead.
pub struct Version {
    pub event: Event,
    pub bead: Option<Bead>,
    pub changes: Vec<FieldChange>,
    /// Why, if the command was given a reason.
    pub reason: Option<String>,
    pub(super) parent: Option<ObjectId>,
}

/// One bead in two states.
pub struct Compared {
    pub old: Option<Bead>,
    pub new: Option<Bead>,
    pub changes: Vec<FieldChange>,
}

#[derive(Clone, Copy, Default)]
pub struct LogFilter<'a> {
    pub since: Option<Time>,
    pub actor: Option<&'a str>,
    /// Leave out what this commit already had.
    pub after: Option<ObjectId>,
}

impl Event {
    pub(super) fn of(id: ObjectId, commit: &Commit) -> Event {
        let summary = commit.message.lines().next().unwrap_or_default().to_owned();
        Event { commit: id.to_string(), actor: commit.author.name.clone(), time: commit.author.time, summary }
    }

    pub fn short(&self) -> &str {
        &self.commit[..12]
    }
}

pub(super) fn bead_at(objects: &Objects, commit: Option<ObjectId>, key: Key, private: bool) -> Result<Option<Bead>> {
    Ok(objects
        .file(objects.tree_of(commit)?, &FileId::bead(key))?
        .and_then(|bytes| Bead::parse(key, private, &bytes).ok()))
}

fn changes(objects: &Objects, commits: [Option<ObjectId>; 2], key: Key) -> Result<Vec<FieldChange>> {
    Ok(revised(objects, commits, Some(key))?.iter().flat_map(Revised::changes).collect())
}

impl Tracker {
    /// The commit and the time that a user means: a revision of the tracker, a date, or a commit of the code, which
    /// stands for its date. `HEAD` is the tracker's own tip.
    pub fn revision(&self, typed: &str) -> Result<(ObjectId, Time)> {
        match self.revision_or_start(typed)? {
            (Some(commit), time) => Ok((commit, time)),
            (None, time) => Code::NotFound.fail(
                format!("the tracker's history begins after {time}"),
                "Give a later date; `git bd log` shows what there is.",
            ),
        }
    }

    /// [`Tracker::revision`], with no commit for a date before the history begins.
    fn revision_or_start(&self, typed: &str) -> Result<(Option<ObjectId>, Time)> {
        self.prepare()?;
        let (store, typed) = (self.stores.shared(), typed.trim());
        let own = typed.strip_prefix("HEAD").filter(|rest| rest.is_empty() || rest.starts_with(['~', '^']));
        let (objects, revision) =
            (store.repo.objects(), own.map_or(typed.to_owned(), |rest| format!("{}{rest}", store.reference)));
        let date = read_boundary(self, typed, Toward::Past).map(|boundary| boundary.start);
        if (date.is_err() || typed.len() >= SHORTEST_HASH)
            && let Some(commit) = store.repo.find_commit(&revision)?.filter(|id| objects.looks_like_tracker(*id))
        {
            return Ok((Some(commit), objects.commit(commit)?.recorded));
        }
        let time = match date {
            Ok(time) => time,
            Err(_) => match self.repo().find_commit(typed)?.filter(|_| own.is_none()) {
                Some(code) => self.repo().objects().commit(code)?.recorded,
                None => {
                    return Code::NotFound.fail(
                        format!("{typed:?} is neither a revision nor a date"),
                        "Give a commit from `git bd log`, HEAD~2, 2027-01-15 or 3d.",
                    );
                }
            },
        };
        let mut next = store.tip()?;
        while let Some((id, commit)) = next.and_then(|id| Some((id, objects.commit(id).ok()?))) {
            if commit.recorded <= time {
                return Ok((Some(id), time));
            }
            next = commit.parents.first().copied();
        }
        Ok((None, time))
    }

    /// The beads that differ between two revisions or dates.
    pub fn diff(&self, from: &str, to: &str) -> Result<Vec<Compared>> {
        let ((from, start), (to, _)) = (self.revision_or_start(from)?, self.revision(to)?);
        if from.is_none() {
            self.note(format!("the tracker's history begins after {start}, so every bead counts as added"));
        }
        self.read(|view| view.compare(from, to))
    }

    /// Answers a query from an index of a past state, which is built for the purpose.
    pub(super) fn read_past<T>(
        &self,
        (commit, time): (ObjectId, Time),
        query: impl Fn(&View<'_>) -> Result<T>,
    ) -> Result<T> {
        let (cache, tips) = (Cache::in_memory()?, Tips { shared: Some(commit), private: None });
        cache.catch_up(&self.stores, tips, &self.session.progress)?;
        query(&View { now: time, ..View::new(self, &cache, tips)? })
    }
}

impl View<'_> {
    /// The latest changes, newest first. Merges change nothing of their own.
    pub fn activity(&self, filter: LogFilter<'_>, limit: Option<usize>) -> Result<Listing<Activity>> {
        let repo = self.tracker.stores.shared().repo;
        let (objects, mut found) = (repo.objects(), Listing { items: Vec::new(), total: 0 });
        let (after, actor) = (filter.after.and_then(|id| self.same_state(id)), filter.actor.map(Signature::spelling));
        let is_old = |id| after.is_some_and(|after| repo.is_ancestor(id, after).unwrap_or_default());
        for step in repo.walk(self.tips.shared, &is_old) {
            let (id, commit) = step?;
            let is_early = |time: Time| filter.since.is_some_and(|since| time.plus(Time::SECOND) <= since);
            if is_early(commit.recorded) {
                break;
            }
            if commit.parents.len() > 1
                || is_early(commit.author.time)
                || actor.as_ref().is_some_and(|actor| *actor != commit.author.name)
            {
                continue;
            }
            found.total += 1;
            if limit == Some(found.items.len()) {
                continue;
            }
            let keys = objects.beads_touched(&commit)?;
            let issues = keys.iter().take(MOST_NAMED).map(|key| self.id_of(*key)).collect::<Result<_>>()?;
            found.items.push(Activity { event: Event::of(id, &commit), issues, issue_count: keys.len() });
        }
        Ok(found)
    }

    /// The commit that now stands for one that a squash may have rewritten, or else that one.
    fn same_state(&self, commit: ObjectId) -> Option<ObjectId> {
        let repo = self.tracker.stores.shared().repo;
        let wanted = repo.objects().commit(commit).ok()?;
        let later = repo.walk(self.tips.shared, &|_| false).map_while(Result::ok);
        let found =
            later.take_while(|(_, one)| one.recorded >= wanted.author.time).find(|(_, one)| one.tree == wanted.tree);
        Some(found.map_or(commit, |(id, _)| id))
    }

    /// Each change to a bead, its edges or its comments, newest first.
    pub fn history(&self, bead: &Bead) -> Result<Vec<Version>> {
        let (side, stores) = (Side::of(bead.private), &self.tracker.stores);
        let Some(tip) = self.tips.get(side) else { return Ok(Vec::new()) };
        let (objects, mut versions) = (stores.make(side)?.repo.objects(), Vec::new());
        for id in commits_touching(stores, side, tip, bead.key, &self.tracker.session.progress)? {
            let mut commit = objects.commit(id)?;
            commit.parents.retain(|parent| objects.commit(*parent).is_ok());
            let parent = commit.parents.first().copied();
            let mut own = changes(&objects, [parent, Some(id)], bead.key)?;
            // A merge's own work is what neither side had.
            for other in commit.parents.iter().skip(1) {
                let theirs = changes(&objects, [Some(*other), Some(id)], bead.key)?;
                own.retain(|change| {
                    theirs.iter().any(|other| (&other.field, &other.new) == (&change.field, &change.new))
                });
            }
            if !own.is_empty() || commit.parents.len() < 2 {
                let then = bead_at(&objects, Some(id), bead.key, bead.private)?;
                let reason = then.as_ref().and_then(|then| reason_for(&commit.message, then.id())).map(str::to_owned);
                versions.push(Version { event: Event::of(id, &commit), bead: then, changes: own, reason, parent });
            }
        }
        Ok(versions)
    }

    /// Each field and edge of a bead, its value, and the change that last gave it that.
    pub fn blame(&self, bead: &Bead) -> Result<Vec<(String, Value, Option<Event>)>> {
        let mut current = facts(&FileId::bead(bead.key), Some(bead.record()));
        for edge in self.edges(bead)? {
            current.extend(facts(&FileId::new(bead.key.as_str(), layout::EDGE), Some(&edge.record)));
        }
        let history = self.history(bead)?;
        let setter = |field: &str, value: &Value| {
            history
                .iter()
                .find(|version| version.changes.iter().any(|change| change.field == field && change.new == *value))
        };
        Ok(current
            .iter()
            .map(|(field, value)| {
                (field.clone(), value.clone(), setter(field, value).map(|version| version.event.clone()))
            })
            .collect())
    }

    /// The beads that differ between two commits. One that is deleted counts as absent.
    fn compare(&self, from: Option<ObjectId>, to: ObjectId) -> Result<Vec<Compared>> {
        let (objects, mut found) = (self.tracker.stores.shared().repo.objects(), Vec::new());
        for key in objects.changed_keys([objects.tree_of(from)?, objects.tree_of(Some(to))?])? {
            let at = |commit| anyhow::Ok(bead_at(&objects, commit, key, false)?.filter(|bead| !bead.is_deleted()));
            let one =
                Compared { old: at(from)?, new: at(Some(to))?, changes: changes(&objects, [from, Some(to)], key)? };
            found.extend((!one.id().is_empty() && !one.changes.is_empty()).then_some(one));
        }
        found.sort_by(|one, other| one.id().cmp(other.id()));
        Ok(found)
    }
}

impl Compared {
    pub fn id(&self) -> &str {
        self.new.as_ref().or(self.old.as_ref()).map_or("", Bead::id)
    }
}
