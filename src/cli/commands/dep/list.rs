use crate::cli::commands::prelude::*;
use crate::cli::commands::show;
use crate::tracker::engine::resolving;
use crate::tracker::query::details::{self, Detail, Neighbour};

/// List what beads depend on, or what depends on them
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "ID")]
    ids: Vec<String>,
    /// down for what they depend on, up for what depends on them
    #[arg(long, default_value = "down", value_parser = ["down", "up"])]
    direction: String,
    /// Only edges of this type
    #[arg(short = 't', long = "type", value_name = "TYPE")]
    kind: Option<String>,
}

pub fn run(args: &Args, context: &Context<'_>) -> Result<Report> {
    let down = args.direction == "down";
    let mut details = context
        .tracker()?
        .read(|view| resolving::each_id(&args.ids, |id| details::detail(view, view.find(id)?)))?;
    let wanted = |kind: &str| args.kind.as_deref().is_none_or(|wanted| wanted == kind);
    for detail in &mut details {
        if down {
            detail.targets.append(&mut detail.outside);
        } else {
            detail.targets = std::mem::take(&mut detail.dependents);
        }
        detail.targets.retain(|neighbour| wanted(&neighbour.kind));
        detail.row.edges.retain(|(_, edge)| wanted(edge.kind()));
    }
    let json = move |details: &Vec<Detail>| match details.len() > 1 && down {
        true => details
            .iter()
            .flat_map(|detail| {
                detail
                    .row
                    .edges
                    .iter()
                    .map(|(to, edge)| edge.to_json(detail.row.bead.id(), to))
            })
            .collect(),
        false => details
            .iter()
            .flat_map(|detail| detail.targets.iter().map(Neighbour::to_json))
            .collect(),
    };
    Ok(Report::new(details, json, move |details, page| {
        for detail in details {
            let (id, count) = (detail.row.bead.id(), counted(detail.targets.len(), "bead"));
            page.heading(&if down {
                format!("{id} depends on {count}")
            } else {
                format!("{id} is depended on by {count}")
            });
            show::neighbours(page, &detail.targets.iter().collect::<Vec<_>>(), true);
        }
    }))
}
