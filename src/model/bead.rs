//! A work item, as a typed view of its record.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::vocabulary::{self, DEFERRED, FAILED, IN_PROGRESS, OPEN};
use super::{Categories, Category, Claim, Key, Life, Object, Record, Time};

/// The fields that hold prose, and so merge line by line.
pub const LONG_TEXT: &[&str] = &["description", "design", "acceptance_criteria", "notes"];

/// The order in which JSON shows the usual fields.
const ORDER: &[&str] = &[
    "id",
    "title",
    "description",
    "design",
    "acceptance_criteria",
    "notes",
    "status",
    "priority",
    "issue_type",
    "assignee",
    "owner",
    "estimated_minutes",
    "created_at",
    "created_by",
    "updated_at",
    "started_at",
    "closed_at",
    "close_reason",
    "due_at",
    "defer_until",
    "external_ref",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Bead {
    pub key: Key,
    /// Whether it lives in the private store, which no remote sees.
    pub private: bool,
    pub record: Record,
    categories: Categories,
}

/// What sets a bead apart from ordinary work, as bits. Lists and `ready` hide beads by these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Traits(pub u8);

impl Traits {
    pub const TEMPLATE: u8 = 1;
    pub const GATE: u8 = 2;
    pub const INFRASTRUCTURE: u8 = 4;
    pub const NOT_WORK: u8 = 8;
    pub const WISP: u8 = 16;
    pub const PINNED: u8 = 32;
    pub const PEER: u8 = 64;

    pub fn any(self, bits: u8) -> bool {
        self.0 & bits != 0
    }
}

impl Bead {
    /// The field that marks the private copy of a peer's bead, and names the peer.
    pub const PEER: &str = "peer:name";

    /// The field of a peer's bead that says which category the peer gives its custom status.
    pub const PEER_CATEGORY: &str = "peer:category";
    /// The field that keeps the order of the beads that one plan made.
    pub const PLAN_POSITION: &str = "plan:position";

    /// A bead that knows no custom status yet; see [`Bead::with_categories`].
    pub fn from_record(key: Key, private: bool, record: Record) -> Bead {
        Bead { key, private, record, categories: Categories::default() }
    }

    /// What a listing shows for the target of an edge that is no bead here. It is never stored.
    pub fn stand_in(key: Key, id: &str, made: Time) -> Bead {
        let mut record = Record::new(made);
        record.init("id", id);
        record.init("title", "(outside this tracker)");
        record.init("status", "unknown");
        record.init("priority", 2);
        Bead::from_record(key, false, record)
    }

    /// Tells the bead what the tracker's custom statuses mean. A peer's bead goes by the peer's.
    pub fn with_categories(mut self, categories: &Categories) -> Bead {
        self.categories = match self.peer() {
            None => categories.clone(),
            Some(_) => {
                let category = Category::parse(self.record.text(Bead::PEER_CATEGORY));
                Categories::new(category.map(|category| (self.status().to_owned(), category)))
            }
        };
        self
    }

    /// Reads a stored record, refusing one whose main fields are unusable.
    pub fn parse(key: Key, private: bool, bytes: &[u8]) -> Result<Bead> {
        let record = Record::parse(bytes)?;
        ensure!(!record.text("id").is_empty(), "it has no id");
        for field in ["title", "status", "issue_type", "assignee"].iter().chain(LONG_TEXT) {
            ensure!(record.get(field).is_none_or(Value::is_string), "its {field} is not text");
        }
        ensure!(record.get("priority").is_none_or(Value::is_i64), "its priority is not a whole number");
        Ok(Bead::from_record(key, private, record))
    }

    /// The copy that counts. A bead is in both stores after a move, or a crash during one.
    pub fn prevailing(copies: impl IntoIterator<Item = Bead>) -> Option<Bead> {
        copies.into_iter().min_by_key(|bead| (bead.is_deleted(), bead.is_deleted() != bead.private))
    }

    pub fn id(&self) -> &str {
        self.record.text("id")
    }

    pub fn title(&self) -> &str {
        self.record.text("title")
    }

    pub fn status(&self) -> &str {
        Some(self.record.text("status")).filter(|status| !status.is_empty()).unwrap_or(OPEN)
    }

    /// The built-in status that its own stands for; see [`Categories::meaning`].
    pub fn status_meaning(&self) -> &str {
        self.categories.meaning(self.status())
    }

    /// The category of its status, if that is a custom one.
    pub fn custom_category(&self) -> Option<Category> {
        self.categories.of(self.status())
    }

    /// Orders beads that were made at the same moment: as their plan had them, or else `.9` before `.10`.
    pub fn position(&self) -> i64 {
        let by_id = || if super::ids::depth(self.id()) > 0 { self.id().len() as i64 } else { 0 };
        self.record.get(Bead::PLAN_POSITION).and_then(Value::as_i64).unwrap_or_else(by_id)
    }

    pub fn issue_type(&self) -> &str {
        Some(self.record.text("issue_type")).filter(|kind| !kind.is_empty()).unwrap_or("task")
    }

    pub fn priority(&self) -> i64 {
        self.record.get("priority").and_then(Value::as_i64).unwrap_or_default()
    }

    pub fn assignee(&self) -> &str {
        self.record.text("assignee")
    }

    /// The kind of agent that it needs.
    pub fn role(&self) -> &str {
        self.record.text("role")
    }

    /// Each long text that it has, after its heading.
    pub fn texts(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let headings = ["Description", "Design", "Acceptance criteria", "Notes"].into_iter();
        headings.zip(LONG_TEXT.iter().map(|field| self.record.text(field))).filter(|(_, text)| !text.is_empty())
    }

    pub fn created(&self) -> Time {
        self.record.time("created_at").unwrap_or(self.record.made)
    }

    pub fn updated(&self) -> Time {
        self.record.time("updated_at").unwrap_or(self.record.made)
    }

    /// When a finished bead finished.
    pub fn closed(&self) -> Time {
        self.record.time("closed_at").unwrap_or(self.updated())
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.record.family("label:").map(|(label, _)| label)
    }

    pub fn set_label(&mut self, label: &str, present: bool, now: Time) -> bool {
        self.record.set_flag(&format!("label:{label}"), present, now)
    }

    pub fn metadata(&self, name: &str) -> Option<&Value> {
        self.record.get(&format!("metadata:{name}"))
    }

    pub fn former_ids(&self) -> impl Iterator<Item = &str> {
        self.record.family("former:").map(|(id, _)| id)
    }

    /// Gives the bead a new id. The old one still finds it, and is never issued again.
    pub fn rename(&mut self, id: &str, now: Time) {
        if id != self.id() {
            self.record.set(&format!("former:{}", self.id()), true, now);
            self.record.set("id", id, now);
        }
    }

    pub fn is_deleted(&self) -> bool {
        self.record.is_removed()
    }

    pub fn life(&self) -> Life {
        Life::of(self.status_meaning())
    }

    pub fn is_live(&self) -> bool {
        self.life() == Life::Live
    }

    pub fn is_finished(&self) -> bool {
        self.life() == Life::Finished
    }

    pub fn has_failed(&self) -> bool {
        self.status() == FAILED || (!self.is_live() && vocabulary::reports_failure(self.record.text("close_reason")))
    }

    /// The peer whose bead this is a read-only copy of.
    pub fn peer(&self) -> Option<&str> {
        Some(self.record.text(Bead::PEER)).filter(|name| self.private && !name.is_empty())
    }

    /// Whether no other clone can see it.
    pub fn is_secret(&self) -> bool {
        self.private && self.peer().is_none()
    }

    /// Whether its fields ask for the private store.
    pub fn wants_privacy(&self) -> bool {
        self.record.flag("ephemeral") || self.record.flag("no_history")
    }

    pub fn traits(&self) -> Traits {
        let kind = self.issue_type();
        let bits = [
            (Traits::TEMPLATE, self.record.flag("is_template")),
            (Traits::GATE, kind == "gate"),
            (Traits::INFRASTRUCTURE, vocabulary::INFRASTRUCTURE.contains(&kind)),
            (Traits::NOT_WORK, vocabulary::NOT_WORK.contains(&kind)),
            (Traits::WISP, self.record.flag("ephemeral")),
            (Traits::PINNED, self.record.flag("pinned")),
            (Traits::PEER, self.peer().is_some()),
        ];
        Traits(bits.iter().filter(|(_, on)| *on).map(|(bit, _)| bit).sum())
    }

    /// When the bead's own deferral ends: zero without one, never for one with no date.
    pub fn deferred_until(&self) -> Time {
        match self.record.time("defer_until") {
            Some(until) => until.max(Time::ZERO),
            None if self.status_meaning() == DEFERRED => Time::NEVER,
            None => Time::ZERO,
        }
    }

    /// The claim in force, whether or not its lease has run out.
    pub fn claim(&self) -> Option<Claim> {
        Claim::of(&self.record).filter(|claim| !claim.released && self.status() == IN_PROGRESS)
    }

    /// From when its status lets the bead be offered, the graph aside.
    pub fn offered_from(&self) -> Time {
        match self.status_meaning() {
            OPEN | DEFERRED => Time::ZERO,
            _ => self.claim().and_then(|claim| claim.expires()).unwrap_or(Time::NEVER),
        }
    }

    /// Changes the status, and the fields that must agree with it.
    pub fn set_status(&mut self, status: &str, now: Time) {
        if status == self.status() {
            return;
        }
        let was_finished = self.is_finished();
        self.record.clear(super::Landing::FIELD, now);
        if self.status_meaning() == DEFERRED && Life::of(self.categories.meaning(status)) == Life::Live {
            self.record.clear("defer_until", now);
        }
        self.record.set("status", status, now);
        if self.is_finished() {
            if !was_finished {
                self.record.set("closed_at", now, now);
                self.record.clear("close_reason", now);
            }
            return;
        }
        for field in ["closed_at", "close_reason", "closed_by_session"] {
            self.record.clear(field, now);
        }
        self.release_claim(now);
        if status == IN_PROGRESS && self.record.get("started_at").is_none() {
            self.record.set("started_at", now, now);
        }
    }

    pub fn set_assignee(&mut self, name: &str, now: Time) {
        if self.record.set_text("assignee", name, now) {
            self.release_claim(now);
        }
    }

    fn release_claim(&mut self, now: Time) {
        if let Some(claim) = Claim::of(&self.record) {
            Claim { released: true, ..claim }.store(&mut self.record, now);
        }
    }

    /// bd's `Bead` shape: the scalar fields, with labels and metadata.
    pub fn to_json(&self) -> Object {
        let mut json = Object::new();
        let hidden: &[&str] = if self.claim().is_some() { &[] } else { &["claim"] };
        self.record.publish(ORDER, hidden, &mut json);
        // Clients insist on these, whatever the stored record lacks.
        json.entry("title").or_insert_with(|| "".into());
        json.entry("status").or_insert_with(|| self.status().into());
        json.entry("priority").or_insert_with(|| self.priority().into());
        json.entry("issue_type").or_insert_with(|| self.issue_type().into());
        json.entry("created_at").or_insert_with(|| self.created().into());
        json.entry("updated_at").or_insert_with(|| self.updated().into());
        json.extend(self.peer().map(|name| ("peer".into(), name.into())));
        let metadata: Object =
            self.record.family("metadata:").map(|(name, value)| (name.into(), value.clone())).collect();
        if !metadata.is_empty() {
            json.insert("metadata".into(), metadata.into());
        }
        let lists = [("labels", self.labels().collect::<Vec<_>>()), ("former_ids", self.former_ids().collect())];
        json.extend(
            lists.into_iter().filter(|(_, list)| !list.is_empty()).map(|(name, list)| (name.into(), list.into())),
        );
        json
    }
}

impl serde::Serialize for Bead {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}
