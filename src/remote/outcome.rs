//! Reading what git says about a fetch or a push.

use std::time::Duration;

use anyhow::Result;

use super::Remote;
use crate::external::Output;
use crate::model::{Code, Hint, dates, shell_word};

/// What became of a push that reached the remote. Hosts word a lost race in many ways, so only a
/// fetch can tell one from the other failures.
pub enum Pushed {
    Accepted,
    /// The remote has moved on, or its ref was locked. The text is git's reason.
    Behind(String),
    /// The remote turned it down for a reason of its own.
    Refused(anyhow::Error),
    /// The remote lacks history that this shallow clone lacks too.
    Shallow,
    /// The connection broke, perhaps after the remote had taken the commit.
    Unknown(anyhow::Error),
    /// The remote had the objects, and then said nothing for too long.
    Slow(anyhow::Error),
}

/// Whether a busy remote's error came from a gateway that had been sent the push.
pub fn may_have_passed_on(error: &anyhow::Error) -> bool {
    format!("{error:#}").contains("RPC failed; HTTP 5")
}

/// The context of a busy remote's error, if it said how long to wait.
#[derive(Debug)]
pub struct RetryAfter(pub Duration);

impl std::fmt::Display for RetryAfter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let millis = i64::try_from(self.0.as_millis()).unwrap_or(i64::MAX);
        write!(f, "asked to wait {}", dates::describe(millis.max(1000)))
    }
}

impl RetryAfter {
    /// The header gives seconds or a date.
    fn parse(header: &str) -> Option<RetryAfter> {
        if let Ok(seconds) = header.parse::<u32>() {
            return Some(RetryAfter(Duration::from_secs(seconds.into())));
        }
        let date = chrono::DateTime::parse_from_rfc2822(header).ok()?;
        let wait = date.signed_duration_since(chrono::Utc::now());
        Some(RetryAfter(wait.to_std().unwrap_or_default()))
    }
}

