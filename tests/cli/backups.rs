//! `backup` and `uninstall`.

use serde_json::json;

use crate::clones::{project, published};
use crate::support::{assert_fields, assert_has, shop, words};

#[test]
fn a_backup_restores_the_tracker_and_its_history_in_another_repository() {
    let repo = shop();
    repo.dir("below").bd(&words("backup ../../beads.bundle"));
    let copy = repo.repo("copy");
    let restored = copy.bd(&words("backup restore ../beads.bundle"));
    assert_has(&restored.stdout, "Restored 9 beads");
    assert_has(&restored.stderr, "git bd init");
    assert_eq!((copy.tip(), copy.export()), (repo.tip(), repo.export()));
    copy.fsck();

    copy.bd(&words("close shop-logo"));
    repo.bd(&words("update shop-logo -p 0"));
    repo.bd(&words("backup ../beads.bundle"));
    copy.bd(&words("backup restore ../beads.bundle"));
    assert_fields(
        &copy.show("shop-logo"),
        json!({"status": "closed", "priority": 0}),
    );
    assert_has(
        &copy.bd(&words("backup restore ../beads.bundle")).stdout,
        "nothing changed",
    );
}

#[test]
fn what_is_no_backup_is_refused() {
    let repo = shop();
    repo.commit_code("code");
    repo.git(&words("bundle create -q code.bundle main"));
    repo.bd(&words("backup whole.bundle"));
    let whole = std::fs::read(repo.path.join("whole.bundle")).unwrap();
    repo.write("cut.bundle", &whole[..whole.len() / 2]);
    for file in ["code", "code.bundle", "cut.bundle", "nosuch"] {
        assert_has(
            &repo.refused(&["backup", "restore", file]),
            &format!("cannot restore {file}"),
        );
    }
    // These are commands in bd.
    assert_has(&repo.refused(&words("backup status")), "./status");
    assert!(!repo.has_file("status"));
}

#[test]
fn uninstall_leaves_the_clone_as_it_was_but_for_the_beads() {
    let a = project();
    a.script(".git/hooks/pre-push", "#!/bin/sh\necho mine\n");
    let files =
        || [".git/config", ".git/hooks/pre-push", ".git/info/exclude"].map(|file| a.read(file));
    let before = files();
    for line in [
        "init --prefix t",
        "create kept",
        "config set export.auto true",
        "sync",
    ] {
        a.bd(&words(line));
    }
    a.git(&["fetch", "-q"]);
    a.bd(&["uninstall"]);
    assert_eq!(files(), before);
    for file in [
        "beads",
        "hooks/pre-commit",
        "hooks/post-merge",
        "info/attributes",
    ] {
        assert!(!a.has_file(&format!(".git/{file}")), "{file}");
    }
    assert_eq!(a.beads_refs().lines().count(), 1);
    a.bd(&["init"]);
    assert_eq!(a.all_titles(), ["kept"]);
    a.bd(&["doctor"]);
}

#[test]
fn the_data_goes_only_when_asked_and_the_remote_keeps_its_own() {
    let (a, _) = published();
    a.new_bead(&["scratch", "--ephemeral"]);
    a.git(&["pack-refs", "--all"]);
    assert_has(&a.refused(&words("uninstall --data")), "--force");
    a.git(&words("worktree add -q .git/beads-local/worktrees/t-x"));
    assert_has(
        &a.refused(&words("uninstall --data --force")),
        "git worktree remove",
    );
    assert!(a.has_file(".git/hooks/pre-push"));
    a.git(&words("worktree remove .git/beads-local/worktrees/t-x"));
    a.bd(&words("uninstall --data --force"));
    assert_eq!(a.beads_refs(), "");
    for file in [
        "beads",
        "beads-local",
        "beads-private.git",
        "logs/refs/beads/data",
    ] {
        assert!(!a.has_file(&format!(".git/{file}")), "{file}");
    }
    a.fsck();
    a.bd(&["init"]);
    assert_eq!(a.all_titles(), ["shared"]);
}
