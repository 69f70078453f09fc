//! The arguments of the tools that offer only a part of an operation's request. The others take the
//! request itself.
//!
//! A field's doc comment is its description in the schema, so it says only what the name does not.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::{Edge, field, vocabulary};
use crate::tracker::edit::changes::Changes;
use crate::tracker::edit::closing::CloseRequest;
use crate::tracker::edit::create::NewBead;
use crate::tracker::edit::edges::NewEdge;
use crate::tracker::edit::update::UpdateRequest;
use crate::tracker::query::criteria::Criteria;

#[derive(Deserialize, JsonSchema)]
pub struct Nothing {}

#[derive(Deserialize, JsonSchema)]
pub struct OneBead {
    pub id: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Selection {
    labels: Vec<String>,
    role: Option<String>,
    assignee: Option<String>,
    parent: Option<String>,
    /// default 10
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct List {
    /// words to search for
    pub query: Option<String>,
    /// or all
    status: Option<String>,
    #[serde(flatten)]
    pub selection: Selection,
}

/// The fields that `create` and `update` both set.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Fields {
    description: Option<String>,
    acceptance_criteria: Option<String>,
    /// 0 (urgent) to 4
    priority: Option<u64>,
    labels: Vec<String>,
    assignee: Option<String>,
    /// ids that it must wait for
    needs: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Create {
    title: String,
    /// task, bug, feature, epic, chore
    #[serde(rename = "type")]
    kind: Option<String>,
    role: Option<String>,
    parent: Option<String>,
    #[serde(flatten)]
    fields: Fields,
}

#[derive(Deserialize, JsonSchema)]
pub struct Update {
    id: String,
    title: Option<String>,
    /// open, deferred, failed
    status: Option<String>,
    #[serde(flatten)]
    fields: Fields,
}

#[derive(Deserialize, JsonSchema)]
pub struct Claim {
    pub id: Option<String>,
    pub role: Option<String>,
    /// such as 30m; claim again to renew
    pub lease: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Close {
    id: String,
    reason: Option<String>,
    /// where the result is
    output: Option<String>,
    /// what is left undone
    partial: Option<String>,
    evidence: Option<String>,
    /// run the project's check first
    pub verify: Option<bool>,
}

/// An optional text, unless a host has filled it with nothing.
pub fn filled(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

impl Selection {
    pub fn criteria(&self) -> Criteria {
        Criteria {
            labels: self.labels.clone(),
            roles: self.role.iter().cloned().collect(),
            assignees: self.assignee.iter().cloned().collect(),
            parent: self.parent.clone(),
            ..Criteria::default()
        }
    }

    pub fn limit(&self) -> Option<usize> {
        Some(self.limit.unwrap_or(10)).filter(|limit| *limit > 0)
    }
}

impl List {
    pub fn criteria(&self) -> Criteria {
        let statuses = self
            .status
            .iter()
            .flat_map(|statuses| statuses.split(','))
            .map(str::to_owned)
            .collect();
        Criteria {
            statuses,
            ..self.selection.criteria()
        }
    }
}

impl Fields {
    fn changes_and_edges(self) -> Result<(Changes, Vec<NewEdge>)> {
        let mut changes = Changes {
            priority: self
                .priority
                .map(|number| vocabulary::priority(&number.to_string()))
                .transpose()?,
            assignee: self.assignee,
            add_labels: self.labels,
            ..Changes::default()
        };
        changes.set_if_given(field::DESCRIPTION, self.description);
        changes.set_if_given(field::ACCEPTANCE_CRITERIA, self.acceptance_criteria);
        Ok((
            changes,
            self.needs
                .iter()
                .map(|id| NewEdge::to(id, Edge::BLOCKS))
                .collect(),
        ))
    }
}

impl Create {
    pub fn into_request(self) -> Result<NewBead> {
        let (changes, new_edges) = self.fields.changes_and_edges()?;
        let mut fields = Changes {
            title: Some(self.title),
            issue_type: filled(self.kind),
            ..changes
        };
        fields.set_if_given(field::ROLE, self.role);
        Ok(NewBead {
            fields,
            parent: filled(self.parent),
            new_edges,
            ..NewBead::default()
        })
    }
}

impl Update {
    pub fn into_request(self) -> Result<UpdateRequest> {
        let (changes, new_edges) = self.fields.changes_and_edges()?;
        let changes = Changes {
            title: self.title,
            status: filled(self.status),
            ..changes
        };
        Ok(UpdateRequest {
            new_edges,
            ..UpdateRequest::of_one(&self.id, changes)
        })
    }
}

impl Close {
    pub fn into_request(self) -> CloseRequest {
        CloseRequest {
            outputs: filled(self.output).into_iter().collect(),
            partial: filled(self.partial),
            evidence: filled(self.evidence),
            ..CloseRequest::of_one(&self.id, &self.reason.unwrap_or_default())
        }
    }
}
