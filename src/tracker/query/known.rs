//! The statuses and types that this tracker knows.

use anyhow::Result;

use crate::cache::Facet;
use crate::model::{Code, Failure, Hint, vocabulary};
use crate::tracker::engine::View;

/// Each status that some bead has.
pub fn statuses_in_use(view: &View<'_>) -> Result<Vec<String>> {
    let mut statuses: Vec<String> = view
        .cache
        .partitions(&Facet::All)?
        .into_iter()
        .map(|partition| partition.status)
        .collect();
    statuses.dedup();
    Ok(statuses)
}

/// A status that is built in, configured, or already in use. Anything else is more likely a slip.
pub fn status(view: &View<'_>, typed: &str) -> Result<String> {
    let status = vocabulary::status(typed);
    let custom = view.settings.custom_statuses();
    if vocabulary::is_built_in_status(&status)
        || custom.iter().any(|(name, _)| *name == status)
        || statuses_in_use(view)?.contains(&status)
    {
        return Ok(status);
    }
    let known: Vec<&str> = vocabulary::STATUSES
        .iter()
        .map(|(name, ..)| *name)
        .chain(custom.iter().map(|(name, _)| name.as_str()))
        .collect();
    Code::InvalidInput.fail(
        format!("invalid status {typed:?}"),
        format!(
            "Use one of {}, or add it with `git bd config set status.custom NAME`.",
            known.join(", ")
        ),
    )
}

pub fn issue_type(view: &View<'_>, typed: &str) -> Result<String> {
    let kind = vocabulary::issue_type_or_alias(typed);
    let custom = view.settings.custom_types();
    if vocabulary::is_built_in_type(&kind)
        || custom.contains(&kind)
        || !view
            .cache
            .partitions(&Facet::Type(kind.clone()))?
            .is_empty()
    {
        return Ok(kind);
    }
    let known: Vec<&str> = vocabulary::TYPES
        .iter()
        .map(|(name, _)| *name)
        .chain(custom.iter().map(String::as_str))
        .collect();
    Code::InvalidInput.fail(
        format!("invalid issue type {typed:?}"),
        format!(
            "Use one of {}, or add it with `git bd config set types.custom NAME`.",
            known.join(", ")
        ),
    )
}

/// Warns of a status or type that no bead could have, since the empty result would look true.
pub fn note_if_unknown(view: &View<'_>, checked: Result<String>) {
    if let Err(Failure {
        message,
        hint: Hint::Text(hint),
        ..
    }) = checked.map_err(|error| Failure::of(&error))
    {
        view.note(format!("{message}. {hint}"));
    }
}
