//! The full-text index. It is a file of its own, brought up to date by each search, so writes never
//! pay for it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension};

use super::Cache;
use super::lookup::Named;
use super::vectors;
use crate::model::words::is_unspaced;
use crate::model::{Comment, Key, Memory, field};
use crate::store::layout::{self, FileId};
use crate::store::{ObjectId, Side, Stores, Tips};

const SCHEMA: &str = "
    CREATE TABLE source (shared TEXT, private TEXT);
    -- A bead's key, or a memory's file name. `heading` is what bd's own search looks at, in lower case.
    CREATE TABLE document (number INTEGER PRIMARY KEY, name TEXT UNIQUE, heading TEXT);
    -- The digest of each document's gist, under which its vector is kept.
    CREATE TABLE gist (number INTEGER PRIMARY KEY, digest TEXT);
    CREATE VIRTUAL TABLE words USING fts5 (title, body, content = '', contentless_delete = 1, tokenize = 'porter unicode61');
    PRAGMA user_version = 1;
";

pub struct SearchIndex {
    pub(super) db: Connection,
}

struct Document {
    heading: String,
    title: String,
    body: String,
    /// What an embedder is given for it.
    gist: String,
}

/// Each character of a script without spaces is indexed alone, and sought as part of a phrase.
pub(super) fn spaced(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for letter in text.chars() {
        if is_unspaced(letter) {
            spaced.extend([' ', letter, ' ']);
        } else {
            spaced.push(letter);
        }
    }
    spaced
}

impl SearchIndex {
    /// The index as of `tips`, which is where `cache` stands. One that cannot be kept on disk is
    /// built in memory.
    pub fn current(
        cache: &Cache,
        stores: &Stores,
        tips: Tips,
        progress: super::catch_up::Progress<'_>,
    ) -> Result<SearchIndex> {
        super::database::open_beside(stores, "search", |path: &Path| {
            let index = SearchIndex {
                db: Connection::open(path)?,
            };
            index.db.busy_timeout(std::time::Duration::from_secs(60))?;
            index
                .catch_up(cache, stores, tips, progress)
                .map(|()| index)
        })
    }

    fn source(&self) -> Result<Option<[Option<String>; 2]>> {
        match self
            .db
            .query_row("PRAGMA user_version", [], |row| row.get(0))?
        {
            0 => Ok(None),
            1 => Ok(self
                .db
                .query_row("SELECT * FROM source", [], |row| {
                    Ok([row.get(0)?, row.get(1)?])
                })
                .optional()?),
            _ => anyhow::bail!("the search index is of another version"),
        }
    }

    fn catch_up(
        &self,
        cache: &Cache,
        stores: &Stores,
        tips: Tips,
        progress: super::catch_up::Progress<'_>,
    ) -> Result<()> {
        let wanted = Side::BOTH.map(|side| tips.get(side).map(|tip| tip.to_string()));
        if self.source()?.as_ref() == Some(&wanted) {
            return Ok(());
        }
        self.db.execute_batch("BEGIN IMMEDIATE")?;
        let mut stale = BTreeSet::new();
        if let Some(had) = self.source()? {
            for (side, had) in Side::BOTH.into_iter().zip(had) {
                let Some(objects) = stores.get(side)?.map(|store| store.repo.objects()) else {
                    continue;
                };
                let had = had
                    .map(|hex| ObjectId::from_hex(hex.as_bytes()))
                    .transpose()?;
                let differences = objects.diff(
                    b"",
                    [objects.tree_of(had)?, objects.tree_of(tips.get(side))?],
                    &layout::holds_records,
                )?;
                let files = differences
                    .iter()
                    .filter_map(|difference| FileId::at(&difference.path));
                stale.extend(files.map(|file| {
                    if file.folder == layout::MEMORIES {
                        file.name
                    } else {
                        file.folder
                    }
                }));
            }
        } else {
            self.db.execute_batch(SCHEMA)?;
            stale.extend(
                cache
                    .names_from(Named::Id, "", usize::MAX)?
                    .into_iter()
                    .map(|(_, key)| key.to_string()),
            );
            stale.extend(
                cache
                    .files(Side::Shared, layout::MEMORIES, "")?
                    .into_iter()
                    .map(|(name, _)| name),
            );
        }
        for (done, name) in stale.iter().enumerate() {
            progress("Indexing text", done + 1, stale.len());
            self.replace(name, document(cache, name)?)?;
        }
        self.db.execute("DELETE FROM source", [])?;
        self.db
            .execute("INSERT INTO source VALUES (?, ?)", wanted)?;
        Ok(self.db.execute_batch("COMMIT")?)
    }

