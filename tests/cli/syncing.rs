//! `sync`, `push`, `pull`, `bootstrap`, and joining a tracker that already exists.

use serde_json::json;

use crate::clones::{exchange, pair, project, published};
use crate::support::{assert_fields, assert_has};

#[test]
fn a_sync_of_a_memory_alone_says_that_it_touches_no_bead() {
    let (a, b, _) = pair();
    a.bd(&["remember", "The port is 8080"]);
    for (clone, verb) in [(a, "pushed"), (b, "pulled")] {
        assert_has(
            &clone.bd(&["sync"]).stdout,
            &format!("origin: {verb} changes that touch no bead"),
        );
    }
}

#[test]
fn each_spelling_moves_beads_in_its_own_direction() {
    let (a, b, _) = pair();
    for prefix in [&[][..], &["dolt"]] {
        let (push, pull) = ([prefix, &["push"]].concat(), [prefix, &["pull"]].concat());
        a.bd(&["sync"]);
        a.new_bead(&["left"]);
        b.new_bead(&["right"]);
        assert_has(&a.bd(&push).stdout, "origin: pushed 1 bead");
        assert_has(&b.bd(&pull).stdout, "origin: pulled 1 bead");
        assert_eq!(a.origin().tip(), a.tip());
        assert_has(&b.bd(&["sync"]).stdout, "origin: pushed 1 bead");
        assert_has(&b.bd(&["sync"]).stdout, "up to date");
    }
    assert_has(
        &a.bd(&["dolt", "commit", "-m", "x"]).stdout,
        "Nothing to commit",
    );
}

#[test]
fn a_clone_that_is_only_behind_reports_no_push() {
    let (a, b, _) = pair();
    a.new_bead(&["later"]);
    a.bd(&["sync"]);
    b.bd(&["push"]);
    assert_fields(&b.json(&["sync"]), json!({"pulled": 1, "pushed": 0}));
}

#[test]
fn status_and_dry_run_report_and_move_nothing() {
    let (a, b, _) = pair();
    a.new_bead(&["one"]);
    a.new_bead(&["two"]);
    a.bd(&["sync"]);
    b.new_bead(&["three"]);
    let before = (b.beads_refs(), a.origin().tip());
    let status = b.json(&["sync", "--status"]);
    assert_fields(
        &status,
        json!({"remote": "origin", "ahead": 1, "behind": 2, "fresh": true, "hooks": true}),
    );
    assert_has(
        &b.bd(&["sync", "--dry-run"]).stdout,
        "would pull 2 beads, would push 1 bead",
    );
    assert_has(
        &b.offline(|| b.bd(&["sync", "--status"])).stdout,
        "1 commit ahead of origin and 0 behind when last",
    );
    assert_eq!((b.beads_refs(), a.origin().tip()), before);
    assert_eq!(b.all_titles(), ["shared", "three"]);
}

#[test]
fn a_dry_run_in_a_fresh_clone_says_what_would_arrive() {
    let fresh = published().0.fresh_clone("bob", &[]);
    assert_has(
        &fresh.bd(&["sync", "--dry-run"]).stdout,
        "would pull 1 bead",
    );
    assert_has(
        &fresh.bd(&["bootstrap", "--dry-run"]).stdout,
        "comes from origin",
    );
    assert_eq!(fresh.beads_refs(), "");
}

#[test]
fn sync_starts_no_tracker() {
    let a = project();
    assert_has(&a.refused(&["sync"]), "git bd init");
    assert_has(&a.refused(&["sync", "--dry-run"]), "git bd init");
    assert_eq!(a.beads_refs(), "");
}

#[test]
fn peers_sync_without_the_origin() {
    let (a, b, _) = pair();
    a.new_bead(&["left"]);
    b.new_bead(&["right"]);
    a.bd(&["sync", "--remote", "../bob"]);
    assert_eq!(b.all_titles(), ["left", "right", "shared"]);
    assert_eq!(a.tip(), b.tip());
    assert_eq!(a.origin().all_titles(), ["shared"]);
}

#[test]
fn a_clone_that_is_behind_drops_nothing() {
    let (a, b, _) = pair();
    a.new_bead(&["left"]);
    b.new_bead(&["right"]);
    exchange(&a, &b);
    assert_eq!(a.all_titles(), ["left", "right", "shared"]);
}

