//! The URLs and paths by which repositories are named.

use std::path::Path;

use anyhow::Result;

use crate::model::{Code, Hint};
use crate::store::Repo;

pub fn check(name: &str) -> Result<()> {
    if name.starts_with('-') || name.is_empty() {
        return Code::InvalidInput.fail(
            format!("{name:?} is not a remote"),
            "Give the name of a git remote, or a URL.",
        );
    }
    Ok(())
}

/// An address for messages. A URL may hold a password.
pub fn label(url: &str) -> String {
    match url
        .split_once("://")
        .and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1)))
    {
        Some((scheme, place)) => format!("{scheme}://{place}"),
        None => url.to_owned(),
    }
}

/// As git tells them apart: a URL has a colon before its first slash.
fn is_path(url: &str) -> bool {
    Path::new(url).is_absolute()
        || url
            .split_once(':')
            .is_none_or(|(host, _)| host.contains('/'))
}

/// An address that means the same from any directory.
pub fn absolute(url: &str, from: &Path) -> String {
    if !is_path(url) || check(url).is_err() {
        return url.to_owned();
    }
    let path = from.join(url);
    path.canonicalize()
        .or_else(|_| std::path::absolute(&path))
        .unwrap_or(path)
        .to_string_lossy()
        .into_owned()
}

/// What the usual spellings of one repository's address have in common.
fn identity(url: &str, from: &Path) -> String {
    let url = absolute(url.strip_prefix("file://").unwrap_or(url), from);
    let place = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/'),
        None => url.split_once(':').filter(|_| !is_path(&url)),
    };
    let plain = place.map_or(url.clone(), |(host, path)| {
        let host = host
            .rsplit('@')
            .next()
            .and_then(|host| host.split(':').next())
            .unwrap_or_default();
        format!("{host}/{}", path.trim_start_matches('/')).to_lowercase()
    });
    plain
        .trim_end_matches('/')
        .trim_end_matches(".git")
        .trim_end_matches('/')
        .to_owned()
}

/// The absolute form of an address, which must be neither the project nor one of its remotes.
pub fn apart_from(project: &Repo, url: &str) -> Result<String> {
    check(url)?;
    let from = project.git().directory;
    let identities = |url: &str| {
        project
            .spellings(url)
            .iter()
            .map(|url| identity(url, &from))
            .collect::<Vec<_>>()
    };
    let own = identities(url);
    let is_same = |other: &str| identities(other).iter().any(|other| own.contains(other));
    let goes_there = |name: &String| {
        let mut urls = ["url", "pushurl"]
            .into_iter()
            .flat_map(|key| project.config_all(&format!("remote.{name}.{key}")));
        name == url || urls.any(|other| is_same(&other))
    };
    let clash = project
        .remote_names()
        .into_iter()
        .find(goes_there)
        .map(|name| format!("the project's remote {name}"));
    match clash.or_else(|| {
        is_same(&project.common_dir().to_string_lossy()).then(|| "the project itself".into())
    }) {
        Some(what) => Code::Refused.fail(
            format!(
                "{} is {what}, where a contributor's beads never go",
                label(url)
            ),
            Hint::SeparateRepository,
        ),
        None => Ok(absolute(url, &from)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn spellings_of_one_repository_agree() {
        let identity = |url| super::identity(url, std::path::Path::new("/"));
        for url in [
            "git@example.com:Team/app.git",
            "ssh://git@example.com:22/team/app",
            "https://me:pw@example.com/team/app.git/",
        ] {
            assert_eq!(identity(url), "example.com/team/app");
        }
        assert_ne!(
            identity("https://example.com/team/app-beads"),
            "example.com/team/app"
        );
    }
}
