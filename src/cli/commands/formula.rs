use std::path::Path;

use super::prelude::*;
use crate::external::files;
use crate::formula::{Formula, Syntax, walk};
use crate::input::formulas;
use crate::model::excerpt;

pub const EXAMPLE: &str = "formula list\nformula show release";

/// List and read the workflow templates in .beads/formulas
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    search: flags::SearchPath,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the formulas
    List {
        /// Only this type
        #[arg(long = "type", value_parser = ["workflow", "expansion", "aspect", "convoy"], value_name = "TYPE")]
        kind: Option<String>,
    },
    /// Show a formula as it is written
    Show { name: String },
    /// Write a JSON formula as TOML, beside it
    Convert {
        #[arg(required_unless_present = "all")]
        name: Option<String>,
        /// Convert every JSON formula
        #[arg(long, conflicts_with_all = ["name", "stdout"])]
        all: bool,
        /// Then remove the JSON file
        #[arg(long, conflicts_with = "stdout")]
        delete: bool,
        /// Print the TOML, and write nothing
        #[arg(long)]
        stdout: bool,
    },
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let folders = args.search.folders(context);
    match args.action {
        Action::List { kind } => Ok(list(
            folders
                .all()
                .into_iter()
                .filter(|formula| kind.as_ref().is_none_or(|kind| *kind == formula.kind))
                .collect(),
        )),
        Action::Show { name } => Ok(report(folders.find(&name)?)),
        Action::Convert {
            name: Some(name),
            stdout,
            delete,
            ..
        } => {
            let formula = folders.find(&name)?;
            if stdout {
                return Ok(Report::said(
                    json!(formula),
                    formulas::write(&formula, Syntax::Toml)?,
                ));
            }
            Ok(Report::done(
                json!(formula),
                convert(&[formula], delete, context)?,
            ))
        }
        Action::Convert {
            name: None, delete, ..
        } => {
            let mut all = folders.all();
            all.retain(|formula| formula.source.ends_with(".json"));
            context.unchanged.set(all.is_empty());
            Ok(Report::done(json!(all), convert(&all, delete, context)?))
        }
    }
}

/// Writes each formula as TOML, or none if one cannot be. Returns a line about each.
fn convert(all: &[Formula], delete: bool, context: &Context<'_>) -> Result<Vec<String>> {
    context.require_writable()?;
    let mut converted = Vec::new();
    for formula in all {
        let path = Path::new(&formula.source).with_extension("toml");
        refuse_existing(&path)?;
        converted.push((
            &formula.source,
            path,
            formulas::write(formula, Syntax::Toml)?,
        ));
    }
    let mut lines = Vec::new();
    for (source, path, text) in converted {
        files::replace(&path, text.as_bytes())?;
        if delete {
            std::fs::remove_file(source)?;
        }
        lines.push(format!("Wrote {}", path.display()));
    }
    Ok(lines)
}

pub fn write_new(path: &Path, text: &str) -> Result<()> {
    refuse_existing(path)?;
    files::replace(path, text.as_bytes())
}

fn refuse_existing(path: &Path) -> Result<()> {
    if path.exists() {
        return Code::AlreadyExists.fail(
            format!("{} already exists", path.display()),
            "Remove it first.",
        );
    }
    Ok(())
}

fn step_count(formula: &Formula) -> usize {
    walk(&formula.steps).len() + walk(&formula.template).len()
}

fn list(all: Vec<Formula>) -> Report {
    let entry = |formula: &Formula| {
        let Formula {
            formula: name,
            kind,
            description,
            source,
            vars,
            ..
        } = formula;
        json!({
            "name": name,
            "type": kind,
            "description": description,
            "source": source,
            "steps": step_count(formula),
            "vars": vars.len(),
        })
    };
    let cells = |formula: &Formula| {
        let about = excerpt(&formula.description, 100);
        vec![
            (page::ID, formula.formula.clone()),
            (page::FAINT, formula.kind.clone()),
            (page::PLAIN, counted(step_count(formula), "step")),
            (page::PLAIN, about),
        ]
    };
    Report::new(
        all,
        move |all| all.iter().map(entry).collect(),
        move |all, page| match all.is_empty() {
            true => page.line("No formulas. They live in .beads/formulas/NAME.formula.toml."),
            false => page.table("", 3, all.iter().map(cells)),
        },
    )
}

pub fn report(formula: Formula) -> Report {
    Report::new(
        formula,
        |formula| json!(formula),
        |formula, page| {
            page.heading(&page::one_line(&format!(
                "{} ({})",
                formula.formula, formula.kind
            )));
            page.block("  ", &formula.description);
            page.field("Source", &formula.source);
            if !formula.extends.is_empty() {
                page.field("Extends", &formula.extends.join(", "));
            }
            if let Err(why) = formula.require_workflow().or_else(|why| {
                if formula.extends.is_empty() {
                    Err(why)
                } else {
                    Ok(())
                }
            }) {
                page.line(why.to_string());
            }
            if !formula.vars.is_empty() {
                page.heading("Variables");
                page.table(
                    "  ",
                    2,
                    formula.vars.iter().map(|(name, variable)| {
                        let unset = if variable.required {
                            "required"
                        } else {
                            "no default"
                        };
                        let value = variable
                            .default
                            .as_ref()
                            .map_or(unset.into(), |value| format!("= {:?}", value.0));
                        vec![
                            (page::ID, name.clone()),
                            (page::PLAIN, value),
                            (page::FAINT, variable.description.clone()),
                        ]
                    }),
                );
            }
            let steps = [walk(&formula.steps), walk(&formula.template)].concat();
            if !steps.is_empty() {
                page.heading("Steps");
                page.table(
                    "  ",
                    1,
                    steps.iter().map(|(step, parent)| {
                        let list = |verb: &str, ids: Vec<&str>| {
                            (!ids.is_empty()).then(|| format!("{verb} {}", ids.join(", ")))
                        };
                        let order = [
                            parent.map(|parent| format!("in {}", parent.id)),
                            list("needs", step.needs.iter().map(String::as_str).collect()),
                            list(
                                "runs on the failure of",
                                step.if_failed.iter().map(String::as_str).collect(),
                            ),
                            list(
                                "waits for the children of",
                                step.waits
                                    .iter()
                                    .map(|wait| wait.children_of.as_str())
                                    .collect(),
                            ),
                            list(
                                "gate",
                                step.gate
                                    .iter()
                                    .chain(&step.gates)
                                    .map(|gate| gate.kind.as_str())
                                    .collect(),
                            ),
                            step.repeat.as_ref().map(|repeat| {
                                format!("a loop of {}", counted(repeat.body.len(), "step"))
                            }),
                            Some(format!("if {}", step.condition))
                                .filter(|_| !step.condition.is_empty()),
                        ];
                        let order: Vec<String> = order.into_iter().flatten().collect();
                        vec![
                            (page::ID, step.id.clone()),
                            (page::PLAIN, step.title.clone()),
                            (page::FAINT, order.join("; ")),
                        ]
                    }),
                );
            }
        },
    )
}
