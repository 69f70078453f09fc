//! A worktree of the project, changed through git.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use gix::ObjectId;

use super::{Committer, Repo};
use crate::external::{Git, Output, Timeouts};
use crate::model::Code;

/// No hook runs, and no setting makes git stash, reuse a resolution or move another branch.
const PLAIN: &[&str] = &[
    "core.hooksPath=/dev/null",
    "rerere.enabled=false",
    "rebase.autoStash=false",
    "rebase.autoSquash=false",
    "rebase.updateRefs=false",
    "merge.autoStash=false",
    "trailer.ifExists=replace",
];

#[derive(Clone)]
pub struct Checkout {
    git: Git,
    identity: Vec<(&'static str, String)>,
}

impl Repo {
    /// This worktree; none in a bare repository, or in a workspace whose files git does not track.
    pub fn checkout(&self) -> Option<Checkout> {
        self.work_dir()
            .filter(|_| self.workspace.is_none())
            .map(|_| Checkout {
                git: self.git(),
                identity: Vec::new(),
            })
    }
}

impl Checkout {
    pub fn at(path: &Path) -> Checkout {
        Checkout {
            git: Git {
                git_dir: path.join(".git"),
                directory: path.to_owned(),
            },
            identity: Vec::new(),
        }
    }

    /// Names who commits here, so that git needs no identity of its own.
    pub fn committing_as(self, author: &str, committer: &Committer) -> Checkout {
        let identity = vec![
            ("GIT_AUTHOR_NAME", author.to_owned()),
            ("GIT_AUTHOR_EMAIL", committer.email.clone()),
            ("GIT_COMMITTER_NAME", committer.name.clone()),
            ("GIT_COMMITTER_EMAIL", committer.email.clone()),
        ];
        Checkout { identity, ..self }
    }

    pub fn path(&self) -> &Path {
        &self.git.directory
    }

    pub fn exists(&self) -> bool {
        self.git.git_dir.exists()
    }

    fn attempt(&self, args: &[&str], input: &str) -> Result<Output> {
        let settings = PLAIN.iter().flat_map(|setting| ["-c", setting]);
        let args: Vec<&str> = settings.chain(args.iter().copied()).collect();
        let timeouts = Timeouts {
            silence: Duration::MAX,
            deadline: None,
            attended: false,
        };
        self.git
            .attempt_with(&args, &self.identity, input, timeouts)
    }

    fn feed(&self, args: &[&str], input: &str) -> Result<String> {
        let output = self.attempt(args, input)?;
        if !output.succeeded() {
            return Code::Io.fail(
                format!(
                    "`git {}` failed in {}: {}",
                    args[0],
                    self.path().display(),
                    output.stderr.trim()
                ),
                "Fix what git reports, then try again.",
            );
        }
        Ok(output.stdout.trim_end_matches('\n').to_owned())
    }

    fn run(&self, args: &[&str]) -> Result<String> {
        self.feed(args, "")
    }

    pub fn head(&self) -> Result<ObjectId> {
        Ok(self.run(&["rev-parse", "HEAD"])?.parse()?)
    }

    /// None if HEAD is detached.
    pub fn branch(&self) -> Result<Option<String>> {
        Ok(Some(self.run(&["branch", "--show-current"])?).filter(|name| !name.is_empty()))
    }

    /// Whether its branch has not moved since it was made.
    pub fn is_on_fresh_branch(&self) -> Result<bool> {
        let Some(branch) = self.branch()? else {
            return Ok(false);
        };
        let latest = self.run(&[
            "log",
            "--walk-reflogs",
            "-1",
            "--format=%gs",
            &format!("refs/heads/{branch}"),
        ])?;
        Ok(latest.starts_with("branch: Created") || latest.starts_with("clone:"))
    }

    /// Whether anything is uncommitted, whatever the user's settings hide.
    pub fn has_changes(&self) -> Result<bool> {
        self.has_changes_at(":/")
    }

    pub fn has_changes_outside(&self, folder: &str) -> Result<bool> {
        self.has_changes_at(&format!(":(top,exclude){folder}"))
    }

    fn has_changes_at(&self, paths: &str) -> Result<bool> {
        let args = [
            "--no-optional-locks",
            "status",
            "--porcelain",
            "--untracked-files=normal",
            "--ignore-submodules=none",
            "--",
            paths,
        ];
        Ok(!self.run(&args)?.is_empty())
    }

