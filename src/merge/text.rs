//! Line-level three-way merge of prose.
//!
//! Unlike git's, it takes edits to neighbouring lines, and keeps both of two insertions at one
//! place.

use std::collections::HashMap;
use std::ops::Range;

use similar::{Algorithm, DiffTag};

/// A diff can take time that grows with the square of its input, and a deadline would make clones
/// disagree.
const MOST_LINES: usize = 20_000;

/// The lines that take the place of a range of the base's.
#[derive(PartialEq)]
struct Hunk<'a> {
    old: Range<usize>,
    new: &'a [&'a str],
}

impl Hunk<'_> {
    /// How many of its first lines the hunk before it has supplied. What both sides inserted alike
    /// is one insertion.
    fn repeats(&self, before: &Hunk<'_>) -> usize {
        let supplied = match before.old.is_empty() {
            true => before.new.starts_with(self.new),
            false => before.new.ends_with(self.new),
        };
        match () {
            () if self.old.start != before.old.end => 0,
            () if before.old.is_empty() && self.new.starts_with(before.new) => before.new.len(),
            () if self.old.is_empty() && supplied => self.new.len(),
            () => 0,
        }
    }
}

fn lines(text: &str) -> Vec<&str> {
    text.split_terminator('\n').collect()
}

fn hunks<'a>(base: &[&str], edited: &'a [&'a str]) -> Option<Vec<Hunk<'a>>> {
    // The plainest reading of an append, which a diff might place earlier among equal lines.
    if edited.starts_with(base) {
        return Some(vec![Hunk {
            old: base.len()..base.len(),
            new: &edited[base.len()..],
        }]);
    }
    if base.len().max(edited.len()) > MOST_LINES {
        return None;
    }
    let ops = similar::capture_diff_slices(Algorithm::Myers, base, edited);
    let changes = ops
        .iter()
        .map(|op| op.as_tag_tuple())
        .filter(|(tag, ..)| *tag != DiffTag::Equal);
    Some(
        changes
            .map(|(_, old, new)| Hunk {
                old,
                new: &edited[new],
            })
            .collect(),
    )
}

/// Whether a line that one side removed is back because the other moved it, which a diff reads as a
/// new line.
fn undoes_removal(base: &[&str], remover: &[&str], mover: &[&str], merged: &[&str]) -> bool {
    let mut counts: HashMap<&str, [usize; 4]> = HashMap::new();
    for (text, lines) in [base, remover, mover, merged].into_iter().enumerate() {
        for line in lines.iter().filter(|line| !line.trim().is_empty()) {
            counts.entry(line).or_default()[text] += 1;
        }
    }
    counts.values().any(|counts| *counts == [1, 0, 1, 1])
}

/// The text with both edits, or none if they overlap. Of two insertions at one place, `earlier`'s
/// comes first.
pub fn merge(base: &str, earlier: &str, later: &str) -> Option<String> {
    let [original, first, second] = &[base, earlier, later].map(lines);
    let mut all: Vec<Hunk<'_>> = hunks(original, first)?
        .into_iter()
        .chain(hunks(original, second)?)
        .collect();
    all.sort_by_key(|hunk| (hunk.old.start, hunk.old.end));
    all.dedup();

    let mut merged: Vec<&str> = Vec::new();
    let mut done = Hunk {
        old: 0..0,
        new: &[],
    };
    for hunk in all {
        merged.extend(original.get(done.old.end..hunk.old.start)?);
        merged.extend(&hunk.new[hunk.repeats(&done)..]);
        done = hunk;
    }
    merged.extend(&original[done.old.end..]);
    if [[first, second], [second, first]]
        .iter()
        .any(|[one, other]| undoes_removal(original, one, other, &merged))
    {
        return None;
    }
    let [had, one, other] = [base, earlier, later].map(|text| text.ends_with('\n'));
    let newline = if one == had { other } else { one };
    Some(
        merged.join("\n")
            + if newline && !merged.is_empty() {
                "\n"
            } else {
                ""
            },
    )
}

#[cfg(test)]
mod tests {
    use super::merge;

    #[test]
    fn keeps_both_edits() {
        for (base, one, other, expected) in [
            ("a\nb\nc", "A\nb\nc", "a\nB\nc", "A\nB\nc"),
            ("a", "a\none", "a\ntwo", "a\none\ntwo"),
            ("a\n", "a\none", "a\ntwo\n", "a\none\ntwo"),
            ("", "one", "two", "one\ntwo"),
            ("a", "a\none", "a\none\ntwo", "a\none\ntwo"),
            ("a\nb", "a\nB", "a\nb\nc", "a\nB\nc"),
            ("a", "A\none", "a\none", "A\none"),
            ("a", "one\na", "one\nA", "one\nA"),
            ("a\nb\nc", "a\nc", "z\na\nb\nc", "z\na\nc"),
        ] {
            assert_eq!(
                merge(base, one, other).as_deref(),
                Some(expected),
                "{base:?} {one:?} {other:?}"
            );
        }
    }

    #[test]
    fn gives_up_on_overlapping_lines() {
        assert_eq!(merge("a\nb", "a\none", "a\ntwo"), None);
        assert_eq!(merge("a\nb\nc", "a", "a\nb\nx\nc"), None);
    }

    #[test]
    fn gives_up_on_a_line_that_one_side_removed_and_the_other_moved() {
        assert_eq!(merge("a\nb\nc", "b\nc", "b\nc\na"), None);
        assert_eq!(
            merge("a\nb\nc", "a\nb\nC", "b\na\nc").as_deref(),
            Some("b\na\nC")
        );
    }
}
