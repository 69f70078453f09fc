//! `mol current`, `mol progress` and `mol show`, and the forms of `ready` that look at molecules.

use crate::cli::commands::prelude::*;
use crate::cli::page::Page;
use crate::cli::projection::plain;
use crate::model::{Object, field};
use crate::tracker::query::{details, waves};
use crate::tracker::workflow::distilling;
use crate::tracker::workflow::molecules::{self, Molecule, StepState};

fn chosen(view: &View<'_>, id: Option<&str>, actor: Option<&str>) -> Result<Vec<Molecule>> {
    match id {
        Some(id) => Ok(vec![molecules::molecule(view, view.find(id)?)?]),
        None => molecules::molecules_of(view, actor.unwrap_or(&view.tracker.actor())),
    }
}

/// An object that begins with a molecule's id and title, and leaves out what is null.
fn about(root: &Bead, fields: Value) -> Value {
    let mut json =
        Object::from_iter([("molecule_id".into(), root.id().into()), ("molecule_title".into(), root.title().into())]);
    json.extend(
        fields
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name.clone(), value.clone())),
    );
    json.into()
}

fn write(page: &mut Page, molecule: &Molecule) {
    let Molecule { root, steps } = molecule;
    let done = molecule.with_state(StepState::Done).count();
    page.heading(&page::one_line(&format!("{}: {} ({done} of {} done)", root.id(), root.title(), steps.len())));
    page.table(
        "  ",
        2,
        steps.iter().map(|(step, state)| {
            let style = match state {
                StepState::Ready => page::GOOD,
                StepState::Current => page::BUSY,
                StepState::Blocked => page::BAD,
                _ => page::FAINT,
            };
            [(page::ID, step.id().into()), (style, plain(&json!(state)))]
                .into_iter()
                .chain(rows::cells(step).split_off(rows::ALIGNED))
                .collect()
        }),
    );
}

pub fn current(id: Option<String>, actor: Option<String>, context: &Context<'_>) -> Result<Report> {
    let entry = |molecule: &Molecule| {
        let step = |(step, state): &(Bead, StepState)| json!({"issue": step, "status": state, "is_current": *state == StepState::Current});
        let fields = json!({
            "current_step": molecule.with_state(StepState::Current).next(),
            "next_step": molecule.with_state(StepState::Ready).next(),
            "steps": molecule.steps.iter().map(step).collect::<Value>(),
            "completed": molecule.with_state(StepState::Done).count(),
            "total": molecule.steps.len(),
        });
        about(&molecule.root, fields)
    };
    Ok(Report::new(
        context.tracker()?.read(|view| chosen(view, id.as_deref(), actor.as_deref()))?,
        move |all| all.iter().map(entry).collect(),
        |all, page| {
            if all.is_empty() {
                page.line("No molecule in progress.")
            } else {
                all.iter().for_each(|one| write(page, one))
            }
        },
    ))
}

pub fn progress(id: Option<String>, context: &Context<'_>) -> Result<Report> {
    let detail = context.tracker()?.read(|view| match chosen(view, id.as_deref(), None)?.into_iter().next() {
        Some(molecule) => details::detail(view, molecule.root),
        None => Code::NotFound.fail("you have no molecule in progress", "Name one: git bd mol progress ID"),
    })?;
    let (root, total, completed) =
        (&detail.row.bead, detail.children().count(), detail.children().filter(|child| child.is_finished()).count());
    let active: Vec<&str> = detail.children().filter(|child| child.status() == "in_progress").map(Bead::id).collect();
    let fields = json!({
        "total": total,
        "completed": completed,
        "in_progress": active.len(),
        "current_step_id": active.first().unwrap_or(&""),
        "percent": (total > 0).then(|| 100.0 * completed as f64 / total as f64),
    });
    let line = format!(
        "{}  {}  {completed}/{total} done, {} in progress  {}",
        root.id(),
        rows::bar(completed, total),
        active.len(),
        root.title()
    );
    Ok(Report::said(about(root, fields), page::one_line(&line)))
}

