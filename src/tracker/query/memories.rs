//! Reading memories, and the keys and values that bd shows them among.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::Result;

use crate::cache::rarity;
use crate::model::{Memory, words};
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

/// Those that have not expired.
pub fn current(view: &View<'_>) -> Result<Vec<Memory>> {
    let mut memories = all(view)?;
    memories.retain(|memory| !memory.has_expired(view.now));
    Ok(memories)
}

/// The current memories, each with how many words it shares with `subject`. Those that share the
/// rarest come first, and then the newest. It needs no search index.
pub fn about(view: &View<'_>, subject: &str) -> Result<Vec<(Memory, usize)>> {
    let (memories, subject) = (current(view)?, words::stems(subject));
    let (total, mut holders) = (memories.len(), HashMap::<String, usize>::new());
    let mut shared = Vec::new();
    for memory in memories {
        let mut stems = match subject.is_empty() {
            true => Default::default(),
            false => words::stems(&format!("{} {}", memory.key(), memory.value())),
        };
        stems.retain(|stem| subject.contains(stem));
        for stem in &stems {
            *holders.entry(stem.clone()).or_default() += 1;
        }
        shared.push((memory, stems));
    }
    shared.sort_by_cached_key(|(memory, stems)| {
        let score: f64 = stems.iter().map(|stem| rarity(holders[stem], total)).sum();
        Reverse(((score * 1000.0) as u64, memory.updated()))
    });
    Ok(shared
        .into_iter()
        .map(|(memory, stems)| (memory, stems.len()))
        .collect())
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
