//! `admin compact`, `gc`, `prune` and `restore`.

use serde_json::json;

use crate::clones::{exchange, pair};
use crate::support::{Dir, assert_fields, assert_has, column, tracker, words};

const DAY: i64 = 24 * 60;

fn long_text() -> String {
    format!("The gist.\n\n{}", "And more detail. ".repeat(30).trim())
}

/// `t-old` has a long text, an edge and a comment, and closed 100 days ago. `t-new` has just
/// closed.
fn aged(repo: Dir) -> Dir {
    repo.bd(&words("create open --id t-open"));
    repo.bd(&[
        "create",
        "old",
        "--id",
        "t-old",
        "-d",
        &long_text(),
        "--design",
        "A table",
        "-l",
        "db",
    ]);
    repo.bd(&words("dep add t-old t-open --type related"));
    repo.bd(&words("comment t-old remark"));
    repo.bd(&words("close t-old --reason Shipped"));
    repo.advance_minutes(100 * DAY);
    repo.bd(&["create", "new", "--id", "t-new", "-d", &long_text()]);
    repo.bd(&words("close t-new"));
    repo
}

#[track_caller]
fn assert_whole(repo: &Dir) {
    let bead = repo.show("t-old");
    assert_fields(
        &bead,
        json!({"title": "old", "description": long_text(), "design": "A table", "labels": ["db"]}),
    );
    assert_eq!(column(&bead["comments"], "text"), ["remark"]);
    assert_eq!(column(&bead["dependencies"], "id"), ["t-open"]);
}

#[test]
fn compaction_leaves_an_extract_and_restore_brings_the_text_back() {
    let repo = aged(tracker());
    assert_eq!(
        column(&repo.json(&words("admin compact"))["candidates"], "id"),
        ["t-old"]
    );
    assert_whole(&repo);
    assert_eq!(
        repo.json(&words("admin compact --apply"))["ids"],
        json!(["t-old"])
    );
    assert_fields(
        &repo.show("t-old"),
        json!({"description": "The gist.", "design": null, "compaction_level": 1}),
    );
    assert_eq!(repo.json(&words("admin compact"))["candidates"], json!([]));
    repo.assert_round_trip();
    repo.bd(&words("note t-old later"));
    repo.bd(&words("restore t-old"));
    assert_whole(&repo);
    assert_fields(
        &repo.show("t-old"),
        json!({"notes": "later", "compacted_at": null}),
    );
    assert_has(
        &repo.refused(&words("restore t-old")),
        "neither compacted nor pruned",
    );
}

#[test]
fn a_summary_is_given_or_made_by_the_configured_command() {
    let repo = aged(tracker());
    repo.write("long", long_text().repeat(2));
    repo.write("short", "In short\n");
    assert_has(
        &repo.refused(&words("admin compact --apply --id t-new --summary long")),
        "shorter",
    );
    repo.bd(&words("admin compact --apply --id t-new --summary short"));
    assert_eq!(repo.show("t-new")["description"], "In short");
    for line in [
        "admin compact --id t-open",
        "admin compact --apply --id t-new",
    ] {
        assert_has(
            &repo.refused(&words(line)),
            "is not closed, or is compacted already",
        );
    }
    repo.git(&["config", "beads.summarizer", "echo no credit >&2; false"]);
    assert_has(&repo.refused(&words("admin compact --apply")), "no credit");
    repo.git(&["config", "beads.summarizer", "grep table | tr a-z A-Z"]);
    repo.bd(&words("admin compact --apply"));
    assert_eq!(repo.show("t-old")["description"], "A TABLE");
}

#[test]
fn after_a_squash_the_text_comes_from_a_backup() {
    let repo = aged(tracker());
    repo.bd(&words("backup saved"));
    repo.bd(&words("admin compact --apply"));
    repo.bd(&words("note t-old later"));
    repo.bd(&words("compact --days 0 --force"));
    assert_has(
        &repo.refused(&words("restore t-old")),
        "no longer holds the text",
    );
    let taken = repo.json(&words("backup restore saved"));
    assert_eq!(taken["restored"], 0);
    repo.bd(&[
        "restore",
        "t-old",
        "--from",
        taken["commit"].as_str().unwrap(),
    ]);
    assert_whole(&repo);
    assert_eq!(repo.show("t-old")["notes"], "later");
}

