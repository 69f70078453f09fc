//! Many commands of one clone that go through the remote at once.

use std::fs::File;

use serde_json::{Value, json};

use crate::clones::{field_of_each, listen, pair, published};
use crate::running::{HELD, QUICK, Runner, wait_until};
use crate::support::{BINARY, Dir, assert_fields, assert_has, sorted, words};

const NEXT: &str = "ready --claim --sort oldest --json";

fn start(clone: &Dir, agent: &str, line: &str) -> Runner {
    clone
        .acting_as(agent)
        .with_env("BEADS_SESSION", agent)
        .spawn(BINARY, &words(line))
}

/// Starts a command for each line, each once the one before is in the queue. The first is pushing.
fn queue_up(a: &Dir, lines: &[&str]) -> Vec<Runner> {
    a.hold_pushes();
    let mut agents = Vec::new();
    for (n, line) in lines.iter().enumerate() {
        agents.push(start(a, &format!("agent{n}"), line));
        a.await_queue(n + 1);
        wait_until("the first push arrives", || a.pushes() == 1);
    }
    agents
}

#[track_caller]
fn confirmed_id(claimed: Value) -> String {
    assert_eq!(claimed[0]["claim"]["confirmed"], true, "{claimed}");
    claimed[0]["id"].as_str().unwrap().to_owned()
}

fn holders(clone: &Dir) -> Vec<String> {
    field_of_each(&clone.json(&words("list -s in_progress -n 0")), "assignee")
}

#[test]
fn sixteen_claims_take_two_pushes_and_are_served_in_order() {
    let (a, _) = published();
    a.publish_backlog(20);
    let agents = queue_up(&a, &[NEXT; 16]);
    a.let_pushes_go();
    for (n, agent) in agents.into_iter().enumerate() {
        assert_eq!(confirmed_id(agent.summary(0)), format!("t-{n}"));
    }
    assert_eq!((a.pushes(), a.origin().tip()), (2, a.tip()));
    assert_eq!(a.bd(&["list"]).stderr, "");
    a.fsck();
}

#[test]
fn each_change_in_a_push_has_its_own_outcome_and_its_own_commit() {
    let (a, id) = published();
    a.publish_backlog(3);
    let closer = a.acting_as("agent3").with_env("BEADS_SESSION", "agent3");
    closer.bd(&["claim", &id, "--lease", "1h"]);
    let close = format!("close {id} --json");
    let mut agents = queue_up(
        &a,
        &["claim t-0 --json", "claim t-1 --json", "claim t-1", &close],
    );
    // A write that needs no remote does not wait for those that do.
    a.bd(&["update", "t-1", "-p", "0"]);
    a.let_pushes_go();
    let loser = agents.remove(2);
    wait_until("the second claim of one bead is refused", || {
        loser
            .printed("stderr")
            .contains("already claimed by agent1")
    });
    for agent in agents {
        agent.summary(0);
    }
    assert_eq!(
        (a.pushes(), a.origin().status_of(&id)),
        (2, "closed".into())
    );
    assert_fields(&a.show("t-1"), json!({"assignee": "agent1", "priority": 0}));
    assert_eq!(closer.bd(&["list"]).stderr, "");
    assert_has(&closer.bd(&["undo"]).stdout, "close");
    assert_eq!(a.json(&["conflicts"]), json!([]));
}

/// H1.
#[test]
fn crowds_in_several_clones_get_confirmed_and_distinct_beads() {
    let (a, _) = published();
    a.publish_backlog(40);
    a.git(&["config", "--global", "beads.timeout", "250"]);
    a.origin().script(
        "hooks/pre-receive",
        "#!/bin/sh\ncat >/dev/null\nsleep 0.2\n",
    );
    let clones = ["b", "c", "d", "e"].map(|name| a.teammate(name));
    let agents: Vec<Runner> = (0..32)
        .map(|n| start(&clones[n % 4], &format!("agent{n}"), NEXT))
        .collect();
    let claimed = sorted(
        agents
            .into_iter()
            .map(|agent| confirmed_id(agent.summary(0))),
    );
    assert_eq!(claimed, sorted((0..32).map(|n| format!("t-{n}"))));
    assert_eq!(
        holders(&a.origin()),
        sorted((0..32).map(|n| format!("agent{n}")))
    );
}

/// H1.
#[test]
fn a_claim_that_tires_of_the_queue_fails_and_is_never_provisional() {
    let (a, id) = published();
    a.publish_backlog(2);
    let mut agents = queue_up(&a, &[NEXT]);
    for line in [vec!["claim", &id], vec!["sync"]] {
        let error = a.error(&[&line[..], &["--lock-timeout", "100ms"]].concat());
        assert_eq!(error["code"], "busy");
    }
    a.let_pushes_go();
    agents.remove(0).summary(0);
    assert_eq!([a.status_of(&id), a.origin().status_of(&id)], ["open"; 2]);
}

