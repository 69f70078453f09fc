//! Carrying out a plan: claiming each bead as it becomes ready, and running a command on it.

mod clerk;
mod ending;
mod job;
mod registry;
mod schedule;
mod scope;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use registry::Registration;
use schedule::Runner;

use crate::external::{Program, Worker};
use crate::model::Bead;
use crate::tracker::edit::claims;
use crate::tracker::engine::{Notes, Tracker};
use crate::tracker::sync::{sync_session, syncing};

pub use scope::Waiting;

pub struct Request {
    /// Only these beads, or else those below `parent`, or else all.
    pub ids: Vec<String>,
    pub parent: Option<String>,
    pub role: Option<String>,
    /// The command for each role. That of the empty role serves every other.
    pub programs: BTreeMap<String, Program>,
    pub jobs: usize,
    pub worktree: bool,
    pub retries: usize,
    pub timeout: Option<Duration>,
    pub lease: Duration,
    /// How often to ask the remote while a slot is free, if not ever more rarely.
    pub poll: Option<Duration>,
}

/// Opens the tracker on any thread, perhaps with a session as the place of its claims.
pub type Open<'a> = dyn Fn(Option<&str>, &Notes) -> Result<Tracker> + Sync + 'a;

/// What a run needs from its front end.
pub trait Host {
    fn opener(&self) -> &Open<'_>;
    fn tell(&self, event: &str);
    /// Called often, with each running bead and how long it has run.
    fn show(&self, running: &[(&Bead, Duration)]);
    fn is_interrupted(&self) -> bool;
}

pub struct Outcome {
    /// As the worker's end left it.
    pub bead: Bead,
    pub exit_code: Option<i32>,
    pub detail: String,
    pub attempts: usize,
    pub log: PathBuf,
    /// The worktree, if it was kept.
    pub worktree: Option<PathBuf>,
}

pub struct Summary {
    pub outcomes: Vec<Outcome>,
    pub waiting: Vec<Waiting>,
    pub cancelled: bool,
}

/// Releases the claims of this clone's runners that died, once their workers have ended too.
fn clear_up(own: &Tracker, host: &dyn Host) -> Result<()> {
    let abandoned = Registration::abandoned(own.local())?;
    let sessions = abandoned
        .iter()
        .map(Registration::sessions)
        .collect::<Result<Vec<_>>>()?;
    if sessions.iter().any(|sessions| !sessions.is_empty()) {
        Worker::outlast_orphans();
    }
    for (dead, sessions) in abandoned.into_iter().zip(sessions) {
        for session in sessions {
            let released =
                host.opener()(Some(&session), &own.session.notes)?.write(claims::release_place)?;
            for bead in &released {
                host.tell(&format!(
                    "{} is free again, after a runner that died",
                    bead.id()
                ));
            }
        }
        dead.remove();
    }
    Ok(())
}

/// Stops this clone's runners, and returns how many there were.
pub fn cancel(own: &Tracker, host: &dyn Host) -> Result<usize> {
    own.require_writable()?;
    let count = Registration::cancel_all(own.local())?;
    clear_up(own, host).map(|()| count)
}

pub fn run(request: &Request, own: &Tracker, host: &dyn Host) -> Result<Summary> {
    own.require_writable()?;
    own.read(|_| Ok(()))?;
    clear_up(own, host)?;
    share(own)?;
    own.read(|view| request.check(view))?;
    let registration = Registration::new(own.local(), own.session.random.key().as_str())?;
    let (outcomes, cancelled) = Runner::run(request, own, host, &registration)?;
    share(own)?;
    let waiting = own.read(|view| request.waiting(view))?;
    registration.remove();
    Ok(Summary {
        outcomes,
        waiting,
        cancelled,
    })
}

/// Syncs, unless that would publish a tracker for the first time.
fn share(tracker: &Tracker) -> Result<()> {
    if sync_session::was_synced(tracker)? {
        syncing::try_sync(tracker).map(drop)
    } else {
        Ok(())
    }
}
