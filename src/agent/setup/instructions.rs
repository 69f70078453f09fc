//! Our block in a Markdown file of instructions, which several hosts may read.
//!
//! Claude Code reads AGENTS.md only while there is no CLAUDE.md, and OpenCode the other way round.
//! So a file that holds nothing but our block must lead on to the one that it hides.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::Result;

use super::targets::{AGENTS_FILE, CLAUDE_FILE, TARGETS, Target};
use crate::external::files::{self, Block};

pub const TEXT: &str = include_str!("instructions.md");

pub(super) const MARKDOWN: Block = Block {
    begin: "<!-- BEGIN GIT-BD -->",
    end: "<!-- END GIT-BD -->",
};
/// The targets that need the block come between these. It goes with the last of them.
const OWNERS: [&str; 2] = ["<!-- For: ", " -->"];
const INCLUDE_AGENTS: &str = "\n@AGENTS.md\n";
const MENTION_CLAUDE: &str =
    "\nIf you have not been given CLAUDE.md, read it: its instructions apply too.\n";

pub(super) struct Surroundings<'a> {
    pub target: &'a Target,
    /// The top of the project; none to take it as empty.
    pub top: Option<&'a Path>,
    /// A block that has the instructions stays as it is.
    pub is_lenient: bool,
}

impl Surroundings<'_> {
    /// Whether a file is the target's own, by its name or through a link.
    fn is_own_file(&self, name: &str) -> bool {
        let real = |name: &str| fs::canonicalize(self.top?.join(name)).ok();
        let own = self.target.instruction_file();
        name == own || real(name).is_some_and(|path| Some(path) == real(own))
    }

    fn owners<'b>(&self, block: &'b str) -> BTreeSet<&'b str> {
        let named = block
            .lines()
            .find_map(|line| line.strip_prefix(OWNERS[0])?.strip_suffix(OWNERS[1]));
        if let Some(names) = named {
            return names.split(", ").collect();
        }
        // Version 1.0.0 named none, so its hooks must tell.
        let readers = || {
            TARGETS
                .iter()
                .filter(|target| self.is_own_file(target.instruction_file()))
        };
        let mut owners: Vec<&Target> = readers()
            .filter(|target| self.top.is_some_and(|top| target.has_hook_in(top)))
            .collect();
        if owners.is_empty() {
            owners.push(
                readers()
                    .find(|target| target.parts.len() == 1)
                    .unwrap_or(self.target),
            );
        }
        owners.iter().map(|target| target.name).collect()
    }

    /// The line that leads to the file which this one hides.
    fn pointer(&self, old: &str) -> Result<&'static str> {
        let block = block_of(old).unwrap_or_default();
        if let Some(kept) = [INCLUDE_AGENTS, MENTION_CLAUDE]
            .into_iter()
            .find(|line| block.contains(line))
        {
            return Ok(kept);
        }
        let hid_nothing = old.is_empty() || MARKDOWN.removed_from_file(old).is_none();
        let theirs = match (
            hid_nothing,
            self.is_own_file(CLAUDE_FILE),
            self.is_own_file(AGENTS_FILE),
            self.top,
        ) {
            (true, true, false, _) => return Ok(INCLUDE_AGENTS),
            (true, false, true, Some(top)) => files::read_if_present(&top.join(CLAUDE_FILE))?,
            _ => None,
        };
        let has_text = theirs.is_some_and(|text| !MARKDOWN.removed_from(&text).trim().is_empty());
        Ok(if has_text { MENTION_CLAUDE } else { "" })
    }
}

/// The block in a text, with plain line endings.
fn block_of(text: &str) -> Option<String> {
    Some(
        text[MARKDOWN.find(text)?]
            .replace("\r\n", "\n")
            .replace('\r', "\n"),
    )
}

fn body(owners: BTreeSet<&str>, pointer: &str) -> String {
    let names = Vec::from_iter(owners).join(", ");
    format!("{}{names}{}\n{TEXT}{pointer}", OWNERS[0], OWNERS[1])
}

pub(super) fn add(old: Option<&str>, around: &Surroundings<'_>) -> Result<String> {
    let text = old.unwrap_or_default();
    let block = block_of(text);
    if around.is_lenient && block.as_ref().is_some_and(|block| block.contains(TEXT)) {
        return Ok(text.to_owned());
    }
    let mut owners = block
        .as_deref()
        .map(|block| around.owners(block))
        .unwrap_or_default();
    owners.insert(around.target.name);
    Ok(MARKDOWN.added_to_file(old, &body(owners, around.pointer(text)?)))
}

pub(super) fn remove(old: &str, around: &Surroundings<'_>) -> Result<Option<String>> {
    let Some(block) = block_of(old) else {
        return Ok(Some(old.to_owned()));
    };
    let mut owners = around.owners(&block);
    Ok(
        match (owners.remove(around.target.name), owners.is_empty()) {
            (false, _) => Some(old.to_owned()),
            (true, true) => MARKDOWN.removed_from_file(old),
            (true, false) => Some(MARKDOWN.added_to(old, &body(owners, around.pointer(old)?))),
        },
    )
}
