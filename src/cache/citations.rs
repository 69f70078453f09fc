//! Which of the project's commits mention which ids. Like the full-text index, it is a file of its
//! own that is brought up to date when asked.

use std::path::Path;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension};

use crate::model::{Time, excerpt, ids};
use crate::store::{ObjectId, Stores};

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS source (tips TEXT);
    CREATE TABLE IF NOT EXISTS citation (word TEXT, hash TEXT, time INT, subject TEXT, PRIMARY KEY (word, hash)) WITHOUT ROWID;
";

#[derive(Clone, serde::Serialize)]
pub struct Citation {
    pub commit: String,
    pub date: Time,
    pub subject: String,
}

pub struct Citations {
    db: Connection,
}

impl Citations {
    /// The index of every branch as it stands; none if there is no branch.
    pub fn current(stores: &Stores) -> Result<Option<Citations>> {
        let tips = stores.project.all_tips()?;
        if tips.is_empty() {
            return Ok(None);
        }
        super::database::open_beside(stores, "commits", |path: &Path| {
            let index = Citations {
                db: Connection::open(path)?,
            };
            index.catch_up(stores, &tips).map(|()| Some(index))
        })
    }

    fn source(&self) -> rusqlite::Result<Option<String>> {
        self.db
            .query_row("SELECT tips FROM source", [], |row| row.get(0))
            .optional()
    }

    fn catch_up(&self, stores: &Stores, tips: &[ObjectId]) -> Result<()> {
        let wanted: String = tips.iter().map(|tip| format!("{tip} ")).collect();
        // One lock serves this and the questions that follow.
        self.db.execute_batch("BEGIN")?;
        if self.source().is_ok_and(|had| had.as_ref() == Some(&wanted)) {
            return Ok(());
        }
        self.db.execute_batch("ROLLBACK")?;
        self.db.execute_batch(&format!(
            "PRAGMA synchronous = OFF; BEGIN IMMEDIATE; {SCHEMA}"
        ))?;
        let (repo, had) = (&stores.project, self.source()?.unwrap_or_default());
        let had: Vec<ObjectId> = had
            .split_whitespace()
            .filter_map(|hex| ObjectId::from_hex(hex.as_bytes()).ok())
            .collect();
        // A host that accepts only branches has the tracker on one, and each of its commits names a
        // bead.
        let objects = repo.objects();
        let code = |tips: &[ObjectId]| {
            tips.iter()
                .copied()
                .filter(|tip| !objects.looks_like_tracker(*tip))
                .collect::<Vec<_>>()
        };
        let (had, tips) = (code(&had), code(tips));
        for gone in repo.commits_after(&had, &tips)? {
            for word in ids::mentioned(&gone.message) {
                self.db
                    .prepare_cached("DELETE FROM citation WHERE word = ? AND hash = ?")?
                    .execute((word, gone.id.to_string()))?;
            }
        }
        for commit in repo.commits_after(&tips, &had)? {
            let subject = excerpt(commit.message.lines().next().unwrap_or_default(), 200);
            for word in ids::mentioned(&commit.message) {
                let row = (word, commit.id.to_string(), commit.time, &subject);
                self.db
                    .prepare_cached("REPLACE INTO citation VALUES (?, ?, ?, ?)")?
                    .execute(row)?;
            }
        }
        self.db.execute("DELETE FROM source", [])?;
        self.db.execute("INSERT INTO source VALUES (?)", [wanted])?;
        Ok(self.db.execute_batch("COMMIT")?)
    }

    pub fn of(&self, id: &str) -> Result<Vec<Citation>> {
        let mut statement = self
            .db
            .prepare_cached("SELECT hash, time, subject FROM citation WHERE word = ?")?;
        let rows = statement.query_map([id], |row| {
            Ok(Citation {
                commit: row.get(0)?,
                date: row.get(1)?,
                subject: row.get(2)?,
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}
