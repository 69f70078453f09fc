//! The project's worktrees and branches: finding, making, moving and removing them.

use std::path::Path;

use anyhow::Result;
use gix::ObjectId;

use super::{Checkout, Repo};

impl Repo {
    /// The worktree that has a branch checked out.
    pub fn checkout_of(&self, branch: &str) -> Result<Option<Checkout>> {
        let listing = self.git().run(&["worktree", "list", "--porcelain", "-z"])?;
        let wanted = format!("branch refs/heads/{branch}");
        let entry = listing
            .split("\0\0")
            .find(|entry| entry.split('\0').any(|line| line == wanted));
        let path = entry.and_then(|entry| entry.split('\0').next()?.strip_prefix("worktree "));
        Ok(path
            .map(Path::new)
            .filter(|path| path.exists())
            .map(Checkout::at))
    }

    /// Whether some worktree is in the midst of rebasing a branch, and will set it when that ends.
    pub fn is_rebasing(&self, branch: &str) -> bool {
        let linked = std::fs::read_dir(self.common_dir().join("worktrees"))
            .into_iter()
            .flatten()
            .flatten();
        let mut folders = linked
            .map(|entry| entry.path())
            .chain([self.common_dir().to_owned()]);
        folders.any(|folder| {
            ["rebase-merge/head-name", "rebase-apply/head-name"]
                .iter()
                .any(|file| {
                    std::fs::read_to_string(folder.join(file))
                        .is_ok_and(|name| name.trim() == format!("refs/heads/{branch}"))
                })
        })
    }

    /// Makes a worktree with every file of `start`, or with a `branch` on that, which begins there if
    /// it is new.
    pub fn add_worktree(&self, path: &Path, branch: Option<&str>, start: ObjectId) -> Result<()> {
        let (path, start) = (path.to_string_lossy(), start.to_string());
        let place = match branch {
            Some(branch) if self.branch(branch)?.is_some() => vec![&*path, branch],
            Some(branch) => vec!["-b", branch, &path, &start],
            None => vec!["--detach", &path, &start],
        };
        // --force lets it take over the entry of a worktree whose directory was deleted.
        let add = [
            "-c",
            "core.sparseCheckout=false",
            "worktree",
            "add",
            "--quiet",
            "--force",
        ];
        let add = if branch.is_some() { &add[2..] } else { &add };
        self.git().run(&[add, &place[..]].concat()).map(drop)
    }

    /// Removes a worktree unless it holds anything uncommitted, and returns whether it did.
    pub fn remove_worktree(&self, path: &Path) -> bool {
        Checkout::at(path)
            .has_changes()
            .is_ok_and(|has_changes| !has_changes)
            && self
                .git()
                .run(&["worktree", "remove", &path.to_string_lossy()])
                .is_ok()
    }

    /// Removes a worktree in which no one has worked.
    pub fn discard_worktree(&self, path: &Path) -> Result<()> {
        self.git()
            .run(&["worktree", "remove", "--force", &path.to_string_lossy()])
            .map(drop)
    }

    /// The tip of a branch. A name that none can have gives none.
    pub fn branch(&self, name: &str) -> Result<Option<ObjectId>> {
        let reference = format!("refs/heads/{name}");
        if Repo::is_valid_ref(&reference) {
            self.read_ref(&reference)
        } else {
            Ok(None)
        }
    }

    /// Moves a branch that is at `old`, or with no `new` deletes it. No worktree follows.
    pub fn move_branch(
        &self,
        name: &str,
        old: Option<ObjectId>,
        new: Option<ObjectId>,
    ) -> Result<()> {
        let (reference, old) = (
            format!("refs/heads/{name}"),
            old.map(|old| old.to_string()).unwrap_or_default(),
        );
        match new {
            Some(new) => self
                .git()
                .run(&["update-ref", &reference, &new.to_string(), &old]),
            None => self.git().run(&["update-ref", "-d", &reference, &old]),
        }
        .map(drop)
    }
}
