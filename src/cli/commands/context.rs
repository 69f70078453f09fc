use super::prelude::*;
use crate::agent::briefing::brief;

pub const EXAMPLE: &str = "context app-a1b2";

/// Print what a worker needs: the bead, its ancestors' goals, and the outputs that it waited for
#[derive(clap::Args)]
pub struct Args {
    id: String,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let briefing = context
        .tracker()?
        .read(|view| brief(view, view.find(&args.id)?))?;
    Ok(Report::said(json!(briefing), briefing.to_string()))
}
