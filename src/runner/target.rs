//! The branch that a run lands code on: the remote's if the project has one, and else this clone's.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::model::{Bead, Code, shell_word};
use crate::remote::{BEAD_BRANCHES, Pushed, Remote, branch_of};
use crate::store::{ObjectId, Repo};
use crate::tracker::engine::Tracker;
use crate::tracker::sync::{patience, sync_session};

/// For this long after a fetch or a push, the remote is taken to be as it was.
const FRESH: Duration = Duration::from_secs(10);

/// Git takes a key that begins with `Bead` for the same trailer as that.
const TRAILER: &str = "Runner-Claim: ";

pub struct Target {
    pub name: String,
    /// When the remote last showed its tip. Whoever asks the remote holds this lock.
    heard: Mutex<Option<Instant>>,
}

pub enum Advance {
    Done,
    /// The tip may not be where it was thought to be, as this error says.
    Moved(anyhow::Error),
    /// The remote takes no push to it, for this reason.
    Protected(anyhow::Error),
}

/// A bead's code on the target. Its last commit says this in a trailer, so that it counts even if
/// the runner dies before it closes the bead.
#[derive(Clone)]
pub struct Landed {
    pub commit: ObjectId,
    /// That of the claim under which it landed.
    pub nonce: String,
    /// The tip that passed the check: this commit, or the last of those that landed with it.
    pub checked: Option<ObjectId>,
}

/// The trailers of a bead's last commit.
pub fn trailers(bead: &Bead, nonce: &str, is_checked: bool) -> Vec<String> {
    let checked = if is_checked { "checked" } else { "unchecked" };
    vec![
        format!("Bead: {}", bead.id()),
        format!("{TRAILER}{} {nonce} {checked}", bead.key),
    ]
}

/// The landings of a bead among the commits of `tip` that `base` lacks, newest first.
pub fn landings(
    repo: &Repo,
    bead: &Bead,
    tip: ObjectId,
    base: Option<ObjectId>,
) -> Result<Vec<Landed>> {
    let (start, mut found) = (format!("{TRAILER}{} ", bead.key), Vec::new());
    for commit in repo.commits_after(&[tip], base.as_slice())? {
        let mut lines = commit.message.lines();
        let trailer = lines.find_map(|line| line.trim().strip_prefix(&start)?.split_once(' '));
        found.extend(trailer.map(|(nonce, checked)| Landed {
            commit: commit.id,
            nonce: nonce.to_owned(),
            checked: (checked == "checked").then_some(commit.id),
        }));
    }
    Ok(found)
}

/// The remote's branch as it was last seen.
pub fn remote_tip(repo: &Repo, branch: &str) -> Result<Option<ObjectId>> {
    Remote::for_code(repo, branch).map_or(Ok(None), |remote| remote.known_tip())
}

fn push(
    tracker: &Tracker,
    remote: &Remote<'_>,
    commit: Option<ObjectId>,
    forced: bool,
) -> Result<Advance> {
    let timeouts = sync_session::timeouts(tracker, true);
    let moved = |why: &str| {
        Advance::Moved(Code::Refused.error(
            format!("{} did not take the push: {why}", remote.label()),
            "Try again.",
        ))
    };
    Ok(
        match patience::patiently(tracker, remote, timeouts, || {
            remote.push_code(commit, forced, timeouts)
        })? {
            Pushed::Accepted => Advance::Done,
            Pushed::Behind(why) => moved(&why),
            Pushed::Shallow => moved("this clone is too shallow"),
            Pushed::Unknown(error) | Pushed::Slow(error) => Advance::Moved(error),
            Pushed::Refused(error) => Advance::Protected(error),
        },
    )
}

impl Target {
    /// With no name, the project's default branch.
    pub fn new(repo: &Repo, name: Option<&str>) -> Result<Target> {
        let (name, _) = repo.branch_tips(&repo.code_remote(), name)?;
        if !Repo::is_valid_ref(&format!("refs/heads/{name}")) || name.starts_with(BEAD_BRANCHES) {
            return Code::InvalidInput.fail(
                format!("code cannot land on {name:?}"),
                "Name a branch with --onto, such as main.",
            );
        }
        if let Some(branch) = name.strip_prefix(&format!("{}/", repo.code_remote()))
            && repo.branch(&name)?.is_none()
        {
            return Code::InvalidInput.fail(
                format!("{name} is no branch"),
                format!(
                    "Use --onto {}; code lands on the remote's branch of that name.",
                    shell_word(branch)
                ),
            );
        }
        Ok(Target {
            name,
            heard: Mutex::default(),
        })
    }

