//! Stealth and contributor mode, in which no bead may reach the project's remote.

use crate::clones::{project, published};
use crate::support::{Dir, assert_has, words};

/// A bare repository of the user's own, and its URL.
fn own_remote(repo: &Dir) -> (Dir, String) {
    let own = repo.root().dir("own.git");
    own.git(&words("init -q --bare"));
    let url = format!("file://{}", own.path.display());
    (own, url)
}

/// Whether any object in a repository, reachable or not, holds the word `secret`.
fn has_secret(repo: &Dir) -> bool {
    repo.git(&words("cat-file --batch-all-objects --batch"))
        .contains("secret")
}

/// Tries each ordinary way in which a bead could reach the origin.
fn try_to_leak(repo: &Dir) {
    repo.git(&words("config beads.exportAuto true"));
    repo.git(&[
        "config",
        "--global",
        &format!("url.{}.insteadOf", repo.origin_url()),
        "alias:app",
    ]);
    for remote in [
        "origin",
        &repo.origin_url(),
        "../origin.git/",
        ".",
        "alias:app",
    ] {
        for command in ["sync", "push", "init"] {
            assert_eq!(
                repo.error(&[command, "--remote", remote])["code"],
                "refused",
                "{command} {remote}"
            );
        }
    }
    assert_has(
        &repo.refused(&words("config set export.auto true")),
        "would commit the beads",
    );
    let lines = "init, bootstrap, hooks install, doctor --fix, claim t-s, sync, dolt push, finish, hooks run pre-commit, \
        compact --days 0 --force, config set sync.remote origin, sync, unclaim t-s, uninstall, init, sync";
    lines
        .split(',')
        .for_each(|line| drop(repo.attempt(&words(line))));
    repo.write("code", "more");
    for line in [
        "add -A",
        "commit -qm more",
        "pull -q",
        "push -q",
        "push -q origin refs/*:refs/*",
        "push -q --mirror",
    ] {
        repo.git(&words(line));
    }
    assert!(!has_secret(&repo.origin()));
    assert_has(&repo.all_titles().concat(), "secret");
}

/// What works in every mode.
fn use_upkeep(repo: &Dir) {
    for line in [
        "create other --id t-o",
        "claim t-o",
        "unclaim t-o",
        "close t-o",
        "undo",
        "backup ../all.bundle",
    ] {
        repo.bd(&words(line));
    }
    assert_has(&repo.bd(&["log"]).stdout, "claim t-o");
    assert_has(&repo.bd(&words("history t-o")).stdout, "in_progress");
    assert_eq!(
        repo.json(&words("show t-o --as-of HEAD~1"))[0]["status"],
        "closed"
    );
    let before = repo.export();
    assert_has(
        &repo.bd(&words("compact --days 0 --force")).stdout,
        "Squashed",
    );
    for line in ["backup restore ../all.bundle", "gc --force", "sync"] {
        repo.bd(&words(line));
    }
    let doctor = repo.json(&["doctor"]);
    assert!(
        doctor["checks"]
            .as_array()
            .unwrap()
            .iter()
            .all(|check| check["status"] == "ok"),
        "{doctor:#}"
    );
    assert_eq!((repo.export(), repo.beads_refs()), (before, String::new()));
}

#[test]
fn stealth_leaves_no_trace_in_the_project() {
    let repo = project();
    let traces = || {
        let files = repo
            .run("ls", &words("-A . .git/hooks .git/info"), b"")
            .ok()
            .stdout;
        [files, repo.read(".git/config"), repo.git(&["for-each-ref"])]
    };
    let before = traces();
    assert_eq!(
        repo.json(&words("init --stealth --prefix t"))["mode"],
        "stealth"
    );
    repo.new_bead(&words("secret --id t-s"));
    use_upkeep(&repo);
    assert_eq!((traces(), has_secret(&repo)), (before, false));
    try_to_leak(&repo);
    repo.bd(&words("uninstall --data --force"));
    assert!(!repo.has_file(".git/beads-private.git"));
}

