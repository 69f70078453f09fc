use super::prelude::*;
use crate::tracker::edit::questions;

pub const EXAMPLE: &str = "answer app-a1b2 \"Use port 8080\"";

/// Answer a bead's open questions, and free it if a runner has parked it
#[derive(clap::Args)]
pub struct Args {
    id: String,
    #[command(flatten)]
    text: flags::TextSource,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let text = args.text.read()?;
    let bead = context.write(|tx| questions::answer(tx, &args.id, &text))?;
    Ok(Report::changed("Answered", &[bead]))
}
