use super::prelude::*;
use crate::model::{Memory, Object, field};
use crate::tracker::query::details::Row;
use crate::tracker::query::filter::Statuses;
use crate::tracker::query::ranking::Method;
use crate::tracker::query::search::{self, Match};

pub const EXAMPLE: &str = "search login timeout --all";

/// Find beads and memories by their text, best match first
#[derive(clap::Args)]
pub struct Args {
    /// Part of a title or id, words from anywhere in a bead, or a sentence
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
    /// Only what has every word. Without this, partial matches follow when there are under ten
    #[arg(long)]
    exact: bool,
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

struct Results {
    beads: Vec<Match<Row>>,
    memories: Vec<Match<Memory>>,
    method: Method,
}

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
        search::search(
            view,
            &filter,
            &search::Request {
                text: &text,
                order,
                limit: flags::limit(args.limit),
                exact: args.exact,
            },
        )
    })?;
    if args.no_memories {
        found.memories.clear();
    }
    if found.hidden > 0 {
        context.notes.add(format!(
            "this leaves out {}; add --all",
            counted(found.hidden, "finished bead")
        ));
    }
    let results = Results {
        beads: rows::shown(context, found.beads),
        memories: found.memories,
        method: found.method,
    };
    Ok(Report::new(results, to_json, move |results, page| {
        write(page, results, args.long)
    }))
}

pub fn bead_json(row: &Row) -> Object {
    let mut json = row.to_json();
    json.retain(|field, _| !["dependencies", "parent"].contains(&field.as_str()));
    json
}

pub fn memory_json(memory: &Memory) -> Object {
    let fields = [
        ("_type", "memory"),
        ("key", memory.key()),
        ("value", memory.value()),
    ];
    fields
        .into_iter()
        .map(|(field, text)| (field.into(), text.into()))
        .collect()
}

fn match_json<T>(found: &Match<T>, mut json: Object, method: Method) -> Object {
    if let Some(snippet) = &found.snippet {
        json.insert("snippet".into(), json!(snippet.text));
        json.insert("snippet_field".into(), json!(snippet.field));
    }
    if found.is_partial {
        json.insert("match".into(), json!("partial"));
        json.insert("ranked_by".into(), json!(method));
    }
    json
}

fn to_json(
    Results {
        beads,
        memories,
        method,
    }: &Results,
) -> Value {
    let beads = beads
        .iter()
        .map(|found| match_json(found, bead_json(&found.item), *method));
    let memories = memories
        .iter()
        .map(|found| match_json(found, memory_json(&found.item), *method));
    beads.chain(memories).collect()
}

fn write(
    page: &mut page::Page,
    Results {
        beads,
        memories,
        method,
    }: &Results,
    long: bool,
) {
    if beads.is_empty() && memories.is_empty() {
        return page.line("Nothing matches.");
    }
    let line = |found: &Match<Row>| {
        let remarks = match long {
            true => found
                .item
                .bead
                .get(field::DESCRIPTION)
                .lines()
                .map(str::to_owned)
                .collect(),
            false => found
                .snippet
                .iter()
                .map(|snippet| format!("{}: {}", snippet.field, snippet.text))
                .collect(),
        };
        (rows::row_cells(&found.item), remarks)
    };
    let (whole, partial) = beads.split_at(beads.partition_point(|found| !found.is_partial));
    page.annotated_table(rows::ALIGNED, whole.iter().map(line).collect());
    if !partial.is_empty() {
        page.heading(&format!("Partial matches, {}", method.describe()));
        page.annotated_table(rows::ALIGNED, partial.iter().map(line).collect());
    }
    if !memories.is_empty() {
        page.heading("Memories");
    }
    for Match {
        item: memory,
        snippet,
        is_partial,
    } in memories
    {
        let text = snippet
            .as_ref()
            .filter(|_| !long)
            .map_or(memory.value(), |snippet| &snippet.text);
        let mark = if *is_partial { " (partial match)" } else { "" };
        page.field(&format!("{}{mark}", memory.key()), text);
    }
}
