//! The kinds of repository, and the places in one, from which the tracker works.

use serde_json::json;

use crate::support::{Dir, assert_fields, assert_has, fixture, sandbox, sorted, tracker};

/// Writes loose objects, a pack and the private store, then reads them back after git has repacked.
fn assert_works(repo: &Dir) {
    repo.bd(&["init", "--prefix", "t"]);
    let first = repo.new_bead(&["first"]);
    let second = repo.new_bead(&["second", "--deps", &first]);
    let wisp = repo.new_bead(&["wisp", "--ephemeral"]);
    repo.import(
        &(0..30)
            .map(|n| json!({"id": format!("p-{n}"), "title": "x", "status": "closed"}))
            .collect::<Vec<_>>(),
    );
    assert_eq!(repo.ready(), sorted([&first]));
    repo.fsck();
    repo.git(&["gc", "-q"]);
    repo.bd(&["close", &first]);
    assert_eq!(repo.commits(), 5);

    let common = repo.dir(&repo.git(&["rev-parse", "--git-common-dir"]));
    std::fs::remove_dir_all(common.path.join("beads")).unwrap();
    assert_eq!(
        repo.ids(&["ready", "--include-ephemeral"]),
        sorted([second, wisp])
    );
    assert_eq!(repo.ids(&["list", "-s", "closed"]).len(), 31);
    repo.fsck();
    common.dir("beads-private.git").fsck();
}

fn made_with(flag: &str) -> Dir {
    let repo = sandbox().dir("app");
    repo.git(&["init", "-q", flag]);
    repo
}

#[test]
fn works_in_a_repository_with_no_commit() {
    let repo = sandbox().repo("app");
    assert_works(&repo);
    assert_eq!(repo.git(&["branch", "--list"]), "");
}

#[test]
fn works_from_a_subdirectory() {
    let repo = sandbox().repo("app");
    assert_works(&repo.dir("src/deep"));
    assert_eq!(repo.ready().len(), 1);
    assert_eq!(repo.root().ids(&["-C", "app/src", "ready"]), repo.ready());
}

#[test]
fn works_in_a_bare_repository() {
    assert_works(&made_with("--bare"));
}

#[test]
fn works_with_sha256_objects() {
    let repo = made_with("--object-format=sha256");
    assert_works(&repo);
    assert_eq!(repo.tip().len(), 64);
}

/// What `read` counts, and how many times it started git.
fn with_starts_of_git(repo: &Dir, read: impl Fn(&Dir) -> usize) -> (usize, usize) {
    let trace = repo.root().write("trace", "");
    let count = read(&repo.with_env("GIT_TRACE", &trace));
    let starts = repo.root().read("trace").matches("built-in: git").count();
    (count, starts)
}

#[test]
fn a_read_in_a_reftable_starts_git_only_once_after_git_moves_a_ref() {
    let Some(repo) = sandbox().reftable_repo("app") else {
        return eprintln!("skipped: reftable needs git 2.45");
    };
    repo.bd(&["init"]);
    let before = repo.tip();
    repo.new_bead(&["one"]);
    let read = || with_starts_of_git(&repo, |repo| repo.ready().len());
    assert_eq!([read(), read()], [(1, 0), (1, 0)]);
    repo.git(&["update-ref", "refs/beads/data", &before]);
    assert_eq!([read(), read()], [(0, 1), (0, 0)]);
}

#[test]
fn show_in_a_reftable_starts_git_once_for_the_tracker_and_the_branches() {
    let Some(repo) = sandbox().reftable_repo("app") else {
        return eprintln!("skipped: reftable needs git 2.45");
    };
    repo.bd(&["init"]);
    let ids = ["one", "two"].map(|title| repo.new_bead(&[title]));
    let commits = |repo: &Dir| {
        let shown = repo.json(&["show", &ids[0], &ids[1]]);
        shown[1]["commits"].as_array().map_or(0, Vec::len)
    };
    let show = || with_starts_of_git(&repo, commits);
    assert_eq!([show(), show()], [(0, 1), (0, 0)]);
    repo.git(&["commit", "-q", "--allow-empty", "-m", &ids[1]]);
    assert_eq!([show(), show()], [(1, 1), (1, 0)]);
    repo.git(&["commit", "-q", "--allow-empty", "--amend", "-m", "no id"]);
    assert_eq!([show(), show()], [(0, 1), (0, 0)]);
    repo.new_bead(&["three"]);
    assert_eq!(show(), (0, 0));

    // A branch moves in the midst of a write.
    let commit = repo.git(&["commit-tree", "HEAD^{tree}", "-m", &ids[1]]);
    let hook = format!(
        "#!/bin/sh\nif [ $1 = committed ] && grep -q refs/beads/data; then git update-ref refs/heads/other {commit}; fi\n"
    );
    repo.script(".git/hooks/reference-transaction", &hook);
    repo.new_bead(&["four"]);
    assert_eq!(show(), (1, 1));
}

#[test]
fn a_reftable_that_cannot_be_read_is_an_error_until_it_can() {
    let Some(repo) = sandbox().reftable_repo("app") else {
        return eprintln!("skipped: reftable needs git 2.45");
    };
    repo.bd(&["init"]);
    let id = repo.new_bead(&["kept"]);
    assert_eq!(repo.ready(), [id.as_str()]);
    let list = repo.read(".git/reftable/tables.list");
    let table = format!(".git/reftable/{}", list.lines().next().unwrap());
    let bytes = std::fs::read(repo.path.join(&table)).unwrap();
    repo.write(&table, "");
    assert_eq!(repo.error(&["list"])["code"], "damaged");
    repo.attempt(&["doctor"]).failed();
    repo.write(&table, bytes);
    assert_eq!(repo.ready(), [id]);
}

