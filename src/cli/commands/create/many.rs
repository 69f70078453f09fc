//! `create --file` and `create --graph`.

use std::path::Path;

use crate::cli::args::sources;
use crate::cli::commands::prelude::*;
use crate::input::{graph_plan, markdown};
use crate::model::{Edge, Object};
use crate::tracker::edit::create::{self, NewBead};
use crate::tracker::edit::plans::{self, End, Plan, PlanEdge};

pub struct Request<'a> {
    pub path: &'a Path,
    pub is_graph: bool,
    /// The flags of the command line, which fill in what a bead of the file leaves unsaid.
    pub defaults: NewBead,
    pub dry_run: bool,
    pub silent: bool,
}

pub fn run(request: Request<'_>, context: &Context<'_>) -> Result<Report> {
    let Request {
        path,
        is_graph,
        defaults,
        dry_run,
        silent,
    } = request;
    let (source, text) = (sources::name(path), sources::read(path)?);
    let (mut plan, keys, message) = match is_graph {
        true => graph_plan::parse(&text, &source)
            .map(|graph| (graph.plan, graph.keys, graph.message))?,
        false => (markdown::parse(&text, &source)?, Vec::new(), None),
    };
    apply_defaults(&mut plan, &defaults);
    plan.numbers_children = true;
    let made = context.tracker_for(dry_run)?.write(|tx| {
        tx.message.describe(
            message
                .clone()
                .unwrap_or(format!("create {}", counted(plan.nodes.len(), "bead"))),
        );
        let (beads, edges) = plans::create_plan(tx, &plan)?;
        for bead in &beads {
            create::require_description(tx, bead)?;
        }
        Ok((beads, edges))
    })?;
    Ok(Report::new(
        made,
        move |(beads, _)| match is_graph {
            true => {
                json!({"ids": keys.iter().zip(beads).map(|(key, bead)| (key.clone(), bead.id().into())).collect::<Object>()})
            }
            false => json!(beads),
        },
        move |(beads, edges), page| {
            if silent {
                for bead in beads {
                    page.line(bead.id());
                }
                return;
            }
            page.result(format!(
                "{} {}",
                if dry_run { "Would create" } else { "Created" },
                counted(beads.len(), "bead")
            ));
            rows::table(page, "  ", beads);
            for edge in edges {
                page.aside(&edge.sentence());
            }
        },
    ))
}

fn apply_defaults(plan: &mut Plan, defaults: &NewBead) {
    for (index, node) in plan.nodes.iter_mut().enumerate() {
        node.fields.fall_back_on(&defaults.fields);
        let has_parent = plan
            .edges
            .iter()
            .any(|edge| edge.from == End::Node(index) && edge.kind == Edge::PARENT);
        let parent = defaults.parent.clone().filter(|_| !has_parent);
        plan.edges
            .extend(parent.map(|parent| {
                PlanEdge::new(End::Node(index), End::Existing(parent), Edge::PARENT)
            }));
    }
}
