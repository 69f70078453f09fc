//! Formula files: where they are looked for, reading them and writing them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::formula::{self, Formula, Library, Syntax, Values};
use crate::jsonl::text;
use crate::model::{BeadFlags, Code, excerpt};
use crate::tracker::engine::{Notes, View};
use crate::tracker::workflow::distilling;
use crate::tracker::workflow::pouring::Operand;

const ENDINGS: [(&str, Syntax); 2] = [
    (".formula.toml", Syntax::Toml),
    (".formula.json", Syntax::Json),
];

#[derive(Clone)]
pub struct FormulaFolders {
    /// The first that has a formula wins.
    pub directories: Vec<PathBuf>,
    pub notes: Notes,
}

pub fn file_name(name: &str, syntax: Syntax) -> String {
    ENDINGS
        .iter()
        .filter(|(_, known)| *known == syntax)
        .map(|(ending, _)| format!("{name}{ending}"))
        .collect()
}

pub fn write(formula: &Formula, syntax: Syntax) -> Result<String> {
    let formula = Formula {
        source: String::new(),
        ..formula.clone()
    };
    match syntax {
        Syntax::Json => Ok(serde_json::to_string_pretty(&formula)? + "\n"),
        Syntax::Toml => toml::to_string_pretty(&formula).map_err(|error| {
            Code::InvalidInput.error(
                format!("{} cannot be written as TOML: {error}", formula.formula),
                "TOML has no null; remove any.",
            )
        }),
    }
}

impl Library for FormulaFolders {
    fn load(&self, name: &str) -> Result<Formula> {
        self.read(&self.path_of(name).ok_or_else(|| self.not_found(name))?)
    }
}

impl FormulaFolders {
    pub fn path_of(&self, name: &str) -> Option<PathBuf> {
        let paths = self.directories.iter().flat_map(|directory| {
            ENDINGS.map(|(ending, _)| directory.join(format!("{name}{ending}")))
        });
        paths
            .into_iter()
            .find(|path| !name.contains(['/', '\\']) && path.is_file())
    }

    fn not_found(&self, name: &str) -> anyhow::Error {
        let places: Vec<String> = self
            .directories
            .iter()
            .map(|directory| directory.display().to_string())
            .collect();
        Code::NotFound.error(
            format!(
                "no formula named {:?} in {}",
                excerpt(name, 80),
                places.join(", ")
            ),
            "`git bd formula list` shows the formulas; a path to a file works too.",
        )
    }

    /// Returns the formula and its warnings.
    fn parse(path: &Path) -> Result<(Formula, Vec<String>)> {
        let source = path.display().to_string();
        let text =
            text::decode_lines(fs::read(path).with_context(|| format!("cannot read {source}"))?)
                .with_context(|| source.clone())?;
        formula::parse(
            &text,
            if source.to_lowercase().ends_with(".json") {
                Syntax::Json
            } else {
                Syntax::Toml
            },
            &source,
        )
    }

    fn read(&self, path: &Path) -> Result<Formula> {
        let (formula, warnings) = FormulaFolders::parse(path)?;
        // A convoy's keys are for its orchestrator.
        for warning in warnings.into_iter().filter(|_| formula.kind != "convoy") {
            self.notes.add(warning);
        }
        Ok(formula)
    }

    /// The file that a name or a path stands for, if there is one.
    fn file_for(&self, typed: &str) -> Option<PathBuf> {
        let is_path = [".toml", ".json"]
            .iter()
            .any(|ending| typed.to_lowercase().ends_with(ending));
        if is_path {
            Some(typed.into())
        } else {
            self.path_of(typed)
        }
    }

    /// A formula as it is written, by name or path.
    pub fn find(&self, typed: &str) -> Result<Formula> {
        self.read(&self.file_for(typed).ok_or_else(|| self.not_found(typed))?)
    }

    /// A formula with the others that it names worked in. Those are first looked for beside it.
    pub fn expanded(&self, typed: &str, values: &Values) -> Result<Formula> {
        let (formula, mut library) = (self.find(typed)?, self.clone());
        let beside = Path::new(&formula.source)
            .parent()
            .filter(|beside| !self.directories.iter().any(|known| known == beside));
        library.directories.splice(..0, beside.map(Path::to_owned));
        let (formula, warnings) = formula::expand(formula, &library, values)?;
        for warning in warnings {
            self.notes.add(warning);
        }
        Ok(formula)
    }

    /// What a word stands for: a formula's file, else a template, else a bead.
    pub fn operand(&self, view: &View<'_>, typed: &str, values: &Values) -> Result<Operand> {
        if self.file_for(typed).is_some() {
            return Ok(Operand::Formula(self.expanded(typed, values)?.into()));
        }
        match view.resolve(typed) {
            Ok(bead) if bead.flags().intersects(BeadFlags::TEMPLATE) => Ok(Operand::Formula(
                distilling::template_formula(view, &bead)?.into(),
            )),
            Ok(bead) => Ok(Operand::Molecule(bead)),
            Err(error) if Code::of(&error) == Code::NotFound => {
                Err(self.not_found(typed).context("no bead has that id"))
            }
            Err(error) => Err(error),
        }
    }

    /// Every formula that a name can reach, in order of name. One that cannot be read is a warning.
    pub fn all(&self) -> Vec<Formula> {
        let files = self
            .directories
            .iter()
            .flat_map(fs::read_dir)
            .flatten()
            .flatten()
            .filter_map(|file| file.file_name().into_string().ok());
        let names: std::collections::BTreeSet<String> = files
            .filter_map(|file| {
                ENDINGS
                    .iter()
                    .find_map(|(ending, _)| file.strip_suffix(ending).map(str::to_owned))
            })
            .collect();
        let read = |path: PathBuf| {
            FormulaFolders::parse(&path)
                .inspect_err(|error| self.notes.add(format!("{error:#}")))
                .ok()
        };
        names
            .iter()
            .filter_map(|name| self.path_of(name))
            .filter_map(read)
            .map(|(formula, _)| formula)
            .collect()
    }
}