    fn git_path(&self, name: &str) -> Result<PathBuf> {
        Ok(self
            .path()
            .join(self.run(&["rev-parse", "--git-path", name])?))
    }

    /// Once a worker and its children have ended, a lock in its worktree is no one's.
    pub fn unlock(&self) -> Result<()> {
        let _ = std::fs::remove_file(self.git_path("index.lock")?);
        Ok(())
    }

    /// Commits all that a worker has left, even if it was stopped in the midst of a git command.
    pub fn commit_all(&self, message: &str) -> Result<()> {
        self.unlock()?;
        if self.has_changes()? || self.git_path("MERGE_HEAD")?.exists() {
            self.run(&["add", "--all"])?;
            self.feed(
                &[
                    "commit",
                    "--quiet",
                    "--allow-empty",
                    "--cleanup=whitespace",
                    "--file=-",
                ],
                message,
            )?;
        }
        // This fails if there is no rebase to leave.
        self.attempt(&["rebase", "--quit"], "").map(drop)
    }

    /// A commit of all that is uncommitted. The files, the index and HEAD stay as they are.
    pub fn snapshot(&self, message: &str) -> Result<ObjectId> {
        let folder = tempfile::tempdir()?;
        let mut apart = self.clone();
        apart.identity.push((
            "GIT_INDEX_FILE",
            folder.path().join("index").to_string_lossy().into_owned(),
        ));
        apart.run(&["read-tree", "HEAD"])?;
        apart.run(&["add", "--all"])?;
        let tree = apart.run(&["write-tree"])?;
        Ok(self
            .feed(&["commit-tree", "-p", "HEAD", &tree], message)?
            .parse()?)
    }

    /// Moves `branch` to HEAD and goes on there. The files and the index stay as they are.
    pub fn adopt(&self, branch: &str) -> Result<()> {
        let reference = format!("refs/heads/{branch}");
        self.run(&["update-ref", &reference, "HEAD"])?;
        self.run(&["symbolic-ref", "HEAD", &reference]).map(drop)
    }

    /// Makes the files exactly those of a commit, but for the ignored ones. All else is lost.
    pub fn replace_with(&self, commit: ObjectId) -> Result<()> {
        self.run(&[
            "checkout",
            "--quiet",
            "--force",
            "--detach",
            &commit.to_string(),
            "--",
        ])?;
        self.run(&["clean", "--quiet", "--force", "--force", "-d"])
            .map(drop)
    }

    /// Merges a commit, or with `squash` only stages its changes. Returns the files that conflict,
    /// which are left with their markers.
    pub fn merge(&self, commit: ObjectId, squash: bool) -> Result<Vec<String>> {
        let how = if squash { "--squash" } else { "--no-edit" };
        let merged = self.run(&[
            "merge",
            "--quiet",
            "--ff",
            "--no-verify-signatures",
            how,
            &commit.to_string(),
        ]);
        let Err(error) = merged else {
            return Ok(Vec::new());
        };
        let files = self.conflicted_files()?;
        if files.is_empty() {
            Err(error)
        } else {
            Ok(files)
        }
    }

    pub fn abort_merge(&self) -> Result<()> {
        self.run(&["merge", "--abort"]).map(drop)
    }

    /// Brings the branch forward, unless that would touch an uncommitted or an ignored file.
    pub fn fast_forward(&self, commit: ObjectId) -> Result<()> {
        // Git itself would bring a deleted file back.
        let (deleted, changed) = (
            self.names(&["--diff-filter=D"])?,
            self.names(&["--no-renames", "HEAD", &commit.to_string()])?,
        );
        if let Some(file) = deleted.iter().find(|file| changed.contains(file)) {
            return Code::Refused.fail(
                format!(
                    "{file} is deleted in {}, and that is not committed",
                    self.path().display()
                ),
                "Commit that, or restore the file.",
            );
        }
        self.run(&[
            "merge",
            "--quiet",
            "--ff-only",
            "--no-overwrite-ignore",
            "--no-verify-signatures",
            &commit.to_string(),
        ])
        .map(drop)
    }

    /// Makes one commit of all that HEAD has changed since `base`.
    pub fn squash(&self, base: ObjectId, message: &str) -> Result<()> {
        self.run(&["reset", "--quiet", "--soft", &base.to_string()])?;
        self.commit_all(message)
    }

