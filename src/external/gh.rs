//! The user's own `gh`, which holds the GitHub login so that we need not.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use super::{Output, Timeouts, process};
use crate::model::Code;

const BUSY_TIMEOUT: Timeouts = Timeouts {
    silence: Duration::from_secs(60),
    deadline: None,
    attended: false,
};

/// Runs gh in `directory`, whatever its exit code.
pub fn run(directory: &Path, args: &[&str], input: &str) -> Result<Output> {
    let mut command = Command::new("gh");
    command
        .current_dir(directory)
        .args(args)
        .env_remove("CLICOLOR_FORCE")
        .env_remove("GH_FORCE_TTY");
    command
        .env("GH_PROMPT_DISABLED", "1")
        .env("GH_NO_UPDATE_NOTIFIER", "1")
        .env("NO_COLOR", "1");
    match process::run_within(&mut command, input, BUSY_TIMEOUT) {
        Ok(output) if output.timed_out => Code::Unreachable.fail(
            "gh gave no answer in 60 s",
            "Check the connection, then try again.",
        ),
        Ok(output) => Ok(output),
        Err(error) => Code::Unsupported.fail(
            format!("cannot run gh: {error}"),
            "Install the GitHub CLI, then run `gh auth login`.",
        ),
    }
}
