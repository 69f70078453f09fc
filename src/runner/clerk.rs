//! The runner's dealings with the tracker's remote. They go on beside the workers, on a thread of
//! their own, and all that is due at one time shares a push.

use anyhow::Result;

use super::ending::Ended;
use super::job::Held;
use super::{Open, Outcome, Request, share};
use crate::model::vocabulary::{GITHUB_PR, GITHUB_RUN};
use crate::model::{Bead, Code, Key};
use crate::tracker::edit::{claims, epics};
use crate::tracker::engine::rules::Stake;
use crate::tracker::engine::{Notes, Tracker, Tx};
use crate::tracker::query::filter::{Filter, Order};
use crate::tracker::query::lists;
use crate::tracker::sync::member::Change;
use crate::tracker::sync::{remote_claims, syncing};
use crate::tracker::workflow::gate_checks::{self, Verdict};

#[derive(Clone, Copy, PartialEq)]
pub enum Gates {
    /// All but those that ask GitHub.
    Cheap,
    All,
}

#[derive(Default)]
pub struct Errand {
    pub ended: Vec<Ended>,
    pub renewals: Vec<Held>,
    /// Claims that came too late for a run that is ending.
    pub unstarted: Vec<Held>,
    /// A session for each bead that is to be claimed.
    pub sessions: Vec<String>,
    /// The beads that are not.
    pub except: Vec<Key>,
    /// With any, finished epics are closed too.
    pub gates: Option<Gates>,
    /// Other clones must hear of what has happened here.
    pub has_news: bool,
}

#[derive(Default)]
pub struct Done {
    pub outcomes: Vec<Outcome>,
    /// Each bead that was claimed, after its session.
    pub claimed: Vec<(String, Bead)>,
    pub has_renewed: bool,
    /// Why the remote could not be asked for work.
    pub unasked: Option<anyhow::Error>,
    pub events: Vec<String>,
    pub notes: Vec<String>,
    /// What must end the run.
    pub failure: Option<anyhow::Error>,
}

