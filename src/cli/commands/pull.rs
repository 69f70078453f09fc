use super::prelude::*;
use super::sync::Transfer;
use crate::tracker::sync::sync_session::Flow;

pub const EXAMPLE: &str = "pull --dry-run";

/// Fetch the remote's beads and merge them
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    transfer: Transfer,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    args.transfer.run(Flow::Pull, context)
}
