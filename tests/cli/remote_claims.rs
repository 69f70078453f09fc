//! Claims across clones: the three modes, races, leases, and being told of a loss.

use std::os::fd::OwnedFd;

use serde_json::json;

use crate::clones::{exchange, field_of_each, listen, pair, project};
use crate::support::{Dir, assert_has, sorted, words};

/// Eight clones take work from `url` until none is left. Each bead must go to exactly one.
fn drain(a: &Dir, url: &str) {
    a.bd(&["init", "--prefix", "t"]);
    let backlog: Vec<String> = (0..80).map(|n| format!("t-{n}")).collect();
    a.import(
        &backlog
            .iter()
            .map(|id| json!({"id": id, "title": id}))
            .collect::<Vec<_>>(),
    );
    a.bd(&["sync"]);
    let work = |name: String| {
        let clone = a.fresh_clone(&name, &[]);
        clone.git(&["remote", "set-url", "origin", url]);
        // A busy machine must not pass for a remote that hangs.
        clone.git(&["config", "beads.timeout", "120"]);
        let next = || {
            let run = clone.bd(&["ready", "--claim", "--json"]);
            assert!(!run.stderr.contains("provisional"), "{}", run.stderr);
            field_of_each(&run.json(), "id").pop()
        };
        std::iter::from_fn(next)
            .map(|id| format!("{id} {name}"))
            .collect::<Vec<_>>()
    };
    let handed_out = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..8)
            .map(|n| scope.spawn(move || work(format!("worker{n}"))))
            .collect();
        sorted(
            workers
                .into_iter()
                .flat_map(|worker| worker.join().unwrap()),
        )
    });
    let beads = a
        .origin()
        .json(&["list", "--status", "in_progress", "-n", "0"]);
    assert_eq!(field_of_each(&beads, "id"), sorted(backlog));
    let held =
        |bead: &serde_json::Value| format!("{} {}", bead["id"], bead["assignee"]).replace('"', "");
    assert_eq!(
        handed_out,
        sorted(beads.as_array().unwrap().iter().map(held))
    );
}

#[test]
fn eight_clones_drain_a_backlog_over_a_path() {
    drain(&project(), "../origin.git");
}

#[test]
#[ignore = "needs git daemon"]
fn eight_clones_drain_a_backlog_over_git_daemon() {
    let a = project();
    let root = a.root();
    let host = listen(move |stream| {
        let mut daemon = root.command(
            "git",
            &words("daemon --inetd --export-all --enable=receive-pack"),
        );
        daemon
            .arg("--log-destination=none")
            .arg(format!("--base-path={}", root.path.display()));
        daemon
            .stdin(OwnedFd::from(stream.try_clone().unwrap()))
            .stdout(OwnedFd::from(stream));
        std::thread::spawn(move || daemon.status());
    });
    drain(&a, &format!("git://{host}/origin.git"));
}

#[test]
fn a_claim_holds_against_a_clone_that_has_not_pulled() {
    let (a, b, id) = pair();
    assert_eq!(a.bd(&["claim", &id]).stderr, "");
    assert_eq!(a.origin().tip(), a.tip());
    assert_has(
        &b.refused(&["update", &id, "--claim"]),
        "already claimed by alice",
    );
    assert_eq!(b.tip(), a.tip());
    a.bd(&["unclaim", &id]);
    b.bd(&["claim", &id]);
    assert_eq!(a.origin().show(&id)["assignee"], "bob");
}

#[test]
fn one_name_at_one_instant_in_two_clones_is_two_holders() {
    let (a, b, id) = pair();
    let same = |clone: &Dir| {
        clone
            .acting_as("agent")
            .with_env("BEADS_NOW", "2027-02-01T00:00:00Z")
    };
    same(&a).bd(&["claim", &id]);
    assert_has(
        &same(&b).refused(&["claim", &id]),
        "in another worktree, clone or session",
    );
}

