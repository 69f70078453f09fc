//! What an agent is told at the start of a session, within a budget.

use anyhow::Result;

use crate::cache::Facet;
use crate::model::{Bead, counted, excerpt};
use crate::tracker::engine::View;
use crate::tracker::query::filter::Filter;
use crate::tracker::query::reports::{self, Reported};
use crate::tracker::query::stages::{self, Unheld};
use crate::tracker::query::{lists, memories};

pub const WORKFLOW: &str = include_str!("workflow.md");
/// The same, for an agent that has the MCP tools and no shell.
pub const TOOL_WORKFLOW: &str = "## Working with git-bd\n\nWork is tracked as beads through the git-bd tools. Claim a bead before you work on it, \
    file what you find, and close, block or hand off each claim before you stop.\n";
pub const BYTES_A_TOKEN: usize = 4;
pub const USUAL_BUDGET: usize = 1500;

const TOP_READY: usize = 5;
/// A memory is left out sooner than cut to fewer bytes than this.
const SHORTEST_MEMORY: usize = 360;
/// Kept free for the line that says what was left out.
const LAST_LINE: usize = 240;

/// A text on one line, of at most `limit` bytes. Nothing in it grows when it is made safe for a
/// terminal.
pub(super) fn clipped(text: &str, limit: usize) -> String {
    let is_break = |letter: char| {
        letter.is_whitespace()
            || letter.is_control()
            || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let flat = text
        .split(is_break)
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ");
    let fitting = flat
        .char_indices()
        .take_while(|(at, _)| at + '…'.len_utf8() <= limit)
        .count();
    if flat.len() <= limit {
        flat
    } else {
        excerpt(&flat, fitting.min(flat.chars().count() - 1))
    }
}

fn line(bead: &Bead) -> String {
    format!(
        "- {}\n",
        clipped(
            &format!(
                "{} P{} {}: {}",
                bead.id(),
                bead.priority(),
                bead.issue_type(),
                bead.title()
            ),
            160
        )
    )
}

fn with_updates(Reported { bead, updates }: Reported) -> String {
    let facts = updates
        .lines()
        .into_iter()
        .filter(|(name, _)| *name != "Output")
        .rev()
        .take(3);
    line(&bead)
        + &facts
            .map(|(name, text)| format!("  - {name}: {}\n", clipped(&text, 500)))
            .collect::<String>()
}

struct Sheet {
    room: usize,
    left_out: Vec<String>,
}

impl Sheet {
    fn new(tokens: usize) -> Sheet {
        Sheet {
            room: tokens
                .saturating_mul(BYTES_A_TOKEN)
                .saturating_sub(LAST_LINE),
            left_out: Vec::new(),
        }
    }

    /// As many entries as fit in `most` bytes, of a list that has `total`.
    fn section(
        &mut self,
        heading: &str,
        entries: &[String],
        total: usize,
        most: usize,
        (noun, command): (&str, &str),
    ) -> String {
        let (mut text, mut shown) = (format!("\n## {heading}\n\n"), 0);
        for entry in entries {
            if text.len() + entry.len() <= self.room.min(most) {
                text += entry;
                shown += 1;
            }
        }
        if shown < total {
            self.left_out.push(format!(
                "{} (`git bd {command}`)",
                counted(total - shown, noun)
            ));
        }
        if shown == 0 {
            return String::new();
        }
        self.room -= text.len();
        text
    }
}

/// With no `workflow`, only the memories. Space goes first to the actor's own work, and last to the
/// memories.
pub fn prime(view: &View<'_>, workflow: Option<&str>, tokens: usize) -> Result<String> {
    let mut sheet = Sheet::new(tokens);
    let (mut text, mut next) = (String::new(), Vec::new());
    if let Some(workflow) = workflow {
        let own = Filter {
            all_of: vec![Facet::Assignee(view.tracker.actor())],
            ..Filter::listed()
        };
        let mut own = lists::matching(view, &own)?;
        // Agents often share a name, and one must not take another's claim for its own.
        let holder = view.tracker.holder()?;
        let elsewhere = |bead: &Bead| {
            let claim = bead
                .claim()
                .filter(|claim| !claim.is_own_work_of(&holder) && !claim.has_expired(view.now))?;
            Some(match claim.is_held_by(&holder) {
                true => "claimed by another session here; if that has ended, claim it to resume",
                false => "claimed in another worktree, clone or session",
            })
        };
        own.sort_by_key(|bead| (elsewhere(bead), bead.claim().is_none(), bead.priority()));
        let describe = |bead: &Bead| {
            let state = elsewhere(bead).map_or_else(|| clipped(bead.status(), 20), str::to_owned);
            Ok(
                with_updates(reports::reported(view, bead.clone())?).replacen(
                    "- ",
                    &format!("- [{state}] "),
                    1,
                ),
            )
        };
        let entries = own
            .iter()
            .take(50)
            .map(describe)
            .collect::<Result<Vec<_>>>()?;
        let yours = sheet.section(
            "Your work",
            &entries,
            own.len(),
            sheet.room / 3 * 2,
            ("assigned bead", "list -a NAME"),
        );
        match workflow.len() <= sheet.room {
            true => (text, sheet.room) = (workflow.to_owned(), sheet.room - workflow.len()),
            false => sheet
                .left_out
                .push("the workflow (`git bd prime --full`)".into()),
        }
        let Unheld {
            startable: ready,
            containers,
        } = stages::unheld(view, TOP_READY)?;
        let entries: Vec<String> = ready.items.iter().map(line).collect();
        text += &(yours
            + &sheet.section(
                "Ready",
                &entries,
                ready.total,
                usize::MAX,
                ("ready bead", "ready"),
            ));
        let entries: Vec<String> = containers.items.iter().map(line).collect();
        text += &sheet.section(
            "Epics, whose work is in their children",
            &entries,
            containers.total,
            usize::MAX,
            ("epic", "epic status"),
        );
        next = own.into_iter().take(TOP_READY).chain(ready.items).collect();
    }
    finish(sheet, view, text, &work_in_hand(view, &next)?)
}

/// The memories that fit, and first those that share the most words with `subject`.
pub fn memories_about(view: &View<'_>, subject: &str, tokens: usize) -> Result<String> {
    finish(Sheet::new(tokens), view, String::new(), subject)
}

/// What a bead is about, for choosing memories.
pub fn subject_of(bead: &Bead) -> String {
    let texts = bead
        .texts()
        .map(|(_, text)| text)
        .chain([bead.title()])
        .chain(bead.labels());
    texts.collect::<Vec<_>>().join("\n") + "\n"
}

/// The work in hand: what this holder has claimed, or else what is next.
fn work_in_hand(view: &View<'_>, next: &[Bead]) -> Result<String> {
    let claimed = reports::claimed_by_me(view)?;
    Ok(match claimed.is_empty() {
        true => next
            .iter()
            .map(|bead| format!("{}\n", bead.title()))
            .collect(),
        false => claimed.iter().map(subject_of).collect(),
    })
}

/// Ends a sheet with the memories, and with what was left out.
fn finish(mut sheet: Sheet, view: &View<'_>, mut text: String, subject: &str) -> Result<String> {
    let memories = memories::about(view, subject)?;
    let share = sheet.room.saturating_sub("\n## Memories\n\n".len()) / memories.len().max(1);
    let longest = share.saturating_sub("- \n".len()).max(SHORTEST_MEMORY);
    let entries: Vec<String> = memories
        .iter()
        .map(|(memory, _)| {
            format!(
                "- {}\n",
                clipped(&format!("{}: {}", memory.key(), memory.value()), longest)
            )
        })
        .collect();
    let remembered = sheet.section(
        "Memories",
        &entries,
        entries.len(),
        usize::MAX,
        ("memory", "memories"),
    );
    if remembered.contains("…\n") {
        sheet
            .left_out
            .push("the ends of long memories (`git bd recall KEY`)".to_owned());
    }
    text += &remembered;
    if !sheet.left_out.is_empty() {
        text += &format!("\nLeft out: {}.\n", sheet.left_out.join(", "));
    }
    Ok(text.trim_start().to_owned())
}
