use std::path::PathBuf;

use super::prelude::*;
use crate::cli::args::sources;
use crate::model::Time;
use crate::tracker::maintenance::summaries::{self, check_compactable, text_size};

pub const EXAMPLE: &str =
    "admin compact --analyze\nadmin compact --apply --id app-a1b2 --summary summary.txt";

/// Replace the long text of old closed beads with summaries
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the candidates, or with --apply summarise them; `git bd restore` brings the text back
    Compact(Compact),
}

#[derive(clap::Args)]
struct Compact {
    /// Only beads closed at least this many days ago
    #[arg(long, default_value_t = 30)]
    days: u16,
    /// Only this bead, however lately it was closed
    #[arg(long)]
    id: Option<String>,
    /// Do it. Each summary comes from git config beads.summarizer, or else is the bead's first
    /// paragraph
    #[arg(long, short = 'f', visible_aliases = ["force", "auto", "all"], overrides_with = "apply")]
    apply: bool,
    /// Read the summary from a file, or with - from standard input
    #[arg(long, value_name = "FILE", requires = "id")]
    summary: Option<PathBuf>,
    /// Only list the candidates, even with --apply
    #[arg(long, visible_aliases = ["dry-run", "stats"])]
    analyze: bool,
}

pub fn run(
    Args {
        action: Action::Compact(args),
    }: Args,
    context: &Context<'_>,
) -> Result<Report> {
    let tracker = context.tracker()?;
    let beads = tracker.read(|view| match &args.id {
        Some(id) => view
            .resolve(id)
            .and_then(|bead| check_compactable(&bead).map(|()| vec![bead])),
        None => summaries::compactable(view, view.now.plus(-i64::from(args.days) * Time::DAY)),
    })?;
    if args.analyze || !args.apply {
        return Ok(candidates(beads, tracker.now()));
    }
    tracker.require_writable()?;
    let given = args.summary.as_ref().map(sources::read_field).transpose()?;
    let done = summaries::summarise_all(&tracker, &beads, given.as_deref(), args.id.is_some())?;
    let (before, after) = done.iter().fold((0, 0), |(before, after), (size, bead)| {
        (before + size, after + text_size(bead))
    });
    let ids: Vec<&str> = done.iter().map(|(_, bead)| bead.id()).collect();
    let json = json!({
        "success": true,
        "issue_id": args.id.and(ids.first()),
        "ids": ids,
        "original_size": before,
        "compacted_size": after,
        "saved_bytes": before - after,
    });
    Ok(Report::done(
        json,
        [format!(
            "Compacted {} from {before} bytes to {after}",
            counted(ids.len(), "bead")
        )],
    ))
}

fn candidates(beads: Vec<Bead>, now: Time) -> Report {
    let bytes: usize = beads.iter().map(text_size).sum();
    let entry = move |bead: &Bead| {
        let mut json = json!(bead);
        (json["size_bytes"], json["age_days"]) = (
            text_size(bead).into(),
            (now.since(bead.closed()) / Time::DAY).into(),
        );
        json
    };
    Report::new(
        beads,
        move |beads| {
            json!({
                "candidates": beads.iter().map(entry).collect::<Value>(),
                "summary": {"total_candidates": beads.len(), "total_content_bytes": bytes},
            })
        },
        move |beads, page| {
            rows::table(page, "", beads);
            page.line(format!(
                "{} with {bytes} bytes of text could be compacted. Add --apply to do it.",
                counted(beads.len(), "bead")
            ));
        },
    )
}
