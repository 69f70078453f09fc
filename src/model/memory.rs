//! A note that outlives an agent's context.

use anyhow::{Result, ensure};

use super::{Record, Time};

#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    pub record: Record,
}

impl Memory {
    pub fn parse(bytes: &[u8]) -> Result<Memory> {
        let record = Record::parse(bytes)?;
        ensure!(!record.text("key").is_empty(), "it has no key");
        Ok(Memory { record })
    }

    pub fn write(&mut self, key: &str, value: &str, now: Time) {
        self.record.init("key", key);
        self.record.set("value", value, now);
        self.record.set("updated_at", now, now);
        self.record.revive(now);
    }

    pub fn key(&self) -> &str {
        self.record.text("key")
    }

    pub fn value(&self) -> &str {
        self.record.text("value")
    }

    /// When it was last written. bd's memory lines do not say, and count as older than any that do.
    pub fn updated(&self) -> Time {
        self.record.time("updated_at").unwrap_or_default()
    }
}
