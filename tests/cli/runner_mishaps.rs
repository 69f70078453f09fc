//! Landing beside people and workers who do the unexpected.

use serde_json::json;

use crate::running::run;
use crate::support::{Dir, assert_fields, assert_has};
use crate::workshop::{WRITES, solo, team};

/// A command for a worker's script that runs git in another clone.
fn git_in(clone: &Dir) -> String {
    format!("git -C '{}'", clone.path.display())
}

#[test]
fn code_is_written_and_checked_away_from_the_checkout_with_all_its_files() {
    let repo = solo(&["t-x"]);
    repo.write("deep/file", "1");
    repo.git(&["add", "deep"]);
    repo.git(&["commit", "-qm", "Deep"]);
    repo.git(&["sparse-checkout", "set", "other"]);
    repo.git(&[
        "config",
        "beads.check",
        "pwd >> ~/places; test -e deep/file",
    ]);
    repo.work("--land", &format!("pwd >> ~/places; {WRITES}"), 0);
    let places = repo.recorded("places");
    assert_eq!(places.len(), 2);
    for place in &places {
        assert_has(place, "/home/.local/state/git-bd/app-");
    }
    assert!(!std::path::Path::new(&places[0]).parent().unwrap().exists());
}

#[test]
fn a_target_that_is_being_rebased_or_has_a_deleted_file_stays_where_it_is() {
    let repo = solo(&["t-x"]);
    repo.commit_code("second");
    repo.run("git", &["rebase", "--exec", "false", "HEAD~"], b"");
    assert_has(
        &repo.work_in_words("--land", "echo x > first"),
        "main is being rebased",
    );
    repo.git(&["rebase", "--abort"]);
    repo.run("rm", &["first"], b"").ok();
    assert_has(
        &repo.work_in_words("--land", "exit 9"),
        "first is deleted in",
    );
    assert!(!repo.has_file("first"));
    repo.git(&["checkout", "first"]);
    repo.work("--land", "exit 9", 0);
    assert_eq!(repo.read("first"), "x\n");
}

#[test]
fn a_reviewers_own_commits_are_kept_and_land_once_they_are_approved() {
    let a = team(&["t-x"]);
    let b = a.teammate("bob");
    a.work("--review", WRITES, 1);
    b.git(&["fetch", "-q"]);
    b.git(&["checkout", "-q", "bead/t-x"]);
    b.commit_code("during");
    b.bd(&["reject", "t-x", "More"]);
    let push = format!("{} push -q && git fetch -q", git_in(&b));
    a.work(
        "--review",
        &format!("touch more; [ $attempt != 2 ] || {{ {push}; }}"),
        1,
    );
    assert_has(&a.brief("t-x", 3), "someone has pushed to bead/t-x");

    let add = |file: &str| {
        b.git(&["fetch", "-q"]);
        b.git(&["reset", "-q", "--hard", "origin/bead/t-x"]);
        b.commit_code(file);
        b.git(&["push", "-q"]);
    };
    b.bd(&["approve", "t-x"]);
    add("unseen");
    assert_has(&a.work_in_words("--land", "exit 9"), "awaits review");
    add("fix");
    assert_has(&b.bd(&["approve", "t-x"]).stderr, "approved too");
    a.work("--land", "exit 9", 0);
    assert_eq!(
        a.origin().files_on("main"),
        ["during", "first", "fix", "more", "t-x.txt", "unseen"]
    );
}

#[test]
fn a_merge_that_is_not_pushed_closes_no_review() {
    let a = team(&["t-x"]);
    a.work("--review", WRITES, 1);
    a.git(&["merge", "-q", "origin/bead/t-x"]);
    a.work("--review", "exit 9", 1);
    a.git(&["push", "-q"]);
    a.work("--review", "exit 9", 0);
}

#[test]
fn a_worker_takes_no_second_bead() {
    let repo = solo(&["t-x -p 0", "t-y"]);
    let script =
        format!("{WRITES}; git bd claim t-y 2>> ~/said; git bd close $BEAD_ID --claim-next");
    repo.work("--land", &script, 0);
    assert_has(&repo.recorded("said")[0], "not this worker's bead");
    assert_eq!(repo.files_on("main"), ["first", "t-x.txt", "t-y.txt"]);
}