#[test]
fn lock_timeout_bounds_the_wait_for_a_writer() {
    let (a, id) = published();
    let lock = File::open(a.path.join(".git/beads-local/write")).unwrap();
    lock.lock().unwrap();
    for limit in ["0", "0s", "50ms", "0.1"] {
        assert_eq!(
            a.error(&["close", &id, "--lock-timeout", limit])["code"],
            "locked"
        );
    }
    drop(lock);
    assert_has(
        &a.bd(&["close", &id, "--lock-timeout", "soon"]).stderr,
        "is not used",
    );
}

/// Three agents are in one push, which the origin holds. The first of them leads.
fn three_in_one_push(a: &Dir) -> Vec<Runner> {
    a.publish_backlog(6);
    a.hold_pushes();
    let lock = File::open(a.path.join(".git/beads-local/sync")).unwrap();
    lock.lock().unwrap();
    let mut agents = Vec::new();
    for n in 0..3 {
        agents.push(start(a, &format!("agent{n}"), NEXT));
        a.await_queue(n + 1);
    }
    drop(lock);
    wait_until("the push arrives", || a.pushes() == 1);
    agents
}

#[test]
fn whichever_member_of_a_push_is_killed_nothing_is_doubled_or_stranded() {
    // Any of the three may lead, so killing two at once also takes the leader in some round.
    for victims in [&[0][..], &[1], &[2], &[0, 1], &[1, 2], &[0, 2]] {
        let (a, _) = published();
        let agents = three_in_one_push(&a).into_iter().enumerate();
        let survivors: Vec<_> = agents.filter(|(n, _)| !victims.contains(n)).collect();
        a.let_pushes_go();
        let names = sorted(survivors.iter().map(|(n, _)| format!("agent{n}")));
        for (n, agent) in survivors {
            assert_eq!(confirmed_id(agent.summary(0)), format!("t-{n}"));
        }
        assert_eq!(holders(&a.origin()), names, "{victims:?}");
        assert_eq!(a.json(&["conflicts"]), json!([]));
    }
}

#[test]
fn the_claim_of_a_lone_killed_command_is_given_back_as_it_was() {
    let (a, id) = published();
    a.bd(&["assign", &id, "agent0"]);
    drop(queue_up(&a, &[&format!("claim {id}")]));
    a.let_pushes_go();
    wait_until("the orphaned push lands", || {
        a.origin().status_of(&id) == "in_progress"
    });
    assert_has(&a.bd(&["sync"]).stderr, "is free again");
    assert_fields(
        &a.origin().show(&id),
        json!({"status": "open", "assignee": "agent0"}),
    );
}

#[test]
fn an_agent_that_claims_again_after_a_kill_keeps_its_new_claim() {
    let (a, id) = published();
    let line = format!("claim {id} --json");
    drop(queue_up(&a, &[&line]));
    a.let_pushes_go();
    wait_until("the orphaned push lands", || {
        a.origin().status_of(&id) == "in_progress"
    });
    assert_eq!(confirmed_id(start(&a, "agent0", &line).summary(0)), id);
    a.bd(&["sync"]);
    assert_eq!(holders(&a.origin()), ["agent0"]);
}

/// H8.
#[test]
fn six_claims_wait_for_a_hung_remote_once() {
    let (a, _) = published();
    a.publish_backlog(6);
    let (sender, connections) = std::sync::mpsc::channel();
    let host = listen(move |stream| drop(sender.send(stream)));
    a.use_url(&format!("http://{host}/r.git"));
    a.git(&["config", "beads.timeout", "2"]);
    let lock = File::open(a.path.join(".git/beads-local/sync")).unwrap();
    lock.lock().unwrap();
    let agents: Vec<Runner> = (0..6)
        .map(|n| start(&a, &format!("agent{n}"), NEXT))
        .collect();
    a.await_queue(6);
    drop(lock);
    for agent in agents {
        assert_fields(
            &agent.summary(0)[0]["claim"],
            json!({"confirmed": false, "provisional": true}),
        );
    }
    assert_eq!((connections.try_iter().count(), holders(&a).len()), (1, 6));
}

