//! The format of `docs/internals/storage.md` as plain git sees it, and what a command leaves
//! behind.

use serde_json::{Value, json};

use crate::support::{Dir, assert_fields, assert_has, shop, sorted, tracker, words};

fn folder(repo: &Dir, id: &str) -> String {
    let key = repo.show(id)["key"].as_str().unwrap().to_owned();
    format!("beads/{}/{}/{key}", &key[..1], &key[1..2])
}

fn blob(repo: &Dir, path: &str) -> String {
    repo.git(&["show", &format!("refs/beads/data:{path}")])
}

fn record(repo: &Dir, path: &str) -> Value {
    serde_json::from_str(&blob(repo, path)).unwrap()
}

fn files(repo: &Dir, folder: &str) -> Vec<String> {
    sorted(
        repo.git(&[
            "ls-tree",
            "--name-only",
            &format!("refs/beads/data:{folder}"),
        ])
        .lines(),
    )
}

/// Commits one file to the tracker with plain git, as another program might.
fn plant(repo: &Dir, path: &str, contents: &str) {
    let git = repo.with_env(
        "GIT_INDEX_FILE",
        &format!("{}/index", repo.root().path.display()),
    );
    let object = git
        .run(
            "git",
            &["hash-object", "-w", "--stdin"],
            contents.as_bytes(),
        )
        .ok()
        .stdout;
    git.git(&["read-tree", "refs/beads/data"]);
    git.git(&[
        "update-index",
        "--add",
        "--cacheinfo",
        &format!("100644,{},{path}", object.trim()),
    ]);
    let commit = git.git(&[
        "commit-tree",
        "-p",
        "refs/beads/data",
        "-m",
        "by hand",
        &git.git(&["write-tree"]),
    ]);
    git.git(&["update-ref", "refs/beads/data", &commit]);
}

#[test]
fn a_bead_its_edges_and_its_comments_are_canonical_blobs_in_one_folder() {
    let repo = tracker();
    let edge = json!({"depends_on_id": "external:a:b", "type": "blocks"});
    let bead = json!({"title": "x", "id": "t-1", "updated_at": "1970-01-01T00:00:01Z", "labels": ["a"],
        "metadata": {"k": {"z": 1, "y": 2}}, "dependencies": [edge], "comments": [{"text": "hi"}]});
    repo.import(&[bead]);
    assert_eq!(
        files(&repo, ""),
        [".gitattributes", "beads", "config.json", "format.json"]
    );
    assert_fields(
        &record(&repo, "format.json"),
        json!({"version": 1, "epoch": 0}),
    );
    // Clones must agree on these names for ever, so they are spelt out.
    assert_eq!(folder(&repo, "t-1"), "beads/8/v/8vmvrd3ps4qa4kxhfbdc");
    assert_eq!(
        files(&repo, &folder(&repo, "t-1")),
        [
            "bead.json",
            "comment-vn5gn98wjeqytgyk7pp1.json",
            "edge-7xpnqrtz3xanwqyxnzyn.json"
        ]
    );
    let expected = r#"{
  "created_at": "1970-01-01T00:00:01Z",
  "id": "t-1",
  "issue_type": "task",
  "label:a": true,
  "metadata:k": {"y":2,"z":1},
  "priority": 0,
  "status": "open",
  "title": "x",
  "updated_at": "1970-01-01T00:00:01Z",
  "~made": 1000
}"#;
    assert_eq!(
        blob(&repo, &format!("{}/bead.json", folder(&repo, "t-1"))),
        expected
    );
}

#[test]
fn a_command_is_one_commit_by_its_actor() {
    let repo = shop();
    let before = repo.commits();
    repo.acting_as("carol <x>")
        .bd(&["close", "shop-cart.2", "shop-cart.3"]);
    assert_eq!(repo.commits(), before + 1);
    assert_eq!(
        repo.git(&["log", "-1", "--format=%an|%s", "refs/beads/data"]),
        "carol x|close shop-cart.2, shop-cart.3"
    );
    assert_has(
        &repo.git(&["reflog", "-1", "refs/beads/data"]),
        "close shop-cart.2",
    );
    repo.fsck();
}

#[test]
fn reads_previews_and_changes_that_change_nothing_make_no_commit() {
    let repo = shop();
    let tip = repo.tip();
    for line in [
        "ready",
        "create x --dry-run",
        "close shop-logo --dry-run",
        "update shop-logo -p 3",
        "close shop-cart.1",
    ] {
        repo.bd(&words(line));
    }
    assert_eq!(
        repo.error(&["--readonly", "create", "x"])["code"],
        "read_only"
    );
    assert_eq!(repo.tip(), tip);
    assert_eq!(repo.ready(), ["shop-cart", "shop-cart.2", "shop-logo"]);
}

#[test]
fn the_working_tree_the_index_and_the_branches_are_untouched() {
    let repo = tracker();
    repo.git(&["commit", "-q", "--allow-empty", "-m", "start"]);
    let branches = repo.git(&["branch", "-v"]);
    for line in [
        "create a --id t-a",
        "create b --ephemeral",
        "claim t-a",
        "comment t-a hi",
        "delete t-a -f",
        "export",
    ] {
        repo.bd(&words(line));
    }
    assert_eq!(repo.git(&["status", "--porcelain", "--ignored"]), "");
    assert_eq!(repo.git(&["branch", "-v"]), branches);
    repo.fsck();
}

