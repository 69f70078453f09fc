use super::prelude::*;

pub const EXAMPLE: &str = "note app-a1b2 \"Only on Safari\"";

/// Add a line to a bead's notes
#[derive(clap::Args)]
pub struct Args {
    id: String,
    #[command(flatten)]
    text: flags::TextSource,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    super::update::one(
        &args.id,
        &Changes {
            append_notes: Some(args.text.read()?),
            ..Changes::default()
        },
        context,
    )
}
