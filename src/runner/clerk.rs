//! The runner's dealings with the tracker's remote. They go on beside the workers, on a thread of
//! their own, and all that is due at one time shares a push.

use anyhow::Result;

use super::ending::{COMMIT, End, Ended};
use super::held::Held;
use super::target::Target;
use super::{Open, Outcome, Request, share};
use crate::agent::briefing;
use crate::cache::Facet;
use crate::model::vocabulary::{FAILED, GITHUB_PR, GITHUB_RUN};
use crate::model::{Bead, Code, Key};
use crate::tracker::edit::{claims, closing, epics, questions};
use crate::tracker::engine::rules::Stake;
use crate::tracker::engine::{Notes, Tracker, Tx};
use crate::tracker::query::filter::Filter;
use crate::tracker::query::lists;
use crate::tracker::sync::member::Change;
use crate::tracker::sync::sync_session::Flow;
use crate::tracker::sync::{remote_claims, syncing};
use crate::tracker::workflow::gate_checks::{self, Verdict};
use crate::tracker::workflow::landing;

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
    /// Beads that have failed through no fault of theirs.
    pub wronged: Vec<Held>,
    /// A session for each bead that is to be claimed.
    pub sessions: Vec<String>,
    /// The beads that are not.
    pub except: Vec<Key>,
    /// With any, finished epics are closed too.
    pub gates: Option<Gates>,
    /// Other clones must hear of what has happened here.
    pub has_news: bool,
    /// No slot is free, but another clone may have ended a claim of this run's.
    pub listens: bool,
}

impl Errand {
    pub fn is_due(&self) -> bool {
        let has_beads =
            !(self.ended.is_empty() && self.renewals.is_empty() && self.wronged.is_empty());
        has_beads || self.gates.is_some() || self.has_news || self.listens
    }
}

