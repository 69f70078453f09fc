//! One simulated clone, with objects of its own.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Result, ensure};

use super::hub::{Connection, Hub};
use super::ledger::Seen;
use super::objects;
use crate::model::{Random, Time};
use crate::store::{DATA_REF, ObjectId};
use crate::tracker;
use crate::tracker::engine::{Clock, IdentityVariables, Session, Tracker};

pub struct Replica {
    pub path: PathBuf,
    name: String,
    hub: Rc<RefCell<Hub>>,
    /// How far its clock is ahead, in milliseconds.
    pub skew: i64,
    pub offline: bool,
    pub seen: Seen,
    /// Its writes to private beads, which no other clone can have seen.
    pub seen_alone: Seen,
}

/// What a fetch brings.
#[derive(Clone)]
pub struct History {
    pub repository: PathBuf,
    pub tip: ObjectId,
    pub seen: Seen,
}

impl Replica {
    pub fn new(root: &Path, name: String, hub: &Rc<RefCell<Hub>>) -> Result<Replica> {
        let path = root.join(&name);
        let remote = format!(
            "[beads]\nsign = false\nremote = {}\n",
            hub.borrow().path.display()
        );
        objects::make_repository(&path, &remote)?;
        Ok(Replica {
            path,
            name,
            hub: Rc::clone(hub),
            skew: 0,
            offline: false,
            seen: Seen::new(),
            seen_alone: Seen::new(),
        })
    }

    /// The tracker as one command would open it.
    pub fn open(&self, now: Time, seed: u64) -> Result<Tracker> {
        let session = Session {
            agent_sessions: Vec::new(),
            takes_no_more: false,
            is_worker: false,
            clock: Clock::Fixed(now.plus(self.skew)),
            random: Random::from_seed(&seed.to_be_bytes()),
            actor: Some(self.name.clone()),
            default_actor: None,
            login: None,
            identity: IdentityVariables {
                author_email: Some(String::new()),
                committer_name: Some(self.name.clone()),
                committer_email: Some(String::new()),
                email: None,
            },
            // A place that came from the clone's name would differ between runs of one seed.
            name: Some(self.name.clone()),
            readonly: false,
            dry_run: false,
            // Git would be asked where the hub keeps the tracker.
            sandbox: self.tip().is_none(),
            attended: false,
            deadline: None,
            must_end: Default::default(),
            // A busy hub stays so for the whole command.
            lock_timeout: Some(std::time::Duration::ZERO),
            transport: Box::new(Connection {
                hub: Rc::clone(&self.hub),
                clone: self.path.clone(),
            }),
            notes: Default::default(),
            after_report: None,
            progress: Box::new(|_, _, _| {}),
            waiting: Box::new(|_| {}),
        };
        let tracker = tracker::open(&self.path, session)?;
        ensure!(
            tracker.repo().common_dir().ends_with(&self.name),
            "GIT_DIR names a real repository; unset it"
        );
        Ok(tracker)
    }

    pub fn tip(&self) -> Option<ObjectId> {
        objects::read_tip(&self.path)
    }

    pub fn history(&self) -> Option<History> {
        Some(History {
            repository: self.path.clone(),
            tip: self.tip()?,
            seen: self.seen.clone(),
        })
    }

    /// Moves the ref as plain git would, behind the tracker's back.
    pub fn set_tip(&self, tip: ObjectId) -> Result<()> {
        Ok(fs::write(self.path.join(DATA_REF), format!("{tip}\n"))?)
    }
}
