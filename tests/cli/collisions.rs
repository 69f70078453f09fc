//! Two clones that disagree: over a value, over an id, or in a file that stock git merges.

use serde_json::{Value, json};

use crate::clones::{exchange, field_of_each, pair};
use crate::support::{Dir, assert_fields, assert_has, records, sorted, tracker, words};

/// Both clones have seen that bob's later title beat alice's.
fn clashing_titles() -> (Dir, Dir, String) {
    let (a, b, id) = pair();
    a.bd(&["update", &id, "--title", "earlier"]);
    b.bd(&["update", &id, "--title", "later"]);
    a.bd(&["sync"]);
    assert_has(&b.bd(&["sync"]).stdout, "1 conflict");
    a.bd(&["sync"]);
    (a, b, id)
}

#[test]
fn a_conflict_over_a_status_is_given_in_words() {
    let (a, b, id) = pair();
    a.bd(&["update", &id, "--status", "blocked"]);
    b.bd(&["close", &id, "--reason", "All done"]);
    exchange(&a, &b);
    let text = a.bd(&["conflicts"]).stdout;
    for part in ["closed (", "close reason: All done", "blocked"] {
        assert_has(&text, part);
    }
    assert!(!text.contains('{'), "{text}");
}

#[test]
fn keeping_a_value_closes_its_conflict_in_every_clone() {
    let (a, b, id) = clashing_titles();
    let open = a.json(&["conflicts"]);
    assert_eq!(open, b.json(&["conflicts"]));
    assert_eq!(
        ["issue_id", "field", "kept", "lost"].map(|key| &open[0][key]),
        [&id, "title", "later", "earlier"]
    );
    a.bd(&["conflicts", "resolve", open[0]["id"].as_str().unwrap()]);
    exchange(&a, &b);
    assert_eq!(
        (b.json(&["conflicts"]), b.all_titles()),
        (json!([]), vec!["later".to_owned()])
    );
    assert_has(
        &b.refused(&["conflicts", "resolve", &id]),
        "no open conflict",
    );
}

#[test]
fn swapping_restores_the_value_that_lost_in_every_clone() {
    let (a, b, id) = clashing_titles();
    a.bd(&["conflicts", "resolve", &id, "--swap"]);
    b.bd(&["update", &id, "-p", "0"]);
    exchange(&a, &b);
    assert_eq!(
        (b.json(&["conflicts"]), b.all_titles()),
        (json!([]), vec!["earlier".to_owned()])
    );
}

#[test]
fn a_close_beats_a_later_status_and_a_swap_makes_the_bead_live_again() {
    let (a, b, id) = pair();
    a.bd(&["close", &id, "--reason", "done"]);
    b.bd(&["update", &id, "--status", "blocked"]);
    exchange(&a, &b);
    assert_eq!(b.show(&id)["status"], "closed");
    b.bd(&["conflicts", "resolve", "--all", "--swap"]);
    assert_fields(
        &b.show(&id),
        json!({"status": "blocked", "close_reason": null}),
    );
}

/// Each clone has made `PARENT.1`, with a comment, a blocker and a child that bear its title.
fn namesakes() -> (Dir, Dir, String) {
    let (a, b, parent) = pair();
    for (clone, name) in [(&a, "left"), (&b, "right")] {
        let child = clone.new_bead(&[name, "--parent", &parent]);
        assert_eq!(child, format!("{parent}.1"));
        clone.bd(&["comment", &child, name]);
        clone.new_bead(&[&format!("after {name}"), "--deps", &child]);
        clone.new_bead(&[&format!("under {name}"), "--parent", &child]);
    }
    (a, b, parent)
}

