use super::prelude::*;
use crate::cli::output::projection::plain;
use crate::cli::render::changes::event_cells;
use crate::model::excerpt;
use crate::tracker::history::log::Event;
use crate::tracker::history::versions;

pub const EXAMPLE: &str = "blame app-a1b2";

/// Say who last set each field of a bead
#[derive(clap::Args)]
pub struct Args {
    id: String,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let entry = |(field, value, event): &(String, Value, Option<Event>)| {
        let (commit, actor, time) = (
            event.as_ref().map(|event| &event.commit),
            event.as_ref().map(|event| &event.actor),
            event.as_ref().map(|event| event.time),
        );
        json!({"field": field, "value": value, "commit": commit, "actor": actor, "time": time})
    };
    let cells = |(field, value, event): &(String, Value, Option<Event>)| {
        let mut cells = event.as_ref().map(event_cells).unwrap_or_default();
        cells.resize(3, Default::default());
        cells.extend([
            (page::STRONG, field.clone()),
            (page::PLAIN, excerpt(&plain(value), 100)),
        ]);
        cells
    };
    let fields = context
        .tracker()?
        .read(|view| versions::blame(view, &view.find_even_deleted(&args.id)?))?;
    Ok(Report::new(
        fields,
        move |fields| fields.iter().map(entry).collect(),
        move |fields, page| page.table("", 4, fields.iter().map(cells)),
    ))
}
