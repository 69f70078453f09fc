//! The two promises, against a build of the released commit, which `RELEASED_GIT_BD` names: its
//! command lines still work, and it can share a remote with this version.

use std::path::Path;

use serde_json::{Value, json};

use crate::clones::{field_of_each, project, published};
use crate::support::{BINARY, Dir, assert_fields, assert_has, fixture, sandbox, words};

/// The same directory, where `git bd` and the hooks run the released binary.
fn released(dir: &Dir) -> Dir {
    let binary = std::env::var("RELEASED_GIT_BD").expect("RELEASED_GIT_BD names the release");
    assert_ne!(binary, BINARY);
    let folder = Path::new(&binary).parent().unwrap().display();
    dir.with_env(
        "PATH",
        &format!("{folder}:{}", std::env::var("PATH").unwrap()),
    )
}

/// Runs whichever version is first on the clone's PATH.
#[track_caller]
fn bd(clone: &Dir, line: &str) -> Value {
    let run = clone.try_git(&words(&format!("bd --json {line}"))).ok();
    serde_json::from_str(&run.stdout).unwrap_or_default()
}

fn sync(clones: [&Dir; 2]) {
    for clone in [clones[0], clones[1], clones[0]] {
        bd(clone, "sync");
    }
    assert_eq!(clones[0].tip(), clones[1].tip());
}

/// Runs a scene twice, so that each version plays each part. The tracker has `t-a`, `t-b` and
/// `t-c`.
fn either_way(scene: impl Fn(&Dir, &Dir)) {
    for first_is_released in [true, false] {
        let mut first = project();
        let mut second = first.fresh_clone("bob", &[]);
        if first_is_released {
            first = released(&first);
        } else {
            second = released(&second);
        }
        bd(&first, "init --prefix t");
        for name in ["a", "b", "c"] {
            bd(
                &first,
                &format!("create {name} --id t-{name} -d text-{name}"),
            );
        }
        bd(&first, "sync");
        bd(&second, "bootstrap");
        scene(&first, &second);
        first.origin().fsck();
    }
}

#[test]
#[ignore = "needs a build of the release"]
fn edits_and_conflicts_travel_between_the_versions() {
    either_way(|first, second| {
        bd(first, "update t-a --title earlier --notes kept");
        bd(first, "comment t-b remark");
        bd(second, "update t-a --title later --add-label new");
        bd(second, "dep add t-b t-a");
        bd(second, "remember fact --key lesson");
        sync([first, second]);
        for clone in [first, second] {
            assert_fields(
                &bd(clone, "show t-a")[0],
                json!({"title": "later", "notes": "kept", "labels": ["new"]}),
            );
            assert_eq!(bd(clone, "conflicts")[0]["lost"], "earlier");
            assert_eq!(field_of_each(&bd(clone, "ready"), "id"), ["t-a", "t-c"]);
        }
        let [one, other] = [first, second].map(|clone| clone.git(&words("bd export --all")));
        assert_eq!(one, other);
    });
}

#[test]
#[ignore = "needs a build of the release"]
fn a_claim_of_one_version_holds_against_the_other() {
    either_way(|first, second| {
        bd(first, "claim t-a --lease 5m");
        second.try_git(&words("bd claim t-a")).failed();
        bd(first, "heartbeat t-a");
        bd(first, "unclaim t-a");
        bd(second, "claim t-a --lease 5m");
        first.try_git(&words("bd claim t-a")).failed();
        first.advance_minutes(10);
        bd(first, "claim t-a");
        sync([first, second]);
        assert_eq!(bd(second, "show t-a")[0]["assignee"], "alice");
    });
}

#[test]
#[ignore = "needs a build of the release"]
fn a_prune_and_a_squash_of_one_version_keep_the_others_edits() {
    either_way(|first, second| {
        bd(first, "close t-a t-b");
        sync([first, second]);
        first.advance_minutes(24 * 60);
        bd(first, "prune --pattern t-* --force");
        bd(second, "reopen t-b");
        bd(second, "update t-c --notes unpushed");
        bd(first, "compact --days 0 --force");
        sync([first, second]);
        for clone in [first, second] {
            assert_eq!(
                field_of_each(&bd(clone, "list --all"), "id"),
                ["t-b", "t-c"]
            );
            assert_eq!(bd(clone, "show t-b")[0]["description"], "text-b");
            assert_eq!(bd(clone, "show t-c")[0]["notes"], "unpushed");
            assert_eq!(bd(clone, "conflicts"), json!([]));
        }
    });
}

#[test]
#[ignore = "needs a build of the release"]
fn an_upgraded_clone_keeps_its_claims_its_undo_and_its_private_beads() {
    let new = sandbox().repo("app");
    let old = released(&new);
    for line in [
        "init --prefix t",
        "create held --id t-a",
        "claim t-a",
        "create private --id t-p --ephemeral",
        "create mistake --id t-b",
    ] {
        bd(&old, line);
    }
    bd(&new, "undo");
    bd(&new, "claim t-a");
    for clone in [&new, &old] {
        assert_eq!(field_of_each(&bd(clone, "list"), "id"), ["t-a", "t-p"]);
        assert_eq!(bd(clone, "show t-p")[0]["ephemeral"], true);
    }
    bd(&old, "claim t-a");
}

