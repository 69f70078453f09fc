//! What waits for a person, as text.

use crate::cli::output::page::{self, Cell, Page};
use crate::model::{Time, counted, dates, excerpt};
use crate::tracker::query::inbox::Item;

/// How many of an item's cells line up in a table.
pub const ALIGNED: usize = 3;

pub fn cells(item: &Item, now: Time) -> Vec<Cell> {
    vec![
        (page::ID, item.issue_id.clone().unwrap_or(item.id.clone())),
        (page::BUSY, item.kind.name().into()),
        (page::FAINT, dates::roughly(now.since(item.since))),
        (page::PLAIN, item.title.clone()),
    ]
}

pub fn write(page: &mut Page, items: &[Item], now: Time) {
    if items.is_empty() {
        return page.line("Nothing needs you.");
    }
    let row = |item: &Item| {
        let mut lines: Vec<String> = item
            .reason
            .lines()
            .filter(|line| !line.trim().is_empty())
            .take(6)
            .map(|line| excerpt(line, 400))
            .collect();
        let others = item.holds_up_count - item.holds_up.len();
        let rest = if others > 0 {
            format!(" and {}", counted(others, "other"))
        } else {
            String::new()
        };
        if !item.holds_up.is_empty() {
            lines.push(format!("Holds up {}{rest}", item.holds_up.join(", ")));
        }
        lines.push(format!("$ {}", item.commands.join("   or   ")));
        (cells(item, now), lines)
    };
    page.annotated_table(ALIGNED, items.iter().map(row).collect());
}
