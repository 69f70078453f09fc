//! A bead that moves between the shared store and the private one merges with the copy that is
//! there.

use serde_json::json;

use crate::clones::{exchange, field_of_each, pair};
use crate::support::{Dir, assert_fields, assert_has};

#[test]
fn an_edit_made_while_a_bead_was_private_is_there_when_it_is_shared_again() {
    let (a, b, id) = pair();
    let leaving = a.bd(&["update", &id, "--ephemeral"]);
    assert_has(&leaving.stderr, "stays in the shared tracker");
    a.bd(&["update", &id, "--notes", "from alice"]);
    b.bd(&["update", &id, "--design", "from bob", "--add-label", "new"]);
    b.bd(&["comment", &id, "remark"]);
    exchange(&a, &b);
    a.bd(&["update", &id, "--persistent"]);
    exchange(&a, &b);
    for clone in [&a, &b] {
        let bead = clone.show(&id);
        assert_fields(
            &bead,
            json!({"notes": "from alice", "design": "from bob", "labels": ["new", "old"]}),
        );
        assert_eq!(field_of_each(&bead["comments"], "text"), ["remark"]);
        assert_eq!(clone.json(&["conflicts"]), json!([]));
    }
}

#[test]
fn rival_edits_of_the_two_copies_leave_a_conflict() {
    let (a, b, id) = pair();
    a.bd(&["update", &id, "--ephemeral"]);
    b.bd(&["update", &id, "--title", "earlier"]);
    a.bd(&["update", &id, "--title", "later"]);
    exchange(&a, &b);
    a.bd(&["update", &id, "--persistent"]);
    exchange(&a, &b);
    assert_fields(
        &b.json(&["conflicts"])[0],
        json!({"field": "title", "kept": "later", "lost": "earlier"}),
    );
}

#[test]
fn undeleting_the_shared_copy_neither_hides_nor_publishes_the_private_one() {
    let (a, b, id) = pair();
    a.bd(&["update", &id, "--ephemeral"]);
    a.bd(&["update", &id, "--notes", "for my eyes"]);
    exchange(&a, &b);
    b.bd(&["undelete", &id]);
    exchange(&a, &b);
    assert_fields(
        &a.show(&id),
        json!({"notes": "for my eyes", "ephemeral": true}),
    );
    a.bd(&["update", &id, "-p", "0"]);
    exchange(&a, &b);
    assert_fields(&a.show(&id), json!({"notes": "for my eyes", "priority": 0}));
    let published = a.origin().git(&["log", "-p", "refs/beads/data"]);
    assert!(!published.contains("for my eyes"), "{published}");
}

#[test]
fn going_private_and_back_twice_loses_nothing() {
    let (a, b, id) = pair();
    for round in ["one", "two"] {
        a.bd(&["update", &id, "--ephemeral"]);
        a.bd(&["label", "add", &id, round]);
        a.bd(&["update", &id, "--persistent"]);
        exchange(&a, &b);
    }
    assert_eq!(b.show(&id)["labels"], json!(["old", "one", "two"]));
    assert_eq!(b.json(&["conflicts"]), json!([]));
    a.fsck();
}

/// Alice has a private copy with notes, and has heard that bob brought the shared one back.
fn with_both_copies() -> (Dir, Dir, String) {
    let (a, b, id) = pair();
    a.bd(&["update", &id, "--ephemeral"]);
    a.bd(&["update", &id, "--notes", "mine"]);
    exchange(&a, &b);
    b.bd(&["undelete", &id]);
    exchange(&a, &b);
    (a, b, id)
}

#[test]
fn a_prune_of_the_shared_copy_does_not_hide_the_bead_that_returns() {
    let (a, b, id) = with_both_copies();
    b.bd(&["close", &id]);
    b.bd(&["prune", "--pattern", &id, "--force"]);
    exchange(&a, &b);
    a.bd(&["update", &id, "--persistent"]);
    assert_fields(&a.show(&id), json!({"notes": "mine", "status": "closed"}));
}

#[test]
fn deleting_the_private_copy_says_that_the_shared_one_shows() {
    let (a, b, id) = with_both_copies();
    b.bd(&["claim", &id]);
    exchange(&a, &b);
    assert_has(
        &a.bd(&["delete", &id, "--force"]).stderr,
        "in place of your private copy",
    );
    assert_fields(&a.show(&id), json!({"notes": null}));
    a.bd(&["undelete", &id]);
    assert_fields(&a.show(&id), json!({"notes": "mine"}));
    assert!(!a.export().contains("Ended the claim"));
}

#[test]
fn what_a_move_takes_in_is_not_the_movers_doing() {
    let (a, b, id) = with_both_copies();
    b.bd(&["claim", &id]);
    exchange(&a, &b);
    a.bd(&["update", &id, "--persistent"]);
    exchange(&a, &b);
    assert_fields(
        &a.show(&id),
        json!({"status": "in_progress", "assignee": "bob"}),
    );
    b.bd(&["claim", &id]);
}

#[test]
fn an_id_that_another_clone_gave_to_a_bead_that_is_private_here_is_taken() {
    for is_known_first in [true, false] {
        let (a, b, id) = pair();
        a.bd(&["update", &id, "--ephemeral"]);
        b.bd(&["rename", &id, "t-wanted"]);
        b.bd(&["sync"]);
        let create = ["create", "Other", "--id", "t-wanted"];
        if is_known_first {
            a.bd(&["sync"]);
            assert_has(&a.refused(&create), "already exists");
        } else {
            a.bd(&create);
        }
        exchange(&a, &b);
        a.bd(&["update", &id, "--persistent"]);
        exchange(&a, &b);
        let ids = b.ids(&["list"]);
        assert_eq!(
            ids.iter().filter(|id| *id == "t-wanted").count(),
            1,
            "{ids:?}"
        );
        assert_ne!(b.show("t-wanted")["title"], "Other");
    }
}
