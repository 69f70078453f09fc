use super::prelude::*;
use super::prime;

pub const EXAMPLE: &str = "codex-hook SessionStart";

/// What bd's hooks for Codex call: it primes at SessionStart, and does nothing at other events
#[derive(clap::Args)]
pub struct Args {
    event: String,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    match args.event.as_str() {
        "SessionStart" => prime::run(prime::Args::of_hook(), context),
        _ => Ok(Report::said(json!({}), "")),
    }
}
