//! Searching: bd's match on title and id first, then every other text by relevance.

use std::collections::HashSet;

use anyhow::Result;

use super::details::{self, Row};
use super::filter::{Filter, Order};
use super::lists::{self, Listing};
use super::memories;
use crate::cache::SearchIndex;
use crate::model::{Bead, Code, Key, Memory, field};
use crate::store::layout::FileId;
use crate::tracker::engine::View;

/// How many characters of a snippet come before the match, and how many it has in all.
const LEAD: usize = 40;

const SNIPPET: usize = 140;

pub struct Found {
    pub beads: Listing<(Row, Option<Snippet>)>,
    pub memories: Vec<(Memory, Option<Snippet>)>,
}

pub struct Snippet {
    pub field: &'static str,
    pub text: String,
}

/// With no `order`, matches in the title or id come first and the rest follow by relevance.
pub fn search(
    view: &View<'_>,
    text: &str,
    filter: &Filter,
    order: Option<(Order, bool)>,
    limit: Option<usize>,
) -> Result<Found> {
    let text = text.trim();
    if text.is_empty() {
        return Code::Usage.fail(
            "there is nothing to search for",
            "Give some words: git bd search login timeout",
        );
    }
    let index = index(view)?;
    let (by_heading, ranked) = (index.by_heading(text)?, index.ranked(text)?);
    let passing = |keys: Vec<Key>, (order, reverse)| {
        lists::ranked_keys(
            view,
            &Filter {
                among: Some(keys),
                ..filter.clone()
            },
            order,
            reverse,
        )
    };

    let mut found = passing(keys(&by_heading), Default::default())?;
    let mut others: HashSet<Key> = passing(keys(&ranked), Default::default())?
        .into_iter()
        .collect();
    others.retain({
        let first: HashSet<&Key> = found.iter().collect();
        move |key| !first.contains(key)
    });
    found.extend(keys(&ranked).into_iter().filter(|key| others.contains(key)));
    if let Some(order) = order {
        found = passing(found, order)?;
    }
    let mut items = Vec::new();
    for bead in view.beads(found.iter().copied().take(limit.unwrap_or(usize::MAX)))? {
        let snippet = snippet_of(view, &bead, text)?;
        items.push((details::row(view, bead)?, snippet));
    }

    // A memory has none of the fields that a filter asks about.
    let mut memories = if filter.asks_about_fields() {
        Vec::new()
    } else {
        memories::all(view)?
    };
    let place = |memory: &Memory| {
        by_heading
            .iter()
            .chain(&ranked)
            .position(|name| *name == FileId::memory(memory.key()).name)
    };
    memories.retain(|memory| place(memory).is_some());
    memories.sort_by_cached_key(place);
    let with_snippet = |memory: Memory| (snippet(&[("value", memory.value())], text), memory);
    let memories = memories
        .into_iter()
        .map(with_snippet)
        .map(|(snippet, memory)| (memory, snippet))
        .collect();
    Ok(Found {
        beads: Listing {
            items,
            total: found.len(),
        },
        memories,
    })
}

/// The beads that hold one word anywhere, and first those that hold it in their title or id.
pub fn keys_with(view: &View<'_>, word: &str) -> Result<[Vec<Key>; 2]> {
    let index = index(view)?;
    Ok([keys(&index.by_heading(word)?), keys(&index.ranked(word)?)])
}

fn index(view: &View<'_>) -> Result<SearchIndex> {
    SearchIndex::current(
        view.cache,
        &view.tracker.stores,
        view.tips,
        &view.tracker.session.progress,
    )
}

/// The beads among the names that the index gives. The rest are memories.
fn keys(names: &[String]) -> Vec<Key> {
    names.iter().filter_map(|name| Key::parse(name)).collect()
}

fn snippet_of(view: &View<'_>, bead: &Bead, sought: &str) -> Result<Option<Snippet>> {
    let comments = view.comments(bead)?;
    let fields = field::LONG_TEXT
        .into_iter()
        .chain([field::CLOSE_REASON])
        .map(|field| (field.name, bead.get(field)));
    Ok(snippet(
        &fields
            .chain(comments.iter().map(|comment| ("comment", comment.text())))
            .collect::<Vec<_>>(),
        sought,
    ))
}

/// The passage around the best match: the whole text, else a word of it, else a word's stem.
fn snippet(texts: &[(&'static str, &str)], sought: &str) -> Option<Snippet> {
    // One character for each, so that a position in the folded text is one in the original.
    let fold = |text: &str| {
        text.chars()
            .map(|letter| letter.to_lowercase().next().unwrap_or(letter))
            .collect::<String>()
    };
    let sought = fold(sought);
    let words = || {
        sought
            .split(|letter: char| !letter.is_alphanumeric())
            .filter(|word| !word.is_empty())
    };
    let stems = words().map(|word| {
        word.char_indices()
            .nth(4)
            .map_or(word, |(end, _)| &word[..end])
    });
    let folded: Vec<String> = texts.iter().map(|(_, text)| fold(text)).collect();
    let mut needles = [sought.as_str()].into_iter().chain(words()).chain(stems);
    let (index, at) = needles.find_map(|needle| {
        folded
            .iter()
            .enumerate()
            .find_map(|(index, text)| Some((index, text.find(needle)?)))
    })?;
    let (field, text) = texts[index];
    let start = folded[index][..at].chars().count().saturating_sub(LEAD);
    let passage: String = text.chars().skip(start).take(SNIPPET).collect();
    let dots = |cut: bool| if cut { "…" } else { "" };
    let passage = passage.split_whitespace().collect::<Vec<_>>().join(" ");
    Some(Snippet {
        field,
        text: format!(
            "{}{passage}{}",
            dots(start > 0),
            dots(text.chars().nth(start + SNIPPET).is_some())
        ),
    })
}