#[test]
fn two_children_with_one_id_both_survive_with_their_own_edges_and_comments() {
    let (a, b, parent) = namesakes();
    exchange(&a, &b);
    assert_eq!(a.show(&format!("{parent}.1"))["title"], "left");
    for clone in [&a, &b] {
        let children = field_of_each(&clone.show(&parent)["dependents"], "id");
        let names = children.iter().map(|id| {
            let child = clone.show(id);
            let name = child["title"].as_str().unwrap().to_owned();
            assert_eq!(field_of_each(&child["comments"], "text"), [name.as_str()]);
            assert_eq!(
                field_of_each(&child["dependents"], "title"),
                [format!("after {name}"), format!("under {name}")]
            );
            assert_eq!(
                clone.show(&format!("{id}.1"))["title"],
                format!("under {name}")
            );
            name
        });
        assert_eq!(sorted(names), ["left", "right"]);
    }
}

#[test]
fn neither_a_swap_nor_an_undo_gives_two_beads_one_id() {
    let (a, b, id) = pair();
    a.bd(&["rename", &id, "t-first"]);
    b.advance_minutes(1);
    b.bd(&["rename", &id, "t-second"]);
    a.bd(&["sync"]);
    let other = a.teammate("carol");
    other.bd(&words("rename t-first t-third"));
    let rename = other.tip();
    b.bd(&words("create x --id t-first"));
    b.bd(&["sync"]);
    let before = b.export();
    let lost = b.json(&["conflicts"]).to_string();
    assert_has(&lost, "t-first");
    assert_has(
        &b.refused(&words("conflicts resolve t-second --swap")),
        "another bead has that id",
    );
    assert_eq!(b.export(), before);

    other.import(&[json!({"id": "t-new", "title": "y", "key": "0123456789abcdefghjk"})]);
    other.edit_stored("*0123456789abcdefghjk/bead.json", |bead| {
        bead["id"] = "t-first".into()
    });
    assert_has(
        &other.refused(&["undo", &rename]),
        "another bead has that id",
    );
}

const FETCH_INTO_THE_REF: &str = "fetch -q origin refs/beads/data:refs/beads/data";

#[test]
fn a_private_bead_gives_up_an_id_that_plain_git_brings() {
    for first in ["list --all", "--readonly list", "create other", "doctor"] {
        let (a, b, _) = pair();
        let id = "t-same".to_owned();
        a.bd(&["create", "theirs", "--id", &id]);
        a.bd(&["sync"]);
        b.bd(&["create", "mine", "--id", &id, "--ephemeral"]);
        b.bd(&["create", "my child", "--parent", &id, "--ephemeral"]);
        b.git(&words(FETCH_INTO_THE_REF));
        let said = b.bd(&words(first)).stderr + &b.bd(&["list"]).stderr;
        assert_has(&said, &format!("{id} (mine) is now "));
        assert_eq!(b.show(&id)["title"], "theirs");

        let all = records(&b.export());
        let id_of = |title: &str| {
            let bead = all.iter().find(|bead| bead["title"] == title).unwrap();
            bead["id"].as_str().unwrap()
        };
        assert_eq!(id_of("my child"), format!("{}.1", id_of("mine")));
        assert_has(&b.refused(&["close", &id]), "another clone's bead");
        b.bd(&["update", id_of("mine"), "--persistent"]);
        exchange(&a, &b);
        assert_eq!(a.show(id_of("mine"))["title"], "mine");
        b.bd(&["doctor"]);
    }
}

#[test]
fn a_private_bead_gives_up_an_id_that_plain_git_brings_to_a_hidden_copy() {
    let (a, b, id) = pair();
    a.bd(&["update", &id, "--ephemeral"]);
    a.bd(&words("create mine --id t-w --ephemeral"));
    let key = a.show(&id)["key"].as_str().unwrap().to_owned();
    b.bd(&["rename", &id, "t-w"]);
    a.bd(&["sync"]);
    b.bd(&["sync"]);
    a.git(&words(FETCH_INTO_THE_REF));
    assert_has(&a.bd(&["list"]).stderr, "t-w (mine) is now ");
    a.bd(&["update", &key, "--persistent"]);
    exchange(&a, &b);
    assert_eq!(b.show("t-w")["key"], key);
    assert_eq!(a.diagnosis("cache")["status"], "ok");
}

