//! Searching: bd's match on title and id first, then every other text by relevance, then what
//! has only some of the words.

use std::collections::HashSet;

use anyhow::Result;

use super::details::{self, Row};
use super::filter::{Filter, Order, Statuses};
use super::lists::{self, Listing};
use super::ranking::{self, Method};
use super::{embedding, memories};
use crate::cache::SearchIndex;
use crate::model::vocabulary::CLOSED;
use crate::model::{Bead, Code, Key, Memory, field, words};
use crate::store::layout::FileId;
use crate::tracker::engine::View;

/// How many characters of a snippet come before the match, and how many it has in all.
const LEAD: usize = 40;

const SNIPPET: usize = 140;

/// Partial matches follow when there are fewer whole ones than this, and make up the number.
const FEW: usize = 10;

pub struct Request<'a> {
    pub text: &'a str,
    /// With none, matches in the title or id come first and the rest follow by relevance.
    pub order: Option<(Order, bool)>,
    pub limit: Option<usize>,
    /// No partial matches.
    pub exact: bool,
}

pub struct Found {
    pub beads: Listing<Match<Row>>,
    pub memories: Vec<Match<Memory>>,
    /// How the partial matches are ranked.
    pub method: Method,
    /// How many finished beads would be among the matches, if the filter hides those.
    pub hidden: usize,
}

pub struct Match<T> {
    pub item: T,
    pub snippet: Option<Snippet>,
    /// It lacks some of the words.
    pub is_partial: bool,
}

pub struct Snippet {
    pub field: &'static str,
    pub text: String,
}

pub fn search(view: &View<'_>, filter: &Filter, request: &Request<'_>) -> Result<Found> {
    let text = request.text.trim();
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
    let mut others = lists::matching_among(view, filter, keys(&ranked))?;
    others.retain({
        let first: HashSet<&Key> = found.iter().collect();
        move |key| !first.contains(key)
    });
    found.extend(keys(&ranked).into_iter().filter(|key| others.contains(key)));
    if let Some(order) = request.order {
        found = passing(found, order)?;
    }
    // A memory has none of the fields that a filter asks about.
    let mut memories = match filter.asks_about_fields() {
        true => Vec::new(),
        false => memories::current(view)?,
    };
    let place = |memory: &Memory| {
        let own = FileId::memory(memory.key()).name;
        by_heading
            .iter()
            .chain(&ranked)
            .position(|name| *name == own)
    };
    memories.retain(|memory| place(memory).is_some());
    memories.sort_by_cached_key(place);
    let (whole_beads, whole_memories) = (found.len(), memories.len());

    let finished = Filter {
        statuses: Statuses::Like(&[CLOSED]),
        ..filter.clone()
    };
    let hides_finished = filter.statuses == Statuses::Unfinished;
    let mut hidden = HashSet::new();
    if hides_finished {
        let whole: HashSet<Key> = keys(&by_heading).into_iter().chain(keys(&ranked)).collect();
        hidden = lists::matching_among(view, &finished, whole)?;
    }
    let mut method = Method::Bm25;
    if !request.exact
        && found.len() < FEW
        && (is_sentence(text) || found.is_empty() && embedding::command(view).is_some())
    {
        let ranking = ranking::rank(view, &index, [text, ""], Method::Hybrid)?;
        let partial = ranking.beads(view, filter, &found, FEW - found.len())?;
        found.extend(partial.into_iter().map(|(key, _)| key));
        for (memory, _) in ranking.memories(view, FEW)? {
            if !filter.asks_about_fields() && !memories.contains(&memory) {
                memories.push(memory);
            }
        }
        if hides_finished && hidden.len() < FEW {
            let all = Filter {
                statuses: Statuses::All,
                ..filter.clone()
            };
            let best = ranking.beads(view, &all, &[], FEW)?;
            hidden.extend(lists::matching_among(
                view,
                &finished,
                best.into_iter().map(|(key, _)| key),
            )?);
        }
        method = ranking.method;
    }

    let mut items = Vec::new();
    for (at, key) in found
        .iter()
        .enumerate()
        .take(request.limit.unwrap_or(usize::MAX))
    {
        let bead = view.cache.known(*key)?;
        items.push(Match {
            snippet: snippet_of(view, &bead, text)?,
            item: details::row(view, bead)?,
            is_partial: at >= whole_beads,
        });
    }
    let memory_match = |(at, memory): (usize, Memory)| Match {
        snippet: snippet(&[("value", memory.value())], text),
        item: memory,
        is_partial: at >= whole_memories,
    };
    Ok(Found {
        beads: Listing {
            items,
            total: found.len(),
        },
        memories: memories.into_iter().enumerate().map(memory_match).collect(),
        method,
        hidden: hidden.len(),
    })
}

/// Whether a text has several words, so that part of it is worth looking for. An id is one word.
fn is_sentence(text: &str) -> bool {
    text.contains(char::is_whitespace)
        || text
            .chars()
            .filter(|letter| words::is_unspaced(*letter))
            .count()
            > 3
}

/// The beads that hold one word anywhere, and first those that hold it in their title or id.
pub fn keys_with(view: &View<'_>, word: &str) -> Result<[Vec<Key>; 2]> {
    let index = index(view)?;
    Ok([keys(&index.by_heading(word)?), keys(&index.ranked(word)?)])
}

pub(super) fn index(view: &View<'_>) -> Result<SearchIndex> {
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
    let terms = words::terms(&sought);
    let words = || terms.iter().map(String::as_str);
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
