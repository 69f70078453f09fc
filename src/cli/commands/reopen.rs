use super::prelude::*;
use crate::tracker::edit::closing;

pub const EXAMPLE: &str = "reopen app-a1b2 --reason \"It came back\"";

/// Make beads open again
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Why, for the history
    #[arg(short, long, value_name = "TEXT")]
    reason: Option<String>,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let beads = context.write(|tx| closing::reopen(tx, &args.ids, args.reason.as_deref()))?;
    Ok(Report::edited(&beads, |bead| {
        confirmation("Reopened", bead)
    }))
}
