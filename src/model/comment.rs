//! A comment on a bead.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::{Object, Record, Time, digest};

#[derive(Clone, Debug, PartialEq)]
pub struct Comment {
    pub record: Record,
}

impl Comment {
    pub fn new(id: &str, author: &str, text: &str, now: Time) -> Comment {
        let mut record = Record::new(now);
        record.init("id", id);
        record.init("author", author);
        record.init("text", text);
        record.init("created_at", now);
        Comment { record }
    }

    pub fn parse(bytes: &[u8]) -> Result<Comment> {
        let record = Record::parse(bytes)?;
        ensure!(
            record.get("text").is_some_and(Value::is_string),
            "it has no text"
        );
        Ok(Comment { record })
    }

    /// The comments that are not removed, oldest first.
    pub fn in_order(mut comments: Vec<Comment>) -> Vec<Comment> {
        comments.retain(|comment| !comment.record.is_removed());
        comments.sort_by_key(|comment| {
            (
                comment.created(),
                comment.record.get("id").and_then(Value::as_i64),
            )
        });
        comments
    }

    /// The hash that names the comment's file. Ids repeat between bd databases, so they play no
    /// part.
    pub fn identity(&self) -> String {
        digest(&[self.author(), &self.created().0.to_string(), self.text()])
    }

    pub fn author(&self) -> &str {
        self.record.text("author")
    }

    pub fn text(&self) -> &str {
        self.record.text("text")
    }

    pub fn created(&self) -> Time {
        self.record.time("created_at").unwrap_or(self.record.made)
    }

    /// The comment as it was imported or made.
    pub fn to_export(&self, issue_id: &str) -> Object {
        let mut json = Object::new();
        json.insert(
            "id".into(),
            self.record
                .get("id")
                .cloned()
                .unwrap_or_else(|| self.identity().into()),
        );
        json.insert("issue_id".into(), issue_id.into());
        self.record
            .publish(&["author", "text", "created_at"], &[], &mut json);
        json
    }

    /// bd's `Comment` shape, whose id is always a string.
    pub fn to_json(&self, issue_id: &str) -> Value {
        let mut json = self.to_export(issue_id);
        if let Some(id) = json.get_mut("id").filter(|id| !id.is_string()) {
            *id = id.to_string().into();
        }
        json.entry("created_at")
            .or_insert_with(|| self.created().into());
        json.into()
    }
}
