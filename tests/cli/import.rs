//! Importing bd's JSONL: its dialects, its faults, and which record wins.

use serde_json::{Value, json};

use crate::support::{
    BINARY, assert_fields, assert_has, column, fixture, records, shop, tracker, words,
};

const GOOD: &str = r#"{"id":"t-1","title":"good"}"#;

fn version(title: &str, day: u8) -> Value {
    json!({"id": "t-1", "title": title, "updated_at": format!("2027-01-{day:02}T00:00:00Z")})
}

#[test]
fn old_dialects_are_read_with_their_values_kept() {
    let repo = tracker();
    let result = repo.json(&["import", &fixture("dialects.jsonl")]);
    assert_fields(&result, json!({"created": 7, "deleted": 2, "skipped": 0}));
    assert_eq!(repo.ready(), ["old-1", "old-4"]);
    let export = records(&repo.export());
    for expected in [
        json!({"id": "old-1", "priority": 0, "content_hash": "ab12",
            "created_at": "2025-10-01T01:00:00.123456789-07:00"}),
        json!({"id": "old-2", "title": "已完成的任务", "status": "done", "issue_type": "review"}),
        json!({"id": "Old_App-3", "status": "in_progress", "priority": 3, "updated_at": "2025-10-01T08:00:00Z",
            "description": "<<<<<<< quoted, not a conflict\r\n\u{7}"}),
        json!({"id": "old-5", "status": "triage", "dependency_count": null}),
        json!({"id": "old-6", "status": "tombstone", "deleted_by": "bob", "original_type": "task"}),
        json!({"id": "old-7", "status": "tombstone", "delete_reason": "A line of deletions.jsonl"}),
        json!({"id": "old-wisp-8", "ephemeral": true}),
        json!({"id": "old-9", "x_vendor": {"list": [1, 2.5, null]}, "tombstone": "not ours", "label:x": 1,
            "~made": "by hand", "labels": null}),
    ] {
        assert_fields(
            export
                .iter()
                .find(|bead| bead["id"] == expected["id"])
                .unwrap(),
            expected,
        );
    }
    assert_eq!(column(&repo.json(&["comments", "old-5"]), "id"), ["1", "1"]);
    assert_eq!(
        repo.json(&words("list --id old-9"))[0]["dependencies"][0]["thread_id"],
        "th-1"
    );
    repo.assert_round_trip();
}

#[test]
fn oddities_are_warnings_with_line_numbers_and_stop_no_write() {
    let repo = tracker();
    let warnings = repo.bd(&["import", &fixture("dialects.jsonl")]).stderr;
    for warning in [
        "line 3: the status \"done\"",
        "line 3: the type \"review\"",
        "line 4: times without a zone",
        "line 5: the edge type \"blocked-by\"",
        "line 5: an edge points at a bead that is not here",
        "line 6: the status \"triage\"",
    ] {
        assert_has(&warnings, warning);
    }
    repo.bd(&words("update old-5 -p 1"));
    repo.new_bead(&words("x -t review -s triage --deps Old_App-3"));
}

#[test]
fn an_import_is_one_commit_a_store_and_a_repeat_makes_none() {
    let repo = tracker();
    let file = fixture("dialects.jsonl");
    repo.bd(&["import", &file, "--dry-run"]);
    assert_eq!(repo.export(), "");
    for _ in 0..2 {
        repo.bd(&["import", &file]);
        assert_eq!(repo.commits(), 2);
        assert_eq!(
            repo.dir(".git/beads-private.git")
                .git(&["rev-list", "--count", "--all"]),
            "1"
        );
    }
}

#[test]
fn files_are_read_as_editors_and_other_commands_save_them() {
    let text = std::fs::read_to_string(fixture("shop.jsonl")).unwrap();
    let utf16 = format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n\r\n")).into_bytes();
    let array = format!("{:#}", json!(records(&text))).into_bytes();
    let expected = shop().export();
    for bytes in [utf16, windows, array, text.trim_end().into()] {
        let repo = tracker();
        repo.run(BINARY, &["import", "-"], &bytes).ok();
        assert_eq!(repo.export(), expected);
    }
}

