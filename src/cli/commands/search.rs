use super::prelude::*;
use crate::model::{Memory, Object, field};
use crate::tracker::query::details::Row;
use crate::tracker::query::filter::Statuses;
use crate::tracker::query::search::{self, Snippet};

pub const EXAMPLE: &str = "search login timeout --all";

/// Find beads and memories by their text, best match first
#[derive(clap::Args)]
pub struct Args {
    /// Part of a title or id, or words from anywhere in a bead
    #[arg(required_unless_present = "query")]
    words: Vec<String>,
    /// The same as WORDS
    #[arg(long, conflicts_with = "words", value_name = "TEXT")]
    query: Option<String>,
    /// The most beads to show, or 0 for all
    #[arg(short = 'n', long, default_value_t = 50)]
    limit: usize,
    /// Include finished beads
    #[arg(long)]
    all: bool,
    /// Leave out memories
    #[arg(long)]
    no_memories: bool,
    #[command(flatten)]
    sorting: flags::Sorting,
    /// Show whole descriptions instead of snippets
    #[arg(long)]
    long: bool,
    #[command(flatten)]
    filters: flags::ListFilters,
}

type Results = (Vec<(Row, Option<Snippet>)>, Vec<(Memory, Option<Snippet>)>);

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let statuses = if args.all {
        Statuses::All
    } else {
        Statuses::Unfinished
    };
    let criteria = args.filters.criteria()?;
    let text = args.query.unwrap_or(args.words.join(" "));
    let order = args
        .sorting
        .is_given()
        .then(|| (args.sorting.order(), args.sorting.reverse));
    let mut found = context.tracker()?.read(|view| {
        let filter = criteria.narrow(
            view,
            Filter {
                statuses: statuses.clone(),
                ..Filter::default()
            },
        )?;
        search::search(view, &text, &filter, order, flags::limit(args.limit))
    })?;
    if args.no_memories {
        found.memories.clear();
    }
    Ok(Report::new(
        (rows::shown(context, found.beads), found.memories),
        to_json,
        move |results, page| {
            write(page, results, args.long);
        },
    ))
}

fn to_json((beads, memories): &Results) -> Value {
    let with_snippet = |mut json: Object, snippet: &Option<Snippet>| {
        json.retain(|field, _| !["dependencies", "parent"].contains(&field.as_str()));
        json.extend(snippet.iter().flat_map(|snippet| {
            [
                ("snippet".into(), json!(snippet.text)),
                ("snippet_field".into(), json!(snippet.field)),
            ]
        }));
        Value::from(json)
    };
    let memory_json = |memory: &Memory| {
        [
            ("_type", "memory"),
            ("key", memory.key()),
            ("value", memory.value()),
        ]
        .into_iter()
        .map(|(field, text)| (field.into(), text.into()))
        .collect()
    };
    let memories = memories
        .iter()
        .map(|(memory, snippet)| with_snippet(memory_json(memory), snippet));
    beads
        .iter()
        .map(|(row, snippet)| with_snippet(row.to_json(), snippet))
        .chain(memories)
        .collect()
}

fn write(page: &mut page::Page, (beads, memories): &Results, long: bool) {
    if beads.is_empty() && memories.is_empty() {
        return page.line("Nothing matches. Finished beads are searched only with --all.");
    }
    let lines = beads.iter().map(|(row, snippet)| {
        let remarks = match long {
            true => row
                .bead
                .get(field::DESCRIPTION)
                .lines()
                .map(str::to_owned)
                .collect(),
            false => snippet
                .iter()
                .map(|snippet| format!("{}: {}", snippet.field, snippet.text))
                .collect(),
        };
        (rows::row_cells(row), remarks)
    });
    page.annotated_table(rows::ALIGNED, lines.collect());
    if !memories.is_empty() {
        page.heading("Memories");
        for (memory, snippet) in memories {
            page.field(
                memory.key(),
                snippet
                    .as_ref()
                    .filter(|_| !long)
                    .map_or(memory.value(), |snippet| &snippet.text),
            );
        }
    }
}
