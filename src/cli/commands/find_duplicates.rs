use super::prelude::*;
use crate::model::BeadFlags;
use crate::tracker::query::look_alikes::{self, Pair};

pub const EXAMPLE: &str = "find-duplicates --threshold 0.4";

/// List the pairs of unfinished beads that may be the same work. It closes nothing
#[derive(clap::Args)]
pub struct Args {
    /// The least similarity, from 0 to 1
    #[arg(long, default_value_t = 0.5)]
    threshold: f64,
    /// The most pairs to show, or 0 for all
    #[arg(short = 'n', long, default_value_t = 50)]
    limit: usize,
    /// The only method compares words
    #[arg(long, default_value = "mechanical", value_parser = ["mechanical"], hide_short_help = true)]
    method: String,
    #[command(flatten)]
    filters: flags::ListFilters,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let Args {
        threshold, method, ..
    } = args;
    if !(0.0..=1.0).contains(&threshold) {
        return Code::InvalidInput.fail(
            format!("the threshold is {threshold}"),
            "Give a number from 0 to 1, such as 0.5.",
        );
    }
    let criteria = args.filters.criteria()?;
    let listing = context.tracker()?.read(|view| {
        let mut filter = Filter::listed();
        filter.hidden |= BeadFlags::WISP;
        look_alikes::pairs(
            view,
            &criteria.narrow(view, filter)?,
            threshold,
            flags::limit(args.limit),
        )
    })?;
    let json = move |pairs: &Vec<Pair>| {
        let entry = |Pair {
                         beads: [one, other],
                         similarity,
                     }: &Pair| {
            json!({
                "issue_a_id": one.id(), "issue_b_id": other.id(),
                "issue_a_title": one.title(), "issue_b_title": other.title(),
                "similarity": similarity, "method": method,
            })
        };
        json!({"pairs": pairs.iter().map(entry).collect::<Value>(), "count": pairs.len(), "method": method, "threshold": threshold})
    };
    Ok(Report::new(
        rows::shown(context, listing),
        json,
        |pairs, page| {
            if pairs.is_empty() {
                return page.line("No likely duplicates. A lower --threshold looks further.");
            }
            for pair in pairs {
                page.heading(&format!("{:.0}% alike", pair.similarity * 100.0));
                rows::table(page, "", &pair.beads);
            }
            page.aside("Read both, and if they are the same work: git bd duplicate ID --of ID");
        },
    ))
}
