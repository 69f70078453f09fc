//! Each agent host, and what goes into which of its files.

use super::parts::{Dialect, Hook, Part};

pub struct Target {
    pub name: &'static str,
    /// Its instructions come first.
    pub(super) parts: &'static [(&'static str, Part)],
    /// What the user must still do or know.
    pub advice: Option<&'static str>,
}

pub(super) const AGENTS_FILE: &str = "AGENTS.md";
pub(super) const CLAUDE_FILE: &str = "CLAUDE.md";
pub const CODEX_RULES: &str = ".codex/rules/git-bd.rules";

const AGENTS: (&str, Part) = (AGENTS_FILE, Part::Instructions);
const CLAUDE_SETTINGS: &str = ".claude/settings.json";
const CODEX_HOOKS: &str = ".codex/hooks.json";
const GEMINI_SETTINGS: &str = ".gemini/settings.json";
const CURSOR_HOOKS: &str = ".cursor/hooks.json";
const COPILOT_HOOKS: &str = ".github/hooks/git-bd.json";
const PRIME: &str = "git bd prime --hook-json";
const STOP_GATE: &str = "git bd finish --hook-json";

const fn hook(dialect: Dialect, event: &'static str, command: &'static str) -> Part {
    Part::Hook(Hook {
        dialect,
        event,
        command,
    })
}

const fn plain(name: &'static str, parts: &'static [(&'static str, Part)]) -> Target {
    Target {
        name,
        parts,
        advice: None,
    }
}

/// Claude Code and Codex start a session again after a compaction. Gemini CLI does not, and can
/// only be told something before its next turn. The others always have their instruction files in
/// view.
pub const TARGETS: &[Target] = &[
    plain(
        "claude",
        &[
            (CLAUDE_FILE, Part::Instructions),
            (
                CLAUDE_SETTINGS,
                hook(Dialect::Claude, "SessionStart", PRIME),
            ),
            (CLAUDE_SETTINGS, hook(Dialect::Claude, "Stop", STOP_GATE)),
            (
                CLAUDE_SETTINGS,
                Part::Allowed {
                    list: ["permissions", "allow"],
                    form: "Bash(git bd {}:*)",
                },
            ),
        ],
    ),
    Target {
        name: "codex",
        parts: &[
            AGENTS,
            (CODEX_HOOKS, hook(Dialect::Claude, "SessionStart", PRIME)),
            (CODEX_HOOKS, hook(Dialect::Claude, "Stop", STOP_GATE)),
            (CODEX_RULES, Part::CodexRules),
        ],
        advice: Some(
            "Codex uses a project's hooks and rules only once you have trusted it, and older versions need hooks switched on under [features] in config.toml",
        ),
    },
    plain(
        "gemini",
        &[
            ("GEMINI.md", Part::Instructions),
            (
                GEMINI_SETTINGS,
                hook(Dialect::Claude, "SessionStart", PRIME),
            ),
            (
                GEMINI_SETTINGS,
                hook(
                    Dialect::Claude,
                    "PreCompress",
                    "git bd prime --hook-json --event PreCompress",
                ),
            ),
            (
                GEMINI_SETTINGS,
                hook(
                    Dialect::Claude,
                    "BeforeAgent",
                    "git bd prime --hook-json --event BeforeAgent",
                ),
            ),
            (
                GEMINI_SETTINGS,
                hook(Dialect::Claude, "AfterAgent", STOP_GATE),
            ),
            (
                GEMINI_SETTINGS,
                Part::Allowed {
                    list: ["tools", "allowed"],
                    form: "run_shell_command(git bd {})",
                },
            ),
        ],
    ),
    plain(
        "cursor",
        &[
            (".cursor/rules/git-bd.mdc", Part::CursorRule),
            (
                CURSOR_HOOKS,
                hook(
                    Dialect::Cursor,
                    "sessionStart",
                    "git bd prime --hook-json --host cursor",
                ),
            ),
            (
                CURSOR_HOOKS,
                hook(
                    Dialect::Cursor,
                    "stop",
                    "git bd finish --hook-json --host cursor",
                ),
            ),
        ],
    ),
    plain(
        "copilot",
        &[
            (".github/copilot-instructions.md", Part::Instructions),
            (
                COPILOT_HOOKS,
                hook(
                    Dialect::Copilot,
                    "sessionStart",
                    "git bd prime --hook-json --host copilot",
                ),
            ),
            (
                COPILOT_HOOKS,
                hook(
                    Dialect::Copilot,
                    "agentStop",
                    "git bd finish --hook-json --host copilot",
                ),
            ),
        ],
    ),
    Target {
        name: "aider",
        parts: &[
            ("CONVENTIONS.md", Part::Instructions),
            (".aider.conf.yml", Part::AiderSetting),
        ],
        advice: Some("aider finds CONVENTIONS.md only if you start it at the top of the project"),
    },
    plain("agents", &[AGENTS]),
    plain("opencode", &[AGENTS]),
    plain("factory", &[AGENTS]),
    plain("mux", &[AGENTS]),
    plain("junie", &[(".junie/guidelines.md", Part::Instructions)]),
    plain(
        "windsurf",
        &[(".windsurf/rules/git-bd.md", Part::Instructions)],
    ),
    plain("cody", &[(".cody/rules/git-bd.md", Part::Instructions)]),
    plain(
        "kilocode",
        &[(".kilocode/rules/git-bd.md", Part::Instructions)],
    ),
];

impl Target {
    pub fn has_stop_gate(&self) -> bool {
        self.parts.iter().any(|(_, part)| part.is_stop_gate())
    }

    pub(super) fn instruction_file(&self) -> &'static str {
        self.parts[0].0
    }
}
