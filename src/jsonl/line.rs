//! One line of bd's JSONL, in any of its dialects, read into records.

use anyhow::Result;
use serde_json::Value;

use crate::model::record::{self, TOMBSTONE};
use crate::model::vocabulary::{self, OPEN};
use crate::model::{
    Code, Comment, Edge, Hint, Key, Memory, Object, Record, Time, dates, excerpt, ids, limits,
    read_switch,
};

const TEXTS: &[&str] = &[
    "title",
    "description",
    "design",
    "acceptance_criteria",
    "notes",
    "status",
    "issue_type",
    "assignee",
    "owner",
    "created_by",
    "close_reason",
    "external_ref",
    "spec_id",
];
const TIMES: &[&str] = &[
    "created_at",
    "updated_at",
    "started_at",
    "closed_at",
    "due_at",
    "defer_until",
    "deleted_at",
];
const FLAGS: &[&str] = &["ephemeral", "wisp", "no_history", "pinned", "is_template"];
const DERIVED: &[&str] = &[
    "_type",
    "dependency_count",
    "dependent_count",
    "comment_count",
    "schema_version",
    "dependents",
];
pub(super) const TOMBSTONE_STATUS: &str = "tombstone";

pub enum Line {
    Bead(Box<Incoming>),
    Memory(Memory),
    Header,
}

/// A bead as a file gives it. Its edges point at the keys that their targets' ids suggest.
pub struct Incoming {
    pub record: Record,
    /// The record's own time; none if it gives none.
    pub time: Option<Time>,
    pub edges: Vec<Edge>,
    pub comments: Vec<Comment>,
}

/// Reads lines, and collects what is odd about them.
pub struct Reader {
    /// The time for a record that has none.
    pub now: Time,
    pub warnings: Vec<String>,
}

fn invalid<T>(message: String) -> Result<T> {
    Code::InvalidInput.fail(message, Hint::CorrectOrSkipLine)
}

fn shown(value: &Value) -> String {
    excerpt(&value.to_string(), 40)
}

/// Text, or a number where text was expected.
pub fn text_of(value: &Value) -> Option<String> {
    value
        .as_str()
        .map(str::to_owned)
        .or_else(|| value.as_number().map(ToString::to_string))
}

impl Reader {
    pub fn read(&mut self, mut json: Object) -> Result<Line> {
        if json.contains_key("_schema") {
            return Ok(Line::Header);
        }
        for (name, value) in &json {
            match (name.as_str(), value) {
                ("comments" | "dependencies", _) => {}
                // Each key is stored as a field of its own.
                ("metadata", Value::Object(keys)) => {
                    for value in keys.values() {
                        limits::check_field(name, value)?;
                    }
                }
                _ => limits::check_field(name, value)?,
            }
        }
        if json.get("_type").is_some_and(|kind| kind == "memory") {
            return self.memory(json).map(Line::Memory);
        }
        // A line of the old deletions.jsonl.
        if !json.contains_key("title") && json.contains_key("ts") {
            for (old, new) in [
                ("ts", "deleted_at"),
                ("by", "deleted_by"),
                ("reason", "delete_reason"),
            ] {
                json.shift_remove(old)
                    .map(|value| json.insert(new.into(), value));
            }
            json.insert("status".into(), TOMBSTONE_STATUS.into());
        }
        self.bead(json).map(|bead| Line::Bead(Box::new(bead)))
    }

    fn memory(&mut self, mut json: Object) -> Result<Memory> {
        json.shift_remove("_type");
        if !["key", "value"]
            .iter()
            .all(|name| json.get(*name).is_some_and(Value::is_string))
            || json["key"] == ""
        {
            return invalid("a memory needs a key and a value, both text".into());
        }
        let mut memory = Memory {
            record: self.plain(json, Record::default())?,
        };
        memory.record.made = memory.updated();
        Ok(memory)
    }

