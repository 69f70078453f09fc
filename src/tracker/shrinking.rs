//! Making old beads small, by a summary or down to a marker, and getting them back from history.

use std::collections::HashSet;

use anyhow::Result;

use super::Tracker;
use super::differences::revised;
use super::history::bead_at;
use super::{Awaited, Filter, Removed, Tx, View};
use crate::external::programs;
use crate::graph::Graph;
use crate::model::Hint;
use crate::model::field;
use crate::model::stub;
use crate::model::{Bead, Code, Link, Time, Traits, excerpt};
use crate::store::layout::{self, FileId};
use crate::store::{ObjectId, Side};
use std::path::PathBuf;

const EXTRACT_CHARS: usize = 300;

/// The bytes of a bead's long texts.
pub fn text_size(bead: &Bead) -> usize {
    bead.texts().map(|(_, text)| text.len()).sum()
}

/// A summary that needs no model: the first paragraph.
pub fn extract(bead: &Bead) -> String {
    let paragraphs = bead.texts().flat_map(|(_, text)| text.split("\n\n"));
    let first =
        paragraphs.map(str::trim).find(|text| !text.is_empty() && (!text.starts_with('#') || text.contains('\n')));
    excerpt(&first.unwrap_or(bead.title()).split_whitespace().collect::<Vec<_>>().join(" "), EXTRACT_CHARS)
}

/// Refuses a bead whose text may not be replaced by a summary.
pub fn check_compactable(bead: &Bead) -> Result<()> {
    if !bead.is_finished() || bead.has(field::COMPACTED_AT) {
        return Code::Refused
            .fail(format!("{} is not closed, or is compacted already", bead.id()), Hint::ListCompactable);
    }
    Ok(())
}

impl View<'_> {
    fn finished(&self, test: impl Fn(&Bead) -> bool) -> Result<Vec<Bead>> {
        let mut found = Vec::new();
        for key in self.ranked_keys(
            &Filter { hidden: Traits::TEMPLATE | Traits::PINNED, ..Filter::everything() },
            super::Order::Oldest,
            false,
        )? {
            found.extend(Some(self.cache.known(key)?).filter(|bead| bead.is_finished() && !bead.private && test(bead)));
        }
        Ok(found)
    }

    /// The beads that were closed by `latest`, and whose text a summary would shorten.
    pub fn compactable(&self, latest: Time) -> Result<Vec<Bead>> {
        self.finished(|bead| {
            bead.closed() <= latest && !bead.has(field::COMPACTED_AT) && text_size(bead) > extract(bead).len() + 100
        })
    }

    /// The finished beads that pass a test, less those that an unfinished bead points at, awaits or has as children.
    pub fn prunable(&self, test: impl Fn(&Bead) -> bool) -> Result<Vec<Bead>> {
        let mut awaited = HashSet::new();
        for gate in self.matching(&Filter::gates(false))? {
            awaited.extend(self.whole_matches(&Awaited::of(&gate).id)?);
        }
        let mut found = Vec::new();
        for bead in self.finished(|bead| test(bead) && !awaited.contains(&bead.key))? {
            let mut needed = false;
            for (source, _) in self.cache.edges_to(bead.key)? {
                needed |= !self.cache.known(source)?.is_finished();
            }
            for parent in self.cache.targets(bead.key)?.iter().filter(|to| to.link == Link::Parent) {
                let waits = |other: &crate::graph::Neighbour| other.link == Link::AnyChildren && other.node.is_live();
                needed |= parent.node.is_live() || self.cache.dependents(parent.key)?.iter().any(waits);
            }
            found.extend((!needed).then_some(bead));
        }
        Ok(found)
    }
}

fn summary(tracker: &Tracker, bead: &Bead) -> Result<String> {
    let Some(command) = tracker.repo().config("beads.summarizer") else { return Ok(extract(bead)) };
    programs::filter(
        &command,
        &bead
            .texts()
            .fold(format!("# {}\n", bead.title()), |all, (heading, text)| format!("{all}\n## {heading}\n\n{text}\n")),
    )
}

impl Tracker {
    /// Prunes the finished beads that pass a test. A backup comes first, if there are any, and its path is returned.
    pub fn prune_with_backup(&self, test: &impl Fn(&Bead) -> bool) -> Result<(Removed, Option<PathBuf>)> {
        let backs_up = !self.session.dry_run && !self.read(|view| view.prunable(test))?.is_empty();
        let backup = backs_up.then(|| self.back_up_before("prune")).transpose()?;
        Ok((self.write(|tx| tx.prune(tx.prunable(test)?))?, backup))
    }

