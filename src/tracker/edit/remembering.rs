//! Storing and removing memories, and keys and values.

use anyhow::Result;

use crate::model::secrets;
use crate::model::{Code, Memory, Record, Time, digest, limits, slug};
use crate::tracker::engine::Tx;
use crate::tracker::query::memories::{self, AS_KEY};

#[derive(serde::Deserialize, schemars::JsonSchema)]
pub struct RememberRequest {
    pub text: String,
    pub key: Option<String>,
    /// When it expires.
    #[serde(skip)]
    pub until: Option<Time>,
}

#[derive(serde::Serialize)]
pub struct Remembered {
    pub key: String,
    /// There was a memory with that key.
    pub replaced: bool,
}

pub fn remember(tx: &mut Tx<'_>, request: &RememberRequest) -> Result<Remembered> {
    let key = request
        .key
        .clone()
        .map_or_else(|| key_for(tx, &request.text), Ok)?;
    Ok(Remembered {
        replaced: set_memory(tx, &key, &request.text, request.until)?,
        key,
    })
}

/// The key of a memory that was given none: its first words, as in bd. If another memory has those,
/// a hash follows.
fn key_for(tx: &Tx<'_>, text: &str) -> Result<String> {
    let (words, hash) = (slug(text, 8), digest(&[text]));
    if words.is_empty() {
        return Ok(hash);
    }
    let with_hash = format!("{words}-{}", &hash[..6]);
    let is_taken = memories::find(tx, &words)?.is_some_and(|other| other.value() != text);
    Ok(if is_taken || memories::find(tx, &with_hash)?.is_some() {
        with_hash
    } else {
        words
    })
}

/// Stores a memory. Returns whether it replaced one.
fn set_memory(tx: &mut Tx<'_>, key: &str, value: &str, until: Option<Time>) -> Result<bool> {
    limits::check_name("key", key)?;
    if value.trim().is_empty() {
        return Code::InvalidInput.fail("the memory is empty", "Give the text to remember.");
    }
    if until.is_some_and(|until| until <= tx.now) {
        return Code::InvalidInput.fail(
            "the memory would have expired already",
            "Give a date in the future, such as +2w.",
        );
    }
    let replaced = memories::find(tx, key)?.is_some();
    let mut memory = memories::stored(tx, key)?.unwrap_or(Memory {
        record: Record::new(tx.now),
    });
    if !replaced || memory.value() != value || memory.expires() != until {
        memory.write(key, value, until, tx.now);
        tx.message.describe(format!("remember {key}"));
        tx.store_memory(&memory)?;
    }
    Ok(replaced)
}

/// Returns whether there was such a memory.
pub fn forget(tx: &mut Tx<'_>, key: &str) -> Result<bool> {
    let Some(mut memory) = memories::find(tx, key)? else {
        return Ok(false);
    };
    memory.record.remove(tx.now);
    tx.message.describe(format!("forget {key}"));
    tx.store_memory(&memory).map(|()| true)
}

/// Sets a key, or with no value clears it.
pub fn set_value(tx: &mut Tx<'_>, key: &str, value: Option<&str>) -> Result<()> {
    if value.is_some_and(|value| secrets::is_secret(key, value)) {
        tx.note(format!("{key} looks like a credential, and every clone gets it; `git bd config set` keeps one in this clone"));
    }
    limits::check_name("key", key)?;
    match (key.strip_prefix(AS_KEY), value) {
        (Some(key), Some(value)) => set_memory(tx, key, value, None).map(drop),
        (Some(key), None) => forget(tx, key).map(drop),
        (None, _) => {
            let mut settings = tx.settings.clone();
            settings.set_value(key, value, tx.now);
            tx.message.describe(format!("kv {key}"));
            tx.store_settings(settings)
        }
    }
}
