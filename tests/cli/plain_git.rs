//! `git push` and `git pull` carry the beads, in each of their usual forms and each kind of clone.

use serde_json::json;

use crate::clones::{field_of_each, pair, project, published};
use crate::support::{Dir, assert_fields, assert_has, tracker};

#[test]
fn push_and_pull_alone_merge_every_kind_of_edit() {
    let (a, b, id) = pair();
    let edit = |clone: &Dir, name: &str, fields: &[&str]| {
        clone.bd(&[&["update", &id, "--add-label", name], fields].concat());
        clone.bd(&["comment", &id, name]);
        clone.bd(&["dep", "add", &id, &clone.new_bead(&[name])]);
    };
    edit(
        &a,
        "left",
        &[
            "--title",
            "renamed",
            "-d",
            "ONE\ntwo\nthree\nfour\nfive",
            "--remove-label",
            "old",
        ],
    );
    edit(
        &b,
        "right",
        &["-p", "0", "-d", "one\ntwo\nthree\nfour\nFIVE"],
    );
    a.git(&["push"]);
    b.git(&["pull"]);
    b.git(&["push"]);
    a.git(&["pull"]);
    for clone in [&a, &b] {
        let bead = clone.show(&id);
        assert_fields(&bead, json!({"title": "renamed", "priority": 0}));
        assert_eq!(bead["description"], "ONE\ntwo\nthree\nfour\nFIVE");
        assert_eq!(bead["labels"], json!(["left", "right"]));
        assert_eq!(field_of_each(&bead["comments"], "text"), ["left", "right"]);
        assert_eq!(
            field_of_each(&bead["dependencies"], "title"),
            ["left", "right"]
        );
        assert_eq!(clone.json(&["conflicts"]), json!([]));
        assert_eq!(clone.git(&["status", "--short"]), "");
    }
    assert_eq!(a.tip(), b.tip());
}

#[test]
fn a_push_merges_first_when_the_remote_has_moved_on() {
    let (a, b, _) = pair();
    a.new_bead(&["left"]);
    a.git(&["push"]);
    b.new_bead(&["right"]);
    let push = b.try_git(&["push", "--porcelain", "origin", "main"]).ok();
    assert_has(&push.stderr, "pulled 1 bead, pushed 1 bead");
    assert!(!push.stdout.contains("bead"), "{}", push.stdout);
    assert_eq!(a.origin().all_titles(), ["left", "right", "shared"]);
}

#[test]
fn a_pull_that_brings_code_has_merged_the_beads_when_it_ends() {
    let (a, b, _) = pair();
    let pulls: [&[&str]; 4] = [
        &["--no-rebase"],
        &["--no-rebase", "origin", "main"],
        &["--rebase"],
        &["--rebase", "origin", "main"],
    ];
    for (round, pull) in pulls.into_iter().enumerate() {
        a.new_bead(&["more"]);
        a.commit_code(&format!("a{round}"));
        a.git(&["push"]);
        b.commit_code(&format!("b{round}"));
        b.git(&[&["pull", "--no-edit"], pull].concat());
        assert_eq!(b.tip(), a.tip(), "{pull:?}");
    }
}

#[test]
fn an_up_to_date_pull_that_names_a_branch_brings_no_beads() {
    let (a, b, _) = pair();
    a.new_bead(&["later"]);
    a.git(&["push"]);
    b.git(&["pull", "origin", "main"]);
    assert_eq!(b.all_titles(), ["shared"]);
    b.git(&["fetch"]);
    assert_eq!(b.all_titles(), ["later", "shared"]);
}

#[test]
fn a_read_that_may_not_write_answers_from_the_local_state_and_says_so() {
    let (a, b, _) = pair();
    a.new_bead(&["later"]);
    a.git(&["push"]);
    b.git(&["fetch"]);
    let list = b.bd(&["--readonly", "list", "--json"]);
    assert_eq!(field_of_each(&list.json(), "title"), ["shared"]);
    assert_has(&list.stderr, "not merged yet");
}

#[test]
fn a_dry_run_or_a_push_elsewhere_publishes_no_beads() {
    let (a, _) = published();
    let (before, fork) = (a.tip(), a.root().dir("fork.git"));
    fork.git(&["init", "-q", "--bare"]);
    a.new_bead(&["unpublished"]);
    a.git(&["push", "--dry-run"]);
    a.git(&["push", "-n"]);
    a.git(&["push", "../fork.git", "main"]);
    assert_eq!(
        (a.origin().tip(), fork.beads_refs()),
        (before, String::new())
    );
}

#[test]
fn a_push_that_includes_the_beads_ref_succeeds() {
    let (a, _) = published();
    for push in [
        &["push", "origin", "refs/beads/data"][..],
        &["push", "--mirror"],
    ] {
        a.new_bead(&["more"]);
        a.git(push);
        assert_eq!(a.origin().tip(), a.tip());
    }
}

