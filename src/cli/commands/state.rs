use super::prelude::*;
use crate::tracker::edit::states;

pub const EXAMPLE: &str = "state app-a1b2 health\nstate list app-a1b2";

/// Print the value of a bead's label DIMENSION:VALUE
#[derive(clap::Args)]
#[command(subcommand_negates_reqs = true)]
pub struct Args {
    #[arg(required = true)]
    id: Option<String>,
    #[arg(required = true)]
    dimension: Option<String>,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print each dimension of a bead
    List { id: String },
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let find = |id: &str| context.tracker()?.read(|view| view.find(id));
    if let Some(Action::List { id }) = args.action {
        let bead = find(&id)?;
        let lines: Vec<String> = states::states(&bead)
            .map(|(name, value)| format!("{name}: {value}"))
            .collect();
        return Ok(Report::said(
            json!({"issue_id": bead.id(), "states": states::states(&bead).collect::<Value>()}),
            if lines.is_empty() {
                format!("{} has no state labels", bead.id())
            } else {
                lines.join("\n")
            },
        ));
    }
    let (bead, dimension) = (
        find(&args.id.unwrap_or_default())?,
        args.dimension.unwrap_or_default(),
    );
    let value = states::values(&bead, &dimension).next();
    Ok(Report::said(
        json!({"issue_id": bead.id(), "dimension": dimension, "value": value}),
        value.map_or(format!("(no {dimension} state set)"), str::to_owned),
    ))
}
