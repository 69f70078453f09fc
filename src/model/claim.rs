//! Who is working on a bead, and for how long.

use serde::{Deserialize, Serialize};

use super::{Object, Record, Time};

/// An actor in a place. Agents often share one git name, so the name alone does not tell them
/// apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holder {
    pub actor: String,
    /// A hash of the worktree or the session, which reveals neither.
    pub place: String,
    /// A random name for the clone that the place is in.
    pub clone: String,
    /// Hashes of the ids of the agent's session, if its host gives any.
    pub sessions: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// Rises with each new claim on the bead.
    pub generation: u32,
    /// Tells this claim from every other, and so makes its commit unique.
    pub nonce: String,
    pub actor: String,
    pub place: String,
    pub clone: String,
    pub claimed_at: String,
    /// The remote accepted it before anyone acted on it.
    #[serde(default)]
    pub confirmed: bool,
    /// The remote should have accepted it, but could not be used.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub provisional: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lease_ms: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lease_until: Option<String>,
    /// It has ended, and stays only so that the next generation follows it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub released: bool,
    /// It was made by setting the status of an unassigned bead, which is unassigned again if its
    /// work stops.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub implicit: bool,
    /// A runner lands the code of this work, so its holder's own close only asks for that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lands: bool,
    /// The agent's session that made or resumed it. Another in the same place may resume it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// In this clone alone, when the lease began, if the holder's clock cannot be believed.
    #[serde(skip)]
    pub counts_from: Option<Time>,
    #[serde(flatten)]
    pub unknown: Object,
}

impl Claim {
    /// The latest claim on a record, in force or not.
    pub fn of(record: &Record) -> Option<Claim> {
        Claim::deserialize(record.get("claim")?).ok()
    }

    /// The claim that follows the record's latest.
    pub fn next(record: &Record, holder: &Holder, nonce: String, now: Time) -> Claim {
        Claim {
            generation: Claim::of(record).map_or(1, |last| last.generation.saturating_add(1)),
            nonce,
            actor: holder.actor.clone(),
            place: holder.place.clone(),
            clone: holder.clone.clone(),
            claimed_at: now.to_string(),
            session: holder.sessions.first().cloned(),
            ..Claim::default()
        }
    }

    pub fn store(&self, record: &mut Record, now: Time) {
        record.put("claim", serde_json::to_value(self).ok(), now);
    }

    /// Records that the remote is to accept it.
    pub fn confirm(&mut self) {
        (self.confirmed, self.provisional) = (true, false);
    }

    pub fn is_held_by(&self, holder: &Holder) -> bool {
        self.actor == holder.actor && self.place == holder.place
    }

    /// Whether an agent's session is asking, and another one is at work under this claim.
    pub fn is_of_another_session(&self, holder: &Holder) -> bool {
        let is_other = |session| !holder.sessions.is_empty() && !holder.sessions.contains(session);
        self.session.as_ref().is_some_and(is_other)
    }

    /// Whether it is this holder's, in this very session.
    pub fn is_own_work_of(&self, holder: &Holder) -> bool {
        self.is_held_by(holder) && !self.is_of_another_session(holder)
    }

    /// Names the claim's holder to someone who does not hold it, and who may have the same name.
    pub fn holder_as_seen_by(&self, other: &Holder) -> String {
        let place = if self.actor == other.actor {
            " in another worktree, clone or session"
        } else {
            ""
        };
        format!("{}{place}", self.actor)
    }

    /// When the lease began, by its holder's clock.
    pub fn lease_start(&self) -> Option<Time> {
        Some(Time::parse(self.lease_until.as_deref()?)?.plus(self.lease_ms?.saturating_neg()))
    }

    pub fn expires(&self) -> Option<Time> {
        match self.counts_from {
            Some(start) => Some(start.plus(self.lease_ms?)),
            None => Time::parse(self.lease_until.as_deref()?),
        }
    }

    pub fn has_expired(&self, now: Time) -> bool {
        // The clock that was wrong may have been this one, and be right by now.
        let runs_as_dated = self
            .lease_start()
            .zip(self.lease_ms)
            .is_some_and(|(start, length)| (0..length).contains(&now.since(start)));
        self.expires().is_some_and(|end| end <= now) && !runs_as_dated
    }

    pub fn lease(&mut self, millis: i64, now: Time) {
        self.counts_from = None;
        self.lease_ms = Some(millis);
        self.lease_until = Some(now.plus(millis).to_string());
    }
}

/// When this clone first saw a lease whose date cannot be right. It is kept in the private store.
#[derive(Clone, Debug, PartialEq)]
pub struct FirstSight(Record);

impl FirstSight {
    pub fn new(claim: &Claim, now: Time) -> FirstSight {
        let mut record = Record::new(now);
        record.init("nonce", claim.nonce.as_str());
        record.init("lease_until", claim.lease_until.clone());
        FirstSight(record)
    }

    pub fn parse(bytes: &[u8]) -> Option<FirstSight> {
        Record::parse(bytes).ok().map(FirstSight)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    /// None once the claim has been renewed or replaced.
    pub fn of_lease(&self, claim: &Claim) -> Option<Time> {
        let is_same = self.0.text("nonce") == claim.nonce
            && Some(self.0.text("lease_until")) == claim.lease_until.as_deref();
        is_same.then_some(self.0.made)
    }
}
