//! Git's own locks on our refs: a live one is never broken, and one in the way is named.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::running::wait_until;
use crate::support::{Dir, assert_has, sandbox, tracker, words};

const LOCK: &str = ".git/refs/beads/data.lock";

impl Dir {
    /// What `doctor` reports under one name.
    #[track_caller]
    pub fn diagnosis(&self, name: &str) -> Value {
        let report = self.attempt(&["doctor", "--json"]).json();
        let mut checks = report["checks"].as_array().unwrap().iter();
        checks.find(|check| check["name"] == name).unwrap().clone()
    }

    /// A repository that keeps its refs in a reftable. None if this git cannot make one.
    pub fn reftable_repo(&self, name: &str) -> Option<Dir> {
        let repo = self.root().dir(name);
        let made = repo.try_git(&["init", "-q", "--ref-format=reftable"]);
        (made.code == Some(0)).then_some(repo)
    }
}

fn backdate(repo: &Dir, name: &str) {
    let file = File::options().write(true).open(repo.path.join(name));
    let then = SystemTime::now() - Duration::from_secs(3600);
    file.unwrap().set_modified(then).unwrap();
}

#[test]
fn a_write_waits_for_a_git_that_has_held_the_lock_for_long() {
    let repo = tracker();
    repo.new_bead(&["before"]);
    // Git holds its lock on the ref while this hook runs.
    repo.script(
        ".git/hooks/reference-transaction",
        "#!/bin/sh\n[ \"$1\" = prepared ] && [ -e .git/refs/beads/data.lock ] || exit 0\n\
         touch held\nwhile [ -e held ]; do sleep 0.02; done\n",
    );
    std::thread::scope(|scope| {
        let packing = scope.spawn(|| repo.git(&["pack-refs", "--all"]));
        wait_until("git holds the lock", || repo.has_file("held"));
        backdate(&repo, LOCK);
        let impatient = repo.try_git(&words("-c core.filesRefLockTimeout=50 bd create refused"));
        let writing = scope.spawn(|| repo.attempt(&["create", "during"]));
        let was_kept = repo.has_file(LOCK);
        fs::remove_file(repo.path.join("held")).unwrap();
        packing.join().unwrap();
        writing.join().unwrap().ok();
        assert!(was_kept);
        assert_has(&impatient.failed().stderr, "refs/beads/data.lock");
    });
    assert_eq!(repo.all_titles(), ["before", "during"]);
}

#[test]
fn the_error_and_doctor_name_a_lock_that_git_left() {
    let files = (sandbox().repo("files"), LOCK, "core.filesRefLockTimeout");
    let reftable = sandbox().reftable_repo("reftable").map(|repo| {
        (
            repo,
            ".git/reftable/tables.list.lock",
            "reftable.lockTimeout",
        )
    });
    for (repo, lock, timeout) in [files].into_iter().chain(reftable) {
        repo.bd(&words("init --prefix t"));
        repo.git(&["config", timeout, "50"]);
        repo.write(lock, "");
        backdate(&repo, lock);
        let error = repo.error(&["create", "refused"]);
        assert_eq!(error["code"], "locked");
        assert_has(&error.to_string(), lock);
        repo.attempt(&["doctor", "--fix"]);
        assert_has(&repo.diagnosis("locks").to_string(), lock);
        fs::remove_file(repo.path.join(lock)).unwrap();
        repo.new_bead(&["written"]);
        assert_eq!(repo.all_titles(), ["written"]);
    }
}

#[test]
fn doctor_finds_a_ref_that_is_behind_its_reflog_and_brings_the_change_back() {
    let repo = tracker();
    repo.new_bead(&["first"]);
    let earlier = repo.tip();
    repo.new_bead(&["second"]);
    assert_eq!(repo.diagnosis("reflog")["status"], "ok");
    repo.write(".git/refs/beads/data", format!("{earlier}\n"));
    repo.new_bead(&["third"]);
    assert_has(&repo.diagnosis("reflog").to_string(), "second");
    repo.attempt(&["doctor", "--fix"]);
    assert_eq!(repo.all_titles(), ["first", "second", "third"]);
    assert_eq!(repo.diagnosis("reflog")["status"], "ok");
}
