//! `compact --days`: old history goes, on the remote too, and only pruned beads change.

use serde_json::json;

use crate::clones::{exchange, pair, published};
use crate::support::{Dir, assert_fields, assert_has, tracker, words};

const SQUASH: &[&str] = &["compact", "--days", "30", "--force"];
const DAY: i64 = 24 * 60;

/// Makes five commits, and lets them grow old.
fn age(repo: &Dir, id: &str) {
    for number in 0..5 {
        repo.bd(&[
            "update",
            id,
            "--design",
            &format!("draft {number} at {}", repo.now()),
        ]);
    }
    repo.advance_minutes(40 * DAY);
}

fn aged() -> (Dir, String) {
    let repo = tracker();
    let id = repo.new_bead(&["old"]);
    age(&repo, &id);
    (repo, id)
}

fn epoch(repo: &Dir) -> serde_json::Value {
    repo.try_git(&["show", "refs/beads/data:format.json"])
        .json()["epoch"]
        .take()
}

fn holds(repo: &Dir, commit: &str) -> bool {
    repo.git(&["rev-list", "refs/beads/data"]).contains(commit)
}

#[test]
fn a_preview_writes_nothing() {
    let (repo, _) = aged();
    let objects = repo.git(&["count-objects"]);
    for line in ["compact", "compact --force --dry-run"] {
        let expected =
            json!({"dry_run": true, "commits_before": 7, "commits_after": 2, "backup": null});
        assert_fields(&repo.json(&words(line)), expected);
    }
    assert_has(&repo.bd(&["compact"]).stdout, "Add --force");
    assert_has(
        &repo.bd(&words("compact --days 50 --force")).stdout,
        "too little old history",
    );
    assert_eq!((repo.commits(), repo.git(&["count-objects"])), (7, objects));
    assert!(!repo.has_file(".git/beads-local/backups"));
}

#[test]
fn a_squash_keeps_the_beads_the_recent_commits_and_a_backup() {
    let (repo, id) = aged();
    repo.acting_as("bob").bd(&["update", &id, "-p", "0"]);
    let (export, tip) = (repo.export(), repo.tip());
    let squash = repo.json(SQUASH);
    assert_fields(
        &squash,
        json!({"old_squashed": 7, "recent_kept": 1, "commits_after": 3}),
    );
    assert_eq!(
        (repo.export(), repo.commits(), epoch(&repo)),
        (export, 3, json!(1))
    );
    assert_has(
        &repo.git(&["log", "--format=%an %s", "refs/beads/data"]),
        &format!("bob update {id}"),
    );
    let backup = squash["backup"].as_str().unwrap();
    assert_has(&repo.git(&["bundle", "list-heads", backup]), &tip);
    repo.fsck();

    repo.bd(&["backup", "restore", backup]);
    assert_eq!(repo.commits(), 3);
    age(&repo, &id);
    repo.bd(SQUASH);
    assert_eq!((repo.has_file(backup), epoch(&repo)), (false, json!(2)));
}

#[test]
fn undo_goes_on_back_through_the_commits_that_a_squash_kept() {
    let (repo, id) = aged();
    repo.bd(&["update", &id, "-p", "0"]);
    repo.bd(&["update", &id, "--title", "slip"]);
    repo.bd(&["undo"]);
    repo.bd(SQUASH);
    repo.bd(&["undo"]);
    assert_fields(&repo.show(&id), json!({"title": "old", "priority": 2}));
}

#[test]
fn a_clone_that_was_offline_keeps_its_edits_and_brings_nothing_back() {
    let (a, b, id) = pair();
    let [deleted, pruned] = ["deleted", "pruned"].map(|title| a.new_bead(&[title]));
    a.bd(&["close", &pruned]);
    exchange(&a, &b);
    let old = a.tip();
    b.bd(&["update", &id, "-d", "one\ntwo\nthree\nfour\nFIVE"]);
    b.bd(&["update", &deleted, "-p", "0"]);
    b.new_bead(&["made offline"]);
    a.bd(&[
        "update",
        &id,
        "-d",
        "two\nthree\nfour\nfive",
        "--remove-label",
        "old",
    ]);
    a.bd(&["delete", &deleted, "--force"]);
    a.bd(&words("prune --pattern * --force"));
    for _ in 0..2 {
        age(&a, &id);
        a.bd(SQUASH);
    }
    assert_eq!((a.origin().tip(), a.commits()), (a.tip(), 2));
    assert_fields(&b.json(&["sync", "--status"]), json!({"ahead": 3}));

    exchange(&a, &b);
    assert_eq!(a.all_titles(), ["made offline", "shared"]);
    assert_fields(
        &a.show(&id),
        json!({"description": "two\nthree\nfour\nFIVE", "labels": null}),
    );
    assert_eq!(a.json(&["conflicts"]), json!([]));
    assert_eq!(
        (a.export(), a.commits(), epoch(&a), holds(&a, &old)),
        (b.export(), 3, json!(2), false)
    );
    b.fsck();
}

