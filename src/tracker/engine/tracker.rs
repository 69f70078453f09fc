//! A tracker as one run has opened it: its stores, its session, and who is acting.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;

use super::rules::Stake;
use super::{Session, Tx, notices};
use crate::model::{Bead, Code, Holder, Key, Time, digest};
use crate::store::{
    Committer, Local, Mode, ObjectId, Repo, Side, Signature, Signing, Stores, Tips,
};
use crate::tracker::engine::notices::Contested;

/// What the engine needs from the layers that are built on it. Most of these use the network.
pub trait Outside {
    /// Takes in what plain git has fetched, or fetches a tracker that is not here yet.
    fn merge_fetched(&self, tracker: &Tracker) -> Result<()>;

    /// Gives other ids to these private beads, whose ids shared beads have.
    fn rename_namesakes(&self, tx: &mut Tx<'_>, keys: &[Key]) -> Result<()>;

    /// Whether a change with a stake goes through the remote.
    fn confirms_claims(&self, tracker: &Tracker) -> Result<bool>;

    /// Makes a change through the remote. `change` may run several times, and its last run is the
    /// one that counts.
    fn write_confirmed(
        &self,
        tracker: &Tracker,
        stake: Stake,
        change: &mut dyn FnMut(&mut Tx<'_>) -> Result<()>,
    ) -> Result<()>;

    /// For each gate, why it is still shut, or nothing if its wait is over.
    fn why_shut(&self, tracker: &Tracker, gates: &[Bead]) -> Result<HashMap<Key, Option<String>>>;
}

pub struct Tracker {
    pub(super) outside: &'static dyn Outside,
    pub(in crate::tracker) stores: Stores,
    pub session: Session,
    /// The past state that queries see, if not the present one.
    pub as_of: Option<(ObjectId, Time)>,
    /// Whether [`Tracker::prepare`] has run.
    pub(in crate::tracker) prepared: Cell<bool>,
    /// How many bytes the coming write takes in, if a front end has said.
    pub input_bytes: Cell<u64>,
    pub(in crate::tracker) refused_ids: RefCell<Vec<Contested>>,
}

impl Tracker {
    pub(in crate::tracker) fn new(
        directory: &Path,
        session: Session,
        outside: &'static dyn Outside,
    ) -> Result<Tracker> {
        Ok(Tracker {
            outside,
            stores: Stores::discover(directory)?,
            session,
            as_of: None,
            prepared: Cell::default(),
            input_bytes: Cell::default(),
            refused_ids: RefCell::default(),
        })
    }

    pub fn repo(&self) -> &Repo {
        &self.stores.project
    }

    /// The repository that holds the tracker, which in stealth and contributor mode is not the
    /// project's.
    pub fn home_repo(&self) -> &Repo {
        self.stores.shared().repo
    }

    pub fn local(&self) -> &Local {
        &self.stores.local
    }

    /// Where the tracker stands, which changes with every write.
    pub fn tips(&self) -> Result<Tips> {
        self.stores.tips()
    }

    pub fn note(&self, note: impl Into<String>) {
        self.session.notes.add(note);
    }

    pub fn now(&self) -> Time {
        self.session.clock.now()
    }

    pub fn actor(&self) -> String {
        (self.session.actor.clone())
            .or_else(|| self.repo().config("beads.actor"))
            .or_else(|| self.session.default_actor.clone())
            .or_else(|| self.repo().config("user.name"))
            .or_else(|| self.session.login.clone())
            .unwrap_or_else(|| "unknown".into())
    }

    pub(in crate::tracker) fn signature(&self, time: Time) -> Signature {
        let identity = &self.session.identity;
        let email = self
            .identity(&identity.author_email, "author", "email")
            .or(identity.email.clone());
        Signature {
            name: self.actor(),
            email: email.unwrap_or_default(),
            time,
        }
    }

    /// A part of an identity, from where git would take it.
    fn identity(&self, variable: &Option<String>, role: &str, part: &str) -> Option<String> {
        (variable.clone())
            .or_else(|| self.repo().config(&format!("{role}.{part}")))
            .or_else(|| self.repo().config(&format!("user.{part}")))
    }

    /// Who commits to a store. Only what can leave this clone is signed.
    pub fn committer(&self, side: Side) -> Committer {
        let (identity, notes) = (&self.session.identity, self.session.notes.clone());
        let email = self.identity(&identity.committer_email, "committer", "email");
        Committer {
            name: self
                .identity(&identity.committer_name, "committer", "name")
                .unwrap_or_else(|| self.actor()),
            email: email
                .or(identity.email.clone())
                .or(identity.author_email.clone())
                .unwrap_or_default(),
            signing: Signing::of(self.repo(), self.session.attended, move |note| {
                notes.add(note)
            })
            .filter(|_| side == Side::Shared && self.mode() != Mode::Stealth),
        }
    }

    pub fn exists(&self) -> Result<bool> {
        Ok(self.stores.shared().tip()?.is_some())
    }

    /// Makes sure that there is a tracker, and merges what plain git has fetched.
    pub(in crate::tracker) fn prepare(&self) -> Result<()> {
        if !self.prepared.replace(true) {
            notices::deliver(self);
            self.outside.merge_fetched(self)?;
        }
        self.require()
    }

    pub(in crate::tracker) fn require(&self) -> Result<()> {
        if self.exists()? {
            return Ok(());
        }
        Code::NoTracker.fail(
            "this repository has no tracker yet",
            "Run `git bd init` to start one, or to join the remote's.",
        )
    }

    /// Whether a remote may be contacted by a command that is not for that.
    pub(in crate::tracker) fn is_online(&self) -> bool {
        !self.session.sandbox && self.repo().config_switch("beads.noPush") != Some(true)
    }

    /// This actor in this place.
    pub fn holder(&self) -> Result<Holder> {
        let clone = self.stores.local.clone_name()?.unwrap_or_default();
        let place = match &self.session.name {
            Some(session) => digest(&["session", session]),
            None => digest(&["worktree", &clone, &self.repo().worktree_name()]),
        };
        // A named place is one agent's already, whatever sessions it goes through.
        let sessions = self
            .session
            .agent_sessions
            .iter()
            .filter(|_| self.session.name.is_none());
        Ok(Holder {
            sessions: sessions.map(|id| digest(&["agent", id])).collect(),
            actor: self.actor(),
            place,
            clone,
        })
    }

    pub fn mode(&self) -> Mode {
        self.stores.mode
    }
}
