//! Following other projects' trackers.

use serde_json::json;

use crate::clones::published;
use crate::support::{Dir, assert_has, column, tracker, words};

/// The project `lib` beside a repository, with the open bead `lib-a`.
fn library(beside: &Dir) -> Dir {
    let lib = beside.repo("lib");
    lib.run_each("init --prefix lib, create blocker --id lib-a -l theirs");
    lib
}

/// A tracker that follows [`library`], and whose `t-a` waits for `lib-a`.
fn following() -> (Dir, Dir) {
    let app = tracker();
    let lib = library(&app);
    app.run_each("peer add lib ../lib, create held --id t-a --deps lib-a");
    (app, lib)
}

impl Dir {
    /// Runs command lines that are separated by commas.
    #[track_caller]
    fn run_each(&self, lines: &str) {
        for line in lines.split(',') {
            self.bd(&words(line));
        }
    }
}

#[test]
fn a_bead_is_ready_once_its_blocker_has_closed_and_is_fetched() {
    let (app, lib) = following();
    app.advance_minutes(180);
    assert_has(&app.bd(&["blocked"]).stdout, "peer lib, fetched 3h ago");
    assert_eq!(app.error(&words("claim t-a"))["code"], "blocked");
    assert_eq!(
        (app.ready(), app.ids(&words("ready --peers"))),
        (vec![], vec!["lib-a".into()])
    );
    assert_eq!(app.ids(&words("list --peers")), ["lib-a", "t-a"]);
    lib.run_each("comment lib-a nearly, close lib-a, create scratch --ephemeral");
    assert_eq!(app.ready(), [""; 0]);
    assert_has(
        &app.dir("below").bd(&words("peer fetch")).stdout,
        "lib: 1 bead changed",
    );
    assert_eq!(
        (app.ready(), &app.json(&words("peer list"))[0]["beads"]),
        (vec!["t-a".into()], &json!(1))
    );
    for name in ["lib-a", "lib:lib-a"] {
        let shown = app.show(name);
        assert_eq!(
            (&shown["peer"], column(&shown["comments"], "text")),
            (&json!("lib"), vec!["nearly"])
        );
    }

    lib.run_each("reopen lib-a");
    app.run_each("peer fetch lib");
    std::fs::remove_file(app.path.join(crate::support::CACHE)).unwrap();
    assert_eq!(app.ready(), [""; 0]);
    app.run_each("doctor, peer remove lib");
    assert_eq!(app.ids(&words("ready --peers")), ["t-a"]);
}

#[test]
fn a_gate_opens_when_the_fetch_shows_its_bead_finished() {
    let (app, lib) = following();
    for (id, awaited) in [
        ("t-b", "lib-a"),
        ("t-c", "lib:lib-a"),
        ("t-d", "other:lib-a"),
    ] {
        app.run_each(&format!(
            "create x --id {id}, gate create --blocks {id} -t bead --await-id {awaited}"
        ));
    }
    assert_has(
        &app.bd(&words("gate check")).stdout,
        "lib:lib-a is open (peer lib",
    );
    lib.run_each("close lib-a");
    assert_eq!(
        app.bd(&words("peer fetch"))
            .stdout
            .matches("Opened")
            .count(),
        2
    );
    assert_eq!(app.ready(), ["t-a", "t-b", "t-c"]);
}

#[test]
fn an_edge_holds_in_each_clone_that_comes_to_follow_the_peer() {
    let (app, shared) = published();
    let lib = library(&app);
    lib.run_each("create x --id lib-b, create x --id lib-c");
    for (id, target) in [
        ("t-a", "lib-a"),
        ("t-b", "lib:lib-b"),
        ("t-c", "external:lib:lib-c"),
        ("t-d", "lib-nosuch"),
    ] {
        app.run_each(&format!("create x --id {id}, dep add {id} {target}"));
    }
    app.run_each(&format!("close {shared}, peer add lib ../lib, sync"));
    assert_eq!(app.ready(), ["t-d"]);
    app.git(&words("push -q --mirror"));
    assert!(
        !app.origin()
            .git(&words("cat-file --batch-all-objects --batch"))
            .contains("blocker")
    );
    let bob = app.teammate("bob");
    assert_eq!(
        (bob.ready().len(), bob.json(&words("peer list"))),
        (4, json!([]))
    );
    bob.run_each("peer add lib ../lib");
    assert_eq!(bob.ready(), ["t-d"]);
    bob.run_each("dep remove t-a lib-a, dep remove t-b lib:lib-b, dep remove t-c lib-c");
    assert_eq!(bob.ready().len(), 4);
}

#[test]
fn a_renamed_bead_still_holds_and_a_deleted_one_does_not() {
    let (app, lib) = following();
    lib.run_each("rename lib-a lib-z, rename-prefix core");
    app.run_each("peer fetch, create x --id t-b --deps core-z, peer fetch");
    assert_eq!(
        (app.ready(), app.show("lib-a")["id"].take()),
        (vec![], json!("core-z"))
    );
    lib.run_each("delete core-z --force");
    app.run_each("peer fetch");
    assert_eq!(app.ids(&words("ready --peers")), ["t-a", "t-b"]);
}

