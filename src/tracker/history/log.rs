//! The latest changes to the tracker.

use std::cell::OnceCell;

use anyhow::Result;

use super::timeline::Timeline;
use crate::model::Time;
use crate::store::{Commit, ObjectId, Signature};
use crate::tracker::engine::View;
use crate::tracker::query::lists::Listing;

/// How many beads an entry of the log names.
const MOST_NAMED: usize = 100;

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

#[derive(Clone, Copy, Default)]
pub struct LogFilter<'a> {
    pub since: Option<Time>,
    pub actor: Option<&'a str>,
    /// Leave out what this commit already had.
    pub after: Option<ObjectId>,
}

impl Event {
    pub fn of(id: ObjectId, commit: &Commit) -> Event {
        let summary = commit.message.lines().next().unwrap_or_default().to_owned();
        Event {
            commit: id.to_string(),
            actor: commit.author.name.clone(),
            time: commit.author.time,
            summary,
        }
    }

    pub fn short(&self) -> &str {
        &self.commit[..12]
    }
}

/// The latest changes, newest first. Merges change nothing of their own.
pub fn activity(
    view: &View<'_>,
    filter: LogFilter<'_>,
    limit: Option<usize>,
) -> Result<Listing<Activity>> {
    let repo = view.tracker.stores.shared().repo;
    let (objects, mut found) = (
        repo.objects(),
        Listing {
            items: Vec::new(),
            total: 0,
        },
    );
    let (after, actor) = (
        filter.after.and_then(|id| same_state(view, id)),
        filter.actor.map(Signature::spelling),
    );
    let failure = OnceCell::new();
    let is_old = |id| {
        repo.contains(after, id).unwrap_or_else(|error| {
            let _ = failure.set(error);
            true
        })
    };
    // Dating every commit takes a walk of the whole history, so it is done only after a fast clock.
    let timeline = match view.tips.shared {
        Some(tip)
            if filter.since.is_some()
                && objects.commit(tip)?.recorded > view.now.plus(Time::SKEW) =>
        {
            Some(Timeline::from_commits(
                &repo.whole_history(tip)?,
                tip,
                view.now,
            ))
        }
        _ => None,
    };
    for step in repo.walk(view.tips.shared, &is_old) {
        let (id, commit) = step?;
        let is_early = |time: Time| {
            filter
                .since
                .is_some_and(|since| time.plus(Time::SECOND) <= since)
        };
        if is_early(commit.recorded) {
            break;
        }
        if commit.parents.len() > 1
            || is_early(
                timeline
                    .as_ref()
                    .map_or(commit.author.time, |timeline| timeline.time(id)),
            )
            || actor
                .as_ref()
                .is_some_and(|actor| *actor != commit.author.name)
        {
            continue;
        }
        found.total += 1;
        if limit == Some(found.items.len()) {
            continue;
        }
        let keys = objects.beads_touched(&commit)?;
        let issues = keys
            .iter()
            .take(MOST_NAMED)
            .map(|key| view.id_of(*key))
            .collect::<Result<_>>()?;
        found.items.push(Activity {
            event: Event::of(id, &commit),
            issues,
            issue_count: keys.len(),
        });
    }
    failure.into_inner().map_or(Ok(found), Err)
}

/// The commit that now stands for one that a squash may have rewritten, or else that one.
fn same_state(view: &View<'_>, commit: ObjectId) -> Option<ObjectId> {
    let repo = view.tracker.stores.shared().repo;
    let wanted = repo.objects().commit(commit).ok()?;
    let later = repo
        .walk(view.tips.shared, &|_| false)
        .map_while(Result::ok);
    let found = later
        .take_while(|(_, one)| one.recorded >= wanted.author.time)
        .find(|(_, one)| one.tree == wanted.tree);
    Some(found.map_or(commit, |(id, _)| id))
}
