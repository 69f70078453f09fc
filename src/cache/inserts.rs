//! Inserting many rows. One statement for several of them keeps its place in the table, and so is
//! about twice as quick.

use anyhow::Result;
use rusqlite::{Statement, ToSql};

use super::Cache;

/// How many rows a statement takes.
const AT_ONCE: usize = 32;

/// The parameters of a statement, which rows fill in turn.
pub(super) struct Values<'a, 'db> {
    statement: &'a mut Statement<'db>,
    bound: usize,
}

impl Values<'_, '_> {
    pub fn add(&mut self, row: &[&dyn ToSql]) -> Result<()> {
        for value in row {
            self.bound += 1;
            self.statement.raw_bind_parameter(self.bound, value)?;
        }
        Ok(())
    }
}

impl Cache {
    /// `command` is the SQL before `VALUES`. A plain `INSERT` of several rows would keep a journal
    /// by which to undo itself, which `INSERT OR FAIL` does not.
    pub(super) fn insert_all<T>(
        &self,
        command: &str,
        columns: usize,
        rows: &[T],
        bind: impl Fn(&T, &mut Values<'_, '_>) -> Result<()>,
    ) -> Result<()> {
        let (most, rest) = rows.split_at(rows.len() - rows.len() % AT_ONCE);
        for (rows, at_once) in [(most, AT_ONCE), (rest, 1)] {
            if rows.is_empty() {
                continue;
            }
            let mut statement = self.db.prepare_cached(&sql(command, columns, at_once))?;
            for rows in rows.chunks(at_once) {
                let mut values = Values {
                    statement: &mut statement,
                    bound: 0,
                };
                for row in rows {
                    bind(row, &mut values)?;
                }
                statement.raw_execute()?;
            }
        }
        Ok(())
    }
}

fn sql(command: &str, columns: usize, rows: usize) -> String {
    let row = ["(?", &",?".repeat(columns - 1), ")"].concat();
    [command, " VALUES ", &vec![row; rows].join(",")].concat()
}
