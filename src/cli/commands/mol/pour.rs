//! `mol pour`, and what `mol wisp` shares with it.

use super::bond::Bond;
use crate::cli::commands::prelude::*;
use crate::input::formulas::FormulaFolders;
use crate::model::shell_word;
use crate::tracker::engine::Tx;
use crate::tracker::workflow::pouring::{self, Operand, Phase, Pour, Poured};

#[derive(clap::Args)]
pub struct Args {
    /// A formula's name or path, or a template's id
    formula: String,
    #[command(flatten)]
    variables: flags::Variables,
    /// Assign the root
    #[arg(long, value_name = "NAME")]
    assignee: Option<String>,
    /// Also pour this formula, bonded to the first
    #[arg(long, value_name = "FORMULA")]
    attach: Vec<String>,
    /// How --attach bonds
    #[arg(long, default_value = "sequential", value_name = "TYPE")]
    attach_type: Bond,
    /// Show the beads, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, folders: &FormulaFolders, context: &Context<'_>) -> Result<Report> {
    let pour = Pour {
        values: args.variables.values()?,
        ..Pour::default()
    };
    let (poured, attached) = context.tracker_for(args.dry_run)?.write(|tx| {
        let poured = named(
            tx,
            folders,
            &args.formula,
            &Pour {
                assignee: args.assignee.clone(),
                ..pour.clone()
            },
        )?;
        let mut attached = 0;
        for name in &args.attach {
            let operands = [
                Operand::Molecule(tx.resolve(poured.beads[0].id())?),
                folders.operand(tx, name, &pour.values)?,
            ];
            attached += pouring::bond(tx, operands, args.attach_type.edge(), None, &pour)?
                .1
                .map_or(0, |more| more.beads.len());
        }
        Ok((poured, attached))
    })?;
    Ok(report(poured, Phase::Molecule, attached, args.dry_run))
}

pub fn named(tx: &mut Tx<'_>, folders: &FormulaFolders, name: &str, pour: &Pour) -> Result<Poured> {
    match folders.operand(tx, name, &pour.values)? {
        Operand::Formula(formula) => pouring::pour(tx, &formula, pour),
        Operand::Molecule(bead) => Code::InvalidInput.fail(
            format!("{} is not a template", bead.id()),
            format!(
                "`git bd mol distill {}` makes a formula of it.",
                shell_word(bead.id())
            ),
        ),
    }
}

pub fn report(poured: Poured, phase: Phase, attached: usize, dry_run: bool) -> Report {
    let json = move |poured: &Poured| {
        json!({
            "new_epic_id": poured.beads[0].id(),
            "id_mapping": poured.mapping,
            "created": poured.beads.len(),
            "attached": attached,
            "phase": if phase == Phase::Wisp { "vapor" } else { "liquid" },
        })
    };
    Report::new(poured, json, move |poured, page| {
        let (root, what) = (
            &poured.beads[0],
            if phase == Phase::Wisp { "wisp" } else { "bead" },
        );
        let verb = if dry_run { "Would pour" } else { "Poured" };
        page.result(format!(
            "{verb} {}: {} ({})",
            root.id(),
            root.title(),
            counted(poured.beads.len() + attached, what)
        ));
        rows::table(page, "  ", &poured.beads[1..]);
        if !dry_run {
            page.aside(&format!(
                "Next: git bd ready --mol {}",
                shell_word(root.id())
            ));
        }
    })
}
