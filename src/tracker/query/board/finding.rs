//! The board's search. The page's `snapshot.js` does the same for a file.

use std::collections::HashSet;

use anyhow::Result;

use super::Board;
use crate::cache::Facet;
use crate::model::{Key, vocabulary};
use crate::tracker::query::filter::{Filter, Order, Statuses};
use crate::tracker::query::{lists, search};

impl Board<'_> {
    fn keys(&self, filter: Filter) -> Result<Vec<Key>> {
        Ok(lists::hits(self.view, &filter, Order::Priority)?
            .iter()
            .map(|hit| hit.key)
            .collect())
    }

    /// The beads that a word names by a field or a title, and those that only have it in a text.
    fn matches(&self, word: &str) -> Result<[Vec<Key>; 2]> {
        let (all, lower) = (Board::filter(), word.to_lowercase());
        if let Some(priority) = vocabulary::priority(word)
            .ok()
            .filter(|_| lower.starts_with('p'))
        {
            return Ok([
                self.keys(Filter {
                    priorities: vec![priority..=priority],
                    ..all
                })?,
                Vec::new(),
            ]);
        }
        let [mut named, mentioned] = search::keys_with(self.view, word)?;
        let assignee = Facet::Assignee(word.trim_start_matches('@').into());
        for facet in [
            assignee,
            Facet::Label(word.into()),
            Facet::Type(lower.clone()),
        ] {
            named.extend(self.keys(Filter {
                all_of: vec![facet],
                ..all.clone()
            })?);
        }
        named.extend(self.keys(Filter {
            statuses: Statuses::Only(vec![lower]),
            ..all
        })?);
        Ok([named, mentioned])
    }

    /// The beads that have every word: the one with that id, then those that the words name, and
    /// in each part unfinished ones first.
    pub fn find(&self, text: &str) -> Result<Vec<Key>> {
        let mut found: Vec<(Key, bool)> = self
            .keys(Board::filter())?
            .into_iter()
            .map(|key| (key, true))
            .collect();
        for word in text.split_whitespace() {
            let [named, mentioned] = self.matches(word)?.map(HashSet::<Key>::from_iter);
            found.retain_mut(|(key, is_named)| {
                *is_named &= named.contains(key);
                named.contains(key) || mentioned.contains(key)
            });
        }
        let exact = self.view.keys_named(text.trim())?;
        found.sort_by_key(|(key, is_named)| {
            (
                !exact.contains(key),
                !is_named,
                !self.stages.contains_key(key),
            )
        });
        Ok(found.into_iter().map(|(key, _)| key).collect())
    }
}