const LOST_RACE: &[&str] = &[
    "[rejected]",
    "failed to update ref",
    "cannot lock ref",
    "failed to lock",
    "incorrect old value",
    "reference already exists",
    "reference does not exist",
    "TF401028",
];
/// How a host reports a fault of its own in turning a push down.
const SERVER_FAULT: &[&str] = &["fatal error in commit_refs", "Internal Server Error"];
const BUSY: &[&str] = &[
    "error: 429",
    "HTTP 429",
    "returned error: 5",
    "RPC failed; HTTP 5",
    // An ssh server drops connections in this way when too many are starting.
    "kex_exchange_identification",
];
const FORBIDDEN: &[&str] = &[
    "error: 403",
    "HTTP 403",
    "marked as read only",
    "ERROR: Permission to ",
    "not allowed to push",
    "does not have write access",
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
const UNSIGNED_PUSH: &[&str] = &["does not support --signed", "failed to sign the push"];
const OTHER_HASH: &[&str] = &["mismatched algorithms", "this repository's hash algorithm"];
const FULL_DISK: &[&str] = &[
    "No space left on device",
    "Disk quota exceeded",
    "File too large",
];
/// Signs that a push which gave no result had begun.
const BROKEN_OFF: &[&str] = &[
    "RPC failed",
    "hung up unexpectedly",
    "unexpected disconnect",
    "Writing objects",
];

/// How many lines of a host's are shown. It could send any number.
const MOST_LINES: usize = 200;

fn mentions(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}

/// What git and the host said, without progress reports and git's advice.
fn said(output: &Output) -> impl Iterator<Item = &str> {
    let starts = [
        "hint:",
        "Total ",
        "remote: Total ",
        "Delta compression",
        "To ",
        "error: failed to push",
    ];
    let is_noise = move |line: &str| {
        line.contains("% (")
            || line.ends_with(", done.")
            || ["", "remote:"].contains(&line)
            || starts.iter().any(|start| line.starts_with(start))
    };
    let lines = output.stderr.split(['\n', '\r']).map(str::trim);
    lines
        .filter(move |line| !is_noise(line))
        .map(|line| line.trim_start_matches("fatal: "))
}

/// Git's first few lines on one, then each line that the host sent.
fn cause(output: &Output) -> String {
    let (hosts, gits): (Vec<&str>, Vec<&str>) =
        said(output).partition(|line| line.starts_with("remote:"));
    // Git's advice runs over two lines, and the hint says as much.
    let reasons = gits
        .iter()
        .take_while(|line| !line.starts_with("Please make sure"));
    let mut text =
        Vec::from_iter(reasons.take(3).map(|line| line.trim_end_matches('.'))).join("; ");
    for line in hosts.iter().take(MOST_LINES) {
        text += &format!("\n  {line}");
    }
    text
}

impl Remote<'_> {
    /// The error for a git command that got no answer.
    pub(super) fn failure(&self, output: &Output) -> anyhow::Error {
        let (name, cause) = (self.label(), cause(output));
        let own_words: String = said(output)
            .filter(|line| !line.starts_with("remote:"))
            .collect();
        let fail = |code: Code, message: String, step: &str| {
            code.error(message, format!("Your beads are safe here. {step}"))
        };
        if output.timed_out {
            let step = "Check the connection, then run `git bd sync`; git config beads.timeout allows more seconds.";
            return fail(
                Code::Unreachable,
                format!("timed out waiting for {name}"),
                step,
            );
        }
        if mentions(&own_words, FULL_DISK) {
            let step = "Free some disk space, then run `git bd sync`.";
            return fail(
                Code::Io,
                format!("cannot store what {name} sent: {cause}"),
                step,
            );
        }
        let retry_after = output.retry_after.as_deref().and_then(RetryAfter::parse);
        if retry_after.is_some() || mentions(&own_words, BUSY) {
            let error = Code::Busy.error(format!("{name} is busy: {cause}"), Hint::WaitLonger);
            return match retry_after {
                Some(wait) => error.context(wait),
                None => error,
            };
        }
        if mentions(&output.stderr, OTHER_HASH) {
            return Code::Unsupported.error(
                format!("one of {name} and this repository uses SHA-1 and the other SHA-256, and git cannot move objects between those: {cause}"),
                "Use a repository of the same kind, which `git rev-parse --show-object-format` names, or carry the beads with `git bd export` and `git bd import`.",
            );
        }
        if mentions(&own_words, UNSIGNED_PUSH) {
            let step = "Make `git push` work, or run `git config push.gpgSign if-asked`.";
            let message = format!("cannot sign the push to {name}, as push.gpgSign asks: {cause}");
            return fail(Code::Authentication, message, step);
        }
        if mentions(&output.stderr, REFUSED_LOGIN) {
            let step = format!(
                "Make `git push {}` work without a prompt, or run `git bd sync` in a terminal.",
                shell_word(&name)
            );
            return fail(
                Code::Authentication,
                format!("{name} refused the login: {cause}"),
                &step,
            );
        }
        let step = "Check the connection and `git remote -v`, then run `git bd sync`.";
        fail(
            Code::Unreachable,
            format!("cannot reach {name}: {cause}"),
            step,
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
        let explained = |summary: &str| format!("{summary} {}", cause(output)).trim().to_owned();
        let refused = |reason: String| {
            Pushed::Refused(Code::Rejected.error(
                format!("{} refused {}: {reason}", self.label(), self.reference),
                Hint::MendRefusal {
                    is_branch: self.reference.starts_with("refs/heads/"),
                },
            ))
        };
        match result {
            Some((" " | "*" | "=" | "+" | "-", _)) => return Ok(Pushed::Accepted),
            Some((_, summary)) if mentions(&explained(summary), LOST_RACE) => {
                return Ok(Pushed::Behind(explained(summary)));
            }
            Some((_, summary)) if mentions(&explained(summary), SERVER_FAULT) => {
                return Code::Busy.fail(
                    format!("{} has a fault: {}", self.label(), explained(summary)),
                    Hint::WaitLonger,
                );
            }
            Some((_, summary)) if summary.contains("shallow update") => return Ok(Pushed::Shallow),
            Some((_, summary)) if summary.contains("[remote rejected]") => {
                return Ok(refused(explained(summary)));
            }
            _ => {}
        }
        let failure = self.failure(output);
        if Code::of(&failure) == Code::Busy || mentions(&output.stderr, UNSIGNED_PUSH) {
            Err(failure)
        } else if mentions(&output.stderr, FORBIDDEN) {
            Ok(refused(cause(output)))
        } else if Code::of(&failure) == Code::Unreachable
            && (result.is_some() || mentions(&output.stderr, BROKEN_OFF))
        {
            Ok(if output.timed_out {
                Pushed::Slow(failure)
            } else {
                Pushed::Unknown(failure)
            })
        } else {
            Err(failure)
        }
    }
}
