use std::path::PathBuf;

use super::prelude::*;
use crate::cli::args::sources;
use crate::tracker::edit::deletion::{self, Deletion};
use crate::tracker::engine::resolving;

pub const EXAMPLE: &str = "delete app-a1b2 --force";

/// Delete beads, so that `undelete` can bring them back; a preview unless --force
#[derive(clap::Args)]
pub struct Args {
    #[arg(required_unless_present = "from_file", value_name = "ID")]
    ids: Vec<String>,
    /// Really delete
    #[arg(short, long)]
    force: bool,
    /// Also delete everything that depends on them, by any edge
    #[arg(long)]
    cascade: bool,
    /// Read more ids from a file, one a line
    #[arg(long, value_name = "FILE")]
    from_file: Option<PathBuf>,
    /// Why
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Preview, even with --force
    #[arg(long)]
    dry_run: bool,
}

pub fn run(mut args: Args, context: &Context<'_>) -> Result<Report> {
    let listed = args
        .from_file
        .as_ref()
        .map(sources::read)
        .transpose()?
        .unwrap_or_default();
    args.ids.extend(
        listed
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .map(str::to_owned),
    );
    let preview = args.dry_run || !args.force;
    let deletion = context.tracker_for(preview)?.write(|tx| {
        let beads = resolving::each_id(&args.ids, |id| tx.resolve(id))?;
        deletion::delete(tx, &beads, args.cascade, args.reason.as_deref())
    })?;
    Ok(report(
        deletion,
        args.ids.len() == 1 && !args.cascade,
        preview,
    ))
}

pub fn report(deletion: Deletion, single: bool, preview: bool) -> Report {
    let json = move |deletion: &Deletion| {
        let ids: Vec<&str> = deletion.beads.iter().map(Bead::id).collect();
        json!({
            if preview { "would_delete" } else { "deleted" }: if single { json!(ids.first()) } else { json!(ids) },
            "deleted_count": if preview { 0 } else { ids.len() },
            "dependencies_removed": deletion.edges,
            "references_updated": deletion.references,
            "labels_removed": deletion.beads.iter().flat_map(Bead::labels).count(),
            "events_removed": 0,
            "orphaned_issues": deletion.orphans,
            "dry_run": preview,
        })
    };
    Report::new(deletion, json, move |deletion, page| {
        if preview {
            page.line(format!(
                "Would delete {} and {}:",
                counted(deletion.beads.len(), "bead"),
                counted(deletion.edges, "edge")
            ));
            rows::table(page, "  ", &deletion.beads);
        } else {
            for bead in &deletion.beads {
                page.done(format!("Deleted {}: {}", bead.id(), bead.title()));
            }
        }
        if !deletion.orphans.is_empty() {
            page.aside(&format!(
                "These depended on what is deleted: {}",
                deletion.orphans.join(", ")
            ));
        }
        page.aside(if preview {
            "Nothing was deleted. Add --force to do it."
        } else {
            "`git bd undelete ID` brings one back."
        });
    })
}
