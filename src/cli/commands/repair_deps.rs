use super::prelude::*;
use crate::tracker::maintenance::dangling_edges;

pub const EXAMPLE: &str = "repair-deps --fix";

/// List the edges to beads that do not exist
#[derive(clap::Args)]
pub struct Args {
    /// Remove them
    #[arg(long)]
    fix: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker()?;
    let edges = if args.fix {
        tracker.write(dangling_edges::remove)?
    } else {
        tracker.read(dangling_edges::find)?
    };
    let listed: Value = edges
        .iter()
        .map(|linked| linked.edge.to_json(&linked.from, &linked.to))
        .collect();
    let lines: String = edges
        .iter()
        .map(|linked| format!("\n  {} → {}", linked.from, linked.to))
        .collect();
    Ok(Report::said(
        json!({
            "orphans_found": edges.len(),
            "orphans": listed,
            "fixed": if args.fix { edges.len() } else { 0 },
        }),
        format!(
            "{} {}{lines}",
            if args.fix { "Removed" } else { "Found" },
            counted(edges.len(), "dangling edge")
        ),
    ))
}