#[test]
fn claims_stay_exclusive_after_the_remote_is_renamed() {
    let (a, b, id) = pair();
    a.bd(&["claim", &id]);
    b.git(&["remote", "rename", "origin", "hub"]);
    assert_has(&b.refused(&["claim", &id]), "already claimed by alice");
}

#[test]
fn a_tracker_that_never_travelled_is_not_published_by_a_claim() {
    let a = project();
    a.bd(&["init"]);
    assert_eq!(a.bd(&["claim", &a.new_bead(&["mine"])]).stderr, "");
    assert_eq!(a.origin().beads_refs(), "");
}

#[test]
fn a_provisional_claim_loses_to_a_confirmed_one_and_the_next_command_says_so() {
    let (a, b, id) = pair();
    assert_has(&b.offline(|| b.bd(&["claim", &id])).stderr, "provisional");
    a.bd(&["claim", &id]);
    // The merge happens inside a hook, whose output an agent may never read.
    b.git(&["push"]);
    let notice = b.bd(&["list"]).stderr;
    assert_has(
        &notice,
        &format!("provisional claim of bob on {id} was lost"),
    );
    assert_has(&notice, "held by alice");
    assert_eq!(b.bd(&["list"]).stderr, "");
    assert_eq!(b.show(&id)["assignee"], "alice");
}

#[test]
fn a_lost_claim_is_told_by_a_sync_too() {
    let (a, b, id) = pair();
    b.bd(&["--sandbox", "claim", &id]);
    a.bd(&["claim", &id]);
    b.git(&["push"]);
    assert_has(&b.bd(&["sync"]).stderr, "was lost");
}

#[test]
fn a_strict_claim_fails_offline_but_can_be_given_back() {
    let (a, _, id) = pair();
    a.git(&["config", "beads.claim", "strict"]);
    let before = a.tip();
    assert_has(
        &a.offline(|| a.refused(&["claim", &id])),
        "beads.claim is strict",
    );
    assert_eq!(a.tip(), before);
    a.bd(&["claim", &id]);
    assert_has(
        &a.offline(|| a.bd(&["unclaim", &id])).stderr,
        "until the next sync",
    );
    assert_eq!(a.ready(), [id]);
}

#[test]
fn local_claims_contact_no_one_and_the_earlier_wins() {
    let (a, b, id) = pair();
    let before = a.tip();
    for clone in [&b, &a] {
        clone.git(&["config", "beads.claim", "local"]);
        assert_eq!(clone.bd(&["claim", &id]).stderr, "");
    }
    assert_eq!(a.origin().tip(), before);
    exchange(&a, &b);
    assert_eq!(a.show(&id)["assignee"], "bob");
    a.git(&["config", "beads.claim", "sometimes"]);
    assert_has(&a.refused(&["claim", &id]), "auto, strict or local");
}

#[test]
fn a_heartbeat_keeps_a_lease_against_other_clones() {
    let (a, b, id) = pair();
    a.bd(&["claim", &id, "--lease", "30m"]);
    b.bd(&["sync"]);
    a.advance_minutes(20);
    a.bd(&["heartbeat", &id]);
    a.advance_minutes(20);
    assert_eq!(b.json(&["ready", "--claim"]), json!([]));
    a.advance_minutes(20);
    assert_eq!(b.ids(&["ready", "--claim"]), [id.as_str()]);
    assert_has(&a.refused(&["heartbeat", &id]), "already claimed by bob");
}

#[test]
fn a_claim_that_landed_before_the_connection_broke_counts_once() {
    let (a, _, id) = pair();
    // The ref moves, and the remote's report of that never arrives.
    a.origin().script(
        "hooks/reference-transaction",
        "#!/bin/sh\n[ \"$1\" != committed ] || kill $PPID\n",
    );
    a.git(&["config", "beads.claim", "strict"]);
    assert_eq!(a.ids(&["ready", "--claim"]), [id]);
    assert_eq!(a.origin().tip(), a.tip());
}
