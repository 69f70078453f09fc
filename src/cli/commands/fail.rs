use super::prelude::*;
use crate::tracker::edit::handoffs::{self, FailRequest};

pub const EXAMPLE: &str = "fail app-a1b2 \"The migration drops a column\"";

/// Mark a bead as failed: what depends on it stays held, and its failure path starts; `reopen`
/// retries
#[derive(clap::Args)]
pub struct Args {
    id: String,
    #[command(flatten)]
    reason: flags::TextSource,
    /// Even if someone else holds it
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let request = FailRequest {
        id: args.id,
        reason: args.reason.read()?,
        force: args.force,
    };
    Ok(Report::changed(
        "Failed",
        &[context.write(|tx| handoffs::fail(tx, &request))?],
    ))
}
