use super::prelude::*;
use crate::cache::Facet;
use crate::cli::render;
use crate::model::vocabulary::HUMAN;
use crate::tracker::edit::deciding;
use crate::tracker::query::criteria::Criteria;
use crate::tracker::query::{inbox, lists};

pub const EXAMPLE: &str =
    "human list\nhuman respond app-a1b2 --response \"Use OAuth\"\nhuman dismiss app-a1b2";

/// bd's names for the inbox, and for settling what is in it
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the inbox, as is the default; with --json, its beads
    List {
        /// List the beads with the label human and this status instead
        #[arg(short, long)]
        status: Option<String>,
    },
    /// Answer a bead's question, or else comment on the bead and close it
    Respond {
        id: String,
        /// What you have to say
        #[arg(short, long, value_name = "TEXT")]
        response: String,
    },
    /// Close a bead, or turn down a proposal
    Dismiss {
        id: String,
        /// Why
        #[arg(short, long, value_name = "TEXT")]
        reason: Option<String>,
    },
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    match args.action.unwrap_or(Action::List { status: None }) {
        Action::List { status: None } => list(context),
        Action::List {
            status: Some(status),
        } => {
            let criteria = Criteria {
                statuses: vec![status],
                ..Criteria::default()
            };
            let labelled = Filter {
                all_of: vec![Facet::Label(HUMAN.into())],
                ..Filter::listed()
            };
            let beads = context
                .tracker()?
                .read(|view| lists::matching(view, &criteria.narrow(view, labelled.clone())?))?;
            Ok(Report::new(
                beads,
                |beads| json!(beads),
                |beads, page| rows::table(page, "", beads),
            ))
        }
        Action::Respond { id, response } => Ok(Report::changed(
            "Responded to",
            &[context.write(|tx| deciding::respond(tx, &id, &response))?],
        )),
        Action::Dismiss { id, reason } => Ok(Report::changed(
            "Dismissed",
            &context.write(|tx| deciding::dismiss(tx, &id, reason.as_deref()))?,
        )),
    }
}

fn list(context: &Context<'_>) -> Result<Report> {
    let found = context.tracker()?.read(|view| {
        let items = inbox::oldest(view, None)?.items;
        let mut seen = std::collections::HashSet::new();
        let beads = view.beads(
            items
                .iter()
                .filter_map(|item| item.key)
                .filter(|key| seen.insert(*key)),
        )?;
        Ok((items, beads))
    })?;
    let now = context.clock.now();
    Ok(Report::new(
        found,
        |(_, beads)| json!(beads),
        move |(items, _), page| render::inbox::write(page, items, now),
    ))
}
