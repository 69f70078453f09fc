//! One simulated clone: a bare repository laid out by hand, so that no git process is needed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::ledger::Seen;
use crate::model::{Random, Time};
use crate::store::{DATA_REF, ObjectId};
use crate::tracker;
use crate::tracker::engine::{Clock, Session, Tracker};

pub struct Replica {
    path: PathBuf,
    name: String,
    /// How far its clock is ahead, in milliseconds.
    pub skew: i64,
    pub offline: bool,
    pub seen: Seen,
}

impl Replica {
    /// All replicas share `root`'s objects, so a fetch is only the naming of a commit.
    pub fn new(root: &Path, name: String) -> Result<Replica> {
        let path = root.join(&name);
        fs::create_dir_all(root.join("objects/pack"))?;
        fs::create_dir_all(path.join("refs/beads"))?;
        std::os::unix::fs::symlink(root.join("objects"), path.join("objects"))?;
        fs::write(path.join("HEAD"), "ref: refs/heads/main\n")?;
        fs::write(
            path.join("config"),
            "[core]\nbare = true\nfsync = none\n[maintenance]\nauto = false\n",
        )?;
        Ok(Replica {
            path,
            name,
            skew: 0,
            offline: false,
            seen: Seen::new(),
        })
    }

    /// The tracker as one command would open it.
    pub fn open(&self, now: Time, seed: u64) -> Result<Tracker> {
        let session = Session {
            clock: Clock::Fixed(now.plus(self.skew)),
            random: Random::from_seed(&seed.to_be_bytes()),
            actor: Some(self.name.clone()),
            default_actor: None,
            login: None,
            email: Some(String::new()),
            name: None,
            readonly: false,
            dry_run: false,
            sandbox: true,
            attended: false,
            deadline: None,
            notes: Default::default(),
            progress: Box::new(|_, _, _| {}),
        };
        let tracker = tracker::open(&self.path, session)?;
        ensure!(
            tracker.repo().common_dir().ends_with(&self.name),
            "GIT_DIR names a real repository; unset it"
        );
        Ok(tracker)
    }

    pub fn tip(&self) -> Option<ObjectId> {
        fs::read_to_string(self.path.join(DATA_REF))
            .ok()?
            .trim()
            .parse()
            .ok()
    }

    /// What a fetch from it brings.
    pub fn history(&self) -> Option<(ObjectId, Seen)> {
        self.tip().map(|tip| (tip, self.seen.clone()))
    }

    /// Moves the ref as plain git would, behind the tracker's back.
    pub fn set_tip(&self, tip: ObjectId) -> Result<()> {
        Ok(fs::write(self.path.join(DATA_REF), format!("{tip}\n"))?)
    }
}
