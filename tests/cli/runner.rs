//! What `run` starts in one clone, and what becomes of each bead.

use serde_json::json;

use crate::clones::field_of_each;
use crate::running::{HELD, QUICK, run, wait_until};
use crate::support::{BINARY, assert_fields, assert_has, column, sorted, tracker, words};

#[test]
fn shell_syntax_in_a_title_reaches_the_worker_as_plain_text() {
    let repo = tracker();
    let title = r#"$(touch made) `touch made`; touch made 'a' "b" $HOME * | > made"#;
    let id = repo.new_bead(&[title, "--role", "$(touch made)"]);
    repo.git(&[
        "config",
        "beads.run.default",
        "cat > ~/input; echo $BEAD_ID $BEADS_SESSION > ~/variables",
    ]);
    repo.bd(&["run"]);
    assert_eq!(repo.recorded("input")[0], format!("# {id}: {title}"));
    assert!(repo.recorded("variables")[0].starts_with(&format!("{id} run-")));
    assert!(!repo.has_file("made"));
}

#[test]
fn an_id_that_cannot_start_is_refused_before_anything_does() {
    let repo = tracker();
    repo.plan(&[
        "t-a",
        "t-b",
        "t-c --deps t-a,t-b",
        "t-p --proposed",
        "t-e -t epic",
        "t-k --parent t-e",
    ]);
    let tip = repo.tip();
    for (flags, cause) in [
        ("t-a t-c", "waits for t-a"),
        ("t-c", "waits for t-b"),
        ("t-a t-nosuch", "t-nosuch"),
        ("t-p", "git bd approve t-p"),
        ("t-e", "--parent t-e"),
        ("t-a --role code", "lacks the role"),
        ("t-a --worktree", "needs a commit"),
    ] {
        let refusal = repo.refused(&run(flags, QUICK));
        assert!(
            refusal.contains(cause) && !refusal.contains("--force"),
            "{refusal}"
        );
    }
    assert_has(
        &repo.bd(&run("--parent t-a", QUICK)).stderr,
        "t-a has no children",
    );
    assert_has(&repo.refused(&["run"]), "no command");
    assert_eq!((repo.started().len(), repo.tip()), (0, tip));
    repo.bd(&run("t-a", QUICK));
    assert_eq!(repo.started(), ["t-a"]);
}

#[test]
fn a_failure_starts_only_its_failure_path_and_its_output_stays_in_the_log() {
    let repo = tracker();
    repo.plan(&[
        "t-a",
        "t-next --deps t-a",
        "t-undo --deps conditional-blocks:t-a",
    ]);
    let script =
        format!("{QUICK}; echo hush-out; echo hush-err >&2; [ $BEAD_ID != t-a ] || exit 7");
    let summary = repo.runner("-j 3", &script).summary(1);
    assert_eq!(repo.started(), ["t-a", "t-undo"]);
    assert_fields(
        &summary["ran"][0],
        json!({"id": "t-a", "status": "failed", "exit_code": 7}),
    );
    assert_fields(
        &summary["waiting"][0],
        json!({"id": "t-next", "reason": "it waits for t-a, which has failed"}),
    );
    assert_eq!(
        repo.read(summary["ran"][0]["log"].as_str().unwrap()),
        "hush-out\nhush-err\n"
    );
    let history = repo.git(&["log", "-p", "refs/beads/data"]);
    assert!(history.contains("exited with code 7") && !history.contains("hush"));
    repo.bd(&["reopen", "t-a"]);
    assert_has(
        &repo.bd(&run("", QUICK)).stdout,
        "Ran 2 beads: 2 closed, 0 failed.",
    );
}

#[test]
fn a_bead_starts_as_soon_as_it_is_ready_and_a_slot_is_free() {
    let repo = tracker();
    repo.plan(&["t-slow -p 0", "t-a -p 1", "t-gated -p 2", "t-last -p 3"]);
    repo.bd(&words(
        "gate create --blocks t-gated -t bead --await-id t-a",
    ));
    let runner = repo.runner("-j 2 --poll 1h", HELD);
    for id in ["t-slow", "t-a"] {
        repo.await_start(id);
    }
    assert_eq!(repo.status_of("t-last"), "open");
    for id in ["t-gated", "t-last", "t-a"] {
        repo.let_go(id, 0);
    }
    repo.await_start("t-last");
    assert_eq!(repo.started()[2..], ["t-gated", "t-last"]);
    repo.let_go("t-slow", 0);
    assert_eq!(runner.summary(0)["closed"], 4);
}

