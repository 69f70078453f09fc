//! Which repository to sync with, and on which host.

use anyhow::Result;
use serde_json::Value;

use super::is_plain;
use crate::external::gh;
use crate::model::{Code, Hint, excerpt};
use crate::store::Repo;

pub struct Repository {
    /// None for gh's usual host.
    pub host: Option<String>,
    /// `OWNER/NAME`.
    pub name: String,
    /// gh chose it only because a fork's remote `upstream` points at it.
    pub is_unasked_upstream: bool,
}

impl Repository {
    /// `OWNER/NAME`, with a host or a URL's beginning before it or not.
    pub fn named(text: &str) -> Result<Repository> {
        let bare = text
            .split_once("://")
            .map_or(text, |(_, rest)| rest)
            .trim_end_matches('/');
        let parts: Vec<&str> = bare
            .strip_suffix(".git")
            .unwrap_or(bare)
            .split('/')
            .collect();
        let is_valid = parts
            .iter()
            .enumerate()
            .all(|(at, part)| match at + 2 < parts.len() {
                true => part.split(':').all(is_plain),
                false => is_plain(part),
            })
            && !bare.starts_with('-');
        match parts.split_last_chunk::<2>() {
            Some((host @ ([] | [_]), name)) if is_valid => Ok(Repository {
                host: host.first().map(|host| host.to_string()),
                name: name.join("/"),
                is_unasked_upstream: false,
            }),
            _ => Code::InvalidInput.fail(
                format!("{:?} is not a repository", excerpt(text, 80)),
                "Give it as OWNER/NAME, or HOST/OWNER/NAME.",
            ),
        }
    }

    /// The one that gh finds from the remotes, among the hosts that it is logged in to.
    pub fn of_remotes(repo: &Repo) -> Result<Repository> {
        let output = gh::run(
            &repo.git().directory,
            &["repo", "view", "--json", "url"],
            "",
        )?;
        let answer: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
        let Some(url) = answer["url"].as_str() else {
            let code = if output.code == Some(4) {
                Code::Authentication
            } else {
                Code::Unreachable
            };
            return code.fail(
                format!("gh finds no repository: {}", excerpt(&output.stderr, 300)),
                Hint::CheckGitHub,
            );
        };
        let (found, remotes) = (Repository::named(url)?, repo.remote_names());
        let setting = |remote: &str, key: &str| repo.config(&format!("remote.{remote}.{key}"));
        let origin = setting("origin", "url")
            .unwrap_or_default()
            .to_lowercase()
            .replace(':', "/");
        let is_origin = origin
            .trim_end_matches('/')
            .trim_end_matches(".git")
            .ends_with(&format!("/{}", found.name.to_lowercase()));
        // `gh repo set-default` leaves this behind.
        let is_chosen = remotes
            .iter()
            .any(|remote| setting(remote, "gh-resolved").is_some());
        Ok(Repository {
            is_unasked_upstream: setting("upstream", "url").is_some() && !is_origin && !is_chosen,
            ..found
        })
    }
}
