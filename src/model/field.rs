//! The known fields, each declared once with its type. A record keeps any others as they came.

use std::marker::PhantomData;

use serde_json::Value;

use super::Time;

/// The name of a field, and the type `T` of its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field<T> {
    pub name: &'static str,
    kind: PhantomData<T>,
}

// A bead.
pub const ID: Field<Text> = Field::new("id");
pub const TITLE: Field<Text> = Field::new("title");
pub const DESCRIPTION: Field<Text> = Field::new("description");
pub const DESIGN: Field<Text> = Field::new("design");
pub const ACCEPTANCE_CRITERIA: Field<Text> = Field::new("acceptance_criteria");
pub const NOTES: Field<Text> = Field::new("notes");
pub const STATUS: Field<Text> = Field::new("status");
pub const PRIORITY: Field<Number> = Field::new("priority");
pub const ISSUE_TYPE: Field<Text> = Field::new("issue_type");
pub const ASSIGNEE: Field<Text> = Field::new("assignee");
pub const OWNER: Field<Text> = Field::new("owner");
/// The kind of agent that it needs.
pub const ROLE: Field<Text> = Field::new("role");
pub const ESTIMATED_MINUTES: Field<Number> = Field::new("estimated_minutes");
pub const EXTERNAL_REF: Field<Text> = Field::new("external_ref");
pub const SPEC_ID: Field<Text> = Field::new("spec_id");
/// Metadata that is not an object. Each key of an object is a field of its own.
pub const METADATA: Field<Json> = Field::new("metadata");
pub const PINNED: Field<Flag> = Field::new("pinned");

// Its life.
pub const CREATED_AT: Field<Date> = Field::new("created_at");
pub const CREATED_BY: Field<Text> = Field::new("created_by");
pub const UPDATED_AT: Field<Date> = Field::new("updated_at");
pub const STARTED_AT: Field<Date> = Field::new("started_at");
pub const DUE_AT: Field<Date> = Field::new("due_at");
pub const DEFER_UNTIL: Field<Date> = Field::new("defer_until");
/// A [`Claim`](super::Claim).
pub const CLAIM: Field<Json> = Field::new("claim");
/// A [`Landing`](super::Landing).
pub const WHEN_MERGED: Field<Json> = Field::new("when_merged");
pub const CLOSED_AT: Field<Date> = Field::new("closed_at");
pub const CLOSE_REASON: Field<Text> = Field::new("close_reason");
pub const CLOSED_BY_SESSION: Field<Text> = Field::new("closed_by_session");
/// Any record may have it. The record is deleted, but kept so that a merge can tell that from its
/// absence.
pub const TOMBSTONE: Field<Flag> = Field::new("tombstone");
pub const DELETED_AT: Field<Date> = Field::new("deleted_at");
pub const DELETED_BY: Field<Text> = Field::new("deleted_by");
pub const DELETE_REASON: Field<Text> = Field::new("delete_reason");
/// The time of the close that was pruned. The bead is hidden while that is still its close.
pub const PRUNED_CLOSE: Field<Date> = Field::new("pruned_close");
/// The bead is a stub, and its text is gone.
pub const PRUNED: Field<Flag> = Field::new("pruned");
pub const COMPACTION_LEVEL: Field<Number> = Field::new("compaction_level");
pub const COMPACTED_AT: Field<Date> = Field::new("compacted_at");
pub const COMPACTED_AT_COMMIT: Field<Text> = Field::new("compacted_at_commit");
pub const ORIGINAL_SIZE: Field<Number> = Field::new("original_size");

// The runner.
/// A worker's request that its code be landed: a [`Submitted`](super::Submitted).
pub const WHEN_LANDED: Field<Json> = Field::new("when_landed");
/// Its status is `blocked` until its questions are answered.
pub const AWAITS_ANSWER: Field<Flag> = Field::new("awaits_answer");

