use std::path::{Path, PathBuf};

use anyhow::Context as _;

use crate::cli::args::sources;
use crate::cli::commands::prelude::*;
use crate::jsonl::text;
use crate::tracker::edit::edges::{self, NewEdge};
use crate::tracker::engine::attachments::NamedEdge;

/// Make one bead wait for another
#[derive(clap::Args)]
pub struct Args {
    /// The bead that waits
    #[arg(required_unless_present = "file")]
    from: Option<String>,
    /// The bead that it waits for
    #[arg(required_unless_present_any = ["file", "blocked_by"])]
    to: Option<String>,
    /// The same as TO
    #[arg(
        long,
        visible_alias = "depends-on",
        value_name = "ID",
        conflicts_with = "to"
    )]
    blocked_by: Option<String>,
    /// blocks, parent-child, conditional-blocks or waits-for; any other type, such as related,
    /// holds nothing
    #[arg(
        short = 't',
        long = "type",
        default_value = "blocks",
        value_name = "TYPE"
    )]
    kind: String,
    /// Read edges from JSONL of {from, to, type}, or - for standard input
    #[arg(long, conflicts_with_all = ["from", "blocked_by"])]
    file: Option<PathBuf>,
    /// Accepted for bd's scripts, and ignored: cycles are always refused
    #[arg(long)]
    no_cycle_check: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    if let Some(file) = &args.file {
        return from_file(file, &args.kind, context);
    }
    let (from, link) = (
        args.from.unwrap_or_default(),
        NewEdge::to(&args.to.or(args.blocked_by).unwrap_or_default(), &args.kind),
    );
    let edge = context.write(|tx| edges::add(tx, &from, &link))?;
    Ok(Report::done(to_json(&edge), [added(&edge)]))
}

fn to_json(edge: &NamedEdge) -> Value {
    json!({
        "status": "added",
        "issue_id": edge.from,
        "depends_on_id": edge.to,
        "type": edge.edge.kind(),
    })
}

fn added(edge: &NamedEdge) -> String {
    format!("Added dependency: {}", edge.sentence())
}

#[derive(serde::Deserialize)]
struct Line {
    #[serde(alias = "issue_id")]
    from: String,
    #[serde(alias = "depends_on_id")]
    to: String,
    r#type: Option<String>,
}

fn from_file(file: &Path, usual_kind: &str, context: &Context<'_>) -> Result<Report> {
    let text = sources::read(file)?;
    let items = text::items(&text)?;
    let edges = context.write(|tx| {
        let mut add = |item: &text::Item<'_>| {
            let line: Line = item.parse()?;
            edges::add(
                tx,
                &line.from,
                &NewEdge::to(&line.to, line.r#type.as_deref().unwrap_or(usual_kind)),
            )
        };
        items
            .iter()
            .map(|item| {
                add(item).with_context(|| format!("{}, line {}", sources::name(file), item.line))
            })
            .collect::<Result<Vec<_>>>()
    })?;
    let json = json!({
        "status": "added",
        "count": edges.len(),
        "dependencies": edges.iter().map(to_json).collect::<Value>(),
    });
    Ok(Report::done(json, edges.iter().map(added)))
}