    /// Gives each bead the summary `given`, or one of its own. One that is no shorter is skipped, or with `insist` refused.
    /// Returns the beads that were summarised, each after the size that its text had.
    pub fn summarise_all(&self, beads: &[Bead], given: Option<&str>, insist: bool) -> Result<Vec<(usize, Bead)>> {
        self.require_writable()?;
        let summary_of = |bead: &Bead| given.map_or_else(|| summary(self, bead), |given| Ok(given.to_owned()));
        let summaries = beads.iter().map(summary_of).collect::<Result<Vec<_>>>()?;
        self.write(|tx| {
            tx.in_bulk(|tx| {
                let mut done = Vec::new();
                for (bead, summary) in beads.iter().zip(&summaries) {
                    // A summariser is slow, and a bead may have changed meanwhile.
                    let is_unchanged = tx.stored_bead(bead.key)?.as_ref() == Some(bead);
                    if is_unchanged && (insist || summary.len() < text_size(bead)) {
                        let mut compacted = bead.clone();
                        tx.summarise(&mut compacted, summary)?;
                        done.push((text_size(bead), compacted));
                    } else {
                        tx.note(format!("left {} as it is: it has changed, or its summary is no shorter", bead.id()));
                    }
                }
                Ok(done)
            })
        })
    }
}

impl Tx<'_> {
    /// Replaces a finished bead's long texts with a shorter description.
    pub fn summarise(&mut self, bead: &mut Bead, summary: &str) -> Result<()> {
        let (id, size, summary) = (bead.id(), text_size(bead), summary.trim());
        check_compactable(bead)?;
        if summary.is_empty() || summary.len() >= size {
            return Code::InvalidInput.fail(
                format!("the summary of {id} has {} bytes, and its text {size}", summary.len()),
                "Give a shorter one that is not empty.",
            );
        }
        let before = self.tips.get(Side::of(bead.private)).map(|tip| tip.to_string());
        bead.set(field::COMPACTION_LEVEL, 1, self.now);
        bead.set(field::COMPACTED_AT, self.now, self.now);
        bead.set(field::COMPACTED_AT_COMMIT, before, self.now);
        bead.set(field::ORIGINAL_SIZE, size as i64, self.now);
        for field in field::LONG_TEXT {
            bead.set(field, if field == field::DESCRIPTION { summary } else { "" }, self.now);
        }
        self.save("compact", bead)
    }

    /// Reduces beads to markers that keep their ids from being used again, and old imports from bringing them back.
    pub fn prune(&mut self, beads: Vec<Bead>) -> Result<Removed> {
        let mut edges = 0;
        self.in_bulk(|tx| {
            for bead in &beads {
                edges += tx.edges(bead)?.len();
                for (name, _) in tx.cache.files(Side::Shared, bead.key.as_str(), "")? {
                    tx.put_bytes(Side::Shared, &FileId::new(bead.key.as_str(), name), None)?;
                }
                let stub = stub::of(bead, tx.stored_folder(bead.key)?.map(|tree| tree.to_string()), tx.now);
                tx.put(Side::Shared, &FileId::bead(bead.key), &stub)?;
            }
            Ok(())
        })?;
        self.message.describe(format!("prune {}", crate::model::counted(beads.len(), "bead")));
        Ok(Removed { beads, edges })
    }

    /// Brings back what compaction or pruning took, from the commit before that or from the one given.
    pub fn restore(&mut self, typed: &str, from: Option<ObjectId>) -> Result<Bead> {
        let mut bead = self.resolve_even_deleted(typed)?;
        let (id, side, pruned) = (bead.id().to_owned(), Side::of(bead.private), bead.get(field::PRUNED));
        let mark = if pruned { field::PRUNED.name } else { field::COMPACTED_AT.name };
        if bead.record().get(mark).is_none() {
            return Code::Refused.fail(
                format!("{id} is neither compacted nor pruned"),
                format!("`git bd history {id}` shows its earlier texts."),
            );
        }
        let objects = self.tracker.stores.make(side)?.repo.objects();
        let history = self.history(&bead)?;
        let marking = history
            .iter()
            .find(|version| version.changes.iter().any(|change| change.field == mark && !change.new.is_null()));
        let source = from.or(marking.and_then(|version| version.parent));
        let Some(whole) =
            bead_at(&objects, source, bead.key, bead.private)?.filter(|whole| whole.record().get(mark).is_none())
        else {
            return Code::NotFound
                .fail(format!("the history no longer holds the text of {id}"), Hint::RestoreFromBackup(id));
        };
        if pruned {
            for file in
                revised(&objects, [None, source], Some(bead.key))?.iter().filter(|one| one.file.name != layout::BEAD)
            {
                file.new.iter().try_for_each(|record| self.put(side, &file.file, record))?;
            }
            bead = stub::restore(&bead, whole, self.now).with_categories(&self.cache.categories()?);
        } else {
            for field in field::LONG_TEXT {
                // What was written since the compaction is kept, after the old text.
                let left = marking
                    .and_then(|version| version.bead.as_ref())
                    .filter(|_| field == field::DESCRIPTION)
                    .map_or("", |compacted| compacted.get(field));
                let now = bead.get(field);
                let parts = [whole.get(field), now.strip_prefix(left).unwrap_or(now).trim_start()];
                bead.set(
                    field,
                    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"),
                    self.now,
                );
            }
            bead.clear(field::COMPACTION_LEVEL, self.now);
            bead.clear(field::COMPACTED_AT, self.now);
            bead.clear(field::COMPACTED_AT_COMMIT, self.now);
            bead.clear(field::ORIGINAL_SIZE, self.now);
        }
        self.save("restore", &mut bead).map(|()| bead)
    }
}
