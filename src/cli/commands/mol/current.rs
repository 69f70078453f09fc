//! `mol current`.

use std::ops::Range;

use crate::cli::commands::prelude::*;
use crate::cli::render::molecule::{about, write_steps};
use crate::tracker::workflow::molecules::{self, Molecule, StepState};

#[derive(clap::Args)]
pub struct Args {
    /// The molecule [default: those that you work on]
    id: Option<String>,
    /// Another actor's molecules
    #[arg(long = "for", value_name = "NAME", conflicts_with = "id")]
    actor_name: Option<String>,
    /// List only the first steps of each, or with 0 all
    #[arg(long, value_name = "STEPS")]
    limit: Option<usize>,
    /// List only these steps, such as 11-20
    #[arg(long, value_name = "FIRST-LAST", value_parser = read_range, conflicts_with = "limit")]
    range: Option<Range<usize>>,
}

fn read_range(text: &str) -> Result<Range<usize>, &'static str> {
    let number = |text: &str| text.trim().parse::<usize>().ok();
    let ends = text
        .split_once('-')
        .and_then(|(first, last)| number(first).zip(number(last)));
    match ends {
        Some((first, last)) if (1..=last).contains(&first) => Ok(first - 1..last),
        _ => Err("give the first and the last step, counted from 1"),
    }
}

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

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let (id, actor) = (args.id, args.actor_name);
    let Range { start, end } = args
        .range
        .unwrap_or(0..args.limit.and_then(flags::limit).unwrap_or(usize::MAX));
    let entry = move |molecule: &Molecule| {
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
            "steps": molecule.steps.iter().take(end).skip(start).map(step).collect::<Value>(),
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
        move |all, page| {
            if all.is_empty() {
                page.line("No molecule in progress.");
            } else {
                for one in all {
                    write_steps(page, one, start..end);
                }
            }
        },
    ))
}
