//! The commands and flags that are here because bd's scripts and clients use them.

use serde_json::{Value, json};

use crate::bd_link::Installation;
use crate::clones::{exchange, pair};
use crate::support::{Dir, assert_fields, assert_has, column, shop, tracker, words};

fn make(repo: &Dir, lines: &[&str]) {
    for line in lines {
        repo.bd(&words(line));
    }
}

#[test]
fn a_short_alias_takes_its_value_before_or_after_the_positional_arguments() {
    let repo = tracker();
    for line in [
        "Title -m Text",
        "-m Text Title",
        "Title -mText",
        "-qm Text Title",
    ] {
        let id = repo.json(&words(&format!("create {line}")))["id"]
            .as_str()
            .unwrap()
            .to_owned();
        assert_fields(
            &repo.show(&id),
            json!({"title": "Title", "description": "Text"}),
        );
        repo.bd(&words(&format!("update {id} -m Other")));
        repo.bd(&words(&format!("close {id} -m why")));
        assert_fields(
            &repo.show(&id),
            json!({"description": "Other", "close_reason": "why"}),
        );
    }
    assert_eq!(
        repo.root()
            .bd(&words("-qC app count --status closed"))
            .stdout
            .trim(),
        "4"
    );
}

#[test]
fn run_as_bd_it_gives_the_release_that_it_matches_beside_its_own() {
    let (program, own) = (Installation::new(), env!("CARGO_PKG_VERSION"));
    let repo = program.as_bd(&tracker());
    let text = repo.run("bd", &["version"], b"").ok().stdout;
    assert_eq!(text, format!("bd version 1.0.5 (git-bd {own})\n"));
    let json = repo.run("bd", &["version", "--json"], b"").ok().json();
    assert_fields(&json, json!({"version": "1.0.5", "git_bd_version": own}));
    assert_eq!(repo.json(&["version"])["version"], own);
}

#[test]
fn clients_are_told_that_there_is_no_server_and_what_needs_one_is_refused() {
    let repo = tracker();
    for line in ["dolt show", "dolt status"] {
        assert_fields(
            &repo.json(&words(line)),
            json!({"backend": "dolt", "embedded": true}),
        );
    }
    assert_eq!(repo.json(&["ping"])["status"], "ok");
    repo.bd(&words("migrate --yes"));
    for line in [
        "dolt start",
        "sql x",
        "init --server --server-host h --server-port 1",
        "worktree list",
    ] {
        assert_eq!(repo.error(&words(line))["code"], "unsupported", "{line}");
    }
}

#[test]
fn the_main_help_leaves_them_out() {
    let repo = tracker();
    assert!(!repo.bd(&["help"]).stdout.contains("merge-slot"));
    assert_has(&repo.bd(&["help", "--all"]).stdout, "merge-slot");
}

#[test]
fn a_graph_may_have_the_fields_that_gas_city_sends() {
    let repo = tracker();
    let node = |key: &str| json!({"key": key, "title": key, "assignee": "bob", "assign_after_create": true, "from": "mayor"});
    let plan = json!({"nodes": [node("a"), node("b"), node("c")], "edges": [
        {"from_key": "b", "to_key": "a", "metadata": "{\"why\": 1}"},
        {"from_key": "c", "to_key": "a", "type": "waits-for", "metadata": "{\"gate\": \"any-children\"}"},
    ]});
    let made = repo.bd(&[
        "create",
        "--json",
        "--graph",
        &repo.write("plan.json", plan.to_string()),
    ]);
    assert_eq!(made.stderr.matches("metadata is not kept").count(), 1);
    assert_fields(
        &repo.show(made.json()["ids"]["a"].as_str().unwrap()),
        json!({"assignee": "bob", "sender": "mayor"}),
    );
    assert_has(&repo.export(), "any-children");
}

