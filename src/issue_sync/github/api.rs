//! GitHub's REST API through the user's `gh api`: paging, pacing and rate limits.

use std::cell::Cell;
use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::Value;

use crate::external::gh;
use crate::model::{Code, Hint, Time, dates, excerpt, limits};
use crate::tracker::engine::{Clock, Tracker};

/// The seconds between two writes. GitHub asks for one.
const PAUSE_SETTING: &str = "beads.githubPause";
/// The most that one request waits for rate limits, in all.
const LONGEST_WAIT: i64 = 5 * Time::MINUTE;
/// What GitHub asks for when a rate limit names no time.
const USUAL_WAIT: i64 = Time::MINUTE;
const AGAIN: &str = "Run the sync again: it takes up where it stopped, and makes nothing twice.";

pub struct Api {
    directory: PathBuf,
    /// Without it, `gh api` asks its usual host, wherever the repository is.
    host: Option<String>,
    clock: Clock,
    pause: Duration,
    last_write: Cell<Option<Instant>>,
    tell: Box<dyn Fn(&str)>,
}

struct Reply {
    status: u16,
    headers: Vec<(String, String)>,
    body: Value,
}

impl Reply {
    /// Reads what `gh api --include` prints.
    fn parse(text: &str) -> Option<Reply> {
        let (head, body) = text
            .split_once("\r\n\r\n")
            .or_else(|| text.split_once("\n\r\n"))?;
        let status = head
            .strip_prefix("HTTP/")?
            .split_whitespace()
            .nth(1)?
            .parse()
            .ok()?;
        let headers = head.lines().filter_map(|line| line.split_once(':'));
        let headers = headers
            .map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
            .collect();
        Some(Reply {
            status,
            headers,
            body: limits::parse_json(body.as_bytes(), limits::NESTING).unwrap_or_default(),
        })
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(known, _)| known == name)
            .map(|(_, value)| value.as_str())
    }

    fn message(&self) -> String {
        let details = self.body["errors"].as_array().into_iter().flatten();
        let details = details.map(|error| {
            error["message"]
                .as_str()
                .map_or(error.to_string(), str::to_owned)
        });
        let parts: Vec<String> = self.body["message"]
            .as_str()
            .map(str::to_owned)
            .into_iter()
            .chain(details)
            .collect();
        excerpt(
            format!("HTTP {} {}", self.status, parts.join(": ")).trim(),
            300,
        )
    }

    /// If this is a rate limit, the milliseconds to wait. `earlier` counts those that the request
    /// has met already.
    fn wait(&self, now: Time, earlier: u32) -> Option<i64> {
        let millis = |name| {
            self.header(name)?
                .parse::<i64>()
                .ok()
                .map(|seconds| seconds.saturating_mul(Time::SECOND))
        };
        let reset = millis("x-ratelimit-reset")
            .filter(|_| self.header("x-ratelimit-remaining") == Some("0"));
        let unnamed = self.status == 429 || self.message().to_lowercase().contains("rate limit");
        let wait = millis("retry-after")
            .or(reset.map(|reset| Time(reset).since(now)))
            .or(unnamed.then_some(USUAL_WAIT << earlier.min(8)));
        wait.filter(|_| matches!(self.status, 403 | 429))
            .map(|wait| wait.max(Time::SECOND))
    }

    /// The query of the next page. Its host and path are never followed.
    fn next_query(&self) -> Option<&str> {
        let link = self
            .header("link")?
            .split('<')
            .find(|link| link.contains("rel=\"next\""))?;
        Some(link.split_once('>')?.0.split_once('?')?.1)
    }

    fn checked(self) -> Result<Reply> {
        let message = self.message();
        match self.status {
            200..300 => Ok(self),
            401 => Code::Authentication.fail(format!("GitHub refused the login: {message}"), "Run `gh auth login`."),
            400..500 => Code::Refused.fail(
                format!("GitHub refused the request: {message}"),
                "Check the repository's name and your rights there, or change the bead; then run the sync again.",
            ),
            _ => Code::Unreachable.fail(format!("GitHub failed: {message}"), AGAIN),
        }
    }
}

