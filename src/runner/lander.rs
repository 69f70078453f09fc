//! Putting workers' code on the target, on a thread of its own. The tip moves only to a commit that
//! has passed the check, in a worktree where nobody works.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender};
use std::time::Instant;

use anyhow::Result;

use super::ending::{End, Setback};
use super::target::{self, Advance, Landed, Target};
use super::{Open, Request, logs, workplace};
use crate::model::{Bead, Code, Landing, Review};
use crate::remote::branch_of;
use crate::store::{Checkout, Lock, ObjectId};
use crate::tracker::engine::message::short_id;
use crate::tracker::engine::{Notes, Tracker};
use crate::tracker::workflow::checking::{self, Ran};
use crate::tracker::workflow::landing;

/// How many pushes may fail while the target stays where it is.
const MOST_STALLS: usize = 3;

/// A bead's code, to be landed.
pub struct Parcel {
    pub bead: Bead,
    pub nonce: String,
    pub worker: String,
    pub commit: ObjectId,
    /// The target's tip when the work began.
    pub base: Option<ObjectId>,
    /// Its commits hold failed attempts, so they land as one.
    pub squash: bool,
    pub needs_review: bool,
    /// Its worker has closed the bead.
    pub is_submitted: bool,
    pub is_withdrawn: Arc<AtomicBool>,
    pub verdict: Sender<End>,
}

/// What became of a parcel that was put on top of a commit.
enum Stacked {
    As(ObjectId),
    Conflict(Vec<String>),
    Ends(End),
}

/// What is to happen to the parcels of a group that have no verdict yet.
enum Next {
    Again,
    OneAtATime,
}

/// The worktree for checks. Its lock keeps this clone's other runners out.
struct Desk {
    path: PathBuf,
    is_set_up: bool,
    _lock: Lock,
}

struct Lander<'a> {
    request: &'a Request,
    target: &'a Target,
    tracker: &'a Tracker,
    desk: &'a mut Option<Desk>,
    /// The tree that last passed the check.
    passed: &'a mut Option<ObjectId>,
    /// The tip that last failed it.
    red: &'a mut Option<ObjectId>,
    groups: VecDeque<Vec<Parcel>>,
    /// The tip that the last failed push was built on, and how many have been.
    stalls: (Option<ObjectId>, usize),
}

/// Lands parcels until no more can come. Those that have gathered meanwhile share a check and a push.
pub fn serve(parcels: Receiver<Parcel>, request: &Request, target: &Target, open: &Open<'_>) {
    let (mut desk, mut passed, mut red) = (None, None, None);
    while let Ok(first) = parcels.recv() {
        let all = [first].into_iter().chain(parcels.try_iter());
        let tracker = match open(None, &Notes::default()) {
            Ok(tracker) => tracker,
            Err(error) => {
                for parcel in all {
                    parcel.settle(End::Undelivered(format!("{error:#}")));
                }
                continue;
            }
        };
        let (reviewed, direct): (Vec<_>, Vec<_>) = all.partition(|parcel| parcel.needs_review);
        let alone = reviewed.into_iter().map(|parcel| vec![parcel]);
        Lander {
            request,
            target,
            tracker: &tracker,
            desk: &mut desk,
            passed: &mut passed,
            red: &mut red,
            groups: [direct].into_iter().chain(alone).collect(),
            stalls: (None, 0),
        }
        .land_all();
    }
    if let (Some(desk), Ok(tracker)) = (desk, open(None, &Notes::default())) {
        // If it stays, the next run replaces it.
        let _ = tracker.repo().discard_worktree(&desk.path);
    }
}

impl Parcel {
    fn settle(self, end: End) {
        // A job that is gone has no use for it.
        let _ = self.verdict.send(end);
    }
}

