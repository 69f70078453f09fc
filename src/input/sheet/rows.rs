//! A table's rows as the records of an import.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::columns::{self, Column};
use super::table::{self, Row, Table};
use super::values::{self, DateOrder};
use crate::jsonl::writing;
use crate::model::vocabulary::{self, CLOSED};
use crate::model::{Bead, Code, Edge, Hint, Key, Object, Time, field, ids};
use crate::tracker::engine::View;

pub struct Reader<'a> {
    view: &'a View<'a>,
    table: &'a Table,
    order: Option<DateOrder>,
    /// The id of each row's bead.
    ids: Vec<String>,
    /// The rows that an id, a number or a title in the file stands for.
    named: HashMap<String, Vec<usize>>,
    /// For the id of a bead, the ids of those that say they block it.
    blockers: HashMap<String, Vec<String>>,
}

pub enum Read {
    /// With the ids of the bead and its new parent, if it is here under another.
    Record(Object, Option<[String; 2]>),
    /// The bead is here, and has changed since the row was written, or the row has no date.
    Stale(String),
}

/// The names in a cell that lists several.
fn names(cell: &str) -> impl Iterator<Item = &str> {
    cell.split([',', ';', '\n'])
        .map(str::trim)
        .filter(|name| !name.is_empty())
}

fn lookup_name(name: &str) -> String {
    values::without_decimals(name).to_lowercase()
}

