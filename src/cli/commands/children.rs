use super::prelude::*;
use crate::tracker::query::details;
use crate::tracker::query::filter::Order;

pub const EXAMPLE: &str = "children app-a1b2";

/// List a bead's children, finished ones too
#[derive(clap::Args)]
pub struct Args {
    id: String,
    /// The most to show, or 0 for all
    #[arg(short = 'n', long, default_value_t = 0)]
    limit: usize,
    /// Show everything below it, as a tree
    #[arg(long, visible_alias = "pretty")]
    tree: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let filter = Filter {
        parent: Some(args.id),
        descendants: args.tree && !context.globals.json,
        ..Filter::everything()
    };
    let listing = context.tracker()?.read(|view| {
        details::rows(
            view,
            &filter,
            Order::Priority,
            false,
            flags::limit(args.limit),
        )
    })?;
    Ok(rows::report(
        rows::shown(context, listing),
        rows::Layout {
            tree: args.tree,
            ..Default::default()
        },
        "No children.",
    ))
}
