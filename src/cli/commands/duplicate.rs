use super::prelude::*;
use crate::tracker::edit::closing::{self, Replacement};

pub const EXAMPLE: &str = "duplicate app-c3d4 --of app-a1b2";

/// Close a bead as a duplicate of another
#[derive(clap::Args)]
pub struct Args {
    /// The bead to close
    id: String,
    /// The bead that stays
    #[arg(long, value_name = "ID")]
    of: String,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let (edge, done) = context
        .write(|tx| closing::close_in_favour_of(tx, &args.id, &args.of, Replacement::Duplicate))?;
    let json = json!({"duplicate": edge.from, "canonical": edge.to, "status": "closed"});
    Ok(Report::done(json, [done]))
}