#[test]
fn a_contributor_syncs_with_their_own_repository_alone() {
    let repo = project();
    let (own, url) = own_remote(&repo);
    assert_eq!(
        repo.error(&words("init --contributor ../origin.git"))["code"],
        "refused"
    );
    repo.bd(&words("init --prefix t --contributor ../own.git"));
    repo.new_bead(&words("secret --id t-s"));
    repo.git(&words("push -q"));
    assert!(has_secret(&own));

    let laptop = repo.fresh_clone("laptop", &[]);
    laptop.bd(&["init", "--contributor", &url]);
    laptop.bd(&words("claim t-s"));
    assert_eq!(repo.error(&words("claim t-s"))["code"], "already_claimed");
    laptop.bd(&words("unclaim t-s"));
    use_upkeep(&repo);
    try_to_leak(&repo);
    assert_has(&repo.bd(&["init"]).stdout, "--contributor URL");
}

#[test]
fn changing_mode_loses_nothing_and_only_publishing_shares() {
    let (repo, _) = published();
    let (bob, (own, url)) = (repo.teammate("bob"), own_remote(&repo));
    repo.bd(&words("config set export.auto true"));
    repo.new_bead(&words("secret --id t-s"));
    repo.new_bead(&words("scratch --ephemeral"));
    assert_has(
        &repo.bd(&words("init --stealth")).stderr,
        "stay on the project's remote",
    );
    assert_eq!(
        (repo.beads_refs(), repo.has_file(".git/hooks/pre-push")),
        (String::new(), false)
    );
    assert!(!repo.read(".git/config").contains("refs/beads"));
    try_to_leak(&repo);

    // A command that fails has not changed the mode.
    repo.refused(&words("init --publish --prefix other"));
    repo.refused(&words("init --publish --from-jsonl"));
    assert_eq!(repo.json(&["info"])["sharing"], "stealth");
    let all = repo.export();
    for flags in [
        &["--contributor", &url][..],
        &["--stealth"],
        &["--contributor", &url],
        &["--publish"],
        &["--publish"],
    ] {
        repo.bd(&[&["init"], flags].concat());
        assert_eq!(
            (repo.export(), has_secret(&repo.origin())),
            (all.clone(), false),
            "{flags:?}"
        );
        if flags.len() == 2 {
            repo.bd(&["sync"]);
        }
    }
    repo.git(&words("push -q"));
    bob.bd(&["sync"]);
    assert_eq!(bob.all_titles(), ["secret", "shared"]);
    for remote in [own, repo.origin()] {
        assert!(
            !remote
                .git(&words("cat-file --batch-all-objects --batch"))
                .contains("scratch")
        );
    }
    repo.fsck();
}

#[test]
fn publishing_merges_with_the_projects_own_tracker() {
    let (alice, _) = published();
    let bob = alice.fresh_clone("bob", &[]);
    bob.bd(&words("init --stealth --prefix own"));
    bob.new_bead(&["secret"]);
    assert_eq!(bob.all_titles(), ["secret"]);
    bob.bd(&words("init --publish"));
    bob.git(&words("push -q"));
    alice.git(&words("pull -q"));
    assert_eq!(alice.all_titles(), ["secret", "shared"]);
    assert!(alice.new_bead(&["later"]).starts_with("t-"));
    assert_eq!(alice.json(&["conflicts"]), serde_json::json!([]));
}

#[test]
fn stealth_leaves_alone_the_hooks_that_others_use() {
    for scope in ["--local", "--global"] {
        let (repo, _) = published();
        repo.git(&["config", scope, "core.hooksPath", "hooks"]);
        repo.bd(&words("hooks install --force"));
        let hook = repo.read("hooks/pre-push");
        repo.bd(&words("init --stealth"));
        repo.new_bead(&["secret"]);
        repo.git(&words("push -q --mirror"));
        assert_eq!(
            (repo.read("hooks/pre-push"), has_secret(&repo.origin())),
            (hook, false)
        );
    }
}

#[test]
fn a_mode_that_cannot_be_read_is_never_guessed() {
    let repo = project();
    repo.bd(&words("init --stealth"));
    repo.write(".git/beads-private.git/mode", "");
    assert_eq!(repo.error(&["sync"])["code"], "damaged");
}