#[test]
fn doctor_leaves_an_id_to_the_oldest_of_its_beads() {
    let repo = tracker();
    repo.bd(&words("create older --id t-same"));
    repo.import(&[json!({"id": "t-new", "title": "newer", "key": "0123456789abcdefghjk"})]);
    repo.edit_stored("*0123456789abcdefghjk/bead.json", |bead| {
        bead["id"] = "t-same".into()
    });
    assert_has(
        &repo.diagnosis("ids").to_string(),
        "several beads have the id t-same",
    );
    repo.bd(&words("doctor --fix"));
    assert_eq!(repo.show("t-same")["title"], "older");
    assert_eq!(sorted(repo.all_titles()), ["newer", "older"]);
    assert_eq!(repo.diagnosis("ids")["status"], "ok");
}

#[test]
fn an_export_does_not_point_an_edge_at_another_bead_with_its_targets_id() {
    let (a, b, _) = pair();
    a.bd(&words("create secret --id t-x --ephemeral"));
    a.bd(&words("create child --parent t-x"));
    a.bd(&words("update t-x.1 --persistent"));
    exchange(&a, &b);
    b.bd(&words("create unrelated --id t-x"));
    let copy = tracker();
    copy.import(&records(&b.export()));
    assert_eq!(copy.json(&words("children t-x")), json!([]));
}

#[test]
fn a_write_to_an_id_that_changed_hands_is_refused_once() {
    let (a, b, parent) = namesakes();
    let id = format!("{parent}.1");
    a.git(&["push"]);
    b.git(&["push"]);
    assert_has(
        &b.bd(&["list"]).stderr,
        &format!("{id} (right) is now {parent}."),
    );
    let refusal = b.refused(&["comment", &id, "meant for mine"]);
    assert_has(&refusal, "(left)");
    assert_has(&refusal, "(right)");
    b.bd(&["comment", &id, "meant for theirs"]);
    assert_eq!(
        field_of_each(&b.show(&id)["comments"], "text"),
        ["left", "meant for theirs"]
    );
}

#[test]
fn a_claim_that_discovers_the_clash_takes_neither_bead() {
    let (a, b, parent) = namesakes();
    a.bd(&["sync"]);
    assert_has(
        &b.refused(&["claim", &format!("{parent}.1.1")]),
        "another clone's bead",
    );
    assert_eq!(b.json(&["list", "--status", "in_progress"]), json!([]));
}

/// Commits a base and two branches' versions of the export, merges them, and returns its lines and
/// git's remarks.
fn merged_export(versions: [Vec<Value>; 3]) -> (Vec<Value>, String) {
    let (repo, file) = (tracker(), ".beads/issues.jsonl");
    let branches: [&[&str]; 3] = [&["base"], &["theirs"], &["ours", "base"]];
    for (lines, branch) in versions.iter().zip(branches) {
        repo.git(&[&["switch", "-qc"], branch].concat());
        repo.write(
            file,
            lines
                .iter()
                .map(|line| format!("{line}\n"))
                .collect::<String>(),
        );
        repo.git(&["add", file]);
        repo.git(&["commit", "-qm", branch[0]]);
    }
    let remarks = repo.try_git(&["merge", "--no-edit", "theirs"]).ok().stderr;
    (records(&repo.read(file)), remarks)
}

/// A line in bd's dialect, last changed on that day.
fn line(id: &str, day: u32, fields: Value) -> Value {
    let mut line =
        json!({"id": id, "title": id, "status": "open", "priority": 2, "issue_type": "task"});
    line["created_at"] = json!("2026-01-01T00:00:00Z");
    line["updated_at"] = json!(format!("2026-01-0{day}T00:00:00Z"));
    line.as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    line
}

