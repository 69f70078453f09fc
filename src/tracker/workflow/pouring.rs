//! Making beads from a formula: a molecule, a wisp, or a stored template that bd calls a proto.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde_json::json;

use super::gates::Awaited;
use crate::cache::Named;
use crate::formula::{self, Formula, Step, Values, walk};
use crate::model::shell_word;
use crate::model::{Bead, Code, Edge, Hint, Object, excerpt, field, vocabulary};
use crate::tracker::edit::changes::{self, Changes};
use crate::tracker::edit::edges::{self, NewEdge};
use crate::tracker::edit::plans::{self, End, Plan, PlanEdge, PlanNode};
use crate::tracker::edit::{deletion, new_ids};
use crate::tracker::engine::{Tx, View};
use crate::tracker::query::known;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Molecule,
    Wisp,
    Template,
}

#[derive(Clone, Default)]
pub struct Pour {
    pub phase: Phase,
    pub values: Values,
    /// For the root alone.
    pub assignee: Option<String>,
    pub root_only: bool,
    /// The root's id, which those of the steps then extend.
    pub id: Option<String>,
}

pub struct Poured {
    /// The root first.
    pub beads: Vec<Bead>,
    /// Each bead's name in the formula, and its id.
    pub mapping: Object,
}

/// One side of a bond.
pub enum Operand {
    Formula(Box<Formula>),
    Molecule(Bead),
}

/// A step's own type if the tracker knows it, and otherwise `task`. A step with children is an epic
/// or a molecule.
fn step_type(view: &View<'_>, step: &Step) -> String {
    let kind = vocabulary::issue_type_or_alias(&step.kind);
    if !step.children.is_empty() {
        return if kind == "molecule" {
            kind
        } else {
            "epic".into()
        };
    }
    // Beads of the infrastructure types are private, so other clones would see the workflow without
    // that step.
    if known::issue_type(view, &kind).is_ok()
        && !vocabulary::INFRASTRUCTURE.contains(&kind.as_str())
    {
        return kind;
    }
    if !kind.is_empty() && !kind.contains("{{") {
        view.note(format!(
            "steps of the type {kind:?} are poured as tasks; `git bd types` lists the types of work"
        ));
    }
    "task".into()
}

fn step_fields(view: &View<'_>, step: &Step, phase: Phase) -> Result<Changes> {
    let written = step.priority.as_ref().map(|value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    });
    let priority = written
        .filter(|text| phase != Phase::Template || !text.contains("{{"))
        .map(|text| vocabulary::priority(&text));

    let waits = Some(format!("gate:{}", step.waits_for)).filter(|_| !step.waits_for.is_empty());
    let mut fields = Changes {
        title: Some(step.title.clone()),
        priority: priority.transpose()?,
        issue_type: Some(step_type(view, step)),
        assignee: Some(step.assignee.clone()),
        add_labels: step
            .labels
            .iter()
            .filter(|label| !label.trim().is_empty())
            .cloned()
            .chain(waits)
            .collect(),
        ..Changes::default()
    };
    let texts = [
        (field::DESCRIPTION, &step.description),
        (field::DESIGN, &step.design),
        (field::ACCEPTANCE_CRITERIA, &step.acceptance),
        (field::NOTES, &step.notes),
        (field::ROLE, &step.role),
    ];
    for (field, text) in texts {
        fields.set(field, text.as_str());
    }
    fields.merge_metadata(step.metadata.clone().into());
    Ok(fields)
}

fn root_fields(formula: &Formula, pour: &Pour) -> Result<Changes> {
    let variable = |name: &str| {
        formula
            .vars
            .get(name)?
            .default
            .as_ref()
            .map(|value| value.0.clone())
            .filter(|value| !value.is_empty())
    };
    let title = variable("title").unwrap_or(formula.formula.clone());
    let mut fields = Changes {
        title: Some(title),
        issue_type: Some("molecule".into()),
        assignee: pour.assignee.clone(),
        ..Changes::default()
    };
    fields.set(
        field::DESCRIPTION,
        variable("desc").unwrap_or(formula.description.clone()),
    );
    fields.set(field::SOURCE_FORMULA, formula.formula.as_str());
    if pour.phase == Phase::Template {
        fields.add_labels.push("template".into());
        // The path of the file is this clone's own business.
        fields.set(
            field::FORMULA,
            serde_json::to_string(&Formula {
                source: String::new(),
                ..formula.clone()
            })?,
        );
    }
    Ok(fields)
}

