//! A host that is busy, or that words a lost race in its own way, is not one that is offline.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::clones::{pair, published};
use crate::hosts::http_origin;
use crate::running::{HELD, QUICK, wait_until};
use crate::support::{assert_has, sorted, words};

/// H2. The last wording is one that no list could have.
#[test]
fn a_lost_race_is_retried_whatever_the_host_calls_it() {
    for wording in [
        "TF401028: The reference has already been updated",
        "fatal error in commit_refs",
        "nein",
    ] {
        let (a, b, id) = pair();
        let other = a.new_bead(&["other", "-p", "3"]);
        a.bd(&["sync"]);
        b.bd(&["sync"]);
        b.bd(&["--sandbox", "claim", &id]);
        b.git(&[
            "push",
            "-q",
            "--no-verify",
            "origin",
            "refs/beads/data:refs/rival/data",
        ]);
        let lose_once = format!(
            "#!/bin/sh\nrm hooks/pre-receive\nenv -u GIT_QUARANTINE_PATH git update-ref refs/beads/data refs/rival/data\necho '{wording}'\nexit 1\n"
        );
        a.origin().script("hooks/pre-receive", &lose_once);
        let claimed = a.json(&["ready", "--claim"]);
        assert_eq!(
            (&claimed[0]["id"], &claimed[0]["claim"]["confirmed"]),
            (&json!(other), &json!(true))
        );
    }
}

/// H2.
#[test]
fn a_passing_fault_of_the_host_is_outlasted_and_a_lasting_one_gives_no_claim() {
    let (a, id) = published();
    a.origin().script(
        "hooks/pre-receive",
        "#!/bin/sh\necho 'fatal error in commit_refs'\nexit 1\n",
    );
    assert_eq!(
        a.error(&["claim", &id, "--lock-timeout", "0"])["code"],
        "busy"
    );
    a.origin().script(
        "hooks/pre-receive",
        "#!/bin/sh\nrm hooks/pre-receive\necho 'oops'\nexit 1\n",
    );
    assert_eq!(a.json(&["claim", &id])[0]["claim"]["confirmed"], true);
}

/// H3.
#[test]
fn runners_wait_as_long_as_the_host_asks_and_do_each_bead_once() {
    let (a, b, id) = pair();
    a.publish_backlog(3);
    let too_soon = Arc::new(AtomicBool::new(false));
    for clone in [&a, &b] {
        let (requests, closed_until, too_soon) = (
            AtomicUsize::new(0),
            Mutex::new(Instant::now()),
            too_soon.clone(),
        );
        clone.use_url(&http_origin(&a, move |_| {
            let mut closed_until = closed_until.lock().unwrap();
            too_soon.fetch_or(Instant::now() < *closed_until, SeqCst);
            [0, 4, 5].contains(&requests.fetch_add(1, SeqCst)).then(|| {
                *closed_until = Instant::now() + Duration::from_secs(3);
                "429 Too Many Requests\r\nRetry-After: 3".to_owned()
            })
        }));
    }
    for runner in [&a, &b].map(|clone| clone.runner("", QUICK)) {
        runner.summary(0);
    }
    assert_eq!(sorted(a.started()), sorted([&id, "t-0", "t-1", "t-2"]));
    assert!(!too_soon.load(SeqCst));
}

#[test]
fn a_long_retry_after_fails_at_once_and_binds_the_next_command() {
    let (a, id) = published();
    a.bd(&["claim", &id, "--lease", "1h"]);
    let other = a.new_bead(&["other"]);
    let requests = Arc::new(AtomicUsize::new(0));
    let counter = requests.clone();
    a.use_url(&http_origin(&a, move |_| {
        counter.fetch_add(1, SeqCst);
        Some("403 Forbidden\r\nretry-after: 900".into())
    }));
    for line in [vec!["claim", &other], vec!["sync"]] {
        let error = a.error(&line);
        assert_eq!(error["code"], "busy");
        assert_has(error["error"].as_str().unwrap(), "asked to wait 1");
    }
    assert_eq!(a.status_of(&other), "open");
    // Finishing is safe to do alone.
    assert_has(&a.bd(&["close", &id]).stderr, "until the next sync");
    assert_eq!(requests.load(SeqCst), 1);
}

#[test]
fn a_server_error_is_waited_out_or_fails_the_claim() {
    let (a, id) = published();
    let failures = Arc::new(AtomicUsize::new(2));
    let left = failures.clone();
    a.use_url(&http_origin(&a, move |request| {
        let fails = !request.pushed_refs().is_empty()
            && left
                .fetch_update(SeqCst, SeqCst, |n| n.checked_sub(1))
                .is_ok();
        fails.then(|| "503 Unavailable".into())
    }));
    let error = a.error(&words(&format!("claim {id} --lock-timeout 0")));
    assert_eq!(
        (&error["code"], a.status_of(&id)),
        (&json!("busy"), "open".into())
    );
    assert_eq!(a.json(&["claim", &id])[0]["claim"]["confirmed"], true);
    assert_eq!(failures.load(SeqCst), 0);
}

#[test]
fn a_host_that_reads_but_is_too_slow_to_accept_gives_no_provisional_claim() {
    let (a, id) = published();
    a.origin()
        .script("hooks/pre-receive", "#!/bin/sh\nsleep 60\n");
    a.git(&words("config beads.timeout 4"));
    assert_eq!(
        (&a.error(&["claim", &id])["code"], a.status_of(&id)),
        (&json!("busy"), "open".into())
    );
}

#[test]
fn a_runner_outlasts_a_fault_of_the_host_and_can_be_cancelled_during_one() {
    let (a, id) = published();
    a.plan(&["t-next -p 4"]);
    let runner = a.runner("", HELD);
    a.await_start(&id);
    let fault = "#!/bin/sh\n[ -e ~/fault ] || exit 0\necho >> ~/faults\necho Internal Server Error\nexit 1\n";
    a.origin().script("hooks/pre-receive", fault);
    a.root().write("home/fault", "");
    a.let_go(&id, 0);
    wait_until("the push is tried again", || a.recorded("faults").len() > 1);
    std::fs::remove_file(a.root().path.join("home/fault")).unwrap();
    a.await_start("t-next");
    a.root().write("home/fault", "");
    runner.signal("TERM");
    assert_eq!(runner.summary(1)["closed"], 1);
    assert_eq!(a.ready(), ["t-next"]);
}
