//! Filling the derived tables from nothing, with the graph in memory and each table written in
//! order. Little is kept of a finished bead, since there may be millions.

use std::collections::BTreeMap;

use anyhow::Result;
use compact_str::CompactString;

use super::Cache;
use super::database::Inconsistent;
use super::derive::{Derived, EdgeRow, File, Row, blocking_kind};
use super::facets::{Membership, Place};
use crate::external::threads;
use crate::graph::Loaded;
use crate::graph::readiness::{self, Change};
use crate::model::{BlockingKind, Key, Time};
use crate::store::Side;

/// How many rows are gathered before they are written.
const BATCH: usize = 256;

pub(super) struct Bulk<'a> {
    cache: &'a Cache,
    /// The statement that makes the index of edges again.
    edge_index: String,
    /// What has been added since the tables were last written to.
    rows: Vec<Row>,
    edges: Vec<(Key, EdgeRow)>,
    graph: Loaded,
    /// Their standing is known only when the graph is whole.
    live: Vec<Row>,
    names: Names,
    lists: Lists,
}

impl Bulk<'_> {
    pub fn start(cache: &Cache) -> Result<Bulk<'_>> {
        for table in ["damage", "bead", "name", "edge", "facet", "counts"] {
            cache.db.execute(&format!("DELETE FROM {table}"), [])?;
        }
        // Sorting the edges once is quicker than putting each in its place.
        let sql = "SELECT sql FROM sqlite_schema WHERE name = 'edge_target'";
        let edge_index = cache.one(sql, [], |row| row.get(0))?.ok_or(Inconsistent)?;
        cache
            .db
            .execute_batch("PRAGMA cache_size = -16000; DROP INDEX edge_target")?;
        Ok(Bulk {
            cache,
            edge_index,
            rows: Vec::new(),
            edges: Vec::new(),
            graph: Loaded::default(),
            live: Vec::new(),
            names: Names::default(),
            lists: Lists::default(),
        })
    }

    /// The folders should come in order.
    pub fn add(&mut self, folder: &str, derived: Derived) -> Result<()> {
        self.cache.insert_damage(folder, &derived.damage)?;
        let Some((key, row)) = Key::parse(folder).zip(derived.row) else {
            return Ok(());
        };
        let is_live = row.facts().is_some() && row.node.is_live();
        for edge in derived.edges {
            // Nothing holds a bead that is not live, but it still counts as a child.
            if let Some(blocking) = edge.blocking.and_then(blocking_kind)
                && (is_live || blocking == BlockingKind::Parent)
            {
                self.graph.add_edge(key, edge.target, blocking);
            }
            self.edges.push((key, edge));
        }
        if let Some(facts) = row.facts() {
            self.graph.add_node(key, facts);
        }
        self.rows.push(row);
        if self.rows.len() == BATCH {
            self.write_rows()?;
        }
        Ok(())
    }

    fn write_rows(&mut self) -> Result<()> {
        self.cache.insert_edges(&self.edges)?;
        self.edges.clear();
        self.cache.insert_rows(&self.rows)?;
        for row in self.rows.drain(..) {
            self.names.add(&row);
            match row.facts().is_some() && row.node.is_live() {
                true => self.live.push(row),
                false => self.lists.add(&row),
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.write_rows()?;
        let Bulk {
            cache,
            edge_index,
            graph,
            live,
            names,
            mut lists,
            ..
        } = self;
        // A second thread works out what this one will write next.
        let (changed, epics) = threads::beside(
            || stand(graph, live, &mut lists),
            || {
                cache.db.execute_batch(&edge_index)?;
                names.write(cache)
            },
        )?;
        for row in changed {
            cache.write_row(&row)?;
        }
        lists.write(cache)?;
        for epic in epics {
            cache.update_ending(epic)?;
        }
        Ok(())
    }
}

/// Gives the live beads their standing, and completes the lists with them. Returns the rows that
/// this changed, and the epics.
fn stand(graph: Loaded, mut live: Vec<Row>, lists: &mut Lists) -> Result<(Vec<Row>, Vec<Key>)> {
    let change = Change {
        beads: live.iter().map(|row| row.key).collect(),
        ..Change::default()
    };
    let standings = readiness::recompute(&graph, &change)?;
    drop(graph);
    for row in &mut live {
        row.node.standing = standings.get(&row.key).copied().unwrap_or_default();
        lists.add(row);
    }
    lists.sort();
    let epics = live.iter().filter(|row| row.is_live_epic());
    let epics = epics.map(|row| row.key).collect();
    live.retain(|row| row.node.standing != Default::default());
    Ok((live, epics))
}

/// The rows of the `name` table.
#[derive(Default)]
struct Names(Vec<(u8, CompactString, Key)>);

impl Names {
    fn add(&mut self, row: &Row) {
        for (kind, name) in row.names() {
            self.0.push((kind, name.into(), row.key));
        }
    }

    fn write(mut self, cache: &Cache) -> Result<()> {
        self.0.sort_unstable();
        for rows in self.0.chunks(BATCH) {
            let rows = rows.iter().map(|(kind, name, key)| (*kind, &**name, *key));
            cache.insert_names(&Vec::from_iter(rows))?;
        }
        Ok(())
    }
}

/// The rows of the `facet` table. A member is its number among the places, and when it wakes.
#[derive(Default)]
struct Lists {
    /// Each comes with the number that it had when it was added.
    places: Vec<(Place, usize)>,
    members: BTreeMap<String, Vec<(usize, Time)>>,
}

impl Lists {
    fn add(&mut self, row: &Row) {
        for (facet, wake) in row.facets_and_wakes() {
            let member = (self.places.len(), wake);
            match self.members.get_mut(facet) {
                Some(members) => members.push(member),
                None => drop(self.members.insert(facet.to_owned(), vec![member])),
            }
        }
        self.places.push((row.place(), self.places.len()));
    }

    /// Every facet has the same order, so the places are compared only once.
    fn sort(&mut self) {
        self.places.sort_unstable();
        let mut ranks = vec![0; self.places.len()];
        for (rank, (_, number)) in self.places.iter().enumerate() {
            ranks[*number] = rank;
        }
        for members in self.members.values_mut() {
            for (number, _) in members.iter_mut() {
                *number = ranks[*number];
            }
            members.sort_unstable();
        }
    }

    fn write(self, cache: &Cache) -> Result<()> {
        for (facet, members) in &self.members {
            let member = |(number, wake): &(usize, Time)| Membership {
                facet,
                place: &self.places[*number].0,
                wake: *wake,
            };
            let members: Vec<_> = members.iter().map(member).collect();
            for partition in members.chunk_by(|one, next| {
                one.place.status == next.place.status && one.place.flags == next.place.flags
            }) {
                cache.insert_memberships(partition)?;
                cache.add_to_count(partition, 1)?;
            }
        }
        Ok(())
    }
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
            // The files come back, to be freed by the thread that read them.
            folder.map(|(folder, files)| (Derived::of(&folder, &files, &categories), folder, files))
        };
        threads::map_in_order(
            folders,
            128,
            || derive,
            |derived| {
                let (derived, folder, _) = derived?;
                bulk.add(&folder, derived)
            },
        )?;
        bulk.finish()
    }
}
