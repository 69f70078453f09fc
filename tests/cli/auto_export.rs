//! The copy of the beads that `export.auto` adds to each commit.

use crate::support::{Dir, assert_has, shop, words};

const COPY: &str = ".beads/issues.jsonl";

fn exporting() -> Dir {
    let repo = shop();
    repo.commit_code("first");
    assert!(!repo.has_file(COPY) && !repo.has_file(".git/hooks/pre-commit"));
    repo.bd(&words("config set export.auto true"));
    repo
}

#[track_caller]
fn assert_committed(repo: &Dir, path: &str) {
    assert_eq!(
        repo.git(&["show", &format!("HEAD:{path}")]),
        repo.bd(&["export"]).stdout.trim()
    );
}

#[test]
fn each_way_to_commit_carries_a_fresh_copy_that_is_never_read_back() {
    let repo = exporting();
    repo.dir("below").commit_code("second");
    assert_committed(&repo, COPY);
    repo.write(COPY, "{\"id\": \"t-x\", \"title\": \"planted\"}\n");
    repo.bd(&words("close shop-logo"));
    repo.write("first", "changed");
    repo.git(&words("commit -qam all"));
    assert_committed(&repo, COPY);
    assert!(!repo.export().contains("planted"));
    assert_eq!(repo.git(&words("status --porcelain")), "");

    repo.git(&words("worktree add -q ../tree"));
    let tree = repo.root().dir("tree");
    tree.bd(&words("reopen shop-logo"));
    tree.commit_code("third");
    assert_committed(&tree, COPY);
    tree.bd(&words("close shop-logo"));
    tree.write("first", "again");
    tree.git(&words("commit -qm only first"));
    assert_committed(&tree, COPY);
}

#[test]
fn the_settings_are_local_and_choose_the_path_and_the_staging() {
    let repo = exporting();
    let tip = repo.tip();
    assert_has(
        &repo.refused(&words("config set export.auto maybe")),
        "true or false",
    );
    repo.bd(&words("config set export.path docs/beads.jsonl"));
    repo.commit_code("second");
    assert_committed(&repo, "docs/beads.jsonl");
    repo.bd(&words(
        "config set-many export.path=other.jsonl export.git-add=false",
    ));
    repo.commit_code("third");
    assert_eq!(
        repo.git(&words("status --porcelain -uall")),
        "?? .beads/other.jsonl"
    );
    repo.bd(&words(
        "config set-many export.path=off.jsonl export.auto=false",
    ));
    repo.commit_code("fourth");
    assert!(!repo.has_file(".beads/off.jsonl"));
    assert_eq!(repo.tip(), tip);
}

#[test]
fn it_writes_through_no_link_and_never_stops_a_commit() {
    for (link, target) in [(".beads", "outside"), (COPY, "outside/issues.jsonl")] {
        let repo = exporting();
        repo.root().write("outside/issues.jsonl", "mine");
        std::fs::create_dir_all(repo.path.join(link).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(repo.root().path.join(target), repo.path.join(link)).unwrap();
        assert_has(
            &repo
                .try_git(&words("commit -q --allow-empty -m second"))
                .ok()
                .stderr,
            "is a link",
        );
        assert_eq!(repo.root().read("outside/issues.jsonl"), "mine");
    }
}
