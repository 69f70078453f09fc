use std::path::PathBuf;

use super::prelude::*;
use crate::cli::args::sources;
use crate::cli::args::sources::LongLines;
use crate::jsonl::import::{Imported, Options, import};
use crate::tracker::engine::Tracker;

pub const EXAMPLE: &str = "import .beads/issues.jsonl";
pub const USUAL_FILE: &str = ".beads/issues.jsonl";

/// Bring in beads from a JSONL file; older records never overwrite newer ones
#[derive(clap::Args)]
pub struct Args {
    /// The file, or - for standard input [default: .beads/issues.jsonl]
    file: Option<PathBuf>,
    /// The same as FILE
    #[arg(short, long, value_name = "FILE", conflicts_with = "file")]
    input: Option<PathBuf>,
    /// Leave out broken lines, with a warning, instead of stopping
    #[arg(long)]
    skip_invalid: bool,
    /// Leave out new beads whose title an unfinished bead already has
    #[arg(long)]
    dedup: bool,
    /// Report what would happen, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker_for(args.dry_run)?;
    let path = args
        .file
        .or(args.input)
        .unwrap_or_else(|| usual_file(&tracker));
    let long_lines = if args.skip_invalid {
        LongLines::Cut
    } else {
        LongLines::Refuse
    };
    let (source, text) = (
        sources::name(&path),
        sources::read_lines(&path, long_lines)?,
    );
    let options = Options {
        skip_invalid: args.skip_invalid,
        dedup: args.dedup,
    };
    let imported = tracker.write(|tx| import(tx, &text, &source, options))?;
    let json = move |imported: &Imported| {
        let mut json = json!(imported);
        json["source"] = source.as_str().into();
        json["dry_run"] = args.dry_run.into();
        json
    };
    Ok(Report::new(imported, json, move |imported, page| {
        page.done(summary(imported, args.dry_run))
    }))
}

pub fn usual_file(tracker: &Tracker) -> PathBuf {
    tracker
        .repo()
        .work_dir()
        .unwrap_or_default()
        .join(USUAL_FILE)
}

pub fn summary(imported: &Imported, dry_run: bool) -> String {
    let mut parts = vec![counted(imported.created, "new bead")];
    let counts = [
        (imported.updated, "updated"),
        (imported.deleted, "deleted"),
        (imported.skipped, "skipped"),
    ];
    parts.extend(
        counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} {what}")),
    );
    if imported.memories > 0 {
        parts.push(counted(imported.memories, "memory"));
    }
    let older = Some(imported.stale_skipped_ids.len()).filter(|count| *count > 0);
    let older = older
        .map(|count| format!(" ({count} older than what is here)"))
        .unwrap_or_default();
    format!(
        "{} {}{older}",
        if dry_run { "Would import" } else { "Imported" },
        parts.join(", ")
    )
}
