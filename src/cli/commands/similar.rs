use super::prelude::*;
use super::search::{bead_json, memory_json};
use crate::model::{Memory, Object};
use crate::tracker::query::details::{self, Row};
use crate::tracker::query::ranking::{Method, Score};
use crate::tracker::query::similar;

pub const EXAMPLE: &str = "similar app-a1b2\nsimilar \"uploads time out on slow links\"";

/// Rank the beads, finished ones too, and the memories that are most like a bead or a text
#[derive(clap::Args)]
pub struct Args {
    /// A bead, or any text
    #[arg(required = true, value_name = "ID|TEXT")]
    words: Vec<String>,
    /// The most beads to show, or 0 for all
    #[arg(short = 'n', long, default_value_t = 10)]
    limit: usize,
    /// Leave out memories
    #[arg(long)]
    no_memories: bool,
    #[command(flatten)]
    filters: flags::ListFilters,
}

struct Results {
    beads: Vec<(Row, Score)>,
    memories: Vec<(Memory, Score)>,
    method: Method,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let (criteria, most) = (
        args.filters.criteria()?,
        flags::limit(args.limit).unwrap_or(usize::MAX),
    );
    let results = context.tracker()?.read(|view| {
        let filter = criteria.narrow(view, similar::searched())?;
        let found = similar::similar(view, &args.words.join(" "), &filter, most)?;
        let beads = found
            .beads
            .into_iter()
            .map(|(bead, score)| Ok((details::row(view, bead)?, score)));
        Ok(Results {
            beads: beads.collect::<Result<_>>()?,
            memories: if args.no_memories {
                Vec::new()
            } else {
                found.memories
            },
            method: found.method,
        })
    })?;
    Ok(Report::new(results, to_json, write))
}

fn to_json(results: &Results) -> Value {
    let scored = |mut json: Object, score: &Score| {
        json.insert(
            "score".into(),
            json!((score.value * 1000.0).round() / 1000.0),
        );
        json.insert("ranked_by".into(), json!(results.method));
        json
    };
    let beads = results
        .beads
        .iter()
        .map(|(row, score)| scored(bead_json(row), score));
    let memories = results
        .memories
        .iter()
        .map(|(memory, score)| scored(memory_json(memory), score));
    beads.chain(memories).collect()
}

fn write(results: &Results, page: &mut page::Page) {
    if results.beads.is_empty() && results.memories.is_empty() {
        return page.line("Nothing is like it.");
    }
    page.table(
        "",
        rows::ALIGNED,
        results.beads.iter().map(|(row, _)| rows::row_cells(row)),
    );
    if !results.memories.is_empty() {
        page.heading("Memories");
    }
    for (memory, _) in &results.memories {
        page.field(memory.key(), memory.value());
    }
    page.aside(&format!("Best first, {}.", results.method.describe()));
}