#[test]
fn no_command_changes_a_peers_bead() {
    let (app, lib) = following();
    lib.run_each(
        "create x --id lib-b --deps lib-a, create x --id lib-c, close lib-c, dep add lib-b t-a",
    );
    app.run_each("peer fetch");
    let state = || {
        (
            app.tip(),
            app.git(&words(
                "--git-dir .git/beads-private.git rev-parse refs/beads/wisps",
            )),
        )
    };
    let before = state();
    let lines = "update lib-a -p 0, close lib-a, claim lib-a, reopen lib-c, comment lib-a hi, label add lib-a x, \
        delete lib-a --force, rename lib-a lib-z, dep add lib-a t-a -t related, dep remove lib-b lib-a, promote lib-a, \
        dep t-a --blocks lib-c, create x --parent lib-a, update t-a --parent lib-a, create x --deps blocks:lib-a, \
        gate create --blocks lib-a, defer lib-a, fail lib-a why, mol burn lib-a --force, mol squash lib-a, \
        handoff lib-a --to bob hi, block lib-a why, duplicate lib-a --of t-a, restore lib-a, undelete lib-a, \
        approve lib-a, run lib-a -- true, label propagate lib-a x, report lib-a hi";
    for line in lines.split(',') {
        assert_has(&app.refused(&words(line)), "read-only");
    }
    app.refused(&["undo", &before.1]);
    for line in [
        "purge --force",
        "mol wisp gc --age 1s",
        "prune --pattern lib-* --force",
        "repair-deps --fix",
        "finish",
    ] {
        app.attempt(&words(line));
    }
    assert_eq!(state(), before);

    // Its own last change is what `undo` takes back, and what happens here passes the copies by.
    assert_has(&app.bd(&["undo"]).stdout, "create t-a");
    app.run_each("undelete t-a, rename t-a t-z, rename-prefix web, delete web-z --cascade --force");
    assert_eq!(state().1, before.1);
}

#[test]
fn a_peers_beads_are_no_part_of_this_tracker() {
    let app = tracker();
    let lib = library(&app);
    lib.run_each("create epic -t epic --id lib-e, create x --parent lib-e, close lib-e.1, claim lib-a --lease 1m");
    lib.run_each(
        "create x --deps lib-a, remember theirs, gate create --blocks lib-e -t timer --timeout 1s",
    );
    app.run_each("create ours --id t-a");
    app.advance_minutes(60 * 24 * 90);
    let lines = "export --all, count, status, search blocker, list --all, ready, blocked, label list-all, epic status, \
        stale, query priority<4, memories, mol wisp list, gate list, gate check, info, doctor, prime, log, waves, orphans";
    let answers = || -> Vec<_> {
        lines
            .split(',')
            .map(|line| (line, app.bd(&words(line)).stdout))
            .collect()
    };
    let before = answers();
    app.run_each("peer add lib ../lib");
    answers()
        .into_iter()
        .zip(before)
        .for_each(|(after, before)| assert_eq!(after, before));
}

#[test]
fn our_own_beads_outrank_a_peers_with_the_same_id() {
    let (app, lib) = following();
    for line in ["create x --id lib-a --force", "rename t-a lib-a"] {
        assert_has(&app.refused(&words(line)), "a peer's bead");
    }
    lib.run_each("create clash --id t-a --force");
    assert_has(
        &app.bd(&words("peer fetch")).stderr,
        "left out 1 bead of lib, such as t-a",
    );
    assert_has(
        &app.bd(&words("peer add again ../lib")).stderr,
        "left out 2 beads",
    );
    assert_eq!(
        (
            app.show("t-a")["title"].take(),
            app.show("lib-a")["peer"].take()
        ),
        (json!("held"), json!("lib"))
    );
    app.import(&[json!({"id": "lib-a", "title": "imported"})]);
    app.run_each("close lib-a, peer fetch, doctor");
    assert_eq!(
        (app.all_titles(), app.ready()),
        (vec!["held".into(), "imported".into()], vec!["t-a".into()])
    );
}

#[test]
fn a_peer_that_is_out_of_reach_stays_as_it_was() {
    let (app, lib) = following();
    let other = app.repo("other");
    assert_eq!(
        app.error(&words("peer add other ../other"))["code"],
        "no_tracker"
    );
    other.run_each("init --prefix other");
    app.run_each("peer add other ../other");
    other.run_each("create x --id other-a");
    std::fs::remove_dir_all(&lib.path).unwrap();
    assert_has(
        &app.refused(&words("peer fetch")),
        "the peer lib stays as it was last fetched",
    );
    assert_has(
        &app.refused(&words("peer fetch lib")),
        "Check the peer's address",
    );
    assert_eq!(app.ids(&words("ready --peers")), ["lib-a", "other-a"]);
    assert_eq!(
        app.error(&words("peer add lib ../other"))["code"],
        "already_exists"
    );
}

#[test]
fn a_peer_that_git_config_no_longer_names_can_be_dropped() {
    let (app, _) = following();
    app.git(&words("config --unset beads.peer.lib"));
    app.run_each("peer remove lib");
    assert_eq!(app.ready(), ["t-a"]);
    app.run_each("peer add lib ../lib, uninstall");
    assert_eq!(app.ready(), ["t-a"]);
}
