//! Beads that may be one piece of work filed twice. Nothing is closed by these scores.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::filter::Filter;
use super::lists::{self, Listing};
use crate::cache::{Named, rarity};
use crate::model::{Bead, BeadFlags, excerpt, field, shell_word, words};
use crate::tracker::engine::View;

/// How many beads that share a pair of words with a new title are read.
const MOST_READ: usize = 8;
/// A bead is compared with those that share one of its weightiest words, and with only the latest
/// few of each, so that the work grows no faster than the tracker.
const LEADING_WORDS: usize = 8;
const HOLDERS_COMPARED: usize = 25;

pub struct Pair {
    /// The older one first.
    pub beads: [Bead; 2],
    /// From 0 to 1.
    pub similarity: f64,
}

/// Whether the graph already tells two beads apart: an edge joins them, or they are steps of
/// different plans.
fn are_known_apart(view: &View<'_>, one: &Bead, other: &Bead) -> Result<bool> {
    for (from, to) in [(one, other), (other, one)] {
        if view
            .cache
            .edges_from(from.key)?
            .iter()
            .any(|(target, _)| *target == to.key)
        {
            return Ok(true);
        }
    }
    let parents = [
        lists::parent_ids(view, one)?,
        lists::parent_ids(view, other)?,
    ];
    let is_same_step = one.title() == other.title()
        || one.has(field::PLAN_POSITION) && other.has(field::PLAN_POSITION);
    Ok(is_same_step && parents.iter().all(|ids| !ids.is_empty()) && parents[0] != parents[1])
}

/// Notes an unfinished bead with nearly the title of a new one. It needs no search index.
pub fn note_for_new(view: &View<'_>, new: &Bead) -> Result<()> {
    let unlike_work =
        BeadFlags::TEMPLATE | BeadFlags::NOT_WORK | BeadFlags::WISP | BeadFlags::INFRASTRUCTURE;
    if new.flags().intersects(unlike_work) || !new.is_live() {
        return Ok(());
    }
    let (marks, mut keys) = (words::title_marks(new.title()), Vec::new());
    let pairs = marks.iter().map(|mark| &mark[..words::PAIR_MARK]);
    for start in marks.iter().take(1).map(String::as_str).chain(pairs) {
        for (_, key) in view.cache.names_from(Named::Title, start, MOST_READ)? {
            if key != new.key && !keys.contains(&key) {
                keys.push(key);
            }
        }
    }
    for key in keys {
        let old = view.cache.known(key)?;
        if words::are_near_identical(old.title(), new.title())
            && !old.flags().intersects(unlike_work)
            && !are_known_apart(view, &old, new)?
        {
            view.note(format!(
                "{} ({}) has nearly this title: {:?}; if it is the same work, `git bd duplicate {} --of {}`",
                old.id(),
                old.status(),
                excerpt(old.title(), 80),
                shell_word(new.id()),
                shell_word(old.id())
            ));
            break;
        }
    }
    Ok(())
}

/// Each bead's words, numbered and weighted by tf-idf, in order of number and of length 1.
fn unit_vectors(beads: &[Bead]) -> Vec<Vec<(usize, f64)>> {
    let (mut numbers, mut holders, mut vectors) = (HashMap::new(), Vec::<usize>::new(), Vec::new());
    for bead in beads {
        let mut vector = HashMap::<usize, f64>::new();
        // The title counts again, since a description is often a filled-in form.
        let terms = words::weighted(bead.title(), bead.get(field::DESCRIPTION));
        for (term, weight) in terms.into_iter().chain(words::weighted(bead.title(), "")) {
            let next = numbers.len();
            *vector
                .entry(*numbers.entry(words::stem(&term).to_owned()).or_insert(next))
                .or_default() += weight;
        }
        holders.resize(numbers.len(), 0);
        for word in vector.keys() {
            holders[*word] += 1;
        }
        vectors.push(Vec::from_iter(vector));
    }
    for vector in &mut vectors {
        vector.sort_by_key(|(word, _)| *word);
        for (word, weight) in vector.iter_mut() {
            // In a tiny tracker, a word that two beads share is not yet a common one.
            *weight *= rarity(holders[*word], beads.len().max(100));
        }
        let length = vector
            .iter()
            .map(|(_, weight)| weight * weight)
            .sum::<f64>()
            .sqrt();
        for (_, weight) in vector.iter_mut() {
            *weight /= length;
        }
        vector.retain(|(word, _)| holders[*word] > 1);
    }
    vectors
}

fn cosine(one: &[(usize, f64)], other: &[(usize, f64)]) -> f64 {
    let product = |(word, weight): &(usize, f64)| {
        let at = other.binary_search_by_key(word, |(word, _)| *word).ok()?;
        Some(weight * other[at].1)
    };
    (one.iter().filter_map(product).sum::<f64>() * 1000.0).round() / 1000.0
}

/// The pairs among a filter's beads that are at least this similar, likeliest first.
pub fn pairs(
    view: &View<'_>,
    filter: &Filter,
    threshold: f64,
    limit: Option<usize>,
) -> Result<Listing<Pair>> {
    let mut beads = lists::matching(view, filter)?;
    beads.sort_by(|one, other| (one.created(), one.id()).cmp(&(other.created(), other.id())));
    let vectors = unit_vectors(&beads);
    let (mut holders, mut pairs) = (HashMap::<usize, Vec<usize>>::new(), Vec::new());
    for (newer, vector) in vectors.iter().enumerate() {
        let mut leading = vector.clone();
        leading.sort_by(|(_, one), (_, other)| other.total_cmp(one));
        let earlier = leading
            .iter()
            .take(LEADING_WORDS)
            .filter_map(|(word, _)| holders.get(word));
        let candidates: BTreeSet<usize> = earlier
            .flat_map(|all| all.iter().rev().take(HOLDERS_COMPARED).copied())
            .collect();
        for older in candidates {
            let similarity = cosine(vector, &vectors[older]);
            if similarity >= threshold && !are_known_apart(view, &beads[older], &beads[newer])? {
                pairs.push((older, newer, similarity));
            }
        }
        for (word, _) in vector {
            holders.entry(*word).or_default().push(newer);
        }
    }
    pairs.sort_by(|one, other| other.2.total_cmp(&one.2));
    let pair = |(older, newer, similarity): &(usize, usize, f64)| Pair {
        beads: [older, newer].map(|at| beads[*at].clone()),
        similarity: *similarity,
    };
    Ok(Listing {
        items: pairs
            .iter()
            .take(limit.unwrap_or(usize::MAX))
            .map(pair)
            .collect(),
        total: pairs.len(),
    })
}
