//! An example of each rule of the merge.

use super::laws::{claim, edited, heartbeat, original, stub};
use super::merge;
use crate::model::record::{PRUNED, TOMBSTONE};
use crate::model::{Bead, Claim, Record, Time, limits};

/// The merged record, and each loss as `cell: value`.
fn merged(base: Option<&Record>, one: &Record, other: &Record) -> (Record, Vec<String>) {
    let result = merge(base, one, other);
    assert!(
        result == merge(base, other, one),
        "the sides cannot be swapped"
    );
    let losses = result.losses.iter().map(|loss| {
        format!(
            "{}: {}",
            loss.cell,
            loss.fields
                .get(&loss.cell)
                .and_then(|value| value.as_str())
                .unwrap_or_default()
        )
    });
    let losses = losses.collect();
    (result.record, losses)
}

fn base() -> Record {
    original(Time(10))
}

fn with(record: &Record, field: &str, text: &str, now: i64) -> Record {
    edited(record, now, |bead, now| {
        _ = bead.record_mut().set_text(field, text, now)
    })
}

fn with_status(record: &Record, status: &str, now: i64) -> Record {
    edited(record, now, |bead, now| bead.set_status(status, now))
}

fn claimed(record: &Record, actor: &str, confirmed: bool, now: i64) -> Record {
    edited(record, now, |bead, now| claim(bead, actor, confirmed, now))
}

fn deleted(record: &Record, now: i64) -> Record {
    edited(record, now, |bead, now| {
        _ = bead.record_mut().set(TOMBSTONE, true, now)
    })
}

/// Asserts what a field holds after a merge against [`base`], and what lost.
#[track_caller]
fn assert_merges(one: &Record, other: &Record, field: &str, value: &str, lost: &[&str]) -> Record {
    let (record, losses) = merged(Some(&base()), one, other);
    assert_eq!(record.text(field), value);
    assert_eq!(losses, lost);
    record
}

#[test]
fn a_change_by_one_side_or_by_both_alike_is_taken() {
    let slow_clock = with(&base(), "title", "new", 1);
    let unlabelled = edited(&base(), 50, |bead: &mut Bead, now| {
        _ = bead.set_label("old", false, now)
    });
    assert!(!assert_merges(&slow_clock, &unlabelled, "title", "new", &[]).flag("label:old"));
    assert_merges(
        &slow_clock,
        &with(&base(), "title", "new", 50),
        "title",
        "new",
        &[],
    );
}

#[test]
fn a_change_that_was_changed_back_is_seen() {
    let back = with(&with(&base(), "title", "brief", 30), "title", "first", 40);
    assert_merges(
        &back,
        &with(&base(), "title", "new", 20),
        "title",
        "first",
        &["title: new"],
    );
}

#[test]
fn long_text_merges_by_line() {
    let one = with(&base(), "description", "A\nb\nc\nd\nlater", 30);
    let other = with(&base(), "description", "a\nb\nC\nd\nearlier", 20);
    let record = assert_merges(
        &one,
        &other,
        "description",
        "A\nb\nC\nd\nearlier\nlater",
        &[],
    );
    assert_eq!(record.stamp("description"), Time(31));
}

#[test]
fn two_appends_to_a_very_long_text_are_both_kept() {
    let log = "entry\n".repeat(30_000);
    let base = with(&base(), "notes", &log, 11);
    let [one, other] = ["one", "two"].map(|line| with(&base, "notes", &format!("{log}{line}"), 20));
    assert_eq!(
        merged(Some(&base), &one, &other)
            .0
            .text("notes")
            .strip_prefix(&log),
        Some("one\ntwo")
    );
}

#[test]
fn merged_text_stays_within_the_limit_of_a_field() {
    let [one, other] = ["a", "b"].map(|letter| {
        with(
            &base(),
            "notes",
            &letter.repeat(limits::FIELD_BYTES / 2),
            20,
        )
    });
    let (record, losses) = merged(Some(&base()), &one, &other);
    assert_eq!(
        (record.text("notes").len(), losses.len()),
        (limits::FIELD_BYTES / 2, 1)
    );
}

#[test]
fn claims_rank_by_confirmation_then_generation_then_time() {
    let second_generation = claimed(&claimed(&base(), "x", false, 20), "second", false, 50);
    let (confirmed, early) = (
        claimed(&base(), "confirmed", true, 40),
        claimed(&base(), "early", false, 20),
    );
    assert_merges(
        &confirmed,
        &second_generation,
        "assignee",
        "confirmed",
        &["assignee: second"],
    );
    assert_merges(
        &second_generation,
        &early,
        "assignee",
        "second",
        &["assignee: early"],
    );
    assert_merges(
        &early,
        &claimed(&base(), "late", false, 30),
        "assignee",
        "early",
        &["assignee: late"],
    );
}

