//! Groups of flags that several commands share.

mod fields;
mod filters;
mod formulas;

mod text;

pub use fields::FieldFlags;
pub use filters::{ListFilters, SharedFilters, Sorting};
pub use formulas::{SearchPath, Variables};

pub use text::TextSource;

use anyhow::Result;

use crate::cli::context::Context;
use crate::model::{Code, dates};
use crate::tracker::engine::Tracker;
use crate::tracker::history::revisions;

#[derive(clap::Args)]
pub struct Lease {
    /// Let the claim run out unless a heartbeat renews it in this time, such as 30m
    #[arg(long, value_name = "DURATION")]
    pub lease: Option<String>,
}

impl Lease {
    pub fn millis(&self) -> Result<Option<i64>> {
        self.lease.as_deref().map(dates::duration).transpose()
    }

    /// [`Lease::millis`] for a command that claims only if asked.
    pub fn only_with_claim(&self, claiming: bool) -> Result<Option<i64>> {
        if self.lease.is_some() && !claiming {
            return Code::Usage.fail("--lease applies only to a claim", "Add --claim.");
        }
        self.millis()
    }
}

#[derive(clap::Args)]
pub struct AsOf {
    /// Answer as of a date, or of a commit from `git bd log`
    #[arg(long, value_name = "REV|DATE")]
    as_of: Option<String>,
}

impl AsOf {
    pub fn tracker(&self, context: &Context<'_>) -> Result<Tracker> {
        let mut tracker = context.tracker()?;
        tracker.as_of = self
            .as_of
            .as_deref()
            .map(|typed| revisions::revision(&tracker, typed))
            .transpose()?;
        Ok(tracker)
    }
}

pub fn pause(text: &str) -> Result<std::time::Duration> {
    Ok(std::time::Duration::from_millis(
        dates::duration(text)?.unsigned_abs(),
    ))
}

/// A limit of zero means none.
pub fn limit(count: usize) -> Option<usize> {
    (count > 0).then_some(count)
}

/// The items of a list flag, without the empty ones that a stray comma or an empty value leaves.
pub fn items(values: &[String]) -> Vec<String> {
    values
        .iter()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
        .collect()
}

pub fn key_value(text: &str) -> Result<(String, String)> {
    match text.split_once('=') {
        Some((key, value)) if !key.trim().is_empty() => {
            Ok((key.trim().to_owned(), value.to_owned()))
        }
        _ => Code::Usage.fail(
            format!("{text:?} is not of the form KEY=VALUE"),
            "Put = between the key and its value.",
        ),
    }
}
