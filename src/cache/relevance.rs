//! BM25 over any of a query's words, at a cost that does not grow with the tracker.
//!
//! One FTS5 query with OR would score every document that has a common word. So each word is a
//! query of its own, the rarest first, until a budget is spent.

use std::collections::HashMap;

use anyhow::Result;
use rusqlite::OptionalExtension;

use super::search::{SearchIndex, spaced};

/// How many pairs of a word and a document one query may score.
const BUDGET: usize = 25_000;
/// How many of a word's documents are counted to estimate them all.
const SAMPLE: usize = 64;
/// BM25's k1 + 1: what a word is worth at most, if once in a body of average length is worth 1.
const SATURATION: f64 = 2.2;

#[derive(Clone, Copy, Default)]
pub struct Relevance {
    /// BM25 as a share of the query's weight: about 1 for a body that has each word once.
    pub share: f64,
    /// How many of the words it has.
    pub words: usize,
}

/// BM25's inverse document frequency, in the form that stays above zero in a small tracker.
pub fn rarity(holders: usize, total: usize) -> f64 {
    (1.0 + (total.saturating_sub(holders) as f64 + 0.5) / (holders as f64 + 0.5)).ln()
}

impl SearchIndex {
    /// The number of each document that has some of the weighted words.
    pub fn relevance(&self, terms: &[(String, f64)]) -> Result<HashMap<i64, Relevance>> {
        let sql = "SELECT (SELECT count(*) FROM document), (SELECT coalesce(max(number), 0) FROM document)";
        let (total, last): (i64, i64) = self
            .db
            .query_row(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let mut planned = Vec::new();
        for (term, weight) in terms {
            let phrase = format!("\"{}\"", spaced(term));
            planned.push((self.estimate(&phrase, last)?, phrase, *weight));
        }
        let cost = |(holders, _, weight): &(usize, String, f64)| *holders as f64 / weight;
        planned.sort_by(|one, other| cost(one).total_cmp(&cost(other)));

        // With boundless weights FTS5 gives its own rarity of the word, which divides out.
        let sql = "SELECT rowid, bm25(words, 4, 1) / bm25(words, 1e9, 1e9) FROM words WHERE words MATCH ? LIMIT ?";
        let mut holders_of = self.db.prepare_cached(sql)?;
        let (mut found, mut left, mut whole) = (HashMap::<i64, Relevance>::new(), BUDGET, 0.0);
        for (estimate, phrase, weight) in planned {
            if estimate > left && !found.is_empty() {
                continue;
            }
            let holders: Vec<(i64, f64)> = holders_of
                .query_map((phrase, BUDGET as i64), |row| {
                    Ok((row.get(0)?, row.get(1)?))
                })?
                .collect::<Result<_, _>>()?;
            let weight = weight * rarity(holders.len(), total as usize);
            (left, whole) = (left.saturating_sub(holders.len()), whole + weight);
            for (number, fullness) in holders {
                let relevance = found.entry(number).or_default();
                relevance.share += weight * fullness * SATURATION;
                relevance.words += 1;
            }
        }
        for relevance in found.values_mut() {
            relevance.share /= whole;
        }
        Ok(found)
    }

    /// About how many documents have a phrase. They are numbered in order of key, which is random.
    fn estimate(&self, phrase: &str, last: i64) -> Result<usize> {
        let sql = "SELECT count(*), coalesce(max(rowid), 1) FROM (SELECT rowid FROM words WHERE words MATCH ? LIMIT ?)";
        let (count, reached): (i64, i64) = self
            .db
            .prepare_cached(sql)?
            .query_row((phrase, SAMPLE as i64), |row| {
                Ok((row.get(0)?, row.get(1)?))
            })?;
        Ok(if count < SAMPLE as i64 {
            count
        } else {
            count * last / reached
        } as usize)
    }

    /// A bead's key, or a memory's file name. None if another search has just replaced it.
    pub fn name(&self, number: i64) -> Result<Option<String>> {
        let mut name = self
            .db
            .prepare_cached("SELECT name FROM document WHERE number = ?")?;
        Ok(name.query_row([number], |row| row.get(0)).optional()?)
    }

    /// Each document's number, and the digest of its gist.
    pub fn gists(&self) -> Result<Vec<(i64, String)>> {
        let mut all = self.db.prepare("SELECT number, digest FROM gist")?;
        let rows = all.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}
