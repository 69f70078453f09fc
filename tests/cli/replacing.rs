//! A bead that closes as a duplicate, or as superseded, passes its dependents on.

use serde_json::json;

use crate::support::{Dir, assert_has, column, tracker, words};

fn with_beads(lines: &[&str]) -> Dir {
    let repo = tracker();
    for line in ["Old --id t-x", "New --id t-y"].iter().chain(lines) {
        repo.new_bead(&words(line));
    }
    repo
}

#[test]
fn what_waited_for_a_replaced_bead_waits_for_its_replacement() {
    for line in ["supersede t-x --with t-y", "duplicate t-x --of t-y"] {
        let repo = with_beads(&["Waiter --id t-w --deps t-x"]);
        assert_has(&repo.bd(&words(line)).stderr, "t-w now depends on t-y");
        assert_eq!(repo.ready(), ["t-y"]);
        repo.bd(&["undo"]);
        assert_eq!(repo.ids(&words("dep list t-w")), ["t-x"]);
        repo.bd(&words(line));
        repo.bd(&words("close t-y"));
        assert_eq!(repo.ready(), ["t-w"]);
    }
}

#[test]
fn failure_paths_and_children_follow_the_replacement() {
    let repo = with_beads(&[
        "Rollback --id t-r --deps conditional-blocks:t-x",
        "Child --id t-c --parent t-x",
    ]);
    repo.bd(&words("supersede t-x --with t-y"));
    assert_eq!(repo.ids(&words("children t-y")), ["t-c"]);
    repo.bd(&words("fail t-y broke"));
    assert_eq!(repo.ready(), ["t-c", "t-r"]);
}

#[test]
fn a_chain_of_replacements_is_followed_to_its_end() {
    let repo = with_beads(&["Newest --id t-z", "Waiter --id t-w --deps t-x"]);
    repo.bd(&words("duplicate t-y --of t-z"));
    repo.bd(&words("duplicate t-x --of t-y"));
    assert_eq!(repo.ids(&words("dep list t-w")), ["t-z"]);
}

#[test]
fn an_edge_that_would_close_a_loop_is_not_moved() {
    let repo = with_beads(&["Waiter --id t-w --deps t-x,blocks:t-y"]);
    assert_has(&repo.bd(&words("duplicate t-x --of t-y")).stderr, "cycle");
    assert_eq!(repo.json(&words("dep cycles")), json!([]));
}

#[test]
fn an_epic_stays_open_while_the_replacement_of_its_child_does() {
    let repo = with_beads(&[
        "Epic --id t-e -t epic",
        "Only --parent t-e",
        "After --id t-w --waits-for t-e",
    ]);
    repo.bd(&words("duplicate t-e.1 --of t-y"));
    repo.bd(&words("epic close-eligible"));
    assert_eq!(repo.show("t-e")["status"], "open");
    assert_eq!(
        repo.json(&words("epic status"))[0]["eligible_for_close"],
        false
    );
    assert_eq!(repo.ready(), ["t-e", "t-x", "t-y"]);

    repo.bd(&words("close t-y"));
    repo.bd(&words("epic close-eligible"));
    assert_eq!(repo.ready(), ["t-w", "t-x"]);
}

#[test]
fn a_molecule_closes_with_the_replacement_of_its_last_step() {
    let repo = with_beads(&["Flow --id t-m -t molecule", "Only --parent t-m"]);
    repo.bd(&words("duplicate t-m.1 --of t-y"));
    assert_eq!(repo.show("t-m")["status"], "open");
    repo.bd(&words("close t-y"));
    assert_eq!(repo.show("t-m")["status"], "closed");
}

#[test]
fn two_beads_cannot_replace_each_other() {
    let repo = with_beads(&[]);
    repo.bd(&words("duplicate t-x --of t-y"));
    for line in ["duplicate t-y --of t-x", "supersede t-y --with t-x"] {
        assert_eq!(repo.error(&words(line))["code"], "cycle");
    }
    assert_eq!(column(&repo.json(&["list"]), "id"), ["t-y"]);
}

#[test]
fn finishing_the_work_of_a_bead_that_supersedes_another_moves_nothing() {
    let repo = with_beads(&["Waiter --id t-w --deps t-y"]);
    repo.bd(&words("dep add t-y t-x -t supersedes"));
    repo.bd(&words("close t-y"));
    assert_eq!(repo.ready(), ["t-w", "t-x"]);
}

#[test]
fn dependents_are_passed_on_when_the_edge_comes_after_the_close() {
    let repo = with_beads(&["Waiter --id t-w --deps t-x"]);
    repo.bd(&["close", "t-x", "--reason", "Duplicate of t-y"]);
    repo.bd(&words("dep add t-x t-y --type duplicates"));
    assert_eq!(repo.ready(), ["t-y"]);
}

#[test]
fn a_plain_close_cannot_complete_a_loop_of_replacements() {
    let repo = with_beads(&[]);
    repo.bd(&words("duplicate t-x --of t-y"));
    repo.bd(&words("dep add t-y t-x --type duplicates"));
    assert_has(
        &repo.refused(&["close", "t-y", "--reason", "Duplicate of t-x"]),
        "in favour of",
    );
    assert_eq!(repo.ready(), ["t-y"]);
}

#[test]
fn a_gate_that_awaits_a_replaced_bead_awaits_its_replacement() {
    let repo = with_beads(&["Waiter --id t-w"]);
    repo.bd(&words(
        "gate create --type bead --await-id t-x --blocks t-w",
    ));
    repo.bd(&words("supersede t-x --with t-y"));
    repo.bd(&words("gate check"));
    assert_eq!(repo.ready(), ["t-y"]);
    repo.bd(&words("close t-y"));
    repo.bd(&words("gate check"));
    assert_eq!(repo.ready(), ["t-w"]);
}
