//! Searching by meaning, with a scripted embedder.

use serde_json::json;

use crate::support::{Dir, assert_fields, assert_has, column, tracker, words};

/// It records its input, and knows one subject by two words.
const EMBEDDER: &str =
    r"tee -a ~/embedded | sed -E 's/.*(car|automobile).*/[0.9, 0.1, 0]/; t; s/.*/0 0 1/'";

fn garage() -> Dir {
    let repo = tracker();
    repo.git(&["config", "beads.embedder", EMBEDDER]);
    repo.bd(&[
        "create",
        "Wash the car",
        "--id",
        "t-car",
        "-d",
        "With soap\nand water",
    ]);
    repo.bd(&["create", "Paint the shed", "--id", "t-shed"]);
    repo
}

#[test]
fn vectors_are_built_by_searches_once_for_each_text_and_never_by_a_write() {
    let repo = garage();
    repo.bd(&words("context t-car"));
    assert!(repo.recorded("embedded").is_empty());
    for _ in 0..2 {
        let found = repo.json(&words("search clean my automobile"));
        assert_eq!(column(&found, "id"), ["t-car"]);
        assert_fields(
            &found[0],
            json!({"match": "partial", "ranked_by": "hybrid"}),
        );
    }
    assert_eq!(repo.recorded("embedded").len(), 3);
    repo.bd(&words("update t-car -p 0"));
    repo.bd(&["update", "t-shed", "--title", "Sell an automobile"]);
    assert_eq!(
        column(&repo.json(&words("similar t-car")), "id"),
        ["t-shed"]
    );
    assert_eq!(repo.recorded("embedded")[3..], ["Sell an automobile"]);
    assert_fields(&repo.json(&["embed"]), json!({"built": 0, "total": 2}));
    assert_eq!(repo.json(&words("embed --rebuild"))["built"], 2);
}

#[test]
fn a_search_does_not_wait_for_a_whole_tracker_to_be_embedded() {
    let repo = garage();
    let bead = |number| json!({"id": format!("t-{number}"), "title": format!("Chore {number}")});
    repo.import(&(0..300).map(bead).collect::<Vec<_>>());
    assert_has(
        &repo.bd(&words("search clean my automobile")).stderr,
        "run `git bd embed`",
    );
    assert!(repo.recorded("embedded").is_empty());
    assert_eq!(repo.json(&["embed"])["built"], 302);
    assert_eq!(repo.ids(&words("search clean my automobile")), ["t-car"]);
}

#[test]
fn with_a_broken_embedder_search_is_bm25_and_says_why() {
    let repo = garage();
    for (command, why) in [
        ("echo no model >&2; exit 1", "it failed: no model"),
        ("no-such-embedder", "not found"),
        ("echo 1 2", "1 vector for"),
        ("cat", "no line of numbers"),
        ("sed 's/.*/NaN/'", "no line of numbers"),
        ("sed 's/.*shed.*/1 2/; t; s/.*/1/'", "differ in length"),
    ] {
        repo.git(&["config", "beads.embedder", command]);
        let run = repo.bd(&words("search wash my automobile --json"));
        assert_fields(&run.json()[0], json!({"id": "t-car", "ranked_by": "bm25"}));
        assert_has(&run.stderr, "words alone (BM25)");
        assert_has(&run.stderr, why);
        assert_has(&repo.refused(&["embed"]), why);
    }
    repo.git(&words("config --unset beads.embedder"));
    assert_has(&repo.refused(&["embed"]), "no beads.embedder");
}
