use super::prelude::*;
use crate::tracker::edit::update;
use crate::tracker::query::statistics;

pub const EXAMPLE: &str = "label add app-a1b2 app-c3d4 backend\nlabel list-all";

/// Add, remove and list labels
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add a label to beads
    Add(Labelling),
    /// Remove a label from beads
    #[command(visible_alias = "rm")]
    Remove(Labelling),
    /// Add a label to the children of a bead
    Propagate { parent: String, label: String },
    /// List a bead's labels
    List { id: String },
    /// List every label, with the number of beads that have it
    ListAll,
}

#[derive(clap::Args)]
struct Labelling {
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    #[arg(required = true)]
    label: String,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker()?;
    let (status, sentence, label, beads) = match args.action {
        Action::Add(Labelling { ids, label }) => (
            "added",
            "Added",
            label.clone(),
            context.write_to(&tracker, |tx| {
                update::add_labels(tx, &ids, &several(&label))
            })?,
        ),
        Action::Remove(Labelling { ids, label }) => {
            let labels = [several(&label), vec![label.clone()]].concat();
            (
                "removed",
                "Removed",
                label,
                context.write_to(&tracker, |tx| update::remove_labels(tx, &ids, &labels))?,
            )
        }
        Action::Propagate { parent, label } => {
            let children = context.write_to(&tracker, |tx| {
                update::label_children(tx, &parent, &several(&label))
            })?;
            ("propagated", "Added", label, children)
        }
        Action::List { id } => {
            let bead = tracker.read(|view| view.find(&id))?;
            let labels: Vec<&str> = bead.labels().collect();
            return Ok(Report::said(json!(labels), labels.join("\n")));
        }
        Action::ListAll => {
            return Ok(Report::new(
                tracker.read(statistics::labels)?,
                |labels| {
                    labels
                        .iter()
                        .map(|(label, count)| json!({"label": label, "count": count}))
                        .collect()
                },
                |labels, page| {
                    page.table(
                        "",
                        1,
                        labels.iter().map(|(label, count)| {
                            vec![
                                (page::PLAIN, label.clone()),
                                (page::FAINT, count.to_string()),
                            ]
                        }),
                    );
                },
            ));
        }
    };
    Ok(Report::done(
        beads
            .iter()
            .map(|one| json!({"status": status, "issue_id": one.bead.id(), "label": label}))
            .collect(),
        beads
            .iter()
            .filter(|one| one.changed)
            .map(|one| format!("{sentence} the label {label}: {}", one.bead.id())),
    ))
}

/// Commas separate labels here as they do in every flag.
pub fn several(labels: &str) -> Vec<String> {
    labels.split(',').map(str::to_owned).collect()
}