    fn replace(&self, name: &str, document: Option<Document>) -> Result<()> {
        let mut remove = self
            .db
            .prepare_cached("DELETE FROM document WHERE name = ? RETURNING number")?;
        if let Some(number) = remove
            .query_row([name], |row| row.get::<_, i64>(0))
            .optional()?
        {
            self.db
                .prepare_cached("DELETE FROM words WHERE rowid = ?")?
                .execute([number])?;
            self.db
                .prepare_cached("DELETE FROM gist WHERE number = ?")?
                .execute([number])?;
        }
        if let Some(Document {
            heading,
            title,
            body,
            gist,
        }) = document
        {
            let number = self
                .db
                .prepare_cached("INSERT INTO document (name, heading) VALUES (?, ?)")?
                .insert((name, heading.to_lowercase()))?;
            self.db
                .prepare_cached("INSERT INTO words (rowid, title, body) VALUES (?, ?, ?)")?
                .execute((number, spaced(&title), spaced(&body)))?;
            self.db
                .prepare_cached("INSERT INTO gist VALUES (?, ?)")?
                .execute((number, vectors::digest_of(&gist)))?;
        }
        Ok(())
    }

    fn names(&self, sql: &str, text: &str) -> Result<Vec<String>> {
        Ok(self
            .db
            .prepare(sql)?
            .query_map([text], |row| row.get(0))?
            .collect::<Result<_, _>>()?)
    }

    /// The documents whose id, title or external ref contains the text, in any case.
    pub fn by_heading(&self, text: &str) -> Result<Vec<String>> {
        self.names(
            "SELECT name FROM document WHERE instr(heading, ?) > 0",
            &text.to_lowercase(),
        )
    }

    /// The documents that hold every word, best first by BM25.
    pub fn ranked(&self, text: &str) -> Result<Vec<String>> {
        // Quoting makes each word a phrase, whatever query syntax it resembles.
        let words = text
            .split_whitespace()
            .filter(|word| word.contains(char::is_alphanumeric));
        let phrases: Vec<String> = words
            .map(|word| format!("\"{}\"", spaced(word).replace(['"', '\0'], " ")))
            .collect();
        if phrases.is_empty() {
            return Ok(Vec::new());
        }
        let sql = "SELECT name FROM words JOIN document ON number = words.rowid WHERE words MATCH ? ORDER BY bm25(words, 4, 1), name";
        self.names(sql, &phrases.join(" "))
    }
}

/// What an embedder is given for a bead or a memory.
pub fn gist_of(cache: &Cache, name: &str) -> Result<String> {
    Ok(document(cache, name)?
        .map(|document| document.gist)
        .unwrap_or_default())
}

/// None if it is gone.
fn document(cache: &Cache, name: &str) -> Result<Option<Document>> {
    let Some(key) = Key::parse(name) else {
        let memory = cache
            .file(Side::Shared, &FileId::new(layout::MEMORIES, name))?
            .and_then(|bytes| Memory::parse(&bytes).ok());
        let memory = memory.filter(|memory| !memory.record.is_removed());
        return Ok(memory.map(|memory| Document {
            heading: memory.key().into(),
            title: memory.key().into(),
            body: memory.value().into(),
            gist: vectors::gist(memory.value(), ""),
        }));
    };
    let Some(bead) = cache.bead(key)?.filter(|bead| !bead.is_deleted()) else {
        return Ok(None);
    };
    let mut body: Vec<String> = field::LONG_TEXT
        .into_iter()
        .chain([field::CLOSE_REASON])
        .map(|field| bead.get(field).to_owned())
        .collect();
    let comments = cache
        .files(Side::of(bead.private), name, layout::COMMENT)?
        .into_iter()
        .filter_map(|(_, bytes)| Comment::parse(&bytes).ok());
    body.extend(
        comments
            .filter(|comment| !comment.record.is_removed())
            .map(|comment| comment.text().to_owned()),
    );
    Ok(Some(Document {
        heading: [bead.id(), bead.title(), bead.get(field::EXTERNAL_REF)].join("\n"),
        title: bead.title().into(),
        body: body.join("\n"),
        gist: vectors::gist(bead.title(), bead.get(field::DESCRIPTION)),
    }))
}