#[test]
fn works_with_reftable_refs() {
    let repo = sandbox().dir("app");
    if repo
        .run("git", &["init", "-q", "--ref-format=reftable"], b"")
        .code
        != Some(0)
    {
        return eprintln!("skipped: reftable needs git 2.45");
    }
    assert_works(&repo);
}

#[test]
fn worktrees_share_one_tracker_but_are_different_holders() {
    let repo = tracker();
    let id = repo.new_bead(&["work"]);
    repo.git(&["commit", "-q", "--allow-empty", "-m", "start"]);
    repo.git(&["worktree", "add", "-q", ".wt/x", "-b", "x"]);
    let linked = repo.dir(".wt/x");
    linked.bd(&["update", &id, "--claim"]);
    assert_fields(
        &repo.show(&id),
        json!({"status": "in_progress", "assignee": "alice"}),
    );
    assert_has(&repo.refused(&["claim", &id]), "alice in another worktree");
    let wisp = linked.new_bead(&["wisp", "--ephemeral"]);
    assert_eq!(repo.show(&wisp)["title"], "wisp");
    assert_eq!(linked.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn needs_no_git_identity() {
    let repo = sandbox().repo("app");
    repo.root().write("home/.gitconfig", "");
    repo.bd(&["init"]);
    assert_eq!(
        repo.show(&repo.new_bead(&["anonymous"]))["created_by"],
        "unknown"
    );
    repo.fsck();
}

#[test]
fn a_missing_repository_or_tracker_names_the_next_step() {
    let root = sandbox();
    assert_has(&root.refused(&["init"]), "git init");
    let repo = root.repo("app");
    assert_has(&repo.refused(&["list"]), "git bd init");
    assert_eq!(repo.error(&["create", "x"])["code"], "no_tracker");
    assert_eq!(repo.git(&["for-each-ref"]), "");
}

#[test]
fn init_takes_its_prefix_from_the_directory_and_can_be_repeated() {
    let repo = sandbox().repo("my app");
    assert_fields(
        &repo.json(&["init"]),
        json!({"prefix": "my-app", "created": true}),
    );
    assert!(repo.new_bead(&["x"]).starts_with("my-app-"));
    let tip = repo.tip();
    assert_fields(
        &repo.json(&["init"]),
        json!({"prefix": "my-app", "created": false}),
    );
    assert_eq!(
        repo.error(&["init", "--prefix", "other"])["code"],
        "already_exists"
    );
    assert_eq!(repo.tip(), tip);
}

#[test]
fn init_offers_a_bd_export_and_imports_it_when_asked() {
    let root = sandbox();
    let [offered, asked] = ["offered", "asked"].map(|name| root.repo(name));
    for repo in [&offered, &asked] {
        repo.write(
            ".beads/issues.jsonl",
            std::fs::read(fixture("shop.jsonl")).unwrap(),
        );
    }
    assert_has(&offered.bd(&["init"]).stdout, "git bd import");
    assert!(offered.ready().is_empty());
    offered.dir("src").bd(&["import"]);
    assert_eq!(asked.json(&["init", "--from-jsonl"])["prefix"], "shop");
    assert_eq!(asked.ready(), ["shop-cart", "shop-cart.2", "shop-logo"]);
    assert_eq!(asked.export(), offered.export());
}

#[test]
fn show_in_a_reftable_starts_git_once_at_most_with_a_stealth_tracker_and_odd_branch_names() {
    let Some(repo) = sandbox().reftable_repo("app") else {
        return eprintln!("skipped: reftable needs git 2.45");
    };
    repo.bd(&["init", "--stealth"]);
    let id = repo.new_bead(&["one"]);
    let branches = format!(
        "for end in '\\350' '\\351'; do git update-ref \"$(printf refs/heads/caf$end)\" \
         $(git commit-tree $(git mktree </dev/null) -m \"{id} $end\"); done"
    );
    repo.run("sh", &["-c", &branches], b"").ok();
    let commits = |repo: &Dir| repo.show(&id)["commits"].as_array().unwrap().len();
    let show = || with_starts_of_git(&repo, commits);
    assert_eq!([show(), show()], [(2, 1), (2, 0)]);
}

#[test]
fn a_ref_that_git_moves_during_an_update_that_changes_nothing_is_seen_in_a_reftable() {
    let Some(repo) = sandbox().reftable_repo("app") else {
        return eprintln!("skipped: reftable needs git 2.45");
    };
    let origin = repo.root().dir("origin.git");
    origin.git(&["init", "-q", "--bare"]);
    repo.bd(&["init"]);
    repo.git(&["remote", "add", "origin", origin.path.to_str().unwrap()]);
    repo.new_bead(&["one"]);
    repo.new_bead(&["two"]);
    let later = repo.tip();
    repo.git(&["update-ref", "refs/beads/data", "refs/beads/data~"]);
    // A fetch notes the push before the push itself does, and git moves the tracker just then.
    let git = format!(
        "git --git-dir='{}/.git' -c core.hooksPath=/dev/null",
        repo.path.display()
    );
    origin.script(
        "hooks/post-receive",
        &format!("#!/bin/sh\nread old new name\n{git} update-ref refs/beads/seen/origin $new\ntouch '{}/pushed'\n", repo.path.display()),
    );
    repo.script(
        ".git/hooks/reference-transaction",
        &format!("#!/bin/sh\nif [ $1 = committed ] && [ -e pushed ] && grep -qE '^([0-9a-f]+) \\1 refs/beads/seen/'; then {git} update-ref refs/beads/data {later}; fi\n"),
    );
    repo.bd(&["push"]);
    assert_eq!((repo.tip(), repo.ready().len()), (later, 2));
}
