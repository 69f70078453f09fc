//! A plan in JSON: nodes with keys, and edges between keys or existing ids.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::jsonl::line::text_of;
use crate::model::{Code, Edge, Object, field, limits, vocabulary};
use crate::tracker::edit::changes::Changes;
use crate::tracker::edit::plans::{End, Plan, PlanEdge, PlanNode};

// An unknown field is refused, since a misspelt one would silently leave work unblocked.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    nodes: Vec<Node>,
    edges: Option<Vec<BlockingKind>>,
    commit_message: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Node {
    key: Value,
    title: String,
    #[serde(alias = "issue_type")]
    r#type: Option<String>,
    priority: Option<Value>,
    assignee: Option<String>,
    role: Option<String>,
    description: Option<String>,
    design: Option<String>,
    acceptance_criteria: Option<String>,
    notes: Option<String>,
    labels: Option<Vec<String>>,
    metadata: Option<Value>,
    metadata_refs: Option<Object>,
    parent_key: Option<Value>,
    parent_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BlockingKind {
    from_key: Option<Value>,
    from_id: Option<String>,
    to_key: Option<Value>,
    to_id: Option<String>,
    r#type: Option<String>,
}

pub struct GraphPlan {
    pub plan: Plan,
    /// The key of each node.
    pub keys: Vec<String>,
    pub message: Option<String>,
}

fn invalid<T>(problem: String) -> Result<T> {
    Code::InvalidInput.fail(
        problem,
        "Correct the file; `git bd help create` shows its form.",
    )
}

pub fn parse(text: &str, source: &str) -> Result<GraphPlan> {
    if text.trim().is_empty() {
        return invalid(format!("{source} is empty"));
    }
    let file: File =
        limits::parse_json(text.as_bytes(), limits::NESTING).with_context(|| source.to_owned())?;
    let keys: Vec<String> = file
        .nodes
        .iter()
        .map(|node| text_of(&node.key).unwrap_or_default().trim().to_owned())
        .collect();
    let mut indexes = HashMap::new();
    for (index, key) in keys.iter().enumerate() {
        if key.is_empty() || indexes.insert(key.as_str(), index).is_some() {
            return invalid(format!(
                "{source}: node {} needs a key of its own, and has {key:?}",
                index + 1
            ));
        }
    }
    if keys.is_empty() {
        return invalid(format!("{source} has no nodes"));
    }
    let node = |key: &Value| match text_of(key).and_then(|key| indexes.get(key.trim())) {
        Some(index) => Ok(*index),
        None => invalid(format!("no node has the key {key}")),
    };
    let end = |key: Option<Value>, id: Option<String>| match (
        key.filter(|key| key != ""),
        id.filter(|id| !id.is_empty()),
    ) {
        (Some(_), Some(_)) => invalid("both a key and an id are given for one end".into()),
        (key, id) => Ok(key
            .map(|key| node(&key))
            .transpose()?
            .map(End::Node)
            .or(id.map(End::Existing))),
    };

    let mut plan = Plan::default();
    for (index, written) in file.nodes.into_iter().enumerate() {
        let origin = format!("{source}, node {:?}", keys[index]);
        let fields = written.fields().with_context(|| origin.clone())?;
        let parent = end(written.parent_key, written.parent_id).with_context(|| origin.clone())?;
        plan.edges
            .extend(parent.map(|parent| PlanEdge::new(End::Node(index), parent, Edge::PARENT)));
        let references = written
            .metadata_refs
            .into_iter()
            .flatten()
            .map(|(name, key)| Ok((name, node(&key)?)));
        let references = references
            .collect::<Result<_>>()
            .with_context(|| origin.clone())?;
        plan.nodes.push(PlanNode {
            origin,
            id: None,
            fields,
            references,
        });
    }
    for (link, number) in file.edges.into_iter().flatten().zip(1..) {
        let origin = || format!("{source}, edge {number}");
        let Some((from, to)) = end(link.from_key, link.from_id)
            .with_context(origin)?
            .zip(end(link.to_key, link.to_id).with_context(origin)?)
        else {
            return invalid(format!(
                "{}: it needs from_key or from_id, and to_key or to_id",
                origin()
            ));
        };
        plan.edges.push(PlanEdge::new(
            from,
            to,
            &Edge::spelt(
                link.r#type
                    .as_deref()
                    .filter(|kind| !kind.is_empty())
                    .unwrap_or(Edge::BLOCKS),
            ),
        ));
    }
    Ok(GraphPlan {
        plan,
        keys,
        message: file.commit_message,
    })
}

impl Node {
    fn fields(&self) -> Result<Changes> {
        let priority = self
            .priority
            .as_ref()
            .map(|value| text_of(value).unwrap_or_else(|| value.to_string()));
        let mut fields = Changes {
            title: Some(self.title.clone()),
            issue_type: self.r#type.clone().filter(|kind| !kind.is_empty()),
            priority: priority
                .map(|text| vocabulary::priority(text.strip_suffix(".0").unwrap_or(&text)))
                .transpose()?,
            assignee: self.assignee.clone(),
            add_labels: self.labels.clone().unwrap_or_default(),
            ..Changes::default()
        };
        let texts = [
            (field::DESCRIPTION, &self.description),
            (field::DESIGN, &self.design),
            (field::ACCEPTANCE_CRITERIA, &self.acceptance_criteria),
            (field::NOTES, &self.notes),
            (field::ROLE, &self.role),
        ];
        for (field, text) in texts {
            fields.set_if_given(field, text.clone());
        }
        if let Some(metadata) = &self.metadata {
            fields.merge_metadata(metadata.clone());
        }
        Ok(fields)
    }
}
