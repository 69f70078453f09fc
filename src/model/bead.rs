//! A work item, as a typed view of its record.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::FirstSight;
use super::field::{self, Assignment, Field, FieldType, Fits, LONG_TEXT};
use super::vocabulary::{self, DEFERRED, FAILED, IN_PROGRESS, OPEN};
use super::{BeadFlags, Categories, Category, Claim, Key, Life, Object, Record, Time};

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
    pub(super) record: Record,
    categories: Categories,
    first_sight: Option<FirstSight>,
}
impl Bead {
    /// A bead that knows no custom status yet; see [`Bead::with_categories`].
    pub fn from_record(key: Key, private: bool, record: Record) -> Bead {
        Bead {
            key,
            private,
            record,
            categories: Categories::default(),
            first_sight: None,
        }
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
                let category = Category::parse(self.get(field::PEER_CATEGORY));
                Categories::new(category.map(|category| (self.status().to_owned(), category)))
            }
        };
        self
    }

    /// Tells the bead when this clone first saw a lease on it whose date cannot be right.
    pub fn with_first_sight(mut self, stored: Option<&[u8]>) -> Bead {
        self.first_sight = stored.and_then(FirstSight::parse);
        self
    }

    /// Reads a stored record, refusing one whose main fields are unusable.
    pub fn parse(key: Key, private: bool, bytes: &[u8]) -> Result<Bead> {
        let record = Record::parse(bytes)?;
        ensure!(!record.text("id").is_empty(), "it has no id");
        for field in ["title", "status", "issue_type", "assignee"]
            .into_iter()
            .chain(LONG_TEXT.map(|field| field.name))
        {
            ensure!(
                record.get(field).is_none_or(Value::is_string),
                "its {field} is not text"
            );
        }
        ensure!(
            record.get("priority").is_none_or(Value::is_i64),
            "its priority is not a whole number"
        );
        Ok(Bead::from_record(key, private, record))
    }

    /// The copy that counts, of a bead that is in both stores. One that is present beats one that
    /// is removed. Of two that are present, the private one counts, unless it is only a copy of a
    /// peer's.
    pub fn prevailing(copies: impl IntoIterator<Item = Bead>) -> Option<Bead> {
        copies
            .into_iter()
            .max_by_key(|bead| match (bead.record.is_removed(), bead.private) {
                (true, false) => 0,
                (true, true) => 1,
                (false, true) if bead.peer().is_some() => 2,
                (false, false) => 3,
                (false, true) => 4,
            })
    }

    /// The stored form, for code that treats all cells alike.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// The same, for `jsonl`, whose lines may hold any field.
    pub fn record_mut(&mut self) -> &mut Record {
        &mut self.record
    }

    pub fn into_record(self) -> Record {
        self.record
    }

    pub fn get<T: FieldType>(&self, field: Field<T>) -> T::Read<'_> {
        self.record.read(field)
    }

    pub fn has<T>(&self, field: Field<T>) -> bool {
        self.record.get(field.name).is_some()
    }

    /// Changes a field and stamps its cell. None, false and empty text remove it. Returns whether
    /// that changed anything.
    pub fn set<T>(&mut self, field: Field<T>, value: impl Fits<T>, now: Time) -> bool {
        self.record.write(field, value, now)
    }

    /// [`Bead::set`] for a field of any type.
    pub fn assign(&mut self, assignment: &Assignment, now: Time) -> bool {
        self.record
            .put(assignment.name, assignment.value.clone(), now)
    }

    pub fn clear<T>(&mut self, field: Field<T>, now: Time) -> bool {
        self.record.clear(field.name, now)
    }

    /// Gives a field of a new bead its first value.
    pub fn init<T>(&mut self, field: Field<T>, value: impl Fits<T>) {
        self.record.init(field.name, value);
    }

    /// Makes the present values the ones that the bead was made with.
    pub fn forget_edits(&mut self) {
        self.record.forget_edits();
    }

    pub fn id(&self) -> &str {
        self.get(field::ID)
    }

    pub fn title(&self) -> &str {
        self.get(field::TITLE)
    }

    pub fn status(&self) -> &str {
        Some(self.get(field::STATUS))
            .filter(|status| !status.is_empty())
            .unwrap_or(OPEN)
    }

    /// The built-in status that its own stands for; see [`Categories::meaning`].
    pub fn status_meaning(&self) -> &str {
        self.categories.meaning(self.status())
    }

    /// Orders beads that were made at the same moment: as their plan had them, or else `.9` before
    /// `.10`.
    pub fn position(&self) -> i64 {
        let by_id = || {
            if super::ids::depth(self.id()) > 0 {
                self.id().len() as i64
            } else {
                0
            }
        };
        self.get(field::PLAN_POSITION).unwrap_or_else(by_id)
    }

    pub fn issue_type(&self) -> &str {
        Some(self.get(field::ISSUE_TYPE))
            .filter(|kind| !kind.is_empty())
            .unwrap_or("task")
    }

    pub fn priority(&self) -> i64 {
        self.get(field::PRIORITY).unwrap_or_default()
    }

    pub fn assignee(&self) -> &str {
        self.get(field::ASSIGNEE)
    }

    /// The kind of agent that it needs.
    pub fn role(&self) -> &str {
        self.get(field::ROLE)
    }

    /// Each long text that it has, after its heading.
    pub fn texts(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let headings = ["Description", "Design", "Acceptance criteria", "Notes"].into_iter();
        headings
            .zip(LONG_TEXT.map(|field| self.get(field)))
            .filter(|(_, text)| !text.is_empty())
    }

    pub fn created(&self) -> Time {
        self.get(field::CREATED_AT).unwrap_or(self.record.made)
    }

    pub fn updated(&self) -> Time {
        self.get(field::UPDATED_AT).unwrap_or(self.record.made)
    }

    /// When a finished bead finished.
    pub fn closed(&self) -> Time {
        self.get(field::CLOSED_AT).unwrap_or(self.updated())
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.record.labels()
    }

    pub fn set_label(&mut self, label: &str, present: bool, now: Time) -> bool {
        self.record
            .set_flag(&super::record::label_cell(label), present, now)
    }

    pub fn metadata(&self, name: &str) -> Option<&Value> {
        self.record.get(&format!("metadata:{name}"))
    }

    pub fn all_metadata(&self) -> Object {
        self.record
            .family("metadata:")
            .map(|(name, value)| (name.into(), value.clone()))
            .collect()
    }

    /// Sets one key of the metadata, or with no value removes it.
    pub fn set_metadata(&mut self, name: &str, value: Option<Value>, now: Time) {
        self.record.put(&format!("metadata:{name}"), value, now);
    }

    /// Records that a commit's `Closes:` line has been obeyed. Returns false if it had been
    /// already.
    pub fn mark_trailer(&mut self, commit_identity: &str, now: Time) -> bool {
        self.record
            .set_flag(&format!("trailer:{commit_identity}"), true, now)
    }

    pub fn has_trailer_mark(&self, identity: &str) -> bool {
        self.record.flag(&format!("trailer:{identity}"))
    }

    /// A name for its log, worktree and branch: its id if that is plain, else its key.
    pub fn file_name(&self) -> String {
        let id = self.id();
        let is_plain = id.split('.').all(|part| {
            !part.is_empty()
                && part != "lock"
                && part
                    .chars()
                    .all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter))
        });
        if is_plain && id.len() < 100 {
            id.to_owned()
        } else {
            self.key.to_string()
        }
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

    /// Whether it is hidden from every command, by a deletion or by pruning.
    pub fn is_deleted(&self) -> bool {
        self.record.is_removed() || self.is_pruned()
    }

    /// Whether it is hidden only to keep the tracker small. What became of its work still counts.
    pub fn is_pruned(&self) -> bool {
        self.is_stub()
            || (self
                .get(field::PRUNED_CLOSE)
                .is_some_and(|pruned| pruned == self.closed())
                && self.is_finished()
                && !self.record.is_removed())
    }

    pub fn is_stub(&self) -> bool {
        self.get(field::PRUNED)
    }

    /// Takes back a deletion.
    pub fn revive(&mut self, now: Time) {
        self.record.revive(now);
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
        self.status() == FAILED
            || (!self.is_live() && vocabulary::reports_failure(self.get(field::CLOSE_REASON)))
    }

    /// The peer whose bead this is a read-only copy of.
    pub fn peer(&self) -> Option<&str> {
        Some(self.get(field::PEER_NAME)).filter(|name| self.private && !name.is_empty())
    }

    /// Whether no other clone can see it.
    pub fn is_secret(&self) -> bool {
        self.private && self.peer().is_none()
    }

    /// Whether its fields ask for the private store.
    pub fn wants_privacy(&self) -> bool {
        self.get(field::EPHEMERAL) || self.get(field::NO_HISTORY)
    }

    pub fn flags(&self) -> BeadFlags {
        let kind = self.issue_type();
        let bits = [
            (BeadFlags::TEMPLATE, self.get(field::IS_TEMPLATE)),
            (BeadFlags::GATE, kind == "gate"),
            (
                BeadFlags::INFRASTRUCTURE,
                vocabulary::INFRASTRUCTURE.contains(&kind),
            ),
            (BeadFlags::NOT_WORK, vocabulary::NOT_WORK.contains(&kind)),
            (BeadFlags::WISP, self.get(field::EPHEMERAL)),
            (BeadFlags::PINNED, self.get(field::PINNED)),
            (BeadFlags::PEER, self.peer().is_some()),
        ];
        bits.into_iter()
            .filter_map(|(flag, on)| on.then_some(flag))
            .collect()
    }

    /// When the bead's own deferral ends: zero without one, never for one with no date.
    pub fn deferred_until(&self) -> Time {
        match self.get(field::DEFER_UNTIL) {
            Some(until) => until.max(Time::ZERO),
            None if self.status_meaning() == DEFERRED => Time::NEVER,
            None => Time::ZERO,
        }
    }

    /// The latest claim, even one that has ended.
    pub fn last_claim(&self) -> Option<Claim> {
        Claim::of(&self.record)
    }

    pub fn set_claim(&mut self, claim: &Claim, now: Time) {
        claim.store(&mut self.record, now);
    }

    /// The claim in force, whether or not its lease has run out.
    pub fn claim(&self) -> Option<Claim> {
        let claim = Claim::of(&self.record)
            .filter(|claim| !claim.released && self.status() == IN_PROGRESS)?;
        let counts_from = self
            .first_sight
            .as_ref()
            .and_then(|sight| sight.of_lease(&claim));
        Some(Claim {
            counts_from,
            ..claim
        })
    }

    /// The time from which `ready` may list the bead, going by its status and lease alone.
    pub fn offered_from(&self) -> Time {
        match self.status_meaning() {
            OPEN | DEFERRED => Time::ZERO,
            _ => self
                .claim()
                .and_then(|claim| claim.expires())
                .unwrap_or(Time::NEVER),
        }
    }

    /// Changes the status, and the fields that must agree with it.
    pub fn set_status(&mut self, status: &str, now: Time) {
        if status == self.status() {
            return;
        }
        let was_finished = self.is_finished();
        self.clear(field::WHEN_MERGED, now);
        self.clear(field::WHEN_LANDED, now);
        self.clear(field::AWAITS_ANSWER, now);
        self.clear(field::PRUNED_CLOSE, now);
        if self.status_meaning() == DEFERRED
            && Life::of(self.categories.meaning(status)) == Life::Live
        {
            self.record.clear("defer_until", now);
        }
        self.record.set("status", status, now);
        if self.is_finished() {
            if !was_finished {
                self.record.set("closed_at", now, now);
                self.record.clear("close_reason", now);
            } else if self.record.get("closed_at").is_none() {
                // An imported `done` need not say when.
                self.record.set("closed_at", now, now);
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
            Claim {
                released: true,
                ..claim
            }
            .store(&mut self.record, now);
        }
    }

    /// bd's `Bead` shape: the scalar fields, with labels and metadata.
    pub fn to_json(&self) -> Object {
        let mut json = Object::with_capacity(24);
        let hidden: &[&str] = if self.claim().is_some() {
            &[]
        } else {
            &["claim"]
        };
        self.record.publish(ORDER, hidden, &mut json);
        // Clients insist on these, whatever the stored record lacks.
        json.entry("title").or_insert_with(|| "".into());
        json.entry("status").or_insert_with(|| self.status().into());
        json.entry("priority")
            .or_insert_with(|| self.priority().into());
        json.entry("issue_type")
            .or_insert_with(|| self.issue_type().into());
        json.entry("created_at")
            .or_insert_with(|| self.created().into());
        json.entry("updated_at")
            .or_insert_with(|| self.updated().into());
        json.extend(self.peer().map(|name| ("peer".into(), name.into())));
        let metadata = self.all_metadata();
        if !metadata.is_empty() {
            json.insert("metadata".into(), metadata.into());
        }
        let lists = [
            ("labels", self.labels().collect::<Vec<_>>()),
            ("former_ids", self.former_ids().collect()),
        ];
        json.extend(
            lists
                .into_iter()
                .filter(|(_, list)| !list.is_empty())
                .map(|(name, list)| (name.into(), list.into())),
        );
        json
    }
}

impl serde::Serialize for Bead {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}
