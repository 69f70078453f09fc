//! `doctor`, its repairs, and `repair-deps`.

use std::fs;

use serde_json::{Value, json};

use crate::clones::{exchange, pair, published};
use crate::support::{CACHE, Dir, assert_has, column, shop, tracker, words};

fn checks(repo: &Dir, flags: &str) -> Vec<Value> {
    let run = repo.attempt(&words(&format!("doctor --json {flags}")));
    let report = run.json();
    let checks = report["checks"].as_array().unwrap().clone();
    let sound = checks.iter().all(|check| check["status"] != "error");
    assert_eq!(
        (run.code == Some(0), &report["overall_ok"]),
        (sound, &json!(sound))
    );
    checks
}

/// Each check that is not passed, as `name status`.
fn faults(repo: &Dir) -> Vec<String> {
    let failed = checks(repo, "")
        .into_iter()
        .filter(|check| check["status"] != "ok");
    failed
        .map(|check| format!("{} {}", check["name"], check["status"]).replace('"', ""))
        .collect()
}

/// Checks that only this is wrong and that `--fix` mends it, and returns what that says it did.
#[track_caller]
fn mended(repo: &Dir, fault: &str) -> String {
    checks(repo, "--fix --dry-run");
    assert_eq!(faults(repo), [fault]);
    let check = checks(repo, "--fix")
        .into_iter()
        .find(|check| check["name"] == words(fault)[0])
        .unwrap();
    assert_eq!(check["status"], "ok", "{check}");
    repo.bd(&["doctor"]);
    check["detail"].as_str().unwrap().to_owned()
}

fn object_file(repo: &Dir, revision: &str) -> String {
    let id = repo.git(&["rev-parse", revision]);
    format!(".git/objects/{}/{}", &id[..2], &id[2..])
}

fn remove(repo: &Dir, file: &str) {
    fs::remove_file(repo.path.join(file)).unwrap();
}

/// Leaves an object as a power cut can.
fn empty(repo: &Dir, revision: &str) {
    let file = object_file(repo, revision);
    remove(repo, &file);
    repo.write(&file, "");
}

/// The repository is sound for git too, and takes new work.
#[track_caller]
fn assert_usable(repo: &Dir) {
    repo.fsck();
    repo.git(&["gc", "-q"]);
    repo.new_bead(&["next"]);
}

#[test]
fn a_sound_tracker_passes_every_check() {
    let (a, _) = published();
    a.new_bead(&["scratch", "--ephemeral"]);
    let all = "locks objects cache records hooks refspec cycles edges leases conflicts unpushed \
               permissions writable reflog clocks secrets ids";
    assert_eq!(column(&a.json(&["doctor"])["checks"], "name"), words(all));
    assert_eq!(faults(&a), [""; 0]);
    assert_eq!(faults(&shop()), [""; 0]);
    let stealthy = a.repo("stealthy");
    stealthy.bd(&words("init --stealth"));
    assert_eq!(faults(&stealthy), [""; 0]);
    assert_has(&a.repo("bare").refused(&["doctor"]), "git bd init");
}

#[test]
fn it_mends_the_clone() {
    let (a, _) = published();

    remove(&a, ".git/hooks/pre-push");
    mended(&a, "hooks error");
    a.git(&["config", "--unset", "merge.beads.driver"]);
    a.git(&["config", "--unset", "remote.origin.fetch", "beads"]);
    mended(&a, "refspec error");
    // In a clone that is otherwise set up, any command adds the refspec.
    a.git(&["config", "--unset", "remote.origin.fetch", "beads"]);
    assert_eq!(faults(&a), [""; 0]);
    assert_has(
        &a.git(&["config", "--get-all", "remote.origin.fetch"]),
        "refs/beads/data",
    );
}

#[test]
fn it_rebuilds_a_cache_that_is_wrong_but_readable() {
    let repo = shop();
    rusqlite::Connection::open(repo.path.join(CACHE))
        .unwrap()
        .execute("DELETE FROM edge", [])
        .unwrap();
    mended(&repo, "cache error");
    assert_eq!(repo.ids(&["blocked"]), ["shop-cart.3"]);
}

#[test]
fn it_puts_back_a_damaged_record_and_undo_does_not_delete_that() {
    let repo = tracker();
    repo.bd(&words("create kept --id t-a"));
    repo.edit_stored("*/bead.json", |record| *record = json!([]));
    assert_eq!(mended(&repo, "records error"), "put back 1 record");
    assert_has(&repo.refused(&words("undo HEAD")), "nothing left to undo");
    assert_eq!(repo.all_titles(), ["kept"]);
}

#[test]
fn it_reports_cycles_conflicts_unpushed_work_and_leases() {
    let (a, b, id) = pair();
    a.bd(&words("create other --id t-x"));
    assert_eq!(faults(&a), ["unpushed warning"]);
    exchange(&a, &b);
    for (clone, from, to) in [(&a, id.as_str(), "t-x"), (&b, "t-x", id.as_str())] {
        clone.bd(&["dep", "add", from, to]);
        clone.bd(&["update", &id, "--title", from]);
    }
    exchange(&a, &b);
    assert_eq!(faults(&a), ["cycles error", "conflicts warning"]);
    assert_has(&a.attempt(&["doctor"]).failed().stdout, "git bd dep remove");

    let repo = shop();
    repo.acting_as("bob")
        .bd(&words("claim shop-cart.2 --lease 1m"));
    repo.bd(&words("claim shop-logo --lease 1h"));
    repo.advance_minutes(2);
    assert_eq!(mended(&repo, "leases warning"), "reopened 1 bead");
    assert_eq!(
        [
            repo.show("shop-cart.2")["status"].take(),
            repo.show("shop-logo")["status"].take()
        ],
        ["open", "in_progress"]
    );
}