    /// Adds every field of `json` to a record, with the known ones checked and spelt as we store
    /// them.
    fn plain(&mut self, json: Object, mut record: Record) -> Result<Record> {
        for (name, value) in json {
            let is = |names: &[&str]| names.contains(&name.as_str());
            let value = match value {
                Value::Null if is(TEXTS) || is(TIMES) || is(FLAGS) => continue,
                Value::String(text) if text.trim().is_empty() && (is(TIMES) || is(FLAGS)) => {
                    continue;
                }
                value if is(TIMES) => self.time(&name, value)?,
                Value::String(text) if !is(FLAGS) => text.into(),
                value if is(TEXTS) => text_of(&value)
                    .map_or_else(
                        || invalid(format!("{name} is {}, not text", shown(&value))),
                        Ok,
                    )?
                    .into(),
                value if is(FLAGS) => match value
                    .as_bool()
                    .or_else(|| read_switch(text_of(&value)?.trim()))
                {
                    Some(on) => on.into(),
                    None => {
                        return invalid(format!("{name} is {}, not true or false", shown(&value)));
                    }
                },
                value => value,
            };
            record.init(&record::escape(&name), value);
        }
        Ok(record)
    }

    fn time(&mut self, name: &str, value: Value) -> Result<Value> {
        let text = value.as_str().unwrap_or_default();
        if Time::parse(text).is_some() && text.contains('T') {
            return Ok(value);
        }
        let Some(time) = dates::absolute(text, &chrono::Utc).filter(|time| time.is_writable())
        else {
            return invalid(format!(
                "{name} is {}, not a year-first date such as 2027-01-15T10:30:00Z",
                shown(&value)
            ));
        };
        if chrono::FixedOffset::east_opt(3600).and_then(|zone| dates::absolute(text, &zone))
            != Some(time)
        {
            self.warnings
                .push("times without a zone were read as UTC".into());
        }
        Ok(time.into())
    }

    fn bead(&mut self, mut json: Object) -> Result<Incoming> {
        let Some(id) = json.shift_remove("id").as_ref().and_then(text_of) else {
            return invalid("the record has no id".into());
        };
        let id = id.trim();
        ids::check(id)?;
        self.warnings.extend(json.keys().filter_map(|name| {
            let meant = resembled_field(name).filter(|meant| !json.contains_key(*meant))?;
            Some(format!(
                "the field {name:?} is kept but means nothing; {meant} may have been meant"
            ))
        }));
        match json.get("priority") {
            Some(Value::Null) => self
                .warnings
                .push("a null priority was read as 0, the most urgent".into()),
            None if json.contains_key("title")
                && json
                    .get("status")
                    .is_none_or(|status| status != TOMBSTONE_STATUS) =>
            {
                self.warnings.push(
                    "no priority is given, which in bd's files means 0, the most urgent".into(),
                );
            }
            _ => {}
        }
        let mut take = |name: &str| json.shift_remove(name).filter(|value| !value.is_null());
        for name in DERIVED {
            drop(take(name));
        }
        let [
            key,
            labels,
            former,
            metadata,
            priority,
            edges,
            comments,
            parent,
            original_status,
        ] = [
            "key",
            "labels",
            "former_ids",
            "metadata",
            "priority",
            "dependencies",
            "comments",
            "parent",
            "original_status",
        ]
        .map(take);

        let mut record = self.plain(json, Record::default())?;
        record.init("id", id);
        record.init(
            "priority",
            priority
                .as_ref()
                .map_or(Ok(0), |priority| self.priority(priority))?,
        );
        if let Some(foreign) = key.filter(|key| key.as_str().and_then(Key::parse).is_none()) {
            self.warnings
                .push("`key` is not a git-bd key, and is kept as `source_key`".into());
            record.init("source_key", foreign);
        }
        for (family, name, values) in [
            ("label:", "label", labels),
            ("former:", "former id", former),
        ] {
            for value in names(name, values)? {
                record.init(&format!("{family}{value}"), true);
            }
        }
        match metadata {
            Some(Value::Object(entries)) => {
                for (name, value) in entries {
                    record.init(&format!("metadata:{name}"), value);
                }
            }
            other => {
                if let Some(value) = other {
                    record.init("metadata", value);
                }
            }
        }
        let time = self.settle_state(&mut record, original_status)?;

        let edges = list("dependencies", edges)?
            .into_iter()
            .map(|edge| self.edge(id, edge, record.made))
            .collect::<Result<Vec<_>>>()?;
        if parent.is_some_and(|parent| parent != "")
            && !edges.iter().any(|edge| edge.kind() == Edge::PARENT)
        {
            self.warnings.push(
                "`parent` is derived and was ignored; only a parent-child dependency sets it"
                    .into(),
            );
        }
        let comments = list("comments", comments)?
            .into_iter()
            .map(|comment| self.comment(comment, &record))
            .collect::<Result<_>>()?;
        Ok(Incoming {
            record,
            time,
            edges,
            comments,
        })
    }

