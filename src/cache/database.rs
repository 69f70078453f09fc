//! Opening the file, and its transactions.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use rusqlite::config::DbConfig;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, Row, ToSql};

use super::draft::Draft;
use crate::external::files;
use crate::model::{Categories, Key, Time};
use crate::store::layout::FileId;
use crate::store::{Body, ObjectId, Side, Stores, Tips};

/// Raise this whenever the schema or anything derived changes. It is in the name of each file, so
/// that two versions of git-bd in one clone do not keep rebuilding each other's.
const VERSION: i64 = 7;
/// Each process that opens the cache first reads the whole log, so the log is kept short.
const LONGEST_LOG: u64 = 300_000;
const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Cache {
    pub(super) db: Connection,
    /// Where it is, if other processes can open it.
    pub(super) path: Option<PathBuf>,
    /// This comes after `db`, so that the file is closed before it is removed.
    pub(super) draft: Option<Draft>,
    /// Folders whose files changed since the derived tables last agreed with them.
    pub(super) dirty: RefCell<HashSet<String>>,
    /// Changed files that the database has not been given yet.
    pub(super) unwritten: RefCell<HashMap<(FileId, Side), Option<Body>>>,
    /// The custom statuses of the settings in the `file` table, once they have been read.
    pub(super) categories: RefCell<Option<Categories>>,
    /// Every folder must be derived again: the meaning of a custom status changed, or very many
    /// folders did.
    pub(super) all_dirty: Cell<bool>,
}

/// The cache contradicts itself.
#[derive(Debug)]
pub(super) struct Inconsistent;

impl std::fmt::Display for Inconsistent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the cache is damaged")
    }
}

impl std::error::Error for Inconsistent {}

/// Whether an error lies in the cache, so that a new cache may cure it.
pub fn is_fault(error: &anyhow::Error) -> bool {
    error
        .chain()
        .any(|cause| match cause.downcast_ref::<rusqlite::Error>() {
            Some(error) => error.sqlite_error_code() != Some(rusqlite::ErrorCode::DiskFull),
            None => cause.is::<Inconsistent>(),
        })
}

impl Cache {
    pub fn path(stores: &Stores) -> PathBuf {
        index_path(stores, "cache")
    }

