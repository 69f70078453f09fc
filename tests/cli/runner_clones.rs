//! Runners in several clones, with one backlog.

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use crate::clones::{field_of_each, pair};
use crate::running::{HELD, QUICK, run, wait_until};
use crate::support::{BINARY, Dir, assert_fields, assert_has, sorted, words};

/// The kind of each edge of step `n`, and the step that it waits for. Steps 0 to 3 are a diamond, 4
/// fails, 5 depends on that, 6 is its failure path, 7 is behind a human gate, and the rest are a
/// lattice.
fn edges(n: usize) -> Vec<(&'static str, usize)> {
    match n {
        0 => vec![],
        1 | 2 => vec![("blocks", 0)],
        3 => vec![("blocks", 1), ("blocks", 2)],
        5 => vec![("blocks", 4)],
        6 => vec![("conditional-blocks", 4)],
        4 | 7..14 => vec![("blocks", 3)],
        _ => vec![("blocks", n - 6), ("blocks", n - 5)],
    }
}

fn step(n: usize) -> Value {
    let id = format!("t-s{n}");
    let edge =
        |(kind, on)| json!({"issue_id": id, "depends_on_id": format!("t-s{on}"), "type": kind});
    let dependencies: Vec<Value> = edges(n)
        .into_iter()
        .map(edge)
        .chain([part_of_plan(&id)])
        .collect();
    json!({"id": id, "title": id, "status": "proposed", "dependencies": dependencies})
}

fn part_of_plan(id: &str) -> Value {
    json!({"issue_id": id, "depends_on_id": "t-plan", "type": "parent-child"})
}

#[test]
fn three_runners_do_each_of_sixty_beads_once_and_in_order() {
    let (a, b, _) = pair();
    a.plan(&["t-plan -t epic --proposed"]);
    a.import(&(0..60).map(step).collect::<Vec<_>>());
    let gate = a.json(&words("gate create --blocks t-s7"))["id"].take();
    a.bd(&["approve", "t-plan"]);
    a.bd(&["sync"]);
    let clones = [a.clone(), b, a.teammate("carol")];
    // The lattice is six wide and a runner has two slots, so its first row can end only once all
    // three take part.
    let script = r#"echo start $BEAD_ID >> ~/events; echo $BD_ACTOR >> ~/actors
        case $BEAD_ID in t-s[89]|t-s1[0-3]) until [ $(sort -u ~/actors | wc -l) = 3 ]; do sleep 0.1; done;; esac
        echo end $BEAD_ID >> ~/events; [ $BEAD_ID != t-s4 ] || [ -e ~/mended ]"#;
    let run_all = |codes: &dyn Fn(&Dir) -> i32| {
        let runners = clones
            .each_ref()
            .map(|clone| clone.runner("--parent t-plan -j 2", script));
        clones
            .iter()
            .zip(runners)
            .map(|(clone, runner)| runner.summary(codes(clone)))
            .collect::<Vec<_>>()
    };
    let failed_here = |clone: &Dir| {
        wait_until("t-s4 ends", || {
            a.recorded("events").contains(&"end t-s4".into())
        });
        i32::from(clone.has_file(".git/beads-local/logs/t-s4.log"))
    };
    for summary in run_all(&failed_here) {
        assert_eq!(
            field_of_each(&summary["waiting"], "id"),
            ["t-s4", "t-s5", "t-s7"]
        );
        assert_has(&summary["waiting"].to_string(), gate.as_str().unwrap());
    }
    assert_eq!(a.recorded("events").len(), 2 * 58);

    a.bd(&["gate", "resolve", gate.as_str().unwrap()]);
    a.root().write("home/mended", "");
    a.bd(&["reopen", "t-s4"]);
    a.bd(&["sync"]);
    run_all(&|_| 0);
    let events = a.recorded("events");
    let expected = (0..60)
        .chain([4])
        .flat_map(|n| [format!("start t-s{n}"), format!("end t-s{n}")]);
    assert_eq!(sorted(&events), sorted(expected));
    let at = |event: String| events.iter().position(|one| *one == event).unwrap();
    for (n, (_, on)) in (0..60).flat_map(|n| edges(n).into_iter().map(move |edge| (n, edge))) {
        assert!(
            at(format!("end t-s{on}")) < at(format!("start t-s{n}")),
            "t-s{n} ran before t-s{on}"
        );
    }
    for clone in &clones {
        clone.bd(&["sync"]);
        assert_eq!(
            clone
                .ids(&words("list --parent t-plan -s closed -n 0"))
                .len(),
            60
        );
        assert_eq!(clone.status_of("t-plan"), "closed");
    }
}