#[test]
fn a_bead_that_its_worker_moved_is_left_as_it_is_and_not_run_again() {
    let repo = tracker();
    repo.plan(&["t-closes", "t-fails", "t-returns"]);
    let script = format!(
        "{QUICK}; case $BEAD_ID in t-closes) git bd close $BEAD_ID -r mine; exit 1;;
         t-fails) git bd fail $BEAD_ID mine;; *) git bd unclaim $BEAD_ID;; esac"
    );
    let summary = repo.runner("--retries 2", &script).summary(1);
    assert_eq!(sorted(repo.started()), ["t-closes", "t-fails", "t-returns"]);
    assert_eq!(
        field_of_each(&summary["ran"], "status"),
        ["closed", "failed", "open"]
    );
    assert_eq!(repo.show("t-closes")["close_reason"], "mine");
}

#[test]
fn a_success_without_the_evidence_that_is_required_fails_and_says_why() {
    let repo = tracker();
    repo.bd(&words("config set close.require-evidence true"));
    repo.plan(&["t-a --acceptance passes"]);
    let ran = repo.runner("", QUICK).summary(1)["ran"][0].take();
    assert_fields(&ran, json!({"status": "failed", "exit_code": 0}));
    assert_has(ran["detail"].as_str().unwrap(), "requires evidence");
}

#[test]
fn retries_follow_a_failure_until_one_succeeds_or_none_is_left() {
    let repo = tracker();
    repo.plan(&[
        "t-flaky -p 0",
        "t-broken",
        "t-undo --deps conditional-blocks:t-flaky",
    ]);
    let script = format!("{QUICK}; [ $BEAD_ID = t-flaky ] && [ $(grep -c flaky ~/started) = 2 ]");
    let summary = repo.runner("--retries 2", &script).summary(1);
    assert_eq!(
        repo.started(),
        ["t-flaky", "t-flaky", "t-broken", "t-broken", "t-broken"]
    );
    assert_fields(
        &summary["ran"][0],
        json!({"status": "closed", "attempts": 2}),
    );
    assert_fields(
        &summary["ran"][1],
        json!({"status": "failed", "attempts": 3}),
    );
}

#[test]
fn a_failure_that_is_reopened_during_the_run_counts_as_it_ends() {
    let repo = tracker();
    repo.plan(&["t-a", "t-mend --deps conditional-blocks:t-a"]);
    let script = "case $BEAD_ID in t-a) [ -e mended ];; *) touch mended; git bd reopen t-a;; esac";
    assert_fields(
        &repo.runner("", script).summary(0),
        json!({"closed": 2, "failed": 0}),
    );
}

#[test]
fn each_role_gets_its_command_from_git_config() {
    let repo = tracker();
    repo.plan(&["t-a --role Review -p 0", "t-b --role code -p 1", "t-c"]);
    repo.git(&[
        "config",
        "beads.run.review",
        "echo review $BEAD_ID >> ~/started",
    ]);
    repo.git(&["config", "beads.run.code", ""]);
    let reasons = field_of_each(&repo.json(&["run"])["waiting"], "reason");
    assert_eq!(
        reasons[0],
        "git config has no command for the role \"code\""
    );
    repo.git(&[
        "config",
        "beads.run.default",
        "echo default $BEAD_ID >> ~/started",
    ]);
    repo.bd(&words("run --role code"));
    repo.bd(&run("", QUICK));
    assert_eq!(repo.started(), ["review t-a", "default t-b", "t-c"]);
}

#[test]
fn epics_close_with_their_children_and_go_to_no_worker() {
    for flags in ["--parent t-e", "--parent t-e --role code"] {
        let repo = tracker();
        repo.plan(&[
            "t-e -t epic",
            "t-in -t epic --parent t-e",
            "t-a --parent t-in --role code",
        ]);
        repo.plan(&[
            "t-b --parent t-e --deps t-in --role code",
            "t-outside --role code",
        ]);
        repo.bd(&run(flags, QUICK));
        assert_eq!(repo.started(), ["t-a", "t-b"]);
        assert_eq!(repo.ids(&["list"]), ["t-outside"]);
    }
}