#[test]
fn plain_git_carries_a_squash() {
    let (a, b, id) = pair();
    age(&a, &id);
    a.bd(SQUASH);
    b.new_bead(&["local"]);
    b.git(&["pull"]);
    assert_eq!(b.show(&id)["design"], a.show(&id)["design"]);
    b.commit_code("more");
    b.git(&["push"]);
    assert_eq!((a.origin().tip(), b.commits()), (b.tip(), 3));
}

/// The origin's program for pushes first lets bob's push in, so the squash is offered to a ref that
/// has moved.
#[test]
fn a_push_that_lands_during_a_squash_is_kept() {
    let (a, b, id) = pair();
    b.new_bead(&["racing"]);
    age(&a, &id);
    let (root, origin) = (a.root().path, a.origin().path);
    let (root, origin) = (root.display(), origin.display());
    let race =
        format!("git --git-dir={root}/bob/.git push -q --no-verify {origin} refs/beads/data >&2");
    let script = format!(
        "#!/bin/sh\nmkdir {root}/raced 2>/dev/null && {race}\nexec git receive-pack \"$@\"\n"
    );
    a.root().script("receive", &script);
    a.git(&[
        "config",
        "remote.origin.receivepack",
        &format!("{root}/receive"),
    ]);
    a.bd(SQUASH);
    assert_eq!(a.all_titles(), ["racing", "shared"]);
    assert_eq!(
        (a.origin().tip(), epoch(&a), holds(&a, &b.tip())),
        (a.tip(), json!(1), false)
    );
}

#[test]
fn a_squash_that_cannot_reach_the_remote_changes_nothing() {
    let (a, id) = published();
    age(&a, &id);
    let (tip, remote) = (a.tip(), a.origin().tip());
    assert_eq!(a.offline(|| a.error(SQUASH))["code"], "unreachable");
    assert_eq!(
        a.error(&[SQUASH, &["--sandbox"]].concat())["code"],
        "unreachable"
    );
    assert_eq!(
        a.error(&[SQUASH, &["--readonly"]].concat())["code"],
        "read_only"
    );
    a.origin()
        .script("hooks/pre-receive", "#!/bin/sh\nexit 1\n");
    assert_eq!(a.error(SQUASH)["code"], "rejected");
    assert_eq!((a.tip(), a.origin().tip()), (tip, remote));
}

#[test]
fn old_history_that_is_forced_onto_the_remote_goes_again() {
    let (a, b, id) = pair();
    age(&a, &id);
    a.bd(SQUASH);
    b.new_bead(&["forced"]);
    b.git(&[
        "push",
        "--no-verify",
        "--force",
        "origin",
        "refs/beads/data",
    ]);
    a.bd(&["sync"]);
    assert_eq!(a.all_titles(), ["forced", "shared"]);
    assert_eq!((a.origin().tip(), a.commits()), (a.tip(), 3));
}

#[test]
fn a_squashed_tracker_that_joins_another_leaves_its_history_alone() {
    let (a, _) = published();
    let other = a.tracker("other");
    age(&other, &other.new_bead(&["apart"]));
    other.bd(SQUASH);
    other.git(&["remote", "add", "origin", &a.origin_url()]);
    other.bd(&["sync"]);
    assert!(holds(&a.origin(), &a.tip()));
    exchange(&a, &other);
    assert_eq!(a.all_titles(), ["apart", "shared"]);
}

/// A recent first commit is the same commit once rewritten, so the two histories still have one in
/// common.
#[test]
fn a_commit_that_survives_a_squash_does_not_bring_the_old_history_back() {
    let (a, b, id) = pair();
    age(&a, &id);
    a.bd(&["sync"]);
    let (old, other) = (a.tip(), a.tracker("other"));
    other.git(&["remote", "add", "origin", &a.origin_url()]);
    exchange(&other, &b);
    a.bd(SQUASH);
    b.new_bead(&["late"]);
    exchange(&a, &b);
    assert_eq!(a.all_titles(), ["late", "shared"]);
    assert!(!holds(&a, &old));
}

#[test]
fn a_shallow_clone_squashes_the_history_that_it_lacked_too() {
    let (a, b, id) = pair();
    age(&a, &id);
    a.bd(&["sync"]);
    let shallow = a.fresh_clone("shallow", &["--depth", "1"]);
    shallow.git(&[
        "fetch",
        "--depth",
        "3",
        "origin",
        "refs/beads/data:refs/beads/data",
    ]);
    assert_has(&shallow.refused(SQUASH), "git bd sync");
    shallow.bd(&["sync"]);
    shallow.bd(SQUASH);
    b.new_bead(&["late"]);
    exchange(&a, &b);
    assert_eq!(a.commits(), 3);
}
