//! Git's lock on a ref: a file beside it that becomes the ref when renamed.
//!
//! Git's locks name no owner, and git can hold one for any length of time. So a lock is broken only
//! if it is provably ours and dead. Ours begins as a draft in `beads-local`, and is linked into
//! place with the new commit already in it. Whoever next holds the operating system's lock and
//! finds both files, alike, knows that their maker has died.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use gix::ObjectId;

use super::{Repo, local, upkeep};
use crate::model::{Code, digest, shell_word};

/// How long to wait for another program's lock, unless git config says.
const USUAL_WAIT: Duration = Duration::from_secs(10);
/// Git seldom holds a lock for longer, so `doctor` reports one that is older.
const SUSPECT_AGE: Duration = Duration::from_secs(2);
const REFTABLE_LOCK: &str = "reftable/tables.list.lock";

pub(super) struct RefLock {
    path: PathBuf,
    target: PathBuf,
    draft: PathBuf,
    is_held: bool,
}

/// A wait for another program to release a lock.
pub(super) struct LockWait {
    path: PathBuf,
    /// None is never.
    deadline: Option<Instant>,
}

impl LockWait {
    /// Sleeps for a moment or, once the time is up, fails and names the file.
    pub fn pause(&self) -> Result<()> {
        if self
            .deadline
            .is_none_or(|deadline| Instant::now() < deadline)
        {
            std::thread::sleep(Duration::from_millis(5));
            return Ok(());
        }
        Code::Locked.fail(
            format!("another program holds the lock {}", self.path.display()),
            format!(
                "Try again when it has finished. If no git command is running here, run `rm {}`.",
                shell_word(&self.path.to_string_lossy())
            ),
        )
    }
}

impl Repo {
    fn lock_path(&self, name: &str) -> PathBuf {
        if self.uses_reftable() {
            return self.common_dir().join(REFTABLE_LOCK);
        }
        self.common_dir().join(format!("{name}.lock"))
    }

    fn draft_path(&self, name: &str) -> PathBuf {
        self.common_dir()
            .join(local::FOLDER)
            .join(format!("ref-{}", digest(&[name])))
    }

    pub(super) fn lock_wait(&self, name: &str) -> LockWait {
        let setting = if self.uses_reftable() {
            "reftable.lockTimeout"
        } else {
            "core.filesRefLockTimeout"
        };
        let wait = match self.gix.config_snapshot().integer(setting) {
            None => Some(USUAL_WAIT),
            Some(millis) => u64::try_from(millis).ok().map(Duration::from_millis),
        };
        LockWait {
            path: self.lock_path(name),
            deadline: wait.and_then(|wait| Instant::now().checked_add(wait)),
        }
    }

    /// The lock file that would stop git from moving a ref just now, if there is one.
    pub fn lock_on(&self, name: &str) -> Option<PathBuf> {
        Some(self.lock_path(name)).filter(|path| path.exists())
    }

    /// Removes the lock on a ref if git-bd left it, and returns whether it did. The caller holds
    /// our own lock for that ref, so no git-bd that is still running can have made it.
    pub fn clear_own_lock(&self, name: &str) -> Result<bool> {
        let (lock, draft) = (self.lock_path(name), self.draft_path(name));
        let Ok(drafted) = fs::read(&draft) else {
            return Ok(false);
        };
        let is_ours = !drafted.is_empty() && fs::read(&lock).is_ok_and(|held| held == drafted);
        let remove = |path: &Path| {
            fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))
        };
        if is_ours {
            remove(&lock)?;
        }
        remove(&draft).map(|()| is_ours)
    }

    /// The locks that have been in the way of our refs for longer than git usually holds one.
    pub fn old_locks(&self) -> Vec<PathBuf> {
        let mut locks = upkeep::files_below(&self.common_dir().join("refs/beads"));
        locks.push(self.common_dir().join(REFTABLE_LOCK));
        locks.retain(|path| {
            let made = path.metadata().and_then(|file| file.modified());
            path.extension().is_some_and(|end| end == "lock")
                && made.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > SUSPECT_AGE))
        });
        locks
    }
}

impl RefLock {
    /// Locks a ref, to move it to `new`. The caller holds our own lock for that ref.
    pub fn acquire(repo: &Repo, name: &str, new: ObjectId) -> Result<RefLock> {
        repo.clear_own_lock(name)?;
        let mut lock = RefLock {
            path: repo.lock_path(name),
            target: repo.common_dir().join(name),
            draft: repo.draft_path(name),
            is_held: false,
        };
        write_new(repo, &lock.draft, new)
            .with_context(|| format!("cannot write {}", lock.draft.display()))?;
        let (wait, directory) = (
            repo.lock_wait(name),
            lock.path.parent().unwrap_or(&lock.path),
        );
        loop {
            let taken = match repo
                .permissions
                .within(directory, || fs::hard_link(&lock.draft, &lock.path))
            {
                // Some file systems have no links.
                Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                    write_new(repo, &lock.path, new)
                }
                linked => linked,
            };
            match taken {
                Ok(()) => break,
                Err(error) if error.kind() == ErrorKind::AlreadyExists => wait.pause()?,
                Err(error) => {
                    return Err(error)
                        .with_context(|| format!("cannot create {}", lock.path.display()));
                }
            }
        }
        lock.is_held = true;
        Ok(lock)
    }

    /// Moves the ref, which releases the lock.
    pub fn commit(mut self) -> io::Result<()> {
        fs::rename(&self.path, &self.target)?;
        self.is_held = false;
        Ok(())
    }
}

/// Makes a file that names a commit, whole or not at all.
fn write_new(repo: &Repo, path: &Path, commit: ObjectId) -> io::Result<()> {
    let mut file = repo.permissions.create_new(path)?;
    let mut written = file.write_all(format!("{commit}\n").as_bytes());
    if repo.durability().references {
        written = written.and_then(|()| file.sync_all());
    }
    written.inspect_err(|_| drop(fs::remove_file(path)))
}

impl Drop for RefLock {
    fn drop(&mut self) {
        // A lock that cannot be removed keeps its draft, by which the next write knows it.
        if !self.is_held || fs::remove_file(&self.path).is_ok() {
            let _ = fs::remove_file(&self.draft);
        }
    }
}
