//! Edits that were made to a bead as it was some time ago, which must not overwrite later ones.

use anyhow::Result;
use serde::Deserialize;

use super::changes::{self, Changes};
use super::update::{self, UpdateRequest};
use crate::merge;
use crate::model::{Bead, Code, dates, field, vocabulary};
use crate::tracker::engine::Tx;

/// A field's value as [`typed_values`] gave it, and as it is to be.
#[derive(Deserialize)]
pub struct Revision {
    pub field: String,
    pub old: String,
    pub new: String,
}

/// The fields that can be revised, each as a person would type it.
pub fn typed_values(bead: &Bead) -> Vec<(&'static str, String)> {
    let texts = [
        field::TITLE,
        field::ISSUE_TYPE,
        field::ASSIGNEE,
        field::ROLE,
    ]
    .into_iter()
    .chain(field::LONG_TEXT);
    let others = [
        (field::PRIORITY.name, bead.priority().to_string()),
        (LABELS, bead.labels().collect::<Vec<_>>().join(", ")),
        (
            field::DUE_AT.name,
            bead.get(field::DUE_AT)
                .map(|due| due.local().format("%Y-%m-%d").to_string())
                .unwrap_or_default(),
        ),
        (
            field::ESTIMATED_MINUTES.name,
            bead.get(field::ESTIMATED_MINUTES)
                .map(|minutes| minutes.to_string())
                .unwrap_or_default(),
        ),
    ];
    texts
        .map(|text| (text.name, bead.get(text).to_owned()))
        .chain(others)
        .collect()
}

const LABELS: &str = "labels";

fn labels(typed: &str) -> Vec<String> {
    typed
        .split(',')
        .map(str::trim)
        .filter(|label| !label.is_empty())
        .map(str::to_owned)
        .collect()
}

/// Adds the setting of one field, from what a person has typed.
pub fn set_typed(tx: &Tx<'_>, changes: &mut Changes, name: &str, typed: &str) -> Result<()> {
    let given = Some(typed.trim()).filter(|text| !text.is_empty());
    match name {
        LABELS => changes.add_labels = labels(typed),
        _ if name == field::TITLE.name => changes.title = Some(typed.into()),
        _ if name == field::ISSUE_TYPE.name => changes.issue_type = given.map(str::to_owned),
        _ if name == field::ASSIGNEE.name => changes.assignee = Some(typed.into()),
        _ if name == field::PRIORITY.name => changes.priority = Some(vocabulary::priority(typed)?),
        _ if name == field::DUE_AT.name => {
            let due = given.map(|text| dates::date(text, &tx.now.local(), dates::Toward::Future));
            changes.set(field::DUE_AT, due.transpose()?);
        }
        _ if name == field::ESTIMATED_MINUTES.name => {
            match given.map(str::parse::<u32>).transpose() {
                Ok(minutes) => changes.set(field::ESTIMATED_MINUTES, minutes.map(i64::from)),
                Err(_) => {
                    return Code::InvalidInput.fail(
                        format!("the estimate {typed:?} is no number"),
                        "Give whole minutes.",
                    );
                }
            }
        }
        _ => match field::LONG_TEXT
            .into_iter()
            .chain([field::ROLE])
            .find(|text| text.name == name)
        {
            Some(text) => changes.set(text, typed),
            None => {
                return Code::Usage.fail(
                    format!("{name:?} cannot be edited here"),
                    "Use `git bd update`.",
                );
            }
        },
    }
    Ok(())
}

/// Long texts merge line by line, and labels one by one. Two edits that cannot both hold refuse the
/// whole.
pub fn revise(tx: &mut Tx<'_>, id: &str, revisions: &[Revision]) -> Result<Bead> {
    let (mut bead, mut changes) = (tx.resolve(id)?, Changes::default());
    let current = typed_values(&bead);
    for Revision {
        field: name,
        old,
        new,
    } in revisions
    {
        if let Some(text) = field::LONG_TEXT.into_iter().find(|text| text.name == name) {
            if bead.get(text) != old && merge::merge_text(old, bead.get(text), new).is_none() {
                return Code::Refused.fail(
                    format!(
                        "someone changed the {name} of {} meanwhile, in the same lines",
                        bead.id()
                    ),
                    "Save again to replace that.",
                );
            }
            changes::replace_text(tx, &mut bead, text, old, new)?;
        } else if name == LABELS {
            let (old, new) = (labels(old), labels(new));
            changes.add_labels = new
                .iter()
                .filter(|label| !old.contains(label))
                .cloned()
                .collect();
            changes.remove_labels = old
                .into_iter()
                .filter(|label| !new.contains(label))
                .collect();
        } else if let Some((_, now)) = current
            .iter()
            .find(|(known, now)| known == name && now != old && now != new)
        {
            return Code::Refused.fail(
                format!(
                    "someone changed the {name} of {} to {now:?} meanwhile",
                    bead.id()
                ),
                "Save again to replace that.",
            );
        } else {
            set_typed(tx, &mut changes, name, new)?;
        }
    }
    if !changes.is_empty() {
        update::update(tx, &UpdateRequest::of_one(bead.key.as_str(), changes))?;
    }
    tx.cache.known(bead.key)
}
