use super::prelude::*;

pub const EXAMPLE: &str = "assign app-a1b2 alice";

/// Assign a bead; an empty name unassigns it
#[derive(clap::Args)]
pub struct Args {
    id: String,
    name: String,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    super::update::one(
        &args.id,
        &Changes {
            assignee: Some(args.name),
            ..Changes::default()
        },
        context,
    )
}
