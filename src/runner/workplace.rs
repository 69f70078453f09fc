//! A bead's worktree and branch. Nothing here deletes work that is nowhere else.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::target::{self, Target};
use crate::agent::briefing;
use crate::model::Bead;
use crate::remote::{BEAD_BRANCHES, branch_of};
use crate::store::{Checkout, ObjectId, Repo, Side};
use crate::tracker::engine::Tracker;
use crate::tracker::query::reports::Reported;

/// How an output begins that names a branch.
const BRANCH: &str = "branch ";

pub struct Workplace {
    pub checkout: Checkout,
    branch: String,
    name: String,
    /// The message of a commit that the runner makes.
    message: String,
    /// Where the latest attempt began, apart from earlier attempts. The first is the target's tip,
    /// or the user's `HEAD`.
    sources: Vec<ObjectId>,
    /// All on the branch is the work of one attempt.
    pub is_first_attempt: bool,
    /// The files of the latest merge whose conflict no marker shows, each with what git left in it.
    unmarked: Vec<(String, Option<Vec<u8>>)>,
}

/// What is left for a worker to do before its worktree has all the code that it should.
#[derive(Default)]
pub struct Unmerged {
    /// The files that hold a conflict.
    pub files: Vec<String>,
    /// The branches that conflict, or that this clone lacks.
    pub branches: Vec<String>,
}

/// A worktree whose commits are made in a worker's name.
pub fn checkout_for(tracker: &Tracker, path: PathBuf, worker: &str) -> Checkout {
    Checkout::at(&path).committing_as(worker, &tracker.committer(Side::Private))
}

fn folder_of(tracker: &Tracker, bead: &Bead) -> PathBuf {
    tracker.local().path("worktrees").join(bead.file_name())
}

/// The message for a commit of a bead's code. A private bead's title stays private.
pub fn message_for(bead: &Bead) -> String {
    if bead.private {
        format!("Finish {}", bead.id())
    } else {
        bead.title().to_owned()
    }
}

impl Workplace {
    /// A new worktree goes into `folder`. One that a run which lands nothing has left is used again.
    pub fn of(tracker: &Tracker, bead: &Bead, folder: &Path) -> Workplace {
        let left = Some(folder_of(tracker, bead)).filter(|path| path.exists());
        let path = left.unwrap_or_else(|| folder.join(bead.file_name()));
        Workplace {
            checkout: checkout_for(tracker, path, &tracker.actor()),
            unmarked: Vec::new(),
            branch: branch_of(bead),
            name: bead.file_name(),
            message: message_for(bead),
            sources: Vec::new(),
            is_first_attempt: false,
        }
    }

    fn usual_branch(&self) -> String {
        format!("{BEAD_BRANCHES}{}", self.name)
    }

    /// A file that is there from before the worktree is made until its setup has succeeded.
    fn unready_mark(&self) -> String {
        format!("worktrees/{}@unready", self.name)
    }

    /// A file with the last commit that was sent to land.
    fn sent_mark(&self) -> String {
        format!("worktrees/{}@sent", self.name)
    }

    /// Whether no worker has been in it yet.
    pub fn is_unready(&self, tracker: &Tracker) -> bool {
        tracker.local().path(&self.unready_mark()).exists()
    }

    pub fn mark_ready(&self, tracker: &Tracker) -> Result<()> {
        tracker.local().remove(&self.unready_mark())
    }

    pub fn mark_sent(&self, tracker: &Tracker, commit: ObjectId) -> Result<()> {
        tracker
            .local()
            .write(&self.sent_mark(), &commit.to_string())
    }

    pub fn discard_if_unready(&self, tracker: &Tracker) -> Result<()> {
        if self.is_unready(tracker) && self.checkout.exists() {
            tracker.repo().discard_worktree(self.checkout.path())?;
        }
        self.mark_ready(tracker)
    }

    fn make(&self, tracker: &Tracker, start: ObjectId) -> Result<()> {
        tracker.local().folder("worktrees")?;
        tracker.local().write(&self.unready_mark(), "1")?;
        tracker
            .repo()
            .add_worktree(self.checkout.path(), Some(&self.branch), start)
    }