    /// Fills in the status, type and times that every bead has. Returns the record's own time.
    fn settle_state(
        &mut self,
        record: &mut Record,
        original_status: Option<Value>,
    ) -> Result<Option<Time>> {
        let spelt = |value: String, default: &str| {
            if value.is_empty() {
                default.to_owned()
            } else {
                value
            }
        };
        let mut status = spelt(vocabulary::status(record.text("status")), OPEN);
        let mut time = record.time("updated_at").or(record.time("created_at"));
        let is_only_pruned =
            record.get("pruned_close").is_some() && record.get("deleted_by").is_none();
        if status == TOMBSTONE_STATUS {
            status = original_status
                .as_ref()
                .and_then(text_of)
                .unwrap_or(OPEN.into());
            if is_only_pruned {
                record.place(TOMBSTONE, &Object::new(), None);
            } else {
                record.init(TOMBSTONE, true);
                record.init("title", record.text("title").to_owned());
                time = time.max(record.time("deleted_at"));
            }
        } else if record.get("title").is_none() {
            return invalid(format!("{} has no title", record.text("id")));
        } else if let Some(value) = original_status {
            record.init("original_status", value);
        }
        if !record.is_removed() && record.text("title").trim().is_empty() {
            self.warnings.push("the title is empty".into());
        }
        let kind = spelt(vocabulary::issue_type(record.text("issue_type")), "task");
        limits::check_name("status", &status)?;
        limits::check_name("type", &kind)?;
        record.made = time.unwrap_or(self.now);
        let closed = (!record.is_removed() && status == vocabulary::CLOSED).then_some("closed_at");
        for field in ["created_at", "updated_at"].into_iter().chain(closed) {
            if record.get(field).is_none() {
                record.init(field, record.made);
            }
        }
        if record.flag("wisp") {
            record.init("ephemeral", true);
        }
        record.clear("wisp", record.made);
        record.init("status", status);
        record.init("issue_type", kind);
        record.forget_edits();
        Ok(time)
    }

    fn priority(&mut self, value: &Value) -> Result<i64> {
        let whole = value.as_i64().or(value
            .as_f64()
            .filter(|number| number.fract() == 0.0 && number.abs() < 1e9)
            .map(|number| number as i64));
        match whole.or_else(|| vocabulary::priority(value.as_str()?).ok()) {
            Some(priority) => {
                if !(0..=4).contains(&priority) {
                    self.warnings
                        .push("a priority outside 0-4 was kept as it is".into());
                }
                Ok(priority)
            }
            None => invalid(format!("priority is {}, not 0-4 or P0-P4", shown(value))),
        }
    }

