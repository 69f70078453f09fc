//! Claims and leases in one clone.

use serde_json::json;

use crate::support::{assert_fields, assert_has, shop, sorted, tracker, words};

#[test]
fn every_way_to_claim_leaves_the_same_state_in_a_new_generation() {
    let repo = tracker();
    repo.new_bead(&["work", "--id", "t-1"]);
    for (line, generation) in [
        "claim t-1",
        "start t-1",
        "update t-1 --claim",
        "ready --claim",
    ]
    .into_iter()
    .zip(1..)
    {
        let bead = &repo.json(&words(line))[0];
        assert_fields(bead, json!({"status": "in_progress", "assignee": "alice"}));
        assert_fields(
            &bead["claim"],
            json!({"generation": generation, "actor": "alice"}),
        );
        assert!(repo.ready().is_empty());
        assert_fields(
            &repo.json(&["unclaim", "t-1"])[0],
            json!({"status": "open", "assignee": null, "claim": null}),
        );
    }
}

#[test]
fn a_bead_that_is_someone_elses_or_held_is_refused_unless_forced() {
    let repo = shop().acting_as("carol");
    for (id, code, cause) in [
        ("shop-logo", "already_claimed", "alice"),
        ("shop-tax", "already_claimed", "bob"),
        ("shop-cart.3", "blocked", "waits for shop-cart.2"),
        ("shop-sale", "blocked", "deferred until 2099-03-01"),
    ] {
        let error = repo.error(&["claim", id]);
        assert_eq!(error["code"], code);
        assert_has(error["error"].as_str().unwrap(), cause);
        assert_eq!(repo.json(&["claim", id, "--force"])[0]["assignee"], "carol");
    }
    assert_eq!(
        repo.error(&["claim", "shop-cart.1", "--force"])["code"],
        "not_claimable"
    );
}

#[test]
fn only_the_holder_may_repeat_renew_or_release_a_claim() {
    let repo = tracker().with_env("BEADS_SESSION", "one");
    let id = repo.new_bead(&["work"]);
    repo.bd(&["claim", &id, "--lease", "30m"]);
    let tip = repo.tip();
    repo.bd(&["claim", &id]);
    for other in [repo.acting_as("bob"), repo.with_env("BEADS_SESSION", "two")] {
        for command in ["claim", "heartbeat", "unclaim"] {
            assert_has(&other.refused(&[command, &id]), "already claimed by alice");
        }
    }
    assert_eq!(repo.tip(), tip);
    repo.acting_as("bob").bd(&["unclaim", &id, "--force"]);
    assert_eq!(repo.ready(), [id]);
}

#[test]
fn ready_claim_takes_own_work_first_and_obeys_filters() {
    let repo = shop();
    assert!(repo.ids(&words("ready --claim -l nowhere")).is_empty());
    assert!(
        repo.ids(&words("ready --claim -t chore --actor bob"))
            .is_empty()
    );
    assert_eq!(repo.ids(&words("ready --claim")), ["shop-logo"]);
    assert_eq!(
        repo.ids(&words("ready --claim -l api --parent shop-cart")),
        ["shop-cart.2"]
    );
}

#[test]
fn a_lease_that_runs_out_frees_the_bead_and_the_takeover_is_recorded() {
    let repo = tracker();
    let (id, unleased) = (repo.new_bead(&["work"]), repo.new_bead(&["no lease"]));
    repo.bd(&["update", &id, "--claim", "--lease", "30m"]);
    repo.bd(&["claim", &unleased]);
    repo.advance_minutes(29);
    assert!(repo.ready().is_empty());
    repo.advance_minutes(2);
    assert_eq!(repo.ready(), sorted([&id]));
    assert_eq!(
        repo.acting_as("bob").ids(&["ready", "--claim"]),
        sorted([&id])
    );
    let bead = repo.show(&id);
    assert_fields(&bead["claim"], json!({"actor": "bob", "generation": 2}));
    assert_has(
        bead["comments"][0]["text"].as_str().unwrap(),
        "Took over from alice",
    );
    assert_has(&repo.refused(&["heartbeat", &id]), "already claimed by bob");
}

#[test]
fn heartbeats_keep_a_lease() {
    let repo = tracker();
    let id = repo.new_bead(&["work"]);
    repo.bd(&["ready", "--claim", "--lease", "30m"]);
    for _ in 0..2 {
        repo.advance_minutes(20);
        assert_eq!(repo.json(&["heartbeat", &id])[0]["claim"]["generation"], 1);
    }
    repo.advance_minutes(20);
    assert_has(
        &repo.acting_as("bob").refused(&["claim", &id]),
        "alice, on a lease until",
    );
    repo.advance_minutes(20);
    assert_eq!(repo.ready(), [id]);
}
