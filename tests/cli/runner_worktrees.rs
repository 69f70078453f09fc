//! `run --worktree` without landing, and what every worker is told.

use serde_json::json;

use crate::running::run;
use crate::support::{Dir, assert_has};
use crate::workshop::{WRITES, solo};

const COMMITS: &str = "echo $BEAD_ID > $BEAD_ID.txt; git add -A; git commit -qm $BEAD_ID";

fn outputs(repo: &Dir, id: &str) -> serde_json::Value {
    repo.json(&["context", id])["outputs"].take()
}

/// W1.
#[test]
fn a_worktree_has_the_code_of_all_that_its_bead_waited_for() {
    let repo = solo(&[
        "t-x",
        "t-loose",
        "t-thinks --deps t-x",
        "t-y --deps t-thinks,t-loose",
    ]);
    let script = format!(
        "case $BEAD_ID in t-x) {COMMITS} ;; t-loose) {WRITES} ;; t-y) cat t-x.txt t-loose.txt || exit; {COMMITS} ;; esac"
    );
    repo.work("--worktree -j 2", &script, 0);
    assert_eq!(
        repo.files_on("bead/t-y"),
        ["first", "t-loose.txt", "t-x.txt", "t-y.txt"]
    );
    assert_eq!(outputs(&repo, "t-thinks"), json!(null));
    assert_eq!(repo.files_on("main"), ["first"]);
}

#[test]
fn a_worker_is_told_of_branches_that_could_not_be_merged() {
    let repo = solo(&["t-a", "t-b", "t-y --deps t-a,t-b"]);
    repo.work(
        "--worktree",
        "git diff --exit-code || exit; echo $BEAD_ID > first; git commit -qam $BEAD_ID",
        0,
    );
    assert_has(&repo.brief("t-y", 1), "not merged here:\n\n    bead/t-");
}

/// W2.
#[test]
fn an_empty_branch_is_a_warning_and_no_output() {
    let repo = solo(&["t-x"]);
    assert_has(
        &repo.bd(&run("--worktree", "true")).stderr,
        "the worker of t-x changed nothing",
    );
    assert_eq!(
        (repo.status_of("t-x"), outputs(&repo, "t-x")),
        ("closed".into(), json!(null))
    );
}

/// W3.
#[test]
fn a_file_that_git_status_hides_is_kept() {
    let repo = solo(&["t-x"]);
    repo.git(&["config", "status.showUntrackedFiles", "no"]);
    let kept = repo.work("--worktree", WRITES, 0)["ran"][0]["worktree"].take();
    assert_eq!(
        repo.read(&format!("{}/t-x.txt", kept.as_str().unwrap())),
        "t-x\n"
    );
}

/// W4.
#[test]
fn the_branch_is_recorded_whatever_the_worker_does() {
    let repo = solo(&["t-closes", "t-own", "t-detached"]);
    let script = format!(
        "case $BEAD_ID in t-own) git checkout -qb mine ;; t-detached) git checkout -q --detach ;; esac
        {COMMITS}; [ $BEAD_ID != t-closes ] || git bd close t-closes"
    );
    repo.work("--worktree", &script, 0);
    for (id, branch) in [
        ("t-closes", "bead/t-closes"),
        ("t-own", "mine"),
        ("t-detached", "bead/t-detached-detached"),
    ] {
        assert_eq!(outputs(&repo, id), json!([format!("branch {branch}")]));
        assert_eq!(repo.files_on(branch), ["first", &format!("{id}.txt")]);
    }
}

/// W9.
#[test]
fn a_retry_gets_the_reason_and_a_usable_tree() {
    let repo = solo(&["t-x"]);
    let script = "if [ $attempt = 1 ]; then touch half $(git rev-parse --git-path index.lock); echo out of memory; exit 7; fi
        [ -z \"$(git status --porcelain)\" ] && git mv half whole && git commit -qm Whole";
    repo.work("--worktree --retries 1", script, 0);
    assert_has(&repo.brief("t-x", 2), "exited with code 7");
    assert_has(&repo.brief("t-x", 2), "    out of memory");
    repo.bd(&["reopen", "t-x"]);
    repo.work("", "true", 0);
    assert!(!repo.brief("t-x", 3).contains("The last attempt"));
}

/// W13.
#[test]
fn the_brief_has_the_rules_and_the_memories_that_bear_on_the_bead() {
    let repo = solo(&["t-x -d Invoices --acceptance Adds"]);
    repo.bd(&["remember", "Invoices are in cents"]);
    for number in 0..20 {
        repo.bd(&[
            "remember",
            &format!("Lesson {number}: {}", "something else ".repeat(40)),
        ]);
    }
    repo.bd(&["config", "set", "close.require-evidence", "true"]);
    repo.work("", "git bd close t-x --evidence seen", 0);
    let brief = repo.brief("t-x", 1);
    let (before, context) = brief.split_once("\n---\n").unwrap();
    for part in [
        "Question: ...",
        "if [ -e broken ]",
        "--evidence",
        "Invoices are in cents",
        "Left out",
    ] {
        assert_has(before, part);
    }
    assert_has(context, "## Acceptance");
}

#[test]
fn the_projects_own_instructions_replace_the_usual_ones() {
    let repo = solo(&["t-x"]);
    repo.write(".beads/WORKER.md", "\u{feff}Write in French.\r\n");
    repo.work("", "true", 0);
    let brief = repo.brief("t-x", 1);
    assert!(
        brief.starts_with("# t-x: t-x\n\nWrite in French.\n\n## How it is checked"),
        "{brief}"
    );
    repo.run("ln", &["-sf", "../first", ".beads/WORKER.md"], b"")
        .ok();
    assert_has(&repo.refused(&run("", "true")), "symbolic link");
}
