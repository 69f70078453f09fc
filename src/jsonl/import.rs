//! Bringing bd's JSONL into the tracker. An older record never overwrites newer state.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use compact_str::CompactString;
use serde_json::Value;

use super::input::{Entries, Entry, Input};
use super::line::{self, Incoming, Line, Reader};
use super::text::Item;
use super::upsert::Upsert;
use super::warnings::ImportWarnings;
use crate::external::threads;
use crate::model::record::{PRUNED, TOMBSTONE};
use crate::model::{Bead, Code, Comment, Edge, Key, Memory, Time, counted, ids, vocabulary};
use crate::tracker::edit::{edges, new_ids};
use crate::tracker::engine::{Tx, attachments, holds};
use crate::tracker::query::filter::Filter;
use crate::tracker::query::{lists, memories};

/// How many lines another thread parses at a time.
const BATCH: usize = 128;
/// After so many bytes of input, what they changed leaves memory.
const HELD_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub skip_invalid: bool,
    /// Skip a new bead whose title an unfinished one already has.
    pub dedup: bool,
}

#[derive(Default, serde::Serialize)]
pub struct Imported {
    pub created: usize,
    pub updated: usize,
    pub deleted: usize,
    /// Records that changed nothing: the same, older, duplicates by title, or invalid.
    pub skipped: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ids: Vec<String>,
    pub memories: usize,
    pub dedup_skipped: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stale_skipped_ids: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub invalid_lines: Vec<usize>,
}

/// The little of a line that must be known before any is applied, since edges can point at later
/// lines.
#[derive(serde::Deserialize)]
struct Head {
    id: Option<Value>,
    key: Option<Value>,
    title: Option<Value>,
}

impl Head {
    fn of(item: &Item<'_>) -> Option<(String, Option<Key>, Option<String>)> {
        let head: Head = item.parse().ok()?;
        Some((
            line::text_of(&head.id?)?.trim().to_owned(),
            head.key.and_then(|key| Key::parse(key.as_str()?)),
            head.title.as_ref().and_then(line::text_of),
        ))
    }
}

/// The prefix that most ids in a file have.
pub fn usual_prefix(input: Input<'_>) -> Option<String> {
    let mut counts: HashMap<String, usize> = HashMap::new();
    input.skim(|item| {
        let Some((id, ..)) = Head::of(&item) else {
            return;
        };
        let prefix = ids::split(&id).0;
        let prefix = prefix
            .strip_suffix("-wisp")
            .or(prefix.strip_suffix("-mol"))
            .unwrap_or(prefix);
        *counts
            .entry(ids::check_prefix(prefix).unwrap_or_default().to_owned())
            .or_default() += 1;
    });
    counts
        .into_iter()
        .filter(|(prefix, _)| !prefix.is_empty())
        .max_by_key(|(prefix, count)| (*count, prefix.clone()))
        .map(|(prefix, _)| prefix)
}

struct Importer<'a, 't> {
    tx: &'a mut Tx<'t>,
    /// The key of each id in the file.
    keys: HashMap<CompactString, Key>,
    /// The keys whose ids another bead has, in the tracker or earlier in the file.
    contested: HashSet<Key>,
    /// With --dedup, each unfinished bead by its title, and the ids in the file that repeat one.
    open_titles: HashMap<String, Key>,
    duplicates: HashSet<String>,
    warnings: ImportWarnings,
    line: usize,
    linked: Vec<Key>,
    /// The new beads that are [set aside](Tx::set_aside). None once a line has come back to one.
    aside: Option<HashSet<Key>>,
    result: Imported,
}

/// An import records what happened elsewhere, so the rules on transitions do not apply to it.
pub fn import(
    tx: &mut Tx<'_>,
    input: Input<'_>,
    source: &str,
    options: Options,
) -> Result<Imported> {
    tx.exempt(|tx| import_records(tx, input, source, options))
}

