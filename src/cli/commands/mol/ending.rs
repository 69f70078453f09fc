//! `mol squash` and `mol burn`.

use crate::cli::commands::delete;
use crate::cli::commands::prelude::*;
use crate::tracker::engine::resolving;
use crate::tracker::workflow::wisps;

#[derive(clap::Args)]
pub struct Squash {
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

#[derive(clap::Args)]
pub struct Burn {
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Really delete; --json means this too, as in bd
    #[arg(short, long)]
    force: bool,
    /// Preview, even with --force
    #[arg(long)]
    dry_run: bool,
}

pub fn squash(args: Squash, context: &Context<'_>) -> Result<Report> {
    let done = context
        .tracker_for(args.dry_run)?
        .write(|tx| wisps::squash(tx, tx.resolve(&args.id)?, args.summary.as_deref(), args.keep_children))?;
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
    let verb = if args.dry_run { "Would squash" } else { "Squashed" };
    Ok(Report::done(
        json,
        [format!("{verb} {} of {} into the digest {}", counted(ids.len(), "wisp"), done.root.id(), done.digest.id())],
    ))
}

pub fn burn(args: Burn, context: &Context<'_>) -> Result<Report> {
    let preview = args.dry_run || !(args.force || context.globals.json);
    let deletion = context
        .tracker_for(preview)?
        .write(|tx| wisps::burn(tx, &resolving::each_id(&args.ids, |id| tx.resolve(id))?))?;
    let ids: Vec<&str> = deletion.beads.iter().map(Bead::id).collect();
    let more = json!({"molecule_id": ids.first(), "deleted_ids": if preview { &[] } else { ids.as_slice() }});
    Ok(delete::report(deletion, false, preview).with_fields(more))
}
