use super::prelude::*;
use crate::tracker::edit::update;

pub const EXAMPLE: &str = "defer app-a1b2 --until \"next monday\"";

/// Keep beads, and what is below them, out of `ready`
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// When they come back by themselves [default: never]
    #[arg(long, value_name = "DATE")]
    until: Option<String>,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let until = args
        .until
        .as_deref()
        .map(|text| context.date(text))
        .transpose()?;
    let beads = context.write(|tx| update::defer(tx, &args.ids, until))?;
    let end = until.map_or("it is undeferred".into(), rows::when);
    Ok(Report::edited(&beads, |bead| {
        format!("Deferred {} until {end}: {}", bead.id(), bead.title())
    }))
}
