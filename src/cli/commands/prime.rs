use super::prelude::*;
use crate::agent::hook_events::{HookEvent, Host};
use crate::agent::priming::{self, USUAL_BUDGET};
use crate::agent::setup;
use crate::cli::args::sources;
use crate::external::files;
use crate::tracker::engine::{Tracker, watchers};

pub const EXAMPLE: &str = "prime\nprime --budget 500";

/// Marks that an agent's context was compacted, and that it has not been primed since.
const COMPACTED: &str = "compacted";

/// Brief an agent: the workflow, its own work, what is ready, and the memories
#[derive(clap::Args, Default)]
pub struct Args {
    /// The most tokens to print, at four bytes each
    #[arg(long, default_value_t = USUAL_BUDGET as u32, value_name = "TOKENS", value_parser = clap::value_parser!(u32).range(60..))]
    budget: u32,
    /// Have no budget
    #[arg(long, conflicts_with = "budget")]
    full: bool,
    /// Give the short workflow, for an agent that has the MCP tools
    #[arg(long)]
    mcp: bool,
    /// Give only the memories
    #[arg(long)]
    memories_only: bool,
    /// Print the usual workflow, to edit and save as .beads/PRIME.md
    #[arg(long)]
    export: bool,
    /// Print what a SessionStart hook must
    #[arg(long)]
    hook_json: bool,
    /// Whose hook it is
    #[arg(long, requires = "hook_json")]
    host: Option<Host>,
    /// For Gemini CLI's other hooks: the first notes a compaction, and the second then primes again
    #[arg(long, requires = "hook_json", value_parser = ["PreCompress", "BeforeAgent"])]
    event: Option<String>,
    /// Accepted for bd's scripts, and ignored: the workflow never tells an agent to push code
    #[arg(long)]
    stealth: bool,
}

impl Args {
    pub fn of_hook() -> Args {
        Args {
            budget: USUAL_BUDGET as u32,
            hook_json: true,
            ..Args::default()
        }
    }
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    if args.export {
        return Ok(Report::said(
            json!({"context": priming::WORKFLOW}),
            priming::WORKFLOW,
        ));
    }
    // A hook in the user's home runs in every project, and most have no tracker to fetch.
    let may_fetch = |tracker: &Tracker| {
        let is_set_up = || {
            tracker
                .repo()
                .work_dir()
                .is_some_and(|top| setup::is_used_in(&top))
        };
        !args.hook_json || (args.event.is_none() && is_set_up())
    };
    let input = if args.hook_json {
        sources::read_event()
    } else {
        String::new()
    };
    let hook = HookEvent::new(args.host.unwrap_or_default(), &input);
    let Some(text) = context
        .if_tracked_or_fetched(may_fetch, |mut tracker| {
            tracker.session.agent_sessions.extend(hook.session());
            let mark = format!("{COMPACTED}-{}", tracker.holder()?.place);
            match args.event.as_deref() {
                Some("PreCompress") => {
                    return context
                        .require_writable()
                        .and_then(|()| tracker.local().write(&mark, "1"))
                        .map(|()| None);
                }
                Some(_) if std::fs::remove_file(tracker.local().path(&mark)).is_err() => {
                    return Ok(None);
                }
                _ => {}
            }
            let own = files::read_if_present(&watchers::beads_folder(&tracker).join("PRIME.md"))?
                .map(|text| page::sanitize(&text).into_owned());
            let workflow = own.as_deref().unwrap_or(if args.mcp {
                priming::TOOL_WORKFLOW
            } else {
                priming::WORKFLOW
            });
            let budget = if args.full {
                usize::MAX
            } else {
                args.budget as usize
            };
            tracker
                .read(|view| {
                    priming::prime(view, Some(workflow).filter(|_| !args.memories_only), budget)
                })
                .map(Some)
        })?
        .flatten()
    else {
        return Ok(Report::said(json!({}), ""));
    };
    if !args.hook_json {
        return Ok(Report::said(json!({"context": text}), text));
    }
    let event = args.event.as_deref().unwrap_or("SessionStart");
    Ok(Report::for_hook(hook.add_context(event, &text)))
}
