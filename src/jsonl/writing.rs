//! A bead or a memory as one line of bd's JSONL.

use serde_json::Value;

use super::line::TOMBSTONE_STATUS;
use crate::model::vocabulary::OPEN;
use crate::model::{Bead, Comment, Edge, Memory, Object};

/// The line for a bead. Each edge comes after its target's present id.
pub fn write_bead(bead: &Bead, edges: &[(String, Edge)], comments: &[Comment]) -> Object {
    let mut json = Object::from_iter([("_type".to_owned(), "issue".into())]);
    json.extend(bead.to_json());
    json.insert("key".into(), bead.key.as_str().into());
    // A claim that has ended still sets the next one's generation.
    json.shift_remove("claim");
    json.extend(
        bead.record()
            .get("claim")
            .map(|claim| ("claim".into(), claim.clone())),
    );
    if !bead.is_pruned() {
        json.shift_remove("pruned_close");
    }
    if bead.is_deleted() {
        json.insert("status".into(), TOMBSTONE_STATUS.into());
        if let Some(time) = json.get("pruned_close").cloned() {
            json.entry("deleted_at").or_insert(time);
        }
        json.shift_remove("original_status");
        if bead.status() != OPEN {
            json.insert("original_status".into(), bead.status().into());
        }
    }
    if !edges.is_empty() {
        json.insert(
            "dependencies".into(),
            edges
                .iter()
                .map(|(id, edge)| edge.to_json(bead.id(), id))
                .collect(),
        );
    }
    if !comments.is_empty() {
        json.insert(
            "comments".into(),
            comments
                .iter()
                .map(|comment| Value::from(comment.to_export(bead.id())))
                .collect(),
        );
    }
    json
}

pub fn write_memory(memory: &Memory) -> Object {
    let mut json = Object::from_iter([("_type".to_owned(), "memory".into())]);
    memory.record.publish(&["key", "value"], &[], &mut json);
    json
}
