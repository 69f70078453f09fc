pub mod add;
mod list;
mod tree;

use super::prelude::*;
use crate::model::Edge;
use crate::tracker::edit::edges::{self, NewEdge};
use crate::tracker::query::blockers;

pub const EXAMPLE: &str = "dep add app-c3d4 app-a1b2    # c3d4 waits for a1b2\ndep tree app-c3d4";

/// Add, remove and inspect the edges between beads
#[derive(clap::Args)]
#[command(subcommand_negates_reqs = true, arg_required_else_help = true)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// With --blocks, the bead to wait for
    #[arg(value_name = "ID", required = true)]
    blocker: Option<String>,
    /// Make this bead wait for ID
    #[arg(short, long, value_name = "WAITER", required = true)]
    blocks: Option<String>,
    /// Accepted for bd's scripts, and ignored: cycles are always refused
    #[arg(long, hide_short_help = true)]
    no_cycle_check: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    Add(add::Args),
    /// Remove the edge from one bead to another
    #[command(visible_alias = "rm")]
    Remove {
        from: String,
        to: String,
    },
    /// Link two beads both ways, with edges that hold nothing
    Relate {
        one: String,
        other: String,
    },
    /// Remove those two edges
    Unrelate {
        one: String,
        other: String,
    },
    List(list::Args),
    Tree(tree::Args),
    /// List the unfinished beads that wait on themselves
    Cycles,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    match args.action {
        Some(Action::Add(args)) => add::run(args, context),
        Some(Action::Remove { from, to }) => remove(&from, &to, context),
        Some(Action::Relate { one, other }) => {
            let [one, other] = context.write(|tx| edges::relate(tx, [&one, &other], true))?;
            let json = json!({"id1": one, "id2": other, "related": true});
            Ok(Report::done(json, [format!("Linked {one} and {other}")]))
        }
        Some(Action::Unrelate { one, other }) => {
            let [one, other] = context.write(|tx| edges::relate(tx, [&one, &other], false))?;
            let json = json!({"id1": one, "id2": other, "unrelated": true});
            Ok(Report::done(json, [format!("Unlinked {one} and {other}")]))
        }
        Some(Action::List(args)) => list::run(&args, context),
        Some(Action::Tree(args)) => tree::run(&args, context),
        Some(Action::Cycles) => cycles(context),
        None => {
            let link = NewEdge::to(&args.blocker.unwrap_or_default(), Edge::BLOCKS);
            let waiter = args.blocks.unwrap_or_default();
            let edge = context.write(|tx| edges::add(tx, &waiter, &link))?;
            let json = json!({
                "status": "added",
                "blocker_id": edge.to,
                "blocked_id": edge.from,
                "type": Edge::BLOCKS,
            });
            Ok(Report::done(
                json,
                [format!("Added dependency: {}", edge.sentence())],
            ))
        }
    }
}

fn remove(from: &str, to: &str, context: &Context<'_>) -> Result<Report> {
    let (from, removed) = context.write(|tx| edges::remove(tx, from, to))?;
    let json = json!({
        "status": "removed",
        "issue_id": from,
        "depends_on_id": removed.first().map_or(to, |edge| &edge.to),
    });
    Ok(Report::done(
        json,
        removed.iter().map(|edge| {
            format!(
                "Removed dependency: it is no longer so that {}",
                edge.sentence()
            )
        }),
    ))
}

fn cycles(context: &Context<'_>) -> Result<Report> {
    Ok(Report::new(
        context.tracker()?.read(blockers::loops)?,
        |loops| loops.iter().map(|found| json!(found.beads)).collect(),
        |loops, page| {
            page.line(if loops.is_empty() {
                "No cycles.".to_owned()
            } else {
                format!("Found {}:", counted(loops.len(), "cycle"))
            });
            for found in loops {
                page.block("  ", &found.path);
            }
        },
    ))
}
