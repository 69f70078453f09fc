//! Reading single beads, their files, their names and their edges.

use anyhow::Result;

use super::Cache;
use super::database::Inconsistent;
use super::derive::{NODE_COLUMNS, blocking_kind, read_node};
use crate::graph::{Graph, Node};
use crate::model::Time;
use crate::model::{Bead, BeadFlags, BlockingKind, Categories, Key, Record, Settings};
use crate::store::Side;
use crate::store::layout::{self, FileId};

/// Which of a bead's names to look at.
#[derive(Clone, Copy)]
pub enum Named {
    Id = 0,
    WithoutPrefix = 1,
    Formerly = 2,
    /// The present or former id of a peer's bead, which has no other name.
    Peer = 3,
    /// The [marks](crate::model::words::title_marks) of an unfinished bead's title.
    Title = 4,
    /// The id of a private bead that must give it up to another.
    Namesake = 5,
}

/// Sorts after any text that a name can continue with.
const LAST: char = char::MAX;

pub struct Span {
    pub key: Key,
    pub created: Time,
    pub closed: Option<Time>,
}

/// What a row of a list says of a bead beyond its own record and edges.
#[derive(Default)]
pub struct Tally {
    pub is_blocked: bool,
    /// How many beads have a `blocks` edge to it.
    pub blocks: usize,
    pub comments: usize,
}

impl Cache {
    pub fn file(&self, side: Side, file: &FileId) -> Result<Option<Vec<u8>>> {
        if let Some(body) = self.unwritten.borrow().get(&(file.clone(), side)) {
            return Ok(body.as_deref().map(<[u8]>::to_vec));
        }
        self.written_file(side, file)
    }

    /// The record in a file, unless it is missing or damaged.
    pub fn record(&self, side: Side, file: &FileId) -> Result<Option<Record>> {
        Ok(self
            .file(side, file)?
            .and_then(|bytes| file.parse(&bytes).ok()))
    }

    /// What the custom statuses mean, as the derived tables have it.
    pub fn categories(&self) -> Result<Categories> {
        if let Some(categories) = &*self.categories.borrow() {
            return Ok(categories.clone());
        }
        let settings = Settings::parse(
            self.written_file(Side::Shared, &FileId::settings())?
                .as_deref(),
        );
        Ok(self
            .categories
            .borrow_mut()
            .insert(settings.categories())
            .clone())
    }

