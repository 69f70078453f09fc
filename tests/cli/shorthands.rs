//! bd's smaller writing commands, and the spellings that published guides use.

use serde_json::json;

use crate::support::{assert_fields, assert_has, column, shop, tracker, words};

#[test]
fn each_shorthand_prints_the_one_bead_that_it_changed() {
    let repo = shop();
    for (line, expected) in [
        ("assign shop-logo bob", json!({"assignee": "bob"})),
        ("tag shop-logo art", json!({"labels": ["art"]})),
        ("priority shop-logo P0", json!({"priority": 0})),
        (
            "note shop-tax And pounds.",
            json!({"notes": "Only in euros.\nAnd pounds."}),
        ),
        (
            "link shop-logo shop-tax -t related",
            json!({"issue_id": "shop-logo", "depends_on_id": "shop-tax", "type": "related"}),
        ),
        ("create x --assign carol", json!({"assignee": "carol"})),
    ] {
        assert_fields(&repo.json(&words(line)), expected);
    }
    let id = repo.bd(&words("q Fix the page -p 1 -t bug -l a,b")).stdout;
    assert_fields(
        &repo.show(id.trim_end()),
        json!({"title": "Fix the page", "priority": 1, "issue_type": "bug", "labels": ["a", "b"]}),
    );
    assert!(repo.json(&words("q x")).is_string());
}

#[test]
fn spellings_from_published_guides_work() {
    let repo = shop();
    assert_eq!(
        repo.json(&words("update shop-logo --comment Started"))[0]["id"],
        "shop-logo"
    );
    assert_eq!(
        column(&repo.json(&words("comments shop-logo")), "text"),
        ["Started"]
    );
    assert_eq!(
        repo.json(&words("start shop-logo"))[0]["status"],
        "in_progress"
    );
    assert_eq!(
        repo.json(&words("done shop-logo Drawn"))[0]["close_reason"],
        "Drawn"
    );
    assert_has(
        &repo.bd(&words("show shop-logo")).stdout,
        "\nStatus: closed\n",
    );
}

#[test]
fn edit_saves_what_the_editor_left_and_keeps_text_that_is_refused() {
    let repo = shop();
    let edited = repo
        .with_env("EDITOR", "echo More. >>")
        .json(&words("edit shop-tax --notes"));
    assert_eq!(edited["notes"], "Only in euros.\nMore.");
    let tip = repo.tip();
    assert_has(
        &repo
            .with_env("EDITOR", "true")
            .bd(&words("edit shop-cart"))
            .stdout,
        "No change",
    );
    repo.with_env("EDITOR", "false")
        .refused(&words("edit shop-cart"));
    assert_has(&repo.refused(&words("edit shop-cart")), "no terminal");
    let repo = repo.with_env("TMPDIR", repo.dir("tmp").path.to_str().unwrap());
    assert_has(
        &repo
            .with_env("EDITOR", "echo >")
            .refused(&words("edit shop-cart --title")),
        "your text is kept in",
    );
    assert_eq!(repo.tip(), tip);
}

#[test]
fn a_duplicate_or_superseded_bead_is_closed_and_points_at_the_other() {
    let repo = shop();
    for (line, id, kind, result) in [
        (
            "duplicate shop-logo --of shop-tax",
            "shop-logo",
            "duplicates",
            json!({"duplicate": "shop-logo", "canonical": "shop-tax"}),
        ),
        (
            "supersede shop-sale --with shop-tax",
            "shop-sale",
            "supersedes",
            json!({"superseded": "shop-sale", "replacement": "shop-tax"}),
        ),
    ] {
        assert_fields(&repo.json(&words(line)), result);
        assert_eq!(repo.show(id)["status"], "closed");
        assert_fields(
            &repo.show(id)["dependencies"][0],
            json!({"id": "shop-tax", "dependency_type": kind}),
        );
    }
}

