//! The first stage of cooking: inheritance, loops, branches, advice and expansions.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result};

use super::order::{self, StandIns};
use super::placeholders::{Budget, check_steps};
use super::schema::{Compose, Formula, Step, Text, visit, walk};
use super::variables::{self, Values};
use super::{Variable, check};
use crate::model::{Code, Condition, limits};

const DEEPEST_EXPANSION: usize = 5;

/// Where the formulas that another one names come from.
pub trait Library {
    fn load(&self, name: &str) -> Result<Formula>;
}

pub(super) struct Kitchen<'a> {
    library: &'a dyn Library,
    pub values: Values,
    pub budget: Budget,
    pub gone: StandIns,
    pub warnings: Vec<String>,
    steps: usize,
    /// The formulas that are being included, outermost first.
    chain: Vec<String>,
}

/// Resolves everything but conditions and variables, which only the bounds of loops see here. Also
/// returns warnings.
pub fn expand(
    formula: Formula,
    library: &dyn Library,
    given: &Values,
) -> Result<(Formula, Vec<String>)> {
    let mut kitchen = Kitchen {
        library,
        values: Values::new(),
        budget: Budget::default(),
        gone: StandIns::new(),
        warnings: Vec::new(),
        steps: 0,
        chain: vec![formula.formula.clone()],
    };
    let mut formula = kitchen.inherit(formula)?;
    if formula.kind != "workflow" {
        return Ok((formula, Vec::new()));
    }
    kitchen.values = variables::known(&formula, given);
    let (compose, mut steps) = (
        std::mem::take(&mut formula.compose),
        std::mem::take(&mut formula.steps),
    );
    check::unique_ids(&steps)?;
    steps = kitchen.unroll(steps)?;
    kitchen
        .branch(&mut steps, &compose)
        .with_context(|| formula.source.clone())?;
    kitchen.settle(&mut steps)?;
    steps = kitchen.advise(steps, &std::mem::take(&mut formula.advice))?;
    steps = kitchen.expand_all(steps, &compose, &formula)?;
    for name in &compose.aspects {
        let aspect = kitchen.including(name, Some("aspect"), |_, aspect| Ok(aspect))?;
        steps = kitchen.advise(steps, &aspect.advice)?;
        adopt(&mut formula.vars, aspect.vars);
    }
    check::whole(&mut steps)?;
    formula.compose.unknown = compose.unknown;
    Ok((Formula { steps, ..formula }, kitchen.warnings))
}

/// One formula with two expanded ones as its parts. `join` ties the second part to the first, whose
/// id it is given.
pub fn compound(
    name: &str,
    parts: [Formula; 2],
    join: impl FnOnce(&mut Step, String),
) -> Result<Formula> {
    let mut whole = Formula {
        formula: name.into(),
        kind: "workflow".into(),
        ..Formula::default()
    };
    for Formula {
        formula: title,
        description,
        vars,
        steps: mut children,
        ..
    } in parts
    {
        let id = if whole.steps.iter().any(|part| part.id == title) {
            format!("{title}-2")
        } else {
            title.clone()
        };
        order::qualify(&mut children, &format!("{id}."))?;
        adopt(&mut whole.vars, vars);
        whole.steps.push(Step {
            id,
            title,
            description,
            kind: "molecule".into(),
            children,
            ..Step::default()
        });
    }
    if let [first, second] = whole.steps.as_mut_slice() {
        join(second, first.id.clone());
    }
    check::whole(&mut whole.steps).map(|()| whole)
}

