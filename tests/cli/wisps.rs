//! Private molecules, and the ways in which they end.

use serde_json::json;

use crate::clones::published;
use crate::support::{Dir, assert_fields, assert_has, column, tracker, words};

/// Adds the formula `patrol`, each of whose steps has the word "secret".
fn add_patrol(repo: &Dir) {
    let steps = json!([
        {"id": "look", "title": "secret look"},
        {"id": "alarm", "title": "secret alarm", "if_failed": ["look"]},
        {"id": "rest", "title": "secret rest", "needs": ["look"], "gate": {"type": "timer", "timeout": "5m"}},
    ]);
    repo.formula("patrol", json!({"steps": steps}));
}

fn wisp_count(repo: &Dir) -> u64 {
    repo.json(&words("mol wisp list --all"))["count"]
        .as_u64()
        .unwrap()
}

#[test]
fn nothing_of_a_wisp_reaches_a_remote_even_by_a_mirror_push() {
    let (a, shared) = published();
    add_patrol(&a);
    let tip = a.tip();
    let wisp = a.mol("wisp patrol");
    assert_eq!(
        (a.ready(), wisp.ready(&a)),
        (vec![shared.clone()], "look".into())
    );
    a.advance_minutes(5);
    a.bd(&["gate", "check"]);
    assert_eq!(
        a.json(&["close", wisp.id("look"), "--continue"])["continue"]["next_step"]["id"],
        wisp.id("rest")
    );
    a.bd(&[
        "gate",
        "create",
        "--blocks",
        wisp.id("rest"),
        "--reason",
        "secret",
    ]);
    a.bd(&["mol", "bond", &wisp.root, "patrol"]);
    a.bd(&[
        "mol",
        "bond",
        &shared,
        "patrol",
        "--ephemeral",
        "--type",
        "parallel",
    ]);
    assert_has(
        &a.refused(&words("mol bond patrol patrol --ephemeral")),
        "shared template",
    );
    assert_has(
        &a.refused(&[
            "gate",
            "create",
            "--blocks",
            &shared,
            "-t",
            "bead",
            "--await-id",
            &wisp.root,
        ]),
        "private",
    );
    assert_eq!(a.tip(), tip);

    a.bd(&["close", wisp.id("rest"), &shared, "--force"]);
    a.bd(&["mol", "burn", wisp.id("rest"), "--force"]);
    a.bd(&words("purge --force"));
    a.bd(&["sync"]);
    a.git(&words("push -q --mirror origin"));
    for repo in [a.origin(), a] {
        let objects = repo.git(&words("cat-file --batch-all-objects --batch"));
        assert!(
            objects.contains(&shared)
                && !["secret", "-wisp-", "patrol"]
                    .iter()
                    .any(|word| objects.contains(word))
        );
    }
}

#[test]
fn a_squash_leaves_a_shared_digest_and_no_wisp() {
    let (a, _) = published();
    add_patrol(&a);
    let wisp = a.mol("wisp patrol");
    a.bd(&["close", wisp.id("look"), "--reason", "All quiet"]);
    let squashed = a.json(&["mol", "squash", &wisp.root]);
    assert_fields(
        &squashed,
        json!({"squashed_count": 4, "deleted_count": 4, "wisp_squash": true}),
    );
    assert_eq!(wisp_count(&a), 0);
    a.bd(&["sync"]);
    let bob = a.teammate("bob");
    assert_eq!(bob.all_titles(), ["Digest: patrol", "patrol", "shared"]);
    let digest = bob.show(squashed["digest_id"].as_str().unwrap());
    assert_fields(&digest, json!({"status": "closed", "parent": wisp.root}));
    assert_has(
        digest["description"].as_str().unwrap(),
        "[closed] secret look: All quiet",
    );
}

#[test]
fn the_digest_of_a_bead_that_stays_private_is_private() {
    let repo = tracker();
    let (root, tip) = (repo.new_bead(&["secret", "--no-history"]), repo.tip());
    repo.new_bead(&["step", "--parent", &root, "--ephemeral"]);
    repo.bd(&["mol", "squash", &root]);
    assert_eq!(
        (repo.all_titles(), repo.tip()),
        (vec!["Digest: secret".into(), "secret".into()], tip)
    );
}

#[test]
fn a_promoted_wisp_is_shared_under_its_id() {
    let (a, _) = published();
    let id = a.new_bead(&["finding", "--ephemeral"]);
    a.bd(&["promote", &id, "--reason", "A real bug"]);
    a.bd(&["sync"]);
    assert_eq!(
        column(&a.teammate("bob").show(&id)["comments"], "text"),
        ["Promoted from a wisp: A real bug"]
    );
}

#[test]
fn burning_previews_until_forced() {
    let repo = tracker();
    add_patrol(&repo);
    let wisp = repo.mol("wisp patrol");
    repo.bd(&["mol", "burn", &wisp.root]);
    assert_eq!(wisp_count(&repo), 5);
    repo.bd(&["mol", "burn", &wisp.root, "--force"]);
    assert_eq!(wisp_count(&repo), 0);
}

#[test]
fn a_purge_takes_finished_wisps_and_starts_no_failure_path() {
    let repo = tracker();
    add_patrol(&repo);
    let (wisp, done) = (
        repo.mol("wisp patrol"),
        repo.new_bead(&["done", "--ephemeral"]),
    );
    repo.bd(&["close", wisp.id("look"), &done]);
    assert_eq!(
        repo.json(&words("purge --force --older-than 1d"))["purged_count"],
        0
    );
    assert_eq!(repo.json(&words("purge --force"))["ids"], json!([done]));
    assert_eq!(wisp.ready(&repo), "");
}

#[test]
fn gc_spares_a_molecule_in_which_anything_has_moved() {
    let repo = tracker();
    add_patrol(&repo);
    let (busy, _idle) = (repo.mol("wisp patrol"), repo.mol("wisp patrol"));
    repo.advance_minutes(61);
    repo.bd(&["note", busy.id("look"), "Still at it"]);
    repo.bd(&words("mol wisp gc"));
    assert_eq!((wisp_count(&repo), busy.ready(&repo)), (5, "look".into()));
}
