//! What belongs to this clone alone and is not derived: the write lock, and small files of state.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::external::files;
use crate::model::Code;

/// The folder `beads-local` in the common git directory. It is apart from the cache, which anyone
/// may delete.
pub struct Local {
    directory: PathBuf,
}

/// An operating system lock, which ends with its holder.
pub struct Lock {
    _file: File,
}

impl Local {
    pub(super) fn new(common_dir: &Path) -> Local {
        Local {
            directory: common_dir.join("beads-local"),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    fn open_lock(&self, name: &str) -> Result<File> {
        let open = || {
            File::options()
                .write(true)
                .create(true)
                .truncate(false)
                .open(self.path(name))
        };
        open().or_else(|_| fs::create_dir_all(&self.directory).and_then(|()| open())).map_err(|error| {
            Code::ReadOnly.error(
                format!("cannot write in {}: {error}", self.directory.display()),
                "Make the git directory writable and check the free disk space. Reading needs neither.",
            )
        })
    }

    /// Takes the write lock, queueing behind other writers.
    pub fn lock(&self) -> Result<Lock> {
        self.lock_named("write")
    }

    /// Takes the lock with this name, queueing for it.
    pub fn lock_named(&self, name: &str) -> Result<Lock> {
        let file = self.open_lock(name)?;
        file.lock().context("cannot lock the tracker")?;
        Ok(Lock { _file: file })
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
                Ok(()) => return Ok(Some(Lock { _file: file })),
                Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return Ok(None),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
                Err(TryLockError::Error(error)) => {
                    return Err(error).context("cannot lock the tracker");
                }
            }
        }
    }

    /// A JSON file of state. One that is missing or damaged is empty.
    pub fn load<T: DeserializeOwned + Default>(&self, name: &str) -> T {
        self.read(name)
            .and_then(|text| serde_json::from_str(&text).ok())
            .unwrap_or_default()
    }

    pub fn save(&self, name: &str, state: &impl Serialize) -> Result<()> {
        self.write(name, &serde_json::to_string(state)?)
    }

    pub fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.path(name))
            .ok()
            .filter(|text| !text.is_empty())
    }

    /// Replaces a file in one step.
    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        files::replace(&self.path(name), text.as_bytes())
    }
}
