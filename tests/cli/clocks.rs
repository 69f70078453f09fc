//! One wrong clock spoils neither history nor leases, and is reported.

use chrono::Duration;

use crate::clones::{exchange, field_of_each, pair};
use crate::support::{Dir, assert_has, tracker, words};

/// The same directory, with a clock that stands this many minutes from the true time.
fn skewed(clone: &Dir, minutes: i64) -> Dir {
    let time = clone.now() + Duration::minutes(minutes);
    clone.with_env("BEADS_NOW", &time.to_rfc3339())
}

const DAY: i64 = 24 * 60;
const THREE_YEARS: i64 = 3 * 365 * DAY;

/// Two beads, one from a fast clock and two more; then, three days later, the last.
fn with_one_fast_commit() -> Dir {
    let repo = tracker();
    for title in ["a", "b", "c", "d", "e"] {
        let minutes = if title == "c" { THREE_YEARS } else { 0 };
        skewed(&repo, minutes).new_bead(&[title]);
    }
    repo.advance_minutes(3 * DAY);
    repo.new_bead(&["f"]);
    repo
}

#[test]
fn the_past_is_right_after_a_commit_from_a_fast_clock() {
    let repo = with_one_fast_commit();
    let then = repo.json(&words("list --as-of yesterday"));
    assert_eq!(field_of_each(&then, "title"), ["a", "b", "c", "d", "e"]);
    let recent = repo.json(&words("log --since yesterday"));
    assert_eq!(recent.as_array().unwrap().len(), 1, "{recent}");
    let clocks = repo.diagnosis("clocks");
    assert_eq!(clocks["status"], "warning");
    assert_has(&clocks.to_string(), "ahead of");
}

#[test]
fn a_squash_goes_past_a_commit_from_a_fast_clock() {
    let repo = with_one_fast_commit();
    repo.bd(&words("compact --days 1 --force"));
    assert_eq!(
        (repo.commits(), repo.all_titles().len()),
        (3, 6),
        "the old state, `f` and the squash"
    );
}

#[test]
fn a_lease_dated_years_ahead_counts_from_first_sight() {
    let (a, b, id) = pair();
    skewed(&b, THREE_YEARS).bd(&["claim", &id, "--lease", "5m"]);
    let first_sight = a.bd(&["sync"]).stderr + &a.bd(&["ready"]).stderr;
    assert_has(&first_sight, "ahead of");
    assert_eq!(a.error(&["claim", &id])["code"], "already_claimed");
    a.advance_minutes(10);
    assert_eq!(a.ready(), [id.as_str()]);
    a.bd(&["claim", &id]);
    assert_eq!(a.show(&id)["assignee"], "alice");
}

#[test]
fn a_lease_from_a_slow_clock_is_not_over_at_once() {
    let (a, b, id) = pair();
    exchange(&a, &b);
    let claiming = skewed(&b, -10).bd(&["claim", &id, "--lease", "5m"]);
    assert_has(&claiming.stderr, "behind");
    assert_eq!(a.error(&["claim", &id])["code"], "already_claimed");
    a.advance_minutes(10);
    a.bd(&["claim", &id]);
}

#[test]
fn a_fast_clock_that_has_synced_does_not_take_a_lease_early() {
    let (a, b, id) = pair();
    skewed(&b, 60).bd(&["sync"]);
    a.bd(&["claim", &id, "--lease", "30m"]);
    let refusal = skewed(&b, 60).error(&["claim", &id]);
    assert_eq!(refusal["code"], "already_claimed");
    a.advance_minutes(31);
    skewed(&b, 60).bd(&["claim", &id]);
}
