//! `mol distill`.

use std::path::PathBuf;

use crate::cli::commands::formula::write_new;
use crate::cli::commands::prelude::*;
use crate::formula::{Syntax, walk};
use crate::input::formulas;
use crate::model::slug;
use crate::tracker::engine::watchers;
use crate::tracker::workflow::distilling;

#[derive(clap::Args)]
pub struct Args {
    epic: String,
    /// The formula's name [default: from the epic's title]
    name: Option<String>,
    /// Turn this text into the placeholder {{NAME}}
    #[arg(long, value_name = "NAME=TEXT")]
    var: Vec<String>,
    /// Where to write it [default: .beads/formulas]
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Print the formula, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let variables = args
        .var
        .iter()
        .map(|pair| flags::key_value(pair))
        .collect::<Result<Vec<_>>>()?;
    if variables.iter().any(|(_, text)| text.is_empty()) {
        return Code::Usage.fail("a --var has no text to replace", "Write --var NAME=TEXT.");
    }
    let tracker = context.tracker()?;
    let formula = tracker.read(|view| {
        let epic = view.find(&args.epic)?;
        distilling::distill(
            view,
            &epic,
            &args.name.clone().unwrap_or_else(|| slug(epic.title(), 5)),
            &variables,
        )
    })?;
    formula.require_workflow()?;
    if formula.formula.is_empty() || formula.formula.contains(['/', '\\']) {
        return Code::InvalidInput.fail(
            format!("{:?} cannot name a formula", formula.formula),
            "Give a name without slashes.",
        );
    }
    let directory = args
        .output
        .unwrap_or_else(|| watchers::beads_folder(&tracker).join("formulas"));
    let (path, text) = (
        directory.join(formulas::file_name(&formula.formula, Syntax::Json)),
        formulas::write(&formula, Syntax::Json)?,
    );
    let (steps, names) = (
        walk(&formula.steps).len(),
        formula.vars.keys().collect::<Vec<_>>(),
    );
    let json = json!({
        "formula_name": formula.formula,
        "formula_path": path,
        "steps": steps,
        "variables": names,
    });
    if args.dry_run {
        return Ok(Report::said(json, text));
    }
    context.require_writable()?;
    write_new(&path, &text)?;
    Ok(Report::done(
        json,
        [format!(
            "Wrote {} with {}",
            path.display(),
            counted(steps, "step")
        )],
    ))
}