fn import_records<'i>(
    tx: &mut Tx<'_>,
    input: Input<'i>,
    source: &str,
    options: Options,
) -> Result<Imported> {
    let entries = Entries::of(input).with_context(|| source.to_owned())?;
    let items = || entries.all().with_context(|| source.to_owned());
    let titles = |beads: Vec<Bead>| {
        beads
            .iter()
            .map(|bead| (bead.title().to_lowercase(), bead.key))
            .collect()
    };
    let open_titles = options
        .dedup
        .then(|| lists::matching(tx, &Filter::default()).map(titles))
        .transpose()?
        .unwrap_or_default();
    let (result, warnings, linked) = tx.in_bulk(|tx| {
        let now = tx.now;
        // Each entry comes back, to be freed by the thread that read it.
        let read = move |entry: Result<Entry<'i>>| {
            let mut reader = Reader {
                now,
                warnings: Vec::new(),
            };
            let entry = entry?;
            let line = entry.item().parse().and_then(|json| reader.read(json));
            anyhow::Ok((entry, line, reader.warnings))
        };
        let (keys, contested, duplicates, warnings, linked, result) = Default::default();
        let mut importer = Importer {
            tx,
            keys,
            contested,
            open_titles,
            duplicates,
            warnings,
            line: 0,
            linked,
            aside: Some(HashSet::new()),
            result,
        };
        let head = |entry: Result<Entry<'i>>| entry.map(|entry| (Head::of(&entry.item()), entry));
        let mut keys = Vec::new();
        threads::map_in_order(
            items()?,
            BATCH,
            || head,
            |head| {
                let (head, _) = head.with_context(|| source.to_owned())?;
                keys.push(head.map(|head| importer.identify(head)).transpose()?);
                Ok(())
            },
        )?;
        let (mut done, mut understood, mut held) = (0, 0, 0);
        threads::map_in_order(
            items()?,
            BATCH,
            || read,
            |read| {
                let (entry, line, warnings) = read?;
                let (number, bytes) = (entry.item().line, entry.item().json.len());
                let key = keys.get(done).copied().flatten();
                if held > HELD_BYTES {
                    importer.tx.unload()?;
                    held = 0;
                }
                (done, held) = (done + 1, held + bytes);
                (importer.tx.tracker.session.progress)("Importing", done, keys.len());
                importer.line = number;
                let at_line = || format!("{source}, line {number}");
                for oddity in warnings {
                    importer.warnings.add(number, oddity);
                }
                let spent = match line {
                    Ok(Line::Bead(mut incoming)) => {
                        let key = key.unwrap_or_else(|| Key::of_id(incoming.record.text("id")));
                        let record = std::mem::take(&mut incoming.record);
                        let mut bead = Bead::from_record(key, false, record);
                        importer
                            .bead(&mut bead, &mut incoming)
                            .with_context(at_line)?;
                        Some((bead, incoming))
                    }
                    Ok(Line::Memory(memory)) => {
                        importer.memory(memory).with_context(at_line)?;
                        None
                    }
                    Ok(Line::Header) => return Ok(None),
                    Err(error) if options.skip_invalid => {
                        importer.warnings.add(number, format!("skipped: {error}"));
                        importer.result.invalid_lines.push(number);
                        importer.result.skipped += 1;
                        return Ok(None);
                    }
                    Err(error) => return Err(error.context(at_line())),
                };
                understood += 1;
                Ok(spent)
            },
        )?;
        importer.take_back()?;
        if understood == 0 && !keys.is_empty() {
            return Code::InvalidInput.fail(
                format!("{source} holds no bead or memory that can be imported"),
                "Give a file from `bd export` or `git bd export`.",
            );
        }
        if keys.is_empty() {
            importer.tx.note(format!("{source} is empty"));
        }
        Ok((importer.result, importer.warnings, importer.linked))
    })?;
    for warning in warnings.warnings() {
        tx.note(warning);
    }
    holds::note_loops(tx, &linked)?;
    tx.message
        .describe(format!("import {}", counted(result.ids.len(), "bead")));
    Ok(result)
}