/// One change of an errand, in its own session.
enum Task<'a> {
    End(&'a Ended),
    Renew(&'a Held),
    GiveBack(&'a Held),
    CloseEpics,
    Claim(&'a str),
}

struct Clerk<'a> {
    request: &'a Request,
    open: &'a Open<'a>,
    notes: Notes,
    except: &'a [Key],
    done: Done,
}

pub fn carry_out(errand: Errand, request: &Request, open: &Open<'_>) -> Done {
    let mut clerk = Clerk {
        request,
        open,
        notes: Notes::default(),
        except: &errand.except,
        done: Done {
            has_renewed: !errand.renewals.is_empty(),
            ..Done::default()
        },
    };
    if let Err(error) = clerk.carry_out(&errand) {
        clerk.done.failure = Some(error);
    }
    Done {
        notes: clerk.notes.take(),
        ..clerk.done
    }
}

impl Clerk<'_> {
    fn carry_out(&mut self, errand: &Errand) -> Result<()> {
        let own = (self.open)(None, &self.notes)?;
        let mut tasks: Vec<Task<'_>> = errand.ended.iter().map(Task::End).collect();
        tasks.extend(errand.renewals.iter().map(Task::Renew));
        tasks.extend(errand.unstarted.iter().map(Task::GiveBack));
        if let Some(gates) = errand.gates {
            // A bead that ends may open a gate, and what is behind that may be the next to take.
            if own.read(|view| lists::count(view, &Filter::gates(false)))? > 0 {
                if !errand.ended.is_empty() {
                    self.write(&std::mem::take(&mut tasks))?;
                }
                self.check_gates(&own, gates)?;
            }
            let closable = own.read(|view| epics::closable(view, &self.request.epics(view)?))?;
            if !errand.ended.is_empty() || !closable.is_empty() {
                tasks.push(Task::CloseEpics);
            }
        }
        tasks.extend(errand.sessions.iter().map(|session| Task::Claim(session)));
        self.write(&tasks)?;
        if (errand.has_news || !errand.ended.is_empty())
            && syncing::distance(&own, None, false)?.is_some_and(|distance| distance.ahead > 0)
        {
            share(&own)?;
        }
        Ok(())
    }

    fn check_gates(&mut self, own: &Tracker, gates: Gates) -> Result<()> {
        let is_due = |kind: &str| gates == Gates::All || ![GITHUB_RUN, GITHUB_PR].contains(&kind);
        for one in gate_checks::check_gates(own, &is_due, None, false)? {
            if one.verdict == Verdict::Resolved {
                self.done
                    .events
                    .push(format!("{} opened: {}", one.gate.id(), one.why));
            }
        }
        Ok(())
    }

    /// Returns the beads that a claim took, or the epics that were closed.
    fn change(&self, task: &Task<'_>, tx: &mut Tx<'_>) -> Result<Vec<Bead>> {
        match task {
            Task::End(ended) => ended.move_bead(tx).map(|()| Vec::new()),
            Task::Renew(held) => held.renew(tx).map(|()| Vec::new()),
            Task::GiveBack(_) => claims::release_place(tx),
            // An epic has no work of its own, and other beads may wait for it.
            Task::CloseEpics => {
                let closed = epics::close_eligible(tx, &self.request.epics(tx)?)?;
                Ok(closed.into_iter().map(|done| done.epic).collect())
            }
            Task::Claim(_) => {
                let lease = i64::try_from(self.request.lease.as_millis())?;
                let claimable = self.request.claimable(tx, self.except)?;
                claims::claim_next(tx, &claimable, Order::Priority, Some(lease)).map(Vec::from_iter)
            }
        }
    }

    fn write(&mut self, tasks: &[Task<'_>]) -> Result<()> {
        let trackers = tasks
            .iter()
            .map(|task| (self.open)(task.session(), &self.notes));
        let trackers = trackers.collect::<Result<Vec<_>>>()?;
        let mut found = vec![Vec::new(); tasks.len()];
        let clerk = &*self;
        let mut runs: Vec<_> = (tasks.iter().zip(&mut found))
            .map(|(task, found)| {
                move |tx: &mut Tx<'_>| clerk.change(task, tx).map(|beads| *found = beads)
            })
            .collect();
        let changes =
            (tasks.iter().zip(&trackers).zip(&mut runs)).map(|((task, tracker), run)| Change {
                tracker,
                stake: task.stake(),
                run,
            });
        let results = remote_claims::write_together(changes.collect())?;

        // Every claim must be accounted for, whatever became of the other tasks.
        let mut first_error = Ok(());
        for ((task, tracker), (result, beads)) in tasks
            .iter()
            .zip(&trackers)
            .zip(results.into_iter().zip(found))
        {
            first_error = first_error.and(self.record(task, tracker, result.map(|()| beads)));
        }
        first_error
    }

    fn record(
        &mut self,
        task: &Task<'_>,
        tracker: &Tracker,
        result: Result<Vec<Bead>>,
    ) -> Result<()> {
        match (task, result) {
            (Task::End(ended), result) => self
                .done
                .outcomes
                .push(ended.conclude(tracker, result.map(drop))?),
            // It is tried again at the next turn. The lease itself says when it is too late.
            (Task::Renew(_), Err(error)) => tracker.note(format!("{error:#}")),
            (Task::Renew(_) | Task::GiveBack(_), result) => drop(result?),
            (Task::CloseEpics, closed) => {
                for epic in closed? {
                    self.done
                        .events
                        .push(format!("{} closed: its children are done", epic.id()));
                }
            }
            (Task::Claim(_), Err(error)) if Code::of(&error).is_network() => {
                self.done.unasked = Some(error)
            }
            (Task::Claim(session), claimed) => {
                self.done
                    .claimed
                    .extend(claimed?.into_iter().map(|bead| (session.to_string(), bead)));
            }
        }
        Ok(())
    }
}

impl Task<'_> {
    fn session(&self) -> Option<&str> {
        match self {
            Task::End(ended) => Some(&ended.held.session),
            Task::Renew(held) | Task::GiveBack(held) => Some(&held.session),
            Task::CloseEpics => None,
            Task::Claim(session) => Some(session),
        }
    }

    fn stake(&self) -> Stake {
        match self {
            Task::End(_) | Task::GiveBack(_) | Task::CloseEpics => Stake::Releasing,
            Task::Renew(_) | Task::Claim(_) => Stake::Taking,
        }
    }
}
