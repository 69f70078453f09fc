//! `mol current`.

use crate::cli::commands::prelude::*;
use crate::cli::render::molecule::{about, write};
use crate::tracker::workflow::molecules::{self, Molecule, StepState};

pub(super) fn chosen(
    view: &View<'_>,
    id: Option<&str>,
    actor: Option<&str>,
) -> Result<Vec<Molecule>> {
    match id {
        Some(id) => Ok(vec![molecules::molecule(view, view.find(id)?)?]),
        None => molecules::molecules_of(view, actor.unwrap_or(&view.tracker.actor())),
    }
}

pub fn run(id: Option<String>, actor: Option<String>, context: &Context<'_>) -> Result<Report> {
    let entry = |molecule: &Molecule| {
        let step = |(step, state): &(Bead, StepState)| {
            json!({
                "issue": step,
                "status": state,
                "is_current": *state == StepState::Current,
            })
        };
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
        context
            .tracker()?
            .read(|view| chosen(view, id.as_deref(), actor.as_deref()))?,
        move |all| all.iter().map(entry).collect(),
        |all, page| {
            if all.is_empty() {
                page.line("No molecule in progress.");
            } else {
                for one in all {
                    write(page, one);
                }
            }
        },
    ))
}
