//! Starting a runner in the background, watching runners, and stopping them.

use std::fs::File;
use std::io::Read;
use std::time::Duration;

use crate::cli::commands::prelude::*;
use crate::cli::output;
use crate::external::programs;
use crate::model::{Time, dates};
use crate::runner::{self, Activity, Event, Host, Status};
use crate::tracker::engine::{Clock, Tracker};
use crate::tracker::workflow::checking;

const BACKGROUND_LOG: &str = "runs.log";

/// Starts the same command again without `--background`, and waits until that is under way.
pub fn detach(context: &Context<'_>, tracker: &Tracker) -> Result<Report> {
    context.require_writable()?;
    tracker.read(|_| Ok(()))?;
    let mut args: Vec<_> = std::env::args_os().skip(1).collect();
    let Some(flag) = args.iter().position(|arg| arg == "--background") else {
        return Code::Usage.fail(
            "--background is not among this program's arguments",
            "Run it as a command of its own.",
        );
    };
    args.remove(flag);
    // The log is for a person to read.
    let mut flags = args.iter().take_while(|arg| *arg != "--");
    if let Some(json) = flags.position(|arg| arg == "--json") {
        args.remove(json);
    }
    let log = tracker.local().path(BACKGROUND_LOG);
    let start = checking::log_length(&log);
    let mut child = programs::start_detached(&args, &context.started_in, &log)?;
    let pid = child.id();
    while !runner::statuses(tracker.local())
        .iter()
        .any(|status| status.pid == pid)
    {
        match child.try_wait()? {
            None => std::thread::sleep(Duration::from_millis(10)),
            Some(status) if status.success() => break,
            Some(_) => {
                let said = checking::tail(&log, start)?;
                return Code::Refused.fail(
                    format!("the run ended at once:\n{}", said.trim_end()),
                    "Deal with that, and run it again.",
                );
            }
        }
    }
    let line = format!(
        "Started a runner as process {pid}. `git bd run --status` and `--log` show it, and `--cancel` stops it."
    );
    Ok(Report::done(json!({"pid": pid, "log": log}), [line]))
}

pub fn cancel(tracker: &Tracker, host: &dyn Host, ids: &[String]) -> Result<Report> {
    if !ids.is_empty() {
        return Ok(Report::changed(
            "Stopped the work on",
            &runner::cancel_beads(tracker, ids)?,
        ));
    }
    let count = runner::cancel(tracker, host)?;
    Ok(Report::done(
        json!({"cancelled": count}),
        [format!("Stopped {}", counted(count, "runner"))],
    ))
}

pub fn status(tracker: &Tracker) -> Result<Report> {
    tracker.read(|_| Ok(()))?;
    let statuses = runner::statuses(tracker.local());
    Ok(Report::new(
        statuses,
        |statuses| json!({"runners": statuses}),
        |statuses, page| {
            if statuses.is_empty() {
                page.line("No runner is running in this clone.");
            }
            for status in statuses {
                write_status(page, status);
            }
        },
    ))
}

fn write_status(page: &mut page::Page, Status { pid, jobs, needs }: &Status) {
    page.heading(&format!("Runner {pid}: {}", counted(jobs.len(), "job")));
    for Event { id, text, next, .. } in needs {
        page.line(format!(
            "  {} needs you: {}",
            id.as_deref().unwrap_or_default(),
            page::one_line(text)
        ));
        page.aside(&format!("    {}", next.as_deref().unwrap_or_default()));
    }
    for Activity {
        id,
        title,
        worker,
        phase,
        attempt,
        since,
        ..
    } in jobs
    {
        let age = Clock::System
            .now()
            .since(Time::parse(since).unwrap_or_default());
        let age = dates::roughly(age);
        page.line(format!(
            "  {id} {phase} for {age}, attempt {}, {worker}: {}",
            attempt.max(&1),
            page::one_line(title)
        ));
    }
}

pub fn log(
    context: &Context<'_>,
    tracker: &Tracker,
    ids: &[String],
    follow: bool,
) -> Result<Report> {
    let bead = match ids {
        [] => tracker.read(|_| Ok(None))?,
        [id] => Some(tracker.read(|view| view.resolve(id))?),
        _ => return Code::Usage.fail("--log prints one log", "Give one id."),
    };
    let path = bead
        .as_ref()
        .map_or(tracker.local().path(BACKGROUND_LOG), |bead| {
            checking::log_of(tracker, bead)
        });
    let mut file = match File::open(&path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            let what = bead.as_ref().map_or("a run in the background", Bead::id);
            return Code::NotFound.fail(format!("this clone has no log of {what}"), "A log stays in the clone whose runner made it; `git bd run --status` lists the jobs here.");
        }
        opened => opened?,
    };
    let is_written = || {
        let has_job = |status: &Status| {
            bead.as_ref()
                .is_none_or(|bead| status.jobs.iter().any(|job| job.key == bead.key.as_str()))
        };
        runner::statuses(tracker.local()).iter().any(has_job)
    };
    let report = |bytes: &[u8]| {
        let text = String::from_utf8_lossy(bytes);
        Report::said(
            json!({"log": path, "text": text}),
            text.trim_end_matches('\n'),
        )
    };
    let mut unprinted = Vec::new();
    while follow && is_written() {
        file.read_to_end(&mut unprinted)?;
        // JSON is one value, so it waits for the end.
        if let Some(end) = unprinted
            .iter()
            .rposition(|byte| *byte == b'\n')
            .filter(|_| !context.globals.json)
        {
            let lines: Vec<u8> = unprinted.drain(..=end).collect();
            if !output::interim(&report(&lines), context.globals, context.notes, None)? {
                break;
            }
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    file.read_to_end(&mut unprinted)?;
    Ok(report(&unprinted))
}
