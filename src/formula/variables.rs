//! The second stage of cooking: checking the variables and filling them in.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::placeholders::{Budget, fill};
use super::schema::{Formula, Variable, visit};
use super::{check, conditions};
use crate::model::{Code, Condition, Hint, excerpt, read_switch};

pub type Values = BTreeMap<String, String>;

/// The values that were given, and the defaults of the rest.
pub(super) fn known(formula: &Formula, given: &Values) -> Values {
    let defaults = formula
        .vars
        .iter()
        .filter_map(|(name, variable)| Some((name.clone(), variable.default.clone()?.0)));
    defaults.chain(given.clone()).collect()
}

pub(super) fn missing(names: &[&String]) -> anyhow::Error {
    let names: Vec<String> = names.iter().map(|name| name.to_string()).collect();
    Code::InvalidInput.error(
        format!("missing required variables: {}", names.join(", ")),
        Hint::GiveVariables(names),
    )
}

pub(super) fn check(name: &str, variable: &Variable, value: &str) -> Result<()> {
    let choices: Vec<&str> = variable
        .choices
        .iter()
        .map(|choice| choice.0.as_str())
        .collect();
    let expected = match variable.kind.as_str() {
        _ if variable.required && value.is_empty() => "a value".to_owned(),
        _ if !choices.is_empty() && !choices.contains(&value) => {
            format!("one of {}", choices.join(", "))
        }
        _ if !Condition::regex(&variable.pattern)?.is_match(value) => {
            format!("a match for {}", variable.pattern)
        }
        "int" | "integer" if value.parse::<i64>().is_err() => "a whole number".to_owned(),
        "number" if value.parse::<f64>().is_err() => "a number".to_owned(),
        "bool" | "boolean" if read_switch(value).is_none() => "true or false".to_owned(),
        _ => return Ok(()),
    };
    Code::InvalidInput.fail(
        format!(
            "the variable {name} is {:?}, but must be {expected}",
            excerpt(value, 60)
        ),
        Hint::CorrectVariable(name.into()),
    )
}

/// Turns an expanded workflow into the steps to pour. Each variable's value becomes its default.
/// Also returns warnings.
pub fn bind(mut formula: Formula, given: &Values) -> Result<(Formula, Vec<String>)> {
    formula.require_workflow()?;
    let (values, mut budget) = (known(&formula, given), Budget::default());
    let written = serde_json::to_string(&formula)?;
    let unused = given.keys().filter(|name| {
        !formula.vars.contains_key(*name) && !written.contains(&format!("{{{{{name}}}}}"))
    });
    let warnings = unused
        .map(|name| format!("{} declares no variable {name}", formula.formula))
        .collect();
    check::whole(&mut formula.steps)?;
    conditions::apply(&mut formula.steps, &values, &mut budget)?;
    let mut wanted: BTreeSet<&String> = formula
        .vars
        .iter()
        .filter(|(_, variable)| variable.required)
        .map(|(name, _)| name)
        .collect();
    let mut apply = |text: &mut String| {
        *text = fill(text, &mut |name, double| {
            wanted.extend(
                formula
                    .vars
                    .get_key_value(name)
                    .filter(|_| double)
                    .map(|(name, _)| name),
            );
            values.get(name).filter(|_| double).map(String::as_str)
        })?;
        budget.spend_bytes(text.len())
    };
    apply(&mut formula.description)?;
    visit(&mut formula.steps, &mut |step| {
        for (mut key, value) in std::mem::take(&mut step.metadata) {
            apply(&mut key)?;
            step.metadata.insert(key, value);
        }
        step.texts().into_iter().try_for_each(&mut apply)
    })?;
    let absent: Vec<&String> = wanted
        .into_iter()
        .filter(|name| !values.contains_key(*name))
        .collect();
    if !absent.is_empty() {
        return Err(missing(&absent));
    }
    for (name, variable) in &mut formula.vars {
        let Some(value) = values.get(name) else {
            continue;
        };
        // An empty default stands for "not set", whatever the pattern.
        if !value.is_empty()
            || variable
                .default
                .as_ref()
                .is_none_or(|default| !default.0.is_empty())
        {
            check(name, variable, value)?;
        }
        (variable.required, variable.default) = (false, Some(super::schema::Text(value.clone())));
    }
    check::whole(&mut formula.steps).map(|()| (formula, warnings))
}

impl Formula {
    /// Fails, saying why, unless beads can be made from this formula alone.
    pub fn require_workflow(&self) -> Result<()> {
        let (why, hint) = match self.kind.as_str() {
            "expansion" => (
                "it is an expansion, which replaces a step of another formula",
                "Name it in a workflow's `expand` or `compose.expand`.",
            ),
            "aspect" => (
                "it is an aspect, which adds steps to another formula",
                "Name it in a workflow's `compose.aspects`.",
            ),
            "convoy" => (
                "it is a convoy, whose legs an orchestrator runs",
                "Write its legs as the steps of a workflow.",
            ),
            _ if self.steps.is_empty() => ("it has no steps", "Add some under `steps`."),
            _ => return Ok(()),
        };
        Code::Unsupported.fail(
            format!("{} cannot be poured alone: {why}", self.formula),
            hint,
        )
    }
}
