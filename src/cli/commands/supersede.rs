use super::prelude::*;
use crate::tracker::edit::closing::{self, Replacement};

pub const EXAMPLE: &str = "supersede app-c3d4 --with app-a1b2";

/// Close a bead that another replaces
#[derive(clap::Args)]
pub struct Args {
    /// The bead to close
    id: String,
    /// The bead that replaces it
    #[arg(long, value_name = "ID")]
    with: String,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let (edge, done) = context.write(|tx| {
        closing::close_in_favour_of(tx, &args.id, &args.with, Replacement::Superseded)
    })?;
    let json = json!({"superseded": edge.from, "replacement": edge.to, "status": "closed"});
    Ok(Report::done(json, [done]))
}
