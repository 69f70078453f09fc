//! Telling coding agents about the tracker, in each one's own files. We own one marked block or
//! JSON entry in each.

mod json_entry;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use crate::external::files::{self, Block};
use crate::model::{Code, Hint};

pub const INSTRUCTIONS: &str = include_str!("instructions.md");

const MARKDOWN: Block = Block {
    begin: "<!-- BEGIN GIT-BD -->",
    end: "<!-- END GIT-BD -->",
};
const PRIME: &str = "git bd prime --hook-json";
const STOP_GATE: &str = "git bd finish --hook-json";
const CURSOR_HEADER: &str = "---\ndescription: Task tracking with git-bd\nalwaysApply: true\n---\n";

#[derive(Clone, Copy)]
enum Part {
    Instructions,
    /// The same, after the header that makes Cursor always apply them.
    CursorRule,
    AiderSetting,
    /// An event and a command, in the layout that Claude Code, Codex and Gemini CLI share.
    Hook(&'static str, &'static str),
}

pub struct Target {
    pub name: &'static str,
    parts: &'static [(&'static str, Part)],
    /// What the user must still do.
    pub advice: Option<&'static str>,
}

const AGENTS: (&str, Part) = ("AGENTS.md", Part::Instructions);
const CLAUDE_SETTINGS: &str = ".claude/settings.json";
const GEMINI_SETTINGS: &str = ".gemini/settings.json";

/// Claude Code and Codex start a session again after a compaction. Gemini CLI does not, and can
/// only be told something before its next turn. The others always have their instruction files in
/// view.
pub const TARGETS: &[Target] = &[
    Target {
        name: "claude",
        parts: &[
            ("CLAUDE.md", Part::Instructions),
            (CLAUDE_SETTINGS, Part::Hook("SessionStart", PRIME)),
            (CLAUDE_SETTINGS, Part::Hook("Stop", STOP_GATE)),
        ],
        advice: None,
    },
    Target {
        name: "codex",
        parts: &[
            AGENTS,
            (".codex/hooks.json", Part::Hook("SessionStart", PRIME)),
        ],
        advice: Some(
            "Codex runs a hook only once you have trusted it, and older versions need hooks switched on under [features] in config.toml",
        ),
    },
    Target {
        name: "gemini",
        parts: &[
            ("GEMINI.md", Part::Instructions),
            (GEMINI_SETTINGS, Part::Hook("SessionStart", PRIME)),
            (
                GEMINI_SETTINGS,
                Part::Hook(
                    "PreCompress",
                    "git bd prime --hook-json --event PreCompress",
                ),
            ),
            (
                GEMINI_SETTINGS,
                Part::Hook(
                    "BeforeAgent",
                    "git bd prime --hook-json --event BeforeAgent",
                ),
            ),
        ],
        advice: None,
    },
    Target {
        name: "cursor",
        parts: &[(".cursor/rules/git-bd.mdc", Part::CursorRule)],
        advice: None,
    },
    Target {
        name: "copilot",
        parts: &[(".github/copilot-instructions.md", Part::Instructions)],
        advice: None,
    },
    Target {
        name: "aider",
        parts: &[
            ("CONVENTIONS.md", Part::Instructions),
            (".aider.conf.yml", Part::AiderSetting),
        ],
        advice: None,
    },
    Target {
        name: "agents",
        parts: &[AGENTS],
        advice: None,
    },
];

#[derive(Clone, Copy)]
pub struct Options {
    pub remove: bool,
    pub stop_gate: bool,
    /// Only the hooks, for a home directory.
    pub hooks_only: bool,
}

/// A file before and after. None is no file.
pub struct Rewrite {
    pub path: PathBuf,
    pub old: Option<String>,
    pub new: Option<String>,
}

fn hook(event: &str, command: &str) -> Value {
    // Gemini CLI raises an `auto` PreCompress before every turn, whether or not it then compresses
    // anything.
    let matcher = if event == "PreCompress" { "manual" } else { "" };
    json!({"matcher": matcher, "hooks": [{"type": "command", "command": command}]})
}

/// Whether an entry runs this command and no other. The user may have given it a timeout or a
/// matcher.
fn runs_only(entry: &Value, command: &str) -> bool {
    matches!(entry["hooks"].as_array().map(Vec::as_slice), Some([hook]) if hook["command"] == command)
}