/// The plan, and what follows the formula's name in each node's.
fn plan(view: &View<'_>, formula: &Formula, pour: &Pour) -> Result<(Plan, Vec<String>)> {
    let steps = walk(if pour.root_only { &[] } else { &formula.steps });
    let mut nodes = vec![(
        String::new(),
        formula.formula.clone(),
        root_fields(formula, pour)?,
    )];
    for (step, _) in &steps {
        nodes.push((
            format!(".{}", step.id),
            step.place(),
            step_fields(view, step, pour.phase).with_context(|| step.place())?,
        ));
    }
    let index: HashMap<&String, usize> = steps.iter().map(|(step, _)| &step.id).zip(1..).collect();
    let (mut edges, mut gates) = (Vec::new(), HashMap::new());
    for ((step, parent), own) in steps.iter().zip(1..) {
        let edge = |from: usize, to: usize, kind: &str| {
            PlanEdge::new(End::Node(from), End::Node(to), kind)
        };
        let node = |id: &String| {
            index
                .get(id)
                .copied()
                .with_context(|| format!("{} refers to {id:?}, which is no step", step.place()))
        };
        let parent = parent.map_or(Ok(0), |parent| node(&parent.id))?;
        edges.push(edge(own, parent, Edge::PARENT));
        for (ids, kind) in [
            (&step.needs, Edge::BLOCKS),
            (&step.if_failed, Edge::CONDITIONAL),
        ] {
            for id in ids {
                node(id).map(|target| edges.push(edge(own, target, kind)))?;
            }
        }
        for wait in &step.waits {
            edges.push(PlanEdge {
                any_children: wait.any,
                ..edge(own, node(&wait.children_of)?, Edge::WAITS_FOR)
            });
        }
        for gate in step.all_gates() {
            let at = *gates.entry(gate.of.clone()).or_insert(nodes.len());
            if at == nodes.len() {
                let mut awaited = Awaited {
                    kind: gate.kind,
                    id: gate.id.0,
                    timeout: gate.timeout.0,
                    branch: gate.branch,
                };
                if pour.phase == Phase::Template && awaited.timeout.contains("{{") {
                    // Only the template's source is poured, so any length will do until the
                    // variable is known.
                    awaited.timeout = "1s".into();
                }
                nodes.push((
                    format!(".gate-{}", gate.of),
                    step.place(),
                    awaited.fields().with_context(|| step.place())?,
                ));
                edges.push(edge(at, parent, Edge::PARENT));
            }
            edges.push(edge(own, at, Edge::BLOCKS));
        }
    }
    let infix = Some(if pour.phase == Phase::Wisp {
        "wisp"
    } else {
        "mol"
    });
    let (mut plan, mut names) = (
        Plan {
            edges,
            infix,
            reissue: pour.phase == Phase::Template,
            ..Plan::default()
        },
        Vec::new(),
    );
    for (name, origin, mut fields) in nodes {
        fields.set(field::EPHEMERAL, pour.phase == Phase::Wisp);
        fields.set(field::IS_TEMPLATE, pour.phase == Phase::Template);
        plan.nodes.push(PlanNode {
            origin,
            id: pour.id.as_ref().map(|root| format!("{root}{name}")),
            fields,
            references: Vec::new(),
        });
        names.push(name);
    }
    Ok((plan, names))
}

/// Makes a root, and a bead for each step and gate of an expanded formula.
pub fn pour(tx: &mut Tx<'_>, formula: &Formula, pour: &Pour) -> Result<Poured> {
    let (bound, warnings) = formula::bind(formula.clone(), &pour.values)?;
    for warning in warnings {
        tx.note(warning);
    }
    if formula.phase == "vapor" && pour.phase == Phase::Molecule {
        tx.note(format!(
            "{} is meant to leave no trace; `git bd mol wisp {}` runs it privately",
            formula.formula,
            shell_word(&formula.formula)
        ));
    }
    make(tx, &bound, pour, "pour")
}

/// Pours a formula's steps as the children of a bead, with its priority unless they have their own.
pub fn pour_below(
    tx: &mut Tx<'_>,
    formula: &Formula,
    values: &Values,
    root: &Bead,
) -> Result<Vec<Bead>> {
    formula.require_workflow()?;
    let (bound, warnings) = formula::bind(formula.clone(), values)?;
    for warning in warnings {
        tx.note(warning);
    }
    let (mut plan, _) = plan(tx, &bound, &Pour::default())?;
    (plan.infix, plan.numbers_children) = (None, true);
    plan.common_name = Some(format!("{} {}", root.key, formula.formula));
    plan.nodes.remove(0);
    for node in &mut plan.nodes {
        node.fields.priority.get_or_insert(root.priority());
        node.fields.set(field::NO_HISTORY, root.private);
    }
    for end in plan
        .edges
        .iter_mut()
        .flat_map(|edge| [&mut edge.from, &mut edge.to])
    {
        if let End::Node(node) = end {
            *end = node
                .checked_sub(1)
                .map_or(End::Existing(root.key.to_string()), End::Node);
        }
    }
    Ok(plans::create_plan(tx, &plan)?.0)
}

