use super::prelude::*;
use crate::agent::setup::INSTRUCTIONS;

pub const EXAMPLE: &str = "onboard";

/// Print a few lines for AGENTS.md; `setup agents` adds them for you
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &Context<'_>) -> Result<Report> {
    Ok(Report::said(
        json!({"instructions": INSTRUCTIONS}),
        INSTRUCTIONS,
    ))
}
