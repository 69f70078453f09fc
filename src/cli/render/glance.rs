//! What bare `git bd` shows: what needs a person, the work in progress, ready and blocked,
//! and what is not pushed.

use anyhow::Result;
use serde_json::json;

use super::{distance, inbox, rows};
use crate::cli::output::page::{self, Page};
use crate::cli::output::report::Report;
use crate::model::{Bead, counted};
use crate::tracker::engine::Tracker;
use crate::tracker::query::lists::Listing;
use crate::tracker::query::overview::{self, Glance};
use crate::tracker::sync::syncing;

/// How many beads each part lists.
const LISTED: usize = 4;

struct Part {
    name: &'static str,
    heading: &'static str,
    /// The command that lists the rest.
    command: &'static str,
    /// Each bead, with a short remark.
    beads: Listing<(Bead, String)>,
}

fn parts(
    Glance {
        in_progress,
        ready,
        blocked,
        containers,
        ..
    }: Glance,
) -> Result<[Part; 4]> {
    let plain = |beads: Listing<Bead>| beads.try_map(|bead| Ok((bead, String::new())));
    Ok([
        Part {
            name: "in_progress",
            heading: "In progress",
            command: "list -s in_progress",
            beads: plain(in_progress)?,
        },
        Part {
            name: "ready",
            heading: "Ready",
            command: "ready",
            beads: plain(ready)?,
        },
        Part {
            name: "blocked",
            heading: "Blocked",
            command: "blocked",
            beads: blocked,
        },
        Part {
            name: "containers",
            heading: "Epics under way",
            command: "epic status",
            beads: plain(containers)?,
        },
    ])
}

pub fn report(tracker: &Tracker) -> Result<Report> {
    let (mut glance, now) = (
        tracker.read(|view| overview::glance(view, LISTED))?,
        tracker.now(),
    );
    let (needs, total) = (std::mem::take(&mut glance.inbox.items), glance.inbox.total);
    let (conflicts, parts) = (glance.conflicts, parts(glance)?);
    let distance = syncing::distance(tracker, None, false)?;
    let mut json = json!({
        "inbox": {"total": total, "items": needs},
        "conflicts": conflicts,
        "unpushed_commits": distance.as_ref().map(|distance| distance.ahead),
    });
    for Part { name, beads, .. } in &parts {
        json[name] = json!({
            "total": beads.total,
            "issues": beads.items.iter().map(|(bead, _)| bead).collect::<Vec<_>>(),
        });
    }
    let footer = [
        distance.as_ref().map(distance::describe),
        (conflicts > 0).then(|| {
            format!(
                "{} to look at: git bd conflicts",
                counted(conflicts, "conflict")
            )
        }),
    ];
    Ok(Report::new(
        parts,
        move |_| json.clone(),
        move |parts, page| {
            if total > 0 {
                page.part(page::STRONG, &format!("Needs you ({total})"));
                page.part(
                    page::FAINT,
                    "  git bd inbox says why, and how to settle each",
                )
                .line("");
                page.table(
                    "  ",
                    inbox::ALIGNED,
                    needs.iter().map(|item| inbox::cells(item, now)),
                );
            }
            write(page, parts);
            page.line("");
            for line in footer.iter().flatten() {
                page.block("", line);
            }
            page.part(page::FAINT, "`git bd help` lists the commands.")
                .line("");
        },
    ))
}

fn write(page: &mut Page, parts: &[Part]) {
    if parts.iter().all(|part| part.beads.total == 0) {
        if !page.text.is_empty() {
            page.line("");
        }
        return page.line(
            "Nothing is in progress, ready or blocked. `git bd create \"A title\"` adds a bead.",
        );
    }
    // One table for all the parts keeps their columns in line.
    let cells = |(bead, word): &(Bead, String)| {
        let mut cells = rows::cells(bead);
        cells.remove(2);
        cells.insert(
            rows::ALIGNED,
            (
                page::FAINT,
                if word.is_empty() {
                    String::new()
                } else {
                    format!("({word})")
                },
            ),
        );
        cells
    };
    let lines = page.table_lines(
        2,
        rows::ALIGNED - 1,
        parts.iter().flat_map(|part| &part.beads.items).map(cells),
    );
    let mut lines = lines.iter().map(|line| format!("  {line}"));
    for Part {
        heading,
        command,
        beads,
        ..
    } in parts
        .iter()
        .filter(|part| part.name != "containers" || part.beads.total > 0)
    {
        if !page.text.is_empty() {
            page.line("");
        }
        page.part(page::STRONG, &format!("{heading} ({})", beads.total));
        let more = if beads.total > beads.items.len() {
            format!("  git bd {command} lists them all")
        } else {
            String::new()
        };
        page.part(page::FAINT, &more).line("");
        page.text.extend(lines.by_ref().take(beads.items.len()));
    }
}
