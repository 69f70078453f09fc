use super::prelude::*;
use crate::tracker::edit::claims::{self, ClaimRequest, ClaimTerms};

pub const EXAMPLE: &str = "claim app-a1b2 --lease 30m";

/// Take beads to work on, so that no one else does
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    #[command(flatten)]
    lease: flags::Lease,
    /// Claim in spite of another holder or a blocker
    #[arg(short, long)]
    force: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let request = ClaimRequest {
        ids: args.ids,
        terms: ClaimTerms {
            lease: args.lease.millis()?,
            force: args.force,
        },
    };
    Ok(Report::edited(
        &context.write(|tx| claims::claim(tx, &request))?,
        |bead| with_lease("Claimed", bead),
    ))
}

/// A confirmation that says when the bead's lease ends.
pub fn with_lease(verb: &str, bead: &Bead) -> String {
    let lease = bead
        .claim()
        .and_then(|claim| claim.expires())
        .map(|end| format!(" until {}", rows::when(end)));
    format!(
        "{verb} {}{}: {}",
        bead.id(),
        lease.unwrap_or_default(),
        bead.title()
    )
}
