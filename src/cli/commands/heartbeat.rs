use super::prelude::*;
use crate::tracker::edit::claims;

pub const EXAMPLE: &str = "heartbeat app-a1b2";

/// Renew the lease on your claims
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    #[command(flatten)]
    lease: flags::Lease,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let lease = args.lease.millis()?;
    let beads = context.write(|tx| claims::heartbeat(tx, &args.ids, lease))?;
    Ok(Report::edited(&beads, |bead| {
        super::claim::with_lease("You hold", bead)
    }))
}