#[derive(Default)]
pub struct Done {
    /// Each with whether its bead may be run again as soon as it is ready.
    pub outcomes: Vec<(Outcome, bool)>,
    pub claimed: Vec<Held>,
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
    Reopen(&'a Held),
    FreeAnswered,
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

pub fn carry_out(mut errand: Errand, request: &Request, open: &Open<'_>) -> Done {
    let notes = Notes::default();
    for ended in &mut errand.ended {
        let tracker = request.open_for(open, Some(&ended.held.session), &notes);
        if let Err(error) =
            tracker.and_then(|tracker| ended.put_away(&tracker, request.target.as_ref()))
        {
            notes.add(format!(
                "the work on {} stays in this clone: {error:#}",
                ended.held.bead.id()
            ));
        }
    }
    let mut clerk = Clerk {
        request,
        open,
        notes,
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
        if !errand.wronged.is_empty() {
            // In one write with its reopening, a failure would look like one that another clone undid.
            self.write(&std::mem::take(&mut tasks))?;
            tasks.extend(errand.wronged.iter().map(Task::Reopen));
        }
        if let Some(gates) = errand.gates {
            // A bead that ends may open a gate, and what is behind that may be the next to take.
            if own.read(|view| lists::count(view, &Filter::gates(false)))? > 0 {
                if !errand.ended.is_empty() {
                    self.write(&std::mem::take(&mut tasks))?;
                }
                self.check_gates(&own, gates)?;
            }
            if !own.read(questions::answered)?.is_empty() {
                tasks.push(Task::FreeAnswered);
            }
            let closable = own.read(|view| epics::closable(view, &self.request.epics(view)?))?;
            if !errand.ended.is_empty() || !closable.is_empty() {
                tasks.push(Task::CloseEpics);
            }
        }
        tasks.extend(errand.sessions.iter().map(|session| Task::Claim(session)));
        self.write(&tasks)?;
        if errand.listens && tasks.is_empty() && remote_claims::confirms_claims(&own)? {
            syncing::try_flow(&own, Flow::Pull)?;
        }
        let mut has_news = errand.has_news || !errand.ended.is_empty();
        if let Some(target) = self
            .request
            .target
            .as_ref()
            .filter(|_| !errand.sessions.is_empty() && self.done.unasked.is_none())
        {
            has_news |= self.follow_code(&own, target)?;
        }
        if has_news
            && syncing::distance(&own, None, false)?.is_some_and(|distance| distance.ahead > 0)
        {
            share(&own)?;
        }
        Ok(())
    }

    /// Fetches the code that new claims and awaited reviews need. Returns whether that has closed a bead.
    fn follow_code(&mut self, own: &Tracker, target: &Target) -> Result<bool> {
        let awaited = Filter {
            all_of: vec![Facet::Merging],
            ..Filter::default()
        };
        let is_awaited = own.read(|view| lists::count(view, &awaited))? > 0;
        let mut is_needed = is_awaited;
        for held in &self.done.claimed {
            is_needed = is_needed || !has_all_code(own, target, held)?;
        }
        if is_needed && let Err(error) = target.fetch(own) {
            if self.done.claimed.is_empty() {
                own.note(format!("{error:#}"));
                return Ok(false);
            }
            // A worker that began now might lack the code that its bead waited for.
            let unstarted = std::mem::take(&mut self.done.claimed);
            self.done.unasked = Some(error);
            return self
                .write(&unstarted.iter().map(Task::GiveBack).collect::<Vec<_>>())
                .map(|()| false);
        }
        let closed = if is_awaited {
            landing::close_landed(own)?
        } else {
            Vec::new()
        };
        for bead in &closed {
            self.done
                .events
                .push(format!("{} closed: its code is merged", bead.id()));
        }
        Ok(!closed.is_empty())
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
            Task::Reopen(held) => match held.standing(tx)?.0 {
                bead if bead.status() == FAILED && !bead.is_deleted() => {
                    let reason = "Others failed in the same way, so the worker or the check is likelier at fault.";
                    closing::reopen(tx, &[bead.key.to_string()], Some(reason)).map(|_| Vec::new())
                }
                _ => Ok(Vec::new()),
            },
            Task::FreeAnswered => questions::free_answered(tx).map(|()| Vec::new()),
            // An epic has no work of its own, and other beads may wait for it.
            Task::CloseEpics => {
                let closed = epics::close_eligible(tx, &self.request.epics(tx)?)?;
                Ok(closed.into_iter().map(|done| done.epic).collect())
            }
            Task::Claim(_) => self.request.claim_next(tx, self.except).map(Vec::from_iter),
        }
    }

    fn write(&mut self, tasks: &[Task<'_>]) -> Result<()> {
        let trackers = tasks.iter().map(|task| {
            self.request
                .open_for(self.open, task.session(), &self.notes)
        });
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
            (Task::End(ended), result) => {
                let outcome =
                    ended.conclude(tracker, self.request.target.as_ref(), result.map(drop))?;
                self.done
                    .outcomes
                    .push((outcome, matches!(ended.end, End::Asked)));
            }
            // It is tried again at the next turn. The lease itself says when it is too late.
            (Task::Renew(_), Err(error)) => tracker.note(format!("{error:#}")),
            (Task::Renew(_) | Task::GiveBack(_) | Task::Reopen(_) | Task::FreeAnswered, result) => {
                drop(result?)
            }
            (Task::CloseEpics, closed) => {
                for epic in closed? {
                    self.done
                        .events
                        .push(format!("{} closed: its children are done", epic.id()));
                }
            }
            (Task::Claim(_), Err(error))
                if Code::of(&error).is_network() || Code::of(&error) == Code::Locked =>
            {
                self.done.unasked = Some(error)
            }
            (Task::Claim(session), claimed) => {
                self.done
                    .claimed
                    .extend(claimed?.into_iter().map(|bead| Held {
                        bead,
                        session: session.to_string(),
                    }));
            }
        }
        Ok(())
    }
}

/// Whether a fetch would bring nothing that a new claim needs.
fn has_all_code(own: &Tracker, target: &Target, held: &Held) -> Result<bool> {
    if held.has_past() || !target.is_fresh() {
        return Ok(false);
    }
    let (repo, tip) = (own.repo(), target.tip(own.repo())?);
    let is_here = |output: &String| {
        let commit = output.strip_prefix(COMMIT).and_then(|hex| hex.parse().ok());
        commit.is_some_and(|commit| repo.is_ancestor(commit, tip).unwrap_or(false))
    };
    let briefing = own.read(|view| briefing::brief(view, held.bead.clone()))?;
    Ok(briefing
        .waited_for()
        .iter()
        .all(|earlier| earlier.updates.outputs.iter().any(is_here)))
}

impl Task<'_> {
    fn session(&self) -> Option<&str> {
        match self {
            Task::End(ended) => Some(&ended.held.session),
            Task::Renew(held) | Task::GiveBack(held) => Some(&held.session),
            Task::Reopen(_) | Task::FreeAnswered | Task::CloseEpics => None,
            Task::Claim(session) => Some(session),
        }
    }

    fn stake(&self) -> Stake {
        match self {
            Task::Renew(_) | Task::Claim(_) => Stake::Taking,
            _ => Stake::Releasing,
        }
    }
}
