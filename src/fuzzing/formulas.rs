//! Formulas, from their text to the steps that would be poured.

use std::collections::HashSet;

use anyhow::Result;

use super::accepted;
use crate::formula::{self, Formula, Library, Syntax, Values, walk};
use crate::model::{Code, limits};

/// The formulas of one input, in which a line of `---` separates them. The first is cooked.
struct Partition(Vec<Formula>);

impl Library for Partition {
    fn load(&self, name: &str) -> Result<Formula> {
        let found = self.0.iter().find(|formula| formula.formula == name);
        found
            .cloned()
            .ok_or_else(|| Code::NotFound.error("no such formula", "Add it."))
    }
}

fn read(text: &str) -> Option<Formula> {
    let syntax = if text.starts_with('{') {
        Syntax::Json
    } else {
        Syntax::Toml
    };
    accepted(formula::parse(text, syntax, "input")).map(|(formula, _)| formula)
}

pub fn formula(bytes: &[u8]) -> bool {
    let shelf = Partition(
        String::from_utf8_lossy(bytes)
            .split("\n---\n")
            .filter_map(read)
            .collect(),
    );
    let Some(first) = shelf.0.first() else {
        return false;
    };
    let given = Values::from([("name".into(), "given {{name}}".into())]);
    let Some((expanded, _)) = accepted(formula::expand(first.clone(), &shelf, &given)) else {
        return false;
    };
    let Some((bound, _)) = accepted(formula::bind(expanded, &given)) else {
        return false;
    };

    let steps = walk(&bound.steps);
    let ids: HashSet<&String> = steps.iter().map(|(step, _)| &step.id).collect();
    assert!(ids.len() == steps.len() && steps.len() <= limits::STEPS);
    for (step, _) in steps {
        assert!(!step.title.trim().is_empty() && step.title.len() <= 2 * limits::FIELD_BYTES);
        assert!(step.repeat.is_none() && step.expand.is_empty() && step.condition.is_empty());
        let waits = step.waits.iter().map(|wait| &wait.children_of);
        assert!(
            step.needs
                .iter()
                .chain(&step.if_failed)
                .chain(waits)
                .all(|id| ids.contains(id))
        );
        assert!(!step.needs.contains(&step.id));
    }
    true
}
