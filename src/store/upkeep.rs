//! What git is asked to do when a tracker is backed up, checked, repaired or removed.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gix::ObjectId;

use super::Repo;
use crate::external::files;
use crate::external::platform;
use crate::model::Code;

impl Repo {
    /// Writes a ref's whole history as a git bundle, in one step.
    pub fn write_bundle(&self, reference: &str, path: &Path) -> Result<()> {
        let path = std::path::absolute(path)?;
        let failed = || format!("cannot write {}", path.display());
        let (_, draft) =
            files::temporary_in(path.parent().unwrap_or(&path), ".git-bd-").with_context(failed)?;
        self.git().run(&[
            "bundle",
            "create",
            "--quiet",
            &draft.to_string_lossy(),
            reference,
        ])?;
        fs::File::open(&draft)
            .and_then(|file| file.sync_all())
            .with_context(failed)?;
        draft.persist(&path).with_context(failed)
    }

    /// Takes in a bundle's objects, moves no ref, and returns the tracker's commit in it.
    pub fn read_bundle(&self, path: &Path) -> Result<ObjectId> {
        let output = self.git().attempt(&[
            "bundle",
            "unbundle",
            &std::path::absolute(path)?.to_string_lossy(),
        ])?;
        let mut tips = output
            .stdout
            .lines()
            .filter_map(|line| ObjectId::from_hex(line.split(' ').next()?.as_bytes()).ok());
        tips.find(|tip| output.succeeded() && self.objects().looks_like_tracker(*tip))
            .ok_or_else(|| {
                let cause = Some(output.stderr.trim())
                    .filter(|cause| !cause.is_empty())
                    .unwrap_or("it holds no tracker");
                Code::InvalidInput.error(
                    format!("cannot restore {}: {cause}", path.display()),
                    "Give a file that `git bd backup` wrote.",
                )
            })
    }

    /// Copies the history of a ref in another repository on this machine, and moves no ref here.
    pub fn copy_history(&self, from: &Repo, reference: &str) -> Result<()> {
        let options = [
            "--quiet",
            "--update-shallow",
            "--no-write-fetch-head",
            "--no-tags",
            "--no-auto-gc",
            "--no-filter",
        ];
        let source = from.common_dir().to_string_lossy();
        let fetch = [
            "-c",
            "protocol.file.allow=always",
            "fetch",
            "--no-recurse-submodules",
        ];
        self.git()
            .run(&[fetch.as_slice(), &options, &["--", &source, reference]].concat())
            .map(drop)
    }

    /// Fails if any object of a commit's history is missing.
    pub fn check_connected(&self, tip: ObjectId) -> Result<()> {
        self.git()
            .run(&[
                "rev-list",
                "--objects",
                "--quiet",
                "--missing=allow-promisor",
                &tip.to_string(),
            ])
            .map(drop)
    }

