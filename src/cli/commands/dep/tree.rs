use crate::cli::commands::prelude::*;
use crate::cli::render::drawing::{self, Notation};
use crate::model::Edge;
use crate::tracker::query::details;
use crate::tracker::query::tree::{self, Branch, Direction, keep_paths_to};

/// Show everything that a bead depends on, or that depends on it
#[derive(clap::Args)]
pub struct Args {
    id: String,
    /// down for what it depends on, up for what depends on it
    #[arg(long, default_value = "down", value_parser = ["down", "up", "both"])]
    direction: String,
    /// The same as --direction up
    #[arg(long, conflicts_with = "direction")]
    reverse: bool,
    /// How many levels to follow
    #[arg(short = 'd', long, default_value_t = 50, value_name = "LEVELS")]
    max_depth: usize,
    /// Only beads with this status, and the way to them
    #[arg(long)]
    status: Option<String>,
    /// Name a bead again wherever it is reached
    #[arg(long)]
    show_all_paths: bool,
    /// Print it in a graph notation
    #[arg(long, value_name = "NOTATION")]
    format: Option<Notation>,
}

pub fn run(args: &Args, context: &Context<'_>) -> Result<Report> {
    let directions: &[Direction] = match args.direction.as_str() {
        "both" => &[Direction::Down, Direction::Up],
        "down" if !args.reverse => &[Direction::Down],
        _ => &[Direction::Up],
    };
    let notation = args.format;
    let found = context.tracker()?.read(|view| {
        let mut branches = tree::tree(
            view,
            view.find(&args.id)?,
            directions,
            args.max_depth,
            args.show_all_paths,
        )?;
        if let Some(status) = &args.status {
            keep_paths_to(view, &mut branches, status);
        }
        let drawn = branches
            .iter()
            .filter(|_| notation.is_some())
            .map(|branch| details::row(view, branch.bead.clone()));
        let drawn = drawn.collect::<Result<Vec<_>>>()?;
        Ok((branches, drawn))
    })?;
    Ok(Report::new(
        found,
        |(branches, _)| branches.iter().map(to_json).collect(),
        move |(branches, drawn), page| match notation {
            Some(notation) => drawing::write(page, notation, drawn),
            None => page.table("", rows::ALIGNED, branches.iter().map(cells)),
        },
    ))
}

fn to_json(branch: &Branch) -> Value {
    let mut json = json!(branch.bead);
    json["depth"] = branch.depth.into();
    json["parent_id"] = branch.from.as_ref().map_or("", |(id, ..)| id).into();
    if let Some((_, kind, _)) = &branch.from {
        json["edge_from_parent"] = kind.as_str().into();
    }
    json["truncated"] = branch.truncated.into();
    if branch.is_outside {
        json["external"] = true.into();
    }
    json
}

fn cells(branch: &Branch) -> Vec<page::Cell> {
    let relation = match branch
        .from
        .as_ref()
        .map(|(_, kind, direction)| (kind.as_str(), *direction))
    {
        None => String::new(),
        Some((Edge::BLOCKS, Direction::Down)) => "waits for: ".into(),
        Some((Edge::BLOCKS, Direction::Up)) => "blocks: ".into(),
        Some((Edge::PARENT, Direction::Down)) => "parent: ".into(),
        Some((Edge::PARENT, Direction::Up)) => "child: ".into(),
        Some((kind, Direction::Down)) => format!("{kind}: "),
        Some((kind, Direction::Up)) => format!("{kind}, from: "),
    };
    let mut cells = rows::cells(&branch.bead);
    cells[rows::ALIGNED]
        .1
        .insert_str(0, &(rows::branch(branch.depth) + &relation));
    if branch.truncated {
        cells.push((page::FAINT, "(more below)".into()));
    }
    cells
}
