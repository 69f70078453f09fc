//! Where a run needs a person: questions, reviews, gates, and steering.

use serde_json::json;

use crate::running::{HELD, QUICK, run, wait_until};
use crate::support::{BINARY, Dir, assert_fields, assert_has, column, records, sorted, tracker};
use crate::workshop::{WRITES, solo, team};

const ASKS: &str = r#"grep -q 'Answer: ' ~/$BEAD_ID.brief.$attempt || exec git bd report $BEAD_ID "Question: Which port?""#;

/// W5.
#[test]
fn a_question_parks_the_bead_until_it_is_answered() {
    let repo = tracker();
    repo.plan(&["t-x", "t-y --deps t-x"]);
    let summary = repo.work("t-x", ASKS, 0);
    assert_has(
        summary["waiting"][0]["reason"].as_str().unwrap(),
        "\"Which port?\"; reply with `git bd answer t-x",
    );
    assert_eq!(repo.ready(), [""; 0]);
    assert_has(&repo.refused(&["answer", "t-y", "Yes"]), "no open question");
    repo.bd(&["answer", "t-x", "8080"]);
    assert_eq!(repo.work("", ASKS, 0)["closed"], 1);
    assert_has(&repo.brief("t-x", 2), "Answer: 8080");
    // A clone of a release that lacks `answer` can only comment.
    repo.bd(&["comment", "t-y", "Answer: the same"]);
    assert_eq!(repo.work("--until-done", ASKS, 0)["closed"], 1);
}

/// W6.
#[test]
fn a_blocker_that_a_worker_files_is_part_of_the_plan() {
    let repo = tracker();
    repo.plan(&["t-e -t epic", "t-x --deps parent-child:t-e"]);
    repo.work(
        "--parent t-e",
        r#"[ $BEAD_ID$attempt != t-x1 ] || git bd block t-x "Need a key""#,
        0,
    );
    assert_eq!(repo.started(), ["t-x", "t-e.1", "t-x"]);
    assert_eq!(repo.status_of("t-e"), "closed");
}

/// W7.
#[test]
fn no_worker_gets_a_bead_for_a_person() {
    let repo = tracker();
    repo.plan(&["t-sign -l human -p 0"]);
    let summary = repo.runner("", QUICK).summary(0);
    assert_has(
        summary["waiting"][0]["reason"].as_str().unwrap(),
        "for a person",
    );
    assert_has(&repo.refused(&run("t-sign", QUICK)), "for a person");
    assert_eq!(repo.json(&["ready", "--claim"]), json!([]));
    assert_eq!(repo.started(), [""; 0]);
    assert_eq!(repo.ids(&["ready", "--claim", "-l", "human"]), ["t-sign"]);
}

#[test]
fn reviewed_code_lands_once_it_is_approved_and_not_before() {
    let a = team(&["t-x", "t-y --deps t-x"]);
    let (b, origin) = (a.teammate("bob"), a.origin());
    let summary = a.work("--review", "echo one > code; git bd close t-x -r Mine", 1);
    assert_has(&summary["waiting"].to_string(), "bead/t-x awaits review");
    assert_eq!(
        a.recorded("checked"),
        [origin.git(&["rev-parse", "bead/t-x"])]
    );
    a.work("--land", "exit 9", 1);

    // The reviewer looks at the branch in the runner's own clone, and stays on it.
    a.git(&["checkout", "-q", "bead/t-x"]);
    let reviewed = a.git(&["rev-parse", "HEAD"]);
    b.bd(&["reject", "t-x", "Count to two"]);
    assert_has(&b.refused(&["reject", "t-x", "Again"]), "not under review");
    a.work(
        "--review",
        "echo two >> code; git bd close t-x -r Counted",
        1,
    );
    assert_has(
        &a.brief("t-x", 2),
        "sent the work back:\n\n    Count to two",
    );
    assert_eq!(
        [
            a.git(&["rev-parse", "HEAD"]),
            a.git(&["status", "--porcelain"])
        ],
        [reviewed, String::new()]
    );
    assert_eq!(origin.files_on("main"), ["first"]);

    b.bd(&["approve", "t-x"]);
    b.work("--review t-x", "exit 9", 0);
    assert_eq!(origin.git(&["show", "main:code"]), "one\ntwo");
    assert!(
        b.close_reason("t-x")
            .starts_with("Counted\nOutput: commit ")
    );
    assert_eq!(
        (a.started().len(), origin.branches()),
        (2, vec!["main".into()])
    );
}

