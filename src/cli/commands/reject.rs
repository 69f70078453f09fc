use super::prelude::*;
use crate::tracker::edit::deciding;

pub const EXAMPLE: &str = "reject app-a1b2 \"Keep the old flag working\"";

/// Turn down a proposal, or send code that is under review back to a worker, with the reason
#[derive(clap::Args)]
pub struct Args {
    id: String,
    #[command(flatten)]
    text: flags::TextSource,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let text = args.text.read()?;
    let beads = context.write(|tx| deciding::reject(tx, &args.id, &text))?;
    Ok(Report::changed("Rejected", &beads))
}
