use super::prelude::*;

pub const EXAMPLE: &str = "undelete app-a1b2";

/// Bring deleted beads back, with their edges and comments
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let beads = context.write(|tx| View::each_id(&args.ids, |id| tx.undelete(id)))?;
    Ok(Report::changed("Restored", &beads))
}