#[test]
fn no_bead_closes_while_its_code_is_on_a_side_branch_or_in_a_repository_of_its_own() {
    let repo = solo(&["t-side", "t-nested"]);
    let script = "case $BEAD_ID$attempt in
        t-side1) git checkout -qb side; touch code; git add code; git commit -qm Code; git checkout -q - ;;
        t-side2) git merge -q side ;;
        t-nested1) git init -q lib; touch lib/file; git -C lib add .; git -C lib -c user.name=w -c user.email=w@x commit -qm Lib ;;
        t-nested2) rm -rf lib/.git; git rm -q --cached lib ;;
        esac; git bd close $BEAD_ID";
    repo.work("--land", script, 0);
    assert_has(&repo.brief("t-side", 2), "on the branch side");
    assert_has(&repo.brief("t-nested", 2), "lib has a .git of its own");
    assert_eq!(repo.files_on("main"), ["code", "first", "lib/file"]);
}

#[test]
fn a_commit_that_was_taken_off_the_target_does_not_come_back() {
    let a = team(&["t-x"]);
    a.commit_code("secret");
    a.git(&["push", "-q"]);
    let script = format!(
        "{WRITES}; {} push -qf origin main~:refs/heads/main",
        git_in(&a)
    );
    a.work("--land", &script, 0);
    assert_eq!(a.origin().files_on("main"), ["first", "t-x.txt"]);
    assert_eq!(
        a.origin().git(&["log", "--format=%s", "main"]),
        "t-x\nfirst"
    );
}

#[test]
fn a_conflict_without_markers_waits_until_the_worker_settles_it() {
    let repo = solo(&["t-x"]);
    let git = git_in(&repo);
    let script = format!(
        "case $attempt in
        1) echo mine > first; touch new; {git} rm -q first; {git} commit -qm Remove ;;
        2) touch newer ;;
        3) git rm -q first ;;
        esac"
    );
    repo.work("--land", &script, 0);
    assert_has(&repo.brief("t-x", 3), "a conflict is left in first");
    assert_eq!(repo.files_on("main"), ["new", "newer"]);
}

#[test]
fn a_check_that_the_target_fails_too_leaves_the_backlog_open() {
    let ids = ["t-a", "t-b", "t-c", "t-d"];
    let a = team(&ids);
    a.git(&["config", "beads.check", "carog test"]);
    let said = a.work_in_words("--land --retries 0", WRITES);
    assert_has(&said, "fails on main without this code too");
    assert!(!said.contains("lost to another clone"), "{said}");
    assert_eq!((a.started().len(), a.ready().len()), (3, 4));
}

#[test]
fn beads_that_do_fail_at_once_stop_only_one_run() {
    let repo = solo(&["t-a -p 0", "t-b -p 0", "t-c -p 0", "t-d", "t-e"]);
    let script = "[ $BEAD_ID = t-d ] || [ $BEAD_ID = t-e ]";
    assert_fields(
        &repo.work("", script, 1),
        json!({"stopped": true, "closed": 0}),
    );
    assert_fields(
        &repo.work("", script, 1),
        json!({"stopped": false, "closed": 2, "failed": 3}),
    );
}

#[test]
fn a_worker_hears_of_code_that_it_waited_for_and_that_has_not_landed() {
    let repo = solo(&["t-x", "t-y --deps t-x"]);
    repo.work(
        "--worktree t-x",
        &format!("{WRITES}; git add .; git commit -qm X"),
        0,
    );
    assert_has(
        &repo.work_in_words("--land", WRITES),
        "code on bead/t-x, which is not merged",
    );
    assert_has(&repo.brief("t-y", 1), "not merged here:\n\n    bead/t-x");
}

#[test]
fn a_hook_that_refuses_and_a_wrong_target_are_named() {
    let a = team(&["t-x"]);
    assert_has(
        &a.refused(&run("--land --onto mian --dry-run", WRITES)),
        "no branch mian",
    );
    assert_has(
        &a.refused(&run("--land --onto origin/main", WRITES)),
        "--onto main",
    );
    let hook = "#!/bin/sh\nif grep -q refs/heads/main; then echo lint fails >&2; exit 1; fi\n";
    a.script(".git/hooks/pre-push", hook);
    assert_has(
        &a.work_in_words("--land", WRITES),
        "the pre-push hook refused the push: lint fails",
    );
}

#[test]
fn setup_stays_a_role_where_a_bead_has_it() {
    let repo = solo(&["t-x --role setup", "t-y"]);
    repo.git(&["config", "beads.run.setup", "echo $BEAD_ID >> ~/setups"]);
    assert_has(
        &repo.work_in_words("--worktree", "true"),
        "prepares no worktree",
    );
    assert_eq!(
        [repo.recorded("setups"), repo.started()],
        [["t-x"], ["t-y"]]
    );
}