    /// Readies it for an attempt that begins with the user's `HEAD` and the branches of what the
    /// bead waited for. What an earlier run left uncommitted stays so, since a person may have been
    /// at it.
    pub fn prepare_branch(
        &mut self,
        tracker: &Tracker,
        bead: &Bead,
        is_retry: bool,
    ) -> Result<Unmerged> {
        self.discard_if_unready(tracker)?;
        self.sources = Vec::from_iter(tracker.repo().find_commit("HEAD")?);
        match self.sources.first() {
            Some(head) if !self.checkout.exists() => self.make(tracker, *head)?,
            _ if is_retry => self.checkout.commit_all(&self.message)?,
            _ => self.checkout.unlock()?,
        }
        let mut unmerged = Unmerged::default();
        for (branch, tip) in branches_waited_for(tracker, bead)? {
            match tip {
                Some(tip) if tracker.repo().is_ancestor(tip, self.checkout.head()?)? => {}
                Some(_) if self.checkout.has_changes()? => unmerged.branches.push(branch),
                Some(tip) if self.checkout.merge(tip, false)?.is_empty() => {}
                Some(_) => {
                    self.checkout.abort_merge()?;
                    unmerged.branches.push(branch);
                }
                None => unmerged.branches.push(branch),
            }
            self.sources.extend(tip);
        }
        Ok(unmerged)
    }

    /// Readies it for an attempt that begins with the target's tip, and with all that earlier
    /// attempts left, here or on the remote.
    pub fn prepare_to_land(
        &mut self,
        tracker: &Tracker,
        bead: &Bead,
        tip: ObjectId,
    ) -> Result<Unmerged> {
        self.discard_if_unready(tracker)?;
        let (repo, usual) = (tracker.repo(), self.usual_branch());
        let spare = format!("{usual}-runner");
        if self.checkout.exists() {
            self.gather(tracker)?;
        }
        let earlier = [
            target::remote_tip(repo, &usual)?,
            repo.branch(&usual)?,
            repo.branch(&spare)?,
        ];
        let earlier: Vec<ObjectId> = earlier.into_iter().flatten().collect();
        (self.sources, self.is_first_attempt) = (vec![tip], earlier.is_empty());
        if !self.checkout.exists() {
            self.choose_branch(tracker)?;
            self.make(tracker, earlier.first().copied().unwrap_or(tip))?;
        }
        let mut unmerged = Unmerged {
            branches: unlanded_branches(tracker, bead, tip)?,
            ..Unmerged::default()
        };
        for commit in earlier.into_iter().chain([tip]) {
            if !repo.is_ancestor(commit, self.checkout.head()?)? {
                self.checkout.commit_all(&self.message)?;
                unmerged.files.extend(self.checkout.merge(commit, false)?);
            }
        }
        let contents = unmerged
            .files
            .iter()
            .map(|file| (file.clone(), self.content(file)));
        let has_marker = |bytes: &Vec<u8>| {
            bytes
                .split(|byte| *byte == b'\n')
                .any(|line| line.starts_with(b"<<<<<<< "))
        };
        self.unmarked = contents
            .filter(|(_, bytes)| !bytes.as_ref().is_some_and(has_marker))
            .collect();
        Ok(unmerged)
    }

    fn content(&self, file: &str) -> Option<Vec<u8>> {
        std::fs::read(self.checkout.path().join(file)).ok()
    }

    /// The conflicts without markers that the worker has not touched. To commit them as they are
    /// would choose one side unseen, so they are put off until the next attempt.
    pub fn put_off_conflicts(&mut self) -> Result<Vec<String>> {
        let unmarked = std::mem::take(&mut self.unmarked);
        if unmarked.is_empty() {
            return Ok(Vec::new());
        }
        let mut files = self.checkout.conflicted_files()?;
        files.retain(|file| unmarked.contains(&(file.clone(), self.content(file))));
        if !files.is_empty() {
            self.checkout.unlock()?;
            self.checkout.put_off_merge(&files)?;
        }
        Ok(files)
    }