#[test]
fn a_broken_line_stops_the_import_with_its_number_and_nothing_written() {
    let repo = tracker();
    let deep = format!(
        r#"{{"id":"t-2","title":"x","x":{}{}}}"#,
        "[".repeat(128),
        "]".repeat(128)
    );
    for (broken, cause) in [
        (&br#"{"id":"t-2","title":"cut of"#[..], "invalid JSON"),
        (b"prose", "not a JSON object"),
        (b"\xff\xff", "not UTF-8"),
        (br#"{"title":"x"}"#, "no id"),
        (br#"{"id":"t-2"}"#, "no title"),
        (br#"{"id":"--all","title":"x"}"#, "cannot be an id"),
        (br#"{"id":"t-2","title":"x","priority":"high"}"#, "priority"),
        (
            br#"{"id":"t-2","title":"x","created_at":"01/02/2026"}"#,
            "created_at",
        ),
        (
            br#"{"id":"t-2","title":"x","dependencies":[{}]}"#,
            "depends_on_id",
        ),
        (deep.as_bytes(), "128 levels"),
    ] {
        let error = repo
            .run(
                BINARY,
                &["import", "-"],
                &[GOOD.as_bytes(), b"\n\n", broken].concat(),
            )
            .failed()
            .stderr;
        assert_has(&error, "line 3");
        assert_has(&error, cause);
    }
    assert_eq!((repo.commits(), repo.export().as_str()), (1, ""));
}

#[test]
fn conflict_markers_are_named_and_skipping_them_keeps_the_newer_side() {
    for (ours, theirs) in [
        (version("new", 2), version("old", 1)),
        (version("old", 1), version("new", 2)),
    ] {
        let repo = tracker();
        let file = repo.write(
            "in.jsonl",
            format!("<<<<<<< HEAD\n{ours}\n=======\n{theirs}\n>>>>>>> other\n"),
        );
        assert_has(
            &repo.refused(&["import", &file]),
            "line 1: this is a git merge conflict marker",
        );
        assert_eq!(
            repo.json(&["import", &file, "--skip-invalid"])["invalid_lines"],
            json!([1, 3, 5])
        );
        assert_eq!(repo.show("t-1")["title"], "new");
    }
}

#[test]
fn importing_nothing_from_a_file_that_is_not_empty_is_an_error() {
    let repo = tracker();
    let file = repo.write("in.jsonl", "{\"name\":\"not a bead\"}\n");
    assert_has(
        &repo.refused(&["import", &file, "--skip-invalid"]),
        "holds no bead",
    );
    assert_has(&repo.import(&[]).stderr, "is empty");
    assert_has(
        &repo.refused(&["import", "nosuch.jsonl"]),
        "cannot read nosuch.jsonl",
    );
}

#[test]
fn an_older_record_never_overwrites_newer_state() {
    let repo = tracker();
    repo.import(&[version("first", 1)]);
    assert_eq!(repo.import(&[version("second", 2)]).json()["updated"], 1);
    repo.bd(&["close", "t-1"]);
    let undated = json!({"id": "t-1", "title": "undated"});
    for stale in [version("first", 1), undated] {
        assert_fields(
            &repo.import(&[stale]).json(),
            json!({"updated": 0, "stale_skipped_ids": ["t-1"]}),
        );
    }
    assert_fields(
        &repo.show("t-1"),
        json!({"title": "second", "status": "closed"}),
    );
    // This one is newer than the title, and older than the closing.
    assert_eq!(
        repo.import(&[version("third", 3)]).json()["stale_skipped_ids"],
        json!(["t-1"])
    );
    assert_fields(
        &repo.show("t-1"),
        json!({"title": "third", "status": "closed"}),
    );
}

#[test]
fn an_old_export_revives_no_bead_edge_or_label() {
    let repo = shop();
    repo.bd(&words("export --all -o old.jsonl"));
    for line in [
        "delete shop-logo -f",
        "dep remove shop-cart.3 shop-cart.2",
        "label remove shop-tax api",
    ] {
        repo.bd(&words(line));
    }
    let now = repo.export();
    repo.bd(&["import", "old.jsonl"]);
    repo.bd(&["import", &fixture("shop.jsonl")]);
    assert_eq!(repo.export(), now);
}

#[test]
fn a_tombstone_deletes_and_not_even_a_newer_record_revives() {
    let repo = tracker();
    let tombstone = |day: &str| json!({"id": "t-1", "title": "(deleted)", "status": "tombstone", "deleted_at": day});
    repo.import(&[version("kept", 2)]);
    assert_eq!(
        repo.import(&[tombstone("2027-01-01T00:00:00Z")]).json()["deleted"],
        0
    );
    assert_eq!(
        repo.import(&[tombstone("2027-01-03T00:00:00Z")]).json()["deleted"],
        1
    );
    assert_has(
        &repo.import(&[version("kept", 4)]).stderr,
        "deleted here and stays so",
    );
    assert!(repo.ready().is_empty());
    assert_eq!(repo.json(&["undelete", "t-1"])[0]["title"], "kept");
}

#[test]
fn an_edge_to_a_missing_bead_holds_once_that_bead_arrives() {
    let repo = tracker();
    repo.import(&[json!({"id": "t-0", "title": "waits", "dependencies": ["t-1", "t-2"]})]);
    assert_eq!(repo.ready(), ["t-0"]);
    repo.import(&[version("imported", 1)]);
    repo.new_bead(&words("created --id t-2"));
    assert_eq!(
        repo.json(&["blocked"])[0]["blocked_by"],
        json!(["t-1", "t-2"])
    );
}

#[test]
fn a_different_bead_with_a_taken_id_is_kept_under_another() {
    let (ours, theirs) = (tracker(), tracker());
    ours.new_bead(&words("ours --id t-1"));
    theirs.new_bead(&words("theirs --id t-1"));
    theirs.new_bead(&words("waiter --id t-2 --deps t-1"));
    assert_has(
        &ours.import(&records(&theirs.export())).stderr,
        "a different bead has the id t-1",
    );
    assert_eq!(ours.show("t-1")["title"], "ours");
    assert_eq!(
        column(&ours.show("t-2")["dependencies"], "title"),
        ["theirs"]
    );
}

/// Large enough that parsing, indexing and packing are each shared between threads.
#[test]
fn a_large_file_keeps_its_order_its_edges_and_its_line_numbers() {
    let repo = tracker();
    let line = |number: usize| match number {
        700 => "{broken\n".to_owned(),
        _ => {
            let edges = json!([{"depends_on_id": format!("t-{}", number + 1)}]);
            let text = format!("text {number} ").repeat(60);
            format!(
                "{}\n",
                json!({"id": format!("t-{number}"), "title": "t", "notes": text, "dependencies": edges})
            )
        }
    };
    let file = repo.write("in.jsonl", (1..=1200).map(line).collect::<String>());
    assert_has(&repo.refused(&["import", &file]), "line 700");

    let result = repo.json(&["import", &file, "--skip-invalid"]);
    let ids: Vec<String> = (1..=1200)
        .filter(|number| *number != 700)
        .map(|number| format!("t-{number}"))
        .collect();
    assert_fields(
        &result,
        json!({"created": 1199, "invalid_lines": [700], "ids": ids}),
    );
    repo.fsck();
    let state = || (repo.ready(), repo.export());
    let imported = state();
    assert_eq!(imported.0, ["t-1200", "t-699"]);
    std::fs::remove_dir_all(repo.path.join(".git/beads")).unwrap();
    assert!(state() == imported, "a rebuilt cache differs");
}
