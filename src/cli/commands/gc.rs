use super::prelude::*;
use super::purge::Selector;
use crate::tracker::maintenance::backups;

pub const EXAMPLE: &str = "gc\ngc --older-than 180 --force";

/// Prune beads that closed long ago, then have git repack; a preview unless --force
#[derive(clap::Args)]
pub struct Args {
    /// Only those closed longer ago than this: 12w, or a number of days
    #[arg(long, default_value = "90", value_name = "AGE")]
    older_than: String,
    /// Really do it
    #[arg(short, long)]
    force: bool,
    /// Preview, even with --force
    #[arg(long)]
    dry_run: bool,
    /// Prune nothing
    #[arg(long)]
    skip_decay: bool,
    /// Do not repack
    #[arg(long, visible_alias = "skip-dolt")]
    skip_repack: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let started = std::time::Instant::now();
    let selector = Selector {
        older_than: Some(args.older_than),
        ..Selector::all_but(Vec::new(), args.force, args.dry_run)
    };
    let report = match args.skip_decay {
        true => context
            .tracker()?
            .read(|_| Ok(Report::done(json!({}), ["Pruned nothing".to_owned()])))?,
        false => super::prune::prune(&selector, context)?,
    };
    let repacks = !args.skip_repack && !selector.is_preview();
    if repacks {
        backups::repack(&context.tracker()?)?;
    }
    let phases = json!([{"name": "Decay", "skipped": args.skip_decay}, {"name": "Repack", "skipped": !repacks}]);
    Ok(report.with_fields(json!({
        "dry_run": selector.is_preview(),
        "elapsed_ms": started.elapsed().as_millis() as u64,
        "phases": phases,
    })))
}
