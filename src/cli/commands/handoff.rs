use super::prelude::*;
use crate::tracker::edit::handoffs::{self, HandoffRequest};

pub const EXAMPLE: &str = "handoff app-a1b2 --to bob \"The parser works; the tests remain\"";

/// Pass unfinished work to someone else, saying where it stands
#[derive(clap::Args)]
pub struct Args {
    id: String,
    /// Who takes it on
    #[arg(long, value_name = "ACTOR")]
    to: String,
    #[command(flatten)]
    text: flags::TextSource,
    /// Even if someone else holds it
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let request = HandoffRequest {
        id: args.id,
        to: args.to,
        text: args.text.read()?,
        force: args.force,
    };
    let bead = context.write(|tx| handoffs::hand_off(tx, &request))?;
    Ok(Report::done(
        json!(bead),
        [format!("Handed {} to {}", bead.id(), bead.assignee())],
    ))
}
