//! The merge as a git merge driver sees it: three versions of one record's file, or of a whole
//! export.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde_json::Value;

use super::line::{self, Incoming, Line, Reader};
use super::text;
use super::writing;
use crate::merge::merge;
use crate::model::{Bead, Key, Loss, Object, Record, Time};

pub struct MergedFile {
    pub text: String,
    /// Each value that lost, after the name of what it belonged to.
    pub losses: Vec<(String, Loss)>,
}

/// An empty `base` is git's way of saying that there is none.
pub fn merge_file(base: &str, ours: &str, theirs: &str) -> Result<MergedFile> {
    let stored = |text: &str| {
        Record::parse(text.as_bytes())
            .ok()
            .filter(|_| text.contains("\"~made\""))
    };
    if let Some((ours, theirs)) = stored(ours).zip(stored(theirs)) {
        let merged = merge(stored(base).as_ref(), &ours, &theirs);
        let losses = merged
            .losses
            .into_iter()
            .map(|loss| (merged.record.text("id").to_owned(), loss))
            .collect();
        return Ok(MergedFile {
            text: String::from_utf8(merged.record.to_bytes())?,
            losses,
        });
    }
    let (base, ours, theirs) = (
        lines(base).context("the base")?,
        lines(ours).context("our side")?,
        lines(theirs).context("their side")?,
    );
    let mut losses = Vec::new();
    let mut merged = Vec::new();
    for name in ours.keys().chain(theirs.keys()).collect::<BTreeSet<_>>() {
        let versions = [&base, &ours, &theirs].map(|lines| lines.get(name));
        let line = match versions.map(|version| version.map(|entry| &entry.json)) {
            [base, ours, theirs] if base == ours || ours == theirs => {
                versions[2].map(|entry| (entry, entry.text.to_owned()))
            }
            [base, _, theirs] if base == theirs => {
                versions[1].map(|entry| (entry, entry.text.to_owned()))
            }
            _ => match versions {
                [base, Some(ours), Some(theirs)] => {
                    Some((ours, merge_lines(base, ours, theirs, &mut losses)?))
                }
                // An edit outlives the removal of its line.
                [_, ours, theirs] => ours.or(theirs).map(|entry| (entry, entry.text.to_owned())),
            },
        };
        merged.extend(line.map(|(entry, text)| (entry.place.clone(), text + "\n")));
    }
    merged.sort();
    Ok(MergedFile {
        text: merged.into_iter().map(|(_, text)| text).collect(),
        losses,
    })
}

struct Entry<'a> {
    text: &'a str,
    json: Object,
    /// Where it sorts: headers, then beads by id, then memories.
    place: (u8, String),
}

/// The lines of an export, by what identifies each across versions.
fn lines(text: &str) -> Result<BTreeMap<(u8, String), Entry<'_>>> {
    let mut entries = BTreeMap::new();
    for item in text::items(text)? {
        let json: Object = item
            .parse()
            .with_context(|| format!("line {}", item.line))?;
        let field = |name: &str| json.get(name).and_then(line::text_of);
        let (name, place) = match (field("id"), field("key")) {
            (Some(id), key) => (
                (
                    1,
                    key.filter(|key| Key::parse(key).is_some())
                        .unwrap_or(Key::of_id(&id).to_string()),
                ),
                (1, id),
            ),
            (None, Some(key)) => ((2, key.clone()), (2, key)),
            (None, None) => ((0, item.json.to_owned()), (0, String::new())),
        };
        entries.insert(
            name,
            Entry {
                text: item.json,
                json,
                place,
            },
        );
    }
    Ok(entries)
}

fn merge_lines(
    base: Option<&Entry<'_>>,
    ours: &Entry<'_>,
    theirs: &Entry<'_>,
    losses: &mut Vec<(String, Loss)>,
) -> Result<String> {
    let name = &ours.place.1;
    let read = |entry: &Entry<'_>| {
        Reader {
            now: Time::ZERO,
            warnings: Vec::new(),
        }
        .read(entry.json.clone())
        .with_context(|| name.clone())
    };
    let mut cells = |base: Option<&Record>, ours: &Record, theirs: &Record| {
        let merged = merge(base, ours, theirs);
        losses.extend(merged.losses.into_iter().map(|loss| (name.clone(), loss)));
        merged.record
    };
    let json = match (base.map(read).transpose()?, read(ours)?, read(theirs)?) {
        (base, Line::Bead(one), Line::Bead(other)) => {
            let base = base.and_then(|base| {
                if let Line::Bead(base) = base {
                    Some(base)
                } else {
                    None
                }
            });
            let record = cells(
                base.as_ref().map(|base| &base.record),
                &one.record,
                &other.record,
            );
            let key = [ours, theirs]
                .iter()
                .find_map(|entry| Key::parse(entry.json.get("key")?.as_str()?));
            let mut json = rejoin(
                Bead::from_record(key.unwrap_or(Key::of_id(name)), false, record),
                base.as_deref(),
                [&one, &other],
            );
            // A file from bd stays in bd's dialect.
            json.retain(|field, _| {
                !["key", "_type"].contains(&field.as_str())
                    || [ours, theirs]
                        .iter()
                        .any(|entry| entry.json.contains_key(field))
            });
            json
        }
        (base, Line::Memory(mut one), Line::Memory(other)) => {
            let base = base.and_then(|base| {
                if let Line::Memory(base) = base {
                    Some(base.record)
                } else {
                    None
                }
            });
            one.record = cells(base.as_ref(), &one.record, &other.record);
            writing::write_memory(&one)
        }
        _ => return Ok(ours.text.max(theirs.text).to_owned()),
    };
    Ok(Value::from(json).to_string())
}

/// The line for a merged bead, with every comment and each edge that neither side removed.
fn rejoin(bead: Bead, base: Option<&Incoming>, sides: [&Incoming; 2]) -> Object {
    let has =
        |side: &Incoming, identity: &str| side.edges.iter().any(|edge| edge.identity() == identity);
    let (mut edges, mut comments) = (BTreeMap::new(), BTreeMap::new());
    let mut sides = sides;
    sides.sort_by_cached_key(|side| (side.time, side.record.to_bytes()));
    for side in sides {
        for edge in &side.edges {
            let identity = edge.identity();
            if !base.is_some_and(|base| has(base, &identity))
                || sides.iter().all(|side| has(side, &identity))
            {
                edges.insert(
                    (edge.written_id(), edge.kind()),
                    (edge.written_id().to_owned(), edge.clone()),
                );
            }
        }
        comments.extend(
            side.comments
                .iter()
                .map(|comment| ((comment.created(), comment.identity()), comment.clone())),
        );
    }
    writing::write_bead(
        &bead,
        &edges.into_values().collect::<Vec<_>>(),
        &comments.into_values().collect::<Vec<_>>(),
    )
}
