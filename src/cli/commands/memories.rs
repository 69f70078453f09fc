use super::prelude::*;
use crate::tracker::query::memories;

pub const EXAMPLE: &str = "memories postgres";

/// List the memories
#[derive(clap::Args)]
pub struct Args {
    /// Only those whose key or text contains this
    text: Option<String>,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let memories = context.tracker()?.read(memories::all)?;
    let entries = memories
        .iter()
        .map(|memory| (memory.key().to_owned(), memory.value().to_owned()))
        .collect();
    Ok(super::kv::matching(
        entries,
        args.text.as_deref(),
        "No memories.",
    ))
}
