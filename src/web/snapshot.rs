//! The page as a file, which holds the whole tracker.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use serde::Serialize;

use super::board;
use super::details::{self, Details, Need};
use crate::model::Key;
use crate::tracker::engine::View;
use crate::tracker::query::board::{Board, Card, Epic};
use crate::tracker::query::{inbox, picture};

#[derive(Serialize)]
struct Page {
    project: String,
    snapshot: Snapshot,
}

#[derive(Serialize)]
struct Snapshot {
    now: i64,
    /// In drawing order.
    cards: Vec<Card>,
    /// Those of each card.
    details: Vec<Details>,
    inbox: Vec<Need>,
    epics: Vec<Epic>,
    /// The critical path of each epic by its id, and that of all work by the empty id.
    paths: BTreeMap<String, Vec<String>>,
}

/// The page with these beads, or else with all, and how many it has.
pub fn page(view: &View<'_>, only: Option<Vec<Key>>) -> Result<(String, usize)> {
    let board = Board::new(view)?;
    let keys = only.map_or_else(|| picture::keys(view, &Board::filter()), Ok)?;
    let (cards, shown) = (
        board.arranged(&keys)?,
        keys.iter().copied().collect::<HashSet<Key>>(),
    );
    let mut all_details = Vec::new();
    for card in &cards {
        if let Some(bead) = view.bead(card.key)? {
            all_details.push(details::details(view, &bead, usize::MAX, &|other| {
                shown.contains(&other.key)
            })?);
        }
    }
    let (mut epics, mut paths) = (
        Vec::new(),
        BTreeMap::from([(String::new(), board.critical_path(None)?)]),
    );
    for epic in view.beads(board.epic_keys(usize::MAX, |key| shown.contains(&key))?)? {
        epics.push(board.epic(epic.key)?);
        paths.insert(epic.id().to_owned(), board.critical_path(Some(epic.key))?);
    }
    let items = inbox::oldest(view, None)?
        .items
        .into_iter()
        .filter(|item| item.key.is_none_or(|key| shown.contains(&key)));
    let inbox = items.map(|item| details::need(view, item)).collect();
    let snapshot = Snapshot {
        now: view.now.0,
        cards,
        details: all_details,
        inbox,
        epics,
        paths,
    };
    let page = Page {
        project: view.tracker.repo().project_name(),
        snapshot,
    };
    Ok((board::page(&page, "'none'")?, keys.len()))
}
