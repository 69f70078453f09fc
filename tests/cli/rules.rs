//! Claims and guards hold whichever command makes the change. `transitions.rs` tries every route.

use serde_json::json;

use crate::clones::pair;
use crate::support::{BINARY, assert_fields, assert_has, tracker, words};

#[test]
fn update_does_not_take_a_claim_that_another_clone_holds() {
    let (a, b, id) = pair();
    a.bd(&["claim", &id]);
    let error = b.error(&["update", &id, "-s", "in_progress", "-a", "bob"]);
    assert_eq!(error["code"], "already_claimed");
    assert_has(error["error"].as_str().unwrap(), "alice");
    assert_eq!(a.origin().show(&id)["assignee"], "alice");

    b.bd(&["update", &id, "-s", "in_progress", "-a", "bob", "--force"]);
    assert_eq!(a.origin().show(&id)["claim"]["actor"], "bob");
}

#[test]
fn setting_a_bead_in_progress_claims_it_for_every_clone() {
    let (a, b, id) = pair();
    a.bd(&["update", &id, "-s", "in_progress"]);
    assert_eq!(b.json(&words("ready --claim")), json!([]));
    assert_fields(
        &b.show(&id)["claim"],
        json!({"actor": "alice", "confirmed": true}),
    );
}

#[test]
fn a_bead_that_was_closed_under_a_lease_is_not_handed_out_again() {
    let (a, b, id) = pair();
    a.bd(&["claim", &id, "--lease", "30m"]);
    a.bd(&["close", &id]);
    b.advance_minutes(31);
    assert_eq!(b.json(&words("ready --claim")), json!([]));
    assert_eq!(b.show(&id)["status"], "closed");
}

#[test]
fn update_closes_past_each_guard_with_a_warning() {
    let repo = tracker();
    for line in [
        "create Blocker --id t-a",
        "create Blocked --id t-b --deps t-a",
        "create Held --id t-c",
    ] {
        repo.bd(&words(line));
    }
    assert_has(
        &repo.bd(&words("update t-b -s closed")).stderr,
        "blocked by open issues: t-a",
    );
    let gate = repo.json(&words("gate create --blocks t-c --type timer --timeout 1h"));
    assert_has(
        &repo
            .bd(&["update", gate["id"].as_str().unwrap(), "-s", "closed"])
            .stderr,
        "the gate is still shut",
    );

    repo.bd(&words("create Flow --id t-m -t molecule"));
    let step = repo.new_bead(&words("Last --parent t-m"));
    assert_has(
        &repo.bd(&["update", &step, "-s", "closed"]).stderr,
        "closed t-m too",
    );
    assert_eq!(repo.show("t-m")["status"], "closed");
}

#[test]
fn a_timer_gate_whose_time_has_passed_closes_by_every_route() {
    let repo = tracker();
    let held = repo.new_bead(&["Held"]);
    let gate = || {
        let gate = repo.json(&[
            "gate",
            "create",
            "--blocks",
            &held,
            "--type",
            "timer",
            "--timeout",
            "1h",
        ]);
        gate["id"].as_str().unwrap().to_owned()
    };
    let gates = [gate(), gate(), gate(), gate()];
    assert!(repo.try_tool("close", json!({"id": gates[0]})).failed);

    repo.advance_minutes(61);
    assert_eq!(
        repo.tool("close", json!({"id": gates[0]}))["status"],
        "closed"
    );
    repo.run(BINARY, &["batch"], format!("close {}", gates[1]).as_bytes())
        .ok();
    repo.bd(&["todo", "done", &gates[2]]);
    assert_eq!(repo.bd(&["update", &gates[3], "-s", "closed"]).stderr, "");
    assert_eq!(repo.ready(), [held]);
}

#[test]
fn a_status_that_is_set_and_taken_back_leaves_the_bead_free() {
    let repo = tracker();
    let id = repo.new_bead(&["work"]);
    repo.bd(&["update", &id, "-s", "in_progress"]);
    repo.bd(&["update", &id, "-s", "open"]);
    repo.acting_as("bob").bd(&["claim", &id]);
    assert_eq!(repo.show(&id)["assignee"], "bob");
}
