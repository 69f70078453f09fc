use super::prelude::*;
use crate::store::layout::VERSION;
use crate::tracker::query::lists;

pub const EXAMPLE: &str = "migrate --inspect";

/// Check that the tracker is in the current storage format
#[derive(clap::Args)]
pub struct Args {
    /// Accepted for bd's clients, and ignored: this command never asks or writes
    #[arg(long, short = 'y', visible_aliases = ["dry-run", "yes"])]
    inspect: bool,
}

pub fn run(_: Args, context: &Context<'_>) -> Result<Report> {
    // A tracker in any other format fails to open.
    let count = context
        .tracker()?
        .read(|view| lists::count(view, &Filter::everything()))?;
    Ok(Report::said(
        json!({
            "current_state": {"format": VERSION, "issue_count": count},
            "pending_migrations": [],
            "warnings": [],
        }),
        format!(
            "The tracker is in format {VERSION}, so there is nothing to migrate. To come from bd, see `git bd help import`."
        ),
    ))
}
