use super::prelude::*;
use crate::cli::render::drawing::{self, Notation};
use crate::cli::render::lanes;
use crate::tracker::engine::holds;
use crate::tracker::query::blockers;
use crate::tracker::query::picture::{self, Card};
use crate::web::snapshot;

pub const EXAMPLE: &str = "graph app-a1b2\ngraph --all --dot";

/// Draw the dependencies, each bead below what it waits for
#[derive(clap::Args)]
pub struct Args {
    /// Draw this bead, all below it, and what those wait for or hold; `check` fails if there is a
    /// cycle
    id: Option<String>,
    /// Draw all unfinished beads, as is the default
    #[arg(long, conflicts_with = "id")]
    all: bool,
    /// Print it for Graphviz
    #[arg(long, group = "notation")]
    dot: bool,
    /// Print it for Mermaid, which GitHub draws in Markdown
    #[arg(long, group = "notation")]
    mermaid: bool,
    /// Print the page that `git bd board` writes, for these beads
    #[arg(long, group = "notation")]
    html: bool,
    /// Accepted for bd's scripts, and ignored: there is one drawing
    #[arg(long, visible_alias = "box")]
    compact: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker()?;
    if args.id.as_deref() == Some("check") {
        return tracker.read(check);
    }
    let (root, cards, html) = tracker.read(|view| {
        let root = args.id.as_deref().map(|id| view.find(id)).transpose()?;
        let cards = picture::picture(
            view,
            &root.as_ref().map_or(Ok(Filter::pictured()), |root| {
                picture::surroundings(view, root)
            })?,
        )?;
        let keys: Vec<_> = cards.iter().map(|card| card.place.key).collect();
        holds::note_loops(view, &keys)?;
        let html = args
            .html
            .then(|| snapshot::page(view, Some(keys)))
            .transpose()?
            .map(|(html, _)| html);
        Ok((root, cards, html))
    })?;
    let notation = args
        .dot
        .then_some(Notation::Dot)
        .or(args.mermaid.then_some(Notation::Mermaid));
    Ok(Report::new(
        cards,
        move |cards| to_json(root.as_ref(), cards),
        move |cards, page| match (&html, notation) {
            (Some(html), _) => page.text.push_str(html),
            (_, Some(notation)) => {
                drawing::write(page, notation, cards.iter().map(|card| &card.row))
            }
            _ if cards.is_empty() => page.line("No unfinished beads."),
            _ => lanes::write(page, cards),
        },
    ))
}

/// bd's shape, capitals and all.
fn to_json(root: Option<&Bead>, cards: &[Card]) -> Value {
    let (mut layers, mut nodes) = (Vec::<Vec<&str>>::new(), json!({}));
    for Card { row, place, .. } in cards {
        layers.resize(layers.len().max(place.layer + 1), Vec::new());
        let before: Value = place
            .after
            .iter()
            .map(|at| cards[*at].row.bead.id())
            .collect();
        nodes[row.bead.id()] = json!({
            "Issue": row.bead,
            "Layer": place.layer,
            "Position": layers[place.layer].len(),
            "DependsOn": before,
        });
        layers[place.layer].push(row.bead.id());
    }
    json!({
        "root": root,
        "issues": cards.iter().map(|card| &card.row.bead).collect::<Vec<_>>(),
        "layout": {"Nodes": nodes, "Layers": layers, "MaxLayer": layers.len().saturating_sub(1), "RootID": root.map_or("", Bead::id)},
    })
}

fn check(view: &View<'_>) -> Result<Report> {
    match blockers::loops(view)?.as_slice() {
        [] => Ok(Report::done(
            json!({"clean": true, "cycles": []}),
            ["The graph has no cycle".to_owned()],
        )),
        loops @ [first, ..] => Code::Cycle.fail(
            format!(
                "the graph has {}: {}",
                counted(loops.len(), "cycle"),
                first.path
            ),
            "`git bd dep cycles` lists them; remove one edge of each.",
        ),
    }
}
