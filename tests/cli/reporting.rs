//! What a command, the log and a listing say is what happened.

use serde_json::json;

use crate::support::{Dir, assert_fields, assert_has, column, tracker, words};

fn two_beads() -> Dir {
    let repo = tracker();
    repo.bd(&words("create First --id t-a"));
    repo.bd(&words("create Second --id t-b"));
    repo
}

fn latest_summary(repo: &Dir) -> String {
    column(&repo.json(&words("log -n 1")), "summary").concat()
}

#[test]
fn undefer_says_that_an_open_bead_was_not_deferred() {
    let repo = two_beads();
    repo.bd(&words("defer t-b"));
    let run = repo.bd(&words("undefer t-a t-b"));
    assert_has(&run.stderr, "t-a was not deferred");
    assert_eq!(run.stdout, "✓ Undeferred t-b: Second\n");
}

#[test]
fn a_command_that_changes_nothing_confirms_nothing() {
    let repo = two_beads();
    for line in [
        "update t-a -p 1",
        "priority t-a 0",
        "assign t-b ann",
        "tag t-a web",
        "label add t-a api",
        "label remove t-a web",
        "dep add t-b t-a",
        "dep remove t-b t-a",
        "claim t-a",
        "unclaim t-a",
        "defer t-a",
        "undefer t-a",
        "close t-a",
        "reopen t-a",
        "duplicate t-a --of t-b",
        "rename t-b t-c",
        "kv set colour red",
        "kv clear colour",
        "config set custom.team red",
        "remember lesson",
    ] {
        assert_has(&repo.bd(&words(line)).stdout, "✓");
        let (before, again) = (repo.tip(), repo.bd(&words(line)));
        assert_eq!(
            (again.stdout.as_str(), repo.tip()),
            ("Nothing changed.\n", before),
            "{line}"
        );
    }
}

#[test]
fn history_gives_the_reason_for_a_reopening() {
    let repo = two_beads();
    repo.bd(&words("close t-a t-b"));
    repo.bd(&["reopen", "t-a", "t-b", "-r", "It came back"]);
    for id in ["t-a", "t-b"] {
        assert_has(&repo.bd(&["history", id]).stdout, "It came back");
        assert_eq!(repo.json(&["history", id])[0]["Reason"], "It came back");
    }
}

#[test]
fn the_log_says_what_was_done() {
    let repo = two_beads();
    for (line, summary) in [
        ("close t-a t-b", "close t-a, t-b"),
        ("reopen t-a t-b", "reopen t-a, t-b"),
        ("update t-a --parent t-b", "move t-a: First"),
        (
            "config set-many custom.a=1 custom.b=2",
            "config custom.a, custom.b",
        ),
        ("dep remove t-a t-b", "dep remove t-a: First"),
        ("duplicate t-a --of t-b", "close t-a as a duplicate of t-b"),
    ] {
        repo.bd(&words(line));
        assert_eq!(latest_summary(&repo), summary);
    }
}

#[test]
fn undo_is_not_misled_by_a_subject() {
    let repo = two_beads();
    for subject in [
        "merge the two lists",
        "undo the damage",
        "recover from it",
        "peer review",
    ] {
        repo.write("changes", "update t-a priority=0");
        repo.bd(&["batch", "-f", "changes", "-m", subject]);
        repo.bd(&["undo"]);
        assert_eq!(
            (repo.show("t-a")["priority"].take(), repo.ready().len()),
            (json!(2), 2),
            "{subject}"
        );
    }
}

#[test]
fn an_edge_that_leaves_the_tracker_is_listed() {
    let repo = two_beads();
    repo.bd(&words("dep add t-a zz-9"));
    for line in ["dep list t-a", "dep tree t-a"] {
        assert_has(&repo.bd(&words(line)).stdout, "zz-9");
    }
    let outside = json!({"id": "zz-9", "external": true, "dependency_type": "blocks"});
    assert_fields(&repo.json(&words("dep list t-a"))[0], outside.clone());
    assert_fields(
        &repo.json(&words("dep tree t-a"))[1],
        json!({"id": "zz-9", "external": true, "depth": 1}),
    );
    assert_fields(&repo.show("t-a")["external_dependencies"][0], outside);
}

#[test]
fn a_plans_beads_read_and_run_in_its_order() {
    let titles: Vec<String> = "kjihgfedcbal"
        .chars()
        .map(|letter| format!("Step {letter}"))
        .collect();
    let plan: String = titles.iter().map(|title| format!("## {title}\n")).collect();
    let repo = tracker();
    repo.write("plan.md", &plan);
    repo.bd(&words("create Epic --id t-e -t epic"));
    repo.bd(&words("create -f plan.md --parent t-e"));
    let children = repo.json(&words("children t-e"));
    assert_eq!(column(&children, "title"), titles);
    assert_eq!(
        column(&children, "id"),
        (1..=12)
            .map(|number| format!("t-e.{number}"))
            .collect::<Vec<_>>()
    );
    for title in &titles {
        assert_eq!(
            repo.json(&words("ready --claim --parent t-e"))[0]["title"],
            *title
        );
    }

    let flat = tracker();
    flat.write("plan.md", &plan);
    flat.bd(&words("create -f plan.md"));
    for line in ["list", "ready", "ready --sort oldest"] {
        assert_eq!(column(&flat.json(&words(line)), "title"), titles, "{line}");
    }
}

#[test]
fn memories_that_begin_alike_are_both_kept() {
    let repo = tracker();
    let lesson = |end: &str| format!("Before you run the tests on this project, {end}");
    repo.bd(&["remember", &lesson("start Postgres")]);
    repo.bd(&["remember", &lesson("unset TZ")]);
    repo.tool("remember", json!({"text": lesson("build the assets")}));
    repo.bd(&["remember", &lesson("unset TZ")]);
    assert_eq!(repo.json(&["memories"]).as_object().unwrap().len(), 3);
}

#[test]
fn a_formula_step_keeps_its_type() {
    let repo = tracker();
    repo.bd(&words("config set types.custom audit"));
    let step =
        |kind: &str| format!("[[steps]]\nid = \"{kind}\"\ntitle = \"{kind}\"\ntype = \"{kind}\"\n");
    let steps = ["decision", "spike", "audit", "unheard-of"]
        .map(step)
        .concat();
    repo.write(
        "choose.formula.toml",
        format!("formula = \"choose\"\n{steps}"),
    );
    assert_has(
        &repo.bd(&words("mol pour choose.formula.toml")).stderr,
        "unheard-of",
    );
    assert_eq!(
        column(&repo.json(&["ready"]), "issue_type"),
        ["decision", "spike", "audit", "task"]
    );
}

#[test]
fn an_id_in_a_suggested_command_is_quoted() {
    let (repo, id) = (tracker(), "t-$(date);b");
    repo.import(&[serde_json::json!({"id": id, "title": "odd"})]);
    repo.bd(&["update", id, "-s", "proposed"]);
    let mut printed = repo.refused(&["reopen", id]);
    repo.bd(&["close", id, "--force"]);
    repo.bd(&words("prune --pattern * --force"));
    printed += &repo.refused(&["show", id]);
    repo.bd(&["restore", id]);
    repo.bd(&["delete", id, "--force"]);
    printed += &repo.refused(&["show", id]);
    let suggested: Vec<&str> = printed
        .split('`')
        .filter(|part| part.starts_with("git bd") && part.contains(id))
        .collect();
    assert_eq!(suggested.len(), 3, "{printed}");
    for command in suggested {
        assert_has(command, &format!("'{id}'"));
    }
}
