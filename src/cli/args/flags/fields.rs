//! The flags that set a bead's fields, in `create` and `update` alike.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use serde_json::Value;

use crate::cli::args::sources;
use crate::cli::context::Context;
use crate::model::{Code, field, limits, vocabulary};
use crate::tracker::edit::changes::Changes;

#[derive(clap::Args)]
pub struct FieldFlags {
    /// The title
    #[arg(long)]
    title: Option<String>,
    /// The type: task, bug, feature, epic, chore and others (see `git bd types`)
    #[arg(short = 't', long = "type", value_name = "TYPE")]
    kind: Option<String>,
    /// 0-4 or P0-P4, where 0 is the most urgent
    #[arg(short, long)]
    priority: Option<String>,
    /// The status (see `git bd statuses`)
    #[arg(short, long)]
    status: Option<String>,
    /// Who should do it
    #[arg(short, long, visible_alias = "assign", value_name = "NAME")]
    assignee: Option<String>,
    /// The description, or - to read it from standard input
    #[arg(short, long, short_alias = 'm', aliases = ["body", "message"], value_name = "TEXT")]
    description: Option<String>,
    /// Read the description from a file
    #[arg(
        long,
        alias = "description-file",
        value_name = "FILE",
        conflicts_with = "description"
    )]
    body_file: Option<PathBuf>,
    /// Read the description from standard input
    #[arg(long, conflicts_with_all = ["description", "body_file"])]
    stdin: bool,
    /// Design notes
    #[arg(long, value_name = "TEXT")]
    design: Option<String>,
    /// Read the design notes from a file
    #[arg(long, value_name = "FILE", conflicts_with = "design")]
    design_file: Option<PathBuf>,
    /// What must be true for it to be done
    #[arg(long, alias = "acceptance-criteria", value_name = "TEXT")]
    acceptance: Option<String>,
    /// The notes, replacing any that are there
    #[arg(long, value_name = "TEXT")]
    notes: Option<String>,
    /// Add to the notes
    #[arg(long, value_name = "TEXT")]
    append_notes: Option<String>,
    /// Its name in another system, such as gh-9
    #[arg(long, value_name = "REF")]
    external_ref: Option<String>,
    /// The specification that it belongs to
    #[arg(long, value_name = "ID")]
    spec_id: Option<String>,
    /// The estimated work, in minutes
    #[arg(short, long, value_name = "MINUTES")]
    estimate: Option<String>,
    /// When it is due: 2027-01-15, +3d, tomorrow
    #[arg(long, value_name = "DATE")]
    due: Option<String>,
    /// Keep it out of `ready` until then
    #[arg(long, value_name = "DATE")]
    defer: Option<String>,
    /// JSON, or @FILE; an object's keys are merged in
    #[arg(long, value_name = "JSON")]
    metadata: Option<String>,
    /// Make it a wisp: private to this clone, and hidden from `ready`
    #[arg(long)]
    ephemeral: bool,
    /// Keep it private to this clone
    #[arg(long, conflicts_with = "ephemeral")]
    no_history: bool,
    /// The kind of agent that it needs: architect, code, test, review or your own
    #[arg(long)]
    role: Option<String>,
    /// What a gate waits for
    #[arg(long, value_name = "ID")]
    await_id: Option<String>,
    /// The kind of molecule
    #[arg(long, value_name = "TYPE")]
    mol_type: Option<String>,
    /// The kind of wisp
    #[arg(long, value_name = "TYPE")]
    wisp_type: Option<String>,
}

impl FieldFlags {
    /// With `guard_empty`, a description that a file or a pipe left empty is refused.
    pub fn changes(&self, context: &Context<'_>, guard_empty: bool) -> Result<Changes> {
        let mut changes = Changes {
            title: self.title.clone(),
            status: self.status.clone(),
            priority: self
                .priority
                .as_deref()
                .map(vocabulary::priority)
                .transpose()?,
            issue_type: self.kind.clone(),
            assignee: self.assignee.clone(),
            append_notes: self.append_notes.clone(),
            defer: self
                .defer
                .as_deref()
                .map(|text| context.date_or_empty(text))
                .transpose()?
                .map(Option::unwrap_or_default),
            ..Changes::default()
        };
        let design = self
            .design_file
            .as_ref()
            .map(sources::read_field)
            .transpose()?
            .or(self.design.clone());
        let texts = [
            (field::DESCRIPTION, &self.description(guard_empty)?),
            (field::DESIGN, &design),
            (field::ACCEPTANCE_CRITERIA, &self.acceptance),
            (field::NOTES, &self.notes),
            (field::EXTERNAL_REF, &self.external_ref),
            (field::SPEC_ID, &self.spec_id),
            (field::ROLE, &self.role),
            (field::AWAIT_ID, &self.await_id),
            (field::MOL_TYPE, &self.mol_type),
            (field::WISP_TYPE, &self.wisp_type),
        ];
        for (field, text) in texts {
            changes.set_if_given(field, text.clone());
        }
        if let Some(due) = &self.due {
            changes.set(field::DUE_AT, context.date_or_empty(due)?);
        }
        if let Some(minutes) = self.estimate.as_deref().map(str::trim) {
            let invalid = |_| {
                Code::InvalidInput.error(
                    format!("invalid estimate {minutes:?}"),
                    "Give a whole number of minutes, 0 or more.",
                )
            };
            changes.set(
                field::ESTIMATED_MINUTES,
                (!minutes.is_empty())
                    .then(|| minutes.parse::<u32>().map(i64::from))
                    .transpose()
                    .map_err(invalid)?,
            );
        }
        if let Some(json) = &self.metadata {
            let json = json
                .strip_prefix('@')
                .map_or(Ok(json.clone()), sources::read)?;
            let value = if json.trim().is_empty() {
                Ok(Value::Null)
            } else {
                limits::parse_json(json.as_bytes(), limits::NESTING)
            };
            changes.merge_metadata(value.context("--metadata")?);
        }
        if self.ephemeral || self.no_history {
            changes.set(field::EPHEMERAL, self.ephemeral);
            changes.set(field::NO_HISTORY, self.no_history);
        }
        Ok(changes)
    }

    fn description(&self, guard_empty: bool) -> Result<Option<String>> {
        let piped = self.stdin || self.description.as_deref() == Some(sources::STDIN);
        let Some(path) = self
            .body_file
            .clone()
            .or(piped.then(|| sources::STDIN.into()))
        else {
            return Ok(self.description.clone());
        };
        let text = sources::read_field(&path)?;
        if guard_empty && text.trim().is_empty() {
            return Code::Refused.fail(
                format!(
                    "{} is empty, which would erase the description",
                    sources::name(&path)
                ),
                "Add --allow-empty-description if you mean that.",
            );
        }
        Ok(Some(text))
    }
}
