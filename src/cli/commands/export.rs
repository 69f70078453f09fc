use std::io::IsTerminal;
use std::path::PathBuf;

use super::prelude::*;
use crate::cli::args::sources;
use crate::external::files;
use crate::input::sheet;
use crate::jsonl::export::{Scope, export};
use crate::jsonl::text::escape_controls;
use crate::model::limits;

pub const EXAMPLE: &str = "export --all -o backup.jsonl\nexport --format csv -o beads.csv";

/// Write the beads as JSONL, which bd and `import` read, or as CSV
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
    /// Leave out memories, even with --all
    #[arg(long, conflicts_with = "include_memories")]
    no_memories: bool,
    /// csv gives a row of the main fields for each bead
    #[arg(long, value_parser = ["jsonl", "csv"], default_value = "jsonl")]
    format: String,
    /// Accepted for bd's scripts, and ignored: git-bd never guesses that a bead is a test
    #[arg(long, hide_short_help = true)]
    scrub: bool,
    #[command(flatten)]
    past: flags::AsOf,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let is_table = args.format == "csv";
    if is_table && args.include_memories {
        return Code::Usage.fail("a table has no place for memories", "Export them as JSONL.");
    }
    if !is_table && args.output.as_deref().is_some_and(super::import::is_csv) {
        context
            .notes
            .add("the file holds JSONL, in spite of its name; --format csv writes a table");
    }
    let scope = Scope {
        all: args.all,
        infrastructure: args.include_infra,
        memories: args.include_memories || (args.all && !args.no_memories && !is_table),
    };
    let export = args
        .past
        .tracker(context)?
        .read(|view| export(view, scope))?;
    if let Some(omissions) = export.omissions() {
        context.notes.add(omissions);
    }
    let text = match is_table {
        true => sheet::export(&export.text)?,
        false => escape_controls(export.text),
    };
    let Some(path) = args.output.filter(|path| path != sources::STDIN) else {
        if is_table {
            let shown = if std::io::stdout().is_terminal() {
                page::sanitize(&text).into_owned()
            } else {
                text
            };
            return Ok(Report::new(
                shown,
                |text| json!({"csv": text}),
                |text, page| page.text += text,
            ));
        }
        let array = |text: &String| {
            text.lines()
                .filter_map(|line| {
                    limits::parse_json::<Value>(line.as_bytes(), limits::NESTING).ok()
                })
                .collect()
        };
        return Ok(Report::new(text, array, |text, page| page.text += text));
    };
    // Without the mark, Excel takes the file for another encoding.
    let mark = if is_table { "\u{feff}" } else { "" };
    files::save_as(&path, [mark, &text].concat().as_bytes())?;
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