#[test]
fn repair_deps_removes_only_the_edges_to_missing_beads_of_this_tracker() {
    let repo = tracker();
    let edges = ["t-gone", "external:pay:refunds", "other-1", "t-b"]
        .map(|to| json!({"issue_id": "t-a", "depends_on_id": to, "type": "blocks"}));
    repo.import(&[
        json!({"id": "t-a", "title": "a", "dependencies": edges}),
        json!({"id": "t-b", "title": "b"}),
    ]);
    repo.bd(&words("delete t-b --force"));
    assert_eq!(faults(&repo), ["edges warning"]);
    assert_has(
        &repo.bd(&["repair-deps"]).stdout,
        "Found 1 dangling edge\n  t-a → t-gone",
    );
    assert_eq!(repo.json(&words("repair-deps --fix"))["fixed"], 1);
    assert_eq!(faults(&repo), [""; 0]);
    assert_has(&repo.export(), "other-1");
}

#[test]
fn a_damaged_tip_is_recovered_from_the_reflog_and_the_loss_is_named() {
    for revision in ["refs/beads/data", "refs/beads/data^{tree}"] {
        let repo = tracker();
        repo.new_bead(&["kept"]);
        repo.bd(&words("create lost --id t-x"));
        empty(&repo, revision);
        remove(&repo, CACHE);
        assert_has(&repo.refused(&["list"]), "git bd doctor --fix");
        assert_eq!(
            mended(&repo, "objects error"),
            "recovered from the reflog; this dropped 1 change (create t-x: lost)"
        );
        assert_eq!(repo.all_titles(), ["kept"]);
        assert_usable(&repo);
    }
}

#[test]
fn the_cache_saves_what_the_damaged_commits_held() {
    for (revision, loss) in [
        ("refs/beads/data", "the cache kept the effect of 1 change"),
        (
            "refs/beads/data~1^{tree}",
            "the cache kept the effect of 2 changes",
        ),
        ("refs/beads/data:format.json", "this dropped their history"),
    ] {
        let repo = shop();
        repo.bd(&words("close shop-logo"));
        let export = repo.export();
        remove(&repo, &object_file(&repo, revision));
        assert_has(&mended(&repo, "objects error"), loss);
        assert_eq!(repo.export(), export);
        assert_usable(&repo);
    }
}

#[test]
fn a_ref_that_is_empty_or_gone_comes_back_from_the_reflog() {
    let repo = shop();
    let tip = repo.tip();
    repo.write(".git/refs/beads/data", "");
    assert_has(&mended(&repo, "objects error"), "nothing was dropped");
    remove(&repo, ".git/refs/beads/data");
    assert_has(&mended(&repo, "objects error"), "nothing was dropped");
    assert_eq!(repo.tip(), tip);
}

#[test]
fn lost_objects_come_back_from_the_remote() {
    for (revision, unpushed) in [
        ("refs/beads/data", false),
        ("refs/beads/data~1", true),
        ("refs/beads/data^{tree}", false),
    ] {
        let (a, id) = published();
        if unpushed {
            a.bd(&["update", &id, "-p", "0"]);
        }
        let tip = a.tip();
        empty(&a, revision);
        assert_eq!(
            mended(&a, "objects error"),
            "fetched the damaged objects again; nothing was dropped"
        );
        assert_eq!(a.tip(), tip);
        assert_usable(&a);
        a.bd(&["sync"]);
    }
}

#[test]
fn with_no_reflog_or_cache_the_remote_has_the_last_sound_state() {
    let (a, _) = published();
    a.new_bead(&["unpushed"]);
    for file in [
        object_file(&a, "refs/beads/data").as_str(),
        CACHE,
        ".git/logs/refs/beads/data",
    ] {
        remove(&a, file);
    }
    assert_has(
        &a.offline(|| a.refused(&words("doctor --fix"))),
        "sound copy",
    );
    assert_eq!(
        mended(&a, "objects error"),
        "recovered from the remote; any change that was not pushed is lost"
    );
    assert_eq!(a.all_titles(), ["shared"]);
    assert_usable(&a);
    a.bd(&["sync"]);
}

#[test]
fn the_private_store_is_recovered_too() {
    let repo = tracker();
    repo.bd(&words("create scratch --id t-w --ephemeral"));
    repo.bd(&words("close t-w"));
    let tip = repo.read(".git/beads-private.git/refs/beads/wisps");
    remove(
        &repo,
        &format!(
            ".git/beads-private.git/objects/{}/{}",
            &tip[..2],
            tip[2..].trim()
        ),
    );
    mended(&repo, "objects error");
    assert_eq!(repo.show("t-w")["status"], "closed");
}