impl Kitchen<'_> {
    pub fn count(&mut self, more: usize) -> Result<()> {
        self.steps += more;
        check_steps(self.steps)
    }

    fn settle(&mut self, steps: &mut [Step]) -> Result<()> {
        order::rewire(steps, &std::mem::take(&mut self.gone), &mut self.budget)
    }

    /// Runs `work` on another formula, which must not be one that is being included already.
    fn including<T>(
        &mut self,
        name: &str,
        kind: Option<&str>,
        work: impl FnOnce(&mut Self, Formula) -> Result<T>,
    ) -> Result<T> {
        let path = format!("{} -> {name}", self.chain.join(" -> "));
        if self.chain.iter().any(|outer| outer == name) {
            return Code::Cycle.fail(
                format!("the formula {name} includes itself: {path}"),
                "Remove one of those references.",
            );
        }
        if self.chain.len() > limits::NESTING {
            return Code::LimitExceeded.fail(
                "formulas include each other past 128 levels of nesting",
                "Flatten them.",
            );
        }
        let formula = self.library.load(name).with_context(|| path)?;
        self.budget
            .spend_bytes(serde_json::to_string(&formula)?.len().max(4096))?;
        if let Some(kind) = kind.filter(|kind| *kind != formula.kind) {
            return Err(formula.fault(
                format!(
                    "{name} is used as an {kind}, but its type is {}",
                    formula.kind
                ),
                "Correct its `type`.",
            ));
        }
        self.chain.push(name.to_owned());
        let value = self
            .inherit(formula)
            .and_then(|formula| work(self, formula));
        self.chain.pop();
        value
    }

    fn inherit(&mut self, mut formula: Formula) -> Result<Formula> {
        let mut parents = Vec::new();
        for name in std::mem::take(&mut formula.extends) {
            parents.push(self.including(&name, None, |_, parent| Ok(parent))?);
        }
        let mut merged = Formula::default();
        for parent in &mut parents {
            adopt(&mut formula.vars, std::mem::take(&mut parent.vars));
            for (own, theirs) in [
                (&mut formula.phase, &parent.phase),
                (&mut formula.description, &parent.description),
            ] {
                if own.is_empty() {
                    own.clone_from(theirs);
                }
            }
        }
        for layer in parents.iter_mut().chain([&mut formula]) {
            upsert(&mut merged.steps, std::mem::take(&mut layer.steps))?;
            upsert(&mut merged.template, std::mem::take(&mut layer.template))?;
            // Two parents may share an ancestor, whose rules must apply once.
            add_new(&mut merged.advice, &layer.advice);
            add_new(&mut merged.compose.branch, &layer.compose.branch);
            add_new(&mut merged.compose.gate, &layer.compose.gate);
            add_new(&mut merged.compose.expand, &layer.compose.expand);
            add_new(&mut merged.compose.map, &layer.compose.map);
            add_new(&mut merged.compose.aspects, &layer.compose.aspects);
        }
        let Formula {
            steps,
            template,
            advice,
            compose,
            ..
        } = merged;
        Ok(Formula {
            steps,
            template,
            advice,
            compose: Compose {
                unknown: formula.compose.unknown,
                ..compose
            },
            ..formula
        })
    }

    /// Applies `compose.branch` and `compose.gate`. A name may be that of a loop, which stands for
    /// its steps.
    fn branch(&mut self, steps: &mut [Step], compose: &Compose) -> Result<()> {
        let mut changes: Vec<(&String, Step)> = Vec::new();
        for branch in &compose.branch {
            let needing = |needs: &[String]| Step {
                needs: needs.to_vec(),
                ..Step::default()
            };
            changes.extend(
                branch
                    .steps
                    .iter()
                    .map(|id| (id, needing(std::slice::from_ref(&branch.from)))),
            );
            changes.push((&branch.join, needing(&branch.steps)));
        }
        for guard in &compose.gate {
            let labels = vec![format!(
                "gate:{}",
                serde_json::json!({"condition": guard.condition})
            )];
            self.warnings.push(format!(
                "compose.gate only labels {:?}; a step's own `gate` holds it",
                guard.before
            ));
            changes.push((
                &guard.before,
                Step {
                    labels,
                    ..Step::default()
                },
            ));
        }
        for (id, change) in changes {
            let (mut found, rounds) = (self.gone.contains_key(id), format!("{id}.iter1."));
            self.budget.spend_bytes(self.steps + self.gone.len())?;
            // A loop of no rounds has no step to carry the need.
            for (_, stand_in) in self
                .gone
                .iter_mut()
                .filter(|(name, _)| *name == id || name.starts_with(&rounds))
            {
                stand_in.needs.extend(
                    change
                        .needs
                        .iter()
                        .filter(|_| stand_in.members.is_empty())
                        .cloned(),
                );
            }
            visit(steps, &mut |step| {
                if step.id == *id || step.id.starts_with(&rounds) {
                    self.budget.spend_edges(change.needs.len())?;
                    step.needs.extend_from_slice(&change.needs);
                    step.labels.extend_from_slice(&change.labels);
                    found = true;
                }
                Ok(())
            })?;
            if !found {
                return Code::InvalidInput.fail(
                    format!("`compose` names {id:?}, which is no step"),
                    "Correct the id.",
                );
            }
        }
        Ok(())
    }

    fn expand_all(
        &mut self,
        mut steps: Vec<Step>,
        compose: &Compose,
        formula: &Formula,
    ) -> Result<Vec<Step>> {
        steps = self.expand_marked(steps, 0)?;
        self.settle(&mut steps)?;
        let mut done = HashSet::new();
        for rule in compose.expand.iter().chain(&compose.map) {
            let (pattern, mut found) = (Condition::glob(&rule.select)?, false);
            self.budget.spend_bytes(self.steps)?;
            visit(&mut steps, &mut |step| {
                if step.id == rule.target
                    || (pattern.is_match(&step.id) && !done.contains(&step.id))
                {
                    (step.expand, step.expand_vars, found) =
                        (rule.with.clone(), rule.vars.clone(), true);
                }
                Ok(())
            })?;
            if rule.with.is_empty() || (!found && rule.select.is_empty()) {
                let problem = format!(
                    "`compose` cannot expand {:?} with {:?}",
                    rule.target, rule.with
                );
                return Err(
                    formula.fault(problem, "Name a step as `target`, and a formula as `with`.")
                );
            }
            let before: HashSet<String> = walk(&steps)
                .iter()
                .map(|(step, _)| step.id.clone())
                .collect();
            steps = self.expand_marked(steps, 0)?;
            self.settle(&mut steps)?;
            done.extend(
                walk(&steps)
                    .iter()
                    .map(|(step, _)| step.id.clone())
                    .filter(|id| !before.contains(id)),
            );
        }
        Ok(steps)
    }

    /// Replaces each step that has `expand`.
    fn expand_marked(&mut self, steps: Vec<Step>, depth: usize) -> Result<Vec<Step>> {
        let mut expanded = Vec::new();
        for mut step in steps {
            step.children = self.expand_marked(step.children, depth)?;
            if step.expand.is_empty() {
                expanded.push(step);
                continue;
            }
            let (name, place) = (step.expand.clone(), step.place());
            let group = self.including(&name, Some("expansion"), |kitchen, expansion| {
                if depth == DEEPEST_EXPANSION {
                    return Code::LimitExceeded.fail(
                        "expansions nest past the limit of 5 levels",
                        "Flatten them.",
                    );
                }
                if expansion.template.is_empty() {
                    return Err(
                        expansion.fault("the expansion has no steps", "Add some under `template`.")
                    );
                }
                let own = own_values(&expansion.vars, &step.expand_vars, &kitchen.values)?;
                let about = [
                    ("target", &step.id),
                    ("target.id", &step.id),
                    ("target.title", &step.title),
                    ("target.description", &step.description),
                ];
                let names = about
                    .into_iter()
                    .chain(own.iter().map(|(name, value)| (name.as_str(), value)));
                let names: Vec<(&str, &str)> =
                    names.map(|(name, value)| (name, value.as_str())).collect();
                let group = kitchen.budget.instantiate(&expansion.template, &names)?;
                let group =
                    order::replace(step.clone(), group, &mut kitchen.gone, &mut kitchen.budget)?;
                kitchen.steps = kitchen.steps.saturating_sub(1 + walk(&step.children).len());
                let group = kitchen.unroll(group)?;
                kitchen.expand_marked(group, depth + 1)
            });
            expanded.extend(group.context(place)?);
        }
        Ok(expanded)
    }
}

