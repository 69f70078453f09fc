use super::prelude::*;
use crate::tracker::engine::resolving;
use crate::tracker::maintenance::restoring;

pub const EXAMPLE: &str = "undelete app-a1b2";

/// Bring deleted beads back, with their edges and comments
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let beads =
        context.write(|tx| resolving::each_id(&args.ids, |id| restoring::undelete(tx, id)))?;
    Ok(Report::changed("Restored", &beads))
}
