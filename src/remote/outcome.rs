//! Reading what git says about a fetch or a push.

use anyhow::Result;

use super::Remote;
use super::endpoint::REMOTE_REF_SETTING;
use crate::external::Output;
use crate::model::Code;
use crate::model::shell_word;

/// What became of a push that the remote did not refuse outright.
pub enum Pushed {
    Accepted,
    /// The remote has moved on, or its ref was locked. The text is git's reason.
    Behind(String),
    /// The remote lacks history that this shallow clone lacks too.
    Shallow,
    /// The connection broke, perhaps after the remote had taken the commit.
    Unknown(anyhow::Error),
}

const LOST_RACE: &[&str] = &[
    "[rejected]",
    "failed to update ref",
    "cannot lock ref",
    "failed to lock",
    "incorrect old value",
    "reference already exists",
];
const REFUSED_LOGIN: &[&str] = &[
    "could not read Username",
    "could not read Password",
    "Authentication failed",
    "error: 401",
    "error: 403",
    "Permission denied (",
    "Host key verification failed",
];
const FULL_DISK: &[&str] = &[
    "No space left on device",
    "Disk quota exceeded",
    "File too large",
];
const BROKEN_OFF: &[&str] = &[
    "RPC failed",
    "hung up unexpectedly",
    "unexpected disconnect",
];

fn mentions(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}

/// Git's own words, without its progress reports and advice.
fn cause(output: &Output) -> String {
    let noise = |line: &str| {
        line.contains("% (")
            || line.ends_with(", done.")
            || [
                "hint:",
                "Total ",
                "remote: Total ",
                "Delta compression",
                "To ",
                "error: failed to push",
            ]
            .iter()
            .any(|start| line.starts_with(start))
    };
    let lines = output
        .stderr
        .split(['\n', '\r'])
        .map(str::trim)
        .filter(|line| !line.is_empty() && !noise(line));
    lines
        .take(3)
        .map(|line| line.trim_start_matches("fatal: "))
        .collect::<Vec<_>>()
        .join("; ")
}

impl Remote<'_> {
    /// The error for a git command that got no answer.
    pub(super) fn failure(&self, output: &Output) -> anyhow::Error {
        let name = self.label();
        if output.timed_out {
            return Code::Unreachable.error(
                format!("timed out waiting for {name}"),
                "Your beads are safe here. Check the connection, then run `git bd sync`; git config beads.timeout allows more seconds.",
            );
        }
        if output
            .stderr
            .lines()
            .any(|line| !line.starts_with("remote:") && mentions(line, FULL_DISK))
        {
            return Code::Io.error(
                format!("cannot store what {name} sent: {}", cause(output)),
                "Your beads are safe here. Free some disk space, then run `git bd sync`.",
            );
        }
        if mentions(&output.stderr, REFUSED_LOGIN) {
            return Code::Authentication.error(
                format!("{name} refused the login: {}", cause(output)),
                format!("Your beads are safe here. Make `git push {}` work without a prompt, or run `git bd sync` in a terminal.", shell_word(&name)),
            );
        }
        Code::Unreachable.error(
            format!("cannot reach {name}: {}", cause(output)),
            "Your beads are safe here. Check the connection and `git remote -v`, then run `git bd sync`.",
        )
    }

    /// Reads the output of `git push --porcelain`. With several push URLs, the first decides.
    pub(super) fn verdict(&self, output: &Output) -> Result<Pushed> {
        let result = output.stdout.lines().find_map(|line| {
            match line.split('\t').collect::<Vec<_>>().as_slice() {
                [flag, _, summary] => Some((*flag, *summary)),
                _ => None,
            }
        });
        match result {
            Some((" " | "*" | "=" | "+", _)) => Ok(Pushed::Accepted),
            Some((_, summary)) if mentions(summary, LOST_RACE) => {
                Ok(Pushed::Behind(format!("{summary} {}", cause(output))))
            }
            Some((_, summary)) if summary.contains("shallow update") => Ok(Pushed::Shallow),
            Some((_, summary)) if summary.contains("[remote rejected]") => {
                Err(self.refusal(summary, output))
            }
            Some(_) => Ok(Pushed::Unknown(self.failure(output))),
            None if mentions(&output.stderr, BROKEN_OFF)
                && !mentions(&output.stderr, REFUSED_LOGIN) =>
            {
                Ok(Pushed::Unknown(self.failure(output)))
            }
            None => Err(self.failure(output)),
        }
    }

    fn refusal(&self, summary: &str, output: &Output) -> anyhow::Error {
        let hint = match self.reference.starts_with("refs/heads/") {
            true => "Ask the host's administrator to allow pushes to that branch.".to_owned(),
            false => format!(
                "If the host accepts only branches, run `git config {REMOTE_REF_SETTING} refs/heads/beads` and sync again."
            ),
        };
        let said = Some(cause(output))
            .filter(|said| !said.is_empty())
            .map(|said| format!("; {said}"))
            .unwrap_or_default();
        Code::Rejected.error(
            format!(
                "{} refused {}: {summary}{said}",
                self.label(),
                self.reference
            ),
            format!("Your beads are safe here. {hint}"),
        )
    }
}
