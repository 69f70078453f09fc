use super::prelude::*;
use super::purge::Selector;
use crate::tracker::maintenance::pruning;

pub const EXAMPLE: &str = "prune --older-than 90d --force";

/// Remove closed beads from view, by age or id, sparing what unfinished beads depend on; a preview unless --force
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selector: Selector,
}

pub fn run(Args { selector }: Args, context: &Context<'_>) -> Result<Report> {
    if selector.older_than.is_none() && selector.pattern.is_none() {
        return Code::Usage.fail(
            "`prune` needs --older-than or --pattern",
            "For every closed bead, give --pattern '*'.",
        );
    }
    prune(&selector, context)
}

pub fn prune(selector: &Selector, context: &Context<'_>) -> Result<Report> {
    let (tracker, test) = (
        context.tracker_for(selector.is_preview())?,
        selector.test(context.clock.now())?,
    );
    let (removed, backup) = pruning::prune_with_backup(&tracker, &test)?;
    if let Some(path) = &backup {
        context.notes.add(super::backup::kept(path));
    }
    Ok(selector
        .report("prune", "closed bead", &removed)
        .with_fields(json!({"backup": backup})))
}
