use std::collections::HashSet;

use super::prelude::*;
use crate::cli::output::page::{Cell, Page};
use crate::tracker::query::waves::{self, Waves};

pub const EXAMPLE: &str = "waves app-a1b2";

/// Group unfinished work into waves that can run side by side, and mark the critical path
#[derive(clap::Args)]
pub struct Args {
    /// Only the work below this bead
    epic: Option<String>,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let waves = context.tracker()?.read(|view| {
        waves::waves(
            view,
            &Filter::plan(
                args.epic
                    .as_ref()
                    .map(|id| view.find(id))
                    .transpose()?
                    .as_ref(),
            ),
        )
    })?;
    Ok(Report::new(waves, to_json, |waves, page| {
        write(page, waves, &|_| None)
    }))
}

pub fn to_json(
    Waves {
        waves,
        critical,
        stuck,
    }: &Waves,
) -> Value {
    let wave = |(beads, number): (&Vec<Bead>, usize)| json!({"wave": number, "issues": beads});
    json!({
        "waves": waves.iter().zip(1..).map(wave).collect::<Value>(),
        "critical_path": critical.iter().map(Bead::id).collect::<Value>(),
        "max_parallelism": waves.iter().map(Vec::len).max().unwrap_or_default(),
        "stuck": stuck,
    })
}

/// `remark` gives what to add to a bead's line.
pub fn write(
    page: &mut Page,
    Waves {
        waves,
        critical,
        stuck,
    }: &Waves,
    remark: &dyn Fn(&Bead) -> Option<Cell>,
) {
    let marked: HashSet<_> = critical.iter().map(|bead| bead.key).collect();
    let line = |bead: &Bead| {
        let mark = (
            page::BAD,
            if marked.contains(&bead.key) { "*" } else { " " }.to_owned(),
        );
        [mark]
            .into_iter()
            .chain(rows::cells(bead))
            .chain(remark(bead))
            .collect()
    };
    let mut lines = page
        .table_lines(0, rows::ALIGNED + 1, waves.iter().flatten().map(line))
        .into_iter();
    for (wave, number) in waves.iter().zip(1..) {
        page.heading(&format!("Wave {number}"));
        page.text.extend(lines.by_ref().take(wave.len()));
    }
    if !stuck.is_empty() {
        page.heading("On or behind a loop; see `git bd dep cycles`");
        rows::table(page, "   ", stuck);
    }
    match critical.iter().map(Bead::id).collect::<Vec<_>>() {
        path if path.is_empty() && stuck.is_empty() => page.line("No unfinished work."),
        path if path.is_empty() => {}
        path => page.block("", &format!("\n* Critical path: {}", path.join(" → "))),
    }
}
