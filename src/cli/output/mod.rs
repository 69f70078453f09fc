//! The one place that prints: the result to stdout, notes and errors to stderr.

pub mod hints;
pub mod json;
pub mod page;
pub mod progress;
pub mod projection;
pub mod report;
pub mod terminal;

use std::io::{ErrorKind, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use json::json_text;
use projection::Projection;
use report::Report;
use serde_json::{Value, json};

use super::environment::switch;
use super::globals::Globals;
use crate::external::platform;
use crate::model::Failure;
use crate::tracker::engine::Notes;

const SCHEMA_VERSION: u8 = 1;

pub fn finish(result: Result<Report>, globals: &Globals, notes: &Notes) -> ExitCode {
    let printed = result.and_then(|report| {
        let text = render(&report, globals, notes);
        if !terminal::paged(&text, globals) {
            print(&text)?;
        }
        report.failure.map_or(Ok(report.code), Err)
    });
    let code = printed.as_ref().map_or(ExitCode::FAILURE, |code| *code);
    let notes = if globals.quiet {
        Vec::new()
    } else {
        notes.take()
    };
    let failure = printed.err().map(|error| Failure::of(&error));
    if failure.is_none() && notes.is_empty() {
        return code;
    }
    let mut page = terminal::stderr_page(globals);
    match &failure {
        // With the warnings inside it, the whole of stderr is one JSON value.
        Some(Failure {
            code,
            message,
            hint,
        }) if globals.json => {
            let mut error = json!({
                "error": message,
                "code": code,
                "hint": hints::text(hint),
                "schema_version": SCHEMA_VERSION,
            });
            if !notes.is_empty() {
                error["warnings"] = notes.into();
            }
            page.text = json_text(&error, true);
        }
        _ => {
            for note in &notes {
                page.part(page::BUSY, "Note: ").line(note);
            }
            if let Some(Failure { message, hint, .. }) = &failure {
                page.part(page::BAD, "Error: ").line(message);
                page.part(page::FAINT, "Hint: ").line(hints::text(hint));
            }
        }
    }
    // There is nowhere left to report a failure to write to stderr.
    let _ = std::io::stderr().write_all(page.text.as_bytes());
    code
}

/// Prints one of a series of reports as text, and returns whether anyone still reads them. Given
/// the `last` text, it prints only a different one, on a clear screen.
pub fn interim(
    report: &Report,
    globals: &Globals,
    notes: &Notes,
    last: Option<&mut String>,
) -> Result<bool> {
    let mut text = render(
        report,
        &Globals {
            json: false,
            ..globals.clone()
        },
        notes,
    );
    let notes = notes.take();
    if let Some(last) = last {
        if std::mem::replace(last, text.clone()) == text {
            return Ok(true);
        }
        text = match platform::terminal_height().filter(|_| std::io::stdout().is_terminal()) {
            // The top of a list matters most, so what does not fit is cut from its end.
            Some(height) => ["\x1b[H\x1b[2J"]
                .into_iter()
                .chain(
                    text.split_inclusive('\n')
                        .take(height.saturating_sub(2 + notes.len()).max(1)),
                )
                .collect(),
            None => text + "\n",
        };
    }
    let read = print(&text)?;
    for note in &notes {
        remark(&format!("Note: {note}"), globals);
    }
    Ok(read)
}

/// Says something at once, on stderr. With --json, stderr is kept for the error.
pub fn remark(line: &str, globals: &Globals) {
    if globals.quiet || globals.json {
        return;
    }
    let mut page = terminal::stderr_page(globals);
    page.line(page::one_line(line));
    let _ = std::io::stderr().write_all(page.text.as_bytes());
}

fn render(report: &Report, globals: &Globals, notes: &Notes) -> String {
    let mut projection = Projection::asked(globals);
    let mut value = if globals.json || projection.is_some() {
        report.json()
    } else {
        Value::Null
    };
    if let Some(projection) = &mut projection {
        projection.apply(&mut value, true);
        for field in &projection.never_seen() {
            notes.add(format!("no entry has the field {field:?}"));
        }
    }
    if !globals.json {
        let mut page = terminal::stdout_page(globals);
        if !projection.is_some_and(|projection| projection.write(&mut page)) {
            report.text(&mut page);
        }
        return page.text;
    }
    if switch("BD_JSON_ENVELOPE") {
        value = json!({"schema_version": SCHEMA_VERSION, "data": value});
    } else if let Some(object) = value.as_object_mut().filter(|_| !report.user_keys) {
        object.insert("schema_version".into(), SCHEMA_VERSION.into());
    }
    json_text(&value, projection.is_none())
}

/// A reader that has gone away, as `head` does, is no error, and gives false.
fn print(text: &str) -> Result<bool> {
    let mut stdout = std::io::stdout().lock();
    match stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        written => written
            .map(|()| true)
            .context("cannot write to standard output"),
    }
}
