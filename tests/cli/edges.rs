//! Adding, removing and showing edges, and refusing cycles.

use serde_json::json;

use crate::support::{assert_fields, assert_has, column, shop, sorted, tracker, words};

#[test]
fn each_confirmation_says_which_bead_waits_for_which() {
    let repo = tracker();
    repo.import(
        &["t-x", "t-1", "t-2", "t-3", "t-4", "t-5", "t-6"].map(|id| json!({"id": id, "title": id})),
    );
    for (line, sentence) in [
        ("create y --id t-y --deps blocks:t-x", "t-x waits for t-y"),
        ("create z --id t-z --deps t-x", "t-z waits for t-x"),
        ("dep add t-1 t-x", "t-1 waits for t-x"),
        ("dep t-x --blocks t-2", "t-2 waits for t-x"),
        (
            "dep add t-3 t-x -t conditional-blocks",
            "t-3 waits for t-x, and runs only if that fails",
        ),
        (
            "dep add t-4 t-x -t waits-for",
            "t-4 waits for all the children of t-x",
        ),
        ("update t-5 --parent t-x", "t-5 is a child of t-x"),
        ("dep add t-6 t-x -t related", "neither waits for the other"),
        ("dep remove t-1 t-x", "no longer so that t-1 waits for t-x"),
    ] {
        assert_has(&repo.bd(&words(line)).stdout, sentence);
    }
    assert_eq!(repo.ready(), ["t-1", "t-6", "t-y"]);
}

#[test]
fn show_keeps_parents_and_blockers_under_separate_headings() {
    let text = shop().bd(&["show", "shop-cart.2"]).stdout;
    for part in [
        "Parent\n  shop-cart ",
        "Waits for\n  shop-cart.1 ",
        "Blocks\n  shop-cart.3 ",
    ] {
        assert_has(&text, part);
    }
}

#[test]
fn a_parent_may_not_wait_on_its_descendant_even_through_a_third_bead() {
    let repo = tracker();
    for line in ["e --id t-e", "t --parent t-e", "x --id t-x --deps t-e.1"] {
        repo.new_bead(&words(line));
    }
    let error = repo.refused(&["dep", "add", "t-e", "t-x"]);
    assert_has(
        &error,
        "t-e waits for t-x, which waits for t-e.1, which is a child of t-e",
    );
    assert_eq!(repo.ready(), ["t-e", "t-e.1"]);
    assert_eq!(repo.json(&["dep", "cycles"]), json!([]));
}

#[test]
fn every_kind_of_cycle_is_refused_with_nothing_written() {
    let repo = shop();
    let tip = repo.tip();
    for line in [
        "dep add shop-logo shop-logo",
        "dep add shop-cart.2 shop-cart.3",
        "dep add shop-cart.1 shop-cart.3 -t conditional-blocks",
        "dep add shop-cart shop-cart.2",
        "dep add shop-cart.2 shop-cart -t waits-for",
        "update shop-cart --parent shop-cart.2",
        "create x --deps shop-cart.3,blocks:shop-cart.2",
        "create x --parent shop-cart --deps shop-cart",
    ] {
        assert_eq!(repo.error(&words(line))["code"], "cycle", "{line}");
    }
    assert_eq!(repo.tip(), tip);
    repo.bd(&words("dep add shop-cart.2 shop-cart.3 -t related"));
}

#[test]
fn a_loop_that_arrives_by_import_is_kept_and_reported() {
    let repo = tracker();
    let bead = |id, to, kind| json!({"id": id, "title": id, "dependencies": [{"depends_on_id": to, "type": kind}]});
    let run = repo.import(&[
        bead("t-e", "t-x", "blocks"),
        bead("t-x", "t-t", "blocks"),
        bead("t-t", "t-e", "parent-child"),
    ]);
    assert_has(&run.stderr, "1 loop");
    assert_eq!(
        sorted(column(&repo.json(&["dep", "cycles"])[0], "id")),
        ["t-e", "t-t", "t-x"]
    );
    assert!(repo.ready().is_empty());
    repo.bd(&["dep", "remove", "t-e", "t-x"]);
    assert_eq!(repo.ready(), ["t-e", "t-t"]);
    assert_eq!(repo.json(&["dep", "cycles"]), json!([]));
}

#[test]
fn a_mistyped_target_or_type_is_refused() {
    let repo = shop();
    assert_has(
        &repo.refused(&words("dep add shop-logo shop-taks")),
        "no issue found",
    );
    assert_has(
        &repo.refused(&words("dep add shop-logo shop-tax -t blocked-by")),
        "--type blocks",
    );
}

#[test]
fn a_removed_edge_can_be_added_again() {
    let repo = shop();
    repo.bd(&words("dep remove shop-cart.3 shop-cart.2"));
    assert!(repo.ids(&["blocked"]).is_empty());
    repo.bd(&words("dep add shop-cart.3 shop-cart.2"));
    assert_eq!(repo.ids(&["blocked"]), ["shop-cart.3"]);
}

#[test]
fn list_and_tree_follow_edges_either_way() {
    let repo = shop();
    let down = repo.json(&words("dep list shop-cart.2"));
    assert_eq!(column(&down, "id"), ["shop-cart", "shop-cart.1"]);
    assert_eq!(column(&down, "dependency_type"), ["parent-child", "blocks"]);
    assert_eq!(
        repo.ids(&words("dep list shop-cart.2 -t blocks")),
        ["shop-cart.1"]
    );
    assert_eq!(
        repo.ids(&words("dep list shop-cart.2 --direction up")),
        ["shop-cart.3"]
    );

    let tree = repo.json(&words("dep tree shop-cart.1 --direction up"));
    assert_eq!(
        column(&tree, "id"),
        ["shop-cart.1", "shop-cart.2", "shop-cart.3"]
    );
    assert_fields(
        &tree[2],
        json!({"depth": 2, "parent_id": "shop-cart.2", "edge_from_parent": "blocks"}),
    );
    assert_eq!(
        repo.json(&words("dep tree shop-cart.1 --direction up -d 1"))[1]["truncated"],
        true
    );
}
