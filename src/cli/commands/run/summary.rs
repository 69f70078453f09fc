//! What a run would do, and what it has done.

use std::collections::HashMap;

use crate::cli::commands::prelude::*;
use crate::cli::commands::waves as show_waves;
use crate::external::Program;
use crate::model::Object;
use crate::runner::{Ending, Outcome, Request, Summary, Waiting};
use crate::tracker::engine::Tracker;
use crate::tracker::query::waves;

/// The waves, with each bead's command and what keeps it from starting now.
pub fn dry_run(request: &Request, tracker: &Tracker) -> Result<Report> {
    let (waves, left) = tracker.read(|view| {
        request.check(view)?;
        Ok((
            waves::waves(view, &request.scope(view)?)?,
            request.waiting(view)?,
        ))
    })?;
    let (mut starts, mut remarks) = (Object::new(), HashMap::new());
    for Waiting { bead, why, .. } in left {
        let command = request.program_for(&bead).map(Program::to_string);
        starts.insert(
            bead.id().to_owned(),
            json!({"command": command, "reason": why}),
        );
        let parts = [
            command.map(|command| format!("$ {command}")),
            why.map(|why| format!("({why})")),
        ];
        remarks.insert(
            bead.key,
            parts.into_iter().flatten().collect::<Vec<_>>().join("  "),
        );
    }
    let remark = move |bead: &Bead| Some((page::FAINT, remarks.get(&bead.key)?.clone()));
    let report = Report::new(waves, show_waves::to_json, move |waves, page| {
        show_waves::write(page, waves, &remark)
    });
    Ok(report.with_fields(json!({"starts": starts})))
}

fn reason(waiting: &Waiting) -> &str {
    waiting
        .why
        .as_deref()
        .unwrap_or("it is ready for the next run")
}

pub fn report(summary: Summary, request: &Request, tracker: &Tracker) -> Report {
    let failure = summary.failure(request);
    let has_landed = summary
        .outcomes
        .iter()
        .any(|outcome| outcome.commit.is_some());
    let landed = request
        .target
        .as_ref()
        .filter(|_| has_landed)
        .map(|target| match target.remote(tracker.repo()) {
            Some(remote) => format!(
                "The code is on {} at {}; `git pull` brings it here.",
                target.name,
                remote.label()
            ),
            None => format!("The code is on {}.", target.name),
        });
    let report = Report::new(summary, to_json, move |summary, page| {
        write(page, summary, landed.as_deref())
    });
    match failure {
        Some(failure) => report.failing(failure),
        None => report,
    }
}

fn to_json(summary: &Summary) -> Value {
    let ran = |outcome: &Outcome| {
        json!({
            "id": outcome.bead.id(),
            "title": outcome.bead.title(),
            "status": outcome.bead.status(),
            "exit_code": outcome.exit_code,
            "detail": outcome.detail,
            "attempts": outcome.attempts,
            "log": outcome.log,
            "worktree": outcome.worktree,
            "commit": outcome.commit.map(|commit| commit.to_string()),
        })
    };
    let waits = |one: &Waiting| {
        json!({
            "id": one.bead.id(),
            "title": one.bead.title(),
            "status": one.bead.status(),
            "reason": reason(one),
        })
    };
    json!({
        "ran": summary.outcomes.iter().map(ran).collect::<Value>(),
        "waiting": summary.waiting.iter().map(waits).collect::<Value>(),
        "closed": summary.closed(),
        "failed": summary.failed(),
        "cancelled": summary.ending == Ending::Cancelled,
        "stopped": summary.ending == Ending::WorkersFail,
    })
}

/// What has been run, then what else waits for a person or the outside world, then what is ready,
/// and last what only waits behind those.
fn causes_first(summary: &Summary) -> Vec<&Waiting> {
    let mut waiting: Vec<&Waiting> = summary.waiting.iter().collect();
    waiting.sort_by_cached_key(|one| {
        (
            one.is_behind,
            outcome_of(summary, &one.bead).is_none(),
            one.why.is_none(),
        )
    });
    waiting
}

fn outcome_of<'a>(summary: &'a Summary, bead: &Bead) -> Option<&'a Outcome> {
    summary
        .outcomes
        .iter()
        .find(|outcome| outcome.bead.key == bead.key)
}

fn story(outcome: &Outcome) -> Vec<String> {
    let mut lines = vec![format!("{}; see {}", outcome.detail, outcome.log.display())];
    lines.extend(
        outcome
            .cause
            .iter()
            .flat_map(|cause| cause.lines())
            .map(|line| format!("> {line}")),
    );
    lines.extend(
        outcome
            .worktree
            .iter()
            .map(|path| format!("its worktree is kept at {}", path.display())),
    );
    lines
}

fn write(page: &mut page::Page, summary: &Summary, landed: Option<&str>) {
    page.line(format!(
        "Ran {}: {} closed, {} failed.",
        counted(summary.outcomes.len(), "bead"),
        summary.closed(),
        summary.failed()
    ));
    if let Some(landed) = landed {
        page.line(landed);
    }
    let is_waiting = |bead: &Bead| summary.waiting.iter().any(|one| one.bead.key == bead.key);
    let notable = summary.outcomes.iter().filter(|outcome| {
        !is_waiting(&outcome.bead) && (!outcome.bead.is_finished() || outcome.worktree.is_some())
    });
    page.annotated_table(
        rows::ALIGNED,
        notable
            .map(|outcome| (rows::cells(&outcome.bead), story(outcome)))
            .collect(),
    );
    let (behind, causes): (Vec<_>, Vec<_>) = causes_first(summary)
        .into_iter()
        .partition(|one| one.is_behind);
    for (heading, beads) in [("Still waiting", causes), ("Waiting behind those", behind)] {
        let row = |one: &&Waiting| {
            let mut lines = outcome_of(summary, &one.bead)
                .map(story)
                .unwrap_or_default();
            lines.push(reason(one).to_owned());
            (rows::cells(&one.bead), lines)
        };
        if !beads.is_empty() {
            page.heading(&format!("{heading} ({})", beads.len()));
            page.annotated_table(rows::ALIGNED, beads.iter().map(row).collect());
        }
    }
}
