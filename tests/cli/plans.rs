//! Proposals, failure, roles and waves.

use serde_json::{Value, json};

use crate::clones::field_of_each;
use crate::support::{assert_fields, assert_has, fixture, tracker, words};

#[test]
fn a_proposal_is_not_ready_until_it_or_its_epic_is_approved() {
    let repo = tracker();
    repo.plan(&[
        "t-e -t epic --proposed",
        "t-a --parent t-e",
        "t-b --parent t-a",
        "t-other --proposed",
    ]);
    assert_eq!(repo.status_of("t-b"), "proposed");
    assert!(repo.ready().is_empty());
    assert_has(&repo.refused(&["claim", "t-b"]), "Approve it first");
    assert_has(&repo.refused(&["reopen", "t-b"]), "git bd approve t-b");
    assert_eq!(repo.ids(&["approve", "t-e"]), ["t-a", "t-b", "t-e"]);
    assert_eq!(repo.ready(), ["t-a", "t-b", "t-e"]);
}

#[test]
fn beads_from_a_file_are_proposed_by_the_flag_or_by_their_parent() {
    for (flag, file) in [
        ("--file", fixture("plan.md")),
        ("--graph", fixture("plan.json")),
    ] {
        for how in ["--proposed", "--parent t-e"] {
            let repo = tracker();
            repo.plan(&["t-e -t epic --proposed"]);
            repo.bd(&[&["create", flag, &file], &words(how)[..]].concat());
            let statuses = field_of_each(&repo.json(&["list", "--all"]), "status");
            assert!(
                statuses.len() > 2 && statuses.iter().all(|status| status == "proposed"),
                "{flag} {how}"
            );
        }
    }
}

#[test]
fn a_failure_holds_dependents_and_starts_the_failure_path_until_it_is_reopened() {
    let repo = tracker();
    repo.plan(&[
        "t-a",
        "t-next --deps t-a",
        "t-undo --deps conditional-blocks:t-a",
    ]);
    repo.acting_as("bob").bd(&["claim", "t-a"]);
    assert_has(&repo.refused(&["fail", "t-a", "broken"]), "--force");
    repo.acting_as("bob").bd(&["fail", "t-a", "broken"]);
    assert_fields(
        &repo.show("t-a"),
        json!({"status": "failed", "assignee": null}),
    );
    assert_eq!(repo.show("t-a")["comments"][0]["text"], "Failed: broken");
    assert_eq!(repo.ready(), ["t-undo"]);
    repo.bd(&["reopen", "t-a"]);
    assert_eq!(repo.ready(), ["t-a"]);
}

#[test]
fn closing_as_a_failure_says_which_dependents_it_releases() {
    let repo = tracker();
    repo.plan(&[
        "t-a",
        "t-b",
        "t-c",
        "t-next --deps t-a,t-b",
        "t-undo --deps conditional-blocks:t-c",
    ]);
    let note = repo.bd(&words("close t-a --reason failed")).stderr;
    assert_has(&note, "t-a no longer holds t-next");
    assert_has(&note, "`git bd fail`");
    assert_eq!(repo.bd(&words("close t-b --reason done")).stderr, "");
    assert_eq!(repo.bd(&words("close t-c --reason failed")).stderr, "");
    repo.bd(&words("reopen t-c"));
    let by_chance = repo.bd(&["close", "t-c", "-r", "Error messages are clearer"]);
    assert_has(
        &by_chance.stderr,
        "t-c counts as failed and no longer holds t-undo",
    );
}

#[test]
fn ready_filters_by_role_in_any_case() {
    let repo = tracker();
    repo.plan(&["t-a --role Review", "t-b --role code", "t-c"]);
    assert_eq!(repo.ids(&words("ready --role review")), ["t-a"]);
    repo.bd(&words("update t-c --role review"));
    assert_eq!(repo.ids(&words("ready --role REVIEW")), ["t-a", "t-c"]);
}

fn ids_by_wave(waves: &Value) -> Vec<String> {
    waves["waves"]
        .as_array()
        .unwrap()
        .iter()
        .map(|wave| field_of_each(&wave["issues"], "id").join(" "))
        .collect()
}

#[test]
fn waves_follow_edges_and_epics_and_mark_the_longest_chain() {
    let repo = tracker();
    repo.plan(&[
        "t-e -t epic",
        "t-a --parent t-e",
        "t-b --parent t-e --deps t-a",
        "t-c --parent t-e --deps t-a",
    ]);
    repo.plan(&[
        "t-d --parent t-e --deps t-c",
        "t-after --deps t-e",
        "t-free",
    ]);
    let all = repo.json(&["waves"]);
    assert_eq!(
        ids_by_wave(&all),
        ["t-a t-free", "t-b t-c", "t-d", "t-after"]
    );
    assert_fields(
        &all,
        json!({"critical_path": ["t-a", "t-c", "t-d", "t-after"], "max_parallelism": 2}),
    );
    repo.bd(&["close", "t-a"]);
    assert_eq!(
        ids_by_wave(&repo.json(&["waves", "t-e"])),
        ["t-b t-c", "t-d"]
    );
    assert_has(
        &repo.bd(&["waves", "t-e"]).stdout,
        "* Critical path: t-c → t-d",
    );
}

#[test]
fn waves_set_apart_what_a_loop_holds() {
    let repo = tracker();
    let waits = |id: &str, on: &str| json!({"id": id, "title": id, "dependencies": [{"issue_id": id, "depends_on_id": on, "type": "blocks"}]});
    repo.import(&[
        waits("t-a", "t-b"),
        waits("t-b", "t-a"),
        waits("t-c", "t-a"),
        json!({"id": "t-d", "title": "d"}),
    ]);
    let waves = repo.json(&["waves"]);
    assert_eq!(ids_by_wave(&waves), ["t-d"]);
    assert_eq!(field_of_each(&waves["stuck"], "id"), ["t-a", "t-b", "t-c"]);
}