    /// Leaves a merge unfinished, with these files as HEAD has them and all else as it is. The next
    /// merge of the same commit meets their conflicts again.
    pub fn put_off_merge(&self, files: &[String]) -> Result<()> {
        for file in files {
            let restore = [
                "--literal-pathspecs",
                "checkout",
                "--quiet",
                "HEAD",
                "--",
                file,
            ];
            if !self.attempt(&restore, "")?.succeeded() {
                self.run(&[
                    "--literal-pathspecs",
                    "rm",
                    "--quiet",
                    "--force",
                    "--",
                    file,
                ])?;
            }
        }
        self.run(&["merge", "--quit"]).map(drop)
    }

    pub fn conflicted_files(&self) -> Result<Vec<String>> {
        self.names(&["--diff-filter=U"])
    }

    /// The branches whose last commit was made in this worktree, and is not in HEAD.
    pub fn branches_left_behind(&self) -> Result<Vec<String>> {
        let made = self.run(&[
            "log",
            "--walk-reflogs",
            "--grep-reflog=^commit",
            "--format=%H",
            "HEAD",
            "--",
        ])?;
        let branches = self.run(&[
            "for-each-ref",
            "--no-merged=HEAD",
            "--format=%(objectname) %(refname:short)",
            "refs/heads",
        ])?;
        let tips = branches.lines().filter_map(|line| line.split_once(' '));
        Ok(tips
            .filter(|(tip, _)| made.contains(tip))
            .map(|(_, name)| name.to_owned())
            .collect())
    }

    /// The folders that HEAD adds as repositories of their own, though `.gitmodules` lacks them.
    pub fn stray_repositories(&self, base: ObjectId) -> Result<Vec<String>> {
        let added = self.run(&[
            "diff-tree",
            "-r",
            "-z",
            "--diff-filter=A",
            &base.to_string(),
            "HEAD",
        ])?;
        let parts: Vec<&str> = added.split('\0').collect();
        let links = parts
            .chunks_exact(2)
            .filter(|entry| entry[0].starts_with(":000000 160000"));
        let mut folders: Vec<String> = links.map(|entry| entry[1].to_owned()).collect();
        if !folders.is_empty() {
            let known = self
                .attempt(
                    &["config", "--file=.gitmodules", "--get-regexp", "[.]path$"],
                    "",
                )?
                .stdout;
            folders.retain(|folder| {
                !known
                    .lines()
                    .any(|line| line.ends_with(&format!(".path {folder}")))
            });
        }
        Ok(folders)
    }

    /// Puts the commits that HEAD has after `base` on `onto`, or returns false and leaves it as it was.
    pub fn rebase(&self, base: ObjectId, onto: ObjectId) -> Result<bool> {
        let is_done = self
            .attempt(
                &[
                    "rebase",
                    "--quiet",
                    "--no-fork-point",
                    "--onto",
                    &onto.to_string(),
                    &base.to_string(),
                ],
                "",
            )?
            .succeeded();
        if !is_done {
            self.attempt(&["rebase", "--abort"], "")?;
        }
        Ok(is_done)
    }

    /// Gives the last commit these trailers, in place of any with the same keys.
    pub fn set_trailers(&self, trailers: &[String]) -> Result<()> {
        let mut args = vec![
            "commit",
            "--quiet",
            "--amend",
            "--no-edit",
            "--allow-empty",
            "--cleanup=whitespace",
        ];
        args.extend(trailers.iter().flat_map(|trailer| ["--trailer", trailer]));
        self.run(&args).map(drop)
    }

    /// The files that have more conflict markers at HEAD than in `base`.
    pub fn files_with_markers(&self, base: ObjectId) -> Result<Vec<String>> {
        let count = |commit: &str, file: &str| {
            let found = self.attempt(
                &[
                    "--literal-pathspecs",
                    "grep",
                    "-h",
                    "-e",
                    "^<<<<<<< ",
                    commit,
                    "--",
                    file,
                ],
                "",
            )?;
            anyhow::Ok(found.stdout.lines().count())
        };
        let (base, mut files) = (base.to_string(), Vec::new());
        for file in self.names(&["-G^<<<<<<< ", &base, "HEAD"])? {
            if count("HEAD", &file)? > count(&base, &file)? {
                files.push(file);
            }
        }
        Ok(files)
    }

    fn names(&self, selection: &[&str]) -> Result<Vec<String>> {
        let listing = self.run(&[&["diff", "--name-only", "-z"], selection, &["--"]].concat())?;
        Ok(listing.split_terminator('\0').map(str::to_owned).collect())
    }
}
