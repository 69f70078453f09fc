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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lease_ms: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lease_until: Option<String>,
    /// It has ended, and stays only so that the next generation follows it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub released: bool,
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
            ..Claim::default()
        }
    }

    pub fn store(&self, record: &mut Record, now: Time) {
        record.put("claim", serde_json::to_value(self).ok(), now);
    }

    pub fn is_held_by(&self, holder: &Holder) -> bool {
        self.actor == holder.actor && self.place == holder.place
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

    pub fn expires(&self) -> Option<Time> {
        Time::parse(self.lease_until.as_deref()?)
    }

    pub fn has_expired(&self, now: Time) -> bool {
        self.expires().is_some_and(|end| end <= now)
    }

    pub fn lease(&mut self, millis: i64, now: Time) {
        self.lease_ms = Some(millis);
        self.lease_until = Some(now.plus(millis).to_string());
    }
}
