use super::prelude::*;
use crate::model::excerpt;
use crate::model::stub;
use crate::tracker::query::conflicts::{self, OpenConflict};
use crate::tracker::sync::resolution;

pub const EXAMPLE: &str = "conflicts\nconflicts resolve 7k2m9xq4 --swap";

/// List the values that lost a merge, and keep or swap them
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the open conflicts, as is the default; name one or a bead to see its values in full
    List { id: Option<String> },
    /// Close conflicts, in every clone
    Resolve {
        /// A conflict's id, or a bead's for all of its conflicts
        #[arg(value_name = "ID", required_unless_present = "all")]
        ids: Vec<String>,
        /// Every open conflict
        #[arg(long, conflicts_with = "ids")]
        all: bool,
        /// Keep the value that is there now, as is the default
        #[arg(long)]
        keep: bool,
        /// Put the value that lost in its place
        #[arg(long, conflicts_with = "keep")]
        swap: bool,
    },
}

pub fn run(args: Args, context: &Context<'_>) -> Result<Report> {
    let tracker = context.tracker()?;
    let Some(Action::Resolve { ids, swap, .. }) = args.action else {
        let named = if let Some(Action::List { id }) = args.action {
            id
        } else {
            None
        };
        let open = tracker.read(|view| {
            named
                .as_ref()
                .map_or_else(|| conflicts::all(view), |id| conflicts::named(view, id))
        })?;
        return Ok(Report::new(
            open,
            |open| open.iter().map(to_json).collect(),
            move |open, page| write(page, open, named.is_some()),
        ));
    };
    let resolved =
        context.write_to(&tracker, |tx| resolution::resolve_conflicts(tx, &ids, swap))?;
    if resolved.is_empty() {
        context.notes.add("there were no conflicts");
    }
    let verb = if swap {
        "Restored the losing"
    } else {
        "Kept the"
    };
    let lines = resolved.iter().map(|open| match open.conflict.cell() {
        stub::DROPPED => format!("Closed the notice of what {} lacks", open.subject),
        _ => format!("{verb} {} of {}", open.field(), open.subject),
    });
    Ok(Report::done(resolved.iter().map(to_json).collect(), lines))
}

fn to_json(open: &OpenConflict) -> Value {
    json!({
        "id": open.id,
        "issue_id": open.bead,
        "subject": open.subject,
        "field": open.field(),
        "kept": open.value(&open.kept),
        "lost": open.value(&open.conflict.lost()),
        "lost_at": open.conflict.record.made,
    })
}

fn write(page: &mut page::Page, all: &[OpenConflict], in_full: bool) {
    if all.is_empty() {
        return page.line("No conflicts.");
    }
    for open in all {
        page.table(
            "",
            0,
            [vec![
                (page::ID, open.id.clone()),
                (page::STRONG, open.subject.clone()),
                (page::PLAIN, open.field().into()),
            ]],
        );
        for (name, fields) in [("  kept", &open.kept), ("  lost", &open.conflict.lost())] {
            let text = open.text(fields);
            page.field(
                name,
                &if in_full {
                    text
                } else {
                    excerpt(&text.replace('\n', " ⏎ "), 200)
                },
            );
        }
    }
    page.aside("`git bd conflicts resolve ID` keeps what is there; add --swap to take what lost.");
}