/// aider's settings, made to read CONVENTIONS.md. A second `read` key would silently replace the
/// user's.
fn with_conventions(old: Option<&str>) -> Result<String> {
    let own = Block::HASH.removed_from(old.unwrap_or_default());
    let settings = || {
        own.trim_start_matches('\u{feff}')
            .split(['\r', '\n'])
            .filter_map(|line| line.split('#').next())
    };
    let has_list = settings()
        .filter_map(|line| line.split_once(':'))
        .any(|(key, _)| key.trim_matches([' ', '"', '\'']) == "read");
    let mut words = settings().flat_map(|line| line.split([' ', '\t', ',', '[', ']', '"', '\'']));
    if words.any(|word| word.trim_start_matches("./") == "CONVENTIONS.md") {
        return Ok(own);
    }
    anyhow::ensure!(
        !has_list,
        "it has its own `read` list, which lacks CONVENTIONS.md"
    );
    anyhow::ensure!(
        !settings().any(|line| line.starts_with('{') || line.trim_end() == "..."),
        "a setting cannot follow its end"
    );
    Ok(Block::HASH.added_to_file(old, "read: CONVENTIONS.md\n"))
}

impl Part {
    fn add(self, old: Option<&str>) -> Result<Option<String>> {
        Ok(Some(match self {
            Part::Instructions => MARKDOWN.added_to_file(old, INSTRUCTIONS),
            Part::CursorRule => MARKDOWN.added_to(old.unwrap_or(CURSOR_HEADER), INSTRUCTIONS),
            Part::AiderSetting => with_conventions(old)?,
            Part::Hook(event, command) => {
                json_entry::add(old, &["hooks", event], &hook(event, command), |entry| {
                    runs_only(entry, command)
                })?
            }
        }))
    }

    fn remove(self, old: Option<&str>) -> Result<Option<String>> {
        let Some(old) = old else { return Ok(None) };
        Ok(match self {
            Part::Instructions => MARKDOWN.removed_from_file(old),
            Part::CursorRule => Some(MARKDOWN.removed_from(old))
                .filter(|rest| rest.replace('\r', "") != CURSOR_HEADER),
            Part::AiderSetting => Block::HASH.removed_from_file(old),
            Part::Hook(event, command) => {
                json_entry::remove(old, &["hooks", event], |entry| runs_only(entry, command))?
            }
        })
    }
}

impl Target {
    /// What each of the target's files below `top` would become. With no `top`, as if there were
    /// none yet.
    pub fn rewrites(&self, top: Option<&Path>, options: Options) -> Result<Vec<Rewrite>> {
        let wanted = |part: &Part| match part {
            Part::Hook(_, command) => *command != STOP_GATE || options.stop_gate || options.remove,
            _ => !options.hooks_only,
        };
        let mut rewrites: Vec<Rewrite> = Vec::new();
        let mut parts: Vec<_> = self.parts.iter().filter(|(_, part)| wanted(part)).collect();
        if options.remove {
            // Undoing in the opposite order gives back the very bytes.
            parts.reverse();
        }
        for (name, part) in parts {
            let path = top.unwrap_or(Path::new("")).join(name);
            if rewrites.last().is_none_or(|last| last.path != path) {
                let old = top
                    .map(|_| files::read_if_present(&path))
                    .transpose()?
                    .flatten();
                rewrites.push(Rewrite {
                    path,
                    new: old.clone(),
                    old,
                });
            }
            for Rewrite { path, new, .. } in rewrites.iter_mut().rev().take(1) {
                *new = if options.remove {
                    part.remove(new.as_deref())
                } else {
                    part.add(new.as_deref())
                }
                .map_err(|error| {
                    Code::InvalidInput.error(
                        format!(
                            "cannot edit {}, so nothing was changed: {error:#}",
                            path.display()
                        ),
                        Hint::EditByHand(self.name.into()),
                    )
                })?;
            }
        }
        Ok(rewrites)
    }
}

impl Rewrite {
    pub fn apply(&self, top: &Path) -> Result<()> {
        match &self.new {
            _ if self.new == self.old => {}
            Some(text) => files::replace(&self.path, text.as_bytes())?,
            None if self.path.is_symlink() => files::replace(&self.path, b"")?,
            None => {
                fs::remove_file(&self.path)?;
                // These go only if they are empty.
                for directory in self
                    .path
                    .ancestors()
                    .skip(1)
                    .take_while(|directory| *directory != top)
                {
                    drop(fs::remove_dir(directory));
                }
            }
        }
        Ok(())
    }
}
