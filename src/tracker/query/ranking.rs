//! Ranking beads and memories by how much of a text they share, in words and perhaps in meaning.

use std::collections::HashMap;

use anyhow::Result;

use super::filter::Filter;
use super::{embedding, lists, memories};
use crate::cache::{Relevance, SearchIndex, vectors};
use crate::model::{Key, Memory, words};
use crate::store::layout::FileId;
use crate::tracker::engine::View;

/// The cosine's weight beside BM25. It falls for a query of more than [`SHORT_QUERY`] words, which
/// says enough by itself.
const COSINE_WEIGHT: f64 = 0.4;
const SHORT_QUERY: f64 = 10.0;
/// A document with none of the words must be this near to count.
const LEAST_COSINE: f64 = 0.2;
/// How many candidates are put to a filter at once.
const CHUNK: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    Bm25,
    Hybrid,
}

#[derive(Clone, Copy)]
pub struct Score {
    /// It orders the results of one query, and means nothing by itself.
    pub value: f64,
    pub relevance: Relevance,
}

pub struct Ranking<'a> {
    index: &'a SearchIndex,
    /// Best first.
    scores: Vec<(i64, Score)>,
    pub method: Method,
}

impl Method {
    pub fn describe(self) -> &'static str {
        match self {
            Method::Bm25 => "ranked by words alone (BM25)",
            Method::Hybrid => "ranked by words and meaning",
        }
    }
}

/// `wanted` is [`Method::Hybrid`] to use the embedder, if there is one and it works.
pub fn rank<'a>(
    view: &View<'_>,
    index: &'a SearchIndex,
    [title, body]: [&str; 2],
    wanted: Method,
) -> Result<Ranking<'a>> {
    let terms = words::weighted(title, body);
    let mut found = index.relevance(&terms)?;
    let (mut cosines, mut method) = (HashMap::new(), Method::Bm25);
    if let Some(command) = embedding::command(view).filter(|_| wanted == Method::Hybrid) {
        match embedding::cosines(view, index, &command, &vectors::gist(title, body)) {
            Ok(near) => (cosines, method) = (near, Method::Hybrid),
            Err(error) => view.note(format!(
                "{} is not used, so this is {}: {error:#}",
                embedding::SETTING,
                method.describe()
            )),
        }
    }
    for (number, _) in cosines
        .iter()
        .filter(|(_, cosine)| **cosine >= LEAST_COSINE)
    {
        found.entry(*number).or_default();
    }
    let weight = COSINE_WEIGHT * (SHORT_QUERY / terms.len().max(1) as f64).min(1.0);
    let score = |(number, relevance): (i64, Relevance)| {
        // Squared, a match of most words outweighs any cosine, and a match of few gives way to it.
        let value = relevance.share.powi(2) + weight * cosines.get(&number).unwrap_or(&0.0);
        (number, Score { value, relevance })
    };
    let mut scores: Vec<(i64, Score)> = found.into_iter().map(score).collect();
    scores.sort_unstable_by(|one, other| {
        other
            .1
            .value
            .total_cmp(&one.1.value)
            .then(one.0.cmp(&other.0))
    });
    Ok(Ranking {
        index,
        scores,
        method,
    })
}

impl Ranking<'_> {
    fn named(&self, scores: &[(i64, Score)]) -> Result<Vec<(String, Score)>> {
        let mut named = Vec::new();
        for (number, score) in scores {
            named.extend(self.index.name(*number)?.map(|name| (name, *score)));
        }
        Ok(named)
    }

    /// Drops all but what has this share of the query, in two words or more.
    pub fn keep_strong(&mut self, least_share: f64) {
        self.scores
            .retain(|(_, score)| score.relevance.share >= least_share && score.relevance.words > 1);
    }

    /// The best `most` beads that pass a filter and are not in `except`.
    pub fn beads(
        &self,
        view: &View<'_>,
        filter: &Filter,
        except: &[Key],
        most: usize,
    ) -> Result<Vec<(Key, Score)>> {
        let mut best = Vec::new();
        for chunk in self.scores.chunks(CHUNK) {
            if best.len() >= most {
                break;
            }
            let named = self.named(chunk)?;
            let beads: Vec<(Key, Score)> = named
                .iter()
                .filter_map(|(name, score)| Some((Key::parse(name)?, *score)))
                .collect();
            let passing = lists::matching_among(view, filter, beads.iter().map(|(key, _)| *key))?;
            best.extend(
                beads
                    .into_iter()
                    .filter(|(key, _)| passing.contains(key) && !except.contains(key)),
            );
        }
        best.truncate(most);
        Ok(best)
    }

    /// The memories among the best `most` documents of any kind.
    pub fn memories(&self, view: &View<'_>, most: usize) -> Result<Vec<(Memory, Score)>> {
        let mut best = self.named(&self.scores[..most.min(self.scores.len())])?;
        best.retain(|(name, _)| Key::parse(name).is_none());
        if best.is_empty() {
            return Ok(Vec::new());
        }
        let by_name = |memory: Memory| (FileId::memory(memory.key()).name, memory);
        let mut current: HashMap<String, Memory> =
            memories::current(view)?.into_iter().map(by_name).collect();
        Ok(best
            .into_iter()
            .filter_map(|(name, score)| Some((current.remove(&name)?, score)))
            .collect())
    }
}
