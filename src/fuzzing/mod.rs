//! An entry point for each parser, which takes any bytes and panics if a property of that parser
//! fails.
//!
//! `cargo test` feeds them seeded mutations, and `fuzz/run` feeds them by coverage.

mod formulas;
mod records;
#[cfg(test)]
mod tests;
mod typed;

use anyhow::Result;

use crate::model::{Code, Failure};

/// Returns whether the parser accepted the input.
pub type Target = fn(&[u8]) -> bool;

/// Each name is also a folder of inputs in `fixtures/fuzz`.
pub const TARGETS: &[(&str, Target)] = &[
    ("records", records::stored),
    ("jsonl", records::jsonl),
    ("queries", typed::query),
    ("dates", typed::date),
    ("batch", typed::batch),
    ("markdown", typed::markdown),
    ("outlines", typed::outline),
    ("sheets", typed::sheet),
    ("formulas", formulas::formula),
];

/// The value, if any. A refusal must blame the input and name a next step.
#[track_caller]
fn accepted<T>(result: Result<T>) -> Option<T> {
    if let Err(error) = &result {
        let Failure {
            code,
            message,
            hint,
        } = Failure::of(error);
        let lacks_hint = matches!(hint, crate::model::Hint::Text(text) if text.is_empty());
        assert!(
            code != Code::Io && !message.is_empty() && !lacks_hint,
            "a bare refusal: {message}"
        );
    }
    result.ok()
}
