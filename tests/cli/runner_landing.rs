//! `run --land`: checked code reaches the target, and no work is lost on the way.

use serde_json::json;

use crate::clones::field_of_each;
use crate::running::{run, wait_until};
use crate::support::{assert_fields, assert_has, column};
use crate::workshop::{WRITES, solo, team};

#[test]
fn a_bead_closes_with_its_landed_commit_and_leaves_nothing_behind() {
    let a = team(&["t-x", "t-y --deps t-x"]);
    let script = format!("[ $BEAD_ID = t-x ] || cat t-x.txt || exit; {WRITES}");
    assert_fields(
        &a.work("--land", &script, 0),
        json!({"closed": 2, "waiting": []}),
    );
    let origin = a.origin();
    let tip = origin.git(&["rev-parse", "main"]);
    assert_eq!(origin.files_on("main"), ["first", "t-x.txt", "t-y.txt"]);
    assert_eq!(
        a.recorded("checked"),
        [origin.git(&["rev-parse", "main~"]), tip.clone()]
    );
    let reason = a.teammate("bob").close_reason("t-y");
    assert_has(
        &reason,
        &format!(
            "Output: commit {tip}\nEvidence: the check passed on {}",
            &tip[..7]
        ),
    );
    let worker = a.show("t-y")["assignee"].as_str().unwrap().to_owned();
    assert!(worker.starts_with("worker-"), "{worker}");
    assert_eq!(
        origin.git(&["log", "-1", "--format=%an, %cn", "main"]),
        format!("{worker}, alice")
    );
    assert_eq!([a.branches(), origin.branches()], [["main"]; 2]);
    assert_eq!(a.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_workers_own_close_releases_nothing_until_the_code_has_landed() {
    let a = team(&["t-x", "t-y --deps t-x"]);
    let script = "[ $BEAD_ID = t-x ] || exec git bd close t-y; touch broken; git add broken; git commit -qm Break
        git bd close t-x -r Mine --evidence tried --output notes > ~/said; git bd ready >> ~/said
        [ $attempt = 1 ] || git mv broken mended";
    a.work("--land", script, 0);
    let said = a.recorded("said").join("\n");
    assert!(
        said.contains("once its code has landed") && !said.contains("t-y"),
        "{said}"
    );
    let reason = a.close_reason("t-x");
    assert!(
        reason.starts_with("Mine\nOutput: notes\nOutput: commit "),
        "{reason}"
    );
    assert_has(&reason, "Evidence: tried; the check passed on ");
    // The failed attempt is not in the history, and its output is in no commit of the tracker's.
    assert_eq!(
        a.origin().git(&["log", "--format=%s", "main"]),
        "t-x\nfirst"
    );
    assert_has(&a.brief("t-x", 2), "the check exited with code 3");
    assert_has(&a.brief("t-x", 2), "    sesame");
    assert!(!a.git(&["log", "-p", "refs/beads/data"]).contains("sesame"));
}

/// W2.
#[test]
fn a_worker_that_does_nothing_fails_its_bead() {
    let a = team(&["t-x"]);
    let summary = a.work("--land", "echo I may not edit files", 1);
    assert_fields(
        &summary["ran"][0],
        json!({"status": "failed", "attempts": 3, "worktree": null}),
    );
    assert_has(&a.brief("t-x", 2), "changed no code");
    a.bd(&["reopen", "t-x"]);
    a.work("--land", "git commit -q --allow-empty -m Nothing", 1);
    assert_eq!(a.origin().git(&["log", "--format=%s", "main"]), "first");
    a.bd(&["reopen", "t-x"]);
    a.work("--land", "git bd close t-x -r 'Already so'", 0);
    assert_eq!(a.close_reason("t-x"), "Already so");
}

#[test]
fn a_red_check_never_lands_and_another_clone_goes_on_from_the_attempt() {
    let a = team(&["t-x", "t-y --deps t-x"]);
    let said = a.work_in_words("--land --retries 0", "touch broken half");
    let at = |part: &str| {
        said.find(part)
            .unwrap_or_else(|| panic!("{part} in {said}"))
    };
    assert!(at("the check exited with code 3") < at("> sesame") && at("> sesame") < at("t-y"));
    assert_eq!(a.origin().files_on("main"), ["first"]);
    assert_eq!(a.origin().files_on("bead/t-x"), ["broken", "first", "half"]);

    let b = a.teammate("bob");
    b.bd(&["reopen", "t-x"]);
    b.work("--land t-x", "rm broken && mv half whole", 0);
    assert_has(
        &b.brief("t-x", 2),
        "It failed: the check exited with code 3",
    );
    assert_eq!(a.origin().files_on("main"), ["first", "whole"]);
    assert_eq!(a.origin().branches(), ["main"]);
}

#[test]
fn a_conflict_goes_back_to_its_worker_and_no_marker_lands() {
    let a = solo(&["t-x", "t-y"]);
    let script = "case $BEAD_ID$attempt in
        t-x1) meet t-y; echo x > first ;;
        t-y1) meet t-x; until git bd show t-x | grep -q landed; do sleep 0.1; done; echo y > first ;;
        t-y3) echo xy > first ;;
        esac";
    a.work("--land -j 2", script, 0);
    assert_has(&a.brief("t-y", 2), "conflicts with main in first");
    assert_has(&a.brief("t-y", 2), "leave no marker:\n\n    first");
    assert_has(&a.brief("t-y", 3), "conflict markers are left in first");
    assert_eq!(a.read("first"), "xy\n");
}

