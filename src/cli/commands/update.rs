use super::prelude::*;
use crate::model::{Time, field};
use crate::tracker::edit::update::{self, UpdateRequest};

pub const EXAMPLE: &str =
    "update app-a1b2 -p 1 --add-label backend --append-notes \"Seen on Safari too\"";

/// Change beads; an empty value clears a field
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    #[command(flatten)]
    fields: flags::FieldFlags,
    /// Add labels
    #[arg(long, value_delimiter = ',', value_name = "LABELS")]
    add_label: Vec<String>,
    /// Remove labels
    #[arg(long, value_delimiter = ',', value_name = "LABELS")]
    remove_label: Vec<String>,
    /// Replace the labels
    #[arg(long, value_delimiter = ',', value_name = "LABELS")]
    set_labels: Option<Vec<String>>,
    /// Move it under this parent, keeping its id
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    /// Set one metadata key; numbers, booleans and null keep their types
    #[arg(long, value_name = "KEY=VALUE")]
    set_metadata: Vec<String>,
    /// Remove one metadata key
    #[arg(long, value_name = "KEY")]
    unset_metadata: Vec<String>,
    /// Add a comment
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,
    /// Claim it, as `claim` does
    #[arg(long)]
    claim: bool,
    #[command(flatten)]
    lease: flags::Lease,
    /// With --claim or --status, take another's claim and pass the other guards in silence
    #[arg(long)]
    force: bool,
    /// Make a private bead shared
    #[arg(long, conflicts_with_all = ["ephemeral", "no_history"])]
    persistent: bool,
    /// Undo --no-history
    #[arg(long, conflicts_with = "no_history", hide_short_help = true)]
    history: bool,
    /// The agent session to record if this closes the bead
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Let the notes, or a description read from a file, be emptied
    #[arg(long, visible_alias = "allow-empty-description")]
    allow_empty: bool,
    /// Show the result, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let request = UpdateRequest {
        changes: changes(&args, context)?,
        ids: args.ids,
        claim: args.claim,
        lease: args.lease.only_with_claim(args.claim)?,
        force: args.force,
        parent: args.parent,
        new_edges: Vec::new(),
        comment: args.comment,
        session: args.session.or_else(super::close::agent_session),
    };
    if request.changes.is_empty()
        && !request.claim
        && request.parent.is_none()
        && request.comment.is_none()
    {
        return Code::Usage.fail(
            "no change was given",
            "Add a flag such as --status or --title; `git bd help update` lists them.",
        );
    }
    if request.force && !request.claim && request.changes.status.is_none() {
        return Code::Usage.fail(
            "--force applies only to a claim or a new status",
            "Add --claim or --status.",
        );
    }
    let updated = context.write_to(&context.tracker_for(args.dry_run)?, |tx| {
        update::update(tx, &request)
    })?;
    let verb = if args.dry_run {
        "Would update"
    } else {
        "Updated"
    };
    let deferral = request.changes.defer.filter(|until| *until != Time::ZERO);
    Ok(Report::new(
        updated,
        |updated| json!(updated.beads),
        move |updated, page| {
            for one in updated.beads.iter().filter(|one| one.changed) {
                page.done(format!(
                    "{verb} issue: {} — {}",
                    one.bead.id(),
                    one.bead.title()
                ));
            }
            for edge in &updated.edges {
                page.done(edge.sentence());
            }
            if let Some(until) = deferral {
                page.aside(&format!("Deferred until {}", rows::when(until)));
            }
        },
    ))
}

fn changes(args: &Args, context: &Context<'_>) -> Result<Changes> {
    let mut changes = args.fields.changes(context, !args.allow_empty)?;
    // beads-ui always passes --sandbox, and a person who empties the notes there means it.
    changes.allow_empty_notes = args.allow_empty || context.globals.sandbox;
    changes.add_labels = flags::items(&args.add_label);
    changes.remove_labels = flags::items(&args.remove_label);
    changes.set_labels = args.set_labels.as_deref().map(flags::items);
    for pair in &args.set_metadata {
        let (key, text) = flags::key_value(pair)?;
        // Only text that reads back the same is typed, so 007 and 1.10 stay as they were written.
        let typed = serde_json::from_str::<Value>(&text)
            .ok()
            .filter(|value| matches!(value, Value::Null | Value::Bool(_) | Value::Number(_)));
        let typed =
            typed.filter(|value| serde_json::to_string(value).is_ok_and(|written| written == text));
        changes
            .metadata
            .push((key, Some(typed.unwrap_or(text.into()))));
    }
    changes
        .metadata
        .extend(args.unset_metadata.iter().map(|key| (key.clone(), None)));
    if args.persistent {
        changes.set(field::EPHEMERAL, false);
    }
    if args.persistent || args.history {
        changes.set(field::NO_HISTORY, false);
    }
    Ok(changes)
}

/// The work of the commands that are short for one change to one bead.
pub fn one(id: &str, changes: &Changes, context: &Context<'_>) -> Result<Report> {
    let request = UpdateRequest::of_one(id, changes.clone());
    let bead = context
        .write(|tx| update::update(tx, &request))?
        .beads
        .remove(0)
        .bead;
    Ok(Report::done(
        json!(bead),
        [format!("Updated issue: {} — {}", bead.id(), bead.title())],
    ))
}
