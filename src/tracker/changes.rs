//! Editing a bead's fields.

use anyhow::Result;
use serde_json::Value;

use super::{Facet, Tx, View};
use crate::model::vocabulary::{self, DEFERRED, OPEN, PROPOSED};
use crate::model::{Bead, Code, LONG_TEXT, Time, counted, limits};

/// What to change. Whatever is left at its default stays as it is.
#[derive(Clone, Default, PartialEq)]
pub struct Changes {
    pub title: Option<String>,
    pub status: Option<String>,
    pub priority: Option<i64>,
    pub issue_type: Option<String>,
    pub assignee: Option<String>,
    /// Plain fields by name. Null, false and empty text remove the field.
    pub fields: Vec<(&'static str, Value)>,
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
    pub fn set(&mut self, field: &'static str, value: impl Into<Value>) {
        self.fields.push((field, value.into()));
    }

    /// Sets a text, or leaves it as it is if there is none.
    pub fn set_if_given(&mut self, field: &'static str, text: Option<String>) {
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
        self.fields.retain(|(field, _)| !own.fields.iter().any(|(given, value)| given == field && !value.is_null()));
        self.fields.extend(own.fields.into_iter().filter(|(_, value)| !value.is_null()));
        self.metadata.extend(own.metadata);
        self.add_labels.extend(own.add_labels);
    }

    /// Adds a Markdown section to the description that is being set.
    pub fn append_section(&mut self, heading: &str, text: &str) {
        let before =
            self.fields.iter().rfind(|(field, _)| *field == "description").and_then(|(_, value)| value.as_str());
        let description = format!("{}\n\n## {heading}\n{text}", before.unwrap_or_default());
        self.set("description", description.trim_start_matches('\n'));
    }

    /// Sets each key of an object. Any other value becomes the whole of the metadata.
    pub fn merge_metadata(&mut self, value: Value) {
        match value {
            Value::Object(entries) => self.metadata.extend(entries.into_iter().map(|(key, value)| (key, Some(value)))),
            other => self.set("metadata", other),
        }
    }
}

impl Tx<'_> {
    /// Applies changes and saves the bead if they changed it. Returns whether they did.
    pub fn change(&mut self, verb: &str, bead: &mut Bead, changes: &Changes) -> Result<bool> {
        refuse_template(bead)?;
        let before = bead.record.clone();
        self.apply(bead, changes)?;
        let changed = bead.record != before;
        let was_private = bead.private;
        if changed {
            self.save(verb, bead)?;
        }
        if was_private && !bead.private {
            self.note_loops(&[bead.key])?;
        }
        Ok(changed)
    }

    /// Saves a text that was edited from `old`, together with whatever was written to it meanwhile.
    pub fn replace_text(&mut self, bead: &mut Bead, field: &'static str, old: &str, new: &str) -> Result<bool> {
        let current = bead.record.text(field);
        let Some(text) =
            (if current == old { Some(new.to_owned()) } else { crate::merge::merge_text(old, current, new) })
        else {
            return Code::Refused
                .fail(format!("someone changed the same lines of {} meanwhile", bead.id()), "Edit it again.");
        };
        let mut changes = Changes { allow_empty_notes: true, ..Changes::default() };
        if field == "title" {
            changes.title = Some(text)
        } else {
            changes.set(field, text)
        }
        // The person has just seen what they replaced.
        self.tracker.session.notes.clone().set_aside(|| self.change("edit", bead, &changes)).0
    }

    pub(super) fn apply(&self, bead: &mut Bead, changes: &Changes) -> Result<()> {
        let now = self.now;
        if let Some(title) = &changes.title {
            limits::check_title(title)?;
            bead.record.set("title", title.trim(), now);
        }
        if let Some(priority) = changes.priority {
            bead.record.set("priority", priority, now);
        }
        if let Some(typed) = &changes.issue_type {
            bead.record.set("issue_type", self.known_type(typed)?, now);
        }
        if let Some(typed) = &changes.status {
            bead.set_status(&self.known_status(typed)?, now);
            // A date that has passed would end the new deferral at once.
            if bead.status_meaning() == DEFERRED && bead.deferred_until() <= now {
                bead.record.clear("defer_until", now);
            }
        }
        if let Some(name) = changes.assignee.as_deref().map(str::trim) {
            if !name.is_empty() {
                limits::check_name("assignee", name)?;
            }
            bead.set_assignee(name, now);
        }
        for (field, value) in &changes.fields {
            self.set_field(bead, field, value, changes.allow_empty_notes)?;
        }
        if let Some(more) = &changes.append_notes {
            if more.trim().is_empty() {
                return Code::InvalidInput.fail("the note is empty", "Give the text to append.");
            }
            let notes = bead.record.text("notes");
            let notes = if notes.is_empty() { more.clone() } else { format!("{notes}\n{more}") };
            bead.record.set("notes", notes, now);
        }
        if let Some(until) = changes.defer {
            self.set_deferral(bead, until)?;
        }
        for (name, value) in &changes.metadata {
            limits::check_name("metadata key", name)?;
            if value.is_some() && bead.record.clear("metadata", now) {
                self.note(format!("the metadata of {} was not an object, and is replaced", bead.id()));
            }
            value.iter().try_for_each(|value| limits::check_nesting("metadata", value, 2))?;
            bead.record.put(&format!("metadata:{name}"), value.clone(), now);
        }
        if bead.record.flag("ephemeral") && bead.record.flag("no_history") && !changes.fields.is_empty() {
            return Code::InvalidInput.fail("a bead cannot be both ephemeral and no-history", "Choose one of the two.");
        }
        self.relabel(bead, changes)
    }

