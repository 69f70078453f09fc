//! The command line: a thin front end over `tracker`. A command returns one result, rendered once.
//!
//! Each module uses only those declared above it, except that parsing and help read the table of
//! commands.

mod environment;

mod globals;

mod opener;
mod output;

mod context;

mod args;

mod render;

mod commands;

mod help;

use std::process::ExitCode;

use anyhow::Result;
use args::argv;
use clap::FromArgMatches;
use context::Context;
use globals::Globals;
use output::report::Report;
use render::glance;

use crate::agent::links::Link;
use crate::external::platform;
use crate::model::Code;
use crate::tracker::engine::{AfterReport, Notes};

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    platform::prepare_heap();
    let notes = Notes::default();
    // Gas City runs one path, and its arguments are never flags of ours.
    let implied = if Link::GAS_CITY.started_us() {
        &["gas-city", "--"][..]
    } else {
        &[]
    };
    let invocation = argv::Invocation::new(
        implied
            .iter()
            .map(Into::into)
            .chain(std::env::args_os().skip(1)),
    );
    let mut globals = Globals {
        json: invocation.wants_json,
        ..Globals::default()
    };
    let after_report = AfterReport::default();
    let result = run(invocation, &mut globals, &notes, &after_report);
    let code = output::finish(result, &globals, &notes);
    after_report.run();
    code
}

fn run(
    invocation: argv::Invocation,
    globals: &mut Globals,
    notes: &Notes,
    after_report: &AfterReport,
) -> Result<Report> {
    let argv::Prepared {
        spec,
        typed_name,
        parser,
        args,
        warnings,
    } = invocation.prepare()?;
    for warning in warnings {
        notes.add(warning);
    }
    let matches = match parser.try_get_matches_from(args) {
        Ok(matches) => matches,
        Err(error) => return help::from_parser(&error, spec),
    };
    *globals = Globals::from_arg_matches(&matches)?;
    let context = Context::new(globals, notes, after_report, &typed_name)?;
    match spec.zip(matches.subcommand()) {
        _ if globals.version => Ok(commands::version::describe()),
        Some((spec, (_, matches))) => {
            let mut report = (spec.run)(matches, &context)?;
            report.unchanged = context.unchanged.get();
            Ok(report)
        }
        None => match context.if_tracked(|tracker| glance::report(&tracker))? {
            Some(report) => Ok(report),
            None if globals.json => {
                Code::Usage.fail("no command was given", "`git bd help` lists them.")
            }
            None => {
                let invitation = context
                    .tracker()
                    .ok()
                    .and_then(|tracker| commands::init::from_bd::invitation(&tracker));
                Ok(invitation.unwrap_or_else(|| help::overview(false)))
            }
        },
    }
}
