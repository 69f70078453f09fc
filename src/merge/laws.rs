//! Laws of the merge, checked on seeded random edits.

use fastrand::Rng;

use super::cells::INCIDENTAL;
use super::merge;
use crate::model::record::{HOLDER_CELL, PRUNED, TOMBSTONE};
use crate::model::{Bead, Claim, Holder, Key, Object, Record, Time, field};

const CASES: u64 = 1000;

/// Whether `kept` says all that `written` did. A renewal or a release of a claim stands for its
/// earlier states.
pub fn covers(kept: &Object, written: &Object) -> bool {
    let claim = |fields: &Object| {
        let mut record = Record::default();
        record.place(HOLDER_CELL, fields, None);
        Claim::of(&record)
    };
    let progress = |claim: &Claim| (claim.released, claim.confirmed, claim.expires());
    let same_claim = || {
        claim(kept)
            .zip(claim(written))
            .is_some_and(|(kept, written)| {
                kept.nonce == written.nonce && progress(&kept) >= progress(&written)
            })
    };
    kept.keys().chain(written.keys()).all(|field| {
        kept.get(field) == written.get(field)
            || INCIDENTAL.contains(&field.as_str())
            || (field == "claim" && same_claim())
    })
}

/// `text` with a line added, replaced or removed.
pub fn edit_lines(text: &str, rng: &mut Rng) -> String {
    let fresh = format!("line {}", rng.u64(..));
    let mut lines: Vec<&str> = text.lines().collect();
    match (rng.u8(..4), rng.choice(0..lines.len())) {
        (0, Some(at)) => lines.insert(at, &fresh),
        (1, Some(at)) => lines[at] = &fresh,
        (2, Some(at)) => drop(lines.remove(at)),
        _ => lines.push(&fresh),
    }
    lines.join("\n")
}

pub(super) fn original(made: Time) -> Record {
    let mut record = Record::new(made);
    for (field, value) in [
        ("id", "bd-1"),
        ("title", "first"),
        ("status", "open"),
        ("description", "a\nb\nc\nd"),
    ] {
        record.init(field, value);
    }
    record.init("label:old", true);
    record.init("updated_at", made);
    record
}

/// A copy of `record` after `change`, saved as a command would save it.
pub(super) fn edited(record: &Record, now: i64, change: impl FnOnce(&mut Bead, Time)) -> Record {
    let mut bead = Bead::from_record(Key::of_id("bd-1"), false, record.clone());
    change(&mut bead, Time(now));
    bead.set(
        field::UPDATED_AT,
        Time(now).after(bead.updated()),
        Time(now),
    );
    bead.into_record()
}

pub(super) fn claim(bead: &mut Bead, actor: &str, confirmed: bool, now: Time) {
    let holder = Holder {
        sessions: Vec::new(),
        actor: actor.into(),
        place: actor.into(),
        clone: actor.into(),
    };
    let claim = Claim {
        confirmed,
        ..Claim::next(
            bead.record(),
            &holder,
            format!("{actor} {confirmed} {}", now.0),
            now,
        )
    };
    bead.set_status("in_progress", now);
    bead.set_assignee(actor, now);
    claim.store(bead.record_mut(), now);
}

pub(super) fn heartbeat(bead: &mut Bead, now: Time) {
    if let Some(mut claim) = bead.claim() {
        claim.lease(Time::HOUR, now);
        claim.store(bead.record_mut(), now);
    }
}

/// What pruning leaves of a bead.
pub(super) fn stub(record: &Record, now: i64) -> Record {
    let mut stub = Record::new(record.made);
    stub.init("id", record.text("id"));
    stub.init("updated_at", record.text("updated_at"));
    stub.set(PRUNED, true, Time(now));
    stub
}

