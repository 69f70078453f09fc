use super::prelude::*;
use crate::tracker::edit::handoffs::{self, BlockRequest};

pub const EXAMPLE: &str = "block app-a1b2 \"Credentials for the staging database\"";

/// File what is missing as a blocker, note it, and release your claim
#[derive(clap::Args)]
pub struct Args {
    id: String,
    #[command(flatten)]
    missing: flags::TextSource,
    /// Who should supply it
    #[arg(short, long, value_name = "NAME")]
    assignee: Option<String>,
    /// Even if someone else holds the bead
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let request = BlockRequest {
        id: args.id,
        missing: args.missing.read()?,
        assignee: args.assignee,
        force: args.force,
    };
    let (bead, blocker) = context.write(|tx| handoffs::block(tx, &request))?;
    let line = format!(
        "{} waits for the new bead {}: {}",
        bead.id(),
        blocker.id(),
        blocker.title()
    );
    Ok(Report::done(
        json!({"blocked": bead, "blocker": blocker}),
        [line],
    ))
}
