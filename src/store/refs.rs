//! Reading and moving refs, in either of git's ref stores.

use std::fs::OpenOptions;
use std::io::Write;

use anyhow::{Context, Result};
use gix::ObjectId;

use super::ref_lock::RefLock;
use super::{Repo, Signature};
use crate::model::{Code, Hint};

impl Repo {
    /// gix opens a reftable repository but sees no refs in it, so there git does this work.
    pub(super) fn uses_reftable(&self) -> bool {
        self.config("extensions.refStorage")
            .is_some_and(|storage| storage != "files")
    }

    /// What a ref points at. A ref that cannot be read is an error, never an absence.
    pub fn read_ref(&self, name: &str) -> Result<Option<ObjectId>> {
        let unreadable = |cause: String| {
            Code::Damaged.error(format!("cannot read {name}: {cause}"), Hint::Repair)
        };
        if self.uses_reftable() {
            return self
                .read_reftable(name)?
                .map(|hex| {
                    ObjectId::from_hex(hex.as_bytes())
                        .map_err(|error| unreadable(error.to_string()))
                })
                .transpose();
        }
        let found = self
            .gix
            .refs
            .try_find(name)
            .map_err(|error| unreadable(error.to_string()))?;
        let target = found.map(|reference| reference.target.try_into_id());
        target
            .transpose()
            .map_err(|_| unreadable("it is a symbolic ref".into()))
    }

    /// The ref that a symbolic ref names.
    pub(super) fn symbolic_ref(&self, name: &str) -> Option<String> {
        if self.uses_reftable() {
            return self.git().run(&["symbolic-ref", "--quiet", name]).ok();
        }
        Some(
            self.gix
                .refs
                .try_find(name)
                .ok()??
                .target
                .try_name()?
                .to_string(),
        )
    }

    pub fn is_valid_ref(name: &str) -> bool {
        gix::validate::reference::name(name.into()).is_ok()
    }

    /// Moves a ref by compare-and-swap, with a reflog entry if there is a `why`. Returns false if
    /// it was not at `old`. The caller holds our own lock for that ref.
    pub fn move_ref(
        &self,
        name: &str,
        old: Option<ObjectId>,
        new: ObjectId,
        who: &Signature,
        why: Option<&str>,
    ) -> Result<bool> {
        let moved = if self.uses_reftable() {
            let update = || self.move_ref_with_git(name, old, new, why);
            self.moving_in_reftable(name, old, new, update)?
        } else {
            self.move_ref_file(name, old, new, who, why)?
        };
        if moved {
            self.start_upkeep_if_due();
        }
        Ok(moved)
    }

    fn move_ref_file(
        &self,
        name: &str,
        old: Option<ObjectId>,
        new: ObjectId,
        who: &Signature,
        why: Option<&str>,
    ) -> Result<bool> {
        // A gix ref transaction would also lock packed-refs, and a crash there would stop the
        // user's own git.
        let lock = RefLock::acquire(self, name, new)?;
        if self.read_ref(name)? != old {
            return Ok(false);
        }
        let log_path = self.common_dir().join("logs").join(name);
        let open_log = || {
            self.permissions
                .open(OpenOptions::new().append(true), &log_path)
        };
        let log = why
            .map(|_| open_log())
            .transpose()
            .with_context(|| format!("cannot write {}", log_path.display()))?;
        lock.commit()
            .with_context(|| format!("cannot move {name}"))?;
        // The entry comes second, so that the reflog names only commits that the ref has held. The
        // write is made by now, and nothing may fail it.
        if let Some((mut log, why)) = log.zip(why) {
            let entry = format!(
                "{} {new} {}\t{why}\n",
                old.unwrap_or(new.kind().null()),
                who.line()
            );
            let _ = log.write_all(entry.as_bytes());
        }
        Ok(true)
    }

    fn move_ref_with_git(
        &self,
        name: &str,
        old: Option<ObjectId>,
        new: ObjectId,
        why: Option<&str>,
    ) -> Result<bool> {
        let (new, expected) = (
            new.to_string(),
            old.map(|old| old.to_string()).unwrap_or_default(),
        );
        let log = why.map_or(Vec::new(), |why| vec!["--create-reflog", "-m", why]);
        let args = [&["update-ref"], log.as_slice(), &[name, &new, &expected]].concat();
        let wait = self.lock_wait(name);
        loop {
            let Err(error) = self.git().run(&args) else {
                return Ok(true);
            };
            if self.read_ref(name)? != old {
                return Ok(false);
            }
            if self.lock_on(name).is_none() {
                // The lock may have gone only just now.
                return self.git().run(&args).map(|_| true).or(Err(error));
            }
            wait.pause()?;
        }
    }
}
