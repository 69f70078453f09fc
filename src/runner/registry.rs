//! The runners of this clone. Each holds a lock while it lives, and keeps a list of its workers'
//! sessions and its status, so that another can watch it, cancel it or clear up after it.

use std::cell::RefCell;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;

use serde::{Deserialize, Serialize};

use super::attention::Event;
use super::job::Job;
use crate::model::{Bead, Code, Key};
use crate::store::{Local, Lock};

const PREFIX: &str = "runner-";

/// How long a runner is given to stop.
const STOPPING: Duration = Duration::from_secs(120);

pub struct Registration<'a> {
    local: &'a Local,
    name: String,
    published: RefCell<Option<Status>>,
    _lock: Lock,
}

/// What a runner is doing.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub pid: u32,
    pub jobs: Vec<Activity>,
    pub needs: Vec<Event>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    pub key: String,
    pub id: String,
    pub title: String,
    pub worker: String,
    pub phase: String,
    pub attempt: usize,
    /// When the phase began, by the system's clock.
    pub since: String,
    pub log: PathBuf,
}

impl Activity {
    pub fn of(job: &Job<'_>) -> Activity {
        let bead = &job.held.bead;
        Activity {
            key: bead.key.to_string(),
            id: bead.id().to_owned(),
            title: bead.title().to_owned(),
            worker: bead.assignee().to_owned(),
            phase: job.phase().to_owned(),
            attempt: job.attempts,
            since: job.since.to_string(),
            log: job.log.clone(),
        }
    }
}

fn live(local: &Local) -> Vec<(String, Status)> {
    let mut names = names(local);
    names.retain(|name| local.is_locked(name));
    names.sort();
    let with_status = |name: String| {
        (
            name.clone(),
            local.load_or_default::<Status>(&format!("{name}.status")),
        )
    };
    names
        .into_iter()
        .map(with_status)
        .filter(|(_, status)| status.pid != 0)
        .collect()
}

pub fn statuses(local: &Local) -> Vec<Status> {
    live(local).into_iter().map(|(_, status)| status).collect()
}

/// The file that asks a runner to stop one job. The runner removes it once the bead is released.
fn job_request(runner: &str, key: Key) -> String {
    format!("{runner}.cancel-{key}")
}

/// Has the jobs on these beads stopped, and waits until they have.
pub fn cancel_jobs(local: &Local, beads: &[Bead]) -> Result<()> {
    let (runners, mut requests) = (live(local), Vec::new());
    for bead in beads {
        let runs_it = |(_, status): &&(String, Status)| {
            status.jobs.iter().any(|job| job.key == bead.key.as_str())
        };
        let Some((runner, _)) = runners.iter().find(runs_it) else {
            return Code::NotFound.fail(
                format!("no runner of this clone is working on {}", bead.id()),
                "`git bd run --status` lists the jobs here. `git bd unclaim --force` stops one in any clone.",
            );
        };
        requests.push((runner, job_request(runner, bead.key)));
    }
    for (_, request) in &requests {
        local.write(request, "1")?;
    }
    let deadline = Instant::now() + STOPPING;
    for (runner, request) in &requests {
        while local.path(request).exists() && local.is_locked(runner) {
            if Instant::now() > deadline {
                return Code::Locked.fail(
                    "a job has not stopped after two minutes",
                    "`git bd run --cancel` stops its runner.",
                );
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        local.remove(request)?;
    }
    Ok(())
}

fn names(local: &Local) -> Vec<String> {
    local
        .list("")
        .into_iter()
        .filter(|name| name.starts_with(PREFIX))
        .filter_map(|name| name.strip_suffix(".json").map(str::to_owned))
        .collect()
}

impl<'a> Registration<'a> {
    fn take(local: &'a Local, name: String, wait: Duration) -> Result<Option<Registration<'a>>> {
        Ok(local
            .lock_until(&name, Instant::now() + wait)?
            .map(|lock| Registration {
                local,
                name,
                published: RefCell::default(),
                _lock: lock,
            }))
    }

    pub fn new(local: &'a Local, unique: &str) -> Result<Registration<'a>> {
        let taken = Registration::take(local, format!("{PREFIX}{unique}"), Duration::ZERO)?;
        let own = taken.ok_or_else(|| {
            Code::Locked.error("another runner has this one's name", "Try again.")
        })?;
        own.record(&[]).map(|()| own)
    }

    /// The runners that died.
    pub fn abandoned(local: &'a Local) -> Result<Vec<Registration<'a>>> {
        names(local)
            .into_iter()
            .filter_map(|name| Registration::take(local, name, Duration::ZERO).transpose())
            .collect()
    }

    /// Asks every runner to stop, waits until they have, and returns how many there were.
    pub fn cancel_all(local: &'a Local) -> Result<usize> {
        let names = names(local);
        for name in &names {
            local.write(&format!("{name}.cancel"), "1")?;
        }
        for name in &names {
            match Registration::take(local, name.clone(), STOPPING)? {
                Some(ended) if ended.sessions()?.is_empty() => ended.remove(),
                Some(_) => {}
                None => {
                    return Code::Locked.fail(
                        "a runner has not stopped after two minutes",
                        "End its process; the next run releases its claims.",
                    );
                }
            }
        }
        Ok(names.len())
    }

    pub fn is_cancelled(&self) -> bool {
        self.local.path(&format!("{}.cancel", self.name)).exists()
    }

    pub fn is_job_cancelled(&self, key: Key) -> bool {
        self.local.path(&job_request(&self.name, key)).exists()
    }

    pub fn confirm_job_ended(&self, key: Key) -> Result<()> {
        self.local.remove(&job_request(&self.name, key))
    }

    pub fn publish(&self, status: &Status) -> Result<()> {
        if self.published.replace(Some(status.clone())).as_ref() == Some(status) {
            return Ok(());
        }
        let pid = std::process::id();
        self.local.save(
            &format!("{}.status", self.name),
            &Status {
                pid,
                ..status.clone()
            },
        )
    }

    pub fn sessions(&self) -> Result<Vec<String>> {
        self.local.load(&format!("{}.json", self.name))
    }

    pub fn record(&self, sessions: &[&str]) -> Result<()> {
        self.local.save(&format!("{}.json", self.name), &sessions)
    }

    /// Removes a runner's entry. Call it once none of its sessions holds a claim.
    pub fn remove(self) {
        for ending in [".json", ".status", ".cancel", ""] {
            let _ = fs::remove_file(self.local.path(&format!("{}{ending}", self.name)));
        }
    }
}
