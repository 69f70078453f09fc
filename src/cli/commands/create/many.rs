//! `create --file`, `--plan` and `--graph`.

use std::path::Path;

use crate::cli::args::sources;
use crate::cli::commands::prelude::*;
use crate::input::graph_plan::{self, GraphPlan};
use crate::input::{markdown, outline};
use crate::model::{Edge, Object};
use crate::tracker::edit::create::{self, NewBead};
use crate::tracker::edit::plans::{self, End, Plan, PlanEdge};
use crate::tracker::engine::Tracker;

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// bd's Markdown, with a bead for each `## Title`.
    Flat,
    Outline,
    Graph,
}

pub struct Request<'a> {
    pub path: &'a Path,
    pub layout: Layout,
    /// The flags of the command line, which fill in what a bead of the file leaves unsaid.
    pub defaults: NewBead,
    pub silent: bool,
}

fn read(path: &Path, layout: Layout) -> Result<GraphPlan> {
    let (source, text) = (sources::name(path), sources::read(path)?);
    let (plan, warnings) = match layout {
        Layout::Graph => return graph_plan::parse(&text, &source),
        Layout::Outline => outline::parse(&text, &source)?,
        Layout::Flat if !markdown::has_beads(&text) && outline::has_checklist(&text) => {
            outline::parse(&text, &source)?
        }
        Layout::Flat => {
            let advice = outline::has_structure(&text).then(|| {
                format!("--file keeps checklists, parents and roles as text; `--plan {source}` would make nested beads of them")
            });
            (markdown::parse(&text, &source)?, Vec::from_iter(advice))
        }
    };
    Ok(GraphPlan {
        plan,
        keys: Vec::new(),
        message: None,
        warnings,
    })
}

pub fn run(request: Request<'_>, tracker: &Tracker) -> Result<Report> {
    let Request {
        path,
        layout,
        defaults,
        silent,
    } = request;
    let GraphPlan {
        mut plan,
        keys,
        message,
        warnings,
    } = read(path, layout)?;
    for warning in warnings {
        tracker.note(warning);
    }
    let (is_graph, dry_run) = (layout == Layout::Graph, tracker.session.dry_run);
    apply_defaults(&mut plan, &defaults);
    plan.numbers_children = true;
    let made = tracker.write(|tx| {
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