// Workflows and gates.
/// It is a wisp, and private.
pub const EPHEMERAL: Field<Flag> = Field::new("ephemeral");
/// It is private, but no wisp.
pub const NO_HISTORY: Field<Flag> = Field::new("no_history");
pub const IS_TEMPLATE: Field<Flag> = Field::new("is_template");
/// On a template's root, its formula as JSON, conditions and all.
pub const FORMULA: Field<Text> = Field::new("formula");
pub const SOURCE_FORMULA: Field<Text> = Field::new("source_formula");
pub const MOL_TYPE: Field<Text> = Field::new("mol_type");
pub const WISP_TYPE: Field<Text> = Field::new("wisp_type");
pub const BONDED_FROM: Field<Json> = Field::new("bonded_from");
/// Its place among the beads that one plan made.
pub const PLAN_POSITION: Field<Number> = Field::new("plan:position");
pub const AWAIT_TYPE: Field<Text> = Field::new("await_type");
pub const AWAIT_ID: Field<Text> = Field::new("await_id");
pub const AWAIT_BRANCH: Field<Text> = Field::new("await_branch");
/// In nanoseconds, as in bd.
pub const TIMEOUT: Field<Number> = Field::new("timeout");
pub const WAITERS: Field<Json> = Field::new("waiters");

// Intake.
/// Where a signal came from, and its [`Triage`](super::Triage).
pub const INTAKE: Field<Json> = Field::new("intake");
pub const ACCEPTED_BY: Field<Text> = Field::new("intake_accepted_by");

// Events and messages.
pub const EVENT_KIND: Field<Text> = Field::new("event_kind");
pub const EVENT_ACTOR: Field<Text> = Field::new("actor");
pub const EVENT_TARGET: Field<Text> = Field::new("target");
pub const EVENT_PAYLOAD: Field<Text> = Field::new("payload");
pub const SENDER: Field<Text> = Field::new("sender");

// The private copy of a peer's bead.
pub const PEER_NAME: Field<Text> = Field::new("peer:name");
/// The category that the peer gives its custom status.
pub const PEER_CATEGORY: Field<Text> = Field::new("peer:category");

// Other records.
pub const EDGE_TYPE: Field<Text> = Field::new("type");
pub const EDGE_TARGET_ID: Field<Text> = Field::new("depends_on_id");
pub const COMMENT_TEXT: Field<Text> = Field::new("text");
pub const EXPIRES_AT: Field<Date> = Field::new("expires_at");
pub const MEMORY_KEY: Field<Text> = Field::new("key");

/// The fields that hold prose, and so merge line by line.
pub const LONG_TEXT: [Field<Text>; 4] = [DESCRIPTION, DESIGN, ACCEPTANCE_CRITERIA, NOTES];

pub fn is_long_text(name: &str) -> bool {
    LONG_TEXT.iter().any(|field| field.name == name)
}

impl<T> Field<T> {
    pub const fn new(name: &'static str) -> Field<T> {
        Field {
            name,
            kind: PhantomData,
        }
    }

    /// A new value for this field. None, false and empty text remove it.
    pub fn to(self, value: impl Fits<T>) -> Assignment {
        let value = Some(value.into())
            .filter(|value: &Value| !value.is_null() && *value != false && *value != "");
        Assignment {
            name: self.name,
            value,
        }
    }
}

/// A field of any type, and what it is to hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub name: &'static str,
    pub value: Option<Value>,
}

impl Assignment {
    pub fn text(&self) -> &str {
        Text::read(self.value.as_ref())
    }
}

/// A type of field. A value that is absent, or of another type, reads as empty.
pub trait FieldType: Copy {
    type Read<'a>;

    fn read(value: Option<&Value>) -> Self::Read<'_>;
}

/// A Rust value that a field of type `T` can hold.
pub trait Fits<T>: Into<Value> {}

impl<T, V: Fits<T>> Fits<T> for Option<V> {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Text {}

impl FieldType for Text {
    type Read<'a> = &'a str;

    fn read(value: Option<&Value>) -> &str {
        value.and_then(Value::as_str).unwrap_or_default()
    }
}

impl Fits<Text> for &str {}
impl Fits<Text> for String {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {}

impl FieldType for Flag {
    type Read<'a> = bool;

    fn read(value: Option<&Value>) -> bool {
        value.and_then(Value::as_bool).unwrap_or_default()
    }
}

impl Fits<Flag> for bool {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {}

impl FieldType for Number {
    type Read<'a> = Option<i64>;

    fn read(value: Option<&Value>) -> Option<i64> {
        value?.as_i64()
    }
}

impl Fits<Number> for i64 {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Date {}

impl FieldType for Date {
    type Read<'a> = Option<Time>;

    fn read(value: Option<&Value>) -> Option<Time> {
        Time::parse(value?.as_str()?)
    }
}

impl Fits<Date> for Time {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Json {}

impl FieldType for Json {
    type Read<'a> = Option<&'a Value>;

    fn read(value: Option<&Value>) -> Option<&Value> {
        value
    }
}

impl Fits<Json> for Value {}
impl Fits<Json> for Vec<Value> {}
