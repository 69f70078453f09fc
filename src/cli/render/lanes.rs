//! The dependency graph for a terminal: a line a bead, below what it waits for, with the edges in
//! lanes at the left.

use std::collections::{HashMap, HashSet};

use anstyle::Style;
use renderdag::{Ancestor, GraphRowRenderer, Renderer};

use super::rows;
use crate::cli::output::page::{self, Page};
use crate::tracker::query::picture::Card;
use crate::tracker::query::stages::Stage;

/// Stands for a bead while its lanes are drawn.
const SPOT: &str = "@";
/// Stands for a space that must not be trimmed away.
const GAP: &str = "_";
/// The room that a bead's text keeps, however many lanes there are.
const LEAST_TEXT: usize = 40;

/// More could not be followed by eye. An edge that finds no lane is given in words.
const MOST_LANES: usize = 48;

struct Drawn<'a> {
    card: &'a Card,
    lanes: String,
    /// The ids of what it waits for by edges that have no lane.
    undrawn: Vec<&'a str>,
}

fn look(stage: Stage) -> (Style, &'static str, &'static str) {
    match stage {
        Stage::Ready => (page::GOOD, "○", "ready"),
        Stage::Active => (page::BUSY, "◐", "in progress"),
        Stage::Blocked => (page::BAD, "●", "blocked"),
        Stage::Parked => (page::FAINT, "◇", "other"),
        Stage::Container => (page::PLAIN, "□", "container"),
        Stage::Done => (page::FAINT, "✓", "done"),
    }
}

pub fn write(page: &mut Page, cards: &[Card]) {
    let mut later = vec![Vec::new(); cards.len()];
    for (at, card) in cards.iter().enumerate() {
        for before in &card.place.after {
            later[*before].push(at);
        }
    }
    let is_alone = |at: usize| later[at].is_empty() && cards[at].place.after.is_empty();
    let (alone, joined): (Vec<usize>, Vec<usize>) = (0..cards.len()).partition(|at| is_alone(*at));
    for group in joined.chunk_by(|one, next| cards[*one].place.group == cards[*next].place.group) {
        let mut drawn = draw_lanes(cards, &later, group);
        keep_apart(&mut drawn);
        write_group(page, &drawn);
        page.line("");
    }
    if !alone.is_empty() {
        // Without a heading, they would read as a chain.
        page.part(page::STRONG, "On their own").line("");
        write_group(
            page,
            &alone
                .iter()
                .map(|at| Drawn {
                    card: &cards[*at],
                    lanes: SPOT.to_owned(),
                    undrawn: Vec::new(),
                })
                .collect::<Vec<_>>(),
        );
        page.line("");
    }
    for (style, mark, name) in [
        Stage::Ready,
        Stage::Active,
        Stage::Blocked,
        Stage::Parked,
        Stage::Container,
        Stage::Done,
    ]
    .map(look)
    {
        page.part(style, mark)
            .part(page::FAINT, &format!(" {name}  "));
    }
    page.part(page::BAD, "*")
        .part(page::FAINT, " critical path")
        .line("");
}

/// `later` gives what waits for each card.
fn draw_lanes<'a>(cards: &'a [Card], later: &[Vec<usize>], group: &[usize]) -> Vec<Drawn<'a>> {
    let mut renderer = GraphRowRenderer::new()
        .output()
        .with_min_row_height(0)
        .build_box_drawing();
    let (mut drawn, mut open) = (Vec::new(), HashSet::new());
    let mut undrawn = HashMap::<usize, Vec<&str>>::new();
    for &at in group {
        open.remove(&at);
        let mut lanes_to = Vec::new();
        for &waiter in &later[at] {
            if open.len() < MOST_LANES || open.contains(&waiter) {
                open.insert(waiter);
                lanes_to.push(Ancestor::Parent(waiter));
            } else {
                undrawn
                    .entry(waiter)
                    .or_default()
                    .push(cards[at].row.bead.id());
            }
        }
        drawn.push(Drawn {
            card: &cards[at],
            lanes: renderer.next_row(at, lanes_to, SPOT.into(), String::new()),
            undrawn: undrawn.remove(&at).unwrap_or_default(),
        });
    }
    drawn
}

/// A bead straight below another waits for it. So where a lane ends and a new one starts, a gap
/// goes between.
fn keep_apart(drawn: &mut [Drawn<'_>]) {
    let spot = |line: &str| line.split_once(SPOT).map(|(left, _)| left.chars().count());
    for at in 1..drawn.len() {
        let above = drawn[at - 1]
            .lanes
            .lines()
            .rfind(|line| !line.trim().is_empty())
            .and_then(spot);
        let Drawn {
            card,
            lanes,
            undrawn,
        } = &mut drawn[at];
        let first = lanes
            .lines()
            .find(|line| line.contains(SPOT))
            .unwrap_or_default();
        if card.place.after.len() == undrawn.len() && above.is_some() && above == spot(first) {
            *lanes = format!("{}\n{lanes}", first.replace(SPOT, GAP));
        }
    }
}

fn write_group(page: &mut Page, drawn: &[Drawn<'_>]) {
    let widest = drawn
        .iter()
        .flat_map(|one| one.lanes.lines())
        .map(|line| line.trim_end().chars().count())
        .max();
    let room = widest.unwrap_or(1).min(
        page.width
            .map_or(usize::MAX, |width| width.saturating_sub(LEAST_TEXT).max(3)),
    );
    let cells = |Drawn { card, undrawn, .. }: &Drawn<'_>| {
        let mut cells = rows::cells(&card.row.bead);
        let kind = cells
            .drain(2..rows::ALIGNED)
            .next_back()
            .filter(|(_, kind)| ["epic", "gate", "molecule"].contains(&kind.as_str()));
        cells.splice(2..2, kind.map(|(style, kind)| (style, format!("[{kind}]"))));
        if !undrawn.is_empty() {
            cells.push((page::FAINT, format!("(after {})", undrawn.join(", "))));
        }
        cells
    };
    let texts = page.table_lines(room + 3, 2, drawn.iter().map(cells));

    for (Drawn { card, lanes, .. }, text) in drawn.iter().zip(&texts) {
        let (style, mark, _) = look(card.stage);
        for line in lanes
            .lines()
            .map(str::trim_end)
            .filter(|line| !line.is_empty())
        {
            let (mut shown, has_bead): (String, _) =
                (line.chars().take(room).collect(), line.contains(SPOT));
            // Lanes that do not fit are cut, and a bead in one of them is shown at the cut.
            if shown.len() < line.len() {
                shown.pop();
                shown += if has_bead && !shown.contains(SPOT) {
                    SPOT
                } else {
                    "…"
                };
            }
            let Some((left, right)) = shown.split_once(SPOT) else {
                page.part(page::FAINT, shown.replace(GAP, " ").trim_end())
                    .line("");
                continue;
            };
            page.part(page::FAINT, left)
                .part(style, mark)
                .part(page::FAINT, right);
            page.part(page::PLAIN, &" ".repeat(room + 1 - shown.chars().count()));
            page.part(page::BAD, if card.critical { "* " } else { "  " })
                .text
                .push_str(text);
        }
    }
}