pub fn show(id: &str, parallel: bool, context: &Context<'_>) -> Result<Report> {
    let (molecule, json, waves) = context.tracker()?.read(|view| {
        let molecule = molecules::molecule(view, view.find(id)?)?;
        let root = &molecule.root;
        let issues: Vec<&Bead> = [root].into_iter().chain(molecule.steps.iter().map(|(step, _)| step)).collect();
        let mut edges = Vec::new();
        for bead in &issues {
            edges.extend(view.named_edges(bead, false)?.iter().map(|(to, edge)| edge.to_json(bead.id(), to)));
        }
        let template = root.get(field::IS_TEMPLATE).then(|| distilling::template_formula(view, root)).transpose()?;
        let variables: Vec<String> = template.into_iter().flat_map(|formula| formula.vars.into_keys()).collect();
        let bonded = root.get(field::BONDED_FROM);
        let mut json = json!({
            "root": root, "issues": issues, "dependencies": edges, "variables": variables,
            "is_compound": bonded.is_some(), "bonded_from": bonded.unwrap_or(&json!([])),
        });
        let waves = if parallel { waves::waves(view, &Filter::plan(Some(root)))?.waves } else { Vec::new() };
        if parallel {
            json["parallel_groups"] = groups(&waves);
        }
        Ok((molecule, json, waves))
    })?;
    Ok(Report::new(json, Value::clone, move |json, page| {
        write(page, &molecule);
        if json["variables"] != json!([]) {
            page.field("Variables", &plain(&json["variables"]));
        }
        for (wave, number) in waves.iter().zip(1..) {
            page.heading(&format!("Group {number}"));
            rows::table(page, "  ", wave);
        }
    }))
}

fn groups(waves: &[Vec<Bead>]) -> Value {
    let group =
        |(wave, number): (&Vec<Bead>, usize)| (format!("group-{number}"), wave.iter().map(Bead::id).collect::<Value>());
    waves.iter().zip(1..).map(group).collect::<Object>().into()
}

/// `ready --mol`. Steps that are ready at once never wait for each other, so they make one group.
pub fn ready(molecule: Molecule, ready: Vec<Bead>) -> Report {
    let json = move |ready: &Vec<Bead>| {
        let group = (ready.len() > 1).then_some("group-1");
        let step = |step: &Bead| {
            let others: Vec<&str> = ready.iter().map(Bead::id).filter(|id| *id != step.id()).collect();
            let info = json!({"step_id": step.id(), "status": step.status(), "is_ready": true, "blocked_by": [], "can_parallel": others});
            let mut json = json!({"issue": step, "parallel_info": info});
            group.iter().for_each(|group| json["parallel_group"] = json!(group));
            json
        };
        let fields = json!({
            "total_steps": molecule.steps.len(),
            "ready_steps": ready.len(),
            "steps": ready.iter().map(step).collect::<Value>(),
            "parallel_groups": groups(if group.is_some() { std::slice::from_ref(ready) } else { &[] }),
        });
        about(&molecule.root, fields)
    };
    Report::new(ready, json, |ready, page| match ready.is_empty() {
        true => page.line("No step is ready. `git bd mol current ID` shows where the molecule stands."),
        false => rows::table(page, "", ready),
    })
}

/// `ready --gated`.
pub fn released(view: &View<'_>) -> Result<Report> {
    let found = molecules::released_steps(view)?;
    let entries = found.iter().map(|one| about(&one.root, json!({"closed_gate": one.gate, "ready_step": one.step})));
    let json = json!({"molecules": entries.collect::<Value>(), "count": found.len()});
    Ok(Report::new(json, Value::clone, move |_, page| {
        let why = |root: &Bead, gate: &Bead| {
            vec![format!("in {} ({}), now that {} has opened", root.id(), root.title(), gate.id())]
        };
        match found.is_empty() {
            true => page.line("No gate has released a step."),
            false => page.annotated_table(
                rows::ALIGNED,
                found.iter().map(|one| (rows::cells(&one.step), why(&one.root, &one.gate))).collect(),
            ),
        }
    }))
}
