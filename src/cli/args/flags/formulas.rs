//! The flags that find a formula and give its variables.

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::context::Context;
use crate::cli::environment::variable;
use crate::formula::Values;
use crate::input::formulas::FormulaFolders;
use crate::tracker::engine::watchers;

#[derive(clap::Args)]
pub struct SearchPath {
    /// Look for formulas here before .beads/formulas and ~/.beads/formulas
    #[arg(long, value_name = "DIR", global = true)]
    search_path: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub struct Variables {
    /// A value for one of the formula's variables
    #[arg(long, value_name = "NAME=VALUE")]
    var: Vec<String>,
}

impl SearchPath {
    pub fn folders(&self, context: &Context<'_>) -> FormulaFolders {
        let project = context
            .tracker()
            .map_or(PathBuf::from(".beads"), |tracker| {
                watchers::beads_folder(&tracker)
            });
        let outside = std::env::home_dir()
            .into_iter()
            .chain(variable("GT_ROOT").map(PathBuf::from))
            .map(|top| top.join(".beads"));
        let folders = variable("BEADS_DIR")
            .map(PathBuf::from)
            .into_iter()
            .chain([project])
            .chain(outside);
        let mut directories: Vec<PathBuf> = self
            .search_path
            .iter()
            .cloned()
            .chain(folders.map(|folder| folder.join("formulas")))
            .collect();
        directories.dedup();
        FormulaFolders {
            directories,
            notes: context.notes.clone(),
        }
    }
}

impl Variables {
    pub fn values(&self) -> Result<Values> {
        self.var.iter().map(|pair| super::key_value(pair)).collect()
    }
}