#[test]
fn a_list_of_what_is_ready_below_a_bead_has_grandchildren_and_that_of_an_unknown_bead_is_empty() {
    let repo = tracker();
    make(
        &repo,
        &[
            "create e --id t-e",
            "create c --parent t-e",
            "create g --parent t-e.1",
        ],
    );
    assert_eq!(
        repo.ids(&words("list --ready --parent t-e")),
        repo.ids(&words("ready --parent t-e"))
    );
    assert!(
        repo.ids(&words("list --ready --parent t-e"))
            .contains(&"t-e.1.1".into())
    );
    let program = Installation::new();
    let unknown = program
        .as_bd(&repo)
        .run("bd", &words("list --parent t-nosuch --json"), b"");
    assert_eq!(unknown.json(), json!([]));
    assert_has(&unknown.stderr, "no issue found");
    repo.refused(&words("list --parent t-nosuch"));
}

#[test]
fn a_deferral_leaves_a_status_that_is_given_and_one_that_has_passed_changes_none() {
    let repo = tracker();
    make(
        &repo,
        &[
            "create a --id t-a",
            "create b --id t-b",
            "create c --id t-c",
        ],
    );
    make(
        &repo,
        &[
            "update t-a --defer +3d -s in_progress",
            "update t-b --defer 2020-01-01",
            "update t-c --defer +3d -s open",
        ],
    );
    assert_eq!(
        column(&repo.json(&words("show t-a t-b t-c")), "status"),
        ["in_progress", "open", "open"]
    );
    assert_eq!(repo.ready(), ["t-b"]);
}

#[test]
fn lint_names_the_missing_sections_and_fails_only_in_text() {
    let repo = tracker();
    make(
        &repo,
        &[
            "create b --id t-b -t bug --acceptance ok",
            "create c -t chore",
            "create e --id t-e -t epic",
        ],
    );
    repo.bd(&[
        "create",
        "t",
        "--id",
        "t-t",
        "-d",
        "## acceptance criteria\nIt works",
    ]);
    let found = repo.json(&["lint"]);
    assert_fields(&found, json!({"total": 2, "issues": 2}));
    assert_eq!(
        repo.json(&words("lint -t bug"))["results"][0]["missing"],
        json!(["## Steps to Reproduce"])
    );
    assert_has(
        &repo.attempt(&["lint"]).failed().stdout,
        "lacks Success Criteria",
    );
    repo.bd(&["lint", "t-t"]);
    let checks = repo.json(&words("doctor --check=conventions"));
    assert_eq!(column(&checks["checks"], "status"), ["warning", "ok", "ok"]);
}

#[test]
fn duplicates_are_merged_into_the_one_that_others_wait_for_but_never_across_plans() {
    let repo = tracker();
    make(
        &repo,
        &[
            "create Same --id t-a",
            "create Same --id t-b",
            "create w --id t-w --deps t-b",
            "create Same -d other --id t-c",
        ],
    );
    make(
        &repo,
        &[
            "create p --id t-p",
            "create q --id t-q",
            "create Test --parent t-p",
            "create Test --parent t-q",
        ],
    );
    let found = repo.json(&words("duplicates --auto-merge --dry-run"));
    assert_eq!(found["duplicate_groups"], 1);
    assert_fields(
        &found["groups"][0],
        json!({"suggested_target": "t-b", "suggested_sources": ["t-a"]}),
    );
    repo.bd(&words("duplicates --auto-merge"));
    assert_eq!(repo.ids(&words("list -s closed")), ["t-a"]);
}

