//! What bd put into agents' files: its blocks of instructions and its hook entries.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::{Place, Rewrite, TARGETS, Target, json_entry};
use crate::model::bd_marks;

/// The files that bd edits for a target and we do not.
const BDS_OWN: &[(&str, &str)] = &[
    ("claude", ".claude/settings.local.json"),
    ("cursor", ".cursor/rules/beads.mdc"),
    ("windsurf", ".windsurf/rules/beads.md"),
    ("cody", ".cody/rules/beads.md"),
    ("kilocode", ".kilocode/rules/beads.md"),
];

/// Whether a hook runs one of bd's commands for agents, and nothing besides.
fn runs_only_bd(hook: &Value) -> bool {
    let command = hook["command"]
        .as_str()
        .or(hook["bash"].as_str())
        .unwrap_or_default();
    let words: Vec<&str> = command.split_whitespace().collect();
    matches!(
        words[..],
        ["bd", "prime" | "codex-hook" | "cursor-hook", ..]
    ) && !command.contains(['&', ';', '|', '\n'])
}

/// A file without bd's parts. None if a text file had nothing else.
fn removed_from(path: &Path, text: &str) -> Option<String> {
    if path
        .extension()
        .is_some_and(|extension| extension == "json")
    {
        return Some(json_entry::without_hooks(text, runs_only_bd));
    }
    let rest = bd_marks::without_blocks(text);
    (rest == text || !rest.trim().is_empty()).then_some(rest)
}

impl Target {
    /// What each of the target's files that has something of bd's would be without it.
    pub fn leftovers(&self, place: Place<'_>) -> Vec<Rewrite> {
        let theirs = BDS_OWN.iter().filter(|(target, _)| *target == self.name);
        let mut names: Vec<&str> = self.parts.iter().map(|(name, _)| *name).collect();
        names.extend(theirs.map(|(_, name)| *name));
        names.dedup();
        let rewrite = |name: &str| {
            let (base, path) = place.locate(name)?;
            let old = fs::read_to_string(&path).ok()?;
            let new = removed_from(&path, &old);
            Some(Rewrite {
                base,
                path,
                old: Some(old),
                warning: None,
                new,
            })
            .filter(Rewrite::changes)
        };
        names.into_iter().filter_map(rewrite).collect()
    }
}

/// The same for every target, in a project.
pub fn all_leftovers(top: &Path) -> Vec<Rewrite> {
    let mut all: Vec<Rewrite> = TARGETS
        .iter()
        .flat_map(|target| target.leftovers(Place::Project(top)))
        .collect();
    // Two names may lead to one file.
    let mut seen = std::collections::HashSet::new();
    all.retain(|file| seen.insert(fs::canonicalize(&file.path).ok()));
    all
}