#[test]
fn a_deletion_survives_a_concurrent_edit_and_a_stale_import() {
    let (a, b, id) = pair();
    b.bd(&["export", "-o", "../old.jsonl"]);
    a.bd(&["delete", &id, "--force"]);
    b.bd(&["update", &id, "--title", "edited"]);
    b.new_bead(&["other"]);
    exchange(&a, &b);
    b.bd(&["import", "../old.jsonl"]);
    exchange(&b, &a);
    assert_eq!(a.all_titles(), ["other"]);
    a.bd(&["undelete", &id]);
    exchange(&a, &b);
    assert_eq!(b.all_titles(), ["edited", "other"]);
}

#[test]
fn a_first_read_in_a_fresh_clone_fetches_the_tracker_and_installs_nothing() {
    let (a, id) = published();
    let fresh = a.fresh_clone("bob", &[]);
    a.root().write("home/.gitconfig", "");
    let config = fresh.read(".git/config");
    let ready = fresh.bd(&["ready"]);
    assert_has(&ready.stdout, &id);
    assert_has(&ready.stderr, "git bd bootstrap");
    assert_eq!((fresh.tip(), fresh.read(".git/config")), (a.tip(), config));
    assert!(!fresh.has_file(".git/hooks/pre-push"));
}

#[test]
fn a_fresh_clone_that_is_offline_starts_no_second_tracker() {
    let fresh = published().0.fresh_clone("bob", &[]);
    for command in ["list", "bootstrap"] {
        assert_has(
            &fresh.offline(|| fresh.refused(&[command])),
            "cannot reach origin",
        );
    }
    assert_eq!(fresh.beads_refs(), "");
}

#[test]
fn init_joins_the_remotes_tracker() {
    let (a, _) = published();
    let b = a.fresh_clone("bob", &[]);
    let init = b.bd(&["init", "--prefix", "other", "--skip-hooks"]);
    assert_has(&init.stdout, "Joined the tracker on origin");
    assert_has(&init.stderr, "keeps its prefix, t");
    assert_eq!(b.tip(), a.tip());
    assert_eq!(b.json(&["sync", "--status"])["hooks"], false);
}

#[test]
fn trackers_that_were_started_apart_merge() {
    let (a, _) = published();
    let b = a.fresh_clone("bob", &[]);
    assert_has(
        &b.offline(|| b.bd(&["init", "--prefix", "t"])).stderr,
        "the first sync merges the two",
    );
    b.new_bead(&["apart"]);
    exchange(&a, &b);
    assert_eq!(a.all_titles(), ["apart", "shared"]);
}

#[test]
fn nothing_goes_to_upstream_unasked() {
    let a = project();
    a.git(&["remote", "rename", "origin", "upstream"]);
    let global = a.root().read("home/.gitconfig");
    a.bd(&["init"]);
    let id = a.new_bead(&["private"]);
    a.bd(&["claim", &id]);
    a.bd(&["sync"]);
    a.git(&["push", "upstream", "main"]);
    assert_eq!(a.all_titles(), ["private"]);
    assert_eq!(a.origin().beads_refs(), "");
    assert_eq!(
        a.git(&["status", "--short", "--branch"]),
        "## main...upstream/main"
    );
    assert_eq!(a.root().read("home/.gitconfig"), global);
}

#[test]
fn a_field_from_a_newer_version_survives_edits_and_merges() {
    let (a, b, id) = pair();
    a.edit_stored("*/bead.json", |bead| bead["novelty"] = json!({"deep": [1]}));
    b.bd(&["update", &id, "-p", "0"]);
    exchange(&a, &b);
    b.bd(&["update", &id, "--title", "edited"]);
    exchange(&b, &a);
    assert_fields(
        &a.show(&id),
        json!({"novelty": {"deep": [1]}, "priority": 0}),
    );
}

#[test]
fn a_newer_format_stops_the_sync_and_nothing_else() {
    let (a, b, _) = pair();
    a.edit_stored("format.json", |format| format["version"] = json!(99));
    a.git(&["push", "--no-verify", "origin", "refs/beads/data"]);
    b.git(&["pull"]);
    b.new_bead(&["local"]);
    assert_has(&b.refused(&["sync", "--json"]), "newer_format");
    assert_eq!(b.all_titles(), ["local", "shared"]);
    assert_eq!(a.origin().tip(), a.tip());
}
