use super::prelude::*;
use crate::model::{field, vocabulary};
use crate::tracker::edit::closing::{self, CloseRequest};
use crate::tracker::edit::create::{self, NewBead};
use crate::tracker::query::details;
use crate::tracker::query::filter::Order;

pub const EXAMPLE: &str = "todo add Update the changelog\ntodo done app-a1b2";

/// A short way to add, list and finish plain tasks
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add a task
    Add {
        #[arg(required = true, value_name = "TITLE")]
        words: Vec<String>,
        /// 0-4 or P0-P4, where 0 is the most urgent
        #[arg(short, long, default_value = "2")]
        priority: String,
        /// The description
        #[arg(short, long, value_name = "TEXT")]
        description: Option<String>,
    },
    /// List the unfinished tasks, as is the default
    List {
        /// Finished ones too
        #[arg(long)]
        all: bool,
    },
    /// Close tasks
    Done {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// Why
        #[arg(short, long, default_value = "Completed")]
        reason: String,
    },
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker()?;
    match args.action.unwrap_or(Action::List { all: false }) {
        Action::Add {
            words,
            priority,
            description,
        } => {
            let mut new = NewBead::default();
            (new.fields.title, new.fields.priority) = (
                Some(words.join(" ")),
                Some(vocabulary::priority(&priority)?),
            );
            new.fields.set(field::DESCRIPTION, description);
            let (bead, _) = tracker.write(|tx| create::create(tx, &new))?;
            Ok(Report::done(
                json!(bead),
                [format!("Created issue: {} — {}", bead.id(), bead.title())],
            ))
        }
        Action::List { all } => {
            let filter = Filter::listed_of_type("task", all);
            let listing =
                tracker.read(|view| details::rows(view, &filter, Order::Priority, false, None))?;
            Ok(rows::report(
                listing.items,
                rows::Layout::default(),
                "Nothing to do.",
            ))
        }
        Action::Done { ids, reason } => {
            let request = CloseRequest {
                ids,
                reasons: vec![reason],
                ..CloseRequest::default()
            };
            Ok(Report::edited(
                &context.write_to(&tracker, |tx| closing::close(tx, &request))?,
                |bead| confirmation("Closed", bead),
            ))
        }
    }
}
