//! Reading and writing the rows of the derived tables.

use std::slice;

use anyhow::Result;
use rusqlite::{ToSql, params};

use super::Cache;
use super::derive::{EdgeRow, NODE_COLUMNS, Row, read_node};
use super::endings::Ending;
use super::facets::Membership;
use super::inserts::Values;
use crate::graph::Node;
use crate::model::{BeadFlags, Key};
use crate::store::Side;

impl Cache {
    pub(super) fn row(&self, key: Key) -> Result<Option<Row>> {
        let sql = format!(
            "SELECT id, deleted, status, flags, priority, created, offered, facets, former, lead_time, position, pruned, unchecked_lease, title_marks, active, ending, {NODE_COLUMNS} FROM bead WHERE key = ?"
        );
        self.one(&sql, [key], |row| {
            let list = |column| {
                serde_json::from_str(row.get_ref(column)?.as_str()?)
                    .or(Err(rusqlite::Error::InvalidQuery))
            };
            Ok(Row {
                key,
                id: row.get(0)?,
                deleted: row.get(1)?,
                status: row.get(2)?,
                flags: BeadFlags::from_bits_retain(row.get(3)?),
                priority: row.get(4)?,
                created: row.get(5)?,
                offered: row.get(6)?,
                facets: list(7)?,
                former: list(8)?,
                lead_time: row.get(9)?,
                position: row.get(10)?,
                pruned: row.get(11)?,
                unchecked_lease: row.get(12)?,
                title_marks: row.get(13)?,
                active: row.get(14)?,
                ending: Ending::from_code(row.get(15)?),
                node: read_node(row, 16)?,
            })
        })
    }

    /// Writes a row, in the place of the bead's old one if it has one.
    pub(super) fn write_row(&self, row: &Row) -> Result<()> {
        self.insert_all(
            "REPLACE INTO bead",
            24,
            slice::from_ref(row),
            Cache::bind_row,
        )
    }

    pub(super) fn insert_rows(&self, rows: &[Row]) -> Result<()> {
        self.insert_all("INSERT OR FAIL INTO bead", 24, rows, Cache::bind_row)
    }

    fn bind_row(row: &Row, values: &mut Values<'_, '_>) -> Result<()> {
        let Node { facts, standing } = row.node;
        values.add(params![
            row.key,
            row.id,
            facts.private || row.flags.contains(BeadFlags::PEER),
            row.deleted,
            facts.life as u8,
            facts.failed,
            facts.deferred_until,
            standing.blocked,
            standing.deferred_until,
            standing.skipped,
            row.status,
            row.flags.bits(),
            row.priority,
            row.created,
            row.offered,
            serde_json::to_string(&row.facets)?,
            serde_json::to_string(&row.former)?,
            row.lead_time,
            row.position,
            row.pruned,
            row.unchecked_lease,
            row.title_marks,
            row.active,
            row.ending as u8
        ])
    }

    pub(super) fn insert_memberships(&self, members: &[Membership<'_>]) -> Result<()> {
        self.insert_all("INSERT OR FAIL INTO facet", 9, members, |member, values| {
            with_primary_key(member, |columns| values.add(columns))?;
            values.add(params![member.wake])
        })
    }

    pub(super) fn remove_membership(&self, member: &Membership<'_>) -> Result<()> {
        let sql = "DELETE FROM facet WHERE (facet, status, flags, priority, age, position, id, key) = (?, ?, ?, ?, ?, ?, ?, ?)";
        with_primary_key(member, |columns| self.execute(sql, columns)).map(drop)
    }

    /// Each is a kind, a name and its bead.
    pub(super) fn insert_names(&self, names: &[(u8, &str, Key)]) -> Result<()> {
        self.insert_all(
            "INSERT OR FAIL INTO name",
            3,
            names,
            |(kind, name, key), values| values.add(params![kind, name, key]),
        )
    }

    /// Each comes after its source.
    pub(super) fn insert_edges(&self, edges: &[(Key, EdgeRow)]) -> Result<()> {
        self.insert_all(
            "INSERT OR FAIL INTO edge",
            4,
            edges,
            |(source, edge), values| {
                values.add(params![source, edge.target, edge.kind, edge.blocking])
            },
        )
    }

    /// Each is a folder, a name and a body.
    pub(super) fn insert_shared_files(&self, files: &[(&str, &str, &[u8])]) -> Result<()> {
        self.insert_all(
            "REPLACE INTO file",
            4,
            files,
            |(folder, name, body), values| {
                values.add(params![folder, name, Side::Shared as u8, body])
            },
        )
    }

    pub(super) fn insert_damage(&self, folder: &str, damage: &[(String, String)]) -> Result<()> {
        for (path, problem) in damage {
            self.execute(
                "REPLACE INTO damage VALUES (?, ?, ?)",
                (folder, path, problem),
            )?;
        }
        Ok(())
    }

    /// Counts members of one partition in, or with a `sign` of -1 out.
    pub(super) fn add_to_count(&self, members: &[Membership<'_>], sign: i64) -> Result<()> {
        let Some(Membership { facet, place, .. }) = members.first() else {
            return Ok(());
        };
        let leads = || members.iter().filter_map(|member| member.place.lead);
        let [size, timed, lead] = [
            members.len() as i64,
            leads().count() as i64,
            leads().fold(0, i64::saturating_add),
        ]
        .map(|sum| sum * sign);
        let sql = "INSERT INTO counts VALUES (?1, ?2, ?3, ?4, ?5, ?6) \
                   ON CONFLICT DO UPDATE SET size = size + ?4, timed = timed + ?5, lead = lead + ?6";
        self.execute(sql, (facet, &*place.status, place.flags, size, timed, lead))
            .map(drop)
    }
}

/// Gives `use_columns` those that identify a row of the `facet` table.
fn with_primary_key<T>(member: &Membership<'_>, use_columns: impl FnOnce(&[&dyn ToSql]) -> T) -> T {
    let place = member.place;
    use_columns(params![
        member.facet,
        place.status.as_str(),
        place.flags,
        place.priority,
        place.age,
        place.position,
        place.id.as_str(),
        place.key
    ])
}
