//! Opening the tracker with what the flags and the environment say, on any thread.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::environment::{agent_sessions, switch, variable};
use super::globals::Globals;
use super::output::progress;
use crate::model::{Random, dates};
use crate::remote::GitTransport;
use crate::tracker;
use crate::tracker::engine::{Clock, IdentityVariables, Notes, Session, Tracker};

pub struct Opener {
    pub globals: Globals,
    pub clock: Clock,
    /// Where to look for the repository.
    pub directory: PathBuf,
    pub readonly: bool,
}

impl Opener {
    pub fn open(&self, dry_run: bool, notes: &Notes) -> Result<Tracker> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed)
            .map_err(|error| anyhow::anyhow!("cannot get random numbers: {error}"))?;
        let globals = &self.globals;
        let named_actor = globals
            .actor
            .clone()
            .filter(|actor| !actor.trim().is_empty());
        let session = Session {
            clock: self.clock,
            random: Random::from_seed(&seed),
            actor: named_actor.or_else(|| variable("BD_ACTOR")),
            default_actor: variable("BEADS_ACTOR"),
            login: variable("USER").or_else(|| variable("USERNAME")),
            identity: IdentityVariables {
                author_email: variable("GIT_AUTHOR_EMAIL"),
                committer_name: variable("GIT_COMMITTER_NAME"),
                committer_email: variable("GIT_COMMITTER_EMAIL"),
                email: variable("EMAIL"),
            },
            name: variable("BEADS_SESSION"),
            agent_sessions: agent_sessions(),
            takes_no_more: switch("BEADS_ONE_BEAD"),
            is_worker: variable("BEAD_ID").is_some(),
            readonly: self.readonly,
            dry_run,
            sandbox: globals.sandbox,
            attended: std::io::stdin().is_terminal() && std::io::stderr().is_terminal(),
            deadline: None,
            must_end: Default::default(),
            lock_timeout: globals
                .lock_timeout
                .as_deref()
                .and_then(|text| lock_timeout(text, notes)),
            transport: Box::new(GitTransport),
            notes: notes.clone(),
            after_report: None,
            progress: progress::sink(globals.quiet),
            waiting: progress::waiting_sink(globals.quiet || globals.json),
        };
        tracker::open(&self.directory, session)
    }
}

/// Version 1.0.0 accepted any value, so one that is no duration gets only a note.
fn lock_timeout(text: &str, notes: &Notes) -> Option<Duration> {
    const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);
    let text = text.trim();
    let in_units = |suffix: &str, seconds: f64| {
        Duration::try_from_secs_f64(text.strip_suffix(suffix)?.parse::<f64>().ok()? * seconds).ok()
    };
    let limit = in_units("", 1.0)
        .or_else(|| in_units("ms", 0.001))
        .or_else(|| in_units("s", 1.0))
        .or_else(|| {
            Some(Duration::from_millis(
                dates::duration(text).ok()?.unsigned_abs(),
            ))
        });
    if limit.is_none() {
        notes.add(format!(
            "--lock-timeout {text:?} is not used: give a duration such as 500ms, 30s or 5m"
        ));
    }
    limit.map(|limit| limit.min(LONGEST))
}
