//! `--brief` and `--fields`: the same result with fewer fields, for readers who pay by the token.

use serde_json::Value;

use super::page::{Page, one_line};
use crate::cli::globals::Globals;
use crate::model::{Object, excerpt, field};

const BRIEF: &[&str] = &[
    field::ID.name,
    field::TITLE.name,
    field::STATUS.name,
    field::PRIORITY.name,
    field::ISSUE_TYPE.name,
    field::ASSIGNEE.name,
    "blocked_by",
    "dependency_type",
    "depth",
    "snippet",
];
/// What tells a memory from the beads around it.
const MEMORY: &[&str] = &["_type", "key"];
const BRIEF_TITLE: usize = 90;

pub struct Projection<'a> {
    /// The fields that were named; none for the brief set.
    chosen: Vec<&'a str>,
    /// Every record that was reduced, in order.
    rows: Vec<Object>,
}

impl<'a> Projection<'a> {
    pub fn asked(globals: &'a Globals) -> Option<Projection<'a>> {
        let chosen: Vec<&str> = globals
            .fields
            .iter()
            .map(|field| field.trim())
            .filter(|field| !field.is_empty())
            .collect();
        (globals.brief || !chosen.is_empty()).then_some(Projection {
            chosen,
            rows: Vec::new(),
        })
    }

    /// Reduces each bead in a result, however deep, and each entry of a list of anything else.
    pub fn apply(&mut self, value: &mut Value, in_top_list: bool) {
        let is_bead = |object: &Object| object.contains_key("id") && object.contains_key("title");
        match value {
            Value::Array(items) => {
                for item in items.iter_mut() {
                    self.apply(item, in_top_list);
                }
            }
            Value::Object(object) if object.get("_type").is_some_and(|kind| kind == "memory") => {
                let wanted = if self.chosen.is_empty() {
                    BRIEF
                } else {
                    &self.chosen
                };
                object.retain(|field, _| MEMORY.iter().chain(wanted).any(|name| name == field));
                self.rows.push(object.clone());
            }
            Value::Object(object)
                if is_bead(object)
                    || (in_top_list
                        && self.chosen.iter().any(|field| object.contains_key(*field))) =>
            {
                *object = self.reduce(object);
                self.rows.push(object.clone());
            }
            Value::Object(object) => {
                for inner in object.values_mut() {
                    self.apply(inner, false);
                }
            }
            _ => {}
        }
    }

    fn reduce(&self, object: &mut Object) -> Object {
        if self.chosen.is_empty() {
            object["title"] =
                excerpt(object["title"].as_str().unwrap_or_default(), BRIEF_TITLE).into();
            return BRIEF
                .iter()
                .filter_map(|field| object.shift_remove_entry(*field))
                .collect();
        }
        let value = |field: &str| {
            object
                .get(field)
                .or(object.get("issue_type").filter(|_| field == "type"))
                .cloned()
        };
        self.chosen
            .iter()
            .map(|field| (field.to_string(), value(field).unwrap_or_default()))
            .collect()
    }

    /// The named fields that no record had, which are probably misspelt.
    pub fn never_seen(&self) -> Vec<&str> {
        self.chosen
            .iter()
            .copied()
            .filter(|field| {
                !self.rows.is_empty()
                    && self
                        .rows
                        .iter()
                        .all(|row| row.get(*field).is_none_or(Value::is_null))
            })
            .collect()
    }

    /// Writes a line a record, with tabs between its fields. Returns false if there was nothing to
    /// reduce.
    pub fn write(&self, page: &mut Page) -> bool {
        for row in &self.rows {
            let cell = |(field, value): (&String, &Value)| match field.as_str() {
                "priority" if self.chosen.is_empty() => format!("P{value}"),
                _ => one_line(&plain(value)),
            };
            page.line(row.iter().map(cell).collect::<Vec<_>>().join("\t"));
        }
        !self.rows.is_empty()
    }
}

/// A JSON value as text, with no quotes or brackets where it can do without.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
