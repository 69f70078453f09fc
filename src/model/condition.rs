//! Tests on a bead's fields, from which list filters and queries are built.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use anyhow::Result;
use regex_lite::Regex;
use serde_json::Value;

use super::field::{self, Date, Field, Flag, Text};
use super::{Bead, Code, Time};

#[derive(Clone, Debug)]
pub enum Condition {
    /// A text field equals this; the empty string matches an absent field.
    Is(Field<Text>, String),
    /// A text field contains this, which is in lower case, in any case.
    Contains(Field<Text>, String),
    StartsWith(Field<Text>, String),
    Within(Field<Date>, RangeInclusive<Time>),
    Flag(Field<Flag>),
    Priority(RangeInclusive<i64>),
    Label(String),
    LabelLike(Regex),
    Unlabelled,
    Among(HashSet<super::Key>),
    /// It needs this kind of agent. Roles are compared in any case.
    Role(String),
    /// `ready` would list it.
    Ready,
    /// `blocked` would list it.
    Blocked,
    Metadata(String, Option<String>),
    /// Its status is this built-in one, or a custom one that means the same.
    StatusLike(&'static str),
    Live,
    /// It has a parent with this id, or with any id.
    Parent(Option<String>),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

/// What a condition may ask about a bead, beyond its own fields.
pub trait Surroundings {
    fn parent_ids(&self, bead: &Bead) -> Result<Vec<String>>;
    fn is_ready(&self, bead: &Bead) -> Result<bool>;
    fn is_blocked(&self, bead: &Bead) -> Result<bool>;
}

impl Condition {
    pub fn contains(field: Field<Text>, text: &str) -> Condition {
        Condition::Contains(field, text.to_lowercase())
    }

    /// Pinned by its flag or by its status.
    pub fn pinned() -> Condition {
        Condition::Any(vec![
            Condition::Flag(field::PINNED),
            Condition::Is(field::STATUS, super::vocabulary::PINNED.into()),
        ])
    }

    pub fn before(field: Field<Date>, time: Time) -> Condition {
        Condition::Within(field, Time(i64::MIN)..=time.plus(-1))
    }

    /// At that time or later.
    pub fn since(field: Field<Date>, time: Time) -> Condition {
        Condition::Within(field, time..=Time::NEVER)
    }

    pub fn negated(self) -> Condition {
        Condition::Not(Box::new(self))
    }

    /// Offers `visit` each comparison in the condition, to read or to replace.
    pub fn visit(&mut self, visit: &mut dyn FnMut(&mut Condition) -> Result<()>) -> Result<()> {
        match self {
            Condition::Not(inner) => inner.visit(visit),
            Condition::All(parts) | Condition::Any(parts) => {
                parts.iter_mut().try_for_each(|part| part.visit(visit))
            }
            comparison => visit(comparison),
        }
    }

    pub fn holds(&self, bead: &Bead, around: &dyn Surroundings) -> Result<bool> {
        let text = |field: &Field<Text>| match *field {
            field::STATUS => bead.status(),
            field::ISSUE_TYPE => bead.issue_type(),
            _ => bead.get(*field),
        };
        Ok(match self {
            Condition::Is(field, value) => text(field).trim() == value,
            Condition::Contains(field, part) => text(field).to_lowercase().contains(part),
            Condition::StartsWith(field, start) => text(field).starts_with(start),
            Condition::Within(field, range) => {
                bead.get(*field).is_some_and(|time| range.contains(&time))
            }
            Condition::Flag(field) => bead.get(*field),
            Condition::LabelLike(pattern) => bead.labels().any(|label| pattern.is_match(label)),
            Condition::Priority(range) => range.contains(&bead.priority()),
            Condition::Label(wanted) => bead.labels().any(|label| label == wanted),
            Condition::Unlabelled => bead.labels().next().is_none(),
            Condition::Metadata(name, wanted) => match (bead.metadata(name), wanted) {
                (Some(Value::String(value)), Some(wanted)) => value == wanted,
                (Some(value), Some(wanted)) => {
                    serde_json::from_str(wanted).is_ok_and(|wanted: Value| *value == wanted)
                }
                (found, _) => found.is_some(),
            },
            Condition::Among(keys) => keys.contains(&bead.key),
            Condition::StatusLike(status) => bead.status_meaning() == *status,
            Condition::Live => bead.is_live(),
            Condition::Role(role) => {
                bead.role().trim().to_lowercase() == role.trim().to_lowercase()
            }
            Condition::Ready => around.is_ready(bead)?,
            Condition::Blocked => around.is_blocked(bead)?,
            Condition::Parent(wanted) => around
                .parent_ids(bead)?
                .iter()
                .any(|id| wanted.as_ref().is_none_or(|wanted| wanted == id)),
            Condition::Not(inner) => !inner.holds(bead, around)?,
            Condition::All(parts) => parts.iter().try_fold(true, |all, part| {
                anyhow::Ok(all && part.holds(bead, around)?)
            })?,
            Condition::Any(parts) => parts.iter().try_fold(false, |any, part| {
                anyhow::Ok(any || part.holds(bead, around)?)
            })?,
        })
    }

    /// Compiles a regular expression that a user typed.
    pub fn regex(pattern: &str) -> Result<Regex> {
        Regex::new(pattern).map_err(|error| {
            Code::InvalidInput.error(
                format!("invalid pattern {pattern:?}: {error}"),
                "Correct the regular expression.",
            )
        })
    }

    /// Compiles a glob, in which `*` is any text and `?` any one character.
    pub fn glob(pattern: &str) -> Result<Regex> {
        Condition::regex(&format!(
            "(?s)^{}$",
            regex_lite::escape(pattern)
                .replace(r"\*", ".*")
                .replace(r"\?", ".")
        ))
    }
}
