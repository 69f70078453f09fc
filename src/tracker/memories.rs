//! Memories, and the store of keys and values that bd shows them in.

use anyhow::Result;

use super::{Tx, View};
use crate::model::{Code, Memory, Record, limits};
use crate::store::Side;
use crate::store::layout::{self, FileId};

/// Among the keys and values, memories have this before their own key.
const AS_KEY: &str = "memory.";

#[derive(serde::Deserialize, schemars::JsonSchema)]
pub struct RememberRequest {
    pub text: String,
    pub key: Option<String>,
}

#[derive(serde::Serialize)]
pub struct Remembered {
    pub key: String,
    /// There was a memory with that key.
    pub replaced: bool,
}

impl View<'_> {
    /// A memory, even a forgotten one.
    pub fn stored_memory(&self, key: &str) -> Result<Option<Memory>> {
        Ok(self.cache.file(Side::Shared, &FileId::memory(key))?.and_then(|bytes| Memory::parse(&bytes).ok()))
    }

    pub fn memory(&self, key: &str) -> Result<Option<Memory>> {
        Ok(self.stored_memory(key)?.filter(|memory| !memory.record.is_removed()))
    }

    pub fn memories(&self) -> Result<Vec<Memory>> {
        let files = self.cache.files(Side::Shared, layout::MEMORIES, "")?;
        let mut memories: Vec<_> = files.iter().filter_map(|(_, body)| Memory::parse(body).ok()).collect();
        memories.retain(|memory| !memory.record.is_removed());
        memories.sort_by(|one, other| one.key().cmp(other.key()));
        Ok(memories)
    }

    pub fn values(&self) -> Result<Vec<(String, String)>> {
        let mut values = self.settings.values();
        values.extend(
            self.memories()?.iter().map(|memory| (format!("{AS_KEY}{}", memory.key()), memory.value().to_owned())),
        );
        values.sort();
        Ok(values)
    }
}

impl Tx<'_> {
    pub fn remember(&mut self, request: &RememberRequest) -> Result<Remembered> {
        let key = request.key.clone().map_or_else(|| self.key_for(&request.text), Ok)?;
        Ok(Remembered { replaced: self.set_memory(&key, &request.text)?, key })
    }

    /// The key of a memory that was given none: its first words, as in bd. If another memory has those, a hash follows.
    fn key_for(&self, text: &str) -> Result<String> {
        let (words, hash) = (super::slug(text, 8), crate::model::digest(&[text]));
        if words.is_empty() {
            return Ok(hash);
        }
        let with_hash = format!("{words}-{}", &hash[..6]);
        let is_taken = self.memory(&words)?.is_some_and(|other| other.value() != text);
        Ok(if is_taken || self.memory(&with_hash)?.is_some() { with_hash } else { words })
    }

    /// Stores a memory. Returns whether it replaced one.
    fn set_memory(&mut self, key: &str, value: &str) -> Result<bool> {
        limits::check_name("key", key)?;
        if value.trim().is_empty() {
            return Code::InvalidInput.fail("the memory is empty", "Give the text to remember.");
        }
        let replaced = self.memory(key)?.is_some();
        let mut memory = self.stored_memory(key)?.unwrap_or(Memory { record: Record::new(self.now) });
        if !replaced || memory.value() != value {
            memory.write(key, value, self.now);
            self.message.describe(format!("remember {key}"));
            self.store_memory(&memory)?;
        }
        Ok(replaced)
    }

    /// Returns whether there was such a memory.
    pub fn forget(&mut self, key: &str) -> Result<bool> {
        let Some(mut memory) = self.memory(key)? else { return Ok(false) };
        memory.record.remove(self.now);
        self.message.describe(format!("forget {key}"));
        self.store_memory(&memory).map(|()| true)
    }

    /// Sets a key, or with no value clears it.
    pub fn set_value(&mut self, key: &str, value: Option<&str>) -> Result<()> {
        limits::check_name("key", key)?;
        match (key.strip_prefix(AS_KEY), value) {
            (Some(key), Some(value)) => self.set_memory(key, value).map(drop),
            (Some(key), None) => self.forget(key).map(drop),
            (None, _) => {
                let mut settings = self.settings.clone();
                settings.set_value(key, value, self.now);
                self.message.describe(format!("kv {key}"));
                self.store_settings(settings)
            }
        }
    }
}
