//! The JSON that Gas City sends and expects.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::field::{self, Field, Json, Text};
use crate::model::vocabulary::{CLOSED, IN_PROGRESS, OPEN};
use crate::model::{Bead, Code, Time};
use crate::tracker::edit::changes::Changes;
use crate::tracker::engine::View;
use crate::tracker::query::lists;

/// The step of a formula that a bead was made from, and the steps that it needs.
const REF: Field<Text> = Field::new("ref");
const NEEDS: Field<Json> = Field::new("needs");

/// The body of `create` or `update`. What is absent or null is not applied.
#[derive(Deserialize)]
pub struct Request {
    title: Option<String>,
    status: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    priority: Option<i64>,
    description: Option<String>,
    assignee: Option<String>,
    from: Option<String>,
    pub parent_id: Option<String>,
    #[serde(rename = "ref")]
    reference: Option<String>,
    pub needs: Option<Vec<String>>,
    labels: Option<Vec<String>>,
    remove_labels: Option<Vec<String>>,
    metadata: Option<BTreeMap<String, Value>>,
    pub ephemeral: Option<bool>,
    pub no_history: Option<bool>,
    defer_until: Option<String>,
}

impl Request {
    pub fn changes(&self) -> Result<Changes> {
        let metadata = self.metadata.clone().into_iter().flatten();
        let mut changes = Changes {
            title: self.title.clone(),
            status: self.status.clone(),
            issue_type: self.kind.clone().filter(|kind| !kind.is_empty()),
            priority: self.priority,
            assignee: self.assignee.clone(),
            add_labels: self.labels.clone().unwrap_or_default(),
            remove_labels: self.remove_labels.clone().unwrap_or_default(),
            metadata: metadata.map(|(name, value)| (name, Some(value))).collect(),
            ..Changes::default()
        };
        changes.set_if_given(field::DESCRIPTION, self.description.clone());
        changes.set_if_given(field::SENDER, self.from.clone());
        changes.set_if_given(REF, self.reference.clone());
        if let Some(needs) = &self.needs {
            changes.set(NEEDS, json!(needs));
        }
        for (flag, is_on) in [
            (field::EPHEMERAL, self.ephemeral),
            (field::NO_HISTORY, self.no_history),
        ] {
            changes.fields.extend(is_on.map(|is_on| flag.to(is_on)));
        }
        if let Some(text) = &self.defer_until {
            let invalid = || {
                Code::InvalidInput
                    .error(format!("defer_until is {text:?}"), "Give an RFC 3339 time.")
            };
            changes.set(field::DEFER_UNTIL, Time::parse(text).ok_or_else(invalid)?);
        }
        Ok(changes)
    }
}

/// Gas City knows three statuses.
pub fn status(bead: &Bead) -> &'static str {
    match bead.status() {
        _ if bead.is_finished() => CLOSED,
        IN_PROGRESS => IN_PROGRESS,
        _ => OPEN,
    }
}

pub fn bead(view: &View<'_>, bead: &Bead) -> Result<Value> {
    let as_text = |(name, value): (String, Value)| {
        (
            name,
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned),
        )
    };
    Ok(json!({
        "id": bead.id(),
        "title": bead.title(),
        "status": status(bead),
        "type": bead.issue_type(),
        "priority": bead.priority(),
        "created_at": bead.created(),
        "updated_at": bead.updated(),
        "assignee": bead.assignee(),
        "from": bead.get(field::SENDER),
        "parent_id": lists::parent_ids(view, bead)?.pop().unwrap_or_default(),
        "ref": bead.get(REF),
        "needs": bead.get(NEEDS),
        "description": bead.get(field::DESCRIPTION),
        "labels": bead.labels().collect::<Vec<_>>(),
        "metadata": bead.all_metadata().into_iter().map(as_text).collect::<Value>(),
        "ephemeral": bead.get(field::EPHEMERAL),
        "no_history": bead.get(field::NO_HISTORY),
        "defer_until": bead.get(field::DEFER_UNTIL),
    }))
}