#[test]
fn another_runner_takes_over_from_a_killed_one_when_the_lease_ends() {
    let (a, b, id) = pair();
    // The first runner's clock stands still, at a time that makes its lease end a few seconds from
    // now.
    let end = Utc::now() + TimeDelta::seconds(5);
    let killed = a
        .with_env("BEADS_NOW", &(end - TimeDelta::hours(1)).to_rfc3339())
        .runner("--lease 1h", HELD);
    a.await_start(&id);
    drop(killed);
    assert_eq!(
        b.with_env("BEADS_NOW", "").runner("", QUICK).summary(0)["closed"],
        1
    );
    assert!(Utc::now() >= end);
    assert_eq!(
        b.show(&id)["comments"][0]["text"],
        "Took over from alice, whose lease had run out."
    );
    assert_eq!(a.started().len(), 2);
    wait_until("the first worker ends", || !a.is_alive(&id));
}

#[test]
fn a_lease_is_renewed_through_the_remote() {
    let (a, _, id) = pair();
    let runner = a.with_env("BEADS_NOW", "").runner("--lease 20s", HELD);
    wait_until("a renewal arrives", || {
        a.origin()
            .git(&words("log --format=%s refs/beads/data"))
            .contains("heartbeat")
    });
    a.let_go(&id, 0);
    assert_eq!(runner.summary(0)["closed"], 1);
}

#[test]
fn a_worker_whose_bead_is_taken_over_is_stopped() {
    let (a, b, id) = pair();
    let runner = a.runner("--lease 1s", HELD);
    a.await_start(&id);
    b.bd(&["claim", &id, "--force"]);
    let summary = runner.summary(0);
    assert_has(
        summary["ran"][0]["detail"].as_str().unwrap(),
        "its claim ended",
    );
    assert!(!a.is_alive(&id));
    assert_fields(
        &a.show(&id),
        json!({"status": "in_progress", "assignee": "bob"}),
    );
}

#[test]
fn a_worker_is_stopped_at_once_even_if_the_one_who_took_over_has_finished() {
    let (a, b, id) = pair();
    let runner = a.runner("--lease 1h", HELD);
    a.await_start(&id);
    for line in [
        vec!["claim", &id, "--force"],
        vec!["close", &id, "-r", "mine"],
        vec!["sync"],
    ] {
        b.bd(&line);
    }
    a.bd(&["sync"]);
    assert_has(
        runner.summary(0)["ran"][0]["detail"].as_str().unwrap(),
        "its claim ended",
    );
    assert_eq!(a.show(&id)["close_reason"], "mine");
}

#[test]
fn other_clones_learn_of_a_close_while_its_worker_still_runs() {
    let (a, b, id) = pair();
    let runner = a.runner("", &format!("git bd close $BEAD_ID; {HELD}"));
    wait_until("the close arrives", || {
        b.bd(&["sync"]);
        b.status_of(&id) == "closed"
    });
    a.let_go(&id, 0);
    assert_eq!(runner.summary(0)["ran"][0]["exit_code"], 0);
}

#[test]
fn an_outage_does_not_stop_the_workers_of_a_strict_clone() {
    let (a, _, id) = pair();
    a.git(&["config", "beads.claim", "strict"]);
    let runner = a.spawn(BINARY, &run("-j 2 --poll 1s", HELD));
    a.await_start(&id);
    a.offline(|| {
        wait_until("the outage is noted", || {
            runner.printed("stderr").contains("cannot be confirmed")
        })
    });
    a.let_go(&id, 0);
    wait_until("the run ends", || {
        runner.printed("stdout").contains("1 closed")
    });
}
