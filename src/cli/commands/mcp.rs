use super::prelude::*;
use crate::mcp;
use crate::tracker::engine::Notes;

pub const EXAMPLE: &str = "mcp";

/// Serve the tracker to an MCP client on standard input and output
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, context: &Context<'_>) -> Result<Report> {
    let opener = context.opener()?;
    mcp::serve(move || {
        let mut tracker = opener.open(false, &Notes::default())?;
        tracker.session.attended = false;
        // The server outlives the session that started it.
        tracker.session.agent_sessions.clear();
        Ok(tracker)
    })?;
    Ok(Report::said(json!({}), ""))
}