#[test]
fn renaming_keeps_edges_mentions_and_the_old_id() {
    let repo = tracker();
    repo.new_bead(&words("one --id t-1"));
    repo.new_bead(&[
        "two",
        "--id",
        "t-12",
        "--deps",
        "t-1",
        "-d",
        "After t-1, not t-12 or at-1.",
    ]);
    repo.bd(&words("rename t-1 t-first"));
    assert_eq!(
        repo.show("t-12")["description"],
        "After t-first, not t-12 or at-1."
    );
    assert_eq!(repo.json(&words("rename-prefix web-"))["issues_count"], 2);
    assert_fields(
        &repo.show("t-12"),
        json!({"id": "web-12", "description": "After web-first, not web-12 or at-1."}),
    );
    assert_eq!(
        repo.json(&["blocked"])[0]["blocked_by"],
        json!(["web-first"])
    );
    assert_eq!(repo.json(&words("close t-1"))[0]["id"], "web-first");
    assert!(repo.new_bead(&["three"]).starts_with("web-"));
    repo.assert_round_trip();
}

#[test]
fn closing_can_name_or_claim_the_next_bead_and_leaves_the_epic_eligible() {
    let repo = shop();
    assert_eq!(repo.json(&words("epic close-eligible")), json!([]));
    assert_eq!(
        column(
            &repo.json(&words("close shop-cart.2 --suggest-next"))["unblocked"],
            "id"
        ),
        ["shop-cart.3"]
    );
    let claimed = repo.json(&words("close shop-logo --claim-next"));
    assert_fields(
        &claimed["claimed"],
        json!({"id": "shop-cart.3", "status": "in_progress", "assignee": "alice"}),
    );
    assert_eq!(
        column(&repo.json(&words("close shop-cart.3 --suggest-next")), "id"),
        ["shop-cart.3"]
    );
    let progress = json!({"total_children": 3, "closed_children": 3, "eligible_for_close": true});
    assert_fields(
        &repo.json(&words("epic close-eligible --dry-run"))[0],
        progress,
    );
    assert_fields(
        &repo.json(&words("epic close-eligible")),
        json!({"closed": ["shop-cart"], "count": 1}),
    );
}

#[test]
fn values_and_memories_share_one_map_that_gains_no_key() {
    let repo = shop();
    repo.bd(&words("kv set target -1"));
    assert_eq!(repo.bd(&words("kv get target")).stdout, "-1\n");
    assert_eq!(
        repo.json(&words("kv list")),
        json!({"memory.prices": "Prices are whole cents.", "target": "-1"})
    );
    assert_eq!(repo.json(&words("kv clear target"))["deleted"], "true");
    assert_eq!(repo.error(&words("kv get target"))["code"], "not_found");
}

#[test]
fn todos_are_plain_tasks() {
    let repo = tracker();
    repo.new_bead(&words("other -t bug"));
    let id = repo.json(&words("todo add Call Bob"))["id"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_eq!(column(&repo.json(&["todo"]), "title"), ["Call Bob"]);
    repo.bd(&["todo", "done", &id]);
    assert_eq!(
        (
            repo.ids(&words("todo list")),
            repo.ids(&words("todo list --all"))
        ),
        (vec![], vec![id])
    );
}

#[test]
fn custom_types_and_statuses_work_once_they_are_set() {
    let repo = tracker();
    assert_has(
        &repo.refused(&words("create x -t research")),
        "types.custom",
    );
    repo.bd(&words(
        "config set-many types.custom=research status.custom=review,shipped:done",
    ));
    assert_eq!(repo.json(&["types"])["custom_types"], json!(["research"]));
    assert_eq!(
        column(&repo.json(&["statuses"])["custom_statuses"], "category"),
        ["wip", "done"]
    );
    repo.new_bead(&words("x --id t-1 -t research -s review"));
    repo.new_bead(&words("x --id t-2 -s shipped"));
    assert_eq!(
        (repo.ids(&["list"]), repo.ready()),
        (vec!["t-1".to_owned()], vec![])
    );
}

#[test]
fn a_command_of_bds_that_is_missing_names_what_to_use() {
    let repo = tracker();
    for (line, instead) in [
        ("sql x", "git bd query"),
        ("swarm status x", "git bd "),
        ("dolt start", "git bd sync"),
    ] {
        let error = repo.error(&words(line));
        assert_eq!(error["code"], "unsupported");
        assert_has(error["hint"].as_str().unwrap(), instead);
    }
}
