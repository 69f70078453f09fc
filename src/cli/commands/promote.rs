use super::prelude::*;
use crate::tracker::workflow::wisps;

pub const EXAMPLE: &str = "promote app-wisp-a1b2 --reason \"A real bug\"";

/// Make a wisp a permanent, shared bead with the same id
#[derive(clap::Args)]
pub struct Args {
    id: String,
    /// Why
    #[arg(short, long, value_name = "TEXT")]
    reason: Option<String>,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let bead = context.write(|tx| wisps::promote(tx, &args.id, args.reason.as_deref()))?;
    Ok(Report::done(json!(bead), [confirmation("Promoted", &bead)]))
}