    /// A reviewer may have the bead's branch checked out, and then it must not move.
    fn choose_branch(&mut self, tracker: &Tracker) -> Result<()> {
        let (usual, own) = (
            self.usual_branch(),
            self.checkout.path().canonicalize().ok(),
        );
        let user = tracker.repo().checkout_of(&usual)?;
        let is_taken = user.is_some_and(|user| user.path().canonicalize().ok() != own);
        self.branch = if is_taken {
            format!("{usual}-runner")
        } else {
            usual
        };
        Ok(())
    }

    /// Commits what a worker has left to the bead's branch, whichever branch the worker went to.
    pub fn gather(&mut self, tracker: &Tracker) -> Result<ObjectId> {
        self.put_off_conflicts()?;
        let repo = tracker.repo();
        if self.checkout.branch()?.as_ref() != Some(&self.branch) {
            self.choose_branch(tracker)?;
            if let Some(old) = repo.branch(&self.branch)?
                && !repo.is_ancestor(old, self.checkout.head()?)?
            {
                let aside = format!("{}-{}", self.branch, old.to_hex_with_len(8));
                repo.move_branch(&aside, repo.branch(&aside)?, Some(old))?;
                tracker.note(format!(
                    "a worker left the commits of {} behind; they are kept as {aside}",
                    self.branch
                ));
            }
            self.checkout.adopt(&self.branch)?;
        }
        self.checkout.commit_all(&self.message)?;
        self.checkout.head()
    }

    /// The target's tip when the attempt began.
    pub fn base(&self) -> Option<ObjectId> {
        self.sources.first().copied()
    }

    /// Whether a commit's files differ from those that the attempt began with.
    pub fn changes_code(&self, tracker: &Tracker, commit: ObjectId) -> Result<bool> {
        let objects = tracker.repo().objects();
        Ok(objects.tree_of(Some(commit))? != objects.tree_of(self.base())?)
    }

