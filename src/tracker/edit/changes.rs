//! Editing a bead's fields.

use anyhow::Result;
use serde_json::Value;

use crate::merge;
use crate::model::field::{self, Assignment, Field, Fits, Text};
use crate::model::shell_word;
use crate::model::vocabulary::{DEFERRED, OPEN, PROPOSED};
use crate::model::{Bead, Code, Hint, Time, counted, limits};
use crate::tracker::engine::{Tx, holds};
use crate::tracker::query::known;

/// What to change. Whatever is left at its default stays as it is.
#[derive(Clone, Default, PartialEq)]
pub struct Changes {
    pub title: Option<String>,
    pub status: Option<String>,
    pub priority: Option<i64>,
    pub issue_type: Option<String>,
    pub assignee: Option<String>,
    /// The fields that need no checking, in order.
    pub fields: Vec<Assignment>,
    pub append_notes: Option<String>,
    /// A time to defer until, which may be never, or zero to end the deferral.
    pub defer: Option<Time>,
    /// Metadata keys to set, or with no value to remove.
    pub metadata: Vec<(String, Option<Value>)>,
    pub set_labels: Option<Vec<String>>,
    pub add_labels: Vec<String>,
    pub remove_labels: Vec<String>,
    /// Notes may be emptied. Without this, an unset shell variable cannot wipe them.
    pub allow_empty_notes: bool,
}

impl Changes {
    /// Sets a field. None, false and empty text remove it.
    pub fn set<T>(&mut self, field: Field<T>, value: impl Fits<T>) {
        self.fields.push(field.to(value));
    }

