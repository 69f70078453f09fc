use super::prelude::*;
use crate::formula;
use crate::model::shell_word;
use crate::tracker::workflow::pouring;

pub const EXAMPLE: &str = "cook release --var version=1.4.0\ncook release --persist";

/// Work out a formula's steps, and perhaps store it as a template that every clone can pour
#[derive(clap::Args)]
pub struct Args {
    /// A formula's name or path
    formula: String,
    #[command(flatten)]
    variables: flags::Variables,
    /// runtime fills in variables and applies conditions, as any --var does
    #[arg(long, value_parser = ["compile", "runtime"])]
    mode: Option<String>,
    /// Store it in the tracker, with the formula's name as its id
    #[arg(long)]
    persist: bool,
    /// Replace the template of that name
    #[arg(long, requires = "persist")]
    force: bool,
    /// Put this before the template's id
    #[arg(long, requires = "persist")]
    prefix: Option<String>,
    /// Store nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    search: flags::SearchPath,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let values = args.variables.values()?;
    let mut formula = args
        .search
        .folders(context)
        .expanded(&args.formula, &values)?;
    if args
        .mode
        .as_deref()
        .map_or(!values.is_empty(), |mode| mode == "runtime")
    {
        let (bound, warnings) = formula::bind(formula, &values)?;
        for warning in warnings {
            context.notes.add(warning);
        }
        formula = bound;
    }
    if !args.persist {
        return Ok(super::formula::report(formula));
    }
    let id = format!("{}{}", args.prefix.unwrap_or_default(), formula.formula);
    let created = context
        .tracker_for(args.dry_run)?
        .write(|tx| pouring::persist(tx, &formula, Some(&id), args.force))?
        .beads
        .len();
    let variables: Vec<&String> = formula.vars.keys().collect();
    let verb = if args.dry_run {
        "Would store"
    } else {
        "Stored"
    };
    Ok(Report::done(
        json!({"proto_id": id, "formula": formula.formula, "created": created, "variables": variables}),
        [format!(
            "{verb} the template {id}, of {}; `git bd mol pour {}` pours it",
            counted(created, "bead"),
            shell_word(&id)
        )],
    ))
}