    fn has_own_commits(&self, tracker: &Tracker, head: ObjectId) -> Result<bool> {
        let repo = tracker.repo();
        for commit in repo.commits_after(&[head], &self.sources)? {
            if repo.objects().commit(commit.id)?.parents.len() < 2 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The branches that hold a worker's work, as outputs. What it left uncommitted stays so, and
    /// gets a branch too.
    pub fn outputs(&self, tracker: &Tracker) -> Result<Vec<String>> {
        let (repo, head) = (tracker.repo(), self.checkout.head()?);
        let put = |branch: String, commit| {
            repo.move_branch(&branch, repo.branch(&branch)?, Some(commit))?;
            anyhow::Ok(branch)
        };
        let (current, mut branches) = (self.checkout.branch()?, Vec::new());
        if let Some(tip) = repo.branch(&self.branch)?
            && !repo.is_ancestor(tip, head)?
            && self.has_own_commits(tracker, tip)?
        {
            branches.push(self.branch.clone());
        }
        if self.has_own_commits(tracker, head)? {
            branches
                .push(current.map_or_else(|| put(format!("{}-detached", self.branch), head), Ok)?);
        }
        if self.checkout.has_changes()? {
            branches.push(put(
                format!("{}-uncommitted", self.branch),
                self.checkout.snapshot(&self.message)?,
            )?);
        }
        Ok(branches
            .iter()
            .map(|branch| format!("{BRANCH}{branch}"))
            .collect())
    }

    /// Removes the worktree and the branch here as far as `kept`, which is safe elsewhere, has all
    /// that is in them. With none, it is the commit that was sent to land.
    pub fn clear(&self, tracker: &Tracker, kept: Option<ObjectId>) -> Result<()> {
        let (repo, usual) = (tracker.repo(), self.usual_branch());
        let Some(kept) = kept.or(self.sent(tracker)?) else {
            return Ok(());
        };
        if self.checkout.exists() && repo.is_ancestor(self.checkout.head()?, kept)? {
            repo.remove_worktree(self.checkout.path());
        }
        for branch in [format!("{usual}-runner"), usual] {
            if let Some(tip) = repo.branch(&branch)?
                && repo.is_ancestor(tip, kept)?
                && repo.checkout_of(&branch)?.is_none()
            {
                repo.move_branch(&branch, Some(tip), None)?;
            }
        }
        tracker.local().remove(&self.sent_mark())
    }

    fn sent(&self, tracker: &Tracker) -> Result<Option<ObjectId>> {
        let hex = tracker.local().read(&self.sent_mark())?;
        hex.map_or(Ok(None), |hex| tracker.repo().find_commit(hex.trim()))
    }

    /// Puts a commit that waits to land in the place of the work that it was made from.
    pub fn keep_as_branch(
        &mut self,
        tracker: &Tracker,
        bead: &Bead,
        commit: ObjectId,
    ) -> Result<()> {
        self.clear(tracker, None)?;
        self.choose_branch(tracker)?;
        let repo = tracker.repo();
        let is_pushed = target::remote_tip(repo, &branch_of(bead))? == Some(commit);
        if !is_pushed && repo.branch(&self.branch)?.is_none() {
            repo.move_branch(&self.branch, None, Some(commit))?;
        }
        Ok(())
    }

    /// Removes what has landed: here, and the bead's branch on the remote.
    pub fn clear_landed(&self, tracker: &Tracker, target: &Target, bead: &Bead) -> Result<()> {
        let (repo, sent) = (tracker.repo(), self.sent(tracker)?);
        self.clear(tracker, sent)?;
        if let Some((pushed, sent)) = target::remote_tip(repo, &branch_of(bead))?.zip(sent)
            && repo.is_ancestor(pushed, sent)?
        {
            target.push_branch(tracker, bead, None, true)?;
        }
        Ok(())
    }
}

/// The branches of the beads that one waited for, each with its tip if this clone has it. A bead
/// that has none stands for those that it waited for.
fn branches_waited_for(tracker: &Tracker, bead: &Bead) -> Result<Vec<(String, Option<ObjectId>)>> {
    let repo = tracker.repo();
    let (mut waiters, mut seen, mut found) = (vec![bead.clone()], vec![bead.key], Vec::new());
    while let Some(waiter) = waiters.pop() {
        let briefing = tracker.read(|view| briefing::brief(view, waiter.clone()))?;
        for Reported { bead, updates } in briefing.waited_for() {
            if seen.contains(&bead.key) || !bead.is_finished() || bead.has_failed() {
                continue;
            }
            seen.push(bead.key);
            let (count, worktree) = (found.len(), Checkout::at(&folder_of(tracker, bead)));
            for branch in updates
                .outputs
                .iter()
                .filter_map(|output| output.strip_prefix(BRANCH))
            {
                found.push((branch.to_owned(), branch_tip(repo, branch)?));
            }
            // Its worker has closed it, and may not have ended yet.
            if found.len() == count && worktree.exists() {
                found.push((branch_of(bead), Some(worktree.head()?)));
            }
            if found.len() == count {
                waiters.push(bead.clone());
            }
        }
    }
    Ok(found)
}

fn branch_tip(repo: &Repo, branch: &str) -> Result<Option<ObjectId>> {
    let on_remote = || repo.find_commit(&format!("refs/remotes/{}/{branch}", repo.code_remote()));
    repo.branch(branch)?
        .map_or_else(on_remote, |tip| Ok(Some(tip)))
}

/// The branches that `tip` lacks, among the outputs of what a bead waited for.
fn unlanded_branches(tracker: &Tracker, bead: &Bead, tip: ObjectId) -> Result<Vec<String>> {
    let briefing = tracker.read(|view| briefing::brief(view, bead.clone()))?;
    let outputs = briefing
        .waited_for()
        .iter()
        .flat_map(|earlier| &earlier.updates.outputs);
    let mut branches = Vec::new();
    for branch in outputs.filter_map(|output| output.strip_prefix(BRANCH)) {
        if let Some(commit) = branch_tip(tracker.repo(), branch)?
            && !tracker.repo().is_ancestor(commit, tip)?
        {
            tracker.note(format!(
                "{} waited for code on {branch}, which is not merged",
                bead.id()
            ));
            branches.push(branch.to_owned());
        }
    }
    Ok(branches)
}