    /// Sets a text, or leaves it as it is if there is none.
    pub fn set_if_given(&mut self, field: Field<Text>, text: Option<String>) {
        if let Some(text) = text {
            self.set(field, text);
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Changes::default()
    }

    /// Takes from `defaults` whatever these changes leave unsaid.
    pub fn fall_back_on(&mut self, defaults: &Changes) {
        let own = std::mem::replace(self, defaults.clone());
        self.title = own.title.or(self.title.take());
        self.status = own.status.or(self.status.take());
        self.priority = own.priority.or(self.priority);
        self.issue_type = own.issue_type.or(self.issue_type.take());
        self.assignee = own.assignee.or(self.assignee.take());
        self.fields
            .retain(|default| !own.fields.iter().any(|given| given.name == default.name));
        self.fields.extend(own.fields);
        self.metadata.extend(own.metadata);
        self.add_labels.extend(own.add_labels);
    }

    /// Adds a Markdown section to the description that is being set.
    pub fn append_section(&mut self, heading: &str, text: &str) {
        let before = self
            .fields
            .iter()
            .rfind(|given| given.name == field::DESCRIPTION.name)
            .map(Assignment::text);
        let description = format!("{}\n\n## {heading}\n{text}", before.unwrap_or_default());
        self.set(field::DESCRIPTION, description.trim_start_matches('\n'));
    }

    /// Sets each key of an object. Any other value becomes the whole of the metadata.
    pub fn merge_metadata(&mut self, value: Value) {
        match value {
            Value::Object(entries) => self
                .metadata
                .extend(entries.into_iter().map(|(key, value)| (key, Some(value)))),
            other => self.set(field::METADATA, other),
        }
    }
}

/// Applies changes and saves the bead if they changed it. Returns whether they did.
pub fn change(tx: &mut Tx<'_>, verb: &str, bead: &mut Bead, changes: &Changes) -> Result<bool> {
    refuse_template(bead)?;
    let before = bead.record().clone();
    apply(tx, bead, changes)?;
    let changed = *bead.record() != before;
    let was_private = bead.private;
    if changed {
        tx.save(verb, bead)?;
    }
    if was_private && !bead.private {
        holds::note_loops(tx, &[bead.key])?;
    }
    Ok(changed)
}

/// Saves a text that was edited from `old`, together with whatever was written to it meanwhile.
pub fn replace_text(
    tx: &mut Tx<'_>,
    bead: &mut Bead,
    field: Field<Text>,
    old: &str,
    new: &str,
) -> Result<bool> {
    let current = bead.get(field);
    let Some(text) = (if current == old {
        Some(new.to_owned())
    } else {
        merge::merge_text(old, current, new)
    }) else {
        return Code::Refused.fail(
            format!("someone changed the same lines of {} meanwhile", bead.id()),
            "Edit it again.",
        );
    };
    let mut changes = Changes {
        allow_empty_notes: true,
        ..Changes::default()
    };
    if field == field::TITLE {
        changes.title = Some(text);
    } else {
        changes.set(field, text);
    }
    // The person has just seen what they replaced.
    tx.tracker
        .session
        .notes
        .clone()
        .set_aside(|| change(tx, "edit", bead, &changes))
        .0
}

pub fn apply(tx: &Tx<'_>, bead: &mut Bead, changes: &Changes) -> Result<()> {
    let now = tx.now;
    if let Some(title) = &changes.title {
        limits::check_title(title)?;
        bead.set(field::TITLE, title.trim(), now);
    }
    if let Some(priority) = changes.priority {
        bead.set(field::PRIORITY, priority, now);
    }
    if let Some(typed) = &changes.issue_type {
        bead.set(field::ISSUE_TYPE, known::issue_type(tx, typed)?, now);
    }
    if let Some(typed) = &changes.status {
        bead.set_status(&known::status(tx, typed)?, now);
        // A date that has passed would end the new deferral at once.
        if bead.status_meaning() == DEFERRED && bead.deferred_until() <= now {
            bead.clear(field::DEFER_UNTIL, now);
        }
    }
    if let Some(name) = changes.assignee.as_deref().map(str::trim) {
        if !name.is_empty() {
            limits::check_name("assignee", name)?;
        }
        bead.set_assignee(name, now);
    }
    for assignment in &changes.fields {
        set_field(tx, bead, assignment, changes.allow_empty_notes)?;
    }
    if let Some(more) = &changes.append_notes {
        if more.trim().is_empty() {
            return Code::InvalidInput.fail("the note is empty", "Give the text to append.");
        }
        let notes = bead.get(field::NOTES);
        let notes = if notes.is_empty() {
            more.clone()
        } else {
            format!("{notes}\n{more}")
        };
        bead.set(field::NOTES, notes, now);
    }
    if let Some(until) = changes.defer {
        set_deferral(tx, bead, until, changes.status.is_some())?;
    }
    for (name, value) in &changes.metadata {
        limits::check_name("metadata key", name)?;
        if value.is_some() && bead.clear(field::METADATA, now) {
            tx.note(format!(
                "the metadata of {} was not an object, and is replaced",
                bead.id()
            ));
        }
        if let Some(value) = value {
            limits::check_nesting("metadata", value, 2)?;
        }
        bead.set_metadata(name, value.clone(), now);
    }
    if bead.get(field::EPHEMERAL) && bead.get(field::NO_HISTORY) && !changes.fields.is_empty() {
        return Code::InvalidInput.fail(
            "a bead cannot be both ephemeral and no-history",
            "Choose one of the two.",
        );
    }
    relabel(tx, bead, changes)
}

fn set_field(
    tx: &Tx<'_>,
    bead: &mut Bead,
    assignment: &Assignment,
    allow_empty_notes: bool,
) -> Result<()> {
    if let Some(field) = field::LONG_TEXT
        .into_iter()
        .find(|field| field.name == assignment.name)
    {
        let (old, new) = (bead.get(field), assignment.text());
        if field == field::NOTES
            && new.trim().is_empty()
            && !old.trim().is_empty()
            && !allow_empty_notes
        {
            return Code::Refused.fail(
                format!("this would erase the notes of {}", bead.id()),
                Hint::AllowEmptyNotes,
            );
        }
        if !new.contains(old) {
            let append = if field == field::NOTES {
                "; --append-notes adds instead"
            } else {
                ""
            };
            tx.note(format!(
                "replaced the {} of {} ({}){append}; `git bd undo` takes that back",
                field.name,
                bead.id(),
                counted(old.chars().count(), "character"),
            ));
        }
    }
    if assignment.name == field::METADATA.name {
        if let Some(value) = &assignment.value {
            limits::check_nesting(assignment.name, value, 1)?;
        }
        for name in bead.all_metadata().keys() {
            bead.set_metadata(name, None, tx.now);
        }
    }
    bead.assign(assignment, tx.now);
    Ok(())
}

/// Every way to defer comes through here, so they all leave the same state, unless a status is
/// given with the date.
fn set_deferral(tx: &Tx<'_>, bead: &mut Bead, until: Time, has_status: bool) -> Result<()> {
    if until == Time::ZERO {
        if bead.status_meaning() == DEFERRED {
            bead.set_status(OPEN, tx.now);
        }
        bead.clear(field::DEFER_UNTIL, tx.now);
        return Ok(());
    }
    if !bead.is_live() {
        let id = bead.id();
        return Code::Refused.fail(
            format!("cannot defer {id}: it is {}", bead.status()),
            format!("Run `git bd reopen {}` first.", shell_word(id)),
        );
    }
    if until <= tx.now {
        tx.note(format!(
            "{until} has already passed, so the deferral holds nothing"
        ));
    }
    if bead.status() == PROPOSED && until == Time::NEVER {
        return Code::Refused.fail(
            format!("{} is proposed, so it already waits", bead.id()),
            "Give a date, or approve it first.",
        );
    }
    // The end of a deferral must not stand in for approval.
    let keeps_status = [PROPOSED, DEFERRED].contains(&bead.status_meaning());
    if !keeps_status && until > tx.now && (!has_status || until == Time::NEVER) {
        bead.set_status(DEFERRED, tx.now);
    }
    bead.set(
        field::DEFER_UNTIL,
        (until != Time::NEVER).then_some(until),
        tx.now,
    );
    Ok(())
}

fn relabel(tx: &Tx<'_>, bead: &mut Bead, changes: &Changes) -> Result<()> {
    let kept = changes.set_labels.as_ref();
    let dropped = bead
        .labels()
        .filter(|label| kept.is_some_and(|kept| !kept.iter().any(|name| name.trim() == *label)));
    let dropped: Vec<String> = dropped.map(str::to_owned).collect();
    for label in kept.into_iter().flatten().chain(&changes.add_labels) {
        limits::check_name("label", label)?;
        bead.set_label(label.trim(), true, tx.now);
    }
    for label in dropped.iter().chain(&changes.remove_labels) {
        bead.set_label(label, false, tx.now);
        bead.set_label(label.trim(), false, tx.now);
    }
    Ok(())
}

pub fn refuse_template(bead: &Bead) -> Result<()> {
    if bead.get(field::IS_TEMPLATE) {
        return Code::Refused.fail(
            format!("{} is a template, which is read-only", bead.id()),
            "Change a bead made from it, or delete it.",
        );
    }
    Ok(())
}
