use super::prelude::*;
use crate::model::query;
use crate::tracker::query::criteria::Criteria;
use crate::tracker::query::details;

pub const EXAMPLE: &str = "query 'type=bug AND (priority<=1 OR label=regression) AND updated>7d'";

/// List the beads that match an expression
///
/// Comparisons FIELD OP VALUE (= != < <= > >=) combine with parentheses, NOT, AND and OR. The
/// fields are status, type, priority, assignee, owner, role, label, parent, mol_type,
/// has_metadata_key and metadata.KEY; title, description and notes (= means contains); id and spec
/// (a trailing * matches a beginning); ready, blocked, pinned, ephemeral and template (true or
/// false; the first two can stand alone); created, updated, closed, started and due (dates as in
/// `list`; = matches the day). `none` matches an empty value.
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true)]
    expression: Vec<String>,
    /// The most to show, or 0 for all
    #[arg(short = 'n', long, default_value_t = 50)]
    limit: usize,
    /// Include finished beads, as a query on status does anyway
    #[arg(short, long)]
    all: bool,
    #[command(flatten)]
    sorting: flags::Sorting,
    /// Show descriptions too
    #[arg(long)]
    long: bool,
    /// Only show how the expression is read
    #[arg(long)]
    parse_only: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let expression = args.expression.join(" ");
    let query = query::parse(&expression, &context.local_now())?;
    if args.parse_only {
        return Ok(Report::said(json!({"query": query.reading}), query.reading));
    }
    let criteria = Criteria {
        query: Some(expression),
        ..Criteria::default()
    };
    let shown = if args.all {
        Filter::everything()
    } else {
        Filter::default()
    };
    let (order, limit) = (args.sorting.order(), flags::limit(args.limit));
    let listing = context.tracker()?.read(|view| {
        details::rows(
            view,
            &criteria.narrow(view, shown.clone())?,
            order,
            args.sorting.reverse,
            limit,
        )
    })?;
    Ok(rows::report(
        rows::shown(context, listing),
        rows::Layout {
            long: args.long,
            ..Default::default()
        },
        "No beads match.",
    ))
}
