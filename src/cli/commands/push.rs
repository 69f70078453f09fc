use super::prelude::*;
use super::sync::Transfer;
use crate::tracker::sync::sync_session::Flow;

pub const EXAMPLE: &str = "push --dry-run";

/// Publish the beads, merging first if the remote has moved on
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    transfer: Transfer,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    args.transfer.run(Flow::Push, context)
}