/// Every field that `old` has, `new` must have, with the same kind of value.
#[track_caller]
fn assert_no_field_is_gone(old: &Value, new: &Value, place: &str) {
    let kind = std::mem::discriminant::<Value>;
    assert_eq!(kind(old), kind(new), "{place}: {old} became {new}");
    match old {
        Value::Object(fields) => {
            for (name, value) in fields {
                assert_no_field_is_gone(value, &new[name], &format!("{place}.{name}"));
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                assert_no_field_is_gone(item, &new[index], &format!("{place}[{index}]"));
            }
        }
        _ => {}
    }
}

const SCRIPT: &str = "\
    create One --id t-1 -p 1 -l red --due 2027-02-01
    create Two --id t-2 --deps t-1
    create Epic --id t-3 -t epic
    create Child --parent t-3
    ready
    blocked
    list --all
    count
    query priority<2
    search One
    show t-2
    dep tree t-2
    claim t-1 --lease 5m
    heartbeat t-1
    claim t-none
    update t-1 --notes text
    comment t-1 remark
    comments t-1
    label add t-2 blue
    close t-2
    close t-1 --reason done
    reopen t-1
    defer t-1
    undefer t-1
    undo
    epic status
    status
    history t-1
    log -n 1
    remember fact --key lesson
    memories
    config set custom.colour red
    config get custom.colour
    delete t-2 --force
    undelete t-2
    close t-3.1
    close t-3
    prune --pattern t-3* --force
    restore t-3
    doctor
    compact --days 0 --force";

#[test]
#[ignore = "needs a build of the release"]
fn a_script_gets_the_same_exit_codes_and_json_fields() {
    let clones = [released(&sandbox().repo("app")), sandbox().repo("app")];
    for clone in &clones {
        bd(clone, "init --prefix t");
        clone.git(&["bd", "import", &fixture("shop.jsonl")]);
    }
    for line in SCRIPT.lines() {
        let command = format!("bd --json {line}");
        let [old, new] = clones
            .each_ref()
            .map(|clone| clone.try_git(&words(&command)));
        assert_eq!(old.code, new.code, "{line}: {}{}", old.stderr, new.stderr);
        for (old, new) in [(old.stdout, new.stdout), (old.stderr, new.stderr)] {
            if let Ok(old) = serde_json::from_str::<Value>(&old) {
                assert_no_field_is_gone(&old, &serde_json::from_str(&new).unwrap(), line);
            }
        }
    }
}

/// The long flags in the help of one command.
fn flags(help: &str) -> Vec<&str> {
    let options = help
        .lines()
        .map(str::trim)
        .filter(|line| line.starts_with('-'));
    let first_words = options.flat_map(|line| line.split_whitespace().take(2));
    first_words
        .filter(|word| word.starts_with("--"))
        .map(|word| word.trim_end_matches([',', '.', ']']))
        .collect()
}

#[test]
#[ignore = "needs a build of the release"]
fn every_released_command_and_flag_is_still_there() {
    let new = sandbox();
    let old = released(&new);
    let reference = old.git(&words("bd help --markdown"));
    let commands: Vec<&str> = reference
        .lines()
        .filter_map(|line| line.trim_start_matches('#').strip_prefix(" git bd "))
        .collect();
    assert!(commands.len() > 50, "{commands:?}");
    for command in commands {
        let line = format!("bd {command} -h");
        let [before, now] = [&old, &new].map(|dir| dir.git(&words(&line)));
        for flag in flags(&before) {
            assert!(now.contains(flag), "{command} has lost {flag}");
        }
    }
}

#[test]
#[ignore = "needs a build of the release"]
fn a_bead_that_the_other_version_finishes_again_is_not_pruned() {
    either_way(|first, second| {
        bd(first, "close t-a");
        bd(first, "prune --pattern t-a --force");
        sync([first, second]);
        // To the release a newer prune is invisible, so there is nothing to restore.
        second.try_git(&words("bd restore t-a"));
        bd(second, "reopen t-a");
        bd(second, "close t-a --reason again");
        sync([first, second]);
        bd(first, "compact --days 0 --force");
        assert_eq!(bd(first, "show t-a")[0]["close_reason"], "again");
    });
}

#[test]
#[ignore = "needs the released binary"]
fn a_released_clone_is_stopped_at_the_old_ref_and_finds_the_new_one() {
    let (a, id) = published();
    let old = released(&a.fresh_clone("old", &[]));
    bd(&old, "bootstrap");
    a.git(&words("config beads.remoteRef refs/heads/beads"));
    a.bd(&["claim", &id]);
    assert_has(
        &old.try_git(&["bd", "claim", &id]).failed().stderr,
        "beads.remoteRef",
    );
    for clone in [old, released(&a.fresh_clone("fresh", &[]))] {
        bd(&clone, "bootstrap");
        assert_has(
            &clone.try_git(&["bd", "claim", &id]).failed().stderr,
            "already claimed by alice",
        );
        bd(&clone, "log");
        bd(&clone, &format!("comment {id} hello"));
        sync([&a, &clone]);
    }
}

#[test]
#[ignore = "needs the released binary"]
fn a_released_clone_carries_the_receipt_of_an_outbox_along() {
    let (a, id) = published();
    let old = released(&a.fresh_clone("old", &[]));
    bd(&old, "bootstrap");
    bd(&old, "create apart");
    a.bd(&["close", &id]);
    a.bd(&words("sync --outbox"));
    a.git(&words("add .beads/outbox"));
    a.git(&words("commit -qm outbox"));
    sync([&a, &old]);
    assert_has(&old.git(&words("ls-tree refs/beads/data")), "receipts");
    assert_eq!(old.try_git(&words("bd list --all")).ok().stderr, "");
    bd(&old, "doctor");
}