#[test]
fn approved_code_that_no_longer_passes_is_mended_and_reviewed_again() {
    let a = team(&["t-x"]);
    a.work("--review", WRITES, 1);
    a.bd(&["approve", "t-x"]);
    a.commit_code("broken");
    a.git(&["push", "-q"]);
    a.work("--review", "rm broken", 1);
    assert_eq!(a.origin().landings_of("t-x"), 0);
    assert_eq!(a.origin().files_on("bead/t-x"), ["first", "t-x.txt"]);
    assert_has(&a.bd(&["show", "t-x"]).stdout, "awaited");
}

#[test]
fn a_protected_target_gets_a_branch_whose_merge_closes_the_bead() {
    let a = team(&["t-x", "t-y --deps t-x"]);
    let forge = a.fresh_clone("forge", &[]).with_env("MERGING", "1");
    let protection = "#!/bin/sh\n[ $1 != refs/heads/main ] || [ -n \"$MERGING\" ] || { echo protected branch; exit 1; }\n";
    a.origin().script("hooks/update", protection);
    let runner = a.start_work(
        "--land --wait --until-done --poll 1s",
        &format!("[ $BEAD_ID = t-x ] || cat t-x.txt || exit; {WRITES}"),
    );
    for (id, how) in [("t-x", "--squash"), ("t-y", "--no-ff")] {
        wait_until("a review is wanted", || {
            a.bd(&["show", id]).stdout.contains("main is protected")
        });
        forge.git(&["fetch", "-q"]);
        forge.git(&[
            "merge",
            "-q",
            "--no-commit",
            how,
            &format!("origin/bead/{id}"),
        ]);
        forge.git(&["commit", "-qm", "Merge a pull request"]);
        forge.git(&["push", "-q"]);
    }
    assert_eq!(runner.summary(0)["closed"], 2);
    assert_eq!(a.started(), ["t-x", "t-y"]);
    assert_has(&a.close_reason("t-x"), "\nEvidence: the check passed on ");
}

#[test]
fn a_run_that_waits_tells_of_each_need_once_and_goes_on_when_it_is_met() {
    let repo = solo(&["t-asks", "t-gated", "t-sign -l human", "t-fails"]);
    let gate = repo.json(&["gate", "create", "--blocks", "t-gated"])["id"].take();
    repo.git(&["config", "beads.notify", "cat >> ~/events"]);
    let script = format!("case $BEAD_ID$attempt in t-asks*) {ASKS} ;; t-fails1) exit 1 ;; esac");
    let runner = repo.start_work("--wait --until-done", &script);
    let events = || records(&repo.recorded("events").join("\n"));
    wait_until("all is told", || events().len() == 4);
    let question = events()
        .into_iter()
        .find(|event| event["event"] == "question")
        .unwrap();
    assert_fields(
        &question,
        json!({"id": "t-asks", "text": "Which port?", "next": "git bd answer t-asks TEXT"}),
    );
    assert_has(
        &repo.bd(&["run", "--status"]).stdout,
        "t-asks needs you: Which port?",
    );

    repo.plan(&["t-new"]);
    repo.bd(&["answer", "t-asks", "8080"]);
    repo.bd(&["gate", "resolve", gate.as_str().unwrap()]);
    repo.bd(&["reopen", "t-fails"]);
    repo.bd(&["close", "t-sign"]);
    assert_eq!(runner.summary(0)["closed"], 4);
    assert_eq!(
        sorted(column(&json!(events()), "event")),
        ["ended", "failed", "gate", "human", "question"]
    );
}

