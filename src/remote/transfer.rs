//! Fetching and pushing, through the user's own git so that SSH settings and credential helpers
//! apply. The caller holds the sync lock, and never the write lock.

use anyhow::Result;

use super::{Pushed, Remote};
use crate::external::{Output, Timeouts};
use crate::model::Time;
use crate::store::{DATA_REF, ObjectId, Signature};

const FETCH: &[&str] = &[
    "fetch",
    // Progress reports show that a slow transfer is still alive.
    "--progress",
    // Leave alone what the user's own fetch, perhaps running now, writes.
    "--refmap=",
    "--no-write-fetch-head",
    "--no-tags",
    "--no-prune",
    "--no-recurse-submodules",
    "--no-auto-gc",
    // A blobless clone would otherwise leave out every record.
    "--no-filter",
];

const PUSH: &[&str] = &[
    "push",
    "--progress",
    "--porcelain",
    "--no-verify",
    "--no-follow-tags",
    "--recurse-submodules=no",
];
/// A remote that exists only for one push. Pushing to the real one would move its tracking ref and
/// obey `mirror`.
const STAND_IN: &str = "git-bd-push";

impl Remote<'_> {
    fn fetch_with(
        &self,
        options: &[&str],
        wanted: &[&str],
        input: &str,
        timeouts: Timeouts,
    ) -> Result<Output> {
        self.repo.git().over_network(
            &[FETCH, options, &["--", &self.name], wanted].concat(),
            input,
            timeouts,
        )
    }

    /// Fetches the remote's tracker and returns its tip; none if it has no tracker.
    pub fn fetch(&self, timeouts: Timeouts) -> Result<Option<ObjectId>> {
        self.fetch_to_seen(&[], timeouts)
    }

    /// Fetches the history that a shallow fetch cut off. Unlike `--unshallow`, this leaves the code
    /// shallow.
    pub fn deepen(&self, timeouts: Timeouts) -> Result<()> {
        self.fetch_to_seen(&["--depth=1000000000"], timeouts)
            .map(drop)
    }

    /// Fetches every object again, for a clone that has lost some. Our refs that are not `sound`
    /// would stop git.
    pub fn refetch(
        &self,
        timeouts: Timeouts,
        sound: &dyn Fn(ObjectId) -> bool,
    ) -> Result<Option<ObjectId>> {
        for name in [self.seen_ref(), self.tracking_ref()] {
            if !self
                .repo
                .read_ref(&name)
                .is_ok_and(|tip| tip.is_none_or(sound))
            {
                self.repo.delete_ref(&name)?;
            }
        }
        // While the tracker's own ref is broken, git stores the objects and then fails its check of
        // them.
        self.fetch_to_seen(&["--refetch"], timeouts)
            .or_else(|error| {
                let listed = self.list(&[&self.reference], timeouts).unwrap_or_default();
                listed
                    .into_iter()
                    .find(|(tip, name)| *name == self.reference && sound(*tip))
                    .map(|(tip, _)| Some(tip))
                    .ok_or(error)
            })
    }

    fn fetch_to_seen(&self, options: &[&str], timeouts: Timeouts) -> Result<Option<ObjectId>> {
        let seen = self.seen_ref();
        self.repo.clear_own_lock(&seen)?;
        // The ref only saves work, so a lock on it, which a killed git can leave, stops no sync.
        if options.is_empty() && self.repo.lock_on(&seen).is_some() {
            return self.peek(timeouts);
        }
        let output = self.fetch_with(
            options,
            &[&format!("+{}:{seen}", self.reference)],
            "",
            timeouts,
        )?;
        match output.succeeded() {
            true => self.seen(),
            false if output.stderr.contains("couldn't find remote ref") => Ok(None),
            false => Err(self.failure(&output)),
        }
    }

    fn list(&self, patterns: &[&str], timeouts: Timeouts) -> Result<Vec<(ObjectId, String)>> {
        let output = self.repo.git().over_network(
            &[&["ls-remote", "--", &self.name], patterns].concat(),
            "",
            timeouts,
        )?;
        if !output.succeeded() {
            return Err(self.failure(&output));
        }
        let entry = |line: &str| {
            line.split_once('\t').and_then(|(hex, name)| {
                Some((ObjectId::from_hex(hex.as_bytes()).ok()?, name.to_owned()))
            })
        };
        Ok(output.stdout.lines().filter_map(entry).collect())
    }

    /// Brings the objects of one of the remote's refs, and moves no ref here.
    fn download(&self, tip: ObjectId, name: &str, timeouts: Timeouts) -> Result<()> {
        if self.repo.objects().commit(tip).is_ok() {
            return Ok(());
        }
        let output = self.fetch_with(&[], &[name], "", timeouts)?;
        if output.succeeded() {
            Ok(())
        } else {
            Err(self.failure(&output))
        }
    }

    /// [`Remote::fetch`] without a trace in any ref.
    pub fn peek(&self, timeouts: Timeouts) -> Result<Option<ObjectId>> {
        let found = self
            .list(&[&self.reference], timeouts)?
            .into_iter()
            .find(|(_, name)| *name == self.reference);
        found
            .map(|(tip, name)| self.download(tip, &name, timeouts).map(|()| tip))
            .transpose()
    }

    /// Looks for a tracker on the remote: at the usual ref, or on a branch that it was moved to.
    /// Returns its ref.
    pub fn locate(&self, timeouts: Timeouts) -> Result<Option<String>> {
        let refs = self.list(&[&self.reference, "refs/heads/*"], timeouts)?;
        let mut found = refs.iter().find(|(_, name)| *name == self.reference);
        let objects = self.repo.objects();
        for branch @ (tip, name) in refs
            .iter()
            .filter(|(_, name)| self.reference == DATA_REF && name.starts_with("refs/heads/"))
        {
            // A full clone has every branch to look into. A single-branch clone can only go by the
            // name.
            if name.contains("beads") {
                self.download(*tip, name, timeouts)?;
            }
            if objects.looks_like_tracker(*tip) {
                if let Some((old, name)) = &found {
                    self.download(*old, name, timeouts)?;
                }
                // A branch that has not moved past the usual ref is only a copy, and other clones
                // do not look there.
                let has_moved_on = match found {
                    Some((old, _)) => old != tip && self.repo.includes(Some(*tip), *old)?,
                    None => true,
                };
                if has_moved_on {
                    found = Some(branch);
                }
            }
        }
        Ok(found.map(|(_, name)| name.clone()))
    }

    pub fn is_partial(&self) -> bool {
        self.is_named
            && self
                .repo
                .config_switch(&format!("remote.{}.promisor", self.name))
                == Some(true)
    }

    /// Fetches the records that the user's own fetch into a partial clone left out.
    pub fn backfill(
        &self,
        tip: ObjectId,
        have: Option<ObjectId>,
        timeouts: Timeouts,
    ) -> Result<()> {
        if !self.is_partial() {
            return Ok(());
        }
        let range = have.map_or(tip.to_string(), |have| format!("{have}..{tip}"));
        let listing = self.repo.git().run(&[
            "rev-list",
            "--objects",
            "--quiet",
            "--missing=print",
            &range,
        ])?;
        let missing: String = listing
            .lines()
            .filter_map(|line| line.strip_prefix('?'))
            .map(|hex| format!("{hex}\n"))
            .collect();
        if missing.is_empty() {
            return Ok(());
        }
        // Telling the remote which commits we have would make it think that we have their files.
        let args = [
            &["-c", "fetch.negotiationAlgorithm=noop"],
            FETCH,
            &["--stdin", "--", &self.name],
        ]
        .concat();
        let output = self.repo.git().over_network(&args, &missing, timeouts)?;
        if output.succeeded() {
            Ok(())
        } else {
            Err(self.failure(&output))
        }
    }

    /// Offers a commit as the remote's new tip, in place of exactly the `expected` one. With none,
    /// it must extend whatever is there.
    pub fn push(
        &self,
        commit: ObjectId,
        expected: Option<ObjectId>,
        timeouts: Timeouts,
    ) -> Result<Pushed> {
        let mut args = Vec::new();
        for key in [
            "url",
            "pushurl",
            "proxy",
            "proxyAuthMethod",
            "receivepack",
            "vcs",
        ] {
            args.extend(
                self.settings(key).iter().flat_map(|value| {
                    ["-c".to_owned(), format!("remote.{STAND_IN}.{key}={value}")]
                }),
            );
        }
        let target = if args.is_empty() {
            self.name.as_str()
        } else {
            STAND_IN
        };
        args.extend(PUSH.iter().map(ToString::to_string));
        args.extend(expected.map(|old| format!("--force-with-lease={}:{old}", self.reference)));
        args.extend([
            "--".into(),
            target.into(),
            format!("{commit}:{}", self.reference),
        ]);
        let output = self.repo.git().over_network(
            &args.iter().map(String::as_str).collect::<Vec<_>>(),
            "",
            timeouts,
        )?;
        let verdict = self.verdict(&output)?;
        if let Pushed::Accepted = verdict {
            // The commit is out, so nothing may fail now. The next fetch records it otherwise.
            let _ = self.record_seen(commit);
        }
        Ok(verdict)
    }

    fn record_seen(&self, commit: ObjectId) -> Result<()> {
        let (seen, nobody) = (
            self.seen_ref(),
            Signature {
                name: "git-bd".into(),
                email: String::new(),
                time: Time::ZERO,
            },
        );
        self.repo.clear_own_lock(&seen)?;
        if self.repo.lock_on(&seen).is_none() {
            self.repo
                .move_ref(&seen, self.seen()?, commit, &nobody, None)?;
        }
        Ok(())
    }
}
