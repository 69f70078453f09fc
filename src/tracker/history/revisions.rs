//! From a revision or a date, as a user typed it, to a commit of the tracker.

use anyhow::Result;

use super::timeline::Timeline;
use crate::model::dates::Toward;
use crate::model::{Code, Time};
use crate::store::ObjectId;
use crate::tracker::engine::Tracker;
use crate::tracker::query::criteria::read_boundary;

/// Anything shorter that reads as a date is one: in a long history, some hash begins with `180d`.
const SHORTEST_HASH: usize = 7;

/// The commit and the time that a user means: a revision of the tracker, a date, or a commit of the
/// code, which stands for its date. `HEAD` is the tracker's own tip.
pub fn revision(tracker: &Tracker, typed: &str) -> Result<(ObjectId, Time)> {
    match revision_or_start(tracker, typed)? {
        (Some(commit), time) => Ok((commit, time)),
        (None, time) => Code::NotFound.fail(
            format!("the tracker's history begins after {time}"),
            "Give a later date; `git bd log` shows what there is.",
        ),
    }
}

/// [`revision`], with no commit for a date before the history begins.
pub fn revision_or_start(tracker: &Tracker, typed: &str) -> Result<(Option<ObjectId>, Time)> {
    tracker.prepare()?;
    let (store, typed) = (tracker.stores.shared(), typed.trim());
    let own = typed
        .strip_prefix("HEAD")
        .filter(|rest| rest.is_empty() || rest.starts_with(['~', '^']));
    let (objects, revision) = (
        store.repo.objects(),
        own.map_or(typed.to_owned(), |rest| {
            format!("{}{rest}", store.reference)
        }),
    );
    let date = read_boundary(tracker, typed, Toward::Past).map(|boundary| boundary.start);
    if (date.is_err() || typed.len() >= SHORTEST_HASH)
        && let Some(commit) = store
            .repo
            .find_commit(&revision)?
            .filter(|id| objects.looks_like_tracker(*id))
    {
        let (made, now) = (objects.commit(commit)?, tracker.now());
        // One fast clock moves the committer date of every later commit.
        let time = if made.recorded <= now {
            made.recorded
        } else {
            made.author.time.min(now)
        };
        return Ok((Some(commit), time));
    }
    let time = match date {
        Ok(time) => time,
        Err(_) => match tracker.repo().find_commit(typed)?.filter(|_| own.is_none()) {
            Some(code) => tracker.repo().objects().commit(code)?.recorded,
            None => {
                return Code::NotFound.fail(
                    format!("{typed:?} is neither a revision nor a date"),
                    "Give a commit from `git bd log`, HEAD~2, 2027-01-15 or 3d.",
                );
            }
        },
    };
    let Some(tip) = store.tip()? else {
        return Ok((None, time));
    };
    let commits = store.repo.whole_history(tip)?;
    let timeline = Timeline::from_commits(&commits, tip, tracker.now());
    let mut first_parents =
        std::iter::successors(Some(tip), |id| commits[id].parents.first().copied());
    Ok((first_parents.find(|id| timeline.time(*id) <= time), time))
}
