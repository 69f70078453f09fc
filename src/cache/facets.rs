//! The sets of beads that the index keeps in list order, and which of them a bead is in.

use compact_str::CompactString;

use super::derive::Row;
use super::endings::Ending;
use crate::graph::Node;
use crate::model::{Key, Time};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Facet {
    All,
    Ready,
    /// Held by an edge or by an ancestor's deferral, now or until some time.
    Held,
    /// Held by nothing but an ancestor's deferral, which may be over.
    HeldForAWhile,
    /// An unfinished epic whose children have no work left.
    Closable,
    /// An unfinished epic of which only a look at its children can tell that.
    MaybeClosable,
    /// Waiting for a change to reach its branch.
    Merging,
    /// With a question that nobody has answered.
    Asking,
    /// It came in through intake.
    Signal,
    /// A signal that nobody has accepted, whose text no worker is given.
    Unaccepted,
    Role(String),
    Assigned,
    Assignee(String),
    Label(String),
    Type(String),
}

const ALL: &str = "*";
const READY: &str = "ready";
const HELD: &str = "held";
const HELD_FOR_A_WHILE: &str = "held-for-a-while";
const CLOSABLE: &str = "closable";
const MAYBE_CLOSABLE: &str = "maybe-closable";

impl Facet {
    /// Roles are told apart in any case, as the keys of git config are.
    pub fn role(name: &str) -> Facet {
        Facet::Role(name.trim().to_lowercase())
    }

    pub(super) fn name(&self) -> String {
        match self {
            Facet::All => ALL.into(),
            Facet::Ready => READY.into(),
            Facet::Held => HELD.into(),
            Facet::HeldForAWhile => HELD_FOR_A_WHILE.into(),
            Facet::Closable => CLOSABLE.into(),
            Facet::MaybeClosable => MAYBE_CLOSABLE.into(),
            Facet::Merging => "merging".into(),
            Facet::Asking => "asking".into(),
            Facet::Signal => "signal".into(),
            Facet::Unaccepted => "unaccepted".into(),
            Facet::Role(name) => format!("r:{name}"),
            Facet::Assigned => "assigned".into(),
            Facet::Assignee(name) => format!("a:{name}"),
            Facet::Label(name) => format!("l:{name}"),
            Facet::Type(name) => format!("t:{name}"),
        }
    }
}

/// Where a bead stands in each of its facets. Places sort as the `facet` table does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub status: CompactString,
    pub flags: u8,
    pub priority: i64,
    /// The creation time negated, so that the newest sorts first.
    pub age: i64,
    pub position: i64,
    pub id: CompactString,
    pub key: Key,
    /// What it adds to the lead time of its facets, in seconds.
    pub lead: Option<i64>,
}

/// A row of the `facet` table.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Membership<'a> {
    pub facet: &'a str,
    pub place: &'a Place,
    pub wake: Time,
}

impl Row {
    pub fn place(&self) -> Place {
        Place {
            status: self.status.as_str().into(),
            flags: self.flags.bits(),
            priority: self.priority,
            age: self.created.0.saturating_neg(),
            position: self.position,
            id: self.id.as_str().into(),
            key: self.key,
            lead: self.lead_time.map(|time| time.saturating_add(500) / 1000),
        }
    }

    /// The name of each facet that holds the bead, and the time from which it counts there.
    pub fn facets_and_wakes(&self) -> Vec<(&str, Time)> {
        if self.deleted {
            return Vec::new();
        }
        let Node { facts, standing } = self.node;
        let is_put_off = standing.deferred_until > facts.deferred_until;
        let derived = [
            (ALL, true),
            (HELD, standing.blocked || is_put_off),
            (HELD_FOR_A_WHILE, !standing.blocked && is_put_off),
            (CLOSABLE, self.ending == Ending::Reached),
            (MAYBE_CLOSABLE, self.ending == Ending::Unsure),
        ];
        let derived = derived
            .into_iter()
            .filter(|(_, is_in)| *is_in)
            .map(|(facet, _)| facet);
        let ready = self.offered.max(standing.held_until());
        self.facets
            .iter()
            .map(String::as_str)
            .chain(derived)
            .map(|facet| (facet, Time::ZERO))
            .chain((ready != Time::NEVER).then_some((READY, ready)))
            .collect()
    }
}
