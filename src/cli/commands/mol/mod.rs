mod bond;
mod burn;
mod current;
mod distill;
mod pour;
mod progress;
mod show;
mod squash;
mod wisp;

use super::prelude::*;

pub const EXAMPLE: &str = "mol pour release --var version=1.4.0\nmol current";

/// Pour a formula as beads, and follow or end the result
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    search: flags::SearchPath,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a root bead, and one for each step and gate
    Pour(pour::Args),
    /// The same in private: the beads never leave this clone
    Wisp(wisp::Args),
    /// Tie two molecules together, pouring either if it is a formula
    Bond(bond::Args),
    /// Show where a molecule stands, step by step
    Current(current::Args),
    /// Count a molecule's finished children
    Progress {
        /// The molecule [default: the one that you work on]
        id: Option<String>,
    },
    /// Show a molecule or a template with its edges
    Show {
        id: String,
        /// Group the steps that can run side by side
        #[arg(short, long)]
        parallel: bool,
    },
    /// Write a formula with the shape of an epic
    Distill(distill::Args),
    /// Replace a molecule's wisps with a permanent digest
    Squash(squash::Args),
    /// Delete molecules with everything below them; a preview unless --force
    Burn(burn::Args),
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let folders = args.search.folders(context);
    match args.action {
        Action::Pour(args) => pour::run(args, &folders, context),
        Action::Wisp(args) => wisp::run(args, &folders, context),
        Action::Bond(args) => bond::run(args, &folders, context),
        Action::Current(args) => current::run(args, context),
        Action::Progress { id } => progress::run(id, context),
        Action::Show { id, parallel } => show::run(&id, parallel, context),
        Action::Distill(args) => distill::run(args, context),
        Action::Squash(args) => squash::run(args, context),
        Action::Burn(args) => burn::run(args, context),
    }
}