#[test]
fn gc_previews_then_leaves_a_marker_that_no_old_import_revives() {
    let repo = aged(tracker());
    repo.write("old.jsonl", repo.export());
    let tip = repo.tip();
    assert_has(&repo.bd(&["gc"]).stdout, "Would remove 1 closed bead");
    assert_eq!(repo.tip(), tip);
    assert_eq!(repo.json(&words("gc --force"))["ids"], json!(["t-old"]));
    repo.bd(&words("import old.jsonl"));
    assert_has(&repo.refused(&words("show t-old")), "git bd restore t-old");
    let stored_text = || {
        repo.try_git(&words("grep -e remark -e table -e Shipped refs/beads/data"))
            .stdout
    };
    assert_ne!(stored_text(), "", "only a squash drops text");
    repo.assert_round_trip();
    repo.bd(&words("compact --days 0 --force"));
    repo.bd(&words("import old.jsonl"));
    assert_eq!(stored_text(), "");
    assert_has(&repo.refused(&words("create x --id t-old")), "t-old");
    repo.assert_round_trip();
    repo.bd(&["doctor"]);
    repo.fsck();
}

#[test]
fn restore_undelete_and_undo_each_reverse_a_prune() {
    let repo = aged(tracker());
    for line in ["restore t-old", "undelete t-old", "undo"] {
        assert_eq!(
            repo.json(&words("prune --older-than 90d --force"))["pruned_count"],
            1
        );
        repo.bd(&words(line));
        assert_whole(&repo);
        assert_fields(
            &repo.show("t-old"),
            json!({"status": "closed", "close_reason": "Shipped"}),
        );
    }
}

#[test]
fn pruning_spares_what_unfinished_beads_need() {
    let repo = tracker();
    for line in [
        "create x --id t-blocker",
        "create x --id t-live --deps t-blocker",
        "create x --parent t-live",
        "create x --id t-awaited",
        "gate create --blocks t-live -t bead --await-id t-awaited",
        "create x --id t-free",
        "create x --id t-after --deps t-free",
        "close t-blocker t-live.1 t-awaited t-free t-after --force",
    ] {
        repo.bd(&words(line));
    }
    assert_has(&repo.refused(&words("prune --force")), "--pattern");
    assert_eq!(
        repo.json(&words("prune --pattern t-f*"))["ids"],
        json!(["t-free"])
    );
    assert_eq!(
        repo.json(&words("prune --pattern * --force"))["ids"],
        json!(["t-free", "t-after"])
    );
}

#[test]
fn a_bead_that_another_clone_reopened_survives_whoever_merges() {
    for pruner_merges in [true, false] {
        let (a, b, _) = pair();
        let a = aged(a);
        exchange(&a, &b);
        b.bd(&words("reopen t-old"));
        assert_eq!(
            a.json(&words("prune --pattern * --force"))["pruned_count"],
            2
        );
        if pruner_merges {
            exchange(&b, &a);
        } else {
            exchange(&a, &b);
        }
        for clone in [&a, &b] {
            assert_whole(clone);
            assert_eq!(clone.all_titles(), ["old", "open", "shared"]);
        }
        b.bd(&words("restore t-new"));
        exchange(&b, &a);
        assert_eq!(a.show("t-new")["description"], long_text());
    }
}

