//! The columns of a spreadsheet of work, under the names that people and Jira give them.

use crate::model::field::{self, Date, Field, Text};

#[derive(Clone, Copy, PartialEq)]
pub enum Column {
    Id,
    /// Jira's second, numeric id, by which it names parents.
    Number,
    Text(Field<Text>),
    Date(Field<Date>),
    Status,
    /// Jira's To Do, In Progress or Done, for a status of the project's own.
    StatusCategory,
    Priority,
    Type,
    Labels,
    Minutes,
    /// Jira's estimate.
    Seconds,
    Parent,
    DependsOn,
    Blocks,
    Comment,
    /// It is kept as metadata.
    Other,
}

pub const TITLE: Column = Column::Text(field::TITLE);

/// Each column with its names. The first is the one that an export has, and an earlier name wins
/// over a later one.
const NAMES: &[(Column, &[&str])] = &[
    (
        Column::Id,
        &["id", "issue key", "key", "task id", "ticket id", "#", "no"],
    ),
    (
        TITLE,
        &[
            "title",
            "summary",
            "task name",
            "task",
            "name",
            "subject",
            "item",
            "work item",
        ],
    ),
    (Column::Status, &["status", "state"]),
    (Column::Priority, &["priority", "prio"]),
    (Column::Type, &["issue_type", "type", "work type"]),
    (
        Column::Text(field::ASSIGNEE),
        &["assignee", "assigned to", "owner"],
    ),
    (Column::Text(field::ROLE), &["role"]),
    (Column::Labels, &["labels", "label", "tags"]),
    (
        Column::Parent,
        &[
            "parent",
            "parent key",
            "parent id",
            "parent issue",
            "epic link",
        ],
    ),
    (
        Column::DependsOn,
        &[
            "depends_on",
            "blocked by",
            "dependencies",
            "deps",
            "inward issue link (blocks)",
        ],
    ),
    (
        Column::Text(field::DESCRIPTION),
        &["description", "details", "body"],
    ),
    (Column::Text(field::DESIGN), &["design"]),
    (
        Column::Text(field::ACCEPTANCE_CRITERIA),
        &["acceptance_criteria", "acceptance"],
    ),
    (Column::Text(field::NOTES), &["notes", "note"]),
    (Column::Minutes, &["estimated_minutes", "minutes"]),
    (Column::Text(field::EXTERNAL_REF), &["external_ref"]),
    (Column::Text(field::CREATED_BY), &["created_by", "reporter"]),
    (
        Column::Date(field::CREATED_AT),
        &["created_at", "created", "created date", "created on"],
    ),
    (
        Column::Date(field::UPDATED_AT),
        &["updated_at", "updated", "last updated", "last modified"],
    ),
    (
        Column::Date(field::DUE_AT),
        &["due_at", "due date", "due", "deadline"],
    ),
    (Column::Date(field::DEFER_UNTIL), &["defer_until"]),
    (
        Column::Date(field::CLOSED_AT),
        &["closed_at", "resolved", "completed at"],
    ),
    (
        Column::Text(field::CLOSE_REASON),
        &["close_reason", "resolution"],
    ),
];

/// The columns that no export has.
const READ_ONLY: &[(Column, &[&str])] = &[
    (Column::Number, &["issue id"]),
    (Column::StatusCategory, &["status category"]),
    (Column::Seconds, &["original estimate"]),
    (Column::Blocks, &["blocks", "outward issue link (blocks)"]),
    (Column::Comment, &["comment", "comments"]),
];

pub fn exported() -> impl Iterator<Item = (Column, &'static str)> {
    NAMES.iter().map(|(column, names)| (*column, names[0]))
}

fn squeezed(name: &str) -> String {
    let name = name.to_lowercase();
    let name = name.trim().strip_prefix("custom field (").unwrap_or(&name);
    name.chars()
        .filter(|letter| letter.is_alphanumeric() || *letter == '#')
        .collect()
}

/// The column that a header names, and how good a name it is for that: lower is better.
fn named(header: &str) -> Option<(Column, usize)> {
    let header = squeezed(header);
    let mut all = NAMES.iter().chain(READ_ONLY);
    all.find_map(|(column, names)| {
        Some((
            *column,
            names.iter().position(|name| squeezed(name) == header)?,
        ))
    })
}

/// The column of each header. Of two that would fill one field, the other is kept as metadata.
pub fn of_headers(headers: &[String]) -> Vec<Column> {
    let names: Vec<_> = headers.iter().map(|header| named(header)).collect();
    let may_repeat = [
        Column::Labels,
        Column::Parent,
        Column::DependsOn,
        Column::Blocks,
        Column::Comment,
    ];
    let column_at = |(at, name): (usize, &Option<(Column, usize)>)| {
        let (column, rank) = (*name)?;
        let is_better = |(other_at, other): (usize, &Option<(Column, usize)>)| {
            other.is_some_and(|(other, other_rank)| {
                other == column && (other_rank, other_at) < (rank, at)
            })
        };
        (may_repeat.contains(&column) || !names.iter().enumerate().any(is_better)).then_some(column)
    };
    names
        .iter()
        .enumerate()
        .map(|name| column_at(name).unwrap_or(Column::Other))
        .collect()
}