fn make(tx: &mut Tx<'_>, formula: &Formula, pour: &Pour, verb: &str) -> Result<Poured> {
    let (plan, names) = plan(tx, formula, pour)?;
    let (beads, _) = plans::create_plan(tx, &plan)?;
    let mapping = names
        .iter()
        .zip(&beads)
        .map(|(name, bead)| (format!("{}{name}", formula.formula), bead.id().into()))
        .collect();
    // The subject also heads a shared commit, where a wisp has no place.
    if pour.phase != Phase::Wisp {
        tx.message.describe(format!(
            "{verb} {}: {}",
            beads[0].id(),
            excerpt(beads[0].title(), 72)
        ));
    }
    Ok(Poured { beads, mapping })
}

/// Stores an expanded formula as a template with this id, or with a new one.
pub fn persist(
    tx: &mut Tx<'_>,
    formula: &Formula,
    id: Option<&str>,
    replace: bool,
) -> Result<Poured> {
    formula.require_workflow()?;
    let minted = || {
        new_ids::mint_id(
            tx,
            &tx.prefix(),
            &formula.formula,
            tx.tracker.session.random.key(),
            &Default::default(),
        )
    };
    let id = id.map_or_else(minted, |id| Ok(id.to_owned()))?;
    let mut old = tx.cache.named(Named::Id, &id)?;
    old.extend(
        tx.cache
            .names_from(Named::Id, &format!("{id}."), usize::MAX)?
            .into_iter()
            .map(|(_, key)| key),
    );
    for mut bead in tx.beads(old)? {
        if !bead.get(field::IS_TEMPLATE) || (!bead.is_deleted() && !replace) {
            return Code::AlreadyExists.fail(
                format!("{} already exists", bead.id()),
                Hint::ReplaceTemplate,
            );
        }
        // The old one is kept as deleted, under an id that is out of the way.
        bead.rename(&format!("{}-{}", tx.prefix(), bead.key), tx.now);
        deletion::mark_deleted(tx, &mut bead, Some("Replaced"))?;
    }
    make(
        tx,
        formula,
        &Pour {
            phase: Phase::Template,
            id: Some(id),
            ..Pour::default()
        },
        "cook",
    )
}

/// Ties `second` to `first` by an edge of this kind, pouring whichever is a formula. `options.id`
/// is then the last part of the new root's id. Returns the bead that stands for the whole, and what
/// was made.
pub fn bond(
    tx: &mut Tx<'_>,
    operands: [Operand; 2],
    kind: &str,
    title: Option<&str>,
    options: &Pour,
) -> Result<(Bead, Option<Poured>)> {
    let (mut anchor, mut other, poured) = match operands {
        [Operand::Formula(_), Operand::Formula(_)] if options.phase == Phase::Wisp => {
            return Code::Usage.fail(
                "two formulas make a shared template, which cannot be ephemeral",
                "Run `git bd mol wisp` on the first, then bond the second to that.",
            );
        }
        [Operand::Formula(first), Operand::Formula(second)] => {
            let name = title.map_or_else(
                || format!("Compound: {} + {}", first.formula, second.formula),
                str::to_owned,
            );
            let whole = formula::compound(&name, [*first, *second], |second, first| match kind {
                Edge::BLOCKS => second.needs.push(first),
                Edge::CONDITIONAL => second.if_failed.push(first),
                _ => {}
            })?;
            let poured = persist(tx, &whole, None, false)?;
            return Ok((poured.beads[0].clone(), Some(poured)));
        }
        [Operand::Molecule(first), Operand::Molecule(second)] => (first, second, None),
        [Operand::Molecule(anchor), Operand::Formula(formula)]
        | [Operand::Formula(formula), Operand::Molecule(anchor)] => {
            let fill = |part: &String| {
                formula::fill(part, &mut |name, _| {
                    options.values.get(name).map(String::as_str)
                })
            };
            let id = options
                .id
                .as_ref()
                .map(fill)
                .transpose()?
                .map(|part| format!("{}.{part}", anchor.id()));
            let poured = pour(
                tx,
                &formula,
                &Pour {
                    id,
                    ..options.clone()
                },
            )?;
            (anchor, poured.beads[0].clone(), Some(poured))
        }
    };
    edges::link(tx, &mut other, &NewEdge::to(anchor.id(), kind))?;
    if anchor.private || !other.private {
        let mut sources = anchor
            .get(field::BONDED_FROM)
            .and_then(|all| all.as_array())
            .cloned()
            .unwrap_or_default();
        let source = json!({"source_id": other.id(), "bond_type": kind});
        if !sources.contains(&source) {
            sources.push(source);
        }
        changes::change(
            tx,
            "bond",
            &mut anchor,
            &Changes {
                fields: vec![field::BONDED_FROM.to(sources)],
                ..Changes::default()
            },
        )?;
    }
    Ok((anchor, poured))
}
