//! Changes that travel with the code, from a machine that may push only its working branch.

use serde_json::{Value, json};

use crate::clones::{exchange, pair};
use crate::hosts::http_origin;
use crate::support::{BINARY, Dir, assert_fields, assert_has, column, words};

/// A fresh clone, on the branch `work`, whose host answers 403 to a push of anything else.
fn cloud_agent(a: &Dir) -> Dir {
    let agent = a.fresh_clone("cloud", &[]);
    agent.use_url(&http_origin(a, |request| {
        let is_allowed = request
            .pushed_refs()
            .iter()
            .all(|name| name == "refs/heads/work");
        (!is_allowed).then(|| "403 Forbidden".into())
    }));
    agent.git(&words("checkout -qb work"));
    agent
}

/// [`pair`], with bob on the branch `work` and keeping his beads for it.
fn with_pull_request() -> (Dir, Dir, String) {
    let (a, b, id) = pair();
    b.git(&words("checkout -qb work"));
    b.git(&words("config beads.noPush true"));
    (a, b, id)
}

/// Returns the file's name.
fn commit_outbox(clone: &Dir) -> String {
    let written = clone.json(&words("sync --outbox"));
    clone.git(&words("add --all :/.beads/outbox"));
    clone.git(&words("commit -qm work"));
    clone.git(&words("push -q origin work"));
    written["outbox"]["file"]
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

/// As a forge does it, with no git-bd at hand.
fn squash_merge(a: &Dir) {
    let origin = a.origin();
    let tree = origin.git(&words("merge-tree --write-tree main work"));
    let commit = origin.git(&["commit-tree", "-p", "main", "-m", "squashed", &tree]);
    origin.git(&["update-ref", "refs/heads/main", &commit]);
}

/// H5.
#[test]
fn a_cloud_agents_work_outlives_its_machine() {
    let (a, b, id) = pair();
    let agent = cloud_agent(&a);
    agent.bd(&["bootstrap"]);
    assert_eq!(agent.json(&["claim", &id])[0]["claim"]["provisional"], true);
    let found = agent.new_bead(&["found", "--deps", &format!("discovered-from:{id}")]);
    agent.new_bead(&["my own secret", "--ephemeral"]);
    agent.bd(&[
        "update",
        &id,
        "-d",
        "ONE\ntwo\nthree\nfour\nfive",
        "--add-label",
        "cloud",
    ]);
    agent.bd(&["comment", &id, "from the cloud"]);
    agent.bd(&["remember", "the cloud forgets"]);
    agent.bd(&["close", &id, "-r", "done there"]);
    agent.commit_code("feature");

    let stop_hook = || {
        agent
            .run(BINARY, &words("finish --hook-json"), b"{}")
            .ok()
            .stdout
    };
    for _ in 0..2 {
        assert_has(&agent.refused(&["finish"]), "git bd sync --outbox");
        assert_has(&stop_hook(), "\"block\"");
        agent.bd(&words("sync --outbox"));
    }
    let file = commit_outbox(&agent);
    assert!(agent.read(&file).contains("from the cloud") && !agent.read(&file).contains("secret"));
    agent.bd(&["finish"]);
    assert_eq!(stop_hook(), "");
    std::fs::remove_dir_all(&agent.path).unwrap();

    b.bd(&[
        "update",
        &id,
        "-d",
        "one\ntwo\nthree\nfour\nFIVE",
        "-p",
        "0",
        "--remove-label",
        "old",
    ]);
    b.bd(&["comment", &id, "from bob"]);
    b.git(&["fetch", "-q"]);
    b.bd(&["sync"]);
    assert_eq!(b.status_of(&id), "open");
    squash_merge(&a);
    assert_has(
        &b.try_git(&["pull"]).ok().stderr,
        "merged the outbox of cloud",
    );
    let bead = b.show(&id);
    assert_fields(
        &bead,
        json!({"status": "closed", "close_reason": "done there", "priority": 0, "labels": ["cloud"],
            "description": "ONE\ntwo\nthree\nfour\nFIVE"}),
    );
    assert_eq!(
        column(&bead["comments"], "text"),
        ["from the cloud", "from bob"]
    );
    assert_eq!(b.show(&found)["dependencies"][0]["id"], id);
    assert_has(&b.bd(&["memories"]).stdout, "the cloud forgets");

    // Exactly once: what bob takes back stays taken back, in every clone.
    b.bd(&["reopen", &id]);
    b.bd(&["sync"]);
    a.git(&["pull", "-q"]);
    exchange(&a, &b);
    assert_eq!(
        (a.status_of(&id), a.json(&["conflicts"])),
        ("open".into(), json!([]))
    );
    assert_eq!(
        a.json(&words("sync --outbox"))["outbox"],
        json!({"file": null, "records": 0, "removed": [file]})
    );
    assert!(!a.has_file(&file));
    a.bd(&["doctor"]);
    a.origin().fsck();
}

#[test]
fn two_clones_that_merge_one_outbox_apart_double_nothing() {
    let (a, b, id) = with_pull_request();
    let c = a.teammate("carol");
    b.bd(&["update", &id, "--append-notes", "from bob"]);
    b.bd(&["comment", &id, "once"]);
    b.new_bead(&["child", "--parent", &id]);
    b.bd(&["close", &id, "--force"]);
    a.new_bead(&["namesake", "--parent", &id]);
    exchange(&a, &c);
    commit_outbox(&b);
    squash_merge(&a);
    for clone in [&a, &c] {
        clone.git(&["pull", "-q"]);
    }
    a.bd(&["update", &id, "--append-notes", "from alice"]);
    a.bd(&["reopen", &id]);
    exchange(&a, &c);
    let bead = c.show(&id);
    assert_eq!(
        (&bead["notes"], column(&bead["comments"], "text")),
        (&json!("from bob\nfrom alice"), vec!["once"])
    );
    assert_eq!(bead["status"], "open");
    assert_eq!(c.all_titles(), ["child", "namesake", "shared"]);
    assert_eq!(c.show(&format!("{id}.1"))["title"], "namesake");
    assert_eq!(c.json(&["conflicts"]), json!([]));
}

#[test]
fn a_later_outbox_holds_only_what_came_after_the_earlier() {
    for merges_between in [false, true] {
        let (a, b, id) = with_pull_request();
        b.bd(&["update", &id, "-p", "0", "--title", "first"]);
        b.new_bead(&["new"]);
        commit_outbox(&b);
        assert_eq!(b.json(&words("sync --outbox"))["outbox"]["records"], 0);
        if merges_between {
            squash_merge(&a);
            a.git(&["pull", "-q"]);
            a.bd(&["update", &id, "-p", "3"]);
        }
        b.bd(&["update", &id, "--title", "second"]);
        assert_eq!(b.json(&words("sync --outbox"))["outbox"]["records"], 1);
        commit_outbox(&b);
        squash_merge(&a);
        a.git(&["pull", "-q"]);
        a.bd(&["sync"]);
        b.git(&["fetch", "-q"]);
        b.bd(&["sync"]);
        for clone in [&a, &b] {
            let priority = if merges_between { 3 } else { 0 };
            assert_fields(
                &clone.show(&id),
                json!({"title": "second", "priority": priority}),
            );
            assert_eq!(clone.json(&["conflicts"]), json!([]));
        }
    }
}

#[test]
fn an_outbox_whose_changes_were_pushed_after_all_changes_nothing() {
    let (a, b, id) = with_pull_request();
    b.bd(&["update", &id, "-p", "0"]);
    commit_outbox(&b);
    b.bd(&["update", &id, "-p", "4"]);
    b.bd(&["sync"]);
    squash_merge(&a);
    a.git(&["pull", "-q"]);
    assert_eq!(
        (&a.show(&id)["priority"], a.json(&["conflicts"])),
        (&json!(4), json!([]))
    );
}

#[test]
fn an_outbox_survives_a_squash_of_the_tracker_and_an_editor() {
    let (a, b, id) = with_pull_request();
    b.bd(&["close", &id]);
    let file = commit_outbox(&b);
    b.write(
        &file,
        format!("\u{feff}{}", b.read(&file).replace('\n', "\r\n")),
    );
    b.git(&words("commit -qam saved"));
    b.git(&words("push -q origin work"));
    a.bd(&["update", &id, "-p", "0"]);
    a.bd(&["comment", &id, "more"]);
    a.bd(&words("compact --days 0 --force"));
    squash_merge(&a);
    let fresh = a.fresh_clone("fresh", &["--depth=1"]);
    fresh.bd(&["sync"]);
    assert_fields(
        &a.origin().show(&id),
        json!({"status": "closed", "priority": 0}),
    );
}

#[test]
fn a_bead_that_has_become_private_is_left_out() {
    let (_, b, _) = with_pull_request();
    let id = b.new_bead(&["secret"]);
    b.bd(&["comment", &id, "secret too"]);
    b.bd(&["update", &id, "--ephemeral"]);
    assert_eq!(b.json(&words("sync --outbox"))["outbox"]["records"], 0);
}

#[test]
fn an_outbox_is_untrusted() {
    let (a, b, id) = with_pull_request();
    b.bd(&["claim", &id]);
    let file = commit_outbox(&b);
    let sound: Value = serde_json::from_str(&b.read(&file)).unwrap();
    let with = |pointer: &str, value: Value| {
        let mut outbox = sound.clone();
        *outbox.pointer_mut(pointer).unwrap() = value;
        outbox.to_string()
    };
    let mut private = sound["changes"][0]["record"].clone();
    private["ephemeral"] = true.into();
    let spoilt = [
        ("{ torn".to_owned(), "key must be a string"),
        (with("/outbox", json!(2)), "newer git-bd"),
        (with("/changes/0/path", json!("format.json")), "no record"),
        (
            with("/changes/0/path", json!("../../.git/config")),
            "no record",
        ),
        (with("/changes/0/record", json!({"id": 7})), "bead.json"),
        (with("/changes/0/record", private), "private bead"),
    ];
    let land = |text: &str| {
        a.write(&file, text);
        a.git(&["add", &file]);
        a.git(&words("commit -qm outbox"));
        a.bd(&["sync"]).stderr
    };
    let before = a.tip();
    for (text, cause) in spoilt {
        assert_has(&land(&text), cause);
        assert_eq!(a.tip(), before);
    }
    land(&with("/changes/0/record/claim/confirmed", json!(true)));
    assert_fields(
        &a.show(&id)["claim"],
        json!({"actor": "bob", "confirmed": false}),
    );
}

#[test]
fn no_outbox_is_written_through_a_link_or_in_stealth_mode() {
    let (_, b, id) = with_pull_request();
    b.bd(&["close", &id]);
    std::os::unix::fs::symlink(
        b.root().dir("elsewhere").path,
        b.dir(".beads").path.join("outbox"),
    )
    .unwrap();
    assert_has(&b.refused(&words("sync --outbox")), "is a link");
    let hidden = b.repo("hidden");
    hidden.bd(&words("init --stealth"));
    assert_has(&hidden.refused(&words("sync --outbox")), "own beads");
}

#[test]
fn the_stop_hook_speaks_again_after_new_changes_and_never_loops() {
    let (a, _, id) = pair();
    let agent = a.fresh_clone("cloud", &[]);
    let read_only = "echo 'ERROR: The key you are authenticating with has been marked as read only.' >&2; exit 1; :";
    agent.git(&["config", "remote.origin.receivepack", read_only]);
    agent.bd(&["claim", &id]);
    let stop = |event: &str| {
        agent
            .run(BINARY, &words("finish --hook-json"), event.as_bytes())
            .ok()
            .stdout
    };
    let (first, again) = (stop("{}"), r#"{"stop_hook_active": true}"#);
    assert!(
        first.contains("in progress") && first.contains("--outbox"),
        "{first}"
    );
    agent.bd(&["close", &id]);
    assert_has(&stop(again), "--outbox");
    assert_eq!(stop(again), "");
}

#[test]
fn an_edit_in_the_outboxes_of_two_branches_is_applied_once() {
    for edits_again in [false, true] {
        let (a, b, id) = with_pull_request();
        b.bd(&[
            "update",
            &id,
            "--append-notes",
            "wrong",
            "--add-label",
            "new",
        ]);
        let new = b.new_bead(&["new"]);
        commit_outbox(&b);
        squash_merge(&a);
        a.git(&["pull", "-q"]);
        a.bd(&[
            "update",
            &id,
            "--notes",
            "",
            "--allow-empty",
            "--remove-label",
            "new",
        ]);
        a.bd(&["update", &new, "--title", "renamed"]);
        a.bd(&["sync"]);
        if !edits_again {
            a.bd(&words("sync --outbox"));
            a.git(&words("commit -qam spent"));
            a.git(&words("push -q"));
        }

        a.origin().git(&words("branch -D work"));
        b.git(&words("checkout -qB work main"));
        b.bd(&["update", &id, "-p", "0"]);
        b.bd(&["update", &new, "-p", "1"]);
        if edits_again {
            b.bd(&["update", &id, "-d", "one\ntwo\nthree\nfour\nfive\nsix"]);
        }
        commit_outbox(&b);
        squash_merge(&a);
        a.git(&["pull", "-q"]);
        assert_fields(
            &a.show(&id),
            json!({"notes": null, "labels": ["old"], "priority": 0}),
        );
        assert_fields(&a.show(&new), json!({"title": "renamed", "priority": 1}));
        assert_eq!(a.json(&["conflicts"]), json!([]));
    }
}

#[test]
fn what_a_private_bead_lost_in_a_merge_is_left_out_too() {
    let (a, b, id) = with_pull_request();
    b.bd(&["update", &id, "--title", "secret"]);
    a.bd(&["update", &id, "--title", "public"]);
    a.bd(&["sync"]);
    b.bd(&["pull"]);
    b.bd(&["update", &id, "--ephemeral"]);
    assert_eq!(b.json(&words("sync --outbox"))["outbox"]["records"], 0);
}
