use super::prelude::*;
use crate::tracker::edit::epics;
use crate::tracker::query::statistics::{self, EpicProgress};

pub const EXAMPLE: &str = "epic status\nepic close-eligible --dry-run";

/// See how far the epics are, and close the finished ones
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the unfinished epics that have children
    Status {
        /// Only this epic
        id: Option<String>,
        /// Only those whose children are all done
        #[arg(long)]
        eligible_only: bool,
    },
    /// Close each epic whose children are all done
    CloseEligible {
        /// List them, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    match args.action {
        Action::Status { id, eligible_only } => {
            let mut epics = context.tracker()?.read(|view| {
                let among = id
                    .as_ref()
                    .map(|id| view.find(id))
                    .transpose()?
                    .map(|epic| vec![epic.key]);
                statistics::epics(
                    view,
                    &Filter {
                        among,
                        ..Filter::everything()
                    },
                )
            })?;
            epics.retain(|progress| progress.eligible_for_close || !eligible_only);
            Ok(status(epics))
        }
        Action::CloseEligible { dry_run } => {
            let epics = context
                .tracker_for(dry_run)?
                .write(|tx| epics::close_eligible(tx, &Filter::everything()))?;
            if dry_run || epics.is_empty() {
                return Ok(status(epics));
            }
            let ids: Vec<&str> = epics.iter().map(|progress| progress.epic.id()).collect();
            let lines = epics.iter().map(|progress| {
                format!("Closed {}: {}", progress.epic.id(), progress.epic.title())
            });
            Ok(Report::done(
                json!({"closed": ids, "count": ids.len()}),
                lines,
            ))
        }
    }
}

fn status(epics: Vec<EpicProgress>) -> Report {
    let cells = |progress: &EpicProgress| {
        let EpicProgress {
            epic,
            total_children,
            closed_children,
            eligible_for_close,
        } = progress;
        vec![
            (page::ID, epic.id().into()),
            (page::GOOD, rows::bar(*closed_children, *total_children)),
            (page::PLAIN, format!("{closed_children}/{total_children}")),
            (page::PLAIN, epic.title().into()),
            (
                page::GOOD,
                if *eligible_for_close {
                    "(can be closed)"
                } else {
                    ""
                }
                .into(),
            ),
        ]
    };
    Report::new(
        epics,
        |epics| json!(epics),
        move |epics, page| {
            if epics.is_empty() {
                page.line("No epics match.")
            } else {
                page.table("", 3, epics.iter().map(cells))
            }
        },
    )
}
