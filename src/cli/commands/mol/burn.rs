//! `mol burn`.

use crate::cli::commands::delete;
use crate::cli::commands::prelude::*;
use crate::tracker::engine::resolving;
use crate::tracker::workflow::wisps;

#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// Really delete; --json means this too, as in bd
    #[arg(short, long, visible_short_alias = 'y', visible_alias = "yes")]
    force: bool,
    /// Preview, even with --force
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let preview = args.dry_run || !(args.force || context.globals.json);
    let deletion = context
        .tracker_for(preview)?
        .write(|tx| wisps::burn(tx, &resolving::each_id(&args.ids, |id| tx.resolve(id))?))?;
    let ids: Vec<&str> = deletion.beads.iter().map(Bead::id).collect();
    let more = json!({
        "molecule_id": ids.first(),
        "deleted_ids": if preview { &[] } else { ids.as_slice() },
    });
    Ok(delete::report(deletion, false, preview).with_fields(more))
}
