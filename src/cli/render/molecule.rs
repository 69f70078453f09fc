//! Molecules as text and JSON.

use anyhow::Result;
use serde_json::{Value, json};

use super::rows;
use crate::cli::output::page::{self, Page};
use crate::cli::output::projection::plain;
use crate::cli::output::report::Report;
use crate::model::{Bead, Object};
use crate::tracker::engine::View;
use crate::tracker::workflow::molecules::{self, Molecule, StepState};

/// An object that begins with a molecule's id and title, and leaves out what is null.
pub fn about(root: &Bead, fields: Value) -> Value {
    let mut json = Object::from_iter([
        ("molecule_id".into(), root.id().into()),
        ("molecule_title".into(), root.title().into()),
    ]);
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

pub fn write(page: &mut Page, molecule: &Molecule) {
    write_steps(page, molecule, 0..usize::MAX);
}

pub fn write_steps(page: &mut Page, molecule: &Molecule, shown: std::ops::Range<usize>) {
    let Molecule { root, steps } = molecule;
    let done = molecule.with_state(StepState::Done).count();
    page.heading(&page::one_line(&format!(
        "{}: {} ({done} of {} done)",
        root.id(),
        root.title(),
        steps.len()
    )));
    page.table(
        "  ",
        2,
        steps
            .iter()
            .take(shown.end)
            .skip(shown.start)
            .map(|(step, state)| {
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

pub fn groups(waves: &[Vec<Bead>]) -> Value {
    let group = |(wave, number): (&Vec<Bead>, usize)| {
        (
            format!("group-{number}"),
            wave.iter().map(Bead::id).collect::<Value>(),
        )
    };
    waves.iter().zip(1..).map(group).collect::<Object>().into()
}

/// `ready --mol`. Steps that are ready at once never wait for each other, so they make one group.
pub fn ready(molecule: Molecule, ready: Vec<Bead>) -> Report {
    let json = move |ready: &Vec<Bead>| {
        let group = (ready.len() > 1).then_some("group-1");
        let step = |step: &Bead| {
            let others: Vec<&str> = ready
                .iter()
                .map(Bead::id)
                .filter(|id| *id != step.id())
                .collect();
            let info = json!({
                "step_id": step.id(),
                "status": step.status(),
                "is_ready": true,
                "blocked_by": [],
                "can_parallel": others,
            });
            let mut json = json!({"issue": step, "parallel_info": info});
            if let Some(group) = &group {
                json["parallel_group"] = json!(group);
            }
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
        true => {
            page.line("No step is ready. `git bd mol current ID` shows where the molecule stands.")
        }
        false => rows::table(page, "", ready),
    })
}

/// `ready --gated`.
pub fn released(view: &View<'_>) -> Result<Report> {
    let found = molecules::released_steps(view)?;
    let entries = found.iter().map(|one| {
        about(
            &one.root,
            json!({"closed_gate": one.gate, "ready_step": one.step}),
        )
    });
    let json = json!({"molecules": entries.collect::<Value>(), "count": found.len()});
    Ok(Report::new(json, Value::clone, move |_, page| {
        let why = |root: &Bead, gate: &Bead| {
            vec![format!(
                "in {} ({}), now that {} has opened",
                root.id(),
                root.title(),
                gate.id()
            )]
        };
        match found.is_empty() {
            true => page.line("No gate has released a step."),
            false => page.annotated_table(
                rows::ALIGNED,
                found
                    .iter()
                    .map(|one| (rows::cells(&one.step), why(&one.root, &one.gate)))
                    .collect(),
            ),
        }
    }))
}
