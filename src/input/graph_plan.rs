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
    edges: Option<Vec<Link>>,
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
    /// It delays bd's assignment until the edges exist. Here they come in the same commit.
    #[serde(rename = "assign_after_create")]
    _assign_after_create: Option<bool>,
    from: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Link {
    from_key: Option<Value>,
    from_id: Option<String>,
    to_key: Option<Value>,
    to_id: Option<String>,
    r#type: Option<String>,
    metadata: Option<Value>,
}

pub struct GraphPlan {
    pub plan: Plan,
    /// The key of each node.
    pub keys: Vec<String>,
    pub message: Option<String>,
    pub warnings: Vec<String>,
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

    let (mut plan, mut warnings) = (Plan::default(), Vec::new());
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
        let kind = link.r#type.as_deref().filter(|kind| !kind.is_empty());
        let mut edge = PlanEdge::new(from, to, &Edge::spelt(kind.unwrap_or(Edge::BLOCKS)));
        // bd keeps an edge's metadata as JSON within a text.
        let metadata = link
            .metadata
            .filter(|metadata| metadata != "")
            .map(|metadata| {
                metadata
                    .as_str()
                    .and_then(|text| serde_json::from_str(text).ok())
                    .unwrap_or(metadata)
            });
        match metadata.as_ref().map(|metadata| metadata["gate"].as_str()) {
            None => {}
            Some(Some(gate)) if edge.kind == Edge::WAITS_FOR => {
                edge.any_children = gate == "any-children"
            }
            Some(_) => warnings.push(format!("{}: its metadata is not kept", origin())),
        }
        plan.edges.push(edge);
    }
    Ok(GraphPlan {
        plan,
        keys,
        message: file.commit_message,
        warnings,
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
            (field::SENDER, &self.from),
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