#[test]
fn the_merge_slot_has_one_holder_across_clones_and_is_never_work() {
    let (a, b, id) = pair();
    assert_eq!(a.json(&words("merge-slot check"))["error"], "not found");
    for clone in [&a, &b] {
        clone.bd(&words("merge-slot create"));
    }
    assert_eq!(b.ready(), [id]);
    assert_fields(
        &a.json(&words("merge-slot acquire --holder one")),
        json!({"acquired": true, "holder": "one"}),
    );
    let waiting = b
        .attempt(&words("merge-slot acquire --wait --json"))
        .failed()
        .json();
    assert_fields(
        &waiting,
        json!({"acquired": false, "holder": "one", "position": 1}),
    );
    assert_has(
        &b.refused(&words("merge-slot acquire --holder one")),
        "held by one",
    );
    assert_has(
        &b.refused(&words("merge-slot release --holder bob")),
        "not by bob",
    );
    exchange(&a, &b);
    assert_fields(
        &a.json(&words("merge-slot check")),
        json!({"available": false, "waiters": ["bob"]}),
    );
    a.bd(&words("merge-slot release --holder one"));
    b.bd(&words("merge-slot acquire"));
    assert_fields(
        &b.json(&words("merge-slot check")),
        json!({"holder": "bob", "waiters": []}),
    );
    assert_eq!(b.json(&["conflicts"]), json!([]));
}

#[test]
fn a_state_replaces_its_label_and_leaves_an_event() {
    let repo = tracker();
    make(
        &repo,
        &["create a --id t-a -l plain", "set-state t-a mode=calm"],
    );
    let changed = repo.json(&words("set-state t-a mode=busy --reason load"));
    assert_fields(
        &changed,
        json!({"old_value": "calm", "new_value": "busy", "event_id": "t-a.2"}),
    );
    assert_eq!(
        repo.json(&words("set-state t-a mode=busy"))["changed"],
        false
    );
    assert_fields(
        &repo.show("t-a"),
        json!({"labels": ["mode:busy", "plain"], "status": "open"}),
    );
    assert_fields(
        &repo.show("t-a.2"),
        json!({"issue_type": "event", "status": "closed"}),
    );
    assert_eq!(repo.bd(&words("state t-a mode")).stdout, "busy\n");
    assert_eq!(repo.json(&words("state t-a other"))["value"], Value::Null);
    assert_eq!(
        repo.json(&words("state list t-a"))["states"],
        json!({"mode": "busy"})
    );
}

#[test]
fn an_event_is_no_step_of_an_epic_or_a_molecule() {
    let repo = tracker();
    make(
        &repo,
        &[
            "create e --id t-e -t epic",
            "create m --id t-m -t molecule",
            "set-state t-e a=b",
            "set-state t-m a=b",
        ],
    );
    repo.bd(&words("epic close-eligible"));
    assert_eq!(
        column(&repo.json(&words("show t-e t-m")), "status"),
        ["open", "open"]
    );
}

#[test]
fn create_takes_another_repository_and_the_fields_of_an_event() {
    let (repo, line) = (
        tracker(),
        "create Up -t event --event-category boot --event-payload {} --format id",
    );
    let other = repo.tracker("other");
    let id = repo.bd(&words(&format!("{line} --repo ../other"))).stdout;
    assert_fields(
        &other.show(id.trim()),
        json!({"event_kind": "boot", "payload": "{}"}),
    );
    assert!(repo.ready().is_empty());
    repo.refused(&words("create x --repo ../nosuch"));
}

#[test]
fn relating_goes_both_ways_and_unrelating_leaves_other_edges() {
    let repo = tracker();
    make(
        &repo,
        &[
            "create a --id t-a",
            "create b --id t-b",
            "create c --id t-c --deps t-a",
            "dep relate t-a t-b",
        ],
    );
    assert_eq!(repo.export().matches("relates-to").count(), 2);
    assert_eq!(repo.ready(), ["t-a", "t-b"]);
    make(&repo, &["dep unrelate t-b t-a", "dep unrelate t-c t-a"]);
    assert!(!repo.export().contains("relates-to"));
    assert_eq!(repo.ids(&["blocked"]), ["t-c"]);
}

