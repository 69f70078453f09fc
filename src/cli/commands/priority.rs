use super::prelude::*;
use crate::model::vocabulary;

pub const EXAMPLE: &str = "priority app-a1b2 1";

/// Set a bead's priority
#[derive(clap::Args)]
pub struct Args {
    id: String,
    /// 0-4 or P0-P4, where 0 is the most urgent
    priority: String,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    super::update::one(
        &args.id,
        &Changes {
            priority: Some(vocabulary::priority(&args.priority)?),
            ..Changes::default()
        },
        context,
    )
}