#[test]
fn the_winning_claim_brings_its_status_unless_the_other_side_closed() {
    let (winner, loser) = (
        claimed(&base(), "winner", true, 20),
        claimed(&base(), "loser", false, 30),
    );
    let lost = ["assignee: loser", "status: blocked"];
    assert_merges(
        &winner,
        &with_status(&loser, "blocked", 40),
        "status",
        "in_progress",
        &lost,
    );
    let lost = ["assignee: loser", "status: in_progress"];
    assert_merges(
        &winner,
        &with_status(&loser, "closed", 40),
        "status",
        "closed",
        &lost,
    );
}

#[test]
fn a_heartbeat_survives_a_rival_with_a_fast_clock() {
    let held = edited(&claimed(&base(), "holder", true, 20), 20, heartbeat);
    let (contested, _) = merged(
        Some(&base()),
        &held,
        &claimed(&base(), "rival", false, 9000),
    );
    let renewed = edited(&held, 30, heartbeat);
    assert_eq!(
        Claim::of(&merged(Some(&held), &contested, &renewed).0),
        Claim::of(&renewed)
    );
}

#[test]
fn a_heartbeat_does_not_undo_a_release() {
    let held = claimed(&base(), "holder", true, 20);
    let (record, _) = merged(
        Some(&held),
        &with_status(&held, "open", 30),
        &edited(&held, 40, heartbeat),
    );
    assert_eq!(
        (record.text("status"), Claim::of(&record).unwrap().released),
        ("open", true)
    );
}

#[test]
fn closed_wins_with_its_time_and_reason() {
    let closed = with(
        &with_status(&base(), "closed", 20),
        "close_reason",
        "done",
        20,
    );
    let record = assert_merges(
        &closed,
        &with_status(&base(), "blocked", 50),
        "status",
        "closed",
        &["status: blocked"],
    );
    assert_eq!(record.cell("status"), closed.cell("status"));
}

#[test]
fn otherwise_the_higher_stamp_wins_then_the_greater_value() {
    let title = |text, now| with(&base(), "title", text, now);
    assert_eq!(
        assert_merges(
            &title("a", 30),
            &title("z", 20),
            "title",
            "a",
            &["title: z"]
        )
        .stamp("title"),
        Time(31)
    );
    assert_merges(
        &title("a", 20),
        &title("z", 20),
        "title",
        "z",
        &["title: a"],
    );
    let text = |text, now| with(&base(), "description", text, now);
    assert_merges(
        &text("a\nx", 30),
        &text("a\ny", 20),
        "description",
        "a\nx",
        &["description: a\ny"],
    );
}

#[test]
fn a_deleted_bead_stays_deleted_and_keeps_the_edit() {
    assert!(
        assert_merges(
            &deleted(&base(), 20),
            &with(&base(), "title", "new", 50),
            "title",
            "new",
            &[]
        )
        .is_removed()
    );
}

#[test]
fn a_pruned_bead_returns_whole_if_it_was_edited() {
    let (pruned, edit) = (stub(&base(), 50), with(&base(), "title", "new", 20));
    assert_eq!(merged(Some(&base()), &pruned, &base()).0, pruned);
    let record = assert_merges(&pruned, &edit, "title", "new", &[]);
    assert_eq!(
        merged(Some(&edit), &stub(&edit, 60), &record).0,
        stub(&edit, 60)
    );
    assert!(!record.flag(PRUNED) && record.fields().eq(edit.fields()));
}

#[test]
fn a_stub_is_no_base_for_two_beads_that_outlived_it() {
    let [one, other] =
        [("a\nb", 20), ("b\nc", 30)].map(|(text, now)| with(&base(), "notes", text, now));
    let (record, losses) = merged(Some(&stub(&base(), 50)), &one, &other);
    assert_eq!(
        (record.text("notes"), losses),
        ("b\nc", vec!["notes: a\nb".to_owned()])
    );
}

#[test]
fn with_no_base_an_edit_outlives_a_later_pruning() {
    let pruned = stub(&with_status(&base(), "closed", 40), 50);
    assert_eq!(merged(None, &pruned, &base()).0, pruned);
    assert_eq!(
        merged(None, &pruned, &with(&base(), "title", "new", 20))
            .0
            .text("title"),
        "new"
    );
}

#[test]
fn with_no_base_an_edit_beats_a_record_that_was_made_later() {
    let edit = deleted(
        &with(&with(&base(), "title", "new", 20), "notes", "mine", 20),
        20,
    );
    let (record, losses) = merged(None, &edit, &original(Time(50)));
    assert_eq!(
        (
            record.text("title"),
            record.text("notes"),
            record.is_removed()
        ),
        ("new", "mine", true)
    );
    assert_eq!(losses, ["title: first"]);
    assert_eq!(merged(None, &edit, &base()).1, [""; 0]);
}

#[test]
fn with_no_base_what_an_import_changed_yields_to_a_newer_file() {
    let mut imported = with_status(&base(), "closed", 20);
    imported.made = Time(20);
    let (record, losses) = merged(None, &imported, &original(Time(50)));
    assert_eq!(
        (record.text("status"), losses),
        ("open", vec!["status: closed".to_owned()])
    );
}
