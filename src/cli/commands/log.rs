use super::prelude::*;
use crate::cli::output::json::json_text;
use crate::cli::render::changes;
use crate::model::dates::Toward;
use crate::tracker::history::log::{self, Activity, LogFilter};
use crate::tracker::query::criteria::read_boundary;

pub const EXAMPLE: &str = "log --since 2d --by alice\nlog --follow --jsonl";

/// List the latest changes, newest first
#[derive(clap::Args)]
pub struct Args {
    /// The most to show, or 0 for all
    #[arg(short = 'n', long, default_value_t = 50)]
    limit: usize,
    /// Only since then: 2027-01-15, 2h, yesterday
    #[arg(long, value_name = "DATE")]
    since: Option<String>,
    /// Only this actor's
    #[arg(long, value_name = "ACTOR")]
    by: Option<String>,
    /// Go on printing changes as they arrive, oldest first; with --json, as JSON lines
    #[arg(short, long)]
    follow: bool,
    /// Print one JSON object a line
    #[arg(long)]
    jsonl: bool,
}

fn report(entries: Vec<Activity>, lines: bool) -> Report {
    Report::new(
        entries,
        |entries| json!(entries),
        move |entries, page| match lines {
            true => {
                for entry in entries {
                    page.text += &json_text(&json!(entry), false);
                }
            }
            false => page.table(
                "",
                3,
                entries
                    .iter()
                    .map(|entry| changes::event_cells(&entry.event)),
            ),
        },
    )
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker()?;
    let since = args
        .since
        .as_deref()
        .map(|text| read_boundary(&tracker, text, Toward::Past))
        .transpose()?;
    let since = since.map(|boundary| boundary.start);
    let mut filter = LogFilter {
        since,
        actor: args.by.as_deref(),
        after: None,
    };
    if !args.follow {
        let listing = tracker.read(|view| log::activity(view, filter, flags::limit(args.limit)))?;
        return Ok(report(rows::shown(context, listing), args.jsonl));
    }
    context.watch(None, |tracker| {
        let limit = flags::limit(args.limit).filter(|_| filter.after.is_none());
        let (mut entries, tip) = tracker
            .read(|view| Ok((log::activity(view, filter, limit)?.items, view.tips.shared)))?;
        filter.after = tip;
        entries.reverse();
        Ok(report(entries, args.jsonl || context.globals.json))
    })
}
