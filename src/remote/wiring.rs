//! The entries in a clone's own git config that make plain git carry and merge the beads.

use anyhow::Result;

use super::Remote;
use super::endpoint::{REMOTE_REF_SETTING, SEEN, TRACKING};
use crate::external::files::Block;
use crate::store::Repo;

const DRIVER: (&str, &str) = ("merge.beads.driver", "git-bd merge-driver %O %A %B");
const ATTRIBUTES: &str = "**/.beads/issues.jsonl merge=beads\n";

/// Whether `init` or `bootstrap` has run in this clone.
pub fn is_wired(project: &Repo) -> bool {
    project
        .config(DRIVER.0)
        .is_some_and(|driver| driver == DRIVER.1)
}

pub fn register_merge_driver(project: &Repo) -> Result<()> {
    if !is_wired(project) {
        project.set_config(DRIVER.0, Some(DRIVER.1))?;
    }
    Block::HASH.add_to(&project.common_dir().join("info/attributes"), ATTRIBUTES)
}

/// Takes out all that this module adds, the `beads` settings and the record of the remotes; with
/// `data`, every ref.
pub fn remove_all(project: &Repo, data: bool) -> Result<()> {
    for section in ["beads", "beads.run", "beads.peer"] {
        project
            .git()
            .attempt(&["config", "--local", "--remove-section", section])?;
    }
    Block::HASH.remove_from(&project.common_dir().join("info/exclude"))?;
    unwire(project, data)
}

/// Takes out the refspecs, the merge driver and the record of the remotes; with `data`, every ref.
pub fn unwire(project: &Repo, data: bool) -> Result<()> {
    let git = project.git();
    // Git fails on what is not there, which is what we want anyway.
    for name in project.remote_names() {
        git.attempt(&[
            "config",
            "--local",
            "--unset-all",
            &format!("remote.{name}.fetch"),
            &format!(":{TRACKING}"),
        ])?;
    }
    project.set_config(DRIVER.0, None)?;
    git.attempt(&["config", "--local", "--remove-section", "merge.beads"])?;
    Block::HASH.remove_from(&project.common_dir().join("info/attributes"))?;
    let doomed = project
        .refs_below("refs/beads")?
        .into_iter()
        .filter(|name| data || name.starts_with(TRACKING) || name.starts_with(SEEN));
    for name in doomed {
        project.delete_ref(&name)?;
    }
    Ok(())
}

impl Remote<'_> {
    /// Forced, so that a rewind cannot fail the user's pull; a glob, so that a missing ref cannot
    /// either.
    fn refspec(&self) -> String {
        format!("+{}*:{}*", self.reference, self.tracking_ref())
    }

    /// A remote that is only a URL has no refspec, so the user's own fetch never brings it.
    pub fn is_fetched_by_git(&self) -> bool {
        self.is_named
    }

    /// Whether `git fetch` brings the beads, where it can.
    pub fn has_refspec(&self) -> bool {
        !self.is_named || self.settings("fetch").contains(&self.refspec())
    }

    /// [`Remote::has_refspec`], counting one that was added since this program read the config.
    pub fn has_refspec_now(&self) -> Result<bool> {
        let listed = self.repo.git().attempt(&[
            "config",
            "--get-all",
            &format!("remote.{}.fetch", self.name),
        ])?;
        Ok(!self.is_named || listed.stdout.lines().any(|line| line == self.refspec()))
    }

    /// Adds the refspec, in place of any of ours for another ref.
    pub fn add_refspec(&self) -> Result<()> {
        if self.has_refspec() {
            return Ok(());
        }
        let key = format!("remote.{}.fetch", self.name);
        self.repo
            .git()
            .run(&[
                "config",
                "--local",
                "--replace-all",
                &key,
                &self.refspec(),
                &format!(":{TRACKING}"),
            ])
            .map(drop)
    }

    /// Deletes the refs of remotes that were renamed or removed, which git leaves behind.
    pub fn drop_orphans(&self) -> Result<()> {
        let (git, names) = (self.repo.git(), self.repo.remote_names());
        for reference in git
            .run(&["for-each-ref", "--format=%(refname)", TRACKING, SEEN])?
            .lines()
        {
            let owner = reference
                .strip_prefix(SEEN)
                .or_else(|| reference.strip_prefix(TRACKING)?.strip_suffix("/data"));
            if reference != self.seen_ref()
                && owner.is_some_and(|owner| !names.iter().any(|name| name == owner))
            {
                git.run(&["update-ref", "-d", reference])?;
            }
        }
        Ok(())
    }

    /// Records that the tracker is at another ref on the remote.
    pub fn move_to(&mut self, project: &Repo, reference: String) -> Result<()> {
        if reference != self.reference {
            project.set_config(REMOTE_REF_SETTING, Some(&reference))?;
            self.reference = reference;
        }
        Ok(())
    }
}
