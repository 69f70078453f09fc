use std::path::{Path, PathBuf};

use super::prelude::*;
use crate::cli::args::sources;
use crate::cli::args::sources::{Loaded, LongLines};
use crate::input::sheet::{self, DateOrder};
use crate::jsonl::bd_folder::BdFolder;
use crate::jsonl::import::{Imported, Options, import};
use crate::tracker::engine::Tracker;

pub const EXAMPLE: &str = "import .beads/issues.jsonl\nimport jira.csv --dry-run";

/// Bring in beads from a JSONL or CSV file; older records never overwrite newer ones
#[derive(clap::Args)]
pub struct Args {
    /// The file, or - for standard input [default: bd's export in .beads]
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
    /// In a CSV file, how to read a date such as 01/02/2027
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// Report what would happen, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker_for(args.dry_run)?;
    let path = args.file.or(args.input).unwrap_or_else(|| {
        tracker
            .repo()
            .work_dir()
            .unwrap_or_default()
            .join(bd_folder(&tracker).export())
    });
    let long_lines = if args.skip_invalid {
        LongLines::Cut
    } else {
        LongLines::Refuse
    };
    let source = sources::name(&path);
    let loaded = sources::load(&path, long_lines, tracker.repo().common_dir())?;
    let options = Options {
        skip_invalid: args.skip_invalid,
        dedup: args.dedup,
    };
    let is_table = matches!(&loaded, Loaded::Text(text) if !text.trim_start().starts_with(['{', '['])
        && (is_csv(&path) || sheet::table::has_header(text)));
    if args.date_order.is_some() && !is_table {
        return Code::Usage.fail("--date-order applies only to CSV", "Leave it out.");
    }
    tracker.input_bytes.set(loaded.bytes());
    let imported = tracker.write(|tx| match &loaded {
        Loaded::Text(text) if is_table => {
            sheet::import(tx, text, &source, options, args.date_order)
        }
        _ => import(tx, loaded.input(), &source, options),
    })?;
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

pub fn is_csv(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("csv"))
}

pub fn bd_folder(tracker: &Tracker) -> BdFolder {
    BdFolder::at(&tracker.repo().work_dir().unwrap_or_default())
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
