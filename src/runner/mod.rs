//! Carrying out a plan: claiming each bead as it becomes ready, and running a command on it.

mod attention;
mod brief;
mod clerk;
mod ending;
mod held;
mod job;
mod lander;
mod logs;
mod pace;
mod registry;
mod results;
mod schedule;
mod scope;
mod taking;
mod target;
mod workplace;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use attention::Kind;
use registry::Registration;
use schedule::Runner;

use crate::external::{Program, Worker};
use crate::model::vocabulary::FAILED;
use crate::model::{Bead, Code, counted, digest};
use crate::store::ObjectId;
use crate::tracker::edit::claims;
use crate::tracker::engine::{Notes, Tracker, resolving};
use crate::tracker::sync::{sync_session, syncing};

pub use attention::Event;
pub use pace::LONGEST_POLL;
pub use registry::{Activity, Status, statuses};
pub use scope::{Waiting, is_role_in_use};
pub use target::Target;

pub struct Request {
    /// Only these beads, or else those below `parent`, or else all.
    pub ids: Vec<String>,
    pub parent: Option<String>,
    pub role: Option<String>,
    /// The command for each role. That of the empty role serves every other.
    pub programs: BTreeMap<String, Program>,
    pub jobs: usize,
    pub worktree: bool,
    /// Where new worktrees go.
    pub folder: PathBuf,
    /// Where code lands, if the run lands any.
    pub target: Option<Target>,
    /// A person approves each bead's code first.
    pub review: bool,
    /// Shell commands from git config.
    pub check: Option<String>,
    pub setup: Option<String>,
    pub notify: Option<String>,
    /// The actor that started the run.
    pub person: String,
    pub retries: usize,
    pub timeout: Option<Duration>,
    pub lease: Duration,
    /// How often to ask the remote, if not ever more rarely.
    pub poll: Option<Duration>,
    /// It goes on when there is nothing to do.
    pub wait: bool,
    pub until_done: bool,
}

/// Opens the tracker on any thread, perhaps with a session as the place of its claims. All its
/// trackers share one `must_end`, which cancels the run.
pub type Open<'a> = dyn Fn(Option<&str>, &Notes) -> Result<Tracker> + Sync + 'a;

/// What a run needs from its front end.
pub trait Host {
    fn opener(&self) -> &Open<'_>;
    fn tell(&self, event: &str);
    /// Called often, with each running bead and how long it has run.
    fn show(&self, running: &[(&Bead, Duration)]);
}

pub struct Outcome {
    /// As its job left it.
    pub bead: Bead,
    pub exit_code: Option<i32>,
    pub detail: String,
    /// The last that was printed about a failure.
    pub cause: Option<String>,
    pub attempts: usize,
    pub log: PathBuf,
    /// The worktree, if it was kept.
    pub worktree: Option<PathBuf>,
    /// Its last commit on the target.
    pub commit: Option<ObjectId>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    /// Nothing more could be done.
    Over,
    Cancelled,
    /// One worker after another failed at once.
    WorkersFail,
}

pub struct Summary {
    pub outcomes: Vec<Outcome>,
    pub waiting: Vec<Waiting>,
    pub ending: Ending,
}

impl Request {
    /// The tracker as a session sees it. A worker whose code lands has a name of its own.
    fn open_for(&self, open: &Open<'_>, session: Option<&str>, notes: &Notes) -> Result<Tracker> {
        let mut tracker = open(session, notes)?;
        if let Some(session) = session.filter(|_| self.target.is_some()) {
            tracker.session.actor = Some(format!("worker-{}", &digest(&[session])[..4]));
        }
        Ok(tracker)
    }
}

impl Summary {
    pub fn count(&self, test: fn(&Bead) -> bool) -> usize {
        self.outcomes
            .iter()
            .filter(|outcome| test(&outcome.bead))
            .count()
    }

    pub fn closed(&self) -> usize {
        self.count(Bead::is_finished)
    }

    pub fn failed(&self) -> usize {
        self.count(|bead| bead.status() == FAILED)
    }

    /// Why the run is no success, if it is none.
    pub fn failure(&self, request: &Request) -> Option<anyhow::Error> {
        let must_finish = request.until_done || request.target.is_some();
        let (message, hint) = match self.ending {
            Ending::Cancelled => ("the run was cancelled, and its claims are released".into(), "Run it again to go on."),
            Ending::WorkersFail => (
                "the run stopped, since one bead after another failed at once, or on a check that the target fails too; they are open again".into(),
                "Read a log: the worker or the check may be wrong, or the worker out of its allowance. Then run it again.",
            ),
            Ending::Over if self.failed() > 0 => (format!("{} failed", counted(self.failed(), "bead")), "Read the log, then `git bd reopen ID` and run again."),
            Ending::Over if must_finish && !self.waiting.is_empty() => (
                format!("the run leaves {} unfinished", counted(self.waiting.len(), "bead")),
                "Deal with what they wait for, then run it again; with --wait, the run waits for that.",
            ),
            Ending::Over => return None,
        };
        Some(Code::Refused.error(message, hint))
    }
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

/// Stops the jobs on these beads, which their runners then leave alone.
pub fn cancel_beads(own: &Tracker, ids: &[String]) -> Result<Vec<Bead>> {
    own.require_writable()?;
    let beads = own.read(|view| resolving::each_id(ids, |id| view.resolve(id)))?;
    registry::cancel_jobs(own.local(), &beads)?;
    own.read(|view| view.beads(beads.iter().map(|bead| bead.key)))
}

pub fn run(request: &Request, own: &Tracker, host: &dyn Host) -> Result<Summary> {
    own.require_writable()?;
    own.read(|_| Ok(()))?;
    clear_up(own, host)?;
    share(own)?;
    own.read(|view| request.check(view))?;
    if let Some(target) = &request.target {
        target.fetch(own)?;
        target.note_unpushed(own)?;
    }
    let registration = Registration::new(own.local(), own.session.random.key().as_str())?;
    let summary = Runner::run(request, own, host, &registration).and_then(|(outcomes, ending)| {
        share(own)?;
        let waiting = own.read(|view| request.waiting(view))?;
        registration.remove();
        Ok(Summary {
            outcomes,
            waiting,
            ending,
        })
    });
    if request.target.is_some() {
        // This fails while a worktree is left in it.
        let _ = std::fs::remove_dir(&request.folder);
    }
    if let Some(script) = &request.notify {
        let text = match &summary {
            Ok(summary) => summary.failure(request).map_or(
                format!("the run closed {}", counted(summary.closed(), "bead")),
                |error| error.to_string(),
            ),
            Err(error) => format!("{error:#}"),
        };
        let ended = Event {
            event: Kind::Ended,
            id: None,
            title: None,
            text,
            next: None,
        };
        attention::notify(script, &ended).unwrap_or_else(|failure| own.note(failure));
    }
    summary
}

/// Syncs, unless that would publish a tracker for the first time.
fn share(tracker: &Tracker) -> Result<()> {
    if sync_session::was_synced(tracker)? {
        syncing::try_sync(tracker).map(drop)
    } else {
        Ok(())
    }
}
