//! The way back from beads to a formula.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};

use super::gates::Awaited;
use super::molecules;
use crate::formula::{self, Formula, Gate, Step, Syntax, Text, Variable, Wait};
use crate::model::{Bead, BlockingKind, Code, Key, field, limits, slug};
use crate::tracker::engine::View;

/// A step and its list of children are two levels of a formula's file.
const DEEPEST: usize = limits::NESTING / 4;

struct Distiller<'a> {
    view: &'a View<'a>,
    ids: HashMap<Key, String>,
    gates: HashMap<Key, Awaited>,
    placed: HashSet<Key>,
    /// Each text that becomes a placeholder, after the variable's name.
    variables: &'a [(String, String)],
}

/// The expanded formula that a template stands for. Of one that bd made, every placeholder is a
/// required variable.
pub fn template_formula(view: &View<'_>, root: &Bead) -> Result<Formula> {
    if let Some(text) = Some(root.get(field::FORMULA)).filter(|text| !text.is_empty()) {
        return Ok(formula::parse(text, Syntax::Json, root.id())
            .with_context(|| format!("the template {}", root.id()))?
            .0);
    }
    let mut formula = distill(view, root, root.id(), &[])?;
    formula::fill(&serde_json::to_string(&formula)?, &mut |name, double| {
        let required = Variable {
            required: true,
            ..Variable::default()
        };
        if double && name.starts_with(char::is_alphabetic) {
            formula.vars.insert(name.to_owned(), required);
        }
        None
    })?;
    formula.vars.entry("title".into()).or_insert(Variable {
        default: Some(Text(root.title().into())),
        ..Variable::default()
    });
    Ok(formula)
}

/// A formula that pours to the same shape as what is below `root`.
pub fn distill(
    view: &View<'_>,
    root: &Bead,
    name: &str,
    variables: &[(String, String)],
) -> Result<Formula> {
    let mut distiller = Distiller {
        view,
        ids: HashMap::new(),
        gates: HashMap::new(),
        placed: HashSet::new(),
        variables,
    };
    let mut taken = HashSet::new();
    for bead in molecules::in_order(view, view.descendant_keys(root.key)?)? {
        let own = bead
            .id()
            .strip_prefix(root.id())
            .and_then(|rest| rest.strip_prefix('.'))
            .filter(|_| bead.get(field::IS_TEMPLATE));
        let stem = own.map_or_else(
            || {
                slug(
                    &variables
                        .iter()
                        .fold(bead.title().to_owned(), |title, (_, text)| {
                            title.replace(text, " ")
                        }),
                    5,
                )
            },
            str::to_owned,
        );
        let numbered = (1..).map(|number| {
            if number == 1 && !stem.is_empty() {
                stem.clone()
            } else {
                format!("{stem}{number}")
            }
        });
        distiller.ids.extend(
            numbered
                .into_iter()
                .find(|id| taken.insert(id.clone()))
                .map(|id| (bead.key, id)),
        );
        if bead.issue_type() == "gate" {
            distiller.gates.insert(bead.key, Awaited::of(&bead));
        }
    }
    let required = |(name, _): &(String, String)| {
        (
            name.clone(),
            Variable {
                required: true,
                ..Variable::default()
            },
        )
    };
    Ok(Formula {
        formula: name.to_owned(),
        description: distiller.text(root.get(field::DESCRIPTION)),
        version: Some(1.into()),
        kind: "workflow".into(),
        vars: variables.iter().map(required).collect(),
        steps: distiller.children(root.key, 0)?,
        ..Formula::default()
    })
}

impl Distiller<'_> {
    /// The text with its placeholders, made in one pass so that none is made inside another.
    fn text(&self, mut rest: &str) -> String {
        let mut done = String::new();
        let next = |rest: &str| {
            self.variables
                .iter()
                .filter_map(|(name, text)| {
                    Some((rest.find(text)?, usize::MAX - text.len(), name, text))
                })
                .min()
        };
        while let Some((at, _, name, text)) = next(rest) {
            done += &format!("{}{{{{{name}}}}}", &rest[..at]);
            rest = &rest[at + text.len()..];
        }
        done + rest
    }

    fn children(&mut self, parent: Key, depth: usize) -> Result<Vec<Step>> {
        if depth > DEEPEST {
            return Code::LimitExceeded.fail(
                format!("the beads nest past the limit of {DEEPEST} levels"),
                "Distill a lower bead.",
            );
        }
        let mut steps = Vec::new();
        for bead in molecules::in_order(self.view, self.view.child_keys(parent)?)? {
            if self.ids.contains_key(&bead.key)
                && !self.gates.contains_key(&bead.key)
                && self.placed.insert(bead.key)
            {
                steps.push(Step {
                    children: self.children(bead.key, depth + 1)?,
                    ..self.step(&bead)?
                });
            }
        }
        Ok(steps)
    }

    fn step(&self, bead: &Bead) -> Result<Step> {
        let text = |field| bead.get::<field::Text>(field).to_owned();
        let mut step = Step {
            id: self.ids[&bead.key].clone(),
            title: text(field::TITLE),
            description: text(field::DESCRIPTION),
            design: text(field::DESIGN),
            role: text(field::ROLE),
            acceptance: text(field::ACCEPTANCE_CRITERIA),
            kind: bead.issue_type().to_owned(),
            priority: Some(bead.priority().into()),
            labels: bead
                .labels()
                .filter(|label| *label != "template")
                .map(str::to_owned)
                .collect(),
            metadata: bead.all_metadata(),
            ..Step::default()
        };
        if bead.get(field::IS_TEMPLATE) {
            (step.notes, step.assignee) = (text(field::NOTES), text(field::ASSIGNEE));
        }
        for (target, edge) in self.view.named_edges(bead, false)? {
            match (
                edge.blocking_kind(),
                self.ids.get(&edge.target).cloned(),
                self.gates.get(&edge.target).cloned(),
            ) {
                (None | Some(BlockingKind::Parent), ..) => {}
                (_, None, _) => {
                    self.view.note(format!(
                        "left out the edge from {} to {target}, which is outside",
                        bead.id()
                    ));
                }
                (
                    _,
                    Some(id),
                    Some(Awaited {
                        kind,
                        id: awaited,
                        timeout,
                        branch,
                    }),
                ) => {
                    let of = id.strip_prefix("gate-").unwrap_or(&id).to_owned();
                    step.gates.push(Gate {
                        kind,
                        id: Text(awaited),
                        timeout: Text(timeout),
                        branch,
                        of,
                        ..Gate::default()
                    });
                }
                (Some(BlockingKind::Blocks), Some(id), _) => step.needs.push(id),
                (Some(BlockingKind::Conditional), Some(id), _) => step.if_failed.push(id),
                (blocking, Some(id), _) => {
                    step.waits.push(Wait {
                        children_of: id,
                        any: blocking == Some(BlockingKind::AnyChildren),
                    });
                }
            }
        }
        step.gate = step.gates.pop();
        for text in step.texts() {
            *text = self.text(text);
        }
        Ok(step)
    }
}
