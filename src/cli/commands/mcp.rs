use super::prelude::*;
use crate::mcp;
use crate::tracker::engine::Notes;

pub const EXAMPLE: &str = "mcp";

/// Serve the tracker to an MCP client on standard input and output
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, context: &Context<'_>) -> Result<Report> {
    let (globals, clock) = (context.globals.clone(), context.clock);
    mcp::serve(move || {
        let mut tracker = Context {
            globals: &globals,
            notes: &Notes::default(),
            clock,
            typed_name: "mcp",
            unchanged: Default::default(),
        }
        .tracker()?;
        tracker.session.attended = false;
        Ok(tracker)
    })?;
    Ok(Report::said(json!({}), ""))
}
