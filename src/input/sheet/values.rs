//! Statuses, types, numbers and dates as spreadsheets and Jira spell them.

use anyhow::Result;
use chrono::{NaiveDate, NaiveTime};

use crate::model::vocabulary::{self, CLOSED, DEFERRED, IN_PROGRESS, OPEN};
use crate::model::{Code, Hint, Time, dates};

/// How to read a date such as 01/02/2027.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum DateOrder {
    /// The day comes first
    Dmy,
    /// The month comes first
    Mdy,
}

const STATUSES: &[(&str, &[&str])] = &[
    (
        OPEN,
        &[
            "to do",
            "todo",
            "backlog",
            "new",
            "not started",
            "reopened",
            "selected for development",
            "pending",
        ],
    ),
    (
        IN_PROGRESS,
        &[
            "doing",
            "started",
            "wip",
            "in review",
            "in development",
            "ongoing",
        ],
    ),
    (DEFERRED, &["on hold"]),
    (
        CLOSED,
        &[
            "done",
            "resolved",
            "complete",
            "completed",
            "finished",
            "fixed",
            "cancelled",
            "canceled",
            "won't do",
        ],
    ),
];

/// The built-in status that a cell means, if any.
pub fn status(cell: &str) -> Option<String> {
    let word = cell
        .to_lowercase()
        .replace(['-', '_'], " ")
        .replace('’', "'");
    let known = STATUSES
        .iter()
        .find(|(_, words)| words.contains(&word.as_str()));
    let status = known.map_or_else(
        || vocabulary::status(cell),
        |(status, _)| (*status).to_owned(),
    );
    vocabulary::is_built_in_status(&status).then_some(status)
}

pub fn issue_type(cell: &str) -> String {
    match cell.to_lowercase().as_str() {
        "sub-task" | "subtask" => "task".into(),
        "new feature" | "improvement" => "feature".into(),
        "defect" => "bug".into(),
        _ => vocabulary::issue_type_or_alias(cell),
    }
}

/// A number as a spreadsheet formats it, without its empty decimals. Three zeros may be thousands.
pub fn without_decimals(cell: &str) -> &str {
    let is_whole = |(number, decimals): &(&str, &str)| {
        ["0", "00"].contains(decimals) && number.bytes().all(|byte| byte.is_ascii_digit())
    };
    cell.split_once(['.', ','])
        .filter(is_whole)
        .map_or(cell, |(number, _)| number)
}

pub fn whole_number(cell: &str) -> Result<u32> {
    without_decimals(cell).parse().map_err(|_| {
        Code::InvalidInput.error(
            format!("{cell:?} is not a whole number"),
            Hint::CorrectOrSkipLine,
        )
    })
}

/// The day and the month of a date in figures, in the order that they are written.
fn leading_figures(cell: &str) -> Option<(u32, u32)> {
    let mut parts = cell.splitn(3, ['/', '.', '-']);
    let mut next = || parts.next().filter(|part| part.len() < 3)?.parse().ok();
    Some((next()?, next()?))
}

/// The order that a file's dates show, by one that can be read only one way.
pub fn evident_order<'a>(cells: impl Iterator<Item = &'a str>) -> Option<DateOrder> {
    cells
        .filter_map(leading_figures)
        .find_map(|figures| match figures {
            (13.., _) => Some(DateOrder::Dmy),
            (_, 13..) => Some(DateOrder::Mdy),
            _ => None,
        })
}

/// A date, perhaps with a time. Without a zone it is local.
pub fn date(cell: &str, order: Option<DateOrder>) -> Result<Time> {
    if let Some(time) = dates::absolute(cell, &chrono::Local) {
        return Ok(time);
    }
    let in_figures = match (order, leading_figures(cell)) {
        (None, Some((one, other))) if one != other => {
            return Code::InvalidInput.fail(
                format!("{cell:?} may have the day or the month first"),
                Hint::GiveDateOrder,
            );
        }
        (Some(DateOrder::Mdy), _) => "%m %d",
        _ => "%d %m",
    };
    let spaced = cell.replace(['/', '.', '-', ',', '\u{a0}', '\u{202f}'], " ");
    let words: Vec<&str> = spaced.split_whitespace().collect();
    let (day, clock) = words.split_at(words.len().min(3));
    let year = if day.last().is_some_and(|year| year.len() == 4) {
        "%Y"
    } else {
        "%y"
    };
    let day = [in_figures, "%d %B", "%B %d"]
        .iter()
        .find_map(|form| NaiveDate::parse_from_str(&day.join(" "), &format!("{form} {year}")).ok());
    let clock = match clock.join(" ").as_str() {
        "" => Some(NaiveTime::MIN),
        clock => ["%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p"]
            .iter()
            .find_map(|form| NaiveTime::parse_from_str(clock, form).ok()),
    };
    let time = day
        .zip(clock)
        .and_then(|(day, clock)| dates::in_zone(day.and_time(clock), &chrono::Local));
    time.ok_or_else(|| {
        Code::InvalidInput.error(
            format!("{cell:?} is not a date such as 2027-01-15"),
            Hint::CorrectOrSkipLine,
        )
    })
}