#[test]
fn beads_that_end_together_share_a_check_unless_it_fails() {
    let a = team(&["t-a -p 0", "t-b", "t-c", "t-d", "t-e"]);
    // The first check lasts until the others wait to land.
    let check = "echo run >> ~/checked; until [ -e ~/go ]; do sleep 0.05; done; ! [ -e broken ]";
    a.git(&["config", "beads.check", check]);
    let script = format!(
        "[ $BEAD_ID = t-a ] || until [ -e ~/checked ]; do sleep 0.05; done; {WRITES}; [ $BEAD_ID != t-e ] || touch broken"
    );
    let land_together = |flags: &str, count: usize, code: i32| {
        let runner = a.start_work(flags, &script);
        wait_until("all are landing", || {
            a.bd(&["run", "--status"])
                .stdout
                .matches(" landing ")
                .count()
                == count
        });
        a.root().write("home/go", "");
        runner.summary(code)
    };
    land_together("--land -j 4 t-a t-b t-c t-d", 4, 0);
    assert_eq!(a.recorded("checked").len(), 2);
    assert_eq!(a.origin().files_on("main").len(), 5);

    a.root().run("rm", &["home/go", "home/checked"], b"").ok();
    a.plan(&["t-f"]);
    a.bd(&["reopen", "t-a"]);
    let script = script.replace(WRITES, "echo again > $BEAD_ID.txt");
    let runner = a.start_work("--land -j 3 --retries 0", &script);
    wait_until("all are landing", || {
        a.bd(&["run", "--status"])
            .stdout
            .matches(" landing ")
            .count()
            == 3
    });
    a.root().write("home/go", "");
    assert_fields(&runner.summary(1), json!({"closed": 2, "failed": 1}));
    assert_eq!(a.status_of("t-e"), "failed");
    assert_eq!(a.origin().landings_of("t-a"), 2);
}

#[test]
fn a_target_that_moves_during_the_check_is_checked_again() {
    let a = team(&["t-x"]);
    let b = a.fresh_clone("bob", &[]);
    b.commit_code("theirs");
    let check = format!(
        "ls | xargs >> ~/checked; git -C '{}' push -q",
        b.path.display()
    );
    a.git(&["config", "beads.check", &check]);
    a.work("--land", WRITES, 0);
    assert_eq!(
        a.recorded("checked"),
        ["first t-x.txt", "first t-x.txt theirs"]
    );
    assert_eq!(a.started(), ["t-x"]);
}