impl Importer<'_, '_> {
    /// The key of a line's bead: its own, or that of the bead with its id, or one derived from the
    /// id.
    fn identify(&mut self, (id, own, title): (String, Option<Key>, Option<String>)) -> Result<Key> {
        let named = match self.keys.get(id.as_str()) {
            Some(key) => vec![*key],
            None => self.tx.keys_named(&id)?,
        };
        let key = own
            .or(named.first().copied())
            .unwrap_or_else(|| Key::of_id(&id));
        // Edges to a duplicate go to the bead that it repeats.
        if let Some(original) = title
            .filter(|_| !self.open_titles.is_empty())
            .and_then(|title| self.open_titles.get(&title.to_lowercase()))
            && self.tx.stored_bead(key)?.is_none()
        {
            self.duplicates.insert(id.clone());
            return Ok(*self.keys.entry(id.into()).or_insert(*original));
        }
        if !named.is_empty() && !named.contains(&key) {
            self.contested.insert(key);
        }
        self.keys.entry(id.into()).or_insert(key);
        Ok(key)
    }

    fn odd(&mut self, what: impl Into<String>) {
        self.warnings.add(self.line, what);
    }

    /// `new` has the record of `rest`.
    fn bead(&mut self, new: &mut Bead, rest: &mut Incoming) -> Result<()> {
        let (key, time) = (new.key, rest.time);
        let (edges, comments) = (&mut rest.edges, &rest.comments);
        new.private = new.wants_privacy();
        self.note_vocabulary(new);
        if self.duplicates.contains(new.id()) {
            self.result.dedup_skipped += 1;
            self.result.skipped += 1;
            return Ok(());
        }
        if self
            .aside
            .as_ref()
            .is_some_and(|aside| aside.contains(&key))
        {
            self.take_back()?;
        }
        let Some(mut bead) = self.tx.stored_bead(key)? else {
            // This is how a stub is exported. As a deleted one it could be undeleted, empty,
            // over the real bead.
            if new.record().is_removed()
                && new.record().get("title").is_some_and(|title| title == "")
            {
                new.record_mut().init(PRUNED, true);
            }
            if let Some(aside) = self.aside.as_mut().filter(|_| self.tx.has_unloaded()) {
                aside.insert(key);
                self.tx.set_aside(key);
            }
            self.add(new)?;
            self.edges(new, edges, None)?;
            return self.comments(new, comments, true).map(drop);
        };
        if bead.is_pruned() {
            if !new.is_deleted() {
                self.odd("skipped: the bead was pruned here; `git bd restore` brings it back");
            }
            self.result.skipped += 1;
            return Ok(());
        }
        let (before, was_deleted) = (bead.record().clone(), bead.is_deleted());
        let upsert = time.and_then(|time| Upsert::new(&bead, new, time));
        if time.is_none() {
            self.odd("skipped: the bead exists, and without updated_at this record cannot count as newer");
        }
        if bead.private && !new.private {
            self.odd(
                "the bead is private here and stays so; `git bd update ID --persistent` shares it",
            );
        }
        let withheld = upsert
            .as_ref()
            .is_none_or(|upsert| upsert.apply(&mut bead, !self.contested.contains(&key)));
        let mut changed = *bead.record() != before;
        if changed {
            self.tx.store(&mut bead)?;
        }
        if upsert.is_some() {
            changed |= self.edges(&bead, edges, time)?;
        }
        if withheld {
            self.result.stale_skipped_ids.push(bead.id().to_owned());
        }
        // A comment overwrites nothing, so even an older record's are wanted.
        changed |= self.comments(&bead, comments, false)?;
        if was_deleted && !new.is_deleted() {
            self.odd("the bead was deleted here and stays so; `git bd undelete` restores it");
        }
        *match changed {
            false => &mut self.result.skipped,
            true if bead.is_deleted() && !was_deleted => &mut self.result.deleted,
            true => &mut self.result.updated,
        } += 1;
        if changed {
            self.result.ids.push(bead.id().to_owned());
        }
        Ok(())
    }

    fn take_back(&mut self) -> Result<()> {
        match self.aside.take().is_some_and(|aside| !aside.is_empty()) {
            true => self.tx.take_back(),
            false => Ok(()),
        }
    }

