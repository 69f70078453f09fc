use super::prelude::*;
use crate::tracker::edit::update;

pub const EXAMPLE: &str = "undefer app-a1b2";

/// End a deferral now
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    Ok(Report::edited(
        &context.write(|tx| update::undefer(tx, &args.ids))?,
        |bead| confirmation("Undeferred", bead),
    ))
}
