//! What a run brings from outside: who is acting, the time, randomness and where notes go.

use std::cell::RefCell;
use std::rc::Rc;

use crate::model::{Code, Hint, Random, Time};
use crate::remote::Transport;

#[derive(Clone, Copy)]
pub enum Clock {
    System,
    Fixed(Time),
}

impl Clock {
    pub fn now(self) -> Time {
        match self {
            Clock::System => Time(chrono::Utc::now().timestamp_millis()),
            Clock::Fixed(time) => time,
        }
    }
}

/// Warnings and remarks, which a front end shows apart from the result.
#[derive(Clone, Default)]
pub struct Notes(Rc<RefCell<Vec<String>>>);

impl Notes {
    pub fn add(&self, note: impl Into<String>) {
        let note = note.into();
        let mut notes = self.0.borrow_mut();
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub fn take(&self) -> Vec<String> {
        self.0.take()
    }

    /// Runs `work`, and hands over its notes instead of keeping them.
    pub fn set_aside<T>(&self, work: impl FnOnce() -> T) -> (T, Vec<String>) {
        let earlier = self.take();
        (work(), self.0.replace(earlier))
    }

    /// Runs `work`, and withdraws its notes if `keep` turns down its result.
    pub fn provisionally<T>(&self, work: impl FnOnce() -> T, keep: impl FnOnce(&T) -> bool) -> T {
        let (result, notes) = self.set_aside(work);
        if keep(&result) {
            for note in notes {
                self.add(note);
            }
        }
        result
    }
}

/// What must wait until a front end has shown its result, since a kill before that leaves the
/// result unknown to whoever asked.
#[derive(Clone, Default)]
pub struct AfterReport(Rc<RefCell<Vec<Step>>>);

type Step = Box<dyn FnOnce()>;

impl AfterReport {
    pub fn add(&self, step: impl FnOnce() + 'static) {
        self.0.borrow_mut().push(Box::new(step));
    }

    pub fn run(&self) {
        for step in self.0.take() {
            step();
        }
    }
}

pub type ProgressSink = Box<dyn Fn(&str, usize, usize)>;

/// What the environment says of git's identity.
#[derive(Clone, Default)]
pub struct IdentityVariables {
    pub author_email: Option<String>,
    pub committer_name: Option<String>,
    pub committer_email: Option<String>,
    /// `EMAIL`, which counts only if git config has no address.
    pub email: Option<String>,
}

pub struct Session {
    pub clock: Clock,
    pub random: Random,
    /// The actor named for this run, which outranks git config.
    pub actor: Option<String>,
    /// The actor to use when git config has no `beads.actor`.
    pub default_actor: Option<String>,
    /// The login name, for when git has no `user.name` either.
    pub login: Option<String>,
    pub identity: IdentityVariables,
    /// The place of this run's claims, instead of the worktree.
    pub name: Option<String>,
    /// What agent hosts call the session that runs this command. Sessions share a place.
    pub agent_sessions: Vec<String>,
    /// It is that of a worker whose code a runner lands, for the one bead that it was given.
    pub takes_no_more: bool,
    /// It is that of any runner's worker.
    pub is_worker: bool,
    /// Writes fail.
    pub readonly: bool,
    /// Writes are worked out and reported, then dropped.
    pub dry_run: bool,
    /// No remote is contacted, unless the command is for that.
    pub sandbox: bool,
    /// A person is at the terminal, and can answer git's prompts.
    pub attended: bool,
    /// When to give up on the network.
    pub deadline: Option<std::time::Instant>,
    /// How long to wait for a lock, for a turn or for a busy remote, if not as long as usual.
    pub lock_timeout: Option<std::time::Duration>,
    /// Once this is set, a busy remote is waited for no longer.
    pub must_end: std::sync::Arc<std::sync::atomic::AtomicBool>,
    pub transport: Box<dyn Transport>,
    pub notes: Notes,
    /// None where a result counts as shown once it is returned.
    pub after_report: Option<AfterReport>,
    pub progress: ProgressSink,
    /// Is told why the command waits.
    pub waiting: Box<dyn Fn(&str)>,
}

impl Session {
    /// Whether this run may leave any trace.
    pub fn writes(&self) -> bool {
        !self.readonly && !self.dry_run
    }

    pub fn refusal_to_write() -> anyhow::Error {
        Code::ReadOnly.error(
            "this command writes, and this run is read-only",
            Hint::AllowWrites,
        )
    }
}
