//! Unfinished beads that say exactly the same.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;

use super::filter::Filter;
use super::lists;
use crate::model::{Bead, field};
use crate::tracker::engine::View;

pub struct Twins {
    /// The one that most depends on, or else the oldest.
    pub original: Bead,
    pub copies: Vec<Bead>,
}

/// Beads with one status and the same texts. The same step of two plans is two pieces of work, so
/// beads with different parents are no twins.
pub fn twins(view: &View<'_>) -> Result<Vec<Twins>> {
    let beads = lists::matching(view, &Filter::listed())?;
    let mut alike: BTreeMap<_, Vec<&Bead>> = BTreeMap::new();
    for bead in &beads {
        let texts = [
            field::TITLE,
            field::DESCRIPTION,
            field::DESIGN,
            field::ACCEPTANCE_CRITERIA,
            field::STATUS,
        ];
        let content = (texts.map(|field| bead.get(field)), bead.private);
        alike.entry(content).or_default().push(bead);
    }
    let mut found = Vec::new();
    for group in alike.into_values().filter(|group| group.len() > 1) {
        let mut ranked = Vec::new();
        for bead in group {
            let parents = lists::parent_ids(view, bead)?;
            let dependents = view.cache.edges_to(bead.key)?.len();
            ranked.push((
                (
                    parents.is_empty(),
                    Reverse(dependents),
                    bead.created(),
                    bead.id(),
                ),
                parents,
                bead,
            ));
        }
        ranked.sort_by_key(|(rank, ..)| *rank);
        while !ranked.is_empty() {
            let (_, place, original) = ranked.remove(0);
            let beside = ranked.extract_if(.., |(_, parents, _)| {
                parents.is_empty() || *parents == place
            });
            let copies: Vec<Bead> = beside.map(|(.., bead)| bead.clone()).collect();
            if !copies.is_empty() {
                found.push(Twins {
                    original: original.clone(),
                    copies,
                });
            }
        }
    }
    Ok(found)
}
