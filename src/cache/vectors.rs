//! The vectors that an embedder has given, by the digest of their text. They are a file of their
//! own, which only searches and `embed` open.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension};

use crate::model::digest;
use crate::store::Stores;

/// A small model reads no further than this many characters.
const GIST: usize = 1000;

/// A direction, with each number rounded to a byte.
pub struct Vector(Vec<u8>);

pub struct Vectors {
    db: Connection,
    /// Vectors of different commands cannot be compared.
    embedder: String,
}

/// The line that stands for a text.
pub fn gist(title: &str, body: &str) -> String {
    let is_break = |letter: char| letter.is_whitespace() || letter.is_control();
    let stop = if body.trim().is_empty() { "" } else { "." };
    let text: String = [title, stop, " ", body]
        .into_iter()
        .flat_map(str::chars)
        .take(GIST)
        .collect();
    let words: Vec<&str> = text
        .split(is_break)
        .filter(|word| !word.is_empty())
        .collect();
    words.join(" ")
}

pub fn digest_of(gist: &str) -> String {
    digest(&[gist])
}

impl Vector {
    pub fn of(numbers: &[f32]) -> Vector {
        let largest = numbers.iter().fold(f32::MIN_POSITIVE, |largest, number| {
            number.abs().max(largest)
        });
        Vector(
            numbers
                .iter()
                .map(|number| (number / largest * 127.0).round() as i8 as u8)
                .collect(),
        )
    }

    pub fn length(&self) -> usize {
        self.0.len()
    }

    fn cosine(&self, other: &[u8]) -> f64 {
        let (mut dot, mut own, mut others, mut at) = (0i64, 0i64, 0i64, 0);
        while at < other.len() {
            let (one, two) = (self.0[at] as i8 as i64, other[at] as i8 as i64);
            (dot, own, others, at) = (dot + one * two, own + one * one, others + two * two, at + 1);
        }
        dot as f64 / (own as f64 * others as f64).sqrt().max(1.0)
    }
}

impl Vectors {
    pub fn open(stores: &Stores, command: &str) -> Result<Vectors> {
        super::database::open_beside(stores, "vectors", |path: &Path| {
            let db = Connection::open(path)?;
            db.busy_timeout(std::time::Duration::from_secs(60))?;
            db.execute_batch(
                "CREATE TABLE IF NOT EXISTS vector (embedder TEXT, digest TEXT, numbers BLOB, UNIQUE (embedder, digest))",
            )?;
            Ok(Vectors {
                db,
                embedder: digest(&[command]),
            })
        })
    }

    pub fn digests(&self) -> Result<HashSet<String>> {
        let mut all = self
            .db
            .prepare("SELECT digest FROM vector WHERE embedder = ?")?;
        let rows = all.query_map([&self.embedder], |row| row.get(0))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn get(&self, digest: &str) -> Result<Option<Vector>> {
        let sql = "SELECT numbers FROM vector WHERE embedder = ? AND digest = ?";
        Ok(self
            .db
            .query_row(sql, (&self.embedder, digest), |row| row.get(0).map(Vector))
            .optional()?)
    }

    pub fn store(&self, vectors: impl Iterator<Item = (String, Vector)>) -> Result<()> {
        let transaction = self.db.unchecked_transaction()?;
        for (digest, Vector(numbers)) in vectors {
            self.db
                .prepare_cached("REPLACE INTO vector VALUES (?, ?, ?)")?
                .execute((&self.embedder, digest, numbers))?;
        }
        Ok(transaction.commit()?)
    }

    /// Drops the vectors of other texts and of other embedders.
    pub fn keep_only(&self, digests: &[&str]) -> Result<()> {
        let sql = "DELETE FROM vector WHERE embedder != ? OR digest NOT IN (SELECT value FROM json_each(?))";
        self.db
            .execute(sql, (&self.embedder, serde_json::to_string(digests)?))?;
        Ok(())
    }

    /// How near each stored vector is to `query`, by digest.
    pub fn cosines(&self, query: &Vector) -> Result<HashMap<String, f64>> {
        // The plus keeps SQLite off the index, since the table is quicker to read in its own order.
        let mut all = self
            .db
            .prepare("SELECT digest, numbers FROM vector WHERE +embedder = ?")?;
        let (mut rows, mut cosines) = (all.query([&self.embedder])?, HashMap::new());
        while let Some(row) = rows.next()? {
            let numbers = row.get_ref(1)?.as_blob()?;
            anyhow::ensure!(
                numbers.len() == query.length(),
                "it gave {} numbers, and {} before; run `git bd embed --rebuild`",
                query.length(),
                numbers.len()
            );
            cosines.insert(row.get(0)?, query.cosine(numbers));
        }
        Ok(cosines)
    }
}