    /// The files and folders that a write needs, and that this user may not change.
    pub fn unwritable_paths(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.objects_dir())
            .into_iter()
            .flatten()
            .flatten();
        let mut paths: Vec<PathBuf> = entries
            .map(|entry| entry.path())
            .filter(|path| path.is_dir())
            .collect();
        paths.push(self.objects_dir().to_owned());
        let others = [
            "refs/beads",
            "refs/beads/seen",
            "reftable",
            "logs/refs/beads",
        ];
        paths.extend(others.map(|name| self.common_dir().join(name)));
        paths.extend(files_below(&self.common_dir().join("logs/refs/beads")));
        paths.retain(|path| path.exists() && !platform::is_writable(path));
        paths
    }

    /// Moves the loose objects that git finds corrupt into `aside`. While they are there, git never
    /// writes them again.
    pub fn set_aside_corrupt_objects(&self, aside: &Path) -> Result<usize> {
        let report = self
            .git()
            .attempt(&["fsck", "--no-dangling", "--no-progress"])?
            .stderr;
        let mut moved = 0;
        for (hex, _) in report.lines().filter_map(|line| {
            line.strip_prefix("error: ")?
                .split_once(": object corrupt or missing")
        }) {
            let Some((folder, name)) = hex
                .split_at_checked(2)
                .filter(|_| ObjectId::from_hex(hex.as_bytes()).is_ok())
            else {
                continue;
            };
            self.permissions.create_directory(aside)?;
            moved += usize::from(
                fs::rename(self.objects_dir().join(folder).join(name), aside.join(hex)).is_ok(),
            );
        }
        Ok(moved)
    }

    /// Each commit at which a ref has stood and the change that put it there, newest first.
    pub fn reflog(&self, reference: &str) -> Vec<(ObjectId, String)> {
        let entry =
            |hex: &str, why: &str| Some((ObjectId::from_hex(hex.as_bytes()).ok()?, why.to_owned()));
        if self.uses_reftable() {
            let listing = self
                .git()
                .attempt(&["log", "--walk-reflogs", "--format=%H %gs", reference])
                .unwrap_or_default()
                .stdout;
            return listing
                .lines()
                .filter_map(|line| line.split_once(' ').and_then(|(hex, why)| entry(hex, why)))
                .collect();
        }
        // Git itself would skip the entries whose commits are damaged.
        let log = fs::read(self.common_dir().join("logs").join(reference)).unwrap_or_default();
        String::from_utf8_lossy(&log)
            .lines()
            .rev()
            .filter_map(|line| entry(line.split(' ').nth(1)?, line.split_once('\t')?.1))
            .collect()
    }

    /// Takes the entries that name these commits out of a reflog. While one is damaged, `git fsck`
    /// and `git gc` fail.
    pub fn drop_from_reflog(&self, reference: &str, commits: &HashSet<ObjectId>) -> Result<()> {
        if self.uses_reftable() {
            let expire = [
                "reflog",
                "expire",
                "--stale-fix",
                "--expire=never",
                "--expire-unreachable=never",
                reference,
            ];
            return self.git().attempt(&expire).map(drop);
        }
        let path = self.common_dir().join("logs").join(reference);
        let Ok(log) = fs::read(&path) else {
            return Ok(());
        };
        let is_named = |hex: &[u8]| ObjectId::from_hex(hex).is_ok_and(|id| commits.contains(&id));
        let lines = log.split_inclusive(|byte| *byte == b'\n');
        let kept = lines.filter(|line| !line.split(|byte| *byte == b' ').take(2).any(is_named));
        let kept = kept.collect::<Vec<_>>().concat();
        self.permissions
            .replace(&path, &kept)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// [`Repo::drop_from_reflog`] for commits that are sound, but replaced.
    pub fn forget_in_reflog(&self, reference: &str, commits: &HashSet<ObjectId>) -> Result<()> {
        let entries = self.reflog(reference).into_iter().enumerate().rev();
        let doomed = entries.filter(|(_, (commit, _))| commits.contains(commit));
        let names: Vec<String> = doomed
            .map(|(at, _)| format!("{reference}@{{{at}}}"))
            .collect();
        for names in names.chunks(500) {
            let names = names.iter().map(String::as_str);
            let args: Vec<&str> = ["reflog", "delete", "--rewrite"]
                .into_iter()
                .chain(names)
                .collect();
            self.git().run(&args)?;
        }
        Ok(())
    }

    /// The names of the refs below a prefix, broken ones included.
    pub fn refs_below(&self, prefix: &str) -> Result<Vec<String>> {
        let mut names: Vec<String> = self
            .git()
            .attempt(&["for-each-ref", "--format=%(refname)", prefix])?
            .stdout
            .lines()
            .map(str::to_owned)
            .collect();
        let loose = files_below(&self.common_dir().join(prefix));
        names.extend(loose.iter().filter_map(|path| {
            Some(
                path.strip_prefix(self.common_dir())
                    .ok()?
                    .to_str()?
                    .replace('\\', "/"),
            )
        }));
        names.sort();
        names.dedup();
        Ok(names)
    }

    /// Removes the file of a ref that cannot be read, if it has one, and keeps its reflog.
    pub fn remove_ref_file(&self, name: &str) {
        let _ = fs::remove_file(self.common_dir().join(name));
    }

    /// Deletes a ref, even one that cannot be read.
    pub fn delete_ref(&self, name: &str) -> Result<()> {
        self.remove_ref_file(name);
        if name.ends_with(".lock") {
            Ok(())
        } else {
            self.git().run(&["update-ref", "-d", name]).map(drop)
        }
    }
}

pub(super) fn files_below(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                files_below(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}
