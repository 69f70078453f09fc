use std::time::Instant;

use super::prelude::*;

pub const EXAMPLE: &str = "ping";

/// Check that the tracker opens, and say how long that took
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, context: &Context<'_>) -> Result<Report> {
    let started = Instant::now();
    context.tracker()?.read(|_| Ok(()))?;
    let millis = started.elapsed().as_millis();
    Ok(Report::said(
        json!({"status": "ok", "total_ms": millis}),
        format!("The tracker is ok ({millis} ms)"),
    ))
}
