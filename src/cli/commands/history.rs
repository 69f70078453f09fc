use super::prelude::*;
use crate::cli::render::changes;
use crate::tracker::history::versions::{self, Version};
use crate::tracker::query::lists::Listing;

pub const EXAMPLE: &str = "history app-a1b2";

/// Show each change to a bead: who, when and what
#[derive(clap::Args)]
pub struct Args {
    id: String,
    /// The most to show, or 0 for all
    #[arg(short = 'n', long, default_value_t = 0)]
    limit: usize,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let mut items = context
        .tracker()?
        .read(|view| versions::history(view, &view.find_even_deleted(&args.id)?))?;
    let total = items.len();
    items.truncate(flags::limit(args.limit).unwrap_or(total));
    let entry = |Version {
                     event,
                     bead,
                     changes,
                     reason,
                     ..
                 }: &Version| {
        let mut json = json!({
        "CommitHash": event.commit, "Committer": event.actor, "CommitDate": event.time,
        "Message": event.summary, "Issue": bead, "Changes": changes,
        });
        if let Some(reason) = reason {
            json["Reason"] = reason.as_str().into();
        }
        json
    };
    Ok(Report::new(
        rows::shown(context, Listing { items, total }),
        move |versions| versions.iter().map(entry).collect(),
        |versions, page| {
            for version in versions {
                page.table("", 0, [changes::event_cells(&version.event)]);
                if let Some(reason) = &version.reason {
                    page.field("    reason", reason);
                }
                changes::write(page, &version.changes);
            }
        },
    ))
}
