use std::path::Path;

use super::prelude::*;
use crate::cli::environment::variable;
use crate::cli::output::{self, json::json_text};
use crate::external::programs;
use crate::tracker::engine::Notes;
use crate::web::server::Server;

pub const EXAMPLE: &str = "serve --open\nserve --port 8080 --readonly";

/// Run the board live, for a browser on this machine, until you stop it
#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Open it in your browser, or in $BROWSER
    #[arg(long)]
    open: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let opener = context.opener()?;
    let server = Server::bind(args.port.unwrap_or_default(), move || {
        let mut tracker = opener.open(false, &Notes::default())?;
        tracker.session.attended = false;
        Ok(tracker)
    })?;
    let line = match context.globals.json {
        true => json_text(&json!({"address": server.address()}), false),
        false => server.address(),
    };
    let first = Report::new(
        line,
        |_| Value::Null,
        |line, page| page.line(line.trim_end()),
    );
    output::interim(&first, context.globals, context.notes, None)?;
    context.tell("Whoever has this address can act as you. Ctrl-C stops the board.");
    if args.open
        && let Err(error) = programs::browse(
            variable("BROWSER").as_deref(),
            Path::new(&server.single_use_address()),
        )
    {
        context.tell(&format!("Note: {error:#}"));
    }
    server.serve().map(|()| Report::said(json!({}), ""))
}
