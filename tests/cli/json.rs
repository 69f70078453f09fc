//! With `--json`, stdout is one JSON value in bd's shape, and an error is one JSON value on stderr.

use serde_json::{Value, json};

use crate::support::{assert_fields, assert_has, column, shop, tracker, words};

#[test]
fn each_command_has_its_shape() {
    let repo = shop();
    let logo = |status| json!([{"id": "shop-logo", "title": "New logo", "status": status, "issue_type": "chore"}]);
    let edge =
        |status| json!({"status": status, "issue_id": "shop-logo", "depends_on_id": "shop-tax"});
    let label = |status| json!([{"status": status, "issue_id": "shop-logo", "label": "art"}]);
    let comment = json!({"issue_id": "shop-logo", "author": "alice", "text": "hi"});
    let setting = |value| json!({"key": "custom.x", "value": value});
    for (line, expected) in [
        (
            "create x --id t-1",
            json!({"id": "t-1", "status": "open", "priority": 2, "issue_type": "task"}),
        ),
        ("update shop-logo -p 1", logo("open")),
        ("claim shop-logo --lease 1h", logo("in_progress")),
        ("heartbeat shop-logo", logo("in_progress")),
        ("unclaim shop-logo", logo("open")),
        ("defer shop-logo", logo("deferred")),
        ("undefer shop-logo", logo("open")),
        ("close shop-logo", logo("closed")),
        ("reopen shop-logo", logo("open")),
        (
            "delete shop-logo",
            json!({"would_delete": "shop-logo", "dry_run": true}),
        ),
        (
            "delete shop-logo -f",
            json!({"deleted": "shop-logo", "dependencies_removed": 0, "references_updated": 0}),
        ),
        ("undelete shop-logo", logo("open")),
        ("dep add shop-logo shop-tax", edge("added")),
        ("dep remove shop-logo shop-tax", edge("removed")),
        (
            "dep shop-tax --blocks t-1",
            json!({"status": "added", "blocker_id": "shop-tax", "blocked_id": "t-1"}),
        ),
        (
            "blocked -t task",
            json!([{"id": "t-1", "blocked_by": ["shop-tax"], "blocked_by_count": 1}]),
        ),
        ("label add shop-logo art", label("added")),
        ("label remove shop-logo art", label("removed")),
        ("comment shop-logo hi", comment.clone()),
        ("comments shop-logo", json!([comment])),
        ("config set custom.x 1", setting("1")),
        ("config get custom.x", setting("1")),
        ("config unset custom.x", setting("")),
        (
            "export -o out.jsonl",
            json!({"exported": 10, "omitted": {"memory": 1}}),
        ),
        (
            "import out.jsonl",
            json!({"created": 0, "updated": 0, "skipped": 10, "source": "out.jsonl"}),
        ),
        ("version", json!({"version": env!("CARGO_PKG_VERSION")})),
    ] {
        println!("{line}");
        let actual = repo.json(&words(line));
        if let Value::Array(mut one) = expected {
            assert_eq!(actual.as_array().map(Vec::len), Some(1));
            assert_fields(&actual[0], one.remove(0));
        } else {
            assert_fields(&actual, expected);
            assert_eq!(actual["schema_version"], 1);
        }
    }
}

#[test]
fn lists_give_edges_and_show_gives_the_beads_at_their_ends() {
    let repo = shop();
    for line in ["list -l api,web", "ready -l api"] {
        let row = &repo.json(&words(line))[0];
        assert_fields(
            row,
            json!({"parent": "shop-cart", "dependency_count": 1, "dependent_count": 1, "comment_count": 0}),
        );
        let edge =
            json!({"issue_id": "shop-cart.2", "depends_on_id": "shop-cart.1", "type": "blocks"});
        assert_fields(&row["dependencies"][1], edge);
    }
    let shown = repo.show("shop-cart.2");
    assert_fields(
        &shown["dependencies"][1],
        json!({"id": "shop-cart.1", "status": "closed", "dependency_type": "blocks"}),
    );
    assert_eq!(column(&shown["dependents"], "id"), ["shop-cart.3"]);
    let epic = json!({"description": "Collect items and pay for them.\nGuests too.", "epic_total_children": 3,
        "epic_closed_children": 1, "epic_closeable": false});
    assert_fields(&repo.show("shop-cart"), epic);
    let tax = &repo.json(&["show", "shop-tax"])[0];
    assert_fields(
        tax,
        json!({"comment_count": 1, "comments": repo.json(&["comments", "shop-tax"])}),
    );
}

#[test]
fn show_gives_dependents_in_outline_unless_asked_for_all() {
    let repo = tracker();
    repo.new_bead(&words("Schema --id t-1"));
    repo.new_bead(&words("API --id t-2 --deps t-1 -a bob -d Long"));
    let whole = &repo.show("t-1")["dependents"][0];
    assert_eq!(whole["description"], "Long");
    let outline = json!({"id": "t-2", "title": "API", "status": "open", "priority": 2, "issue_type": "task",
        "assignee": "bob", "created_at": whole["created_at"], "updated_at": whole["updated_at"],
        "dependency_type": "blocks"});
    assert_eq!(
        repo.json(&["show", "t-1"])[0]["dependents"],
        json!([outline])
    );
}

#[test]
fn an_empty_result_is_an_empty_list() {
    let repo = tracker();
    let empty = |line| assert_eq!(repo.json(&words(line)), json!([]), "{line}");
    [
        "list",
        "ready",
        "ready --claim",
        "blocked",
        "dep cycles",
        "label list-all",
        "export",
    ]
    .into_iter()
    .for_each(empty);
    repo.new_bead(&words("x --id t-1"));
    ["comments t-1", "label list t-1", "dep list t-1"]
        .into_iter()
        .for_each(empty);
}

#[test]
fn an_unknown_id_is_the_same_error_in_every_command() {
    let repo = tracker();
    let lines = "show,update -p 1,close,reopen,claim,unclaim,heartbeat,defer,undefer,delete,undelete,comments,\
        label list,dep list,dep tree,list --parent,create x --parent,create x --deps";
    for line in lines.split(',') {
        let error = repo.error(&words(&format!("{line} t-nosuch")));
        assert_eq!(error["code"], "not_found", "{line}");
        assert_has(error["error"].as_str().unwrap(), "t-nosuch");
        assert!(error["hint"].is_string());
    }
}

#[test]
fn usage_errors_are_json_too() {
    let repo = tracker();
    for line in ["redy", "list --nosuch", "show", "dep", "list -n many"] {
        assert_eq!(repo.error(&words(line))["code"], "usage", "{line}");
    }
    // With no tracker to sum up, no command is a mistake.
    assert_eq!(repo.root().error(&[])["code"], "usage");
    assert_has(&repo.refused(&["redy"]), "Did you mean `ready`?");
}

#[test]
fn warnings_stay_out_of_the_json() {
    let run = shop().bd(&words("update shop-tax --notes other --json"));
    assert_eq!(run.json()[0]["notes"], "other");
    assert_has(&run.stderr, "replaced the notes");
}

#[test]
fn json_can_be_asked_for_in_each_of_bds_ways() {
    let repo = shop();
    let expected = repo.json(&["ready"]);
    assert_eq!(repo.bd(&words("ready --format json")).json(), expected);
    assert_eq!(
        repo.with_env("BD_JSON", "1").bd(&["ready"]).json(),
        expected
    );
    assert_eq!(
        repo.with_env("BD_JSON_ENVELOPE", "1").json(&["ready"]),
        json!({"schema_version": 1, "data": expected})
    );
}