    fn set_field(&self, bead: &mut Bead, field: &str, value: &Value, allow_empty_notes: bool) -> Result<()> {
        let removes = value.is_null() || *value == false || *value == "";
        let (old, new) = (bead.record.text(field), value.as_str().unwrap_or_default());
        if field == "notes" && new.trim().is_empty() && !old.trim().is_empty() && !allow_empty_notes {
            return Code::Refused.fail(
                format!("this would erase the notes of {}", bead.id()),
                "Add --allow-empty if you mean that, or use --append-notes to add to them.",
            );
        }
        if LONG_TEXT.contains(&field) && !new.contains(old) {
            let append = if field == "notes" { "; --append-notes adds instead" } else { "" };
            self.note(format!(
                "replaced the {field} of {} ({}){append}; `git bd undo` takes that back",
                bead.id(),
                counted(old.chars().count(), "character"),
            ));
        }
        if field == "metadata" {
            limits::check_nesting(field, value, 1)?;
            let keys: Vec<String> = bead.record.family("metadata:").map(|(key, _)| format!("metadata:{key}")).collect();
            for key in keys {
                bead.record.clear(&key, self.now);
            }
        }
        bead.record.put(field, (!removes).then(|| value.clone()), self.now);
        Ok(())
    }

    /// Every way to defer comes through here, so they all leave the same state.
    fn set_deferral(&self, bead: &mut Bead, until: Time) -> Result<()> {
        if until == Time::ZERO {
            if bead.status_meaning() == DEFERRED {
                bead.set_status(OPEN, self.now);
            }
            bead.record.clear("defer_until", self.now);
            return Ok(());
        }
        if !bead.is_live() {
            let id = bead.id();
            return Code::Refused.fail(
                format!("cannot defer {id}: it is {}", bead.status()),
                format!("Run `git bd reopen {id}` first."),
            );
        }
        if until <= self.now {
            self.note(format!("{until} has already passed, so the deferral holds nothing"));
        }
        if bead.status() == PROPOSED && until == Time::NEVER {
            return Code::Refused
                .fail(format!("{} is proposed, so it already waits", bead.id()), "Give a date, or approve it first.");
        }
        // The end of a deferral must not stand in for approval.
        if ![PROPOSED, DEFERRED].contains(&bead.status_meaning()) {
            bead.set_status(DEFERRED, self.now);
        }
        bead.record.put("defer_until", (until != Time::NEVER).then(|| until.into()), self.now);
        Ok(())
    }

    fn relabel(&self, bead: &mut Bead, changes: &Changes) -> Result<()> {
        let kept = changes.set_labels.as_ref();
        let dropped =
            bead.labels().filter(|label| kept.is_some_and(|kept| !kept.iter().any(|name| name.trim() == *label)));
        let dropped: Vec<String> = dropped.map(str::to_owned).collect();
        for label in kept.into_iter().flatten().chain(&changes.add_labels) {
            limits::check_name("label", label)?;
            bead.set_label(label.trim(), true, self.now);
        }
        for label in dropped.iter().chain(&changes.remove_labels) {
            bead.set_label(label, false, self.now);
            bead.set_label(label.trim(), false, self.now);
        }
        Ok(())
    }
}

impl View<'_> {
    /// Each status that some bead has.
    pub fn statuses_in_use(&self) -> Result<Vec<String>> {
        let mut statuses: Vec<String> =
            self.cache.shelves(&Facet::All)?.into_iter().map(|shelf| shelf.status).collect();
        statuses.dedup();
        Ok(statuses)
    }

    /// A status that is built in, configured, or already in use. Anything else is more likely a slip.
    pub(super) fn known_status(&self, typed: &str) -> Result<String> {
        let status = vocabulary::status(typed);
        let custom = self.settings.custom_statuses();
        if vocabulary::is_built_in_status(&status)
            || custom.iter().any(|(name, _)| *name == status)
            || self.statuses_in_use()?.contains(&status)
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
            format!("Use one of {}, or add it with `git bd config set status.custom NAME`.", known.join(", ")),
        )
    }

    pub(super) fn known_type(&self, typed: &str) -> Result<String> {
        let kind = vocabulary::issue_type_or_alias(typed);
        let custom = self.settings.custom_types();
        if vocabulary::is_built_in_type(&kind)
            || custom.contains(&kind)
            || !self.cache.shelves(&Facet::Type(kind.clone()))?.is_empty()
        {
            return Ok(kind);
        }
        let known: Vec<&str> =
            vocabulary::TYPES.iter().map(|(name, _)| *name).chain(custom.iter().map(String::as_str)).collect();
        Code::InvalidInput.fail(
            format!("invalid issue type {typed:?}"),
            format!("Use one of {}, or add it with `git bd config set types.custom NAME`.", known.join(", ")),
        )
    }
}

pub(super) fn refuse_template(bead: &Bead) -> Result<()> {
    if bead.record.flag("is_template") {
        return Code::Refused.fail(
            format!("{} is a template, which is read-only", bead.id()),
            "Change a bead made from it, or delete it.",
        );
    }
    Ok(())
}
