//! What a worker is told before its bead's context.

use std::fmt::Write;

use anyhow::{Context, Result};

use super::Request;
use super::ending::Setback;
use super::workplace::Unmerged;
use crate::agent::{briefing, priming};
use crate::jsonl::text;
use crate::model::{Bead, Code, field, shell_word};
use crate::tracker::edit::reviews::REJECTED;
use crate::tracker::engine::{Tracker, View, watchers};

const OWN_INSTRUCTIONS: &str = "WORKER.md";
/// How many tokens of memories a worker gets.
const MEMORIES: usize = 1500;

/// The project's own instructions, if it has any.
pub fn own_instructions(tracker: &Tracker) -> Result<Option<String>> {
    let path = watchers::beads_folder(tracker).join(OWN_INSTRUCTIONS);
    // A link in a cloned project could name any file of the user's.
    if path.is_symlink() {
        return Code::Refused.fail(
            format!("{} is a symbolic link", path.display()),
            "Put the instructions in the file itself.",
        );
    }
    if !path.exists() {
        return Ok(None);
    }
    let text = std::fs::read(&path)
        .map_err(Into::into)
        .and_then(text::decode_lines);
    let text = text.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(Some(text).filter(|text| !text.trim().is_empty()))
}

/// All that goes to a worker's standard input.
pub fn write(
    view: &View<'_>,
    request: &Request,
    bead: Bead,
    setback: Option<Setback>,
    unmerged: &Unmerged,
) -> Result<String> {
    let instructions =
        own_instructions(view.tracker)?.unwrap_or_else(|| instructions(request, &bead));
    let mut text = format!(
        "# {}: {}\n\n{}\n",
        bead.id(),
        bead.title(),
        instructions.trim()
    );
    section(
        &mut text,
        "How it is checked",
        &checks(view, request, &bead),
    );
    section(
        &mut text,
        "The last attempt",
        &last_attempt(view, &bead, setback)?,
    );
    section(&mut text, "Merge first", &merges(unmerged));
    let mut briefing = briefing::brief(view, bead)?;
    briefing.recalled.beads = briefing.precedents(view)?;
    let memories =
        priming::memories_about(view, &priming::subject_of(briefing.subject()), MEMORIES)?;
    if !memories.is_empty() {
        write!(text, "\n{memories}")?;
    }
    write!(text, "\n---\n\n{briefing}")?;
    Ok(text)
}

fn section(text: &mut String, heading: &str, paragraphs: &[String]) {
    if !paragraphs.is_empty() {
        *text += &format!("\n## {heading}\n\n{}\n", paragraphs.join("\n\n"));
    }
}

/// A text as a block of Markdown that nothing in it can end.
fn quoted(text: &str) -> String {
    let lines = text.trim_end().lines().map(|line| format!("    {line}"));
    lines.collect::<Vec<_>>().join("\n")
}

fn instructions(request: &Request, bead: &Bead) -> String {
    let id = shell_word(bead.id());
    let code = match &request.target {
        Some(target) => format!(
            "This worktree is yours. Edit the files; you may commit, and whatever you leave is committed for you. \
            Do not push or change branch: when you exit 0, your code is checked and landed on {}. \
            If the work needs no change to the code, you must close the bead yourself.",
            target.name
        ),
        None if request.worktree => "This worktree is yours. Commit your work on its branch. When you exit 0, the bead closes.".into(),
        None => "Others may be at work in this directory too. When you exit 0, the bead closes.".into(),
    };
    format!(
        "Do the work of this bead, which is described below and is claimed for you already. Nobody is watching, so finish it alone if you can.

{code}

- Done: `git bd close {id} -r \"What changed\"`, with `--output WHERE` for a result that later beads need
- A person must decide: `git bd report {id} \"Question: ...\"`, then exit. A worker starts again with the answer
- Other work must come first: `git bd block {id} \"What is missing\"`, then exit
- It cannot be done: `git bd fail {id} \"Why\"`, then exit
- You find other work: `git bd create \"Title\" --deps discovered-from:{id}`, and leave it"
    )
}

fn checks(view: &View<'_>, request: &Request, bead: &Bead) -> Vec<String> {
    let mut paragraphs = Vec::new();
    if let Some(check) = &request.check {
        paragraphs.push(format!(
            "This command must pass, so run it before you finish:\n\n{}",
            quoted(check)
        ));
    }
    if view.settings.is_on("close.require-check") && request.target.is_none() {
        paragraphs.push("This project requires the check: commit your work, then close the bead with `--verify`.".into());
    }
    if view.settings.is_on("close.require-evidence")
        && !bead.get(field::ACCEPTANCE_CRITERIA).trim().is_empty()
    {
        paragraphs.push("This project requires evidence: close the bead with `--evidence \"What shows that the acceptance criteria are met\"`.".into());
    }
    paragraphs
}

fn last_attempt(view: &View<'_>, bead: &Bead, setback: Option<Setback>) -> Result<Vec<String>> {
    let mut paragraphs = Vec::new();
    let comments = view.comments(bead)?;
    let latest = |start: &str| {
        comments
            .iter()
            .rev()
            .find_map(|comment| comment.text().strip_prefix(start))
    };
    if let Some(reason) = latest(REJECTED) {
        paragraphs.push(format!(
            "A reviewer sent the work back:\n\n{}",
            quoted(reason)
        ));
    }
    match (setback, latest("Failed: ")) {
        (Some(Setback { why, output }), _) => {
            paragraphs.push(format!("It failed: {why}. Go on from what it left."));
            if !output.trim().is_empty() {
                paragraphs.push(format!("The output ended:\n\n{}", quoted(&output)));
            }
        }
        (None, Some(why)) => paragraphs.push(format!("It failed: {why}")),
        (None, None) => {}
    }
    Ok(paragraphs)
}

fn merges(Unmerged { files, branches }: &Unmerged) -> Vec<String> {
    let lists = [
        (
            "Newer code has been merged in, and conflicts in these files. Where a file has no markers, settle it with `git add` or `git rm`. Keep what both sides meant, and leave no marker:",
            files,
        ),
        (
            "You may need the code of these branches, which is not merged here:",
            branches,
        ),
    ];
    let needed = lists.into_iter().filter(|(_, names)| !names.is_empty());
    needed
        .map(|(text, names)| format!("{text}\n\n{}", quoted(&names.join("\n"))))
        .collect()
}