#[test]
fn a_notifier_that_fails_costs_only_a_note() {
    let repo = solo(&["t-x"]);
    repo.git(&["config", "beads.notify", "echo no route >&2; exit 1"]);
    assert_has(
        &repo.bd(&run("", QUICK)).stderr,
        "beads.notify did not take an event: it failed: no route",
    );
}

/// Stops a detached runner, even if its test fails.
struct Cancel<'a>(&'a Dir);

impl Drop for Cancel<'_> {
    fn drop(&mut self) {
        self.0.attempt(&["run", "--cancel"]);
    }
}

#[test]
fn a_run_in_the_background_can_be_watched_and_steered() {
    let repo = tracker();
    repo.plan(&["t-x", "t-y"]);
    let _cancel = Cancel(&repo);
    assert_has(&repo.refused(&run("--background t-none", HELD)), "t-none");
    assert_has(&repo.refused(&["run", "--log", "t-x"]), "no log of t-x");
    let script = format!("echo early; trap 'echo late' EXIT; {HELD}");
    let pid = repo.root().json(
        &[
            &["-C", "app"],
            &run("--background --wait -j 2", &script)[..],
        ]
        .concat(),
    )["pid"]
        .take();
    wait_until("both start", || repo.started().len() == 2);
    let status = || repo.json(&["run", "--status"])["runners"].take();
    wait_until("both are shown", || {
        status()[0]["jobs"][1]["phase"] == "working"
    });
    assert_eq!(status()[0]["pid"], pid);

    assert_eq!(repo.json(&["run", "--cancel", "t-x"])[0]["status"], "open");
    assert!(!repo.is_alive("t-x") && repo.is_alive("t-y"));
    assert_has(
        &repo.refused(&["run", "--cancel", "t-x"]),
        "no runner of this clone is working on t-x",
    );

    let follower = repo.spawn(BINARY, &["run", "--log", "t-y", "--follow"]);
    wait_until("the log is shown", || {
        follower.printed("stdout") == "early\n"
    });
    repo.let_go("t-y", 0);
    wait_until("all of it is", || {
        follower.printed("stdout") == "early\nlate\n"
    });
    wait_until("the run says so", || {
        repo.bd(&["run", "--log"]).stdout.contains("t-y closed")
    });
    assert_eq!(repo.json(&["run", "--cancel"])["cancelled"], 1);
    assert_eq!((status(), repo.started().len()), (json!([]), 2));
}

/// W8.
#[test]
fn a_run_whose_workers_all_fail_at_once_stops_and_leaves_the_backlog_open() {
    let ids = ["t-a", "t-b", "t-c", "t-d", "t-e", "t-f", "t-g"];
    let repo = solo(&ids);
    for flags in ["", "--land", "-j 2 --wait"] {
        let summary = repo.work(flags, "echo usage limit reached; exit 1", 1);
        assert_fields(&summary, json!({"stopped": true, "failed": 0}));
        assert!(
            (3..=4).contains(&summary["ran"].as_array().unwrap().len()),
            "{summary}"
        );
        assert_eq!(repo.ready(), ids);
    }
    assert_has(&repo.work_in_words("", "no-such-agent"), "no-such-agent");
    let summary = repo.work("", "[ $BEAD_ID = t-c ] || [ $BEAD_ID = t-f ]", 1);
    assert_fields(&summary, json!({"stopped": false, "failed": 5}));
}

/// W10.
#[test]
fn a_worker_is_stopped_when_another_clone_ends_its_claim() {
    let a = team(&["t-x", "t-y"]);
    let b = a.teammate("bob");
    let runner = a.runner("-j 2 --poll 1s --lease 1h", HELD);
    wait_until("both start", || a.started().len() == 2);
    b.bd(&["sync"]);
    b.bd(&["close", "t-x"]);
    b.bd(&["defer", "t-y"]);
    let summary = runner.summary(0);
    assert_eq!(
        column(&summary["ran"], "detail"),
        ["its claim ended, so the worker was stopped; bob ended it"; 2]
    );
    assert_has(&a.bd(&["run", "--log", "t-x"]).stdout, "bob ended it");
}