impl Lander<'_> {
    fn land_all(&mut self) {
        while let Some(mut group) = self.groups.pop_front() {
            if group.is_empty() {
                continue;
            }
            match self.land(&mut group) {
                Ok(Next::Again) => self.groups.push_front(group),
                Err(error) if group.len() == 1 && !self.is_withdrawn(&group[0]) => group
                    .remove(0)
                    .settle(End::Undelivered(format!("{error:#}"))),
                Ok(Next::OneAtATime) | Err(_) => {
                    for parcel in group.into_iter().rev() {
                        self.groups.push_front(vec![parcel]);
                    }
                }
            }
        }
    }

    fn is_withdrawn(&self, parcel: &Parcel) -> bool {
        parcel.is_withdrawn.load(Ordering::Relaxed)
            || self.tracker.session.must_end.load(Ordering::Relaxed)
    }

    /// One try. Each parcel that gets its verdict leaves the group.
    fn land(&mut self, group: &mut Vec<Parcel>) -> Result<Next> {
        for parcel in group.extract_if(.., |parcel| self.is_withdrawn(parcel)) {
            parcel.settle(End::Cancelled);
        }
        if !group.is_empty() && !self.target.is_fresh() {
            // Without a fetch the push may fail, and that failure is the one to act on.
            let _ = self.target.fetch(self.tracker);
        }
        let tip = self.target.tip(self.tracker.repo())?;
        let commits = self.stack_all(group, tip)?;
        let Some(&top) = commits.last() else {
            return Ok(Next::Again);
        };
        let failure = self.check(group, top)?;
        if group.iter().any(|parcel| self.is_withdrawn(parcel)) {
            return Ok(Next::Again);
        }
        let end = match failure {
            Some(end) => end,
            None if group[0].needs_review => self.offer(&group[0], top, None)?,
            None => match self.advance(tip, top) {
                Ok(Advance::Done) => {
                    let checked = self.request.check.as_ref().map(|_| top);
                    for (parcel, commit) in group.drain(..).zip(commits) {
                        let nonce = parcel.nonce.clone();
                        parcel.settle(End::Landed(Landed {
                            commit,
                            nonce,
                            checked,
                        }));
                    }
                    return Ok(Next::Again);
                }
                Ok(Advance::Moved(_)) => return Ok(Next::Again),
                _ if group.len() > 1 => return Ok(Next::OneAtATime),
                Ok(Advance::Protected(error)) => self.offer(&group[0], top, Some(error))?,
                Err(error) => End::Waits {
                    landing: self.landing(top, Review::Approved)?,
                    why: format!(
                        "its code is ready, but {} could not be moved",
                        self.target.name
                    ),
                    cause: format!("{error:#}"),
                },
            },
        };
        if group.len() > 1 {
            return Ok(Next::OneAtATime);
        }
        group.remove(0).settle(end);
        Ok(Next::Again)
    }

    /// [`Target::advance`], which fails once it is clear that trying again does not help.
    fn advance(&mut self, tip: ObjectId, top: ObjectId) -> Result<Advance> {
        let advance = self.target.advance(self.tracker, tip, top)?;
        let Advance::Moved(error) = advance else {
            return Ok(advance);
        };
        self.stalls = (
            Some(tip),
            if self.stalls.0 == Some(tip) {
                self.stalls.1 + 1
            } else {
                1
            },
        );
        if self.stalls.1 < MOST_STALLS {
            Ok(Advance::Moved(error))
        } else {
            Err(error)
        }
    }

    /// Puts each parcel on top of the last, and returns the commit of each that stays in the group.
    fn stack_all(&mut self, group: &mut Vec<Parcel>, tip: ObjectId) -> Result<Vec<ObjectId>> {
        let mut commits = Vec::new();
        while let Some(parcel) = group.get(commits.len()) {
            match self.stack(parcel, tip, commits.last().copied().unwrap_or(tip))? {
                Stacked::As(commit) => commits.push(commit),
                // The cause may be in a parcel that never lands.
                _ if !commits.is_empty() => {
                    self.groups.push_back(vec![group.remove(commits.len())])
                }
                Stacked::Conflict(files) => {
                    let why = format!(
                        "its code conflicts with {} in {}",
                        self.target.name,
                        files.join(", ")
                    );
                    group.remove(0).settle(End::sent_back(why));
                }
                Stacked::Ends(end) => group.remove(0).settle(end),
            }
        }
        Ok(commits)
    }

    fn stack(&mut self, parcel: &Parcel, tip: ObjectId, onto: ObjectId) -> Result<Stacked> {
        let repo = self.tracker.repo();
        // After a push whose answer was lost, or one by a runner that had lost its claim.
        if let Some(landed) = target::landings(repo, &parcel.bead, tip, parcel.base)?
            .into_iter()
            .next()
        {
            return Ok(Stacked::Ends(End::Landed(landed)));
        }
        let desk = self.desk(parcel, onto)?;
        desk.replace_with(parcel.commit)?;
        let message = workplace::message_for(&parcel.bead);
        if let Some(base) = parcel.base
            && !repo.is_ancestor(base, tip)?
        {
            // A merge would bring back the commits that someone has taken off the target.
            desk.squash(base, &message)?;
            if !desk.rebase(base, onto)? {
                let why = format!(
                    "{} was rewritten, and this code needs commits that it no longer has",
                    self.target.name
                );
                return Ok(Stacked::Ends(End::Undelivered(why)));
            }
        } else if parcel.squash
            || !(repo.is_ancestor(onto, parcel.commit)? || desk.rebase(onto, onto)?)
        {
            desk.replace_with(onto)?;
            let files = desk.merge(parcel.commit, true)?;
            if !files.is_empty() {
                return Ok(Stacked::Conflict(files));
            }
            desk.commit_all(&message)?;
        }
        if repo.objects().tree_of(Some(desk.head()?))? == repo.objects().tree_of(Some(onto))? {
            return Ok(Stacked::Ends(match parcel.is_submitted {
                true => End::Unchanged,
                false => End::sent_back(format!(
                    "{} has all of its changes already",
                    self.target.name
                )),
            }));
        }
        let marked = desk.files_with_markers(onto)?;
        if !marked.is_empty() {
            let why = format!("conflict markers are left in {}", marked.join(", "));
            return Ok(Stacked::Ends(End::sent_back(why)));
        }
        if let Some(folder) = desk.stray_repositories(onto)?.first() {
            let why = format!(
                "{folder} has a .git of its own, so none of its files would land; remove that, and run `git rm --cached` on the folder"
            );
            return Ok(Stacked::Ends(End::sent_back(why)));
        }
        desk.set_trailers(&target::trailers(
            &parcel.bead,
            &parcel.nonce,
            self.request.check.is_some(),
        ))?;
        desk.head().map(Stacked::As)
    }

    fn desk(&mut self, parcel: &Parcel, start: ObjectId) -> Result<Checkout> {
        let (local, repo) = (self.tracker.local(), self.tracker.repo());
        for number in 1.. {
            if let Some(desk) = self.desk {
                return Ok(workplace::checkout_for(
                    self.tracker,
                    desk.path.clone(),
                    &parcel.worker,
                ));
            }
            local.folder("landing")?;
            let path = self.request.folder.join(format!("@check-{number}"));
            if let Some(lock) =
                local.lock_until(&format!("landing/{number}.lock"), Instant::now())?
            {
                if path.exists() {
                    std::fs::remove_dir_all(&path)?;
                }
                repo.add_worktree(&path, None, start)?;
                *self.desk = Some(Desk {
                    path,
                    is_set_up: false,
                    _lock: lock,
                });
            }
        }
        Code::Locked.fail("there is no free worktree for checks", "Try again.")
    }

    /// Runs the check on a commit, and returns what a lone parcel's failure of it means.
    fn check(&mut self, group: &[Parcel], commit: ObjectId) -> Result<Option<End>> {
        let tree = self.tracker.repo().objects().tree_of(Some(commit))?;
        let Some(check) = self.request.check.as_ref().filter(|_| tree != *self.passed) else {
            return Ok(None);
        };
        let desk = self.desk(&group[0], commit)?;
        desk.replace_with(commit)?;
        if let Some(setup) = &self.request.setup
            && self.desk.as_ref().is_some_and(|desk| !desk.is_set_up)
        {
            if let Ran {
                failure: Some(failure),
                output,
            } = self.run("beads.run.setup", setup, &desk, group)?
            {
                return Ok(Some(End::SentBack(Setback {
                    why: format!("beads.run.setup {failure}"),
                    output,
                })));
            }
            desk.replace_with(commit)?;
        }
        if let Some(desk) = self.desk {
            desk.is_set_up = true;
        }
        let Ran { failure, output } = self.run(
            &format!("the check on {}", short_id(commit)),
            check,
            &desk,
            group,
        )?;
        let Some(failure) = failure else {
            *self.passed = tree;
            return Ok(None);
        };
        let why = format!("the check {failure}");
        if group.len() == 1 && self.passed.is_none() && self.is_red(check, &desk, group)? {
            let why = format!(
                "{why}, and fails on {} without this code too",
                self.target.name
            );
            return Ok(Some(End::RedTarget(Setback { why, output })));
        }
        Ok(Some(End::SentBack(Setback { why, output })))
    }

    /// Whether the check fails on the target's tip itself. It is asked until some check has passed.
    fn is_red(&mut self, check: &str, desk: &Checkout, group: &[Parcel]) -> Result<bool> {
        let tip = self.target.tip(self.tracker.repo())?;
        if *self.red != Some(tip) {
            desk.replace_with(tip)?;
            let what = format!("the check on {} alone", self.target.name);
            match self.run(&what, check, desk, group)?.failure {
                Some(_) if self.is_withdrawn(&group[0]) => {}
                Some(_) => *self.red = Some(tip),
                None => *self.passed = self.tracker.repo().objects().tree_of(Some(tip))?,
            }
        }
        Ok(*self.red == Some(tip))
    }

    fn run(&self, what: &str, script: &str, desk: &Checkout, group: &[Parcel]) -> Result<Ran> {
        let (log, started) = (
            checking::log_of(self.tracker, &group[0].bead),
            Instant::now(),
        );
        logs::remark(&log, &format!("running {what}"));
        for parcel in &group[1..] {
            let text = format!(
                "running {what}, with its output in the log of {}",
                group[0].bead.id()
            );
            logs::remark(&checking::log_of(self.tracker, &parcel.bead), &text);
        }
        let must_stop = || {
            if group.iter().any(|parcel| self.is_withdrawn(parcel)) {
                return Some("was stopped");
            }
            let is_late = self
                .request
                .timeout
                .is_some_and(|timeout| started.elapsed() > timeout);
            is_late.then_some("ran out of time")
        };
        checking::run_script(script, desk.path(), &log, &must_stop)
    }

    fn landing(&self, commit: ObjectId, review: Review) -> Result<Landing> {
        Ok(Landing {
            checked: self.request.check.is_some(),
            review: Some(review),
            ..landing::landing_of(self.tracker, &commit.to_string(), &self.target.name)?
        })
    }

    /// Puts a checked commit up for review, perhaps because the target has refused it.
    fn offer(
        &self,
        parcel: &Parcel,
        commit: ObjectId,
        refusal: Option<anyhow::Error>,
    ) -> Result<End> {
        let (repo, branch) = (self.tracker.repo(), branch_of(&parcel.bead));
        if let Some(pushed) = target::remote_tip(repo, &branch)?
            && !repo.is_ancestor(pushed, parcel.commit)?
        {
            return Ok(End::sent_back(format!(
                "someone has pushed to {branch} meanwhile"
            )));
        }
        self.target
            .push_branch(self.tracker, &parcel.bead, Some(commit), true)?;
        Ok(End::Waits {
            landing: self.landing(commit, Review::Pending)?,
            why: match refusal {
                Some(_) => format!(
                    "{} is protected, so merge {branch} as a pull request; --review is for such a target",
                    self.target.name
                ),
                None => format!("{branch} awaits review"),
            },
            cause: refusal
                .map(|error| format!("{error:#}"))
                .unwrap_or_default(),
        })
    }
}
