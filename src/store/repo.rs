//! A git repository: finding it, its directories and its configuration.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Objects;
use super::Permissions;
use super::durability::Durability;
use super::reftable::Answers;
use crate::external::Git;
use crate::external::files::{self, Block};
use crate::external::git;
use crate::model::Code;
use crate::model::limits::RECORD_BYTES;

pub struct Repo {
    pub(super) gix: gix::Repository,
    pub permissions: Permissions,
    /// Kept beside gix's own copy, which can be relative or hold `..`.
    common_dir: PathBuf,
    /// The top of the Jujutsu workspace, if that and not git's own worktree is where we are.
    pub(super) workspace: Option<PathBuf>,
    /// What this process has changed in git config since gix read it.
    configured: RefCell<HashMap<String, Option<String>>>,
    /// What git has said of the refs in a reftable, by the file in which that is kept.
    pub(super) reftable_answers: RefCell<HashMap<&'static str, Answers>>,
    /// A write has passed a threshold of `git gc --auto`.
    pub(super) upkeep_is_due: Cell<bool>,
}

impl Repo {
    /// The repository that git would use in `directory`, or else the one that Jujutsu would.
    pub fn discover(directory: &Path) -> Result<Repo> {
        Repo::discover_as_git(directory).or_else(|error| {
            let (top, git_dir) = super::jujutsu::workspace(directory).ok_or(error)?;
            Ok(Repo {
                workspace: Some(top),
                ..Repo::discover_as_git(&git_dir)?
            })
        })
    }

    fn discover_as_git(directory: &Path) -> Result<Repo> {
        let mut trust = gix::sec::trust::Mapping::<gix::open::Options>::default();
        trust.full = bounded(trust.full).cli_overrides(git::command_line_config(directory)?);
        let trusted = trust.full.clone().with(gix::sec::Trust::Full);
        let found = gix::ThreadSafeRepository::discover_with_environment_overrides_opts(
            directory,
            Default::default(),
            trust,
        );
        let mut repo = found.map(gix::Repository::from).map_err(|error| {
            Code::NoRepository.error(
                format!(
                    "no git repository at or above {}: {error}",
                    directory.display()
                ),
                "Run this inside a git repository, or make one with `git init`.",
            )
        })?;
        // Another user's configuration could name any program to run. Git has more ways to allow it
        // than gix knows of, such as `git -c safe.directory`, so git decides.
        if repo.git_dir_trust() != gix::sec::Trust::Full {
            if !git::accepts_repository(directory) {
                return Code::NoRepository.fail(
                    format!(
                        "the repository {} belongs to another user",
                        repo.git_dir().display()
                    ),
                    "If you trust it, add it to safe.directory in your global git config.",
                );
            }
            repo = gix::open_opts(repo.git_dir(), trusted.filter_config_section(|_| true))?;
        }
        Ok(Repo::around(Permissions::of(&repo)?, repo))
    }

