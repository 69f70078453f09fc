use super::prelude::*;
use crate::tracker::edit::claims;

pub const EXAMPLE: &str = "unclaim app-a1b2";

/// Give beads back: open and unassigned
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Release someone else's claim
    #[arg(short, long)]
    force: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    Ok(Report::edited(
        &context.write(|tx| claims::unclaim(tx, &args.ids, args.force))?,
        |bead| confirmation("Released", bead),
    ))
}