impl<'a> Reader<'a> {
    pub fn new(
        view: &'a View<'a>,
        table: &'a Table,
        order: Option<DateOrder>,
    ) -> Result<Reader<'a>> {
        let mut reader = Reader {
            view,
            table,
            order,
            ids: Vec::new(),
            named: HashMap::new(),
            blockers: HashMap::new(),
        };
        let cells = table.rows.iter().flat_map(|row| reader.cells(row));
        let dates = cells
            .filter(|(column, ..)| matches!(column, Column::Date(_)))
            .map(|(.., cell)| cell);
        reader.order = order.or_else(|| values::evident_order(dates));
        for (at, row) in table.rows.iter().enumerate() {
            let names =
                [Column::Id, Column::Number, columns::TITLE].map(|column| reader.cell(row, column));
            for name in names.into_iter().filter(|name| !name.is_empty()) {
                let rows = reader.named.entry(lookup_name(name)).or_default();
                if rows.last() != Some(&at) {
                    rows.push(at);
                }
            }
        }
        reader.ids = reader.choose_ids()?;
        for (at, row) in table.rows.iter().enumerate() {
            for waiter in reader
                .targets(at, Column::Blocks)
                .with_context(|| format!("line {}", row.line))?
            {
                if !reader.ids.contains(&waiter) {
                    view.note(format!(
                        "line {}: {waiter} is not in the file, so it was not made to wait",
                        row.line
                    ));
                }
                let blocker = reader.ids[at].clone();
                reader.blockers.entry(waiter).or_default().push(blocker);
            }
        }
        Ok(reader)
    }

    /// A bare number is an id only within its file. The same file must give the same ids again, so
    /// such a row's comes from its title and its parent's.
    fn choose_ids(&self) -> Result<Vec<String>> {
        let (mut chosen, mut repeats) = (Vec::new(), HashMap::<String, usize>::new());
        for row in &self.table.rows {
            let [own, title, parent] =
                [Column::Id, columns::TITLE, Column::Parent].map(|column| self.cell(row, column));
            let parent_row = self
                .named
                .get(&lookup_name(parent))
                .map(|rows| &self.table.rows[rows[0]]);
            let place = format!(
                "{}\n{title}",
                parent_row.map_or(parent, |row| self.cell(row, columns::TITLE))
            );
            let is_local = ids::split(own).0.is_empty() && self.view.keys_named(own)?.is_empty();
            let repeat = repeats
                .entry(if is_local { place.clone() } else { own.into() })
                .or_default();
            *repeat += 1;
            if !is_local && *repeat > 1 {
                self.view.note(format!(
                    "line {}: an earlier row has the id {own} too",
                    row.line
                ));
            }
            chosen.push(match is_local {
                true => ids::mint(
                    &self.view.prefix(),
                    &place,
                    Time::ZERO,
                    Key::of_id(&repeat.to_string()),
                    8,
                ),
                false => own.to_owned(),
            });
        }
        Ok(chosen)
    }

    /// Each cell of a row, with its column and header.
    fn cells(&self, row: &'a Row) -> impl Iterator<Item = (Column, &'a str, &'a str)> + use<'a> {
        let table = self.table;
        let cells = table.columns.iter().zip(&table.headers).zip(&row.cells);
        cells.map(|((column, header), cell)| {
            (*column, header.as_str(), table::unguarded(cell).trim())
        })
    }

    fn cell(&self, row: &'a Row, wanted: Column) -> &'a str {
        self.cells(row)
            .find(|(column, ..)| *column == wanted)
            .map_or("", |(.., cell)| cell)
    }

    /// The ids of the beads that a row names in the columns of one kind.
    fn targets(&self, at: usize, wanted: Column) -> Result<Vec<String>> {
        let row = &self.table.rows[at];
        let rows_named = |name: &str| self.named.get(&lookup_name(name));
        let mut targets = Vec::new();
        let cells: Vec<_> = self
            .cells(row)
            .filter(|(column, _, cell)| *column == wanted && !cell.is_empty())
            .collect();
        for &(.., cell) in &cells {
            let listed: Vec<&str> = if rows_named(cell).is_some() {
                vec![cell]
            } else {
                names(cell).collect()
            };
            for name in listed {
                targets.push(match rows_named(name).map(Vec::as_slice) {
                    Some([first, rest @ ..])
                        if rest
                            .iter()
                            .all(|other| self.ids[*other] == self.ids[*first]) =>
                    {
                        self.ids[*first].clone()
                    }
                    Some(_) => {
                        return Code::Ambiguous.fail(
                            format!("several rows are named {name:?}"),
                            "Name the row by an id of its own.",
                        );
                    }
                    // Jira gives the key of a parent too, in a column of its own.
                    None if wanted == Column::Parent
                        && self.table.columns.contains(&Column::Number)
                        && ids::split(name).0.is_empty() =>
                    {
                        if cells.len() == 1 {
                            self.view.note(format!(
                                "line {}: its parent {name} is not in the file",
                                row.line
                            ));
                        }
                        continue;
                    }
                    None if ["-", "none", "n/a"].contains(&name.to_lowercase().as_str()) => {
                        continue;
                    }
                    None if name.starts_with("external:") || self.points_at(at, name)? => {
                        name.to_owned()
                    }
                    None if name.contains(char::is_whitespace)
                        || (ids::split(name).0.is_empty()
                            && self.view.keys_named(name)?.is_empty()) =>
                    {
                        return Code::NotFound.fail(
                            format!("no row has the id or title {name:?}"),
                            "Put commas between ids or titles.",
                        );
                    }
                    None => name.to_owned(),
                });
            }
        }
        Ok(targets)
    }

    /// Whether a row's bead has an edge to this id already, which no bead here need have.
    fn points_at(&self, at: usize, id: &str) -> Result<bool> {
        for bead in self.view.beads(self.view.keys_named(&self.ids[at])?)? {
            let edges = self.view.named_edges(&bead, true)?;
            if edges.iter().any(|(target, _)| target == id) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The record for a row. For a bead that is here, it differs only in the file's columns.
    pub fn read(&self, at: usize) -> Result<Read> {
        let (row, id, view) = (&self.table.rows[at], &self.ids[at], self.view);
        if self.cell(row, columns::TITLE).is_empty() {
            return Code::InvalidInput.fail("the row has no title", Hint::CorrectOrSkipLine);
        }
        let known = view.beads(view.keys_named(id)?)?.into_iter().next();
        let before = match &known {
            Some(bead) => writing::write_bead(bead, &[], &[]),
            None => Object::from_iter([
                ("id".into(), id.as_str().into()),
                ("priority".into(), 2.into()),
            ]),
        };
        let mut json = before.clone();
        for (column, header, cell) in self.cells(row) {
            self.fill(&mut json, row, (column, header, cell))
                .with_context(|| format!("under {header}"))?;
        }
        let is_dated_closed = !self.cell(row, Column::Date(field::CLOSED_AT)).is_empty();
        if is_dated_closed && self.cell(row, Column::Status).is_empty() {
            json.insert(field::STATUS.name.into(), CLOSED.into());
        }
        let (mut edges, mut moved) = (self.edges(at)?, None);
        if let Some(bead) = known {
            let written = json
                .get(field::UPDATED_AT.name)
                .and_then(|time| Time::parse(time.as_str()?));
            json[field::UPDATED_AT.name] = before[field::UPDATED_AT.name].clone();
            let had = view.named_edges(&bead, true)?;
            edges.retain(|(kind, target)| {
                !had.iter()
                    .any(|(id, edge)| id == target && edge.kind() == *kind)
            });
            let comments = json.shift_remove("comments");
            if json != before || !edges.is_empty() {
                if !self.is_current(row, &bead, written) {
                    return Ok(Read::Stale(id.clone()));
                }
                json[field::UPDATED_AT.name] = view.now.after(bead.updated()).into();
                // Without it, the status and the assignee decide whether the claim goes on.
                json.shift_remove(field::CLAIM.name);
                if had.iter().any(|(_, edge)| edge.kind() == Edge::PARENT) {
                    let parent = edges
                        .extract_if(.., |(kind, _)| *kind == Edge::PARENT)
                        .next();
                    moved = parent.map(|(_, parent)| [id.clone(), parent]);
                }
            }
            json.extend(comments.map(|comments| ("comments".into(), comments)));
        }
        let edges = edges
            .into_iter()
            .map(|(kind, target)| json!({"depends_on_id": target, "type": kind}));
        json.insert("dependencies".into(), edges.collect());
        Ok(Read::Record(json, moved))
    }

    fn is_current(&self, row: &'a Row, bead: &Bead, written: Option<Time>) -> bool {
        !self.cell(row, Column::Date(field::UPDATED_AT)).is_empty()
            && written >= Some(bead.updated())
    }

    fn edges(&self, at: usize) -> Result<Vec<(&'static str, String)>> {
        let parent = self.targets(at, Column::Parent)?.into_iter().next();
        let mut waits = self.targets(at, Column::DependsOn)?;
        waits.extend(
            self.blockers
                .get(&self.ids[at])
                .into_iter()
                .flatten()
                .cloned(),
        );
        waits.sort();
        waits.dedup();
        let waits = waits.into_iter().map(|id| (Edge::BLOCKS, id));
        Ok(parent
            .map(|id| (Edge::PARENT, id))
            .into_iter()
            .chain(waits)
            .collect())
    }

    fn fill(
        &self,
        json: &mut Object,
        row: &'a Row,
        (column, header, cell): (Column, &str, &str),
    ) -> Result<()> {
        let (name, value): (&str, Value) = match column {
            Column::Text(field)
                if json
                    .get(field.name)
                    .and_then(Value::as_str)
                    .is_some_and(|old| old.replace("\r\n", "\n").trim() == cell) =>
            {
                return Ok(());
            }
            Column::Text(field) => (field.name, cell.into()),
            Column::Date(field) if field == field::UPDATED_AT && cell.is_empty() => return Ok(()),
            Column::Date(field) if cell.is_empty() => (field.name, cell.into()),
            _ if cell.is_empty() => return Ok(()),
            Column::Date(field) => {
                let time = values::date(cell, self.order)?;
                if json
                    .get(field.name)
                    .and_then(|old| Time::parse(old.as_str()?))
                    == Some(time)
                {
                    return Ok(());
                }
                (field.name, time.into())
            }
            Column::Status if json.get(field::STATUS.name).is_some_and(|old| old == cell) => {
                return Ok(());
            }
            Column::Status => {
                let by_category = || values::status(self.cell(row, Column::StatusCategory));
                let status = values::status(cell)
                    .or_else(by_category)
                    .unwrap_or(cell.to_owned());
                if status == CLOSED && vocabulary::reports_failure(cell) {
                    json.insert(field::CLOSE_REASON.name.into(), cell.into());
                }
                (field::STATUS.name, status.into())
            }
            Column::Priority
                if ["no priority", "none", "-"].contains(&cell.to_lowercase().as_str()) =>
            {
                return Ok(());
            }
            Column::Priority => (
                field::PRIORITY.name,
                vocabulary::priority_or_word(values::without_decimals(cell))?.into(),
            ),
            Column::Type => (field::ISSUE_TYPE.name, values::issue_type(cell).into()),
            Column::Minutes => (
                field::ESTIMATED_MINUTES.name,
                values::whole_number(cell)?.into(),
            ),
            Column::Seconds => (
                field::ESTIMATED_MINUTES.name,
                (values::whole_number(cell)? / 60).into(),
            ),
            Column::Labels => {
                let mut labels = json
                    .get("labels")
                    .and_then(Value::as_array)
                    .cloned()
                    .unwrap_or_default();
                // A label of ours may have a separator in it.
                if labels
                    .iter()
                    .filter_map(Value::as_str)
                    .collect::<Vec<_>>()
                    .join(", ")
                    != cell
                {
                    labels.extend(
                        names(cell)
                            .map(Value::from)
                            .filter(|label| !labels.contains(label))
                            .collect::<Vec<_>>(),
                    );
                }
                ("labels", labels.into())
            }
            Column::Comment => {
                let mut comments = json
                    .get("comments")
                    .and_then(Value::as_array)
                    .cloned()
                    .unwrap_or_default();
                comments.push(self.comment(cell));
                ("comments", comments.into())
            }
            Column::Other if header.is_empty() => {
                return Code::InvalidInput.fail(
                    format!("{cell:?} is in a column with no header"),
                    "Name the column, or remove it.",
                );
            }
            Column::Other => {
                let mut metadata = json
                    .get("metadata")
                    .and_then(Value::as_object)
                    .cloned()
                    .unwrap_or_default();
                let same = self
                    .cells(row)
                    .filter(|(_, other, cell)| *other == header && !cell.is_empty());
                metadata.insert(
                    header.into(),
                    same.map(|(.., cell)| cell)
                        .collect::<Vec<_>>()
                        .join(", ")
                        .into(),
                );
                ("metadata", metadata.into())
            }
            Column::Id
            | Column::Number
            | Column::StatusCategory
            | Column::Parent
            | Column::DependsOn
            | Column::Blocks => return Ok(()),
        };
        if value == "" {
            json.shift_remove(name);
        } else {
            json.insert(name.into(), value);
        }
        Ok(())
    }

    /// Jira writes a comment as `DATE;AUTHOR;TEXT`.
    fn comment(&self, cell: &str) -> Value {
        if let [date, author, text] = cell.splitn(3, ';').collect::<Vec<_>>()[..]
            && let Ok(time) = values::date(date, self.order)
        {
            return json!({"author": author, "text": text, "created_at": time});
        }
        json!({"author": self.view.tracker.actor(), "text": cell})
    }
}