    /// A bare repository of our own, whatever the environment says.
    pub(super) fn open(path: &Path, permissions: Permissions) -> Result<Repo> {
        // It is inside the project's git directory, and so is trusted as that is.
        let options = gix::open::Options::isolated()
            .open_path_as_is(true)
            .with(gix::sec::Trust::Full);
        let gix = gix::open_opts(path, bounded(options))
            .with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Repo::around(permissions, gix))
    }

    fn around(permissions: Permissions, gix: gix::Repository) -> Repo {
        let common_dir = absolute(gix.common_dir());
        Repo {
            gix,
            permissions,
            common_dir,
            workspace: None,
            configured: RefCell::default(),
            reftable_answers: RefCell::default(),
            upkeep_is_due: Cell::default(),
        }
    }

    /// The git directory that all worktrees share.
    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// The top of this worktree; none in a bare repository.
    pub fn work_dir(&self) -> Option<PathBuf> {
        self.workspace
            .clone()
            .or_else(|| self.gix.workdir().map(absolute))
    }

    /// The name of this linked worktree; empty for the main one.
    pub fn worktree_name(&self) -> String {
        if let Some(top) = &self.workspace {
            return top.display().to_string();
        }
        let git_dir = absolute(self.gix.git_dir());
        let name = git_dir.file_name().filter(|_| git_dir != self.common_dir);
        name.unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The name of the project's directory.
    pub fn project_name(&self) -> String {
        let directory = self
            .common_dir
            .parent()
            .filter(|_| self.common_dir.ends_with(".git"));
        directory
            .unwrap_or(&self.common_dir)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    pub fn git(&self) -> Git {
        let git_dir = absolute(self.gix.git_dir());
        Git {
            directory: self.gix.workdir().map_or_else(|| git_dir.clone(), absolute),
            git_dir,
        }
    }

    /// Sets a key in the repository's own config, or with no value unsets it.
    pub fn set_config(&self, key: &str, value: Option<&str>) -> Result<()> {
        match value {
            Some(value) => {
                drop(
                    self.git()
                        .run(&["config", "--local", "--replace-all", "--", key, value])?,
                )
            }
            // Git fails when the key is not there, which is what we want anyway.
            None => drop(
                self.git()
                    .attempt(&["config", "--local", "--unset-all", key])?,
            ),
        }
        self.configured
            .borrow_mut()
            .insert(key.to_owned(), value.map(str::to_owned));
        Ok(())
    }

    /// Every value of a key that can have several.
    pub fn config_all(&self, key: &str) -> Vec<String> {
        self.gix
            .config_snapshot()
            .plumbing()
            .strings(key)
            .into_iter()
            .flatten()
            .map(|value| value.to_string())
            .collect()
    }

    /// Each NAME for which git config has `section.NAME.variable`.
    pub fn config_subsections(&self, section: &str, variable: &str) -> BTreeSet<String> {
        let config = self.gix.config_snapshot();
        let sections = config
            .plumbing()
            .sections_by_name(section)
            .into_iter()
            .flatten();
        let with_it = sections.filter(|section| section.value(variable).is_some());
        with_it
            .filter_map(|section| Some(section.header().subsection_name()?.to_string()))
            .collect()
    }

    /// The last part and the value of each key that begins with `stem` and a dot. Empty counts as
    /// unset.
    pub fn config_below(&self, stem: &str) -> Result<Vec<(String, String)>> {
        let listing = self
            .git()
            .attempt(&["config", "--null", "--get-regexp", &format!("^{stem}[.]")])?
            .stdout;
        let entries = listing.split('\0').filter_map(|entry| {
            entry
                .strip_prefix(stem)?
                .strip_prefix('.')?
                .split_once('\n')
        });
        let latest: std::collections::BTreeMap<&str, &str> = entries.collect();
        let set = latest
            .into_iter()
            .filter(|(_, value)| !value.trim().is_empty());
        Ok(set
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect())
    }

    pub fn remote_names(&self) -> Vec<String> {
        let names = self
            .gix
            .remote_names()
            .into_iter()
            .map(|name| name.to_string());
        names
            .filter(|name| self.config(&format!("remote.{name}.url")).is_some())
            .collect()
    }

    /// A URL as given, and where `insteadOf` and `pushInsteadOf` send a fetch and a push to it.
    pub fn spellings(&self, url: &str) -> Vec<String> {
        let remote = self.gix.remote_at(url).ok();
        let ways = [gix::remote::Direction::Fetch, gix::remote::Direction::Push].into_iter();
        ways.filter_map(|way| Some(remote.as_ref()?.url(way)?.to_bstring().to_string()))
            .chain([url.into()])
            .collect()
    }

    /// Keeps files of ours out of `git status`, in this clone only.
    pub fn exclude(&self, patterns: &[&str]) -> Result<()> {
        let path = self.common_dir.join("info/exclude");
        let text = files::read_if_present(&path)?.unwrap_or_default();
        let old = Block::HASH
            .find(&text)
            .map_or("", |range| &text[range])
            .lines()
            .filter(|line| !line.starts_with('#'));
        let all: BTreeSet<&str> = old.chain(patterns.iter().copied()).collect();
        Block::HASH.add_to(
            &path,
            &all.into_iter()
                .flat_map(|pattern| [pattern, "\n"])
                .collect::<String>(),
        )
    }

    /// A value from git config. Empty counts as unset.
    pub fn config(&self, key: &str) -> Option<String> {
        if let Some(value) = self.configured.borrow().get(key) {
            return value.clone();
        }
        self.gix
            .config_snapshot()
            .string(key)
            .map(|value| value.to_string())
            .filter(|value| !value.is_empty())
    }

    pub fn config_switch(&self, key: &str) -> Option<bool> {
        self.gix.config_snapshot().boolean(key)
    }

    pub fn objects(&self) -> Objects {
        Objects::new(
            self.gix.objects.clone().into_inner(),
            self.gix.object_hash(),
        )
    }

    pub(super) fn objects_dir(&self) -> &Path {
        self.gix.objects.store_ref().path()
    }

    pub(super) fn durability(&self) -> Durability {
        let legacy = self
            .config_switch("core.fsyncObjectFiles")
            .unwrap_or_default();
        Durability::from_config(&self.config("core.fsync").unwrap_or_default(), legacy)
    }
}

/// Makes gix refuse to load an object that is larger than any record.
fn bounded(options: gix::open::Options) -> gix::open::Options {
    options.config_overrides([format!("gitoxide.objects.allocLimit={}", RECORD_BYTES)])
}

fn absolute(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let mut clean = PathBuf::new();
    for part in path.components() {
        match part {
            std::path::Component::ParentDir => drop(clean.pop()),
            part => clean.push(part),
        }
    }
    clean
}
