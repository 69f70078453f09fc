//! Creating and changing beads, and settings.

use serde_json::json;

use crate::support::{BINARY, assert_fields, assert_has, column, shop, tracker, words};

#[test]
fn create_stores_each_flag_and_an_empty_value_clears_it() {
    let repo = tracker();
    let flags = "-t bug -p P1 -a bob -l b,a -d why --design how --acceptance when --notes so -e 45 --external-ref gh-9";
    let id = repo.new_bead(
        &[
            &["Fix", "--due", "2027-02-01", "--metadata", r#"{"k":[1]}"#],
            &words(flags)[..],
        ]
        .concat(),
    );
    let expected = json!({"title": "Fix", "issue_type": "bug", "priority": 1, "assignee": "bob", "labels": ["a", "b"],
        "description": "why", "design": "how", "acceptance_criteria": "when", "notes": "so", "estimated_minutes": 45,
        "external_ref": "gh-9", "due_at": "2027-02-01T00:00:00Z", "metadata": {"k": [1]}, "created_by": "alice"});
    assert_fields(&repo.show(&id), expected);
    repo.bd(&[
        "update",
        &id,
        "-a",
        "",
        "--due",
        "",
        "-d",
        "",
        "--set-labels",
        "",
        "--unset-metadata",
        "k",
    ]);
    let cleared = json!({"assignee": null, "due_at": null, "description": null, "labels": null, "metadata": null});
    assert_fields(&repo.show(&id), cleared);
}

#[test]
fn children_get_dotted_ids_and_their_parents_labels_three_levels_deep() {
    let repo = shop();
    for (parent, child) in [
        ("shop-cart", "shop-cart.4"),
        ("shop-cart.4", "shop-cart.4.1"),
        ("shop-cart.4.1", "shop-cart.4.1.1"),
    ] {
        assert_fields(
            &repo.json(&["create", "x", "--parent", parent]),
            json!({"id": child, "labels": ["web"]}),
        );
    }
    assert_eq!(
        repo.error(&words("create x --parent shop-cart.4.1.1"))["code"],
        "limit_exceeded"
    );
}

#[test]
fn a_read_accepts_the_beginning_of_an_id_and_a_write_needs_all_of_it() {
    let repo = shop();
    assert_eq!(repo.show("shop-lo")["id"], "shop-logo");
    assert_has(
        &repo.refused(&["close", "shop-lo"]),
        "Did you mean shop-logo?",
    );
    assert_eq!(repo.error(&["show", "shop-"])["code"], "ambiguous");
    assert_eq!(repo.ids(&["close", "logo"]), ["shop-logo"]);
}

#[test]
fn close_and_reopen_keep_the_status_and_its_fields_together() {
    let repo = shop();
    let now = repo.now().format("%FT%TZ").to_string();
    let closed = repo.json(&["close", "shop-logo", "-r", "Drawn"]);
    assert_fields(
        &closed[0],
        json!({"status": "closed", "close_reason": "Drawn", "closed_at": now}),
    );
    let reopened = repo.json(&["reopen", "shop-logo"]);
    assert_fields(
        &reopened[0],
        json!({"status": "open", "close_reason": null, "closed_at": null}),
    );
}

#[test]
fn a_batch_that_partly_fails_exits_1_with_each_outcome_and_changes_nothing() {
    let repo = shop();
    let tip = repo.tip();
    for command in [
        "close",
        "update -p 0",
        "claim",
        "defer",
        "delete -f",
        "show",
    ] {
        let error = repo.refused(&words(&format!("{command} shop-logo zz-nosuch")));
        assert_has(&error, "shop-logo: fine, but left as it was");
        assert_has(&error, "zz-nosuch: no issue found");
    }
    assert_eq!(repo.tip(), tip);
    assert_fields(
        &repo.show("shop-logo"),
        json!({"status": "open", "priority": 3}),
    );
}

#[test]
fn replacing_notes_is_announced_and_emptying_them_needs_a_flag() {
    let repo = tracker();
    let id = repo.new_bead(&["x", "--notes", "first"]);
    let warning = repo.bd(&["update", &id, "--notes", "second"]).stderr;
    assert_has(&warning, "replaced the notes");
    assert_has(&warning, "git bd undo");
    assert_has(
        &repo.git(&["log", "-p", "refs/beads/data"]),
        r#"-  "notes": "first""#,
    );
    assert_has(
        &repo.refused(&["update", &id, "--notes", ""]),
        "--allow-empty",
    );
    assert_eq!(
        repo.json(&["update", &id, "--append-notes", "third"])[0]["notes"],
        "second\nthird"
    );
    assert_fields(
        &repo.json(&["update", &id, "--notes", "", "--allow-empty"])[0],
        json!({"notes": null}),
    );
}

#[test]
fn bad_values_are_refused_by_name_with_nothing_written() {
    let repo = shop();
    let (tip, title) = (repo.tip(), format!("create {}", "é".repeat(501)));
    let huge = format!(
        "create x --body-file {}",
        repo.root().write("huge", "x".repeat((4 << 20) + 1))
    );
    let deep = format!("create x --metadata {}{}", "[".repeat(129), "]".repeat(129));
    for (line, cause) in [
        ("create x -p 5", "invalid priority"),
        ("create x -t bgu", "invalid issue type"),
        ("create x --due someday", "as a date"),
        ("create x --id shop-logo", "already exists"),
        ("update shop-logo -s finished", "invalid status"),
        ("update shop-logo", "no change"),
        ("claim shop-logo --lease 30", "as a duration"),
        (&title, "500 characters"),
        (&huge, "4 MiB"),
        (&deep, "128 levels"),
    ] {
        assert_has(&repo.refused(&words(line)), cause);
    }
    assert_eq!(repo.tip(), tip);
}

#[test]
fn labels_are_added_removed_and_counted() {
    let repo = shop();
    repo.bd(&words("label add shop-logo shop-tax web"));
    repo.bd(&words("label remove shop-tax api"));
    assert_eq!(repo.json(&words("label list shop-tax")), json!(["web"]));
    assert_eq!(
        repo.json(&words("label list-all")),
        json!([{"label": "api", "count": 2}, {"label": "web", "count": 5}])
    );
}

#[test]
fn comments_stay_apart_and_in_order_within_one_instant() {
    let repo = shop().with_env("BEADS_NOW", "2027-01-09T00:00:00Z");
    repo.bd(&words("comment shop-logo same"));
    repo.bd(&words("comments add shop-logo same"));
    repo.run(BINARY, &words("comment shop-logo --stdin"), b"two\nlines\n")
        .ok();
    assert_eq!(
        column(&repo.json(&["comments", "shop-logo"]), "text"),
        ["same", "same", "two\nlines"]
    );
}

#[test]
fn settings_take_effect_and_can_be_unset() {
    let repo = tracker();
    repo.bd(&words(
        "config set-many status.custom=review issue_prefix=new actor=carol",
    ));
    let bead = repo.json(&words("create x -s review"));
    assert_fields(&bead, json!({"status": "review", "created_by": "carol"}));
    assert!(bead["id"].as_str().unwrap().starts_with("new-"));
    assert_eq!(repo.git(&["config", "beads.actor"]), "carol");
    repo.bd(&words("config unset status.custom"));
    assert_fields(
        &repo.json(&["config", "list"]),
        json!({"issue_prefix": "new", "status.custom": null}),
    );
    assert_eq!(
        repo.error(&words("config set issue_id_mode dice"))["code"],
        "invalid_input"
    );
}

#[test]
fn tracker_text_cannot_control_a_terminal() {
    let repo = tracker();
    let text = "a\u{1b}[2J\u{7}\u{9b}b";
    repo.import(&[json!({"id": "t-1", "title": text, "notes": text, "labels": [text], "comments": [{"text": text}]})]);
    for line in [
        "show t-1",
        "list",
        "ready",
        "comments t-1",
        "label list-all",
        "export",
        "show t-1 --json",
        "close t-1",
    ] {
        let output = repo.bd(&words(line)).stdout;
        assert!(
            !output.contains(|letter: char| letter.is_control() && letter != '\n'),
            "{line}: {output:?}"
        );
    }
    assert_eq!(repo.show("t-1")["title"], text);
}