#[test]
fn git_merges_a_committed_export_field_by_field() {
    let plain = |id| line(id, 1, json!({}));
    let edge = |to| json!([{"issue_id": "t-a", "depends_on_id": to, "type": "blocks"}]);
    let comment =
        |text| json!([{"author": "alice", "text": text, "created_at": "2026-01-02T00:00:00Z"}]);
    let base = json!({"labels": ["gone", "old"], "dependencies": edge("t-gone")});
    let theirs = json!({"title": "new", "labels": ["old", "x"], "dependencies": edge("t-b"), "comments": comment("1")});
    let ours = json!({"priority": 0, "labels": ["gone", "old", "y"], "dependencies": edge("t-gone"), "comments": comment("2")});
    let (lines, remarks) = merged_export([
        vec![line("t-a", 1, base), plain("t-gone")],
        vec![line("t-a", 2, theirs), plain("t-b")],
        vec![line("t-a", 3, ours), plain("t-c"), plain("t-gone")],
    ]);
    assert_eq!(remarks, "");
    assert_eq!(lines[1..], [plain("t-b"), plain("t-c")]);
    let bead = &lines[0];
    assert_fields(
        bead,
        json!({"title": "new", "priority": 0, "key": null, "labels": ["old", "x", "y"]}),
    );
    assert_eq!(
        field_of_each(&bead["dependencies"], "depends_on_id"),
        ["t-b"]
    );
    assert_eq!(field_of_each(&bead["comments"], "text"), ["1", "2"]);
}

#[test]
fn the_driver_takes_the_later_value_and_prints_the_other() {
    let version = |day, title| vec![line("t-a", day, json!({"title": title}))];
    let (lines, remarks) = merged_export([
        version(1, "base"),
        version(3, "later"),
        version(2, "sooner"),
    ]);
    assert_eq!(lines[0]["title"], "later");
    assert_has(&remarks, "sooner");
}

#[test]
fn git_merges_the_trackers_own_history() {
    let (a, b, id) = pair();
    a.bd(&["update", &id, "--title", "renamed", "--add-label", "left"]);
    a.bd(&["sync"]);
    b.bd(&["update", &id, "-p", "0", "--add-label", "right"]);
    b.git(&["fetch"]);
    b.git(&[
        "worktree",
        "add",
        "-q",
        "--detach",
        "../raw",
        "refs/beads/data",
    ]);
    let raw = b.root().dir("raw");
    raw.git(&[
        "-c",
        "core.hooksPath=none",
        "merge",
        "--no-edit",
        "refs/beads/remotes/origin/data",
    ]);
    raw.git(&["update-ref", "refs/beads/data", "HEAD"]);
    assert_fields(
        &b.show(&id),
        json!({"title": "renamed", "priority": 0, "labels": ["left", "old", "right"]}),
    );
}

#[test]
fn the_driver_leaves_our_file_alone_when_a_side_is_damaged() {
    let repo = tracker();
    let ours = format!("{}\n", line("t-a", 1, json!({})));
    for (name, text) in [("base", ""), ("ours", &ours), ("theirs", "{\"id\": \n")] {
        repo.write(name, text);
    }
    assert_has(
        &repo.refused(&["merge-driver", "base", "ours", "theirs"]),
        "their side",
    );
    assert_eq!(repo.read("ours"), ours);
}

#[test]
fn a_bead_that_two_clones_move_has_one_parent_and_a_conflict() {
    let (a, b, id) = pair();
    for epic in ["t-left", "t-right"] {
        a.new_bead(&[epic, "--id", epic, "-t", "epic"]);
    }
    exchange(&a, &b);
    a.bd(&["update", &id, "--parent", "t-left"]);
    b.bd(&["update", &id, "--parent", "t-right"]);
    exchange(&a, &b);
    for clone in [&a, &b] {
        assert_eq!(clone.ids(&["dep", "list", &id]), ["t-right"]);
        assert_eq!(clone.json(&["conflicts"]).as_array().unwrap().len(), 1);
    }
    a.bd(&["conflicts", "resolve", "--all", "--swap"]);
    exchange(&a, &b);
    assert_eq!(b.ids(&["dep", "list", &id]), ["t-left"]);
}
