//! A custom status means what its category means.

use serde_json::json;

use crate::clones::{exchange, pair};
use crate::support::{Dir, assert_fields, tracker, words};

const STATUSES: &str =
    "config set status.custom triaged:active,review:wip,shipped:done,icebox:frozen";

fn with_statuses() -> Dir {
    let repo = tracker();
    repo.bd(&words(STATUSES));
    repo
}

#[test]
fn an_active_status_is_ready_and_can_be_claimed() {
    let repo = with_statuses();
    repo.bd(&words("create A --id t-a -s triaged"));
    repo.bd(&words("create B --id t-b -s triaged"));
    repo.bd(&words("create C --id t-c -s review"));
    assert_eq!(repo.ready(), ["t-a", "t-b"]);
    assert_fields(
        &repo.json(&["status"])["summary"],
        json!({"open_issues": 2, "ready_issues": 2}),
    );
    repo.advance_minutes(31 * 24 * 60);
    assert_eq!(repo.ids(&["stale"]), ["t-a", "t-b", "t-c"]);
    repo.bd(&words("claim t-a"));
    assert_eq!(repo.ids(&words("ready --claim")), ["t-b"]);
}

#[test]
fn a_done_status_finishes_a_bead() {
    let repo = with_statuses();
    for line in [
        "Epic --id t-e -t epic",
        "Part --parent t-e",
        "Next --id t-n --deps t-e.1",
    ] {
        repo.new_bead(&words(line));
    }
    repo.bd(&words("update t-e.1 -s shipped"));
    assert_eq!(repo.ready(), ["t-e", "t-n"]);
    assert!(repo.show("t-e.1")["closed_at"].is_string());
    assert_eq!(repo.error(&words("claim t-e.1"))["code"], "not_claimable");
    assert_eq!(repo.json(&["status"])["summary"]["closed_issues"], 1);
    assert_eq!(
        repo.json(&words("epic close-eligible"))["closed"],
        json!(["t-e"])
    );
}

#[test]
fn a_frozen_status_is_a_deferral() {
    let repo = with_statuses();
    for line in [
        "Later --id t-a -s icebox",
        "Part --parent t-a",
        "Next --id t-n --deps t-a",
    ] {
        repo.new_bead(&words(line));
    }
    assert_eq!(repo.ready(), [""; 0]);
    assert_eq!(
        repo.ids(&words("ready --include-deferred")),
        ["t-a", "t-a.1"]
    );
    assert_eq!(repo.ids(&words("list --deferred")), ["t-a"]);
    repo.bd(&words("undefer t-a"));
    assert_eq!(repo.ready(), ["t-a", "t-a.1"]);
}

#[test]
fn a_change_of_category_reaches_the_beads_that_have_the_status() {
    let (a, b, id) = pair();
    a.bd(&words("config set status.custom triaged:wip"));
    a.bd(&["update", &id, "-s", "triaged"]);
    exchange(&a, &b);
    assert_eq!(b.ready(), [""; 0]);
    a.bd(&words(STATUSES));
    exchange(&a, &b);
    assert_eq!([a.ready(), b.ready()], [[id.clone()], [id.clone()]]);
    b.bd(&["doctor"]);
    a.bd(&["undo"]);
    assert_eq!(a.ready(), [""; 0]);
}

#[test]
fn a_peers_status_has_the_category_that_the_peer_gives_it() {
    let app = tracker();
    let lib = app.repo("lib");
    lib.bd(&words("init --prefix lib"));
    lib.bd(&words(STATUSES));
    lib.bd(&words("create Needed --id lib-a -s review"));
    app.bd(&words("peer add lib ../lib"));
    app.bd(&words("create Ours --id t-a --deps lib-a"));
    assert_eq!(app.ready(), [""; 0]);
    lib.bd(&words("update lib-a -s shipped"));
    app.bd(&words("peer fetch"));
    assert_eq!(app.ready(), ["t-a"]);
}
