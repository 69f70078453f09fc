//! Changes to fields, as text.

use serde_json::Value;

use super::rows;
use crate::cli::output::page::{self, Cell, Page};
use crate::cli::output::projection::plain;
use crate::model::{excerpt, field};
use crate::tracker::history::differences::FieldChange;
use crate::tracker::history::log::Event;

/// What the making of a bead sets that the event's own line already says.
const IMPLIED: &[&str] = &[
    field::ID.name,
    field::CREATED_AT.name,
    field::CREATED_BY.name,
    field::OWNER.name,
    field::CLOSED_AT.name,
    field::STARTED_AT.name,
    field::DELETED_AT.name,
    field::DELETED_BY.name,
];

pub fn event_cells(event: &Event) -> Vec<Cell> {
    vec![
        (page::BUSY, event.short().into()),
        (page::FAINT, rows::when(event.time)),
        (page::ID, excerpt(&event.actor, 20)),
        (page::PLAIN, event.summary.clone()),
    ]
}

pub fn write(page: &mut Page, changes: &[FieldChange]) {
    for FieldChange { field, old, new } in changes.iter().filter(|change| {
        !IMPLIED.contains(&change.field.as_str())
            || (change.field == field::ID.name && !change.old.is_null())
    }) {
        let (before, after) = (plain(old), plain(new));
        page.part(page::FAINT, &format!("    {}:", page::one_line(field)));
        if field::is_long_text(field) || before.contains('\n') || after.contains('\n') {
            page.line("");
            let [before, after] =
                [before, after].map(|text| if text.is_empty() { text } else { text + "\n" });
            for line in similar::TextDiff::configure()
                .timeout(std::time::Duration::from_secs(1))
                .diff_lines(&before, &after)
                .iter_all_changes()
            {
                let (style, sign) = match line.tag() {
                    similar::ChangeTag::Delete => (page::BAD, '-'),
                    similar::ChangeTag::Insert => (page::GOOD, '+'),
                    similar::ChangeTag::Equal => continue,
                };
                page.part(style, &format!("      {sign} {}", line.value().trim_end()))
                    .line("");
            }
            continue;
        }
        match (old, new) {
            (Value::Null, Value::Bool(true)) => page.part(page::GOOD, " added"),
            (Value::Bool(true), Value::Null) => page.part(page::BAD, " removed"),
            (Value::Null, _) => page.part(page::GOOD, &format!(" {after}")),
            _ => page
                .part(page::BAD, &format!(" {before}"))
                .part(page::PLAIN, " → ")
                .part(page::GOOD, if new.is_null() { "(none)" } else { &after }),
        }
        .line("");
    }
}