    fn note_vocabulary(&mut self, bead: &Bead) {
        let (status, kind) = (bead.status(), bead.issue_type());
        let settings = &self.tx.settings;
        let odd_status = !vocabulary::is_built_in_status(status)
            && !settings
                .custom_statuses()
                .iter()
                .any(|(name, _)| name == status);
        let odd_type = !vocabulary::is_built_in_type(kind)
            && !settings.custom_types().iter().any(|name| name == kind);
        if odd_status {
            self.odd(format!(
                "the status {status:?} is kept, and counts as {}",
                if bead.is_finished() {
                    "closed"
                } else {
                    "unfinished but not ready"
                }
            ));
        }
        if odd_type && !bead.is_deleted() {
            self.odd(format!("the type {kind:?} is not built in, and is kept"));
        }
    }

    fn add(&mut self, bead: &mut Bead) -> Result<()> {
        if self.contested.contains(&bead.key) {
            let id = new_ids::alternative_id(self.tx, bead.id(), bead.key)?;
            self.odd(format!(
                "a different bead has the id {}, so this one is {id}",
                bead.id()
            ));
            bead.rename(&id, bead.record().made);
        }
        self.tx.store(bead)?;
        edges::adopt_edges(self.tx, bead)?;
        *(if bead.is_deleted() {
            &mut self.result.deleted
        } else {
            &mut self.result.created
        }) += 1;
        self.result.ids.push(bead.id().to_owned());
        Ok(())
    }

    /// Adds the edges that the bead lacks. One that was removed returns only if the record's `time`
    /// is later.
    fn edges(&mut self, bead: &Bead, edges: &mut [Edge], time: Option<Time>) -> Result<bool> {
        let mut changed = false;
        for edge in edges {
            let known = match self.keys.get(edge.written_id()) {
                Some(key) => Some(*key),
                None => self.tx.keys_named(edge.written_id())?.first().copied(),
            };
            match known {
                Some(key) => edge.point_at(key),
                None if edge.written_id().starts_with("external:") => {}
                None => self.odd(
                    "an edge points at a bead that is not here; it is kept, and holds nothing",
                ),
            }
            if let Some(time) = time
                && let Some(stored) = attachments::stored_edge(self.tx, bead, edge)?
            {
                let newer = std::mem::replace(edge, stored).record;
                let restored =
                    edge.record.stamp(TOMBSTONE) < time && edge.record.clear(TOMBSTONE, time);
                let metadata = newer
                    .get("metadata")
                    .filter(|_| edge.record.stamp("metadata") < time);
                if !(metadata
                    .is_some_and(|metadata| edge.record.set("metadata", metadata.clone(), time))
                    || restored)
                {
                    continue;
                }
            }
            self.tx.store_edge(bead, edge)?;
            changed = true;
        }
        if changed && bead.is_live() {
            self.linked.push(bead.key);
        }
        Ok(changed)
    }

    fn comments(&mut self, bead: &Bead, comments: &[Comment], bead_is_new: bool) -> Result<bool> {
        let (mut changed, mut seen) = (false, HashSet::new());
        for comment in comments {
            let stored = seen.insert(comment.identity()) && self.tx.store_comment(bead, comment)?;
            if bead_is_new && !stored {
                self.odd("comments with the same author, time and text were kept once");
            }
            changed |= stored;
        }
        Ok(changed)
    }

    fn memory(&mut self, new: Memory) -> Result<()> {
        let memory = match memories::stored(self.tx, new.key())? {
            None => new,
            Some(old) if old.record.text("value") == new.record.text("value") => {
                self.result.skipped += 1;
                return Ok(());
            }
            Some(old) if old.updated() > new.updated() || old.record.is_removed() => {
                self.odd("skipped: the memory was changed here since");
                self.result.skipped += 1;
                return Ok(());
            }
            Some(mut old) => {
                for (field, value) in new.record.fields() {
                    old.record.set(field, value.clone(), new.updated());
                }
                old
            }
        };
        self.result.memories += 1;
        self.tx.store_memory(&memory)
    }
}
