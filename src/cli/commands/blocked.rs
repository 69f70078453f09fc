use super::prelude::*;
use crate::tracker::engine::holds::Blocked;
use crate::tracker::query::blockers;

pub const EXAMPLE: &str = "blocked --parent app-a1b2";

/// List the work that waits, and what it waits for
#[derive(clap::Args)]
pub struct Args {
    /// Only this bead
    id: Option<String>,
    #[command(flatten)]
    past: flags::AsOf,
    #[command(flatten)]
    filters: flags::SharedFilters,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let criteria = args.filters.criteria()?;
    Ok(Report::new(
        args.past.tracker(context)?.read(|view| {
            let among = args
                .id
                .as_ref()
                .map(|id| view.find(id))
                .transpose()?
                .map(|bead| vec![bead.key]);
            blockers::blocked(
                view,
                &criteria.narrow(
                    view,
                    Filter {
                        among,
                        ..Filter::blockable()
                    },
                )?,
            )
        })?,
        |blocked| {
            blocked
                .iter()
                .map(|held| to_json(held, |by| by.id().into()))
                .collect()
        },
        |blocked, page| {
            if blocked.is_empty() {
                page.line("Nothing is blocked.")
            } else {
                write(page, blocked)
            }
        },
    ))
}

pub fn to_json(held: &Blocked, blocker: impl Fn(&Bead) -> Value) -> Value {
    let mut json = json!(held.bead);
    json["blocked_by"] = held.by.iter().map(blocker).collect();
    json["blocked_by_count"] = held.by.len().into();
    json["blocked_because"] = json!(held.reasons);
    if held.skipped {
        json["skipped"] = true.into();
    }
    json
}

pub fn write(page: &mut page::Page, blocked: &[Blocked]) {
    let lines = blocked.iter().map(|held| {
        let skipped = held
            .skipped
            .then(|| "is skipped: its failure path was not taken".to_owned());
        (
            rows::cells(&held.bead),
            held.reasons.iter().cloned().chain(skipped).collect(),
        )
    });
    page.annotated_table(rows::ALIGNED, lines.collect());
}
