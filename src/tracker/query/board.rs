//! What the board shows. The JSON of these types is that of `Board` and `Bead` in the board's
//! `data.js`.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use super::picture::{Card, Stage};
use crate::model::{Key, Updates, field};
use crate::tracker::engine::{View, holds};

#[derive(Serialize)]
pub struct Board {
    project: String,
    /// Like every time here, in milliseconds.
    now: i64,
    beads: Vec<BoardBead>,
}

#[derive(Serialize)]
struct BoardBead {
    id: String,
    title: String,
    status: String,
    stage: Stage,
    #[serde(rename = "type")]
    kind: String,
    priority: i64,
    assignee: String,
    labels: Vec<String>,
    created: i64,
    closed: Option<i64>,
    lease: Option<i64>,
    critical: bool,
    /// The places in [`Board::beads`] of those that it is drawn after.
    after: Vec<usize>,
    edges: Vec<BoardEdge>,
    holds: Vec<String>,
    updates: Vec<(&'static str, String)>,
    texts: Vec<(&'static str, String)>,
    comments: Vec<BoardComment>,
}

#[derive(Serialize)]
struct BoardEdge {
    kind: String,
    id: String,
    /// The target's place, if it is on the board.
    to: Option<usize>,
}

#[derive(Serialize)]
struct BoardComment {
    author: String,
    time: i64,
    text: String,
}

pub fn board(view: &View<'_>, cards: &[Card]) -> Result<Board> {
    let places: HashMap<Key, usize> = cards.iter().map(|card| card.place.key).zip(0..).collect();
    let beads = cards
        .iter()
        .map(|card| board_bead(view, card, &places))
        .collect::<Result<_>>()?;
    Ok(Board {
        project: view.tracker.repo().project_name(),
        now: view.now.0,
        beads,
    })
}

fn board_bead(view: &View<'_>, card: &Card, places: &HashMap<Key, usize>) -> Result<BoardBead> {
    let (bead, comments) = (&card.row.bead, view.comments(&card.row.bead)?);
    let edges = card.row.edges.iter().map(|(id, edge)| BoardEdge {
        kind: edge.kind().into(),
        id: id.clone(),
        to: places.get(&edge.target).copied(),
    });
    let reason =
        Some(("Close reason", bead.get(field::CLOSE_REASON))).filter(|(_, text)| !text.is_empty());
    Ok(BoardBead {
        id: bead.id().into(),
        title: bead.title().into(),
        status: bead.status().into(),
        stage: card.stage,
        kind: bead.issue_type().into(),
        priority: bead.priority(),
        assignee: bead.assignee().into(),
        labels: bead.labels().map(str::to_owned).collect(),
        created: bead.created().0,
        closed: bead.is_finished().then(|| bead.closed().0),
        lease: bead
            .claim()
            .and_then(|claim| claim.expires())
            .map(|end| end.0),
        critical: card.critical,
        after: card.place.after.clone(),
        edges: edges.collect(),
        holds: if card.stage == Stage::Done {
            Vec::new()
        } else {
            holds::blockers(view, bead.clone())?.reasons
        },
        updates: Updates::of(bead, &comments).lines(),
        texts: bead
            .texts()
            .chain(reason)
            .map(|(heading, text)| (heading, text.to_owned()))
            .collect(),
        comments: comments
            .iter()
            .map(|one| BoardComment {
                author: one.author().into(),
                time: one.created().0,
                text: one.text().into(),
            })
            .collect(),
    })
}