/// The values and times are few, so that the sides often agree or tie.
fn after_random_edits(record: &Record, actor: &str, rng: &mut Rng) -> Record {
    (0..rng.u8(..6)).fold(record.clone(), |record, _| {
        edited(&record, rng.i64(0..30), |bead, now| {
            let (word, on) = (["one", "two", "old"][rng.usize(..3)], rng.bool());
            match rng.u8(..12) {
                0 => _ = bead.record_mut().set("title", word, now),
                1 => _ = bead.set_label(word, on, now),
                2 => {
                    _ = bead
                        .record_mut()
                        .put("metadata:key", on.then(|| word.into()), now)
                }
                3 => bead.set_status(["open", "closed", "blocked"][rng.usize(..3)], now),
                4 => bead.set_assignee(if on { word } else { "" }, now),
                5 => claim(bead, actor, on, now),
                6 => heartbeat(bead, now),
                7 => _ = bead.record_mut().set_flag(TOMBSTONE, on, now),
                8 => bead.rename(word, now),
                _ => {
                    let field = if on { "description" } else { "notes" };
                    let text = edit_lines(bead.record().text(field), rng);
                    bead.record_mut().set_text(field, &text, now);
                }
            }
        })
    })
}

/// Calls `law` with a seed, a base or none, and two sides.
fn for_all(law: impl Fn(u64, Option<&Record>, &Record, &Record)) {
    for seed in 0..CASES {
        let rng = &mut Rng::with_seed(seed);
        let base = after_random_edits(&original(Time(10)), "base", rng);
        let [ours, theirs] = ["ours", "theirs"].map(|actor| after_random_edits(&base, actor, rng));
        law(seed, Some(&base), &ours, &theirs);
        law(seed, None, &ours, &theirs);
        law(
            seed,
            None,
            &ours,
            &after_random_edits(&original(Time(rng.i64(0..30))), "stranger", rng),
        );
    }
}

#[test]
fn swapping_the_sides_changes_nothing() {
    for_all(|seed, base, ours, theirs| {
        for ours in [ours, &stub(ours, 20)] {
            assert_eq!(
                merge(base, ours, theirs),
                merge(base, theirs, ours),
                "seed {seed}"
            );
        }
    });
}

#[test]
fn merging_again_changes_nothing() {
    for_all(|seed, base, ours, theirs| {
        let merged = merge(base, ours, theirs).record;
        // Once a side has been merged, it is itself the base.
        for (base, side) in [
            (base, &merged),
            (None, &merged),
            (Some(ours), ours),
            (Some(theirs), theirs),
        ] {
            let again = merge(base, &merged, side);
            assert_eq!(
                (&again.record, again.losses.len()),
                (&merged, 0),
                "seed {seed}"
            );
        }
    });
}

#[test]
fn a_changed_value_is_kept_or_reported() {
    for_all(|seed, base, ours, theirs| {
        let merged = merge(base, ours, theirs);
        for (side, cell) in [ours, theirs]
            .into_iter()
            .flat_map(|side| side.cells().into_iter().map(move |cell| (side, cell)))
        {
            if side.edited(cell) == base.and_then(|base| base.edited(cell)) {
                continue;
            }
            let written = side.cell(cell);
            let reported = merged
                .losses
                .iter()
                .any(|loss| loss.cell == cell && loss.fields == written);
            let kept = match base.filter(|_| field::is_long_text(cell)) {
                None => covers(&merged.record.cell(cell), &written),
                Some(base) => {
                    let has = |record: &Record, line| {
                        record.text(cell).lines().any(|other| other == line)
                    };
                    let mut lines = base.text(cell).lines().chain(side.text(cell).lines());
                    lines.all(|line| {
                        has(side, line) == has(base, line)
                            || has(side, line) == has(&merged.record, line)
                    })
                }
            };
            assert!(
                kept || reported,
                "seed {seed}: {cell} was {written:?}, and the merge gave {merged:#?}"
            );
        }
    });
}

#[test]
fn the_next_edit_outranks_what_a_merge_replaced() {
    for_all(|seed, base, ours, theirs| {
        let merged = merge(base, ours, theirs).record;
        for side in [ours, theirs] {
            for cell in side
                .cells()
                .into_iter()
                .filter(|cell| side.cell(cell) != merged.cell(cell))
            {
                assert!(
                    merged.stamp(cell) >= side.stamp(cell),
                    "seed {seed}: the stamp of {cell} fell"
                );
            }
        }
    });
}
