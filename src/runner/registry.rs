//! The runners of this clone. Each holds a lock while it lives, and keeps a list of its workers'
//! sessions, so that another can cancel it or clear up after it.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::model::Code;
use crate::store::{Local, Lock};

const PREFIX: &str = "runner-";

pub struct Registration<'a> {
    local: &'a Local,
    name: String,
    _lock: Lock,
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
            match Registration::take(local, name.clone(), Duration::from_secs(120))? {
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

    pub fn sessions(&self) -> Result<Vec<String>> {
        self.local.load(&format!("{}.json", self.name))
    }

    pub fn record(&self, sessions: &[&str]) -> Result<()> {
        self.local.save(&format!("{}.json", self.name), &sessions)
    }

    /// Removes a runner's entry. Call it once none of its sessions holds a claim.
    pub fn remove(self) {
        for ending in [".json", ".cancel", ""] {
            let _ = fs::remove_file(self.local.path(&format!("{}{ending}", self.name)));
        }
    }
}
