//! What we add to one of a host's files, and how it is taken out again.

use anyhow::Result;
use serde_json::{Value, json};

use super::instructions::{self, Surroundings};
use super::json_entry;
use crate::external::files::Block;

const CURSOR_HEADER: &str = "---\ndescription: Task tracking with git-bd\nalwaysApply: true\n---\n";
/// What a hooks file of Cursor or Copilot starts as.
const VERSIONED: &str = "{\n  \"version\": 1\n}\n";

/// The commands that a host need not ask about. They change only the tracker, in ways that `undo`
/// takes back, and take no remote, output file or program as an argument.
const HARMLESS: &[&str] = &[
    "prime",
    "ready",
    "list",
    "show",
    "context",
    "search",
    "blocked",
    "create",
    "update",
    "claim",
    "unclaim",
    "heartbeat",
    "close",
    "dep",
    "comment",
    "report",
    "block",
    "handoff",
    "remember",
    "recall",
    "finish",
    LAST_ALLOWED,
];

/// Our entries go at the head of a list, and end with this one. Any that follow it are the user's.
const LAST_ALLOWED: &str = "onboard";

#[derive(Clone, Copy)]
pub(super) enum Part {
    Instructions,
    /// The same, after the header that makes Cursor always apply them.
    CursorRule,
    AiderSetting,
    Hook(Hook),
    /// An entry in a list for each harmless command, which takes the place of `{}`.
    Allowed {
        list: [&'static str; 2],
        form: &'static str,
    },
    /// A rule that runs those commands outside Codex's sandbox.
    CodexRules,
}

#[derive(Clone, Copy)]
pub(super) struct Hook {
    pub dialect: Dialect,
    pub event: &'static str,
    pub command: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    /// Codex and Gemini CLI share it.
    Claude,
    Cursor,
    Copilot,
}

impl Hook {
    fn entry(self) -> Value {
        let Hook {
            dialect,
            event,
            command,
        } = self;
        // Gemini CLI raises an `auto` PreCompress before every turn, whether or not it then
        // compresses anything.
        let matcher = if event == "PreCompress" { "manual" } else { "" };
        match dialect {
            Dialect::Claude => {
                json!({"matcher": matcher, "hooks": [{"type": "command", "command": command}]})
            }
            Dialect::Cursor => json!({"command": command}),
            Dialect::Copilot => json!({"type": "command", "bash": command, "powershell": command}),
        }
    }

    /// Whether an entry runs this command and no other. The user may have given it a timeout or a
    /// matcher.
    fn is_in(self, entry: &Value) -> bool {
        match self.dialect {
            Dialect::Claude => {
                matches!(entry["hooks"].as_array().map(Vec::as_slice), Some([hook]) if hook["command"] == self.command)
            }
            Dialect::Cursor => entry["command"] == self.command,
            Dialect::Copilot => entry["bash"] == self.command,
        }
    }

    fn new_file(self) -> Option<&'static str> {
        (self.dialect != Dialect::Claude).then_some(VERSIONED)
    }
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

fn codex_rule() -> String {
    format!(
        "prefix_rule(\n    pattern = [\"git\", \"bd\", {HARMLESS:?}],\n    decision = \"allow\",\n    \
         justification = \"The tracker is in the git directory, which the sandbox keeps read-only.\",\n)\n"
    )
}

fn allow_entries(form: &'static str) -> impl DoubleEndedIterator<Item = Value> {
    HARMLESS
        .iter()
        .map(move |command| form.replace("{}", command).into())
}

impl Part {
    pub fn is_stop_gate(self) -> bool {
        matches!(self, Part::Hook(hook) if hook.command.starts_with("git bd finish"))
    }

    /// Whether it can serve every project, from the user's home.
    pub fn suits_home(self) -> bool {
        matches!(
            self,
            Part::Hook(_) | Part::Allowed { .. } | Part::CodexRules
        )
    }

    /// Whether a target counts as set up without it, as one that version 1.0.0 set up must.
    pub fn is_optional(self) -> bool {
        match self {
            Part::Hook(hook) => hook.dialect != Dialect::Claude && !self.is_stop_gate(),
            Part::Allowed { .. } | Part::CodexRules => true,
            _ => false,
        }
    }

    pub fn add(self, old: Option<&str>, around: &Surroundings<'_>) -> Result<Option<String>> {
        Ok(Some(match self {
            Part::Instructions => instructions::add(old, around)?,
            Part::CursorRule => {
                instructions::MARKDOWN.added_to(old.unwrap_or(CURSOR_HEADER), instructions::TEXT)
            }
            Part::AiderSetting => with_conventions(old)?,
            Part::Hook(hook) => json_entry::add(
                old.or(hook.new_file()),
                &["hooks", hook.event],
                &hook.entry(),
                |entry| hook.is_in(entry),
            )?,
            Part::Allowed { list, form } => {
                let mut text = old.map(str::to_owned);
                for entry in allow_entries(form).rev() {
                    text = Some(json_entry::add(text.as_deref(), &list, &entry, |other| {
                        *other == entry
                    })?);
                }
                return Ok(text);
            }
            Part::CodexRules => Block::HASH.added_to_file(old, &codex_rule()),
        }))
    }

    pub fn remove(self, old: Option<&str>, around: &Surroundings<'_>) -> Result<Option<String>> {
        let Some(old) = old else { return Ok(None) };
        Ok(match self {
            Part::Instructions => instructions::remove(old, around)?,
            Part::CursorRule => Some(instructions::MARKDOWN.removed_from(old))
                .filter(|rest| rest.replace('\r', "") != CURSOR_HEADER),
            Part::AiderSetting | Part::CodexRules => Block::HASH.removed_from_file(old),
            Part::Hook(hook) => {
                json_entry::remove(old, &["hooks", hook.event], |entry| hook.is_in(entry))?.filter(
                    |rest| rest == old || Some(rest.replace('\r', "").as_str()) != hook.new_file(),
                )
            }
            Part::Allowed { list, form } => {
                let mut text = old.to_owned();
                let listed = json_entry::entries(old, &list)?;
                let last = listed
                    .iter()
                    .position(|entry| *entry == form.replace("{}", LAST_ALLOWED));
                let ours = &listed[..last.map_or(0, |last| last + 1)];
                for entry in allow_entries(form).filter(|entry| ours.contains(entry)) {
                    match json_entry::remove(&text, &list, |other| *other == entry)? {
                        Some(rest) => text = rest,
                        None => return Ok(None),
                    }
                }
                Some(text)
            }
        })
    }
}
