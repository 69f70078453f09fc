//! Merging two versions of a record, one cell at a time.

use std::collections::BTreeSet;

use super::contest::{self, Version};
use super::stubs;
use super::text;
use crate::model::record::{HOLDER_CELL, PRUNED, STATUS_CELL};
use crate::model::{Loss, Object, Record, field, limits};

/// Fields whose difference is not worth anyone's attention when the rest of their cell agrees.
pub const INCIDENTAL: &[&str] = &[
    "updated_at",
    "created_at",
    "created_by",
    "closed_at",
    "closed_by_session",
    "started_at",
    "deleted_at",
    "deleted_by",
    "depends_on_id",
    "intake",
    "intake_accepted_by",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Merged {
    pub record: Record,
    /// The values that lost.
    pub losses: Vec<Loss>,
}

/// `base` is the record as both sides last agreed on it, if they ever did.
pub fn merge(base: Option<&Record>, ours: &Record, theirs: &Record) -> Merged {
    if let Some(record) =
        stubs::meet(base, ours, theirs).or_else(|| stubs::meet(base, theirs, ours))
    {
        return Merged::without_loss(record);
    }
    // Against a stub, all the text of two beads that outlived it would look new, and be kept twice.
    let base = base.filter(|base| !base.flag(PRUNED) || ours.flag(PRUNED));
    let mut merged = Merged::without_loss(Record::new(ours.made.max(theirs.made)));
    let versions = |cell| [ours, theirs].map(|record| Version::of(record, cell, base));
    let holder = contest::holder_winner(&versions(HOLDER_CELL));
    let cells: BTreeSet<&str> = ours.cells().union(&theirs.cells()).copied().collect();
    for cell in cells {
        merged.decide(cell, base, &versions(cell), holder);
    }
    // Whoever knows the bead by the id that lost can still find it.
    for record in [ours, theirs]
        .into_iter()
        .filter(|record| record.edited("id").is_some())
    {
        if record.text("id") != merged.record.text("id")
            && ours.edited("id").and(theirs.edited("id")).is_some()
        {
            merged.record.set(
                &format!("former:{}", record.text("id")),
                true,
                merged.record.stamp("id"),
            );
        }
    }
    merged
}

/// [`merge`], against a base that may itself come from a merge of several.
///
/// A line that lost in that merge may have survived in the sides, which met by other routes. It
/// then looks new on the side that has it, though the other side may have removed it. So the text
/// that lacks it is kept as a loss.
pub fn merge_over(base: Option<&Merged>, ours: &Record, theirs: &Record) -> Merged {
    let mut merged = merge(base.map(|base| &base.record), ours, theirs);
    let Some(base) = base else { return merged };
    for Loss { cell, fields, .. } in base.losses.iter().filter(|loss| merges_by_line(&loss.cell)) {
        let lines = |record: &'_ Record| {
            record
                .text(cell)
                .lines()
                .map(str::to_owned)
                .collect::<BTreeSet<_>>()
        };
        let added = &lines(&merged.record) - &lines(&base.record);
        let lost = fields
            .get(cell)
            .and_then(|text| text.as_str())
            .unwrap_or_default();
        let disputed: BTreeSet<String> = lost
            .lines()
            .filter(|line| added.contains(*line))
            .map(Into::into)
            .collect();
        for side in [ours, theirs].map(|side| Version::of(side, cell, Some(&base.record))) {
            let loss = Loss {
                cell: cell.clone(),
                fields: side.fields,
                stamp: side.stamp,
            };
            if !disputed.is_subset(&lines(side.record)) && !merged.losses.contains(&loss) {
                merged.losses.push(loss);
            }
        }
    }
    merged
}

impl Merged {
    pub fn without_loss(record: Record) -> Merged {
        Merged {
            record,
            losses: Vec::new(),
        }
    }

    fn decide(
        &mut self,
        cell: &str,
        base: Option<&Record>,
        sides: &[Version<'_>; 2],
        holder: Option<usize>,
    ) {
        let [one, other] = sides;
        if one.fields == other.fields {
            return self
                .record
                .place(cell, &one.fields, one.edited.max(other.edited));
        }
        let above_both = Some(one.stamp.max(other.stamp).plus(1));
        let follows_holder = holder.filter(|_| [HOLDER_CELL, STATUS_CELL].contains(&cell));
        if follows_holder.is_none() {
            if let Some(winner) = contest::uncontested(cell, sides, base.is_some()) {
                let (winner, loser) = (&sides[winner], &sides[1 - winner]);
                // With no base, a record made later than the other may hold a value that the other
                // never saw.
                let unseen = base.is_none() && loser.record.made > winner.record.made;
                if unseen && !loser.fields.is_empty() {
                    self.lose(cell, winner, loser);
                }
                // The edit must still be later than the making of the merged record.
                let outrun = unseen && winner.changed && winner.stamp <= loser.stamp;
                return self.record.place(
                    cell,
                    &winner.fields,
                    if outrun { above_both } else { winner.edited },
                );
            }
            if let Some(text) = base.and_then(|base| merged_text(cell, base, sides)) {
                let fields =
                    Object::from_iter((!text.is_empty()).then(|| (cell.to_owned(), text.into())));
                return self.record.place(cell, &fields, above_both);
            }
        }
        let winner = contest::winner(cell, sides, follows_holder);
        let (winner, loser) = (&sides[winner], &sides[1 - winner]);
        self.record.place(cell, &winner.fields, above_both);
        if loser.changed || (base.is_none() && !loser.fields.is_empty()) {
            self.lose(cell, winner, loser);
        }
    }

    fn lose(&mut self, cell: &str, winner: &Version<'_>, loser: &Version<'_>) {
        let same_claim = cell == HOLDER_CELL && contest::same_claim(winner, loser);
        let matters = |field: &&String| {
            !(INCIDENTAL.contains(&field.as_str()) || same_claim && *field == "claim")
        };
        let mut fields = winner
            .fields
            .keys()
            .chain(loser.fields.keys())
            .filter(matters);
        if fields.any(|field| winner.fields.get(field) != loser.fields.get(field)) {
            self.losses.push(Loss {
                cell: cell.to_owned(),
                fields: loser.fields.clone(),
                stamp: loser.stamp,
            });
        }
    }
}

fn merges_by_line(cell: &str) -> bool {
    field::is_long_text(cell) || cell == "value"
}

fn merged_text(cell: &str, base: &Record, sides: &[Version<'_>; 2]) -> Option<String> {
    let is_text = |record: &Record| record.get(cell).is_none_or(|value| value.is_string());
    if !merges_by_line(cell) || !sides.iter().all(|side| is_text(side.record)) {
        return None;
    }
    // A bead that outlived a stub may have gone back to an older text. That is no edit of the base.
    if sides
        .iter()
        .any(|side| Some(side.stamp) < base.edited(cell))
    {
        return None;
    }
    let mut edits = sides
        .each_ref()
        .map(|side| (side.stamp, side.record.text(cell)));
    edits.sort();
    // A longer text would make the bead refuse every later edit.
    text::merge(base.text(cell), edits[0].1, edits[1].1)
        .filter(|text| text.len() <= limits::FIELD_BYTES)
}
