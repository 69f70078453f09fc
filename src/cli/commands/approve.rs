use super::prelude::*;
use crate::intake::queue;
use crate::tracker::engine::resolving;

pub const EXAMPLE: &str = "approve app-a1b2";

/// Approve proposed beads with everything below them, code that is under review, or a human gate
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Show the result, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let approved = context.write_to(&context.tracker_for(args.dry_run)?, |tx| {
        resolving::each_id(&args.ids, |id| queue::approve(tx, &tx.resolve(id)?))
    })?;
    Ok(Report::changed(
        if args.dry_run {
            "Would approve"
        } else {
            "Approved"
        },
        &approved.concat(),
    ))
}
