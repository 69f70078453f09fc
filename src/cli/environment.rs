//! Environment variables.

use std::path::PathBuf;

use anyhow::Result;

use crate::model::{Code, read_switch};

/// An environment variable that is set and not empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .filter(|value| !value.trim().is_empty())
}

pub fn switch(name: &str) -> bool {
    variable(name)
        .and_then(|value| read_switch(&value))
        .unwrap_or_default()
}

/// Whether the environment says that an agent reads the output.
pub fn is_agent() -> bool {
    switch("BD_AGENT_MODE")
        || ["CLAUDE_CODE", "CLAUDECODE"]
            .into_iter()
            .any(|name| variable(name).is_some())
}

/// The folder that a variable names, or else the usual one in the user's home.
pub fn user_folder(name: &str, usual: &str) -> Result<PathBuf> {
    let folder = variable(name)
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(usual)));
    folder.ok_or_else(|| Code::Io.error("there is no home directory", "Set HOME."))
}

/// The ids that agent hosts have given the session which runs this command, innermost first.
pub fn agent_sessions() -> Vec<String> {
    ["CODEX_THREAD_ID", "CLAUDE_CODE_SESSION_ID"]
        .into_iter()
        .filter_map(variable)
        .collect()
}

pub fn is_codex() -> bool {
    [
        "CODEX_THREAD_ID",
        "CODEX_SANDBOX",
        "CODEX_SANDBOX_NETWORK_DISABLED",
    ]
    .into_iter()
    .any(|name| variable(name).is_some())
}