#[test]
fn a_thread_and_every_path_can_be_shown() {
    let repo = tracker();
    make(
        &repo,
        &[
            "create a --id t-a",
            "create b --id t-b --deps replies-to:t-a",
            "create c --id t-c --deps replies-to:t-b,t-a",
        ],
    );
    assert_eq!(
        column(&repo.json(&words("show t-b --thread")), "id"),
        ["t-a", "t-b", "t-c"]
    );
    assert_eq!(repo.ids(&words("dep tree t-c")), ["t-a", "t-b", "t-c"]);
    assert_eq!(
        repo.ids(&words("dep tree t-c --show-all-paths")),
        ["t-a", "t-a", "t-b", "t-c"]
    );
}

#[test]
fn the_everyday_flags_do_what_they_say() {
    let repo = shop();
    make(
        &repo,
        &[
            "create x --id t-x --force --no-history --external-ref GH-9",
            "remember lesson",
            "update t-x --history",
        ],
    );
    assert_has(&repo.bd(&["export"]).stdout, "t-x");
    assert_eq!(
        repo.ids(&words("list --external-contains gh-9 --skip-labels")),
        ["t-x"]
    );
    assert!(
        !repo
            .bd(&words("export --all --no-memories --format jsonl"))
            .stdout
            .contains("lesson")
    );
    assert_eq!(repo.json(&words("blocked t-x")), json!([]));
    assert_eq!(repo.json(&words("epic status t-x")), json!([]));
    assert_fields(
        &repo.json(&words("config show"))[0],
        json!({"key": "issue_prefix", "source": "tracker"}),
    );
}

#[test]
fn the_workflow_flags_do_what_they_say() {
    let repo = tracker();
    let steps = json!([{"id": "a", "title": "A"}, {"id": "b", "title": "B", "needs": ["a"]}, {"id": "c", "title": "C", "needs": ["b"]}]);
    repo.write(
        ".beads/formulas/f.formula.json",
        json!({"formula": "f", "steps": steps}).to_string(),
    );
    repo.bd(&words("formula convert --all --delete"));
    assert!(
        repo.has_file(".beads/formulas/f.formula.toml")
            && !repo.has_file(".beads/formulas/f.formula.json")
    );
    let root = repo.json(&words("mol pour f"))["new_epic_id"]
        .as_str()
        .unwrap()
        .to_owned();
    for (flag, first, count) in [("--limit 2", "A", 2), ("--range 3-9", "C", 1)] {
        let current = repo.json(&words(&format!("mol current {root} {flag}")))[0].take();
        assert_eq!(
            (
                &current["steps"][0]["issue"]["title"],
                current["steps"].as_array().unwrap().len()
            ),
            (&json!(first), count)
        );
        assert_eq!(current["total"], 3);
    }
    repo.bd(&["mol", "burn", &root, "--yes"]);
    assert!(repo.ready().is_empty());

    make(
        &repo,
        &[
            "create a --id t-a --ephemeral -t bug",
            "create b --id t-b --ephemeral",
            "create c --id t-c --ephemeral -s closed",
        ],
    );
    assert_eq!(repo.json(&words("mol wisp list --type bug"))["count"], 1);
    repo.advance_minutes(120);
    let left = || column(&repo.json(&words("mol wisp list --all"))["wisps"], "id").join(" ");
    repo.bd(&words("mol wisp gc --exclude-type bug"));
    assert_eq!(left(), "t-c t-a");
    repo.bd(&words("mol wisp gc --all --exclude-type bug"));
    assert_eq!(left(), "t-a");
}

#[test]
fn flush_only_writes_the_export_only_for_those_who_keep_one() {
    let repo = shop();
    repo.bd(&words("sync --flush-only"));
    assert!(!repo.has_file(".beads/issues.jsonl"));
    make(&repo, &["config set export.auto true", "sync --flush-only"]);
    assert_eq!(
        repo.read(".beads/issues.jsonl"),
        repo.bd(&["export"]).stdout
    );
}
