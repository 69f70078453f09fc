//! What holds a bead, and how `blocked` and `ready --explain` say so.

use serde_json::json;

use crate::support::{Dir, assert_fields, assert_has, column, shop, sorted, tracker, words};

/// A tracker with a bead for each line of `create` flags. The first word names the bead, so `e` is
/// `t-e`.
fn graph(beads: &[&str]) -> Dir {
    let repo = tracker();
    for line in beads {
        repo.new_bead(&words(&format!("{line} --id t-{}", words(line)[0])));
    }
    repo
}

#[test]
fn work_inside_a_blocked_epic_is_held_to_any_depth() {
    let repo = graph(&["e -t epic", "t --parent e", "u --parent t", "x"]);
    repo.bd(&["dep", "add", "e", "x"]);
    assert_eq!(repo.ready(), ["t-x"]);
    let blocked = repo.json(&["blocked", "--parent", "e"]);
    assert_eq!(column(&blocked, "id"), ["t-u", "t-t"]);
    assert_fields(
        &blocked[1],
        json!({"blocked_by": ["t-e"], "blocked_because": ["is inside t-e, which waits for t-x"]}),
    );
    assert_has(
        &repo.bd(&["blocked"]).stdout,
        "is inside t-e, which waits for t-x",
    );
    repo.bd(&["close", "x"]);
    assert_eq!(repo.ready(), ["t-e", "t-t", "t-u"]);
}

#[test]
fn an_epic_is_listed_but_not_handed_out_while_it_has_open_children() {
    let repo = graph(&["e -t epic -p 0", "t --parent e", "f -t epic -p 3"]);
    assert_eq!(repo.ready(), ["t-e", "t-f", "t-t"]);
    let next = || repo.ids(&["ready", "--claim"]);
    assert_eq!([next(), next(), next()].concat(), ["t-t", "t-f"]);
    assert_has(&repo.refused(&["close", "e"]), "open children: t-t");
    repo.bd(&["close", "t"]);
    assert_eq!(next(), ["t-e"]);
}

#[test]
fn a_failed_status_holds_dependents_and_starts_the_failure_path() {
    let repo = graph(&["a", "next --deps a", "fix --deps conditional-blocks:a"]);
    assert_eq!(repo.ready(), ["t-a"]);
    repo.bd(&["update", "a", "-s", "failed"]);
    assert_eq!(repo.ready(), ["t-fix"]);
    assert_has(
        &repo.bd(&["blocked"]).stdout,
        "waits for t-a, which has failed",
    );
}

#[test]
fn only_a_reason_that_begins_with_a_failure_word_counts_as_failure() {
    let repo = graph(&["a", "fix --deps conditional-blocks:a"]);
    for (reason, failed) in [
        ("Failed: no disk", true),
        ("won't fix", true),
        ("Fixed the error", false),
        ("errors gone", false),
    ] {
        repo.bd(&["close", "a", "-r", reason]);
        assert_eq!(repo.ready() == ["t-fix"], failed, "{reason}");
        repo.bd(&["reopen", "a"]);
    }
}

#[test]
fn a_path_not_taken_is_skipped_until_its_target_reopens() {
    let repo = graph(&[
        "e -t epic",
        "a",
        "fix --parent e --deps conditional-blocks:a",
        "retry --parent e --deps fix",
        "after --waits-for e",
    ]);
    repo.bd(&["close", "a"]);
    assert_eq!(repo.ready(), ["t-after", "t-e"]);
    assert!(
        repo.json(&["blocked"])
            .as_array()
            .unwrap()
            .iter()
            .all(|bead| bead["skipped"] == true)
    );
    repo.bd(&["close", "e", "--dry-run"]);
    repo.bd(&["reopen", "a"]);
    repo.bd(&["close", "a", "-r", "failed"]);
    assert_eq!(repo.ready(), ["t-e", "t-fix"]);
}

#[test]
fn waits_for_needs_all_children_or_any_one() {
    let repo = graph(&[
        "e",
        "all --waits-for e",
        "any --waits-for e --waits-for-gate any-children",
    ]);
    assert_eq!(repo.ready(), ["t-all", "t-any", "t-e"]);
    let [one, two] = ["one", "two"].map(|title| repo.new_bead(&[title, "--parent", "e"]));
    assert_eq!(repo.ids(&["blocked"]), ["t-all", "t-any"]);
    repo.bd(&["close", &one]);
    assert_eq!(repo.ids(&["blocked"]), ["t-all"]);
    repo.bd(&["close", &two]);
    assert_eq!(repo.ready(), ["t-all", "t-any", "t-e"]);
}

#[test]
fn links_pins_outsiders_and_wisps_hold_no_shared_bead() {
    let repo = graph(&[
        "a -t gate",
        "pin -s pinned",
        "wisp --ephemeral",
        "free --deps related:a,pin,wisp,external:pay:refunds,other-1",
        "private --no-history --deps wisp",
    ]);
    assert_eq!(repo.ready(), ["t-free"]);
    assert_eq!(repo.ids(&["blocked"]), ["t-private"]);
}

#[test]
fn the_three_ways_to_defer_look_alike_and_wake_by_themselves() {
    let repo = graph(&[
        "a --defer 2027-01-09",
        "b",
        "c",
        "child --parent c",
        "never",
    ]);
    repo.bd(&["update", "b", "--defer", "2027-01-09"]);
    repo.bd(&["defer", "c", "--until", "2027-01-09"]);
    repo.bd(&["defer", "never"]);
    for id in ["a", "b", "c"] {
        assert_fields(
            &repo.show(id),
            json!({"status": "deferred", "defer_until": "2027-01-09T00:00:00Z"}),
        );
    }
    assert!(repo.ready().is_empty());
    let tip = repo.tip();
    repo.advance_minutes(2 * 24 * 60);
    assert_eq!(repo.ready(), ["t-a", "t-b", "t-c", "t-child"]);
    assert_eq!(repo.tip(), tip);
    repo.bd(&["undefer", "never"]);
    assert_eq!(
        repo.ready(),
        sorted(["t-a", "t-b", "t-c", "t-child", "t-never"])
    );
}

#[test]
fn explain_gives_a_reason_for_each_bead() {
    let repo = shop();
    let explained = repo.json(&["ready", "--explain"]);
    assert_eq!(
        explained["summary"],
        json!({"total_ready": 3, "total_blocked": 1, "cycle_count": 0})
    );
    assert_fields(
        &explained["ready"][1],
        json!({"id": "shop-cart.2", "resolved_blockers": ["shop-cart.1"]}),
    );
    assert_fields(
        &explained["blocked"][0]["blocked_by"][0],
        json!({"id": "shop-cart.2", "status": "open"}),
    );
    let text = repo.bd(&["ready", "--explain"]).stdout;
    assert_has(&text, "no longer held by shop-cart.1");
    assert_has(&text, "waits for shop-cart.2");
}
