//! The project's own commits, as against the tracker's: which are new, what they say, and what they
//! change.

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice;

use super::Repo;
use super::objects::unreadable;
use crate::model::{Time, digest};

/// How many commits one look at the history reads, newest first. Only a first look at a long
/// history meets it.
const MOST_COMMITS: usize = 20_000;
/// The same, for comparing their changes.
const MOST_PATCHES: &str = "--max-count=2000";
/// Without context lines, a change is the same after its neighbours have changed.
const DIFF: &[&str] = &[
    "diff-tree",
    "-r",
    "-p",
    "-U0",
    "--root",
    "--no-renames",
    "--full-index",
];

pub struct CodeCommit {
    pub id: ObjectId,
    pub time: Time,
    pub message: String,
    /// A hash of its author, time and subject, which survives a rebase.
    pub identity: String,
}

impl Repo {
    /// The commit that a revision names, if it names one here.
    pub fn find_commit(&self, revision: &str) -> Result<Option<ObjectId>> {
        let output = self.git().attempt(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ])?;
        Ok(ObjectId::from_hex(output.stdout.trim().as_bytes()).ok())
    }

    /// The name of the remote that has the project's code, if there is one by that name.
    pub fn code_remote(&self) -> String {
        match self.remote_names().as_slice() {
            [only] => only.clone(),
            _ => "origin".into(),
        }
    }

    /// A file of the project's. Git fetches one that a partial clone lacks.
    pub fn code_blob(&self, id: ObjectId) -> Result<Vec<u8>> {
        if self.gix.has_object(id) {
            return self.objects().blob(id);
        }
        Ok(self
            .git()
            .run(&["cat-file", "blob", &id.to_string()])?
            .into_bytes())
    }

    /// The tips of a branch here and on `remote`. With no name, that of the project's default
    /// branch.
    pub fn branch_tips(&self, remote: &str, name: Option<&str>) -> Result<(String, Vec<ObjectId>)> {
        let tracking = format!("refs/remotes/{remote}/");
        let chosen = name
            .map(str::to_owned)
            .or_else(|| self.config("beads.defaultBranch"));
        let chosen = chosen.or_else(|| {
            Some(
                self.symbolic_ref(&format!("{tracking}HEAD"))?
                    .strip_prefix(&tracking)?
                    .to_owned(),
            )
        });
        let usual = ["main".to_owned(), "master".to_owned()]
            .into_iter()
            .chain(self.config("init.defaultBranch"));
        let names: Vec<String> = chosen.map_or_else(|| usual.collect(), |name| vec![name]);
        for name in &names {
            let mut tips = Vec::new();
            for reference in [format!("refs/heads/{name}"), format!("{tracking}{name}")] {
                tips.extend(if Repo::is_valid_ref(&reference) {
                    self.read_ref(&reference)?
                } else {
                    None
                });
            }
            tips.dedup();
            if !tips.is_empty() {
                return Ok((name.clone(), tips));
            }
        }
        Ok((names.into_iter().next().unwrap_or_default(), Vec::new()))
    }

    /// The commits of `tips` that none of `seen` has, newest first. A seen commit may be gone by
    /// now.
    pub fn commits_after(&self, tips: &[ObjectId], seen: &[ObjectId]) -> Result<Vec<CodeCommit>> {
        let Some(first) = tips.iter().find(|tip| !seen.contains(tip)) else {
            return Ok(Vec::new());
        };
        let (objects, mut found) = (self.objects(), Vec::new());
        let present = |ids: &[ObjectId]| {
            ids.iter()
                .copied()
                .filter(|id| self.gix.has_object(id))
                .collect::<Vec<_>>()
        };
        let order = gix::revision::walk::Sorting::ByCommitTime(Default::default());
        let walk = self
            .gix
            .rev_walk(present(tips))
            .with_hidden(present(seen))
            .sorting(order)
            .all();
        for info in walk
            .map_err(|error| unreadable(*first, error))?
            .take(MOST_COMMITS)
        {
            let id = info.map_err(|error| unreadable(*first, error))?.id;
            let commit = objects.commit(id)?;
            let identity = digest(&[
                &commit.author.line(),
                commit.message.lines().next().unwrap_or_default(),
            ]);
            found.push(CodeCommit {
                id,
                time: commit.author.time,
                message: commit.message,
                identity,
            });
        }
        Ok(found)
    }

    /// The tip of every branch, here and on the remotes, and of a detached HEAD.
    pub fn all_tips(&self) -> Result<Vec<ObjectId>> {
        let mut tips = Vec::new();
        if self.uses_reftable() {
            let branches = self.reftable_branches()?.into_iter();
            tips.extend(branches.filter_map(|(_, hex)| ObjectId::from_hex(hex.as_bytes()).ok()));
        } else {
            let refs = self.gix.references()?;
            let branches = refs
                .local_branches()?
                .chain(refs.remote_branches()?)
                .flatten();
            tips.extend(branches.filter_map(|branch| branch.try_id().map(gix::Id::detach)));
            let head = std::fs::read(self.gix.git_dir().join("HEAD")).unwrap_or_default();
            tips.extend(ObjectId::from_hex(head.trim_end()).ok());
        }
        tips.sort();
        tips.dedup();
        Ok(tips)
    }

    fn patch_ids(&self, diff: &str) -> Result<Vec<String>> {
        let listing = self.git().feed(&["patch-id", "--stable"], diff)?;
        Ok(listing
            .lines()
            .filter_map(|line| line.split(' ').next())
            .map(str::to_owned)
            .collect())
    }

    /// The patch id of each commit of `tips` that none of `seen` has.
    pub fn changes_after(&self, tips: &[ObjectId], seen: &[ObjectId]) -> Result<Vec<String>> {
        let hidden = seen.iter().map(|id| format!("^{id}\n"));
        let range: String = tips
            .iter()
            .map(|id| format!("{id}\n"))
            .chain(hidden)
            .collect();
        let commits = self.git().feed(
            &[
                "rev-list",
                "--no-merges",
                "--ignore-missing",
                MOST_PATCHES,
                "--stdin",
            ],
            &range,
        )?;
        self.patch_ids(&self.git().feed(&[DIFF, &["--stdin"]].concat(), &commits)?)
    }

    /// The difference between two commits, for a person to read.
    pub fn diff(&self, base: ObjectId, tip: ObjectId) -> Result<String> {
        self.git().run(&[
            "diff-tree",
            "-r",
            "-p",
            "--find-renames",
            &base.to_string(),
            &tip.to_string(),
        ])
    }

    /// The patch id of the whole difference between two commits, as a squash of them would have it.
    pub fn change_between(&self, base: ObjectId, tip: ObjectId) -> Result<Vec<String>> {
        self.patch_ids(
            &self
                .git()
                .feed(&[DIFF, &[&base.to_string(), &tip.to_string()]].concat(), "")?,
        )
    }
}
