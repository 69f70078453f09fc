//! Gates on people, time, beads and GitHub. Those on merges are in `landing.rs`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use crate::github::GitHub;
use crate::support::{BINARY, Dir, assert_fields, assert_has, column, tracker, words};

impl Dir {
    /// Makes a bead and a gate that holds it, and returns their ids.
    #[track_caller]
    pub fn gated(&self, flags: &str) -> (String, String) {
        let held = self.new_bead(&["held"]);
        let gate = self.json(&words(&format!("gate create --blocks {held} {flags}")));
        (held, gate["id"].as_str().unwrap().into())
    }

    /// Checks the gates, and returns each one's result, oldest first.
    #[track_caller]
    pub fn check_gates(&self) -> String {
        column(&self.json(&words("gate check"))["gates"], "result").join(" ")
    }
}

#[test]
fn only_a_person_opens_a_human_gate() {
    let repo = tracker();
    let (held, gate) = repo.gated("--timeout 1m");
    repo.advance_minutes(2);
    assert_eq!((repo.check_gates(), repo.ready()), (String::new(), vec![]));
    repo.bd(&["gate", "add-waiter", &gate, "bob"]);
    assert_fields(
        &repo.json(&["gate", "show", &gate]),
        json!({"title": "Gate: human", "waiters": ["bob"]}),
    );
    repo.bd(&["gate", "resolve", &gate]);
    assert_eq!(
        (repo.ready(), repo.ids(&words("gate list"))),
        (vec![held], vec![])
    );
    assert_eq!(repo.ids(&words("gate list --all")), [gate]);
}

#[test]
fn closing_a_timer_is_refused_until_its_time_has_passed() {
    let repo = tracker();
    let (held, gate) = repo.gated("-t timer --timeout 1h");
    assert_eq!(repo.check_gates(), "pending");
    assert_has(&repo.refused(&["close", &gate]), "still shut");
    repo.advance_minutes(60);
    assert_fields(
        &repo.json(&words("gate check --dry-run")),
        json!({"checked": 1, "resolved": 1, "dry_run": true}),
    );
    assert!(repo.ready().is_empty());
    repo.bd(&["close", &gate]);
    assert_eq!(repo.ready(), [held]);
}

#[test]
fn a_failed_bead_escalates_its_gate_once() {
    let repo = tracker();
    let other = repo.new_bead(&["other"]);
    let (_, gate) = repo.gated(&format!("-t bead --await-id {other}"));
    repo.bd(&["close", &other, "--reason", "abandoned"]);
    (0..2).for_each(|_| assert_eq!(repo.json(&words("gate check --escalate"))["escalated"], 1));
    let shown = repo.show(&gate);
    assert_fields(&shown, json!({"status": "open", "labels": ["escalated"]}));
    assert_eq!(
        column(&shown["comments"], "text"),
        [format!("Blocked: {other} has failed")]
    );
}

#[test]
fn watching_ends_when_the_last_gate_opens() {
    let repo = tracker();
    let other = repo.new_bead(&["other"]);
    let (held, _) = repo.gated(&format!("-t bead --await-id {other}"));
    let mut command = repo.command(BINARY, &words("gate check --watch --interval 1s"));
    let mut watcher = command
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(watcher.stderr.take().unwrap()).lines();
    let first = lines.next().unwrap().unwrap();
    repo.bd(&["close", &other]);
    assert!(watcher.wait().unwrap().success());
    assert_has(&first, "is open");
    assert_eq!(repo.ready(), [held]);
}

#[test]
fn a_name_is_looked_up_only_when_nothing_else_holds_the_step() {
    let repo = tracker();
    repo.commit_code("first");
    let gate = json!({"type": "merged", "id": "main"});
    let steps = json!([
        {"id": "a"},
        {"id": "group", "needs": ["a"], "children": [{"id": "inner", "gate": gate}]},
        {"id": "undo", "if_failed": ["a"], "gate": gate},
    ]);
    repo.formula("f", json!({"steps": steps}));
    let poured = repo.mol("pour f");
    assert_eq!(repo.check_gates(), "pending pending");
    repo.bd(&["update", poured.id("a"), "--status", "failed"]);
    repo.check_gates();
    assert_eq!(repo.ids(&words("gate list")), [poured.id("gate-inner")]);
}

