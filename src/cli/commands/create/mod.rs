mod many;

use std::path::PathBuf;

use self::many::Layout;
use super::prelude::*;
use crate::model::vocabulary::PROPOSED;
use crate::model::{Edge, field};
use crate::tracker::edit::create::{self, NewBead};
use crate::tracker::edit::edges::NewEdge;
use crate::tracker::engine::attachments::NamedEdge;
use crate::tracker::query::look_alikes;

pub const EXAMPLE: &str = "create \"Fix login\" -t bug -p 1\ncreate \"Write the tests\" --parent app-a1b2 --deps app-c3d4";

/// The arguments that make no sense for a whole file of beads.
const ONE_BEAD: [&str; 6] = ["name", "title", "id", "deps", "waits_for", "validate"];

/// Make a bead
#[derive(clap::Args)]
pub struct Args {
    /// The title
    #[arg(value_name = "TITLE", conflicts_with = "title")]
    name: Option<String>,
    /// Make a bead of each `## Title` in a Markdown file; `### Priority`, `### Labels` and the like
    /// give its fields
    #[arg(short, long, conflicts_with_all = ONE_BEAD)]
    file: Option<PathBuf>,
    /// Make nested beads from the headings and `- [ ]` items of a Markdown file; lines such as
    /// `Role: test` and `Depends on: TITLE` give their fields
    #[arg(long, value_name = "FILE", conflicts_with_all = ONE_BEAD, conflicts_with_all = ["file", "graph"])]
    plan: Option<PathBuf>,
    /// Make beads from JSON: {"nodes": [{"key", "title", "parent_key", ...}], "edges":
    /// [{"from_key", "to_key", "type"}]}
    #[arg(long, value_name = "FILE", conflicts_with_all = ONE_BEAD, conflicts_with = "file")]
    graph: Option<PathBuf>,
    /// Labels
    #[arg(short, long, alias = "label", value_delimiter = ',')]
    labels: Vec<String>,
    /// Make it a child of this bead, with a dotted id and the parent's labels
    #[arg(long, value_name = "ID")]
    parent: Option<String>,
    /// Do not copy the parent's labels
    #[arg(long)]
    no_inherit_labels: bool,
    /// X makes the new bead wait for X; blocks:X makes X wait for it; TYPE:X adds another kind of
    /// edge
    #[arg(long, value_delimiter = ',')]
    deps: Vec<String>,
    /// Wait for the children of this bead
    #[arg(long, value_name = "ID")]
    waits_for: Option<String>,
    /// Whether --waits-for needs all of them or any one
    #[arg(long, value_name = "GATE", requires = "waits_for", value_parser = ["all-children", "any-children"])]
    waits_for_gate: Option<String>,
    /// Keep it from being ready until `git bd approve`
    #[arg(long, conflicts_with = "status")]
    proposed: bool,
    /// Choose the id
    #[arg(long)]
    id: Option<String>,
    /// Accept an --id with another prefix
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    fields: flags::FieldFlags,
    /// Add a "Required Skills" section to the description
    #[arg(long, value_name = "TEXT")]
    skills: Option<String>,
    /// Add a "Context" section to the description
    #[arg(long, value_name = "TEXT")]
    context: Option<String>,
    /// For an event: its kind, such as agent.started
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    event_category: Option<String>,
    /// For an event: who caused it
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    event_actor: Option<String>,
    /// For an event: what it happened to
    #[arg(long, value_name = "NAME", hide_short_help = true)]
    event_target: Option<String>,
    /// For an event: its data
    #[arg(long, value_name = "TEXT", hide_short_help = true)]
    event_payload: Option<String>,
    /// Make it in the tracker of the repository at this path
    #[arg(long, value_name = "PATH", hide_short_help = true)]
    repo: Option<PathBuf>,
    /// `id` is the same as --silent
    #[arg(long, value_parser = ["id"], hide_short_help = true)]
    format: Option<String>,
    /// Refuse a bead that lacks a description or acceptance criteria
    #[arg(long)]
    validate: bool,
    /// Show the bead, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print only the id
    #[arg(long)]
    silent: bool,
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let silent = args.silent || args.format.is_some();
    let files = [
        (&args.file, Layout::Flat),
        (&args.plan, Layout::Outline),
        (&args.graph, Layout::Graph),
    ];
    let file = files
        .into_iter()
        .find_map(|(path, layout)| Some((path.as_ref()?, layout)));
    let mut fields = args.fields.changes(context, false)?;
    fields.title = args.name.or(fields.title);
    if fields.title.is_none() && file.is_none() {
        return Code::Usage.fail(
            "a new bead needs a title",
            "Give one: git bd create \"Fix login\"",
        );
    }
    fields.status = fields.status.or(args.proposed.then(|| PROPOSED.into()));
    fields.add_labels = flags::items(&args.labels);
    for (field, text) in [
        (field::EVENT_KIND, args.event_category),
        (field::EVENT_ACTOR, args.event_actor),
        (field::EVENT_TARGET, args.event_target),
        (field::EVENT_PAYLOAD, args.event_payload),
    ] {
        fields.set_if_given(field, text);
    }
    for (heading, text) in [
        ("Required Skills", &args.skills),
        ("Context", &args.context),
    ] {
        if let Some(text) = text {
            fields.append_section(heading, text);
        }
    }
    let mut new_edges = flags::items(&args.deps)
        .iter()
        .map(|text| NewEdge::parse(text))
        .collect::<Result<Vec<_>>>()?;
    let any_children = args.waits_for_gate.as_deref() == Some("any-children");
    new_edges.extend(args.waits_for.map(|id| NewEdge {
        any_children,
        ..NewEdge::to(&id, Edge::WAITS_FOR)
    }));
    let (id, parent) = (
        args.id.filter(|id| !id.is_empty()),
        args.parent.filter(|id| !id.is_empty()),
    );
    let new = NewBead {
        fields,
        id,
        foreign_prefix: args.force,
        parent,
        without_parent_labels: args.no_inherit_labels,
        new_edges,
    };

    let tracker = match args.repo.filter(|path| path != "") {
        Some(path) => context.tracker_in(&path, args.dry_run)?,
        None => context.tracker_for(args.dry_run)?,
    };
    if let Some((path, layout)) = file {
        let request = many::Request {
            path,
            layout,
            defaults: new,
            silent,
        };
        return many::run(request, &tracker);
    }
    let (bead, edges) = tracker.write(|tx| {
        let (bead, edges) = create::create(tx, &new)?;
        if args.validate {
            validate(&bead)?;
        }
        look_alikes::note_for_new(tx, &bead)?;
        Ok((bead, edges))
    })?;
    let verb = if args.dry_run {
        "Would create"
    } else {
        "Created"
    };
    Ok(Report::new(
        bead,
        |bead| json!(bead),
        move |bead, page| {
            if silent {
                return page.line(bead.id());
            }
            page.done(format!("{verb} issue: {} — {}", bead.id(), bead.title()));
            for sentence in edges.iter().map(NamedEdge::sentence) {
                page.aside(&sentence);
            }
        },
    ))
}

fn validate(bead: &Bead) -> Result<()> {
    let description = bead.get(field::DESCRIPTION).to_lowercase();
    let has_criteria = !bead.get(field::ACCEPTANCE_CRITERIA).trim().is_empty()
        || ["acceptance criteria", "success criteria"]
            .iter()
            .any(|heading| description.contains(heading));
    if description.trim().is_empty() || !has_criteria {
        return Code::InvalidInput.fail(
            "the bead needs both a description and acceptance criteria",
            "Add --description and --acceptance.",
        );
    }
    Ok(())
}
