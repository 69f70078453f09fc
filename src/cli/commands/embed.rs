use super::prelude::*;
use crate::tracker::query::embedding;

pub const EXAMPLE: &str = "embed";

/// Build the vectors for searching by meaning, with the command in git config beads.embedder
#[derive(clap::Args)]
pub struct Args {
    /// Build them all again, as after a change of model
    #[arg(long)]
    rebuild: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let embedded = context
        .tracker()?
        .read(|view| embedding::embed_all(view, args.rebuild))?;
    let line = format!(
        "Built {}; every bead and memory has one",
        counted(embedded.built, "vector")
    );
    Ok(Report::done(json!(embedded), [line]))
}
