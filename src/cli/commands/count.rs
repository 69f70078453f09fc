use super::prelude::*;
use crate::model::BeadFlags;
use crate::tracker::query::{lists, statistics};

pub const EXAMPLE: &str = "count --status open --by-priority";

/// Count beads, finished ones too
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("grouping")))]
pub struct Args {
    /// Group by status
    #[arg(long, group = "grouping")]
    by_status: bool,
    /// Group by priority
    #[arg(long, group = "grouping")]
    by_priority: bool,
    /// Group by type
    #[arg(long, group = "grouping")]
    by_type: bool,
    /// Group by assignee
    #[arg(long, group = "grouping")]
    by_assignee: bool,
    /// Group by label
    #[arg(long, group = "grouping")]
    by_label: bool,
    #[command(flatten)]
    filters: flags::ListFilters,
}

type Grouping = fn(&Bead) -> Vec<String>;

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let criteria = args.filters.criteria()?;
    let groupings: [(bool, Grouping); 5] = [
        (args.by_status, |bead| vec![bead.status().into()]),
        (args.by_priority, |bead| {
            vec![format!("P{}", bead.priority())]
        }),
        (args.by_type, |bead| vec![bead.issue_type().into()]),
        (args.by_assignee, |bead| {
            vec![
                if bead.assignee().is_empty() {
                    "(unassigned)"
                } else {
                    bead.assignee()
                }
                .into(),
            ]
        }),
        (args.by_label, |bead| {
            bead.labels()
                .chain(bead.labels().next().is_none().then_some("(no labels)"))
                .map(Into::into)
                .collect()
        }),
    ];
    let grouping = groupings
        .into_iter()
        .find(|(chosen, _)| *chosen)
        .map(|(_, grouping)| grouping);
    let counts = context.tracker()?.read(|view| {
        let filter = criteria.narrow(
            view,
            Filter {
                hidden: BeadFlags::WISP,
                ..Filter::everything()
            },
        )?;
        Ok((
            lists::count(view, &filter)?,
            grouping
                .map(|groups| statistics::count_by(view, &filter, groups))
                .transpose()?,
        ))
    })?;
    let (total, Some(groups)) = counts else {
        return Ok(Report::said(
            json!({"count": counts.0}),
            counts.0.to_string(),
        ));
    };
    Ok(Report::new(
        groups,
        move |groups| {
            json!({
                "total": total,
                "groups": groups.iter().map(|(group, count)| json!({"group": group, "count": count})).collect::<Value>(),
            })
        },
        move |groups, page| {
            let lines = groups
                .iter()
                .map(|(group, count)| (page::PLAIN, group.as_str(), *count))
                .chain([(page::STRONG, "Total", total)]);
            page.table(
                "",
                1,
                lines.map(|(style, group, count)| {
                    vec![(style, group.into()), (style, count.to_string())]
                }),
            );
        },
    ))
}
