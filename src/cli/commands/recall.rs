use super::prelude::*;
use crate::tracker::query::memories;

pub const EXAMPLE: &str = "recall postgres";

/// Print one memory
#[derive(clap::Args)]
pub struct Args {
    key: String,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let memory = context
        .tracker()?
        .read(|view| memories::find(view, &args.key))?;
    super::kv::found(
        &args.key,
        memory.map(|memory| memory.value().to_owned()),
        "memories",
    )
}
