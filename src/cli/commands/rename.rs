use super::prelude::*;
use crate::tracker::edit::renaming;

pub const EXAMPLE: &str = "rename app-a1b2 app-login";

/// Give a bead a new id; the old one still finds it
#[derive(clap::Args)]
pub struct Args {
    id: String,
    new_id: String,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let (old, references) = context.write_to(&context.tracker_for(args.dry_run)?, |tx| {
        let mut bead = tx.resolve(&args.id)?;
        Ok((
            bead.id().to_owned(),
            renaming::rename(tx, &mut bead, &args.new_id)?,
        ))
    })?;
    let verb = if args.dry_run {
        "Would rename"
    } else {
        "Renamed"
    };
    Ok(Report::done(
        json!({
            "old_id": old,
            "new_id": args.new_id,
            "references_updated": references,
            "dry_run": args.dry_run,
        }),
        [format!(
            "{verb} {old} to {}, and the mentions of it in {}",
            args.new_id,
            counted(references, "bead")
        )],
    ))
}
