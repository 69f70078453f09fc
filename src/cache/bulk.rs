//! Filling the derived tables from nothing, with the graph in memory and each table written in
//! order.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;

use super::Cache;
use super::derive::{Derived, File, Membership, Row, blocking_kind};
use crate::external::threads;
use crate::graph::Loaded;
use crate::graph::readiness::{self, Change};
use crate::model::Key;
use crate::store::Side;

pub(super) struct Bulk<'a> {
    cache: &'a Cache,
    graph: Loaded,
    rows: Vec<Row>,
}

impl Bulk<'_> {
    pub fn start(cache: &Cache) -> Result<Bulk<'_>> {
        for table in ["damage", "bead", "name", "edge", "facet", "counts"] {
            cache.db.execute(&format!("DELETE FROM {table}"), [])?;
        }
        cache.db.execute_batch("PRAGMA cache_size = -16000")?;
        Ok(Bulk {
            cache,
            graph: Loaded::default(),
            rows: Vec::new(),
        })
    }

    pub fn add(&mut self, folder: &str, derived: Derived) -> Result<()> {
        self.cache.insert_damage(folder, &derived.damage)?;
        let Some((key, row)) = Key::parse(folder).zip(derived.row) else {
            return Ok(());
        };
        for edge in &derived.edges {
            self.cache.insert_edge(folder, edge)?;
            if let Some(blocking) = edge.blocking.and_then(blocking_kind) {
                self.graph.add_edge(key, edge.target, blocking);
            }
        }
        if let Some(facts) = row.facts() {
            self.graph.add_node(key, facts);
        }
        self.rows.push(row);
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        let Bulk {
            cache,
            graph,
            mut rows,
        } = self;
        let standings = readiness::recompute(
            &graph,
            &Change {
                beads: graph.live().collect(),
                ..Change::default()
            },
        )?;
        drop(graph);
        rows.sort_unstable_by_key(|row| row.key);
        for row in &mut rows {
            row.node.standing = standings.get(&row.key).copied().unwrap_or_default();
        }
        // A second thread sorts what this one will write next.
        let (names, facets) = std::thread::scope(|scope| {
            let sorting = scope.spawn(|| (sorted_names(&rows), sorted_facets(&rows)));
            for row in &rows {
                cache.insert_row(row)?;
            }
            sorting
                .join()
                .map_err(|_| anyhow::anyhow!("the index could not be sorted"))
        })?;
        for ((kind, name), key) in names {
            cache.insert_name(kind, name, key)?;
        }
        for members in facets.values() {
            for partition in
                members.chunk_by(|one, next| (one.status, one.flags) == (next.status, next.flags))
            {
                for member in partition {
                    cache.insert_membership(member)?;
                }
                cache.add_to_count(&partition[0], partition.len() as i64)?;
            }
        }
        Ok(())
    }
}

fn sorted_names(rows: &[Row]) -> Vec<((u8, &str), Key)> {
    let mut names: Vec<_> = rows
        .iter()
        .flat_map(|row| row.names().into_iter().map(|name| (name, row.key)))
        .collect();
    names.sort_unstable();
    names
}

/// Every facet has the same order, so the rows are sorted once and then split by facet.
fn sorted_facets(rows: &[Row]) -> BTreeMap<&str, Vec<Membership<'_>>> {
    let mut sorted: Vec<&Row> = rows.iter().collect();
    sorted.sort_unstable_by_key(|row| {
        (
            &row.status,
            row.flags,
            row.priority,
            Reverse(row.created),
            row.position,
            &row.id,
        )
    });
    let mut facets: BTreeMap<&str, Vec<Membership<'_>>> = BTreeMap::new();
    for member in sorted.into_iter().flat_map(Row::memberships) {
        facets.entry(member.facet).or_default().push(member);
    }
    facets
}

impl Cache {
    /// Derives every table again from the stored files.
    pub(super) fn derive_everything(&self) -> Result<()> {
        // The settings may have been removed with the rest of a store.
        self.categories.take();
        let categories = self.categories()?;
        let mut bulk = Bulk::start(self)?;
        let mut statement = self
            .db
            .prepare("SELECT folder, side, name, body FROM file ORDER BY folder")?;
        let read = |row: &rusqlite::Row<'_>| -> rusqlite::Result<(String, File)> {
            Ok((
                row.get(0)?,
                File {
                    side: Side::of(row.get(1)?),
                    name: row.get(2)?,
                    body: row.get(3)?,
                },
            ))
        };
        let mut rows = statement.query_map([], read)?.peekable();
        let folders = std::iter::from_fn(|| {
            Some(rows.next()?.map(|(folder, first)| {
                let mut files = vec![first];
                while let Some(Ok((_, file))) =
                    rows.next_if(|row| row.as_ref().is_ok_and(|(next, _)| *next == folder))
                {
                    files.push(file);
                }
                (folder, files)
            }))
        });
        let derive = |folder: rusqlite::Result<(String, Vec<File>)>| {
            folder.map(|(folder, files)| (Derived::of(&folder, &files, &categories), folder))
        };
        threads::map_in_order(
            folders,
            128,
            || derive,
            |derived| {
                let (derived, folder) = derived?;
                bulk.add(&folder, derived)
            },
        )?;
        bulk.finish()
    }
}