#[test]
fn publishing_the_beads_sends_no_tag_and_leaves_the_users_fetch_state_alone() {
    let (a, b, _) = pair();
    b.git(&["pull"]);
    b.git(&["tag", "-am", "private", "private"]);
    b.git(&["config", "push.followTags", "true"]);
    b.git(&["config", "remote.origin.mirror", "true"]);
    let state = || {
        (
            b.git(&["rev-parse", "refs/beads/remotes/origin/data"]),
            b.read(".git/FETCH_HEAD"),
        )
    };
    let before = state();
    a.new_bead(&["left"]);
    a.bd(&["sync"]);
    b.new_bead(&["right"]);
    b.bd(&["sync"]);
    assert_eq!(state(), before);
    assert_eq!(
        a.origin().git(&["for-each-ref", "--format=%(refname)"]),
        "refs/beads/data\nrefs/heads/main"
    );
}

#[test]
fn with_nothing_new_the_push_hook_does_not_connect() {
    let (a, b, _) = pair();
    let hook = || b.offline(|| b.bd(&["hooks", "run", "pre-push", "origin"]).stderr);
    assert_eq!(hook(), "");
    // Being behind is nothing new either.
    a.new_bead(&["later"]);
    a.bd(&["sync"]);
    b.bd(&["push"]);
    assert_eq!(hook(), "");
    b.new_bead(&["new"]);
    assert_has(&hook(), "cannot reach origin");
}

#[test]
fn a_remote_added_later_is_picked_up() {
    let repo = tracker();
    repo.new_bead(&["early"]);
    assert_has(&repo.bd(&["sync"]).stdout, "no remote");
    repo.origin().git(&["init", "-q", "--bare"]);
    repo.git(&["remote", "add", "origin", "../origin.git"]);
    repo.commit_code("first");
    repo.git(&["push", "-u", "origin", "main"]);
    let b = repo.teammate("bob");
    b.new_bead(&["late"]);
    b.git(&["push"]);
    repo.git(&["pull"]);
    assert_eq!(repo.all_titles(), ["early", "late"]);
}

#[test]
fn the_first_push_to_a_new_host_carries_the_beads() {
    let (a, _) = published();
    a.git(&["pull"]);
    let host = a.root().dir("new.git");
    host.git(&["init", "-q", "--bare"]);
    a.git(&["remote", "set-url", "origin", "../new.git"]);
    a.git(&["push"]);
    assert_eq!(host.tip(), a.tip());
}

#[test]
fn a_renamed_remote_leaves_no_refs_behind() {
    let (a, _) = published();
    a.git(&["pull"]);
    a.git(&["remote", "rename", "origin", "hub"]);
    a.bd(&["sync"]);
    a.git(&["pull"]);
    let refs = a.beads_refs();
    assert!(
        refs.contains("remotes/hub/data") && !refs.contains("origin"),
        "{refs}"
    );
}

#[test]
fn an_erased_refspec_comes_back() {
    let (a, b, _) = pair();
    b.git(&["remote", "set-branches", "origin", "main"]);
    b.bd(&["list"]);
    a.new_bead(&["later"]);
    a.git(&["push"]);
    b.git(&["pull"]);
    assert_eq!(b.all_titles(), ["later", "shared"]);
}

#[test]
fn a_pull_works_before_the_remote_has_a_tracker_and_prunes_no_local_work() {
    let a = project();
    a.bd(&["init"]);
    a.new_bead(&["local"]);
    a.git(&["pull", "--prune"]);
    assert_eq!(a.all_titles(), ["local"]);
}

#[test]
fn shallow_single_branch_and_partial_clones_exchange_beads() {
    for option in [
        "--depth=1",
        "--single-branch",
        "--filter=blob:none",
        "--filter=tree:0",
    ] {
        let (a, id) = published();
        a.origin()
            .git(&["config", "uploadpack.allowFilter", "true"]);
        a.commit_code("second");
        a.git(&["push"]);
        let b = a.fresh_clone("bob", &[option]);
        b.bd(&["bootstrap"]);
        a.bd(&["update", &id, "--title", "renamed"]);
        a.bd(&["update", &id, "--notes", "noted"]);
        a.git(&["push"]);
        b.bd(&["update", &id, "-p", "0"]);
        b.git(&["pull"]);
        assert_has(
            &b.bd(&["sync", "--dry-run"]).stdout,
            "would pull 1 bead, would push 1 bead",
        );
        assert_eq!(b.all_titles(), ["renamed"], "{option}");
        b.git(&["push"]);
        assert_eq!(a.origin().show(&id)["priority"], 0, "{option}");
        assert_eq!(
            b.git(&["rev-list", "--count", "HEAD"]) == "1",
            option == "--depth=1"
        );
    }
}

#[test]
fn a_shallow_pull_does_not_make_the_histories_look_unrelated() {
    let (a, id) = published();
    a.commit_code("second");
    a.git(&["push"]);
    let b = a.fresh_clone("bob", &["--depth=1"]);
    b.bd(&["bootstrap"]);
    a.bd(&["update", &id, "-d", "ONE\ntwo\nthree\nfour\nfive"]);
    a.new_bead(&["later"]);
    a.new_bead(&["latest"]);
    a.git(&["push"]);
    b.bd(&["update", &id, "-d", "one\ntwo\nthree\nfour\nFIVE"]);
    b.git(&["pull", "--depth", "1"]);
    assert_eq!(b.show(&id)["description"], "ONE\ntwo\nthree\nfour\nFIVE");
    assert_eq!(b.json(&["conflicts"]), json!([]));
    assert_eq!(b.git(&["rev-list", "--count", "HEAD"]), "1");
    b.git(&["push"]);
    assert_eq!(a.origin().tip(), b.tip());
}
