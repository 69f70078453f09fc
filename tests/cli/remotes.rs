//! Remotes that are unusual, that lose the tracker, or that do not answer.

use std::io::{BufRead, BufReader, Write};

use crate::clones::{listen, pair, project, published};
use crate::support::{Dir, assert_has};

const ONLY_BRANCHES: &str = "#!/bin/sh\n! grep -qv ' refs/heads/'\n";

#[test]
fn a_host_that_accepts_only_branches_gets_the_tracker_on_one() {
    let a = project();
    a.origin().script("hooks/pre-receive", ONLY_BRANCHES);
    a.bd(&["init"]);
    a.new_bead(&["kept"]);
    assert_has(
        &a.refused(&["sync"]),
        "git config beads.remoteRef refs/heads/beads",
    );
    a.commit_code("second");
    assert_has(&a.try_git(&["push"]).ok().stderr, "beads.remoteRef");
    a.git(&["config", "beads.remoteRef", "refs/heads/beads"]);
    a.git(&["push"]);
    assert_eq!(a.origin().git(&["rev-parse", "beads"]), a.tip());

    for (name, options) in [("full", &[][..]), ("shallow", &["--depth=1"])] {
        let b = a.fresh_clone(name, options);
        b.bd(&["bootstrap"]);
        assert_eq!(b.git(&["config", "beads.remoteRef"]), "refs/heads/beads");
        b.new_bead(&[name]);
        b.git(&["push"]);
    }
    a.git(&["pull"]);
    assert_eq!(a.all_titles(), ["full", "kept", "shallow"]);
}

#[test]
fn a_copy_of_the_tracker_on_a_branch_is_not_taken_for_its_home() {
    let (a, _) = published();
    a.git(&["push", "origin", "refs/beads/data:refs/heads/beads-backup"]);
    let b = a.teammate("bob");
    b.new_bead(&["new"]);
    b.bd(&["sync"]);
    assert_eq!(a.origin().tip(), b.tip());
}

#[test]
fn a_tracker_that_moved_to_a_branch_is_found_there() {
    let (a, _) = published();
    a.git(&["config", "beads.remoteRef", "tasks"]);
    a.new_bead(&["moved"]);
    a.bd(&["sync"]);
    assert_eq!(a.teammate("bob").all_titles(), ["moved", "shared"]);
}

#[test]
fn a_branch_of_code_is_never_overwritten_or_merged_as_the_tracker() {
    let (a, _) = published();
    let before = (a.tip(), a.origin().git(&["rev-parse", "main"]));
    a.git(&["config", "beads.remoteRef", "main"]);
    assert_has(&a.refused(&["sync"]), "beads.remoteRef");
    assert_eq!((a.tip(), a.origin().git(&["rev-parse", "main"])), before);
}

#[test]
fn url_rewrites_and_push_urls_apply() {
    let (a, _) = published();
    let root = format!("{}/", a.root().path.display());
    a.git(&["remote", "set-url", "origin", "file:///short/origin.git"]);
    a.git(&["config", &format!("url.{root}.insteadOf"), "file:///short/"]);
    a.new_bead(&["rewritten"]);
    a.bd(&["sync"]);
    assert_eq!(a.origin().tip(), a.tip());

    let mirror = a.root().dir("mirror.git");
    mirror.git(&["init", "-q", "--bare"]);
    for url in ["file:///short/origin.git", "../mirror.git"] {
        a.git(&["config", "--add", "remote.origin.pushurl", url]);
    }
    a.new_bead(&["pushed twice"]);
    a.git(&["push"]);
    assert_eq!([a.origin().tip(), mirror.tip()], [a.tip(), a.tip()]);
}

#[test]
fn a_remote_ref_that_vanished_or_went_back_is_healed() {
    let (a, b, _) = pair();
    let old = a.tip();
    a.new_bead(&["later"]);
    a.bd(&["sync"]);
    for damage in [["-d", "refs/beads/data"], ["refs/beads/data", &old]] {
        a.git(&["pull"]);
        a.origin().git(&[&["update-ref"][..], &damage].concat());
        a.git(&["pull", "--prune"]);
        assert_eq!(a.all_titles(), ["later", "shared"]);
        assert_has(&a.bd(&["sync"]).stdout, "pushed");
        assert_eq!(a.origin().tip(), a.tip());
    }
    b.bd(&["sync"]);
    assert_eq!(b.tip(), a.tip());
}

#[test]
fn a_stale_lock_on_the_remote_is_named() {
    let (a, _) = published();
    a.origin().write("refs/beads/data.lock", "");
    a.new_bead(&["waiting"]);
    assert_has(&a.refused(&["sync"]), "data.lock");
}

/// Sync fails with this code and cause, the hook does not fail, and local work goes on.
#[track_caller]
fn assert_survives(clone: &Dir, url: &str, code: &str, cause: &str) {
    clone.git(&["remote", "set-url", "origin", url]);
    let id = clone.new_bead(&["local"]);
    let before = clone.tip();
    let error = clone.refused(&["sync", "--json"]);
    assert_has(&error, &format!("\"{code}\""));
    assert_has(&error, cause);
    assert_has(
        &clone.bd(&["hooks", "run", "pre-push", "origin"]).stderr,
        cause,
    );
    assert_eq!(clone.tip(), before);
    assert_has(&clone.bd(&["claim", &id]).stderr, "provisional");
}

/// The address of a web server that gives every request this status.
fn answering(status: &'static str) -> String {
    listen(move |mut stream| {
        BufReader::new(&stream)
            .lines()
            .map_while(Result::ok)
            .find(String::is_empty);
        let headers =
            "WWW-Authenticate: Basic realm=\"git\"\r\nContent-Length: 0\r\nConnection: close";
        let _ = write!(stream, "HTTP/1.1 {status}\r\n{headers}\r\n\r\n");
    })
}

#[test]
fn an_unreachable_remote_leaves_local_work_intact() {
    let (a, _) = published();
    assert_survives(&a, "../nowhere.git", "unreachable", "cannot reach origin");
    assert_survives(
        &a,
        &format!("http://{}/r.git", answering("400 Bad")),
        "unreachable",
        "400",
    );
}

#[test]
fn a_refused_login_is_reported_without_a_prompt_or_the_password() {
    let (a, _) = published();
    let host = answering("401 Unauthorized");
    assert_survives(
        &a,
        &format!("http://{host}/r.git"),
        "authentication",
        "refused the login",
    );
    let error = a.refused(&[
        "sync",
        "--remote",
        &format!("http://alice:sesame@{host}/r.git"),
    ]);
    assert!(
        error.contains("refused the login") && !error.contains("sesame"),
        "{error}"
    );
}

#[test]
fn a_remote_that_hangs_is_given_up_on() {
    let (a, _) = published();
    let mut held = Vec::new();
    let host = listen(move |stream| held.push(stream));
    a.git(&["config", "beads.timeout", "0.3"]);
    assert_survives(
        &a,
        &format!("http://{host}/r.git"),
        "unreachable",
        "timed out",
    );
}