/// The values of an expansion's variables: those passed to it, else the outer formula's, else its
/// own defaults.
fn own_values(
    declared: &BTreeMap<String, Variable>,
    passed: &BTreeMap<String, Text>,
    outer: &Values,
) -> Result<Values> {
    let mut values: Values = passed
        .iter()
        .map(|(name, value)| (name.clone(), value.0.clone()))
        .collect();
    for (name, variable) in declared {
        let fallback = outer
            .get(name)
            .or(variable.default.as_ref().map(|default| &default.0));
        match values.get(name).or(fallback).cloned() {
            Some(value) if value.contains("{{") => values.extend([(name.clone(), value)]),
            Some(value) => variables::check(name, variable, &value)
                .map(|()| values.extend([(name.clone(), value)]))?,
            None if variable.required => return Err(variables::missing(&[name])),
            None => {}
        }
    }
    Ok(values)
}

/// Adds steps. One with the id of a step that is there takes its place.
fn upsert(steps: &mut Vec<Step>, more: Vec<Step>) -> Result<()> {
    check::unique_ids(&more)?;
    let inherited = steps.len();
    for step in more {
        match steps[..inherited].iter_mut().find(|old| old.id == step.id) {
            Some(old) => *old = step,
            None => steps.push(step),
        }
    }
    check_steps(steps.len())
}

fn add_new<T: Clone + PartialEq>(all: &mut Vec<T>, more: &[T]) {
    let new: Vec<T> = more
        .iter()
        .filter(|item| !all.contains(item))
        .cloned()
        .collect();
    all.extend(new);
}

/// Adds the variables that are not declared yet.
fn adopt(own: &mut BTreeMap<String, Variable>, mut more: BTreeMap<String, Variable>) {
    more.append(own);
    *own = more;
}
