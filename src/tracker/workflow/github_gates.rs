//! The gates that wait for a GitHub Actions run or a pull request.

use anyhow::Result;
use serde_json::Value;

use super::gate_checks::{Checked, Verdict};
use super::gates::Awaited;
use super::landing;
use crate::external::gh;
use crate::model::vocabulary::{GITHUB_PR, GITHUB_RUN};
use crate::model::{Bead, Code, Time, excerpt, field};
use crate::tracker::edit::changes::{self, Changes};
use crate::tracker::engine::Tracker;
use crate::tracker::query::filter::Filter;
use crate::tracker::query::lists;

const RUN_FIELDS: &str = "databaseId,name,status,conclusion,createdAt,workflowName";

/// A gate's text comes from other people. It must not be an option, or send gh to another host.
fn argument(text: &str) -> Result<&str> {
    if text.starts_with('-') || (text.contains("://") && !text.starts_with("https://github.com/")) {
        return Code::InvalidInput.fail(
            format!("{:?} is not passed to gh", excerpt(text, 60)),
            "Name a number, a branch or a workflow.",
        );
    }
    Ok(text)
}

/// gh's answer; none if it says that there is no such thing.
fn gh_json(tracker: &Tracker, args: &[&str]) -> Result<Option<Value>> {
    let output = gh::run(&tracker.repo().git().directory, args, "")?;
    let missing = [
        "not found",
        "could not resolve to a pullrequest",
        "no pull requests found",
        "could not find any workflows",
    ];
    match serde_json::from_str(&output.stdout) {
        Ok(answer) if output.succeeded() => Ok(Some(answer)),
        _ if missing
            .iter()
            .any(|phrase| output.stderr.to_lowercase().contains(phrase)) =>
        {
            if args[0] == "run" {
                require_sight_of_runs(tracker)?;
            }
            Ok(None)
        }
        _ => Code::Unreachable.fail(
            format!(
                "`gh {}` failed: {}",
                args[..2].join(" "),
                excerpt(&output.stderr, 300)
            ),
            "Check `gh auth status`, then try again.",
        ),
    }
}

/// GitHub answers "not found" for what a login may not see, too.
fn require_sight_of_runs(tracker: &Tracker) -> Result<()> {
    let args = ["run", "list", "--limit", "1", "--json", "databaseId"];
    let output = gh::run(&tracker.repo().git().directory, &args, "")?;
    if output.succeeded() {
        return Ok(());
    }
    Code::Authentication.fail(
        format!(
            "gh cannot see this repository's runs: {}",
            excerpt(&output.stderr, 300)
        ),
        "Check with `gh auth status` that the login may read the repository and its Actions.",
    )
}

pub fn ask_github(tracker: &Tracker, gate: &Bead) -> Result<Checked> {
    let awaited = Awaited::of(gate);
    let id = argument(awaited.id.trim_start_matches('#'))?;
    let text =
        |answer: &Value, field: &str| answer[field].as_str().unwrap_or_default().to_lowercase();
    if awaited.kind == GITHUB_PR {
        let state = gh_json(tracker, &["pr", "view", id, "--json", "state,title"])?
            .map(|pull| text(&pull, "state"));
        let verdict = match state.as_deref() {
            Some("merged") => Verdict::Resolved,
            Some("closed") | None => Verdict::Escalated,
            Some(_) => Verdict::Pending,
        };
        return Ok(Checked::new(
            gate,
            verdict,
            format!(
                "pull request {id} is {}",
                state.as_deref().unwrap_or("not found")
            ),
        ));
    }
    let mut learnt = Changes::default();
    let mut id = id.to_owned();
    if id.parse::<u64>().is_err() {
        let runs = runs(tracker, &awaited, RUN_FIELDS, "5")?;
        let Some(newest) = runs.first().and_then(|run| run["databaseId"].as_u64()) else {
            return Ok(Checked::new(
                gate,
                Verdict::Pending,
                format!("the workflow {id} has no run yet"),
            ));
        };
        id = newest.to_string();
        learnt.set(field::AWAIT_ID, id.as_str());
    }
    let run = gh_json(
        tracker,
        &["run", "view", &id, "--json", "status,conclusion,name"],
    )?;
    let (verdict, state) = match run.map(|run| (text(&run, "status"), text(&run, "conclusion"))) {
        None => (Verdict::Escalated, "is not found".into()),
        Some((status, _)) if status != "completed" => (Verdict::Pending, format!("is {status}")),
        Some((_, end)) if end == "success" || end == "skipped" => {
            (Verdict::Resolved, format!("ended as {end}"))
        }
        Some((_, end)) => (Verdict::Escalated, format!("ended as {end}")),
    };
    Ok(Checked {
        learnt,
        ..Checked::new(gate, verdict, format!("run {id} {state}"))
    })
}

/// The latest runs of the workflow and branch that a gate names, newest first.
fn runs(tracker: &Tracker, awaited: &Awaited, fields: &str, limit: &str) -> Result<Vec<Value>> {
    let mut args = vec!["run", "list"];
    for (flag, value) in [("--workflow", &awaited.id), ("--branch", &awaited.branch)] {
        if !value.is_empty() {
            args.extend([flag, argument(value)?]);
        }
    }
    args.extend(["--json", fields, "--limit", limit]);
    Ok(gh_json(tracker, &args)?
        .and_then(|runs| runs.as_array().cloned())
        .unwrap_or_default())
}

/// Which runs to look at.
pub struct RunSearch {
    /// For a gate that names no branch. Empty is any.
    pub branch: String,
    pub limit: u32,
    /// In milliseconds.
    pub max_age: Option<i64>,
}

/// Gives each run gate that lacks a run's number the newest run of the current commit. Returns
/// those gates.
pub fn discover_runs(tracker: &Tracker, search: &RunSearch) -> Result<Vec<Bead>> {
    let head = landing::landing_of(tracker, "HEAD", "")?.commit;
    let mut found = Vec::new();
    for gate in tracker.read(|view| lists::matching(view, &Filter::gates(false)))? {
        let mut awaited = Awaited::of(&gate);
        if awaited.branch.is_empty() {
            awaited.branch.clone_from(&search.branch);
        }
        if awaited.kind == GITHUB_RUN && awaited.id.parse::<u64>().is_err() {
            let runs = runs(
                tracker,
                &awaited,
                &format!("{RUN_FIELDS},headSha"),
                &search.limit.to_string(),
            )?;
            let is_too_old = |run: &Value| {
                let created = run["createdAt"].as_str().and_then(Time::parse);
                created
                    .zip(search.max_age)
                    .is_some_and(|(created, age)| tracker.now().since(created) > age)
            };
            match runs
                .iter()
                .find(|run| run["headSha"] == head && !is_too_old(run))
                .and_then(|run| run["databaseId"].as_u64())
            {
                Some(run) => found.push((
                    gate.key,
                    Changes {
                        fields: vec![field::AWAIT_ID.to(run.to_string())],
                        ..Changes::default()
                    },
                )),
                None => tracker.note(format!("no run for the current commit fits {}", gate.id())),
            }
        }
    }
    if found.is_empty() {
        return Ok(Vec::new());
    }
    tracker.write(|tx| {
        let point = |(key, changes): &(_, Changes)| {
            let mut gate = tx.cache.known(*key)?;
            changes::change(tx, "discover", &mut gate, changes).map(|_| gate)
        };
        found.iter().map(point).collect()
    })
}
