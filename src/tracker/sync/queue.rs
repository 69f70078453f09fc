//! The line in which the commands of one clone wait for the remote, as a file that they all read.
//!
//! Each holds a lock on its ticket, so the others can tell when it has died.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::model::{Code, Failure, Hint, digest};
use crate::remote::Remote;
use crate::store::{Local, Lock};

const TICKETS: &str = "tickets";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum State {
    Waiting,
    /// It did not answer, as when it is suspended.
    Absent,
    /// The leader asks it to make its change on top of this commit.
    Asked {
        on: String,
    },
    /// It has done so, and the chain now ends at `tip`.
    Decided {
        tip: String,
        /// It has a part in the private store, which no later change could see.
        ends_round: bool,
    },
    Settled(Verdict),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    /// What it decided last holds, on the remote too.
    Stands,
    /// The remote cannot be used.
    Failed {
        code: Code,
        message: String,
        hint: Hint,
        may_have_landed: bool,
    },
}

impl Verdict {
    pub fn failed(error: &anyhow::Error, may_have_landed: bool) -> Verdict {
        let Failure {
            code,
            message,
            hint,
        } = Failure::of(error);
        Verdict::Failed {
            code,
            message,
            hint,
            may_have_landed,
        }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub ticket: String,
    pub state: State,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Line {
    /// In order of arrival.
    pub entries: Vec<Entry>,
    /// The end of the chain that is being pushed. If its leader dies, the next one pushes it again.
    pub offered: Option<String>,
}

impl Line {
    pub fn state_of(&self, ticket: &str) -> Option<&State> {
        let entry = self.entries.iter().find(|entry| entry.ticket == ticket);
        entry.map(|entry| &entry.state)
    }

    pub fn set(&mut self, ticket: &str, state: &State) {
        for entry in self
            .entries
            .iter_mut()
            .filter(|entry| entry.ticket == ticket)
        {
            entry.state = state.clone();
        }
    }

    pub fn set_if(&mut self, ticket: &str, expected: &State, state: &State) {
        if self.state_of(ticket) == Some(expected) {
            self.set(ticket, state);
        }
    }

    pub fn tickets(&self, test: impl Fn(&State) -> bool) -> Vec<String> {
        let chosen = self.entries.iter().filter(|entry| test(&entry.state));
        chosen.map(|entry| entry.ticket.clone()).collect()
    }
}

/// A place in the line, which ends with its holder.
pub struct Ticket {
    pub name: String,
    file: PathBuf,
    _lock: Lock,
}

impl Ticket {
    pub fn new(local: &Local, name: String) -> Result<Ticket> {
        let lock = local.lock_named(&lock_name(&name))?;
        Ok(Ticket {
            file: local.path(&lock_name(&name)),
            name,
            _lock: lock,
        })
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        // A file that stays is only clutter, since its lock ends.
        let _ = std::fs::remove_file(&self.file);
    }
}

fn lock_name(ticket: &str) -> String {
    format!("{TICKETS}/{ticket}")
}

pub fn is_alive(local: &Local, ticket: &str) -> bool {
    local.is_locked(&lock_name(ticket))
}

pub struct Queue<'a> {
    pub local: &'a Local,
    file: String,
}

impl<'a> Queue<'a> {
    pub fn of(local: &'a Local, remote: &Remote<'_>) -> Queue<'a> {
        Queue {
            local,
            file: format!("queue-{}.json", digest(&[&remote.name])),
        }
    }

    /// The file is replaced in one step, so reading needs no lock.
    pub fn read(&self) -> Result<Line> {
        self.local.load(&self.file)
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut Line) -> T) -> Result<T> {
        let _lock = self.local.lock_named("queue")?;
        let before = self.read()?;
        let mut line = before.clone();
        let value = change(&mut line);
        if line != before {
            self.local.save(&self.file, &line)?;
        }
        Ok(value)
    }

    /// [`Queue::update`], on a line without those who have left or died.
    pub fn update_living<T>(&self, change: impl FnOnce(&mut Line) -> T) -> Result<T> {
        self.update(|line| {
            line.entries.retain(|entry| {
                let stays = is_alive(self.local, &entry.ticket);
                if !stays {
                    let _ = self.local.remove(&lock_name(&entry.ticket));
                }
                stays
            });
            change(line)
        })
    }
}
