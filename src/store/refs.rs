//! Reading and moving refs, in either of git's ref stores.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use gix::ObjectId;

use super::{Repo, Signature};
use crate::model::{Code, Hint};

/// Git holds a ref's lock for milliseconds. One older than this was left by a process that died.
pub(super) const STALE_LOCK: Duration = Duration::from_secs(2);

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
            let listing =
                self.git()
                    .run(&["for-each-ref", "--format=%(objectname) %(refname)", name])?;
            let hex = listing
                .lines()
                .find_map(|line| line.strip_suffix(name)?.strip_suffix(' '));
            return hex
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

    /// Removes a lock that a dead process left on one of our refs, before git is asked to move it.
    pub fn clear_stale_lock(&self, name: &str) -> Result<()> {
        let path = self.common_dir().join(name);
        if self.common_dir().join(format!("{name}.lock")).exists() {
            RefLock::acquire(path).map(drop)
        } else {
            Ok(())
        }
    }

    /// Moves a ref by compare-and-swap, with a reflog entry if there is a `why`. Returns false if
    /// it was not at `old`. The caller holds our lock for that ref, which is what makes it safe to
    /// clear a stale ref lock.
    pub fn move_ref(
        &self,
        name: &str,
        old: Option<ObjectId>,
        new: ObjectId,
        who: &Signature,
        why: Option<&str>,
    ) -> Result<bool> {
        if self.uses_reftable() {
            let (new, expected) = (
                new.to_string(),
                old.map(|old| old.to_string()).unwrap_or_default(),
            );
            let log = why.map_or(Vec::new(), |why| vec!["--create-reflog", "-m", why]);
            let moved = self
                .git()
                .run(&[&["update-ref"], log.as_slice(), &[name, &new, &expected]].concat());
            return match moved {
                Err(_) if self.read_ref(name)? != old => Ok(false),
                moved => moved.map(|_| true),
            };
        }
        // A gix ref transaction would also lock packed-refs, and a crash there would stop the
        // user's own git.
        let mut lock = RefLock::acquire(self.common_dir().join(name))?;
        if self.read_ref(name)? != old {
            return Ok(false);
        }
        let durable = self.durability().references;
        lock.write(&format!("{new}\n"), durable)
            .with_context(|| format!("cannot write {name}"))?;
        if let Some(why) = why {
            let entry = format!(
                "{} {new} {}\t{why}\n",
                old.unwrap_or(new.kind().null()),
                who.line()
            );
            open_creating(
                OpenOptions::new().append(true).create(true),
                &self.common_dir().join("logs").join(name),
            )
            .and_then(|mut log| log.write_all(entry.as_bytes()))
            .with_context(|| format!("cannot write the reflog of {name}"))?;
        }
        lock.commit()
            .with_context(|| format!("cannot move {name}"))?;
        Ok(true)
    }
}

/// Opens a file, making its directory if that is missing: `git gc` removes empty ones at any
/// moment.
fn open_creating(options: &OpenOptions, path: &Path) -> std::io::Result<fs::File> {
    for _ in 0..3 {
        match options.open(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                fs::create_dir_all(path.parent().unwrap_or(path))?;
            }
            opened => return opened,
        }
    }
    options.open(path)
}

/// Git's lock on one ref: a file beside it that becomes the ref when renamed.
struct RefLock {
    file: Option<fs::File>,
    path: PathBuf,
    target: PathBuf,
}

impl RefLock {
    fn acquire(target: PathBuf) -> Result<RefLock> {
        let mut path = target.clone().into_os_string();
        path.push(".lock");
        let path = PathBuf::from(path);
        let started = Instant::now();
        loop {
            match open_creating(OpenOptions::new().write(true).create_new(true), &path) {
                Ok(file) => {
                    return Ok(RefLock {
                        file: Some(file),
                        path,
                        target,
                    });
                }
                Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => {
                    return Err(error).with_context(|| format!("cannot create {}", path.display()));
                }
                Err(_) if started.elapsed() > 5 * STALE_LOCK => {
                    return Code::Locked.fail(
                        format!("{} exists and cannot be cleared", path.display()),
                        "If no git command is running, remove that file.",
                    );
                }
                Err(_) => {}
            }
            let age = fs::metadata(&path)
                .and_then(|lock| lock.modified())
                .ok()
                .and_then(|time| time.elapsed().ok());
            if age.unwrap_or(started.elapsed()) < STALE_LOCK || fs::remove_file(&path).is_err() {
                std::thread::sleep(Duration::from_millis(5));
            }
        }
    }

    fn write(&mut self, text: &str, durable: bool) -> std::io::Result<()> {
        let Some(file) = &mut self.file else {
            return Ok(());
        };
        file.write_all(text.as_bytes())?;
        if durable { file.sync_all() } else { Ok(()) }
    }

    fn commit(mut self) -> std::io::Result<()> {
        fs::rename(&self.path, &self.target)?;
        self.file = None;
        Ok(())
    }
}

impl Drop for RefLock {
    fn drop(&mut self) {
        if self.file.take().is_some() {
            let _ = fs::remove_file(&self.path);
        }
    }
}
