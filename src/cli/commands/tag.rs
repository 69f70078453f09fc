use super::prelude::*;

pub const EXAMPLE: &str = "tag app-a1b2 backend";

/// Add a label to a bead
#[derive(clap::Args)]
pub struct Args {
    id: String,
    label: String,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    super::update::one(
        &args.id,
        &Changes {
            add_labels: super::label::several(&args.label),
            ..Changes::default()
        },
        context,
    )
}