#[test]
fn a_stamp_rises_even_when_the_clock_goes_back() {
    let repo = tracker();
    let id = repo.new_bead(&["first"]);
    let path = format!("{}/bead.json", folder(&repo, &id));
    let made = record(&repo, &path)["~made"].as_i64().unwrap();
    repo.advance_minutes(-60);
    repo.bd(&["update", &id, "--title", "second"]);
    repo.bd(&["update", &id, "--title", "first"]);
    assert_fields(
        &record(&repo, &path)["~stamps"],
        json!({"title": made + 2, "priority": null}),
    );
}

#[test]
fn removal_leaves_a_stamped_marker() {
    let repo = tracker();
    let target = repo.new_bead(&["target"]);
    let id = repo.new_bead(&["x", "-l", "gone", "--deps", &target]);
    let folder = folder(&repo, &id);
    repo.bd(&["label", "remove", &id, "gone"]);
    repo.bd(&["dep", "remove", &id, &target]);
    repo.bd(&["delete", &id, "--force"]);
    let stored: Vec<Value> = files(&repo, &folder)
        .iter()
        .map(|name| record(&repo, &format!("{folder}/{name}")))
        .collect();
    assert_eq!(stored.len(), 2);
    assert!(
        stored
            .iter()
            .all(|record| record["tombstone"] == true && record["~stamps"]["tombstone"].is_i64())
    );
    assert!(stored[0]["label:gone"].is_null() && stored[0]["~stamps"]["label:gone"].is_i64());
}

#[test]
fn private_beads_reach_no_ref_or_object_of_the_project_until_shared() {
    let repo = tracker();
    let tip = repo.tip();
    let wisp = repo.new_bead(&["secret", "--ephemeral"]);
    repo.new_bead(&["secret child", "--parent", &wisp]);
    repo.new_bead(&["secret too", "--no-history"]);
    repo.bd(&["comment", &wisp, "secret remark"]);
    assert_eq!(repo.tip(), tip);
    assert!(
        !repo
            .git(&["cat-file", "--batch-all-objects", "--batch"])
            .contains("secret")
    );

    repo.bd(&["update", &wisp, "--persistent"]);
    assert_has(
        &repo.git(&["log", "-p", "refs/beads/data"]),
        "secret remark",
    );
    assert_eq!(repo.show(&wisp)["comment_count"], 1);
    repo.dir(".git/beads-private.git").fsck();
}

#[test]
fn unknown_fields_and_files_survive_a_write() {
    let repo = shop();
    let folder = folder(&repo, "shop-logo");
    let (path, extra) = (
        format!("{folder}/bead.json"),
        format!("{folder}/sketch.txt"),
    );
    plant(
        &repo,
        &path,
        &blob(&repo, &path).replacen('{', r#"{"future": [1], "vote:bob": 1,"#, 1),
    );
    plant(&repo, &extra, "round");
    repo.bd(&["close", "shop-logo"]);
    assert_fields(
        &record(&repo, &path),
        json!({"status": "closed", "future": [1], "vote:bob": 1}),
    );
    assert_eq!(blob(&repo, &extra), "round");
}

#[test]
fn one_damaged_record_is_reported_and_skipped() {
    let repo = shop();
    let path = format!("{}/bead.json", folder(&repo, "shop-logo"));
    plant(&repo, &path, "{ torn");
    assert_has(&repo.bd(&["ready"]).stderr, &path);
    assert_eq!(repo.ready(), ["shop-cart", "shop-cart.2"]);
    repo.new_bead(&["writes go on"]);
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let repo = shop();
    plant(&repo, "format.json", r#"{"version": 2}"#);
    let tip = repo.tip();
    for line in ["list", "create x", "init"] {
        assert_eq!(repo.error(&words(line))["code"], "newer_format");
    }
    assert_eq!(repo.tip(), tip);
}

#[test]
fn an_unreadable_ref_is_not_an_empty_tracker() {
    let repo = shop();
    for contents in ["torn\n".to_owned(), format!("{}\n", "1".repeat(40))] {
        repo.write(".git/refs/beads/data", &contents);
        for line in ["list", "create x", "init"] {
            assert_eq!(repo.error(&words(line))["code"], "damaged");
        }
        assert_eq!(repo.read(".git/refs/beads/data"), contents);
    }
}

/// Whatever a command starts inherits its working directory, by which it can be told from other
/// processes.
#[test]
#[cfg(target_os = "linux")]
fn no_process_outlives_a_command() {
    let repo = tracker();
    repo.new_bead(&["x"]);
    repo.bd(&["list"]);
    let directories = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .flat_map(|process| process.path().join("cwd").read_link());
    assert_eq!(
        directories
            .filter(|directory| directory.starts_with(&repo.path))
            .count(),
        0
    );
}
