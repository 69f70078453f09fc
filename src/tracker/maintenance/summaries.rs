//! Replacing the long texts of old beads with summaries.

use anyhow::Result;

use super::pruning;
use crate::external::programs;
use crate::model::{Bead, Code, Hint, Time, excerpt, field};
use crate::store::Side;
use crate::tracker::engine::{Tracker, Tx, View};

const EXTRACT_CHARS: usize = 300;

/// The bytes of a bead's long texts.
pub fn text_size(bead: &Bead) -> usize {
    bead.texts().map(|(_, text)| text.len()).sum()
}

/// A summary that needs no model: the first paragraph.
pub fn extract(bead: &Bead) -> String {
    let paragraphs = bead.texts().flat_map(|(_, text)| text.split("\n\n"));
    let first = paragraphs
        .map(str::trim)
        .find(|text| !text.is_empty() && (!text.starts_with('#') || text.contains('\n')));
    excerpt(
        &first
            .unwrap_or(bead.title())
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" "),
        EXTRACT_CHARS,
    )
}

/// Refuses a bead whose text may not be replaced by a summary.
pub fn check_compactable(bead: &Bead) -> Result<()> {
    if !bead.is_finished() || bead.has(field::COMPACTED_AT) {
        return Code::Refused.fail(
            format!("{} is not closed, or is compacted already", bead.id()),
            Hint::ListCompactable,
        );
    }
    Ok(())
}

/// The beads that were closed by `latest`, and whose text a summary would shorten.
pub fn compactable(view: &View<'_>, latest: Time) -> Result<Vec<Bead>> {
    pruning::finished(view, |bead| {
        bead.closed() <= latest
            && !bead.has(field::COMPACTED_AT)
            && text_size(bead) > extract(bead).len() + 100
    })
}

fn summary(tracker: &Tracker, bead: &Bead) -> Result<String> {
    let Some(command) = tracker.repo().config("beads.summarizer") else {
        return Ok(extract(bead));
    };
    programs::filter(
        &command,
        &bead
            .texts()
            .fold(format!("# {}\n", bead.title()), |all, (heading, text)| {
                format!("{all}\n## {heading}\n\n{text}\n")
            }),
    )
}

/// Gives each bead the summary `given`, or one of its own. One that is no shorter is skipped, or
/// with `insist` refused. Returns the beads that were summarised, each after the size that its text
/// had.
pub fn summarise_all(
    tracker: &Tracker,
    beads: &[Bead],
    given: Option<&str>,
    insist: bool,
) -> Result<Vec<(usize, Bead)>> {
    tracker.require_writable()?;
    let summary_of =
        |bead: &Bead| given.map_or_else(|| summary(tracker, bead), |given| Ok(given.to_owned()));
    let summaries = beads.iter().map(summary_of).collect::<Result<Vec<_>>>()?;
    tracker.write(|tx| {
        tx.in_bulk(|tx| {
            let mut done = Vec::new();
            for (bead, summary) in beads.iter().zip(&summaries) {
                // A summariser is slow, and a bead may have changed meanwhile.
                let is_unchanged = tx.stored_bead(bead.key)?.as_ref() == Some(bead);
                if is_unchanged && (insist || summary.len() < text_size(bead)) {
                    let mut compacted = bead.clone();
                    summarise(tx, &mut compacted, summary)?;
                    done.push((text_size(bead), compacted));
                } else {
                    tx.note(format!(
                        "left {} as it is: it has changed, or its summary is no shorter",
                        bead.id()
                    ));
                }
            }
            Ok(done)
        })
    })
}

/// Replaces a finished bead's long texts with a shorter description.
pub fn summarise(tx: &mut Tx<'_>, bead: &mut Bead, summary: &str) -> Result<()> {
    let (id, size, summary) = (bead.id(), text_size(bead), summary.trim());
    check_compactable(bead)?;
    if summary.is_empty() || summary.len() >= size {
        return Code::InvalidInput.fail(
            format!(
                "the summary of {id} has {} bytes, and its text {size}",
                summary.len()
            ),
            "Give a shorter one that is not empty.",
        );
    }
    let before = tx
        .tips
        .get(Side::of(bead.private))
        .map(|tip| tip.to_string());
    bead.set(field::COMPACTION_LEVEL, 1, tx.now);
    bead.set(field::COMPACTED_AT, tx.now, tx.now);
    bead.set(field::COMPACTED_AT_COMMIT, before, tx.now);
    bead.set(field::ORIGINAL_SIZE, size as i64, tx.now);
    for field in field::LONG_TEXT {
        bead.set(
            field,
            if field == field::DESCRIPTION {
                summary
            } else {
                ""
            },
            tx.now,
        );
    }
    tx.save("compact", bead)
}