/// H9.
#[test]
fn a_change_that_landed_although_its_push_timed_out_counts_once() {
    for line in [
        "ready --claim --lease 1h",
        "create new --id t-new -s in_progress",
    ] {
        let (a, b, _) = pair();
        // The ref moves, and from then on the remote hangs.
        let hang = "#!/bin/sh\n[ \"$1\" != committed ] || { touch ~/hung; sleep 60; }\n";
        a.origin().script("hooks/reference-transaction", hang);
        a.git(&[
            "config",
            "remote.origin.uploadpack",
            "[ ! -e ~/hung ] || exit 1; git upload-pack",
        ]);
        a.git(&["config", "beads.timeout", "3"]);
        assert_has(
            &a.with_env("BEADS_NOW", "").bd(&words(line)).stderr,
            "provisional",
        );
        assert_eq!(holders(&a.origin()), ["alice"]);

        std::fs::remove_file(a.origin().path.join("hooks/reference-transaction")).unwrap();
        a.git(&["config", "--unset", "remote.origin.uploadpack"]);
        a.git(&["config", "beads.timeout", "250"]);
        assert_eq!(a.bd(&["sync"]).stderr, "");
        b.bd(&["sync"]);
        assert_eq!(
            (holders(&b), b.json(&["conflicts"])),
            (vec!["alice".to_owned()], json!([]))
        );
        confirmed_id(b.json(&words("list -s in_progress")));
    }
}

#[test]
fn a_runner_closes_and_claims_in_one_push() {
    let (a, id) = published();
    a.bd(&["close", &id]);
    a.publish_backlog(4);
    a.count_pushes();
    assert_eq!(a.runner("", QUICK).summary(0)["closed"], 4);
    assert_eq!((a.pushes(), a.origin().tip()), (5, a.tip()));
}

#[test]
fn a_runner_takes_and_renews_all_its_leases_together() {
    let (a, _) = published();
    a.publish_backlog(5);
    a.count_pushes();
    let runner = a.with_env("BEADS_NOW", "").runner("-j 6 --lease 15s", HELD);
    let heartbeats = || {
        a.origin()
            .git(&words("log --format=%s refs/beads/data"))
            .matches("heartbeat")
            .count()
    };
    wait_until("a renewal arrives", || heartbeats() > 0);
    runner.signal("STOP");
    let (pushes, renewed) = (a.pushes(), heartbeats());
    assert!(
        renewed % 6 == 0 && pushes <= 2 + renewed / 6,
        "{pushes} pushes for {renewed} renewals"
    );
    runner.signal("CONT");
    a.bd(&["run", "--cancel"]);
}

#[test]
fn a_runner_tends_its_workers_while_a_push_hangs() {
    let (a, id) = published();
    a.bd(&["close", &id]);
    a.publish_backlog(2);
    let runner = a.runner("-j 2 --retries 1", &format!("rm -f ~/$BEAD_ID.go; {HELD}"));
    a.await_start("t-0");
    a.await_start("t-1");
    a.hold_pushes();
    a.let_go("t-0", 0);
    wait_until("the close is being pushed", || a.pushes() == 1);
    a.let_go("t-1", 1);
    wait_until("the other worker is tried again", || a.started().len() == 3);
    a.let_pushes_go();
    a.let_go("t-1", 0);
    assert_eq!(runner.summary(0)["closed"], 2);
}

#[test]
fn a_private_bead_that_is_edited_during_the_push_of_its_claim_keeps_both() {
    let (a, id) = published();
    let wisp = a.new_bead(&["wisp", "--ephemeral"]);
    let mut agents = queue_up(&a, &[&format!("claim {id} {wisp} --json")]);
    a.bd(&["update", &wisp, "-d", "meanwhile"]);
    a.let_pushes_go();
    agents.remove(0).summary(0);
    assert_fields(
        &a.show(&wisp),
        json!({"description": "meanwhile", "assignee": "agent0"}),
    );
}

#[test]
fn one_commands_broken_login_is_not_anothers() {
    let (a, _) = published();
    a.publish_backlog(4);
    a.git(&[
        "config",
        "remote.origin.receivepack",
        "[ $BEADS_ACTOR = agent3 ] || exit 1; git receive-pack",
    ]);
    let lock = File::open(a.path.join(".git/beads-local/sync")).unwrap();
    lock.lock().unwrap();
    let mut agents: Vec<Runner> = (0..4)
        .map(|n| start(&a, &format!("agent{n}"), NEXT))
        .collect();
    a.await_queue(4);
    drop(lock);
    confirmed_id(agents.remove(3).summary(0));
}

#[test]
fn a_suspended_command_is_passed_over_and_served_when_it_goes_on() {
    let (a, _) = published();
    a.publish_backlog(3);
    let mut agents = queue_up(&a, &[NEXT; 2]);
    agents[1].signal("STOP");
    a.let_pushes_go();
    assert_eq!(confirmed_id(agents.remove(0).summary(0)), "t-0");
    assert_eq!(
        confirmed_id(a.json(&words("ready --claim --sort oldest --lock-timeout 2s"))),
        "t-1"
    );
    agents[0].signal("CONT");
    assert_eq!(confirmed_id(agents.remove(0).summary(0)), "t-2");
}