#[test]
fn without_gh_the_gate_stays_shut_and_says_why() {
    let repo = tracker();
    let (_, gate) = repo.gated("-t gh:pr --await-id 7");
    let bare = repo.with_env("PATH", repo.root().dir("nothing").path.to_str().unwrap());
    assert_has(&bare.bd(&words("gate check")).stdout, "cannot run gh");
    assert_has(&bare.refused(&["close", &gate]), "cannot run gh");
    assert!(repo.ready().is_empty());
}

#[test]
#[ignore = "needs gh"]
fn a_pull_request_opens_its_gate_only_when_merged() {
    let github = GitHub::start();
    let repo = github.serving(&tracker());
    let (held, _) = repo.gated("-t gh:pr --await-id #7");
    github.answer("/graphql", 401, json!({"message": "Bad credentials"}));
    assert_has(&repo.bd(&words("gate check")).stdout, "Bad credentials");
    assert_eq!(repo.check_gates(), "error");
    let unseen = json!({"type": "NOT_FOUND", "message": "Could not resolve to a Repository with the name 'acme/app'."});
    github.answer("/graphql", 200, json!({"errors": [unseen]}));
    assert_eq!(repo.check_gates(), "error");
    let missing = json!({"type": "NOT_FOUND", "message": "Could not resolve to a PullRequest with the number of 7."});
    github.answer("/graphql", 200, json!({"errors": [missing]}));
    assert_eq!(repo.check_gates(), "escalated");
    for (state, result) in [
        ("OPEN", "pending"),
        ("CLOSED", "escalated"),
        ("MERGED", "resolved"),
    ] {
        assert!(repo.ready().is_empty());
        github.pull_request(7, state);
        assert_eq!(repo.check_gates(), result);
    }
    assert_eq!(repo.ready(), [held]);
}

#[test]
#[ignore = "needs gh"]
fn a_run_opens_its_gate_only_when_it_succeeds() {
    let github = GitHub::start();
    let repo = github.serving(&tracker());
    let (held, _) = repo.gated("-t gh:run --await-id 41");
    assert_eq!(repo.check_gates(), "error");
    assert_has(&repo.bd(&words("gate check")).stdout, "cannot see");
    github.answer(
        "/actions/runs?",
        200,
        json!({"total_count": 0, "workflow_runs": []}),
    );
    github.answer(
        "/actions/workflows?",
        200,
        json!({"total_count": 0, "workflows": []}),
    );
    assert_eq!(repo.check_gates(), "escalated");
    github.answer("/actions/", 500, json!({"message": "Broken"}));
    assert_eq!(repo.check_gates(), "error");
    for (conclusion, result) in [
        (None, "pending"),
        (Some("failure"), "escalated"),
        (Some("success"), "resolved"),
    ] {
        assert!(repo.ready().is_empty());
        github.run(41, conclusion, "");
        assert_eq!(repo.check_gates(), result);
    }
    assert_eq!(repo.ready(), [held]);
}

#[test]
#[ignore = "needs gh"]
fn a_workflows_name_becomes_a_run_and_an_option_never_reaches_gh() {
    let github = GitHub::start();
    let repo = github.serving(&tracker());
    repo.gated("-t gh:pr --await-id=--help");
    assert_eq!(
        (repo.check_gates(), github.requests()),
        ("error".into(), vec![])
    );
    let (_, named) = repo.gated("-t gh:run --await-id ci.yml --branch release");
    github.run(41, None, "another commit");
    assert_eq!(repo.check_gates(), "error pending");
    assert_has(&github.requests().concat(), "branch=release");
    assert_eq!(repo.show(&named)["await_id"], "41");

    let (_, gate) = repo.gated("-t gh:run --await-id ci.yml");
    repo.commit_code("first");
    assert_has(
        &repo.bd(&words("gate discover")).stderr,
        "no run for the current commit",
    );
    github.run(42, None, &repo.git(&words("rev-parse HEAD")));
    repo.bd(&words("gate discover"));
    assert_eq!(repo.show(&gate)["await_id"], "42");
}
