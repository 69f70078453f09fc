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
    let folder = watchers::beads_folder(tracker).join("formulas");
    let folders = FormulaFolders {
        directories: vec![folder.clone()],
        notes: tracker.session.notes.clone(),
    };
    if let Some(path) = folders.path_of(name) {
        return folders.expanded(&path.to_string_lossy(), values);
    }
    let Some((_, text)) = BUILT_IN.iter().find(|(known, _)| *known == name) else {
        return Code::NotFound.fail(
            format!(
                "no formula named {:?} is in {}",
                excerpt(name, 80),
                folder.display()
            ),
            format!(
                "Add it, or give --formula with one of {}.",
                BUILT_IN.map(|(name, _)| name).join(", ")
            ),
        );
    };
    let (formula, _) = formula::parse(text, Syntax::Toml, name)?;
    Ok(formula::expand(formula, &folders, values)?.0)
}