impl Api {
    pub fn new(tracker: &Tracker, host: Option<String>, tell: Box<dyn Fn(&str)>) -> Result<Api> {
        let setting = tracker.repo().config(PAUSE_SETTING).unwrap_or("1".into());
        let Some(pause) = setting
            .parse()
            .ok()
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        else {
            return Code::InvalidInput.fail(
                format!("{PAUSE_SETTING} is {setting:?}"),
                "Set it to a number of seconds.",
            );
        };
        Ok(Api {
            directory: tracker.repo().git().directory,
            clock: tracker.session.clock,
            host,
            pause,
            last_write: Cell::new(None),
            tell,
        })
    }

    /// Only a rate limit is tried again: after any other failure, a write may have been made.
    fn request(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Reply> {
        let mut args = vec![
            "api",
            path,
            "--include",
            "--method",
            method,
            "--header",
            "Accept: application/vnd.github+json",
        ];
        args.extend(["--header", "X-GitHub-Api-Version: 2022-11-28"]);
        args.extend(self.host.iter().flat_map(|host| ["--hostname", host]));
        args.extend(body.map(|_| ["--input", "-"]).into_iter().flatten());
        let (input, mut waited, mut limits) =
            (body.map(Value::to_string).unwrap_or_default(), 0i64, 0);
        loop {
            if let Some(last) = self.last_write.get().filter(|_| body.is_some()) {
                std::thread::sleep(self.pause.saturating_sub(last.elapsed()));
            }
            let output = gh::run(&self.directory, &args, &input)?;
            self.last_write
                .set(body.map(|_| Instant::now()).or(self.last_write.get()));
            let Some(reply) = Reply::parse(&output.stdout) else {
                let code = if output.code == Some(4) {
                    Code::Authentication
                } else {
                    Code::Unreachable
                };
                return code.fail(
                    format!(
                        "gh got no answer from GitHub: {}",
                        excerpt(&output.stderr, 300)
                    ),
                    Hint::CheckGitHub,
                );
            };
            let Some(wait) = reply.wait(self.clock.now(), limits) else {
                return Ok(reply);
            };
            (waited, limits) = (waited.saturating_add(wait), limits + 1);
            if waited > LONGEST_WAIT || limits > 5 {
                return Code::Unreachable.fail(
                    format!(
                        "GitHub's rate limit lasts another {}",
                        dates::describe(wait)
                    ),
                    AGAIN,
                );
            }
            (self.tell)(&format!(
                "Waiting {} for GitHub's rate limit",
                dates::describe(wait)
            ));
            std::thread::sleep(Duration::from_millis(wait.unsigned_abs()));
        }
    }

    pub fn send(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Value> {
        Ok(self.request(method, path, body)?.checked()?.body)
    }

    /// None for what is not there, or no longer.
    pub fn find(&self, path: &str) -> Result<Option<Value>> {
        let reply = self.request("GET", path, None)?;
        if matches!(reply.status, 404 | 410) {
            Ok(None)
        } else {
            Ok(Some(reply.checked()?.body))
        }
    }

    /// Every page of a list.
    pub fn list(&self, path: &str, query: &str) -> Result<Vec<Value>> {
        let (mut items, mut seen, mut next) = (Vec::new(), HashSet::new(), Some(query.to_owned()));
        while let Some(query) = next.filter(|query| seen.insert(query.clone())) {
            let reply = self
                .request("GET", &format!("{path}?{query}"), None)?
                .checked()?;
            next = reply.next_query().map(str::to_owned);
            let Value::Array(page) = reply.body else {
                return Err(super::mapping::unreadable("list"));
            };
            items.extend(page);
        }
        Ok(items)
    }
}