#[test]
fn another_clone_closes_what_a_killed_runner_had_landed() {
    let a = team(&["t-x"]);
    a.kill_on_landing_of("t-x");
    a.start_work("--land", WRITES).reap();
    let b = a.teammate("bob");
    b.advance_minutes(10);
    assert_fields(
        &b.work("--land", "exit 9", 0)["ran"][0],
        json!({"status": "closed", "attempts": 0}),
    );
    assert_has(&b.close_reason("t-x"), "Evidence: the check passed");
    assert_eq!((a.started().len(), a.recorded("checked").len()), (1, 1));
}

#[test]
fn with_no_remote_the_persons_changes_are_untouched() {
    let repo = solo(&["t-x", "t-y --deps t-x"]);
    repo.commit_code("second");
    repo.write("first", "staged");
    repo.git(&["add", "first"]);
    repo.write("first", "and more");
    repo.write("second", "edited");
    repo.write("draft", "untracked");
    let changes = || {
        [
            &["diff"][..],
            &["diff", "--cached"],
            &["status", "--porcelain"],
            &["stash", "list"],
        ]
        .map(|args| repo.git(args))
    };
    let before = changes();

    let script = "if [ $BEAD_ID = t-x ]; then echo x > new; else echo y > second; fi";
    let summary = repo.work("--land", script, 1);
    assert_eq!(column(&summary["ran"], "status"), ["closed", "in_progress"]);
    assert_has(
        summary["ran"][1]["detail"].as_str().unwrap(),
        "main could not be moved",
    );
    assert_eq!(
        (changes(), repo.read("new"), repo.read("draft")),
        (before, "x\n".into(), "untracked".into())
    );

    repo.git(&["checkout", "second"]);
    repo.work("--land", "exit 9", 0);
    assert_eq!(
        [repo.read("second"), repo.read("first")],
        ["y\n", "and more"]
    );
    assert_eq!(
        (repo.started().len(), repo.branches()),
        (2, vec!["main".into()])
    );
}

#[test]
fn onto_names_another_branch_which_must_exist() {
    let repo = solo(&["t-x"]);
    assert_has(
        &repo.refused(&run("--land --onto next", WRITES)),
        "no branch next",
    );
    assert_has(
        &repo.refused(&run("--land --onto a..b", WRITES)),
        "cannot land on",
    );
    repo.git(&["branch", "next"]);
    repo.work("--land --onto next", WRITES, 0);
    assert_eq!(
        [repo.files_on("main").len(), repo.files_on("next").len()],
        [1, 2]
    );
}

#[test]
fn no_work_starts_on_a_claim_that_the_remote_has_not_confirmed() {
    let a = team(&["t-x"]);
    a.offline(|| a.refused(&run("--land", WRITES)));
    a.git(&["config", "beads.noPush", "true"]);
    assert_has(
        &a.refused(&run("--land", WRITES)),
        "cannot confirm a claim on t-x",
    );
    assert_has(&a.refused(&run("--land --sandbox", WRITES)), "sandbox");
    assert_eq!(
        (a.status_of("t-x"), a.branches()),
        ("open".into(), vec!["main".into()])
    );
}

#[test]
fn a_run_that_must_finish_says_what_it_leaves() {
    let repo = solo(&["t-x", "t-mine -a alice", "t-later --proposed"]);
    assert_eq!(
        field_of_each(&repo.work("--land", WRITES, 1)["waiting"], "id"),
        ["t-later", "t-mine"]
    );
    repo.work("--land t-mine", WRITES, 0);
    assert_eq!(repo.show("t-mine")["comments"], json!(null));
    repo.work("", "true", 0);
    repo.work("--until-done", "true", 1);
}

