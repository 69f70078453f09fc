//! The remote of a schedule. Like git, it only holds a commit and never merges.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use super::objects;
use crate::external::Timeouts;
use crate::model::Code;
use crate::remote::{Pushed, Remote, Transport};
use crate::store::ObjectId;

/// What can befall one command's dealings with the hub.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    /// Another clone's push lands between this one's fetch and its push.
    LostRace,
    /// The connection breaks before the hub has the commit.
    LostPush,
    /// It breaks after that.
    LostReply,
    /// The same, and the hub stays out of reach.
    LostReplyAndHub,
    Refusal,
    Unreachable,
    Busy,
    /// The pushing process dies before the hub has the commit, or after.
    KilledEarly,
    KilledLate,
}

#[derive(Default)]
pub struct Hub {
    pub path: PathBuf,
    /// Each commit that it has taken, in order.
    pub tips: Vec<ObjectId>,
    /// What is in store for the running command.
    pub mishap: Option<Mishap>,
    /// The commits that the running command has fetched.
    pub fetched: Vec<ObjectId>,
}

impl Hub {
    pub fn tip(&self) -> Option<ObjectId> {
        self.tips.last().copied()
    }

    fn meets(&mut self, mishap: Mishap) -> bool {
        self.mishap.take_if(|next| *next == mishap).is_some()
    }

    fn require_reach(&self) -> Result<()> {
        match self.mishap {
            Some(Mishap::Unreachable) => Code::Unreachable.fail("the hub is out of reach", ""),
            Some(Mishap::Busy) => Code::Busy.fail("the hub is busy", ""),
            _ => Ok(()),
        }
    }
}

/// One clone's connection to the hub.
pub struct Connection {
    pub hub: Rc<RefCell<Hub>>,
    pub clone: PathBuf,
}

impl Transport for Connection {
    fn fetch(&self, _: &Remote<'_>, _: Timeouts) -> Result<Option<ObjectId>> {
        let hub = &mut *self.hub.borrow_mut();
        hub.require_reach()?;
        let Some(mut tip) = hub.tip() else {
            return Ok(None);
        };
        // The clone cannot tell this from a fetch that came just before the latest push.
        if let [.., earlier, _] = hub.tips[..]
            && hub.meets(Mishap::LostRace)
            && !objects::commits(&self.clone, objects::read_tip(&self.clone))?.contains(&tip)
        {
            tip = earlier;
        }
        objects::send(&hub.path, &self.clone, tip)?;
        hub.fetched.push(tip);
        Ok(Some(tip))
    }

    fn locate(&self, _: &Remote<'_>, _: Timeouts) -> Result<Option<String>> {
        Ok(None)
    }

    fn push(
        &self,
        _: &Remote<'_>,
        commit: ObjectId,
        expected: Option<ObjectId>,
        _: Timeouts,
    ) -> Result<Pushed> {
        let hub = &mut *self.hub.borrow_mut();
        let broken = || {
            Ok(Pushed::Unknown(
                Code::Unreachable.error("the connection broke", ""),
            ))
        };
        hub.require_reach()?;
        if hub.mishap == Some(Mishap::Refusal) {
            return Ok(Pushed::Refused(Code::Rejected.error("the hub refuses", "")));
        }
        anyhow::ensure!(!hub.meets(Mishap::KilledEarly), "killed");
        if hub.meets(Mishap::LostPush) {
            return broken();
        }
        let is_allowed = match (hub.tip(), expected) {
            (tip, Some(expected)) => tip == Some(expected),
            (None, None) => true,
            (Some(tip), None) => objects::commits(&self.clone, Some(commit))?.contains(&tip),
        };
        if !is_allowed {
            return Ok(Pushed::Behind("it is not a fast-forward".into()));
        }
        objects::send(&self.clone, &hub.path, commit)?;
        if hub.tip() != Some(commit) {
            hub.tips.push(commit);
        }
        anyhow::ensure!(!hub.meets(Mishap::KilledLate), "killed");
        if hub.meets(Mishap::LostReplyAndHub) {
            hub.mishap = Some(Mishap::Unreachable);
            return broken();
        }
        if hub.meets(Mishap::LostReply) {
            broken()
        } else {
            Ok(Pushed::Accepted)
        }
    }
}
