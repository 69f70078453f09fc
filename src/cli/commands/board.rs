use std::path::PathBuf;

use super::prelude::*;
use crate::cli::environment::variable;
use crate::external::{files, programs};
use crate::web::snapshot;

pub const EXAMPLE: &str = "board --open\nboard -o board.html";

/// Write the tracker as one web page: the inbox, columns, the graph, epics and a burn-up chart
#[derive(clap::Args)]
pub struct Args {
    /// Where to write it, or - for standard output [default: beads/board.html in the git directory]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Open it in your browser, or in $BROWSER
    #[arg(long)]
    open: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let to_stdout = args.output.as_ref().is_some_and(|path| path == "-");
    if to_stdout && args.open {
        return Code::Usage.fail("--open needs a file", "Give one with -o, or leave -o out.");
    }
    let tracker = context.tracker()?;
    let (html, count) = tracker.read(|view| snapshot::page(view, None))?;
    if to_stdout {
        return Ok(Report::new(
            html,
            move |html| json!({"html": html, "issues": count}),
            |html, page| page.text.push_str(html),
        ));
    }
    let path = match args.output {
        Some(path) => files::save_as(&path, html.as_bytes()).map(|()| path)?,
        None => {
            let path = tracker.repo().common_dir().join("beads").join("board.html");
            files::replace(&path, html.as_bytes()).map(|()| path)?
        }
    };
    if args.open {
        programs::browse(variable("BROWSER").as_deref(), &std::path::absolute(&path)?)?;
    }
    let line = format!("Wrote {}, with {}", path.display(), counted(count, "bead"));
    Ok(Report::new(
        json!({"path": path, "issues": count}),
        Value::clone,
        move |_, page| page.result(&line),
    ))
}
