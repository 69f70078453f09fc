use super::prelude::*;
use crate::agent::briefing::{Briefing, with_recall};
use crate::tracker::query::reports;

pub const EXAMPLE: &str = "context\ncontext app-a1b2";

/// Print what a worker needs: the bead, its ancestors' goals, the outputs that it waited for,
/// and the closed beads and memories that bear on it
#[derive(clap::Args)]
pub struct Args {
    /// The bead [default: the one that you hold]
    id: Option<String>,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let briefing = context.tracker()?.read(|view| match &args.id {
        Some(id) => with_recall(view, view.find(id)?),
        None => with_recall(view, only_held(view)?),
    })?;
    Ok(Report::said(json!(briefing), briefing.to_string()))
}

fn only_held(view: &View<'_>) -> Result<Bead> {
    match reports::claimed_by_me(view)?.as_slice() {
        [only] => Ok(only.clone()),
        [] => Code::NotFound.fail(
            "you hold no bead here",
            "Name one, or take one with `git bd ready --claim --context`.",
        ),
        several => {
            let ids: Vec<&str> = several.iter().map(Bead::id).collect();
            Code::Ambiguous.fail(format!("you hold {}", ids.join(", ")), "Name one of them.")
        }
    }
}

/// The context of a bead that has just been claimed.
pub fn write(page: &mut page::Page, briefing: Option<&Briefing>) {
    if let Some(briefing) = briefing {
        page.line(format!("\n{}", briefing.to_string().trim_end()));
    }
}
