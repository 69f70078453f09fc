//! `mol wisp`.

use super::pour;
use crate::cli::commands::prelude::*;
use crate::cli::commands::{delete, purge};
use crate::input::formulas::FormulaFolders;
use crate::model::dates;
use crate::model::vocabulary;
use crate::tracker::edit::deletion;
use crate::tracker::workflow::pouring::{Phase, Pour};
use crate::tracker::workflow::wisps;

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    create: Create,
}

#[derive(clap::Args)]
struct Create {
    /// A formula's name or path, or a template's id
    formula: Option<String>,
    #[command(flatten)]
    variables: flags::Variables,
    /// Make only the root
    #[arg(long)]
    root_only: bool,
    /// Show the wisps, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Pour a formula as wisps; the word `create` may be left out
    Create(Create),
    /// List the wisps
    List {
        /// Include finished ones
        #[arg(long)]
        all: bool,
        /// Only this type
        #[arg(long = "type", value_name = "TYPE")]
        kind: Option<String>,
    },
    /// Delete unfinished wisps that nobody has touched for a while
    Gc {
        /// How long a molecule must have been idle
        #[arg(long, default_value = "1h", value_name = "DURATION")]
        age: String,
        /// Remove the finished wisps instead, as `purge` does
        #[arg(long, conflicts_with = "age")]
        closed: bool,
        /// Delete the idle ones that are finished too
        #[arg(long, conflicts_with = "closed")]
        all: bool,
        /// Keep the wisps of these types
        #[arg(long, value_delimiter = ',', value_name = "TYPES")]
        exclude_type: Vec<String>,
        /// Really remove them, with --closed
        #[arg(short, long)]
        force: bool,
        /// Show them, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
}

pub fn run(args: Args, folders: &FormulaFolders, context: &Context<'_>) -> Result<Report> {
    match args.action.unwrap_or(Action::Create(args.create)) {
        Action::Create(Create { formula: None, .. }) => Code::Usage.fail(
            "`mol wisp` needs a formula, or `list` or `gc`",
            "See `git bd help mol wisp`.",
        ),
        Action::Create(Create {
            formula: Some(name),
            variables,
            root_only,
            dry_run,
        }) => {
            let pour = Pour {
                phase: Phase::Wisp,
                values: variables.values()?,
                root_only,
                ..Pour::default()
            };
            let poured = context
                .tracker_for(dry_run)?
                .write(|tx| pour::named(tx, folders, &name, &pour))?;
            Ok(pour::report(poured, Phase::Wisp, 0, dry_run))
        }
        Action::List { all, kind } => {
            let kind = kind.as_deref().map(vocabulary::issue_type_or_alias);
            let is_listed = |wisp: &Bead| {
                (all || !wisp.is_finished())
                    && kind.as_ref().is_none_or(|kind| kind == wisp.issue_type())
            };
            let entry = |wisp: &Bead| {
                json!({
                    "id": wisp.id(), "title": wisp.title(), "status": wisp.status(), "priority": wisp.priority(),
                    "type": wisp.issue_type(), "created_at": wisp.created(), "updated_at": wisp.updated(),
                })
            };
            Ok(Report::new(
                context
                    .tracker()?
                    .read(|view| wisps::wisps(view, is_listed))?,
                move |wisps| {
                    json!({
                        "wisps": wisps.iter().map(entry).collect::<Value>(),
                        "count": wisps.len(),
                    })
                },
                |wisps, page| {
                    if wisps.is_empty() {
                        page.line("No wisps.")
                    } else {
                        rows::table(page, "", wisps)
                    }
                },
            ))
        }
        Action::Gc {
            closed: true,
            force,
            dry_run,
            exclude_type,
            ..
        } => purge::wisps(
            &purge::Selector::all_but(exclude_type, force, dry_run),
            context,
        ),
        Action::Gc {
            age,
            all,
            exclude_type,
            dry_run,
            ..
        } => {
            let age = dates::duration(&age)?;
            let deletion = context.tracker_for(dry_run)?.write(|tx| {
                let mut idle = wisps::idle_wisps(tx, tx.now.plus(-age))?;
                idle.retain(|wisp| {
                    (all || wisp.is_live()) && !purge::has_type(wisp, &exclude_type)
                });
                deletion::delete(tx, &idle, false, Some("Idle"))
            })?;
            Ok(delete::report(deletion, false, dry_run))
        }
    }
}
