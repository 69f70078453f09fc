use super::prelude::*;
use crate::model::Time;
use crate::tracker::query::criteria::Criteria;
use crate::tracker::query::overview;

pub const EXAMPLE: &str = "stale --days 14 --status in_progress";

/// List the beads that no one has touched for a while, longest first
#[derive(clap::Args)]
pub struct Args {
    /// How many days without a change
    #[arg(short, long, default_value_t = 30)]
    days: u32,
    /// Only these statuses [default: open, in_progress, and the custom ones that are active or wip]
    #[arg(short, long, value_delimiter = ',')]
    status: Vec<String>,
    /// The most to show, or 0 for all
    #[arg(short = 'n', long, default_value_t = 50)]
    limit: usize,
    #[command(flatten)]
    filters: flags::SharedFilters,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let now = context.clock.now();
    let criteria = Criteria {
        statuses: args.status,
        ..args.filters.criteria()?
    };
    let listing = context
        .tracker()?
        .read(|view| overview::stale(view, &criteria, args.days, flags::limit(args.limit)))?;
    let cells = move |bead: &Bead| {
        let mut cells = rows::cells(bead);
        cells.insert(
            rows::ALIGNED,
            (
                page::BUSY,
                format!("{}d", now.since(bead.updated()) / Time::DAY),
            ),
        );
        cells
    };
    Ok(Report::new(
        rows::shown(context, listing),
        |beads| json!(beads),
        move |beads, page| match beads.is_empty() {
            true => page.line("Nothing is stale."),
            false => page.table("", rows::ALIGNED + 1, beads.iter().map(cells)),
        },
    ))
}
