//! Closing by hand with the project's check, and starting work in one call.

use serde_json::json;

use crate::support::{assert_has, tracker, words};
use crate::workshop::solo;

#[test]
fn verify_closes_only_what_passes_and_records_the_commit() {
    let repo = solo(&["t-x", "t-y"]);
    repo.commit_code("broken");
    assert_has(
        &repo.refused(&["close", "t-x", "--verify"]),
        "exited with code 3, so nothing was closed:\nsesame",
    );
    assert_has(&repo.bd(&["run", "--log", "t-x"]).stdout, "sesame");
    repo.git(&["rm", "-q", "broken"]);
    repo.bd(&["close", "t-y", "--verify"]);
    assert_has(&repo.close_reason("t-y"), "with uncommitted changes");
    repo.git(&["commit", "-qm", "Mend"]);
    repo.dir("below")
        .bd(&["close", "t-x", "--verify", "--evidence", "seen"]);
    assert_has(
        &repo.close_reason("t-x"),
        &format!(
            "Evidence: seen; the check passed on {}",
            &repo.git(&["rev-parse", "HEAD"])[..7]
        ),
    );
    repo.git(&["config", "--global", "--unset", "beads.check"]);
    assert_has(
        &repo.refused(&["close", "t-x", "--verify"]),
        "git config beads.check",
    );
}

#[test]
fn a_required_check_holds_on_every_route() {
    let repo = solo(&["t-x", "t-e -t epic", "t-sign -l human", "t-no", "t-runs"]);
    repo.bd(&["config", "set", "close.require-check", "true"]);
    for line in [
        "close t-x",
        "close t-x --force",
        "update t-x -s closed",
        "close t-x --evidence passed",
    ] {
        assert_has(&repo.refused(&words(line)), "requires the project's check");
    }
    repo.write("draft", "");
    assert_has(
        &repo.refused(&["close", "t-x", "--verify"]),
        "uncommitted changes",
    );
    repo.commit_code("draft");
    repo.bd(&["close", "t-x", "--verify"]);
    repo.bd(&["close", "t-e", "t-sign"]);
    repo.plan(&["t-tool"]);
    repo.tool("close", json!({"id": "t-tool", "verify": "true"}));
    assert_has(&repo.close_reason("t-tool"), "the check passed");
    repo.bd(&["close", "t-no", "-r", "wontfix"]);
    assert_eq!(repo.work("", "true", 1)["failed"], 1);
    assert_has(&repo.brief("t-runs", 1), "--verify");
    repo.bd(&["reopen", "t-runs"]);
    repo.work("--land", "touch code", 0);
}

/// W11.
#[test]
fn when_merged_refuses_work_that_is_not_committed() {
    let repo = solo(&["t-x"]);
    repo.write("code", "");
    assert_has(
        &repo.refused(&["close", "t-x", "--when-merged"]),
        "nothing is committed",
    );
    repo.git(&["clean", "-qf"]);
    repo.git(&["checkout", "-qb", "work"]);
    assert_has(
        &repo.refused(&["close", "t-x", "--when-merged"]),
        "nothing is committed",
    );
    repo.commit_code("code");
    assert_has(
        &repo.bd(&["close", "t-x", "--when-merged"]).stdout,
        "stays in progress",
    );
}

/// W12.
#[test]
fn finish_notes_uncommitted_code_and_obeys_a_local_trailer() {
    let repo = solo(&["t-x", "t-y"]);
    repo.bd(&["claim", "t-x"]);
    repo.write("code", "");
    repo.bd(&["close", "t-x"]);
    assert_has(&repo.bd(&["finish"]).stderr, "uncommitted");
    repo.bd(&["claim", "t-y"]);
    repo.git(&["add", "code"]);
    repo.git(&[
        "-c",
        "core.hooksPath=/dev/null",
        "commit",
        "-qm",
        "Code\n\nCloses: t-y",
    ]);
    assert!(!repo.bd(&["finish"]).stderr.contains("uncommitted"));
    assert_eq!(repo.status_of("t-y"), "closed");
}

#[test]
fn one_call_claims_a_bead_and_gives_its_context() {
    let repo = tracker();
    repo.plan(&[
        "t-x -d Tables",
        "t-y -d Pages --deps t-x",
        "t-z -d Tests --deps t-y",
    ]);
    assert_has(&repo.refused(&["context"]), "claim");
    assert_has(
        &repo.bd(&["ready", "--claim", "--context"]).stdout,
        "Tables",
    );
    assert_eq!(
        repo.bd(&["context"]).stdout,
        repo.bd(&["context", "t-x"]).stdout
    );
    let next = repo
        .bd(&[
            "close",
            "t-x",
            "--output",
            "schema.sql",
            "--claim-next",
            "--context",
        ])
        .stdout;
    assert!(
        next.contains("Pages") && next.contains("Output: schema.sql"),
        "{next}"
    );
    let next = repo.json(&["close", "t-y", "--claim-next", "--context"]);
    assert_eq!(next["context"]["bead"]["description"], "Tests");
}