    fn written_file(&self, side: Side, file: &FileId) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT body FROM file WHERE folder = ? AND name = ? AND side = ?";
        self.one(sql, (&file.folder, &file.name, side as u8), |row| {
            row.get(0)
        })
    }

    /// The name and body of each file in a folder whose name begins with `prefix`.
    pub fn files(&self, side: Side, folder: &str, prefix: &str) -> Result<Vec<(String, Vec<u8>)>> {
        self.write_files()?;
        let sql =
            "SELECT name, body FROM file WHERE folder = ? AND name >= ? AND name < ? AND side = ?";
        self.all(
            sql,
            (folder, prefix, format!("{prefix}{LAST}"), side as u8),
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
    }

    pub fn tally(&self, key: Key) -> Result<Tally> {
        // A record has one field a line, so no text looks like the mark of a removed one.
        let sql = "SELECT blocked AND (pruned OR NOT deleted), \
                   (SELECT count(*) FROM edge WHERE target = ?1 AND blocking = ?2), \
                   (SELECT count(*) FROM file WHERE folder = ?1 AND name >= ?3 AND name < ?4 AND side = private AND NOT instr(body, ?5)) \
                   FROM bead WHERE key = ?1";
        let params = (
            key,
            BlockingKind::Blocks as u8,
            layout::COMMENT,
            format!("{}{LAST}", layout::COMMENT),
            b"\n  \"tombstone\": true",
        );
        let tally = self.one(sql, params, |row| {
            Ok(Tally {
                is_blocked: row.get(0)?,
                blocks: row.get::<_, u32>(1)? as usize,
                comments: row.get::<_, u32>(2)? as usize,
            })
        })?;
        Ok(tally.unwrap_or_default())
    }

    pub fn folder_size(&self, side: Side, folder: &str) -> Result<usize> {
        self.count(
            "SELECT sum(length(body)) FROM file WHERE folder = ? AND side = ?",
            (folder, side as u8),
        )
    }

    /// The beads whose stored record contains this text. It reads every one.
    pub fn containing(&self, text: &str) -> Result<Vec<Key>> {
        let sql = "SELECT key FROM file JOIN bead ON key = folder AND side = private WHERE name = ? AND NOT deleted AND NOT flags & ? AND instr(body, ?) > 0";
        self.all(
            sql,
            (layout::BEAD, BeadFlags::PEER.bits(), text.as_bytes()),
            |row| row.get(0),
        )
    }

    /// The mean time from making to closing, in milliseconds, of all finished beads or of those in
    /// a facet.
    pub fn mean_lead_time(&self, facet: Option<&super::Facet>) -> Result<f64> {
        let sql = "SELECT 1000 * total(lead) / total(timed) FROM counts WHERE facet = ? AND NOT flags & ?";
        let params = (
            facet.unwrap_or(&super::Facet::All).name(),
            BeadFlags::PEER.bits(),
        );
        let mean = self.one(sql, params, |row| row.get::<_, Option<f64>>(0))?;
        Ok(mean.flatten().unwrap_or_default())
    }

    /// The beads in progress that changed last: `count` of them, and any that tie with those.
    pub fn latest_in_progress(&self, count: usize) -> Result<Vec<Key>> {
        let sql = "SELECT key FROM bead WHERE active >= \
                   (SELECT min(active) FROM (SELECT active FROM bead WHERE active IS NOT NULL ORDER BY active DESC LIMIT ?))";
        self.all(sql, [i64::try_from(count).unwrap_or(-1)], |row| row.get(0))
    }

    /// When each bead without these flags was made, and when it was finished if it is.
    pub fn spans(&self, hidden: BeadFlags) -> Result<Vec<Span>> {
        let sql = "SELECT key, created, created + lead_time FROM bead WHERE NOT deleted AND NOT flags & ?";
        self.all(sql, [hidden.bits()], |row| {
            Ok(Span {
                key: row.get(0)?,
                created: row.get(1)?,
                closed: row.get(2)?,
            })
        })
    }

    /// The live beads that have a scheduling edge, which are all that can be on a loop.
    pub fn live_with_blocking_edges(&self) -> Result<Vec<Key>> {
        let sql = "SELECT DISTINCT key FROM edge JOIN bead ON key = source WHERE blocking IS NOT NULL AND life = 0 AND NOT flags & ?";
        self.all(sql, [BeadFlags::PEER.bits()], |row| row.get(0))
    }

    /// The beads of the private store.
    pub fn private_keys(&self) -> Result<Vec<Key>> {
        self.all("SELECT key FROM bead WHERE private", [], |row| row.get(0))
    }

    /// The beads that the private store has a record of, even where the shared copy is the one that
    /// counts.
    pub fn private_folders(&self) -> Result<Vec<Key>> {
        self.all(
            "SELECT folder FROM file WHERE side = 1 AND name = ?",
            [layout::BEAD],
            |row| row.get(0),
        )
    }

    /// A bead, deleted or not.
    pub fn bead(&self, key: Key) -> Result<Option<Bead>> {
        let sql = "SELECT private, body FROM bead JOIN file ON folder = key AND name = ?2 AND side = private WHERE key = ?1";
        let found = self.one(sql, (key, layout::BEAD), |row| {
            Ok(Bead::parse(key, row.get(0)?, row.get_ref(1)?.as_blob()?))
        })?;
        found
            .transpose()
            .or(Err(Inconsistent))?
            .map(|bead| self.complete(bead))
            .transpose()
    }

    /// Gives a bead that was just parsed what the rest of the tracker says of it.
    pub fn complete(&self, bead: Bead) -> Result<Bead> {
        let bead = bead.with_categories(&self.categories()?);
        if bead.claim().is_none_or(|claim| claim.lease_ms.is_none()) {
            return Ok(bead);
        }
        let stored = self.file(
            Side::Private,
            &FileId::new(bead.key.as_str(), layout::FIRST_SIGHT),
        )?;
        Ok(bead.with_first_sight(stored.as_deref()))
    }

    /// The beads whose leases say that they began after `time`, and are still taken at their word.
    pub fn leased_after(&self, time: Time) -> Result<Vec<Key>> {
        let sql =
            "SELECT key FROM bead WHERE unchecked_lease > ? AND NOT deleted AND NOT flags & ?";
        self.all(sql, (time, BeadFlags::PEER.bits()), |row| row.get(0))
    }

    /// The shared beads that are pruned, stubs among them.
    pub fn pruned_keys(&self) -> Result<Vec<Key>> {
        self.all(
            "SELECT key FROM bead WHERE pruned AND NOT private",
            [],
            |row| row.get(0),
        )
    }

    /// A bead that the index itself has named.
    pub fn known(&self, key: Key) -> Result<Bead> {
        Ok(self.bead(key)?.ok_or(Inconsistent)?)
    }

    /// A bead's id, and whether it is deleted.
    pub fn id_of(&self, key: Key) -> Result<Option<(String, bool)>> {
        self.one("SELECT id, deleted FROM bead WHERE key = ?", [key], |row| {
            Ok((row.get(0)?, row.get(1)?))
        })
    }

    pub fn named(&self, how: Named, name: &str) -> Result<Vec<Key>> {
        self.all(
            "SELECT key FROM name WHERE kind = ? AND name = ?",
            (how as u8, name),
            |row| row.get(0),
        )
    }

    /// Whether some bead but `key` has this id now.
    pub fn is_id_of_another(&self, id: &str, key: Key) -> Result<bool> {
        Ok(self
            .named(Named::Id, id)?
            .iter()
            .any(|holder| *holder != key))
    }

    /// Up to `limit` names that begin with `start`, in order.
    pub fn names_from(&self, how: Named, start: &str, limit: usize) -> Result<Vec<(String, Key)>> {
        let sql = "SELECT name, key FROM name WHERE kind = ? AND name >= ? AND name < ? LIMIT ?";
        let limit = i64::try_from(limit).unwrap_or(-1);
        self.all(
            sql,
            (how as u8, start, format!("{start}{LAST}"), limit),
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
    }

    /// The source and type of each edge that points at a bead, from beads that are not deleted.
    pub fn edges_to(&self, key: Key) -> Result<Vec<(Key, String)>> {
        self.all(
            "SELECT source, type FROM edge WHERE target = ? AND type != ''",
            [key],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
    }

    /// The target and type of each edge of a bead that is not deleted.
    pub fn edges_from(&self, key: Key) -> Result<Vec<(Key, String)>> {
        self.all(
            "SELECT target, type FROM edge WHERE source = ? AND type != ''",
            [key],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
    }

    /// Each label in use, with the number of beads that have it.
    pub fn labels(&self) -> Result<Vec<(String, usize)>> {
        let sql = "SELECT substr(facet, 3), sum(size) FROM counts WHERE facet > 'l:' AND facet < 'l;' AND size > 0 AND NOT flags & ? GROUP BY facet";
        self.all(sql, [BeadFlags::PEER.bits()], |row| {
            Ok((row.get(0)?, row.get::<_, u32>(1)? as usize))
        })
    }

    /// How many beads there are, deleted ones aside.
    pub fn bead_count(&self) -> Result<usize> {
        self.count(
            "SELECT sum(size) FROM counts WHERE facet = '*' AND NOT flags & ?",
            [BeadFlags::PEER.bits()],
        )
    }

    /// The path of each record that cannot be read, and why.
    pub fn damage(&self) -> Result<Vec<(String, String)>> {
        self.all("SELECT path, problem FROM damage", [], |row| {
            Ok((row.get(0)?, row.get(1)?))
        })
    }

    fn edges(&self, sql: &str, key: Key) -> Result<Vec<(Key, BlockingKind)>> {
        self.all(sql, [key], |row| {
            Ok((
                row.get(0)?,
                blocking_kind(row.get(1)?).ok_or(rusqlite::Error::InvalidQuery)?,
            ))
        })
    }
}

impl Graph for Cache {
    fn node(&self, key: Key) -> Result<Option<Node>> {
        self.one(
            &format!("SELECT {NODE_COLUMNS} FROM bead WHERE key = ? AND (pruned OR NOT deleted)"),
            [key],
            |row| read_node(row, 0),
        )
    }

    fn blocking_from(&self, key: Key) -> Result<Vec<(Key, BlockingKind)>> {
        self.edges(
            "SELECT target, blocking FROM edge WHERE source = ? AND blocking IS NOT NULL",
            key,
        )
    }

    fn blocking_to(&self, key: Key) -> Result<Vec<(Key, BlockingKind)>> {
        self.edges(
            "SELECT source, blocking FROM edge WHERE target = ? AND blocking IS NOT NULL",
            key,
        )
    }

    /// This skips the edges of the children, of which there may be very many.
    fn waiters(&self, key: Key) -> Result<Vec<Key>> {
        let kinds = (
            key,
            BlockingKind::AllChildren as u8,
            BlockingKind::AnyChildren as u8,
        );
        self.all(
            "SELECT source FROM edge WHERE target = ? AND blocking IN (?, ?)",
            kinds,
            |row| row.get(0),
        )
    }
}
