use super::prelude::*;
use crate::agent::links::Link;
use crate::cli::environment::is_agent;
use crate::cli::render::drawing::{self, Notation};
use crate::model::BeadFlags;
use crate::tracker::engine::Tracker;
use crate::tracker::query::details;
use crate::tracker::query::filter::Statuses;

pub const EXAMPLE: &str =
    "list --status in_progress --assignee alice\nlist --all --label backend --sort updated -n 20";

/// List beads, most urgent first; finished ones only if asked
#[derive(clap::Args)]
pub struct Args {
    /// The most to show, or 0 for all [default: 50]
    #[arg(short = 'n', long)]
    limit: Option<usize>,
    /// Include finished beads, with no limit
    #[arg(long)]
    all: bool,
    /// Only what is ready
    #[arg(long)]
    ready: bool,
    /// Include the peers' beads, as of their last fetch
    #[arg(long, conflicts_with = "as_of")]
    peers: bool,
    /// Include templates
    #[arg(long)]
    include_templates: bool,
    /// Include gates
    #[arg(long)]
    include_gates: bool,
    /// Include beads of the types agent, rig, role and message
    #[arg(long)]
    include_infra: bool,
    #[command(flatten)]
    sorting: flags::Sorting,
    /// Put children under their parents, as is the default unless sorting
    #[arg(long, visible_alias = "pretty", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    tree: Option<bool>,
    /// The same as --tree=false
    #[arg(long)]
    flat: bool,
    /// Show descriptions too
    #[arg(long)]
    long: bool,
    /// Accepted for bd's scripts, and ignored: the labels cost nothing to read
    #[arg(long, hide_short_help = true)]
    skip_labels: bool,
    /// Keep the list on the screen and redraw it when it changes
    #[arg(short, long, conflicts_with_all = ["as_of", "format"])]
    watch: bool,
    /// Print the beads and their edges in a graph notation
    #[arg(long, value_name = "NOTATION")]
    format: Option<Notation>,
    #[command(flatten)]
    past: flags::AsOf,
    #[command(flatten)]
    filters: flags::ListFilters,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let mut filter = if args.ready {
        Filter::ready()
    } else {
        Filter::listed()
    };
    if args.all {
        filter.statuses = Statuses::All;
    }
    let included = [
        (args.include_templates, BeadFlags::TEMPLATE),
        (args.include_gates, BeadFlags::GATE),
        (args.include_infra, BeadFlags::INFRASTRUCTURE),
    ];
    for (_, flags) in included.into_iter().filter(|(wanted, _)| *wanted) {
        filter.hidden &= !flags;
    }
    filter.peers = args.peers;
    let criteria = args.filters.criteria()?;
    let tree = args.tree.unwrap_or(!args.sorting.is_given()) && !args.flat;
    filter.descendants |= tree && !context.globals.json;

    let usual = if is_agent() { 20 } else { 50 };
    let limit = flags::limit(args.limit.unwrap_or(if args.all { 0 } else { usual }));
    let report = |tracker: &Tracker| {
        let listing = tracker.read(|view| {
            let mut filter = criteria.narrow(view, filter.clone())?;
            // bd's clients ask for the children of beads that are gone, and expect none.
            if let Some(Err(error)) = filter.parent.as_ref().map(|parent| view.find(parent))
                && Code::of(&error) == Code::NotFound
                && context.globals.json
                && Link::BD.started_us()
            {
                view.note(error.to_string());
                (filter.parent, filter.among) = (None, Some(Vec::new()));
            }
            details::rows(
                view,
                &filter,
                args.sorting.order(),
                args.sorting.reverse,
                limit,
            )
        })?;
        let rows = rows::shown(context, listing);
        Ok(match args.format {
            Some(notation) => Report::new(
                rows,
                |rows| rows::to_json(rows),
                move |rows, page| drawing::write(page, notation, rows),
            ),
            None => rows::report(
                rows,
                rows::Layout {
                    tree,
                    sorted: args.sorting.is_given(),
                    long: args.long,
                },
                "No beads match.",
            ),
        })
    };
    match args.watch {
        true => context.redraw(report),
        false => report(&args.past.tracker(context)?),
    }
}
