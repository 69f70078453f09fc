//! Two-way sync with an outside issue service. Nothing here knows which: that is behind
//! [`Service`].

pub mod github;
mod pull;
mod push;
mod reconcile;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use anyhow::Result;

use crate::model::{Bead, Code, Comment, Fields, IssueLink, Key, Time};
use crate::tracker::engine::Tracker;
use crate::tracker::sync::sync_session::Flow;
use crate::tracker::sync::{issue_links, syncing};

#[derive(Clone, Debug)]
pub struct Issue {
    pub number: u64,
    pub url: String,
    pub fields: Fields,
    /// Everyone who is assigned. `fields` has only the first.
    pub assignees: Vec<String>,
    /// It was closed without being done.
    pub dropped: bool,
    pub author: String,
    pub created: Time,
    pub updated: Time,
    pub remarks: u64,
    /// The bead that it says it was made from.
    pub tag: Option<Key>,
}

/// A comment on an issue.
pub struct Remark {
    pub id: u64,
    pub author: String,
    pub text: String,
    pub created: Time,
    /// The identity of the comment that it says it was made from.
    pub tag: Option<String>,
}

pub enum Lookup {
    Found(Box<Issue>),
    /// It is in another project now, at this URL.
    Moved(String),
    Gone,
}

/// One project in an outside service. What it makes carries a tag, by which a later run finds it
/// again. An error with the code `Refused` concerns one issue only, and the run goes on.
pub trait Service {
    /// A name for the project that never changes.
    fn scope(&self) -> &str;
    /// The project's name for people.
    fn label(&self) -> &str;
    /// What goes before an issue's number in the id of its bead.
    fn tag(&self) -> &str;
    fn issues(&self) -> Result<Vec<Issue>>;
    fn look_up(&self, number: u64) -> Result<Lookup>;
    fn remarks(&self, number: u64) -> Result<Vec<Remark>>;
    /// The fields as the service would give them back, within its limits.
    fn fit(&self, fields: &Fields) -> Fields;
    /// Makes an issue, which may be open whatever the fields say.
    fn create(&self, fields: &Fields, bead: Key) -> Result<Issue>;
    /// Changes the fields that differ. `dropped` is whether a closed bead's work is undone.
    fn update(&self, issue: &Issue, fields: &Fields, dropped: bool) -> Result<Issue>;
    fn add_remark(&self, number: u64, comment: &Comment) -> Result<()>;
}

pub struct Options {
    pub flow: Flow,
    /// Which beads that have no issue yet get one. With none, only paired beads are sent.
    pub send: Option<String>,
    /// Go ahead even if this is the first run.
    pub confirmed: bool,
}

/// One thing that a run did to a bead or its issue.
#[derive(serde::Serialize)]
pub struct Action {
    pub id: String,
    pub title: String,
    pub number: Option<u64>,
    /// `created`, or the fields that changed.
    pub changes: Vec<&'static str>,
}

#[derive(Default)]
pub struct Outcome {
    /// Nothing was really done, because this is a dry run or the first.
    pub preview: bool,
    pub pulled: Vec<Action>,
    pub pushed: Vec<Action>,
    pub conflicts: usize,
    /// What cut the run short, or else the first issue that was refused.
    pub failure: Option<anyhow::Error>,
}

struct Pair {
    bead: Bead,
    link: IssueLink,
}

/// One run of a sync.
struct Run<'a> {
    tracker: &'a Tracker,
    service: &'a dyn Service,
    options: &'a Options,
    /// Each paired bead as this run has left it, which in a preview is nowhere else.
    pairs: BTreeMap<Key, Pair>,
    issues: BTreeMap<u64, Issue>,
    /// The beads that are to get an issue.
    unsent: BTreeSet<Key>,
    /// When this clone's turn ends, while it has one.
    turn: Option<Time>,
    outcome: Outcome,
}

/// Brings the beads and the issues into agreement. What was done before a failure stays done.
pub fn sync(tracker: &mut Tracker, service: &dyn Service, options: &Options) -> Result<Outcome> {
    tracker.require_writable()?;
    if !tracker.session.dry_run {
        syncing::try_sync(tracker)?;
    }
    let is_first = tracker
        .read(|view| issue_links::all(view, service.scope()))?
        .is_empty();
    tracker.session.dry_run |= is_first && !options.confirmed;
    let tracker = &*tracker;
    let _alone = tracker
        .local()
        .lock_until("issue-sync", Instant::now())?
        .ok_or_else(|| {
            Code::Locked.error(
                "this sync is already running in this clone",
                "Wait for it to finish.",
            )
        })?;

    let outcome = Outcome {
        preview: tracker.session.dry_run,
        ..Outcome::default()
    };
    let (pairs, issues, unsent) = Default::default();
    let mut run = Run {
        tracker,
        service,
        options,
        pairs,
        issues,
        unsent,
        turn: None,
        outcome,
    };
    let (exchanged, ended) = (run.exchange(), run.end_turn());
    let published = if run.outcome.preview {
        Ok(())
    } else {
        syncing::try_sync(tracker).map(drop)
    };
    run.outcome.failure = exchanged
        .and(ended)
        .and(published)
        .err()
        .or(run.outcome.failure);
    Ok(run.outcome)
}

impl Run<'_> {
    fn exchange(&mut self) -> Result<()> {
        self.load()?;
        // The turn comes first, so that the list has all that another clone made in its own.
        if self.options.flow != Flow::Pull && self.has_additions()? {
            self.take_turn()?;
            self.load()?;
        }
        self.issues = self
            .service
            .issues()?
            .into_iter()
            .map(|issue| (issue.number, issue))
            .collect();
        self.pull()?;
        if self.options.flow == Flow::Pull {
            Ok(())
        } else {
            self.push()
        }
    }

    fn load(&mut self) -> Result<()> {
        self.pairs = self.tracker.read(|view| {
            let mut pairs = BTreeMap::new();
            for link in issue_links::all(view, self.service.scope())? {
                pairs.extend(
                    view.bead(link.key)?
                        .map(|bead| (bead.key, Pair { bead, link })),
                );
            }
            Ok(pairs)
        })?;
        self.unsent = self.tracker.read(|view| self.chosen(view))?;
        Ok(())
    }

    fn progress(&self, what: &str, done: usize, total: usize) {
        (self.tracker.session.progress)(what, done, total);
    }
}

/// A deleted bead leaves its issue alone, and a private one never leaves this clone.
fn is_synced(bead: &Bead) -> bool {
    !bead.is_deleted() && !bead.private
}

impl Action {
    fn of(bead: &Bead, number: Option<u64>, changes: Vec<&'static str>) -> Option<Action> {
        (!changes.is_empty()).then(|| Action {
            id: bead.id().into(),
            title: bead.title().into(),
            number,
            changes,
        })
    }
}
