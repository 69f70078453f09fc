use std::path::PathBuf;

use anyhow::Context as _;

use super::prelude::*;
use crate::cli::args::sources;
use crate::input::batch;

pub const EXAMPLE: &str =
    "batch -f changes.txt    # lines such as: update app-a1b2 priority=1 title=\"Fix login\"";

/// Make many changes in one commit, all or nothing
///
/// Each line is one of: close ID [REASON]; update ID KEY=VALUE... (status, priority, title,
/// assignee); create TYPE PRIORITY TITLE; dep add A B [TYPE]; dep remove A B.
#[derive(clap::Args)]
pub struct Args {
    /// Read the lines from this file instead of standard input
    #[arg(short, long, default_value = "-", hide_default_value = true)]
    file: PathBuf,
    /// The commit's subject
    #[arg(short, long)]
    message: Option<String>,
    /// Check every line, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let source = sources::name(&args.file);
    let operations = batch::parse(&sources::read(&args.file)?, &source)?;
    let count = counted(operations.len(), "operation");
    let outcomes = context.write_to(&context.tracker_for(args.dry_run)?, |tx| {
        tx.message
            .describe(args.message.clone().unwrap_or(format!("batch of {count}")));
        let apply = |(line, operation): &(usize, batch::Operation)| {
            operation
                .apply(*line, tx)
                .with_context(|| format!("nothing was done: {source}, line {line}"))
        };
        operations.iter().map(apply).collect::<Result<Vec<_>>>()
    })?;
    let json = json!({
        "operations": outcomes.len(),
        "status": "ok",
        "results": outcomes,
        "dry_run": args.dry_run,
    });
    Ok(Report::new(json, Value::clone, move |_, page| {
        page.done(format!(
            "{} {count}",
            if args.dry_run {
                "Would apply"
            } else {
                "Applied"
            }
        ));
        for outcome in &outcomes {
            page.aside(&format!("line {}: {}", outcome.line, outcome.sentence));
        }
    }))
}
