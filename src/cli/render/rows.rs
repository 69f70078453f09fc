//! Beads as lines of text, and lists of them as reports.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use anstyle::Style;
use serde_json::Value;

use crate::cli::context::Context;
use crate::cli::output::page::{self, Cell, Page};
use crate::cli::output::report::Report;
use crate::model::vocabulary::{DEFERRED, FAILED, IN_PROGRESS, OPEN};
use crate::model::{Bead, Time, field};
use crate::tracker::query::details::Row;
use crate::tracker::query::lists::Listing;
use crate::tracker::query::reports::Reported;

/// How many of a bead's cells line up in a table.
pub const ALIGNED: usize = 4;

pub fn status_style(bead: &Bead) -> Style {
    match bead.status_meaning() {
        OPEN => page::GOOD,
        IN_PROGRESS | "hooked" => page::BUSY,
        FAILED | "blocked" => page::BAD,
        _ if bead.status_meaning() == DEFERRED || !bead.is_live() => page::FAINT,
        _ => page::PLAIN,
    }
}

/// Id, priority, status, type, title, then the assignee and labels.
pub fn cells(bead: &Bead) -> Vec<Cell> {
    let urgency = match bead.priority() {
        ..=0 => page::BAD.bold(),
        1 => page::BUSY,
        _ => page::PLAIN,
    };
    let labels: Vec<&str> = bead.labels().collect();
    vec![
        (page::ID, bead.id().into()),
        (urgency, format!("P{}", bead.priority())),
        (status_style(bead), bead.status().into()),
        (page::FAINT, bead.issue_type().into()),
        (page::PLAIN, bead.title().into()),
        (
            page::BUSY,
            if bead.assignee().is_empty() {
                String::new()
            } else {
                format!("@{}", bead.assignee())
            },
        ),
        (
            page::FAINT,
            if labels.is_empty() {
                String::new()
            } else {
                format!("[{}]", labels.join(", "))
            },
        ),
        (
            page::FAINT,
            bead.peer()
                .map(|name| format!("(peer {name})"))
                .unwrap_or_default(),
        ),
    ]
}

pub fn row_cells(row: &Row) -> Vec<Cell> {
    let mut cells = cells(&row.bead);
    if row.blocked {
        cells.insert(ALIGNED + 1, (page::BAD, "(blocked)".into()));
    }
    cells
}

pub fn table<'a>(page: &mut Page, indent: &str, beads: impl IntoIterator<Item = &'a Bead>) {
    page.table(indent, ALIGNED, beads.into_iter().map(cells));
}

/// Beads, each with what was last reported on it.
pub fn reports(page: &mut Page, reports: &[Reported]) {
    let lines = |reported: &Reported| {
        reported
            .updates
            .lines()
            .into_iter()
            .map(|(name, text)| format!("{name}: {text}"))
            .collect()
    };
    page.annotated_table(
        ALIGNED,
        reports
            .iter()
            .map(|reported| (cells(&reported.bead), lines(reported)))
            .collect(),
    );
}

/// Progress as ten blocks.
pub fn bar(done: usize, total: usize) -> String {
    let filled = (done * 10).checked_div(total).unwrap_or(0).min(10);
    "█".repeat(filled) + &"░".repeat(10 - filled)
}

/// A time in the local zone, to the minute.
pub fn when(time: Time) -> String {
    time.utc()
        .with_timezone(&chrono::Local)
        .format("%Y-%m-%d %H:%M")
        .to_string()
}

/// Says so if a list was cut short, and returns what is left.
pub fn shown<T>(context: &Context<'_>, listing: Listing<T>) -> Vec<T> {
    if listing.items.len() < listing.total {
        context.notes.add(format!(
            "showing {} of {}; add -n 0 to see them all",
            listing.items.len(),
            listing.total
        ));
    }
    listing.items
}

#[derive(Clone, Copy, Default)]
pub struct Layout {
    /// Put children under their parents.
    pub tree: bool,
    /// An order was asked for, so children stay in it.
    pub sorted: bool,
    /// Add each description.
    pub long: bool,
}

pub fn to_json(rows: &[Row]) -> Value {
    rows.iter().map(|row| Value::from(row.to_json())).collect()
}

/// A list of rows. `empty` is what to say if there are none.
pub fn report(rows: Vec<Row>, layout: Layout, empty: &'static str) -> Report {
    Report::new(
        rows,
        |rows| to_json(rows),
        move |rows, page| {
            if rows.is_empty() {
                page.line(empty);
            } else if layout.long {
                for row in rows {
                    page.table("", ALIGNED, [row_cells(row)]);
                    page.block("    ", row.bead.get(field::DESCRIPTION));
                    page.line("");
                }
            } else if layout.tree {
                page.table("", ALIGNED, nested(rows, layout.sorted));
            } else {
                page.table("", ALIGNED, rows.iter().map(row_cells));
            }
        },
    )
}

/// Each row after its parent, with its title indented. The ids stay in the first column, for
/// scripts. Siblings come oldest first, which is how a plan reads, unless the rows are `sorted`.
fn nested(rows: &[Row], sorted: bool) -> Vec<Vec<Cell>> {
    let listed: HashSet<&str> = rows.iter().map(|row| row.bead.id()).collect();
    let mut children: HashMap<Option<&str>, Vec<&Row>> = HashMap::new();
    for row in rows.iter().rev() {
        children
            .entry(row.parent().filter(|parent| listed.contains(parent)))
            .or_default()
            .push(row);
    }
    let are_siblings = |rows: &[&Row]| {
        rows.iter()
            .all(|row| row.parent().is_some() && row.parent() == rows[0].parent())
    };
    for siblings in children
        .values_mut()
        .filter(|rows| !sorted && are_siblings(rows))
    {
        siblings
            .sort_by_key(|row| Reverse((row.bead.created(), row.bead.position(), row.bead.id())));
    }
    let roots = children.remove(&None).unwrap_or_default();
    // Every row follows as a root of its own, so that one on a loop of parents is still shown.
    let mut pending: Vec<(usize, &Row)> =
        rows.iter().rev().chain(roots).map(|row| (0, row)).collect();
    let (mut seen, mut lines) = (HashSet::new(), Vec::new());
    while let Some((depth, row)) = pending.pop() {
        if seen.insert(row.bead.key) {
            let mut cells = row_cells(row);
            cells[ALIGNED].1.insert_str(0, &branch(depth));
            lines.push(cells);
            pending.extend(
                children
                    .remove(&Some(row.bead.id()))
                    .into_iter()
                    .flatten()
                    .map(|child| (depth + 1, child)),
            );
        }
    }
    lines
}

/// What goes before a title that is `depth` levels down a tree.
pub fn branch(depth: usize) -> String {
    depth
        .checked_sub(1)
        .map_or(String::new(), |above| "  ".repeat(above.min(40)) + "└ ")
}
