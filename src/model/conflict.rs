//! A value that lost a merge, kept until someone resolves it.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::{Object, Record, Time, digest};

/// What one cell held on the losing side. No fields means that the loser had removed the value.
#[derive(Clone, Debug, PartialEq)]
pub struct Loss {
    pub cell: String,
    pub fields: Object,
    pub stamp: Time,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Conflict {
    pub record: Record,
}

impl Conflict {
    /// It holds nothing of the winner or of the merge, so every clone that meets the same loss
    /// writes the same file.
    pub fn new(path: &str, loss: &Loss) -> Conflict {
        let mut record = Record::new(loss.stamp);
        record.init("path", path);
        record.init("cell", loss.cell.as_str());
        record.init("lost", loss.fields.clone());
        Conflict { record }
    }

    pub fn parse(bytes: &[u8]) -> Result<Conflict> {
        let record = Record::parse(bytes)?;
        ensure!(
            record.get("lost").is_some_and(Value::is_object),
            "it has no value"
        );
        Ok(Conflict { record })
    }

    pub fn identity(&self) -> String {
        digest(&[
            self.path(),
            self.cell(),
            &Value::from(self.lost()).to_string(),
            &self.record.made.0.to_string(),
        ])
    }

    /// Where the record that it concerns is stored.
    pub fn path(&self) -> &str {
        self.record.text("path")
    }

    pub fn cell(&self) -> &str {
        self.record.text("cell")
    }

    pub fn lost(&self) -> Object {
        self.record
            .get("lost")
            .and_then(Value::as_object)
            .cloned()
            .unwrap_or_default()
    }
}
