//! The dependency graph for a terminal: a line a bead, below what it waits for, with the edges in
//! lanes at the left.

use anstyle::Style;
use renderdag::{Ancestor, GraphRowRenderer, Renderer};

use super::rows;
use crate::cli::output::page::{self, Page};
use crate::tracker::query::picture::{Card, Stage};

/// Stands for a bead while its lanes are drawn.
const SPOT: &str = "@";
/// Stands for a space that must not be trimmed away.
const GAP: &str = "_";
/// The room that a bead's text keeps, however many lanes there are.
const LEAST_TEXT: usize = 40;

fn look(stage: Stage) -> (Style, &'static str, &'static str) {
    match stage {
        Stage::Ready => (page::GOOD, "○", "ready"),
        Stage::Active => (page::BUSY, "◐", "in progress"),
        Stage::Blocked => (page::BAD, "●", "blocked"),
        Stage::Parked => (page::FAINT, "◇", "other"),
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
        let mut renderer = GraphRowRenderer::new()
            .output()
            .with_min_row_height(0)
            .build_box_drawing();
        let mut draw = |at: &usize| {
            renderer.next_row(
                *at,
                later[*at].iter().copied().map(Ancestor::Parent).collect(),
                SPOT.into(),
                String::new(),
            )
        };
        let mut drawn: Vec<(&Card, String)> =
            group.iter().map(|at| (&cards[*at], draw(at))).collect();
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
                .map(|at| (&cards[*at], SPOT.to_owned()))
                .collect::<Vec<_>>(),
        );
        page.line("");
    }
    for (style, mark, name) in [
        Stage::Ready,
        Stage::Active,
        Stage::Blocked,
        Stage::Parked,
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

/// A bead straight below another waits for it. So where a lane ends and a new one starts, a gap
/// goes between.
fn keep_apart(drawn: &mut [(&Card, String)]) {
    let spot = |line: &str| line.split_once(SPOT).map(|(left, _)| left.chars().count());
    for at in 1..drawn.len() {
        let above = drawn[at - 1]
            .1
            .lines()
            .rfind(|line| !line.trim().is_empty())
            .and_then(spot);
        let (card, lanes) = &mut drawn[at];
        let first = lanes
            .lines()
            .find(|line| line.contains(SPOT))
            .unwrap_or_default();
        if card.place.after.is_empty() && above.is_some() && above == spot(first) {
            *lanes = format!("{}\n{lanes}", first.replace(SPOT, GAP));
        }
    }
}

fn write_group(page: &mut Page, drawn: &[(&Card, String)]) {
    let widest = drawn
        .iter()
        .flat_map(|(_, lanes)| lanes.lines())
        .map(|line| line.trim_end().chars().count())
        .max();
    let room = widest.unwrap_or(1).min(
        page.width
            .map_or(usize::MAX, |width| width.saturating_sub(LEAST_TEXT).max(3)),
    );
    let cells = |card: &Card| {
        let mut cells = rows::cells(&card.row.bead);
        let kind = cells
            .drain(2..rows::ALIGNED)
            .next_back()
            .filter(|(_, kind)| ["epic", "gate", "molecule"].contains(&kind.as_str()));
        cells.splice(2..2, kind.map(|(style, kind)| (style, format!("[{kind}]"))));
        cells
    };
    let texts = page.table_lines(room + 3, 2, drawn.iter().map(|(card, _)| cells(card)));

    for ((card, lanes), text) in drawn.iter().zip(&texts) {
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
