//! `mol bond`.

use crate::cli::commands::prelude::*;
use crate::input::formulas::FormulaFolders;
use crate::model::{Edge, field};
use crate::tracker::workflow::pouring::{self, Operand, Phase, Pour};

#[derive(Clone, Copy, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Bond {
    /// The second waits for the first
    Sequential,
    /// The second is a child of the first
    Parallel,
    /// The second runs only if the first fails
    Conditional,
}

impl Bond {
    pub fn edge(self) -> &'static str {
        match self {
            Bond::Sequential => Edge::BLOCKS,
            Bond::Parallel => Edge::PARENT,
            Bond::Conditional => Edge::CONDITIONAL,
        }
    }
}

#[derive(clap::Args)]
pub struct Args {
    /// A bead, a template or a formula
    first: String,
    /// The same. A formula that is paired with a bead always counts as the second
    second: String,
    /// Whether the second runs after the first, beside it, or only if it fails
    #[arg(long = "type", default_value = "sequential", value_name = "TYPE")]
    kind: Bond,
    /// The title of the template that two formulas make
    #[arg(long = "as", value_name = "TITLE")]
    title: Option<String>,
    /// Give what is poured the id BEAD.NAME
    #[arg(long = "ref", value_name = "NAME")]
    reference: Option<String>,
    /// Pour wisps, even onto a shared bead
    #[arg(long)]
    ephemeral: bool,
    /// Pour shared beads, even onto a wisp
    #[arg(long, conflicts_with = "ephemeral")]
    pour: bool,
    #[command(flatten)]
    variables: flags::Variables,
    /// Show the result, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, folders: &FormulaFolders, context: &Context<'_>) -> Result<Report> {
    let values = args.variables.values()?;
    let (result, poured) = context.tracker_for(args.dry_run)?.write(|tx| {
        let operands = [
            folders.operand(tx, &args.first, &values)?,
            folders.operand(tx, &args.second, &values)?,
        ];
        let on_wisp = operands
            .iter()
            .any(|operand| matches!(operand, Operand::Molecule(bead) if bead.private));
        let phase = if args.ephemeral || (on_wisp && !args.pour) {
            Phase::Wisp
        } else {
            Phase::Molecule
        };
        let pour = Pour {
            phase,
            values: values.clone(),
            id: args.reference.clone(),
            ..Pour::default()
        };
        pouring::bond(tx, operands, args.kind.edge(), args.title.as_deref(), &pour)
    })?;
    let is_template = result.get(field::IS_TEMPLATE);
    let result_type = if is_template {
        "compound_proto"
    } else {
        "compound_molecule"
    };
    let mut json =
        json!({"result_id": result.id(), "result_type": result_type, "bond_type": args.kind});
    let mut second = args.second.as_str();
    if let Some(poured) = &poured {
        (json["spawned"], json["id_mapping"], second) = (
            poured.beads.len().into(),
            json!(poured.mapping),
            poured.beads[0].id(),
        );
    }
    let outcome = match is_template {
        true => format!("the template {} holds both", result.id()),
        false => Edge::new(result.key, result.id(), args.kind.edge(), result.created())
            .sentence(second, result.id()),
    };
    Ok(Report::done(
        json,
        [format!(
            "{}: {outcome}",
            if args.dry_run { "Would bond" } else { "Bonded" }
        )],
    ))
}
