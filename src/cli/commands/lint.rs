use super::prelude::*;
use crate::tracker::engine::resolving;
use crate::tracker::query::criteria::Criteria;
use crate::tracker::query::filter::Statuses;
use crate::tracker::query::lint::missing_sections;
use crate::tracker::query::lists;

pub const EXAMPLE: &str = "lint --type bug";

/// List the open beads that lack acceptance criteria, or a bug's steps to reproduce
///
/// If any does, it fails, except with --json.
#[derive(clap::Args)]
pub struct Args {
    /// Check only these
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Only these types
    #[arg(
        short = 't',
        long = "type",
        value_delimiter = ',',
        value_name = "TYPES",
        conflicts_with = "ids"
    )]
    kinds: Vec<String>,
    /// Only these statuses, or `all` [default: open]
    #[arg(
        short,
        long,
        value_delimiter = ',',
        value_name = "STATUSES",
        conflicts_with = "ids"
    )]
    status: Vec<String>,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let criteria = Criteria {
        statuses: args.status,
        types: args.kinds,
        ..Criteria::default()
    };
    let open = Filter {
        statuses: Statuses::Like(&["open"]),
        ..Filter::listed()
    };
    let mut beads = context.tracker()?.read(|view| match args.ids.is_empty() {
        true => lists::matching(view, &criteria.narrow(view, open.clone())?),
        false => resolving::each_id(&args.ids, |id| view.find(id)),
    })?;
    let checked = beads.len();
    beads.retain(|bead| !missing_sections(bead).is_empty());
    let lacking = beads.len();
    let lines = |bead: &Bead| {
        (
            rows::cells(bead),
            vec![format!("lacks {}", missing_sections(bead).join(" and "))],
        )
    };
    let report = Report::new(
        beads,
        |beads| to_json(beads),
        move |beads, page| match lacking {
            0 => page.line(format!(
                "{} checked, and none lacks a section.",
                counted(checked, "bead")
            )),
            _ => page.annotated_table(rows::ALIGNED, beads.iter().map(lines).collect()),
        },
    );
    if lacking == 0 || context.globals.json {
        return Ok(report);
    }
    Ok(report.failing(Code::InvalidInput.error(
        format!("sections are missing from {}", counted(lacking, "bead")),
        "Add them with `git bd update ID --acceptance TEXT`, or to the description.",
    )))
}

fn to_json(beads: &[Bead]) -> Value {
    let (mut results, mut total) = (Vec::new(), 0);
    for bead in beads {
        let missing: Vec<String> = missing_sections(bead)
            .iter()
            .map(|name| format!("## {name}"))
            .collect();
        total += missing.len();
        results.push(json!({
            "id": bead.id(), "title": bead.title(), "type": bead.issue_type(),
            "warnings": missing.len(), "missing": missing,
        }));
    }
    json!({"total": total, "issues": results.len(), "results": results})
}
