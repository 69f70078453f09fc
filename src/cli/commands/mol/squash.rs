//! `mol squash`.

use crate::cli::commands::prelude::*;
use crate::tracker::workflow::wisps;

#[derive(clap::Args)]
pub struct Args {
    id: String,
    /// The digest's text [default: each step and its outcome]
    #[arg(long, value_name = "TEXT")]
    summary: Option<String>,
    /// Do not delete the wisps
    #[arg(long)]
    keep_children: bool,
    /// Show the result, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let done = context.tracker_for(args.dry_run)?.write(|tx| {
        wisps::squash(
            tx,
            tx.resolve(&args.id)?,
            args.summary.as_deref(),
            args.keep_children,
        )
    })?;
    let ids: Vec<&str> = done.steps.iter().map(Bead::id).collect();
    let json = json!({
        "molecule_id": done.root.id(),
        "digest_id": done.digest.id(),
        "squashed_ids": ids,
        "squashed_count": ids.len(),
        "deleted_count": if args.keep_children { 0 } else { ids.len() },
        "kept_children": args.keep_children,
        "wisp_squash": done.was_wisp,
    });
    let verb = if args.dry_run {
        "Would squash"
    } else {
        "Squashed"
    };
    Ok(Report::done(
        json,
        [format!(
            "{verb} {} of {} into the digest {}",
            counted(ids.len(), "wisp"),
            done.root.id(),
            done.digest.id()
        )],
    ))
}