/// W3 and W4, under `--land`.
#[test]
fn work_lands_wherever_the_worker_left_it() {
    let repo = solo(&["t-own", "t-loose", "t-main"]);
    repo.git(&["config", "status.showUntrackedFiles", "no"]);
    repo.git(&["checkout", "-q", "--detach"]);
    let script = format!(
        "{WRITES}; case $BEAD_ID in
        t-own) git checkout -qb mine; git add -A; git commit -qm Mine; touch extra ;;
        t-loose) git checkout -q --detach; touch $(git rev-parse --git-path index.lock) ;;
        t-main) git checkout -q main ;;
        esac"
    );
    repo.work("--land", &script, 0);
    assert_eq!(
        repo.files_on("main"),
        ["extra", "first", "t-loose.txt", "t-main.txt", "t-own.txt"]
    );
    assert_eq!(
        repo.recorded("checked").last(),
        Some(&repo.git(&["rev-parse", "main"]))
    );
}

#[test]
fn setup_prepares_each_new_worktree_and_nothing_of_it_lands() {
    let repo = solo(&["t-x"]);
    repo.git(&[
        "config",
        "beads.run.setup",
        "echo set >> ~/setups; mkdir deps; touch deps/lib",
    ]);
    repo.git(&["config", "beads.check", "test -e deps/lib"]);
    assert_has(
        &repo.work_in_words("--land", WRITES),
        "files that git does not ignore",
    );
    assert_eq!((repo.started().len(), repo.branches().len()), (0, 1));

    repo.write(".git/info/exclude", "deps\n");
    repo.bd(&["reopen", "t-x"]);
    repo.work(
        "--land",
        &format!("test -e deps/lib && [ $attempt = 2 ] && {WRITES}"),
        0,
    );
    assert_eq!(repo.recorded("setups").len(), 3);
    assert_eq!(repo.files_on("main"), ["first", "t-x.txt"]);

    repo.plan(&["t-y"]);
    repo.git(&["config", "beads.run.setup", "echo no network; exit 4"]);
    assert_has(&repo.work_in_words("--worktree", WRITES), "> no network");
}

#[test]
fn a_cancelled_run_pushes_its_attempts_and_lands_nothing() {
    let a = team(&["t-works", "t-checks"]);
    a.git(&["config", "beads.check", "echo run >> ~/checked; sleep 600"]);
    let runner = a.start_work(
        "--land -j 2",
        &format!("{WRITES}; [ $BEAD_ID = t-checks ] || {{ echo 1 > ~/works; sleep 600; }}"),
    );
    wait_until("both are under way", || {
        a.recorded("checked").len() + a.recorded("works").len() == 2
    });
    a.bd(&["run", "--cancel"]);
    assert_eq!(
        column(&runner.summary(1)["ran"], "status"),
        ["open", "open"]
    );
    assert_eq!(a.origin().files_on("main"), ["first"]);
    for id in ["t-works", "t-checks"] {
        assert_eq!(
            a.origin().git(&["show", &format!("bead/{id}:{id}.txt")]),
            id
        );
    }
}

#[test]
fn without_a_check_code_lands_only_as_far_as_the_trackers_rules_allow() {
    let repo = solo(&["t-x --acceptance works"]);
    repo.git(&["config", "--global", "--unset", "beads.check"]);
    repo.bd(&["config", "set", "close.require-check", "true"]);
    assert_has(&repo.refused(&run("--land", WRITES)), "requires a check");
    repo.bd(&["config", "set", "close.require-check", "false"]);
    repo.bd(&["config", "set", "close.require-evidence", "true"]);
    let said = repo.work_in_words("--land --retries 0", WRITES);
    assert!(
        said.contains("lands unchecked") && said.contains("requires evidence"),
        "{said}"
    );
    assert_eq!(repo.files_on("main"), ["first"]);
    repo.bd(&["reopen", "t-x"]);
    repo.work("--land", "git bd close t-x --evidence seen", 0);
    assert!(repo.close_reason("t-x").ends_with("Evidence: seen"));
    assert_eq!(repo.files_on("main"), ["first", "t-x.txt"]);
}
