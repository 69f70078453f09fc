//! The formula that a triage names: the project's own, or else one that comes with git-bd.

use anyhow::Result;

use crate::formula::{self, Formula, Syntax, Values};
use crate::input::formulas::FormulaFolders;
use crate::model::{Code, excerpt};
use crate::tracker::engine::{Tracker, watchers};

const BUILT_IN: [(&str, &str); 5] = [
    (
        "build-feature",
        include_str!("formulas/build-feature.formula.toml"),
    ),
    ("fix-bug", include_str!("formulas/fix-bug.formula.toml")),
    (
        "fix-vulnerability",
        include_str!("formulas/fix-vulnerability.formula.toml"),
    ),
    (
        "handle-incident",
        include_str!("formulas/handle-incident.formula.toml"),
    ),
    (
        "small-change",
        include_str!("formulas/small-change.formula.toml"),
    ),
];

/// A formula, expanded. The name comes from a bead, so it is never taken for a path.
pub fn find(tracker: &Tracker, name: &str, values: &Values) -> Result<Formula> {
    let folders = folders(tracker);
    if let Some(path) = folders.path_of(name) {
        return folders.expanded(&path.to_string_lossy(), values);
    }
    let (formula, _) = formula::parse(built_in(name)?, Syntax::Toml, name)?;
    Ok(formula::expand(formula, &folders, values)?.0)
}

pub fn built_in(name: &str) -> Result<&'static str> {
    let found = BUILT_IN.iter().find(|(known, _)| *known == name);
    found.map(|(_, text)| *text).ok_or_else(|| {
        Code::NotFound.error(
            format!(
                "no formula named {:?} is built in or in .beads/formulas",
                excerpt(name, 80)
            ),
            format!(
                "The built-in ones are {}.",
                BUILT_IN.map(|(name, _)| name).join(", ")
            ),
        )
    })
}

/// Fails unless [`find`] has somewhere to look.
pub fn require(tracker: &Tracker, name: &str) -> Result<()> {
    match folders(tracker).path_of(name) {
        Some(_) => Ok(()),
        None => built_in(name).map(drop),
    }
}

fn folders(tracker: &Tracker) -> FormulaFolders {
    FormulaFolders {
        directories: vec![watchers::beads_folder(tracker).join("formulas")],
        notes: tracker.session.notes.clone(),
    }
}