    fn heard(&self) -> MutexGuard<'_, Option<Instant>> {
        self.heard.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn remote<'a>(&self, repo: &'a Repo) -> Option<Remote<'a>> {
        Remote::for_code(repo, &self.name)
    }

    /// A branch that the remote lacks begins as this clone has it.
    pub fn tip(&self, repo: &Repo) -> Result<ObjectId> {
        let tip = remote_tip(repo, &self.name)?.or(repo.branch(&self.name)?);
        tip.ok_or_else(|| {
            Code::NotFound.error(
                format!("there is no branch {} to land on", self.name),
                format!(
                    "Name another with --onto, or make the first commit and `git branch {}`.",
                    shell_word(&self.name)
                ),
            )
        })
    }

    /// Workers begin from the remote's branch, which may not be what the user sees.
    pub fn note_unpushed(&self, tracker: &Tracker) -> Result<()> {
        let (repo, tip) = (tracker.repo(), self.tip(tracker.repo())?);
        if let Some(remote) = self.remote(repo)
            && remote.known_tip()?.is_none()
        {
            tracker.note(format!(
                "{} has no branch {}, so the first landing pushes yours",
                remote.label(),
                self.name
            ));
        }
        if let Some(own) = repo.branch(&self.name)?
            && !repo.is_ancestor(own, tip)?
        {
            tracker.note(format!(
                "your {} has commits that are not pushed, and workers do not get those",
                self.name
            ));
        }
        Ok(())
    }

    pub fn is_fresh(&self) -> bool {
        self.heard().is_some_and(|heard| heard.elapsed() < FRESH)
    }

    pub fn fetch(&self, tracker: &Tracker) -> Result<()> {
        let Some(remote) = self.remote(tracker.repo()) else {
            return Ok(());
        };
        let (mut heard, timeouts) = (self.heard(), sync_session::timeouts(tracker, true));
        patience::patiently(tracker, &remote, timeouts, || remote.fetch_code(timeouts))?;
        *heard = Some(Instant::now());
        Ok(())
    }

    /// Moves the branch forward from `tip`, if it is still there.
    pub fn advance(&self, tracker: &Tracker, tip: ObjectId, commit: ObjectId) -> Result<Advance> {
        let repo = tracker.repo();
        if let Some(remote) = self.remote(repo) {
            let mut heard = self.heard();
            let advance = push(tracker, &remote, Some(commit), false);
            *heard = matches!(advance, Ok(Advance::Done)).then(Instant::now);
            return advance;
        }
        if repo.is_rebasing(&self.name) {
            return Code::Refused.fail(
                format!("{} is being rebased", self.name),
                "Finish the rebase, or abort it.",
            );
        }
        let moved = match repo.checkout_of(&self.name)? {
            Some(checkout) => checkout.fast_forward(commit),
            None => repo.move_branch(&self.name, Some(tip), Some(commit)),
        };
        match moved {
            Err(error) if self.tip(repo)? != tip => Ok(Advance::Moved(error)),
            moved => moved.map(|()| Advance::Done),
        }
    }

    /// Sets the remote's branch of a bead, or with no commit deletes it. Returns whether there is a
    /// remote.
    pub fn push_branch(
        &self,
        tracker: &Tracker,
        bead: &Bead,
        commit: Option<ObjectId>,
        forced: bool,
    ) -> Result<bool> {
        let Some(remote) = Remote::for_code(tracker.repo(), &branch_of(bead)) else {
            return Ok(false);
        };
        let _turn = self.heard();
        match push(tracker, &remote, commit, forced)? {
            Advance::Done => Ok(true),
            Advance::Moved(error) | Advance::Protected(error) => Err(error),
        }
    }
}
