//! Reading memories, and the keys and values that bd shows them among.

use anyhow::Result;

use crate::model::Memory;
use crate::store::Side;
use crate::store::layout::{self, FileId};
use crate::tracker::engine::View;

/// Among the keys and values, memories have this before their own key.
pub const AS_KEY: &str = "memory.";

/// A memory, even a forgotten one.
pub fn stored(view: &View<'_>, key: &str) -> Result<Option<Memory>> {
    Ok(view
        .cache
        .file(Side::Shared, &FileId::memory(key))?
        .and_then(|bytes| Memory::parse(&bytes).ok()))
}

pub fn find(view: &View<'_>, key: &str) -> Result<Option<Memory>> {
    Ok(stored(view, key)?.filter(|memory| !memory.record.is_removed()))
}

pub fn all(view: &View<'_>) -> Result<Vec<Memory>> {
    let files = view.cache.files(Side::Shared, layout::MEMORIES, "")?;
    let mut memories: Vec<_> = files
        .iter()
        .filter_map(|(_, body)| Memory::parse(body).ok())
        .collect();
    memories.retain(|memory| !memory.record.is_removed());
    memories.sort_by(|one, other| one.key().cmp(other.key()));
    Ok(memories)
}

pub fn values(view: &View<'_>) -> Result<Vec<(String, String)>> {
    let mut values = view.settings.values();
    values.extend(all(view)?.iter().map(|memory| {
        (
            format!("{AS_KEY}{}", memory.key()),
            memory.value().to_owned(),
        )
    }));
    values.sort();
    Ok(values)
}
