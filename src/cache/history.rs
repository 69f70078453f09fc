//! Which commits changed which beads. It is a file of its own, brought up to date when asked, so
//! that each commit's tree is read once.

use std::path::Path;

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension};

use crate::model::Key;
use crate::store::{ObjectId, Repo, Side, Stores};

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS source (tip TEXT);
    CREATE TABLE IF NOT EXISTS known (number INTEGER PRIMARY KEY, hash TEXT UNIQUE, time INT);
    CREATE TABLE IF NOT EXISTS touch (key TEXT, number INT, PRIMARY KEY (key, number)) WITHOUT ROWID;
";

/// The commits of a store that changed a bead, newest first.
pub fn commits_touching(
    stores: &Stores,
    side: Side,
    tip: ObjectId,
    key: Key,
    progress: super::catch_up::Progress<'_>,
) -> Result<Vec<ObjectId>> {
    let name = if side == Side::Shared {
        "history"
    } else {
        "private-history"
    };
    super::database::open_beside(stores, name, |path: &Path| {
        let db = Connection::open(path)?;
        db.busy_timeout(std::time::Duration::from_secs(60))?;
        if !source(&db).is_ok_and(|had| had == Some(tip)) {
            catch_up(&db, stores.make(side)?.repo, tip, progress)?;
        }
        let mut statement = db.prepare(
            "SELECT hash FROM touch JOIN known USING (number) WHERE key = ? ORDER BY time DESC, number DESC",
        )?;
        let hashes = statement.query_map([key], |row| row.get::<_, String>(0))?;
        hashes
            .map(|hash| Ok(ObjectId::from_hex(hash?.as_bytes())?))
            .collect()
    })
}

fn source(db: &Connection) -> Result<Option<ObjectId>> {
    let tip: Option<String> = db
        .query_row("SELECT tip FROM source", [], |row| row.get(0))
        .optional()?;
    Ok(tip
        .map(|tip| ObjectId::from_hex(tip.as_bytes()))
        .transpose()?)
}

fn catch_up(
    db: &Connection,
    repo: &Repo,
    tip: ObjectId,
    progress: super::catch_up::Progress<'_>,
) -> Result<()> {
    db.execute_batch(&format!("BEGIN IMMEDIATE; {SCHEMA}"))?;
    // The old tip may have been collected after a squash. Starting again is always right.
    if !source(db)?.is_some_and(|had| repo.is_ancestor(had, tip).is_ok_and(|follows| follows)) {
        db.execute_batch("DELETE FROM known; DELETE FROM touch")?;
    }
    let is_known = |id: ObjectId| {
        db.prepare_cached("SELECT 1 FROM known WHERE hash = ?")
            .and_then(|mut query| query.exists([id.to_string()]))
            == Ok(true)
    };
    let (commits, objects) = (
        repo.walk(Some(tip), &is_known)
            .collect::<Result<Vec<_>>>()?,
        repo.objects(),
    );
    for (done, (id, commit)) in commits.iter().rev().enumerate() {
        progress("Indexing history", done + 1, commits.len());
        let number = db
            .prepare_cached("INSERT INTO known (hash, time) VALUES (?, ?)")?
            .insert((id.to_string(), commit.recorded))?;
        for key in objects.beads_touched(commit)? {
            db.prepare_cached("REPLACE INTO touch VALUES (?, ?)")?
                .execute((key, number))?;
        }
    }
    db.execute("DELETE FROM source", [])?;
    db.execute("INSERT INTO source VALUES (?)", [tip.to_string()])?;
    Ok(db.execute_batch("COMMIT")?)
}
