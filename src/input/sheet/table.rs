//! CSV as spreadsheets save it: any of the usual separators, and perhaps a title above the header.

use std::borrow::Cow;

use anyhow::Result;

use super::columns::{self, Column};
use crate::model::{Code, excerpt};

/// The header is among this many first rows.
const HEADER_WITHIN: usize = 20;
/// A row after the text, which is read as one only if every quote was closed.
const LAST_ROW: &str = "\0end";

pub struct Row {
    pub line: usize,
    pub cells: Vec<String>,
}

impl Row {
    fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells
            .iter()
            .map(|cell| cell.trim())
            .filter(|cell| !cell.is_empty())
    }

    fn width(&self) -> usize {
        self.filled().count()
    }

    /// Whether it only says how to read the file, or is the fence around one that was pasted.
    fn is_markup(&self) -> bool {
        self.width() == 1
            && self
                .filled()
                .all(|cell| cell.starts_with("sep=") || cell.starts_with("```"))
    }

    fn is_total(&self) -> bool {
        let first = self.filled().next().unwrap_or_default().to_lowercase();
        ["total", "totals", "sum", "grand total"].contains(&first.trim_end_matches(':'))
    }
}

pub struct Table {
    /// The lines of a title above the header, and of a total below the rows.
    pub left_out: Vec<usize>,
    pub headers: Vec<String>,
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
}

/// Whether a spreadsheet would compute a text, were it not for the apostrophes at its start.
fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.starts_with(['\t', '\r', '\n'])
        || text
            .trim_start()
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

/// A text as a cell that stays text.
pub fn guarded(text: &str) -> Cow<'_, str> {
    if is_formula(text) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

pub fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'')
        .filter(|text| is_formula(text))
        .unwrap_or(cell)
}

/// The rows that are not blank.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .from_reader(text.as_bytes());
    // Text that is in memory and is UTF-8 gives no errors.
    let rows = reader.into_records().flatten().map(|record| {
        let (line, start) = record.position().map_or((1, 0), |place| {
            (place.line() as usize, place.byte() as usize)
        });
        let blank_lines = text
            .bytes()
            .skip(start)
            .take_while(|byte| *byte == b'\n')
            .count();
        Row {
            line: line + blank_lines,
            cells: record.iter().map(str::to_owned).collect(),
        }
    });
    rows.filter(|row| row.width() > 0 && !row.is_markup())
}

/// The separator, and how many rows come before the header: whichever gives most known columns.
fn find_header(text: &str) -> Option<(u8, usize)> {
    let mut best: Option<(usize, u8, usize)> = None;
    for separator in *b",;\t|" {
        let mut widest_above = 0;
        for (before, row) in rows(text, separator).take(HEADER_WITHIN).enumerate() {
            let columns = columns::of_headers(&row.cells);
            let known = columns
                .iter()
                .filter(|column| **column != Column::Other)
                .count();
            // A row of data may well have a cell that says Task, but then a row as wide is above it.
            if columns.contains(&columns::TITLE)
                && row.width() > widest_above
                && (before == 0 || known > 1)
                && best.is_none_or(|(most, ..)| known > most)
            {
                best = Some((known, separator, before));
            }
            widest_above = widest_above.max(row.width());
        }
    }
    best.map(|(_, separator, before)| (separator, before))
}

pub fn has_header(text: &str) -> bool {
    find_header(text).is_some()
}

pub fn read(text: &str) -> Result<Table> {
    let Some((separator, before)) = find_header(text) else {
        let first = excerpt(text.trim_start().lines().next().unwrap_or_default(), 60);
        return Code::InvalidInput.fail(
            format!("no column is headed Title, Summary or Task; the file begins {first:?}"),
            "Add a row of headers, with one of those above the titles.",
        );
    };
    let mut rows: Vec<Row> = rows(&format!("{text}\n{LAST_ROW}"), separator).collect();
    let mut left_out: Vec<usize> = rows.drain(..before).map(|row| row.line).collect();
    let last = rows.pop();
    if rows.is_empty() || last.as_ref().is_some_and(|last| last.cells != [LAST_ROW]) {
        return Code::InvalidInput.fail(
            format!(
                "line {}: a quoted cell is not closed",
                last.map_or(1, |last| last.line)
            ),
            "Add the missing quote, or save the file again from a spreadsheet.",
        );
    }
    let header = rows.remove(0).cells;
    left_out.extend(rows.pop_if(|row| row.is_total()).map(|row| row.line));
    // Pages that were joined have a header each.
    rows.retain(|row| row.cells != header);
    for row in &rows {
        if let Some(extra) = row
            .cells
            .iter()
            .skip(header.len())
            .find(|cell| !cell.trim().is_empty())
        {
            return Code::InvalidInput.fail(
                format!(
                    "line {}: the cell {:?} has no column",
                    row.line,
                    excerpt(extra, 40)
                ),
                "Put quotes around each cell that holds the separator, with no space before them.",
            );
        }
    }
    Ok(Table {
        left_out,
        columns: columns::of_headers(&header),
        headers: header.iter().map(|name| name.trim().to_owned()).collect(),
        rows,
    })
}