#[test]
fn a_bead_that_outlives_its_pruning_keeps_what_only_the_pruner_had_seen() {
    for pruner_merges in [true, false] {
        let (a, b, _) = pair();
        let a = aged(a);
        exchange(&a, &b);
        a.bd(&words("label add t-old late"));
        a.bd(&words("comment t-old afterthought"));
        a.bd(&words("prune --pattern t-old --force"));
        b.bd(&words("reopen t-old"));
        if pruner_merges {
            exchange(&b, &a);
        } else {
            exchange(&a, &b);
        }
        for clone in [&a, &b] {
            let bead = clone.show("t-old");
            assert_eq!(bead["status"], "open");
            assert_has(&bead["labels"].to_string(), "late");
            assert_has(&bead["comments"].to_string(), "afterthought");
            assert_eq!(clone.json(&["conflicts"]), serde_json::json!([]));
        }
    }
}

#[test]
fn a_change_from_before_a_pruning_is_not_undone_on_the_marker() {
    let repo = aged(tracker());
    repo.bd(&words("priority t-old 0"));
    repo.bd(&words("prune --pattern t-old --force"));
    assert_has(
        &repo.refused(&["undo", "HEAD~1"]),
        "all of t-old, by pruning it",
    );
    repo.bd(&["undo"]);
    assert_eq!(repo.show("t-old")["priority"], 0);
}

#[test]
fn an_exported_marker_is_imported_as_one() {
    let repo = aged(tracker());
    repo.bd(&words("prune --pattern t-old --force"));
    let copy = repo.tracker("copy");
    copy.bd(&[
        "import",
        &copy.write("all.jsonl", repo.bd(&words("export --all")).stdout),
    ]);
    assert_has(&copy.refused(&words("show t-old")), "it was pruned");
}

#[test]
fn the_backup_before_a_prune_is_kept_for_thirty_days() {
    let repo = aged(tracker());
    let prune = |id: &str| {
        repo.json(&["prune", "--pattern", id, "--force"])["backup"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let first = prune("t-old");
    repo.advance_minutes(29 * DAY);
    let second = prune("t-new");
    let copy = repo.repo("copy");
    copy.bd(&["backup", "restore", &first]);
    assert_whole(&copy);
    repo.advance_minutes(2 * DAY);
    repo.bd(&words("close t-open"));
    prune("t-open");
    assert!(!repo.has_file(&first) && repo.has_file(&second));
}

#[test]
fn a_failure_path_added_elsewhere_knows_how_a_pruned_bead_ended() {
    for squashes in [false, true] {
        let (a, b, id) = pair();
        a.bd(&["close", &id]);
        exchange(&a, &b);
        a.advance_minutes(DAY);
        a.bd(&words("prune --pattern * --force"));
        if squashes {
            a.bd(&words("compact --days 0 --force"));
        }
        b.new_bead(&[
            "rollback",
            "--id",
            "t-undo",
            "--deps",
            &format!("conditional-blocks:{id}"),
        ]);
        b.new_bead(&["next", "--id", "t-next", "--deps", &id]);
        exchange(&a, &b);
        assert_eq!([a.ready(), b.ready()], [["t-next"], ["t-next"]]);
    }
}

#[test]
fn a_prune_covers_only_the_close_that_it_saw() {
    let (a, b, id) = pair();
    a.bd(&["close", &id]);
    exchange(&a, &b);
    b.bd(&["reopen", &id]);
    b.bd(&["close", &id, "--reason", "again"]);
    a.bd(&words("prune --pattern * --force"));
    exchange(&a, &b);
    a.bd(&words("compact --days 0 --force"));
    assert_eq!(a.show(&id)["close_reason"], "again");
    a.assert_round_trip();
}

#[test]
fn two_clones_that_prune_one_bead_agree() {
    let (a, b, id) = pair();
    a.bd(&["close", &id]);
    exchange(&a, &b);
    for clone in [&a, &b] {
        clone.bd(&words("prune --pattern * --force"));
    }
    exchange(&a, &b);
    assert_eq!(
        (a.all_titles(), a.json(&["conflicts"])),
        (vec![], json!([]))
    );
    assert_has(
        &a.bd(&words("compact --days 0")).stdout,
        "dropping the text of 1 pruned bead",
    );
}