    /// The cache at `path`, unless it is missing, unreadable or of another version.
    pub fn open(path: &Path) -> Option<Cache> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let identity = files::identity(path).ok()?;
        Cache::checked(
            Connection::open_with_flags(path, flags).ok()?,
            path,
            &identity,
        )
    }

    /// [`Cache::open`] for a reader, which then writes nothing: not even the index of SQLite's log,
    /// whose file every first opener would otherwise truncate and fill again.
    pub fn open_to_read(path: &Path) -> Option<Cache> {
        let escaped = path
            .to_str()?
            .replace('%', "%25")
            .replace('?', "%3f")
            .replace('#', "%23");
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
            | OpenFlags::SQLITE_OPEN_URI
            | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let identity = files::identity(path).ok()?;
        let db =
            Connection::open_with_flags(format!("file:{escaped}?readonly_shm=1"), flags).ok()?;
        db.execute_batch("BEGIN").ok()?;
        let cache = Cache::checked(db, path, &identity)?;
        // Fresh memory costs a page fault, which is dearer than reading a page from the file again.
        cache
            .db
            .execute_batch("PRAGMA cache_size = 40")
            .ok()
            .map(|()| cache)
    }

    /// `identity` is that of the file before it was opened.
    fn checked(db: Connection, path: &Path, identity: &str) -> Option<Cache> {
        db.busy_timeout(BUSY_TIMEOUT).ok()?;
        // Leaving the log in place saves two flushes a command, and lets a read-only directory be
        // read.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)
            .ok()?;
        let version: i64 = db
            .query_row("PRAGMA user_version", [], |row| row.get(0))
            .ok()?;
        // SQLite opens the log by name, at the first read. Had a rebuild replaced the file just
        // then, this would be the old database with the new one's log.
        let is_same_file = files::identity(path).ok()? == identity;
        (is_same_file && version == VERSION).then(|| Cache::around(db, Some(path)))
    }

    /// An empty cache that lasts as long as this process.
    pub fn in_memory() -> Result<Cache> {
        Cache::empty(Connection::open_in_memory()?)
    }

    pub(super) fn empty(db: Connection) -> Result<Cache> {
        db.execute_batch(include_str!("schema.sql"))?;
        db.pragma_update(None, "user_version", VERSION)?;
        Ok(Cache::around(db, None))
    }

    pub(super) fn around(db: Connection, path: Option<&Path>) -> Cache {
        db.set_prepared_statement_cache_capacity(64);
        // Otherwise SQLite plans some statements again whenever they are given new values.
        let _ = db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true);
        Cache {
            db,
            path: path.map(Path::to_owned),
            draft: None,
            dirty: RefCell::default(),
            unwritten: RefCell::default(),
            categories: RefCell::default(),
            all_dirty: Cell::default(),
        }
    }

    /// Starts a snapshot if none is open, which never waits for a writer, and returns the commits
    /// that it shows.
    pub fn begin_read(&self) -> Result<Tips> {
        if self.db.is_autocommit() {
            self.db.execute_batch("BEGIN")?;
        }
        self.tips()
    }

    /// Starts a change. The caller holds the write lock.
    pub fn begin_write(&self) -> Result<Tips> {
        self.roll_back();
        // NORMAL can lose the last changes to a power cut but never tears them, and the refs bring
        // them back.
        let safety = if self.path.is_some() {
            "PRAGMA synchronous = NORMAL;"
        } else {
            ""
        };
        self.db
            .execute_batch(&format!("{safety} BEGIN IMMEDIATE"))?;
        self.tips()
    }

    /// Ends a change, after which the cache stands for `tips`.
    pub fn commit(&self, tips: Tips) -> Result<()> {
        self.reindex()?;
        let hex = |tip: Option<ObjectId>| tip.map(|tip| tip.to_string());
        self.execute(
            "UPDATE source SET shared = ?, private = ?",
            (hex(tips.shared), hex(tips.private)),
        )?;
        self.db.execute_batch("COMMIT")?;
        let log = self
            .path
            .as_deref()
            .and_then(|path| fs::metadata(beside(path, "-wal")).ok());
        if log.is_some_and(|log| log.len() > LONGEST_LOG) {
            // A reader in the way only puts this off until the next write.
            self.db.busy_timeout(Duration::ZERO)?;
            let _ = self.db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
            self.db.busy_timeout(BUSY_TIMEOUT)?;
        }
        Ok(())
    }

    /// Ends a snapshot or abandons a change.
    pub fn roll_back(&self) {
        self.dirty.take();
        self.unwritten.take();
        self.categories.take();
        self.all_dirty.take();
        if !self.db.is_autocommit() {
            let _ = self.db.execute_batch("ROLLBACK");
        }
    }

    pub(super) fn tips(&self) -> Result<Tips> {
        let read = |row: &Row<'_>| Ok([row.get::<_, Option<String>>(0)?, row.get(1)?]);
        let hex = self
            .one("SELECT shared, private FROM source", [], read)?
            .ok_or(Inconsistent)?;
        let [shared, private] =
            hex.map(|hex| hex.map(|hex| ObjectId::from_hex(hex.as_bytes()).or(Err(Inconsistent))));
        Ok(Tips {
            shared: shared.transpose()?,
            private: private.transpose()?,
        })
    }

    pub(super) fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.db.prepare_cached(sql)?.execute(params)?)
    }

    pub(super) fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self
            .db
            .prepare_cached(sql)?
            .query_row(params, read)
            .optional()?)
    }

    pub(super) fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self
            .db
            .prepare_cached(sql)?
            .query_map(params, read)?
            .collect::<Result<_, _>>()?)
    }

    pub(super) fn count(&self, sql: &str, params: impl Params) -> Result<usize> {
        let count = self
            .one(sql, params, |row| row.get::<_, Option<i64>>(0))?
            .flatten();
        Ok(count
            .and_then(|count| count.try_into().ok())
            .unwrap_or_default())
    }
}

/// Opens a lesser index beside the cache. One that is damaged is made again, in memory if it cannot
/// be on disk.
pub(super) fn open_beside<T>(
    stores: &Stores,
    name: &str,
    open: impl Fn(&Path) -> Result<T>,
) -> Result<T> {
    let path = index_path(stores, name);
    let on_disk = || {
        stores
            .project
            .permissions
            .open(fs::File::options().read(true), &path)?;
        open(&path)
    };
    on_disk()
        .or_else(|_| {
            fs::remove_file(&path)?;
            on_disk()
        })
        .or_else(|_| open(Path::new(":memory:")))
}

fn index_path(stores: &Stores, name: &str) -> PathBuf {
    stores
        .cache_folder()
        .join(format!("{name}-{VERSION}.sqlite"))
}

pub(super) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

impl ToSql for Key {
    fn to_sql(&self, slot: Assign<'_>) -> rusqlite::Result<()> {
        self.as_str().to_sql(slot)
    }
}

impl FromSql for Key {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Key> {
        Key::parse(value.as_str()?).ok_or(FromSqlError::InvalidType)
    }
}

impl ToSql for Time {
    fn to_sql(&self, slot: Assign<'_>) -> rusqlite::Result<()> {
        self.0.to_sql(slot)
    }
}

impl FromSql for Time {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Time> {
        value.as_i64().map(Time)
    }
}
