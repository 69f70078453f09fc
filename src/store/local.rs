//! What belongs to this clone alone and is not derived: the write lock, and small files of state.

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Permissions, Repo};
use crate::external::files;
use crate::model::{Code, Hint};

pub(super) const FOLDER: &str = "beads-local";

/// The folder `beads-local` in the common git directory. It is apart from the cache, which anyone
/// may delete.
pub struct Local {
    directory: PathBuf,
    permissions: Permissions,
}

/// An operating system lock, which ends with its holder.
pub struct Lock(File);

impl Drop for Lock {
    /// Closing the file is not enough: a program that another thread is just starting has it too.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

impl Local {
    pub(super) fn new(repo: &Repo) -> Local {
        Local {
            directory: repo.common_dir().join(FOLDER),
            permissions: repo.permissions,
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    /// The path of a folder, which is made if it is missing.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.path(name);
        self.permissions
            .create_directory(&path)
            .with_context(|| format!("cannot create {}", path.display()))?;
        Ok(path)
    }

    /// The names of the files in a folder; none if it is missing.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let files = std::fs::read_dir(self.path(folder))
            .into_iter()
            .flatten()
            .flatten();
        files
            .filter_map(|file| file.file_name().into_string().ok())
            .collect()
    }

    /// Removes a file, if it is there.
    pub fn remove(&self, name: &str) -> Result<()> {
        match std::fs::remove_file(self.path(name)) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                Err(error).with_context(|| format!("cannot remove {}", self.path(name).display()))
            }
            _ => Ok(()),
        }
    }

    /// Whether some process, this one included, holds the lock with this name.
    pub fn is_locked(&self, name: &str) -> bool {
        File::open(self.path(name))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    fn open_lock(&self, name: &str) -> Result<File> {
        let path = self.path(name);
        self.permissions
            .open(File::options().write(true), &path)
            .map_err(|error| {
                Code::ReadOnly.error(
                    format!("cannot write {}: {error}", path.display()),
                    Hint::MakeWritable,
                )
            })
    }

    /// Takes the write lock, queueing behind other writers, perhaps for a limited time.
    pub fn lock(&self, limit: Option<Duration>) -> Result<Lock> {
        let Some(deadline) = limit.and_then(|limit| Instant::now().checked_add(limit)) else {
            return self.lock_named("write");
        };
        self.lock_until("write", deadline)?.ok_or_else(|| {
            Code::Locked.error(
                "another command is still writing to the tracker",
                Hint::WaitLonger,
            )
        })
    }

    /// Takes the lock with this name, queueing for it.
    pub fn lock_named(&self, name: &str) -> Result<Lock> {
        let file = self.open_lock(name)?;
        file.lock().context("cannot lock the tracker")?;
        Ok(Lock(file))
    }

    /// Takes the write lock if it is free.
    pub fn try_lock(&self) -> Result<Option<Lock>> {
        self.lock_until("write", Instant::now())
    }

    /// Whether the write lock is free, or comes free as soon as an ordinary write would end.
    pub fn is_free_soon(&self) -> Result<bool> {
        Ok(self
            .lock_until("write", Instant::now() + Duration::from_millis(300))?
            .is_some())
    }

    /// Takes the lock with this name, unless it stays taken until `deadline`.
    pub fn lock_until(&self, name: &str, deadline: Instant) -> Result<Option<Lock>> {
        let file = self.open_lock(name)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Lock(file))),
                Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return Ok(None),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
                Err(TryLockError::Error(error)) => {
                    return Err(error).context("cannot lock the tracker");
                }
            }
        }
    }

    /// A JSON file of state. One that is missing is empty; one that cannot be read is an error.
    pub fn load<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        // A power cut can leave a new file with nothing in it.
        let Some(text) = self.read(name)?.filter(|text| !text.is_empty()) else {
            return Ok(T::default());
        };
        serde_json::from_str(&text).map_err(|error| {
            Code::Damaged.error(
                format!("cannot read {}: {error}", self.path(name).display()),
                "Correct that file, or remove it. It holds no beads.",
            )
        })
    }

    /// [`Local::load`] for a file that only saves work, and so can be done without.
    pub fn load_or_default<T: DeserializeOwned + Default>(&self, name: &str) -> T {
        self.load(name).unwrap_or_default()
    }

    pub fn save(&self, name: &str, state: &impl Serialize) -> Result<()> {
        self.write(name, &serde_json::to_string(state)?)
    }

    pub fn read(&self, name: &str) -> Result<Option<String>> {
        files::read_if_present(&self.path(name))
    }

    /// Replaces a file in one step.
    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.path(name);
        self.permissions
            .replace(&path, text.as_bytes())
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_ends_although_its_file_is_still_open_elsewhere() {
        let folder = tempfile::tempdir().unwrap();
        let local = Local {
            directory: folder.path().into(),
            permissions: Permissions::default(),
        };
        let lock = local.lock(None).unwrap();
        let _inherited = lock.0.try_clone().unwrap();
        assert!(local.try_lock().unwrap().is_none());
        drop(lock);
        assert!(local.try_lock().unwrap().is_some());
    }
}
