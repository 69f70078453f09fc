use super::prelude::*;
use crate::tracker::query::memories;

pub const EXAMPLE: &str = "memories postgres";

/// List the memories
#[derive(clap::Args)]
pub struct Args {
    /// Only those whose key or text contains this
    text: Option<String>,
    /// Include those that have expired
    #[arg(long)]
    all: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let memories = context.tracker()?.read(|view| {
        let mut memories = memories::all(view)?;
        let total = memories.len();
        memories.retain(|memory| args.all || !memory.has_expired(view.now));
        if memories.len() < total {
            view.note(format!(
                "{} left out; add --all",
                counted(total - memories.len(), "expired memory")
            ));
        }
        Ok(memories)
    })?;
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
