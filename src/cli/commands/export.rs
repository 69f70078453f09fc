use std::path::PathBuf;

use super::prelude::*;
use crate::cli::args::sources;
use crate::external::files;
use crate::jsonl::export::{Scope, export};
use crate::jsonl::text::escape_controls;
use crate::model::limits;

pub const EXAMPLE: &str = "export --all -o backup.jsonl";

/// Write the beads as JSONL, which bd and `import` read
#[derive(clap::Args)]
pub struct Args {
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Include everything: memories, templates, wisps and deleted beads
    #[arg(long)]
    all: bool,
    /// Include beads of the types agent, rig, role and message
    #[arg(long)]
    include_infra: bool,
    /// Include memories
    #[arg(long)]
    include_memories: bool,
    #[command(flatten)]
    past: flags::AsOf,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let scope = Scope {
        all: args.all,
        infrastructure: args.include_infra,
        memories: args.include_memories,
    };
    let export = args
        .past
        .tracker(context)?
        .read(|view| export(view, scope))?;
    if let Some(omissions) = export.omissions() {
        context.notes.add(omissions);
    }
    let text = escape_controls(export.text);
    let Some(path) = args.output.filter(|path| path != sources::STDIN) else {
        let array = |text: &String| {
            text.lines()
                .filter_map(|line| {
                    limits::parse_json::<Value>(line.as_bytes(), limits::NESTING).ok()
                })
                .collect()
        };
        return Ok(Report::new(text, array, |text, page| page.text += text));
    };
    files::save_as(&path, text.as_bytes())?;
    let memories = if export.memories > 0 {
        format!(" and {}", counted(export.memories, "memory"))
    } else {
        String::new()
    };
    Ok(Report::done(
        json!({
            "output": path,
            "exported": export.beads,
            "memories": export.memories,
            "omitted": export.omitted,
        }),
        [format!(
            "Exported {}{memories} to {}",
            counted(export.beads, "bead"),
            path.display()
        )],
    ))
}
