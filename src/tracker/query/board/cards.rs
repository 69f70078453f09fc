//! Beads as the board's cards.

use std::collections::HashMap;

use anyhow::Result;
use serde::Serialize;

use crate::graph::{Graph, layout};
use crate::model::{Bead, Edge, Key, Life, Updates, field};
use crate::tracker::engine::View;
use crate::tracker::query::blockers;
use crate::tracker::query::filter::{Filter, Statuses};
use crate::tracker::query::inbox::{self, Item};
use crate::tracker::query::stages::{self, Stage};

/// The tracker as the board sees it. It reads only the beads that it is asked for.
pub struct Board<'a> {
    pub view: &'a View<'a>,
    /// In order of priority.
    pub(super) unfinished: Vec<(Key, Stage)>,
    pub(super) stages: HashMap<Key, Stage>,
    needs: HashMap<Key, Vec<Item>>,
}

#[derive(Serialize)]
pub struct Card {
    #[serde(skip)]
    pub key: Key,
    pub(super) id: String,
    title: String,
    status: String,
    stage: Stage,
    #[serde(rename = "type")]
    kind: String,
    priority: i64,
    assignee: String,
    labels: Vec<String>,
    /// Like every time here, in milliseconds.
    created: i64,
    closed: Option<i64>,
    due: Option<i64>,
    /// In per cent, as its worker has reported it.
    progress: Option<u8>,
    holds: Vec<String>,
    needs: Vec<Item>,
    /// How many of the beads below it are finished, and how many there are.
    tally: Option<[usize; 2]>,
    parents: Vec<String>,
    /// In a graph, what it is drawn after.
    after: Vec<String>,
}

impl<'a> Board<'a> {
    /// Every bead that a board has.
    pub fn filter() -> Filter {
        Filter {
            statuses: Statuses::All,
            ..Filter::pictured()
        }
    }

    pub fn new(view: &'a View<'a>) -> Result<Board<'a>> {
        let unfinished = stages::unfinished(view, &Board::filter())?;
        let mut needs: HashMap<Key, Vec<Item>> = HashMap::new();
        for item in inbox::all(view)? {
            if let Some(key) = item.key {
                needs.entry(key).or_default().push(item);
            }
        }
        Ok(Board {
            view,
            stages: unfinished.iter().copied().collect(),
            unfinished,
            needs,
        })
    }

    /// A wisp or a peer's bead is on no board, but may be at the end of an edge.
    fn stage(&self, bead: &Bead) -> Result<Stage> {
        match self.stages.get(&bead.key) {
            Some(stage) => Ok(*stage),
            None if bead.is_finished() => Ok(Stage::Done),
            None => {
                let alone = Filter {
                    among: Some(vec![bead.key]),
                    peers: true,
                    ..Filter::default()
                };
                Ok(stages::unfinished(self.view, &alone)?
                    .first()
                    .map_or(Stage::Parked, |(_, stage)| *stage))
            }
        }
    }

    fn tally(&self, key: Key) -> Result<Option<[usize; 2]>> {
        let (below, mut finished) = (self.view.descendant_keys(key)?, 0);
        for key in &below {
            finished += usize::from(
                self.view
                    .cache
                    .node(*key)?
                    .is_some_and(|node| node.facts.life == Life::Finished),
            );
        }
        Ok((!below.is_empty()).then_some([finished, below.len()]))
    }

    pub fn card(&self, key: Key) -> Result<Card> {
        let view = self.view;
        let bead = view.cache.known(key)?;
        let stage = self.stage(&bead)?;
        let needs = self
            .needs
            .get(&key)
            .into_iter()
            .flatten()
            .map(|item| inbox::with_holds(view, item.clone()));
        let edges = view.named_edges(&bead, false)?.into_iter();
        Ok(Card {
            key,
            id: bead.id().into(),
            title: bead.title().into(),
            status: bead.status().into(),
            stage,
            kind: bead.issue_type().into(),
            priority: bead.priority(),
            assignee: bead.assignee().into(),
            labels: bead.labels().map(str::to_owned).collect(),
            created: bead.created().0,
            closed: bead.is_finished().then(|| bead.closed().0),
            due: bead.get(field::DUE_AT).map(|due| due.0),
            progress: match stage {
                Stage::Active => Updates::of(&bead, &view.comments(&bead)?).progress,
                _ => None,
            },
            needs: needs.collect::<Result<_>>()?,
            tally: self.tally(key)?,
            parents: edges
                .filter(|(_, edge)| edge.kind() == Edge::PARENT)
                .map(|(id, _)| id)
                .collect(),
            after: Vec::new(),
            holds: match stage {
                Stage::Done => Vec::new(),
                _ => blockers::explained(view, bead)?.reasons,
            },
        })
    }

    pub fn cards(&self, keys: impl IntoIterator<Item = Key>) -> Result<Vec<Card>> {
        keys.into_iter().map(|key| self.card(key)).collect()
    }

    /// Cards in drawing order, each after all that it waits for among them.
    pub fn arranged(&self, keys: &[Key]) -> Result<Vec<Card>> {
        let mut cards: Vec<Card> = Vec::new();
        for place in layout::arrange(self.view.cache, keys)? {
            let after = place.after.iter().map(|at| cards[*at].id.clone()).collect();
            cards.push(Card {
                after,
                ..self.card(place.key)?
            });
        }
        Ok(cards)
    }
}