    fn edge(&mut self, from: &str, value: Value, made: Time) -> Result<Edge> {
        let mut json = match value {
            // `show --json` gives the whole bead at the far end.
            Value::Object(json) if json.contains_key("dependency_type") => {
                [("depends_on_id", "id"), ("type", "dependency_type")]
                    .iter()
                    .filter_map(|(ours, theirs)| {
                        Some((ours.to_string(), json.get(*theirs)?.clone()))
                    })
                    .collect()
            }
            Value::Object(json) => json,
            other => Object::from_iter([("depends_on_id".to_owned(), other)]),
        };
        let mut take = |name: &str| {
            json.shift_remove(name)
                .as_ref()
                .and_then(text_of)
                .map(|text| text.trim().to_owned())
                .filter(|text| !text.is_empty())
        };
        let (source, target, kind) = (
            take("issue_id"),
            take("depends_on_id"),
            take("type").unwrap_or(Edge::BLOCKS.into()),
        );
        let Some(target) = target else {
            return invalid("a dependency has no depends_on_id".into());
        };
        limits::check_name("edge type", &kind)?;
        if source.is_some_and(|source| source != from) {
            self.warnings.push(
                "a dependency's issue_id names another bead; it was kept on the bead that lists it"
                    .into(),
            );
        }
        let kind = Edge::spelt(&kind);
        if let Some(meant) = Edge::resembles(&kind) {
            self.warnings.push(format!(
                "the edge type {kind:?} is kept but holds nothing; {meant} may have been meant"
            ));
        }
        json.shift_remove("target")
            .map(|value| json.insert("source_target".into(), value));
        let edge = Edge::new(Key::of_id(&target), &target, &kind, made);
        Ok(Edge {
            record: self.plain(json, edge.record)?,
            ..edge
        })
    }

    fn comment(&mut self, value: Value, bead: &Record) -> Result<Comment> {
        let mut json = match value {
            Value::Object(json) => json,
            other => Object::from_iter([("text".to_owned(), other)]),
        };
        json.shift_remove("issue_id");
        let Some(text) = json.get("text").and_then(text_of) else {
            return invalid("a comment has no text".into());
        };
        json.insert("text".into(), text.into());
        limits::check_field("a comment", &json["text"])?;
        let mut record = self.plain(json, Record::default())?;
        if record.get("created_at").is_none() {
            record.init("created_at", bead.text("created_at"));
        }
        record.made = record.time("created_at").unwrap_or(bead.made);
        Ok(Comment { record })
    }
}

/// The field that a file written by hand or by another tool probably means by `name`.
fn resembled_field(name: &str) -> Option<&'static str> {
    let known = || {
        [
            TEXTS,
            TIMES,
            &["priority", "labels", "dependencies", "comments"],
        ]
        .into_iter()
        .flatten()
        .copied()
    };
    if known().any(|field| field == name) || DERIVED.contains(&name) {
        return None;
    }
    match name.to_lowercase().replace(['_', '-', ' '], "").as_str() {
        "type" => Some("issue_type"),
        "deps" | "dependson" => Some("dependencies"),
        typed => known().find(|field| field.bytes().filter(|byte| *byte != b'_').eq(typed.bytes())),
    }
}

fn list(name: &str, value: Option<Value>) -> Result<Vec<Value>> {
    match value {
        None => Ok(Vec::new()),
        Some(Value::Array(items)) => Ok(items),
        Some(other) => invalid(format!("{name} is {}, not a list", shown(&other))),
    }
}

/// A list of short names, or one text that holds them between commas.
fn names(what: &str, value: Option<Value>) -> Result<Vec<String>> {
    let items = match value {
        Some(Value::String(text)) => text.split(',').map(|name| name.trim().into()).collect(),
        other => list(&format!("the {what}s field"), other)?,
    };
    let name = |item: &Value| match text_of(item) {
        Some(name) => limits::check_name(what, &name).map(|()| name),
        None => invalid(format!("the {what} {} is not text", shown(item))),
    };
    items.iter().filter(|item| *item != "").map(name).collect()
}
