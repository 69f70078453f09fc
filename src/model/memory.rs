//! A note that outlives an agent's context.

use anyhow::{Result, ensure};

use super::{Record, Time, field};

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

    pub fn write(&mut self, key: &str, value: &str, until: Option<Time>, now: Time) {
        if until.is_some() || self.record.read(field::EXPIRES_AT).is_some() {
            self.record.write(field::EXPIRES_AT, until, now);
        }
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

    /// When it stops being told. A release that knows nothing of this leaves it in place, so a
    /// memory that was written after it has none.
    pub fn expires(&self) -> Option<Time> {
        self.record
            .read(field::EXPIRES_AT)
            .filter(|expiry| *expiry > self.updated())
    }

    pub fn has_expired(&self, now: Time) -> bool {
        self.expires().is_some_and(|expiry| expiry <= now)
    }

    /// When it was last written. bd's memory lines do not say, and count as older than any that do.
    pub fn updated(&self) -> Time {
        self.record.time("updated_at").unwrap_or_default()
    }
}
