//! The cache is disposable, and follows the refs whoever moves them.

use std::fs;

use crate::support::{CACHE, Dir, shop, sorted, tracker, words};

fn answers(repo: &Dir) -> Vec<String> {
    let queries = [
        "ready",
        "list --all",
        "blocked",
        "show shop-tax",
        "label list-all",
        "export --all",
    ];
    queries
        .iter()
        .map(|query| repo.bd(&words(query)).stdout)
        .collect()
}

fn run_sql(repo: &Dir, sql: &str) {
    rusqlite::Connection::open(repo.path.join(CACHE))
        .unwrap()
        .execute_batch(sql)
        .unwrap();
}

/// Changes the bytes of the main file, once everything has moved there from the log.
fn edit_bytes(repo: &Dir, edit: impl Fn(&mut Vec<u8>)) {
    run_sql(repo, "PRAGMA wal_checkpoint(TRUNCATE)");
    let mut bytes = fs::read(repo.path.join(CACHE)).unwrap();
    edit(&mut bytes);
    repo.write(CACHE, bytes);
}

/// Checks that a read, and then a write, each get over what `spoil` does.
fn assert_recovers(spoil: impl Fn(&Dir)) {
    let repo = shop();
    repo.new_bead(&["wisp", "--ephemeral"]);
    let before = answers(&repo);
    spoil(&repo);
    assert_eq!(answers(&repo), before);
    spoil(&repo);
    repo.bd(&["close", "shop-cart.2"]);
    assert_eq!(repo.ready(), ["shop-cart", "shop-cart.3", "shop-logo"]);
}

#[test]
fn a_deleted_cache_changes_no_answer() {
    assert_recovers(|repo| fs::remove_dir_all(repo.path.join(".git/beads")).unwrap());
}

#[test]
fn a_cache_that_is_no_database_changes_no_answer() {
    assert_recovers(|repo| edit_bytes(repo, |bytes| bytes.fill(b'x')));
}

#[test]
fn a_truncated_cache_changes_no_answer() {
    assert_recovers(|repo| edit_bytes(repo, |bytes| bytes.truncate(bytes.len() / 2)));
}

#[test]
fn a_cache_that_opens_but_has_damaged_pages_changes_no_answer() {
    assert_recovers(|repo| edit_bytes(repo, |bytes| bytes[3 * 4096..].fill(0xff)));
}

#[test]
fn a_cache_that_lacks_a_table_changes_no_answer() {
    assert_recovers(|repo| run_sql(repo, "DROP TABLE facet"));
}

#[test]
fn a_cache_of_another_version_is_not_believed() {
    assert_recovers(|repo| run_sql(repo, "DELETE FROM facet; PRAGMA user_version = 9999"));
}

#[test]
fn a_ref_moved_by_plain_git_is_seen_at_once() {
    let repo = shop();
    let (early, before) = (repo.tip(), answers(&repo));
    repo.bd(&["close", "shop-cart.2"]);
    repo.new_bead(&["later", "-l", "new"]);
    let (late, after) = (repo.tip(), answers(&repo));
    assert_ne!(before, after);
    for (tip, expected) in [(early, before), (late, after)] {
        repo.git(&["update-ref", "refs/beads/data", &tip]);
        assert_eq!(answers(&repo), expected);
    }
}

#[test]
fn a_write_builds_on_a_ref_that_git_moved_and_whose_old_commit_is_gone() {
    let repo = tracker();
    let kept = repo.new_bead(&["kept"]);
    repo.new_bead(&["undone"]);
    repo.git(&["update-ref", "refs/beads/data", "refs/beads/data~"]);
    repo.git(&["reflog", "expire", "--expire=now", "--all"]);
    repo.git(&["gc", "-q", "--prune=now"]);
    let new = repo.new_bead(&["new"]);
    assert_eq!(repo.ready(), sorted([kept, new]));
    repo.fsck();
}

#[test]
fn a_reader_does_not_wait_for_the_write_lock() {
    let repo = shop();
    let ready = repo.ready();
    let lock = fs::File::open(repo.path.join(".git/beads-local/write")).unwrap();
    lock.lock().unwrap();
    assert_eq!(repo.ready(), ready);
    fs::remove_dir_all(repo.path.join(".git/beads")).unwrap();
    assert_eq!(repo.ready(), ready);
}
