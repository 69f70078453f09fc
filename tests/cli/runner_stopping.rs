//! Timeouts, interruptions and crashes: no worker and no claim is left behind.

use serde_json::json;

use crate::running::{HELD, QUICK, Runner, run, wait_until};
use crate::support::{BINARY, Dir, assert_fields, sorted, tracker};

/// A runner with two workers, each of which ignores SIGTERM and has a child that does too.
fn busy() -> (Dir, Runner) {
    let repo = tracker();
    repo.plan(&["t-a", "t-b", "t-later -p 4"]);
    let runner = repo.runner(
        "-j 2",
        &format!("trap '' TERM; sleep 600 & echo $! > ~/$BEAD_ID.child.pid; {HELD}"),
    );
    for id in ["t-a", "t-b"] {
        repo.await_start(id);
    }
    (repo, runner)
}

#[track_caller]
fn await_no_workers(repo: &Dir) {
    wait_until("the workers end", || {
        !["t-a", "t-b", "t-a.child", "t-b.child"]
            .iter()
            .any(|name| repo.is_alive(name))
    });
}

#[track_caller]
fn assert_cancelled(repo: &Dir, runner: Runner) {
    assert_fields(
        &runner.summary(1),
        json!({"cancelled": true, "closed": 0, "failed": 0}),
    );
    await_no_workers(repo);
    assert_eq!(
        repo.ids(&["ready", "--unassigned"]),
        ["t-a", "t-b", "t-later"]
    );
}

#[test]
fn an_interrupt_stops_the_workers_and_releases_their_claims() {
    let (repo, runner) = busy();
    runner.signal("INT");
    assert_cancelled(&repo, runner);
}

#[test]
fn cancel_does_the_same_from_another_process() {
    let (repo, runner) = busy();
    assert_eq!(repo.json(&["run", "--cancel"])["cancelled"], 1);
    assert_eq!(repo.status_of("t-a"), "open");
    assert_cancelled(&repo, runner);
    assert_eq!(repo.json(&["run", "--cancel"])["cancelled"], 0);
}

#[test]
fn a_run_under_nohup_outlives_a_hangup() {
    let repo = tracker();
    repo.plan(&["t-a", "t-b --deps t-a"]);
    let runner = repo.spawn(
        "sh",
        &[
            &["-c", "trap '' HUP; exec \"$@\"", "sh", BINARY],
            &run("--json", HELD)[..],
        ]
        .concat(),
    );
    repo.await_start("t-a");
    runner.signal("HUP");
    for id in ["t-a", "t-b"] {
        repo.let_go(id, 0);
    }
    assert_eq!(runner.summary(0)["closed"], 2);
}

#[test]
fn workers_die_with_a_killed_runner_and_the_next_run_resumes_without_waiting_for_the_lease() {
    let (repo, runner) = busy();
    drop(runner);
    assert_eq!(repo.status_of("t-a"), "in_progress");
    assert_eq!(repo.runner("", QUICK).summary(0)["closed"], 3);
    assert_eq!(
        sorted(repo.started()),
        ["t-a", "t-a", "t-b", "t-b", "t-later"]
    );
    await_no_workers(&repo);
}

#[test]
fn a_worker_that_runs_out_of_time_is_retried_and_then_fails_its_bead() {
    let repo = tracker();
    repo.plan(&["t-a"]);
    let summary = repo
        .runner("--timeout 1s --retries 1", "sleep 600")
        .summary(1);
    let expected =
        json!({"status": "failed", "attempts": 2, "detail": "the worker ran out of time"});
    assert_fields(&summary["ran"][0], expected);
}

#[test]
fn what_a_finished_worker_left_running_is_stopped() {
    let repo = tracker();
    repo.plan(&["t-a"]);
    repo.bd(&run("", "sleep 600 & echo $! > ~/child.pid"));
    wait_until("the child ends", || !repo.is_alive("child"));
}