#[test]
fn a_run_waits_for_a_live_worker_at_any_remove() {
    let repo = tracker();
    repo.plan(&[
        "t-far",
        "t-near --deps t-far",
        "t-e -t epic",
        "t-first --parent t-e -p 0",
    ]);
    repo.plan(&["t-a --parent t-e --deps t-near"]);
    repo.acting_as("bob").bd(&words("claim t-far --lease 1h"));
    let runner = repo.runner("--parent t-e", QUICK);
    wait_until("t-first closes", || repo.status_of("t-first") == "closed");
    // A bead that is added now runs only if the runner has stayed.
    repo.plan(&["t-late --parent t-e"]);
    wait_until("t-late closes", || repo.status_of("t-late") == "closed");
    repo.acting_as("bob").bd(&words("close t-far t-near"));
    assert_eq!(
        column(&runner.summary(0)["ran"], "id"),
        ["t-first", "t-late", "t-a"]
    );
}

#[test]
fn each_bead_gets_a_worktree_which_is_kept_unless_it_is_clean_and_done() {
    let repo = tracker();
    repo.commit_code("first");
    repo.plan(&["t-clean -p 0", "t-dirty -p 1", "t-fails"]);
    let script = "touch made; case $BEAD_ID in t-clean) git add made; git commit -qm made;; t-fails) exit 1;; esac";
    let ran = repo.runner("--worktree", script).summary(1)["ran"].take();
    assert!(ran[0]["worktree"].is_null() && !repo.has_file("made"));
    assert_eq!(
        repo.git(&words("log --format=%s bead/t-clean")),
        "made\nfirst"
    );
    assert_has(
        repo.show("t-clean")["close_reason"].as_str().unwrap(),
        "branch bead/t-clean",
    );
    assert!([1, 2].iter().all(|at| {
        repo.dir(ran[at]["worktree"].as_str().unwrap())
            .has_file("made")
    }));
    repo.bd(&["reopen", "t-fails"]);
    assert!(repo.json(&run("--worktree", "rm made"))["ran"][0]["worktree"].is_null());
}

#[test]
fn a_worker_that_cannot_start_fails_its_bead_and_says_why() {
    let repo = tracker();
    repo.commit_code("first");
    repo.git(&["branch", "bead"]);
    repo.plan(&["t-a"]);
    let runner = repo.attempt(&run("--json --worktree", QUICK)).failed();
    assert_fields(
        &runner.json()["ran"][0],
        json!({"status": "failed", "worktree": null}),
    );
    assert_has(&runner.stderr, "bead/t-a");
}

#[test]
fn a_dry_run_shows_commands_and_obstacles_and_starts_nothing() {
    let repo = tracker();
    repo.plan(&["t-a", "t-b --deps t-a --role test", "t-p --proposed"]);
    repo.git(&["config", "beads.run.test", "make check"]);
    let (tip, plan) = (repo.tip(), repo.json(&words("run --dry-run -- touch made")));
    assert_eq!(
        plan["starts"]["t-a"],
        json!({"command": "touch made", "reason": null})
    );
    assert_eq!(
        plan["starts"]["t-b"],
        json!({"command": "make check", "reason": "it waits for t-a"})
    );
    assert_has(
        &repo.bd(&words("run --dry-run -- touch made")).stdout,
        "(it awaits `git bd approve t-p`)",
    );
    assert_eq!(
        repo.json(&run("--dry-run", "echo it's"))["starts"]["t-a"]["command"],
        r"sh -c 'echo it'\''s'"
    );
    assert_eq!((repo.tip(), repo.has_file("made")), (tip, false));
}

#[test]
fn notes_about_a_job_are_shown_while_it_runs() {
    let repo = tracker();
    repo.plan(&["t-a"]);
    repo.acting_as("bob").bd(&words("claim t-a --lease 1m"));
    repo.advance_minutes(2);
    let runner = repo.spawn(BINARY, &run("", HELD));
    wait_until("the note is shown", || {
        runner
            .printed("stderr")
            .contains("Note: t-a: Took over from bob")
    });
    assert_eq!(repo.status_of("t-a"), "in_progress");
}
