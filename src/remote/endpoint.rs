//! Which remote holds the tracker, under which ref, and what this clone last knew of it.

use anyhow::Result;

use super::address;
use crate::model::{Code, Hint, digest};
use crate::store::{DATA_REF, Mode, ObjectId, Repo, Stores};

pub const REMOTE_SETTING: &str = "beads.remote";
pub const REMOTE_REF_SETTING: &str = "beads.remoteRef";
pub(super) const TRACKING: &str = "refs/beads/remotes/";
pub(super) const SEEN: &str = "refs/beads/seen/";

#[derive(Clone)]
pub struct Remote<'a> {
    /// The repository that holds the shared store.
    pub(super) repo: &'a Repo,
    /// A remote's name, or a URL or path.
    pub name: String,
    /// Where the tracker is on the remote.
    pub reference: String,
    pub(super) is_named: bool,
}

impl<'a> Remote<'a> {
    /// The remote that was asked for, or else the tracker's own, if it has one.
    pub fn find(stores: &'a Stores, asked: Option<&str>) -> Result<Option<Remote<'a>>> {
        let project = &stores.project;
        let chosen = asked
            .map(str::to_owned)
            .or_else(|| project.config(REMOTE_SETTING));
        let name = match stores.mode {
            Mode::Shared => chosen.or_else(|| usual(project)),
            Mode::Contributor => chosen
                .map(|url| address::apart_from(project, &url))
                .transpose()?,
            Mode::Stealth if asked.is_none() => None,
            Mode::Stealth => {
                return Code::Refused.fail(
                    "this clone is in stealth mode, and has no remote",
                    Hint::Publish,
                );
            }
        };
        let Some(name) = name else { return Ok(None) };
        address::check(&name)?;
        let repo = stores.shared().repo;
        let is_named = repo.remote_names().contains(&name);
        let reference = match project.config(REMOTE_REF_SETTING) {
            None => DATA_REF.to_owned(),
            Some(full) if full.starts_with("refs/") => full,
            Some(branch) => format!("refs/heads/{branch}"),
        };
        if !Repo::is_valid_ref(&reference) {
            return Code::InvalidInput.fail(
                format!("{REMOTE_REF_SETTING} is {reference:?}, which is not a valid ref"),
                format!("Run `git config {REMOTE_REF_SETTING} refs/heads/beads`."),
            );
        }
        Ok(Some(Remote {
            repo,
            name,
            reference,
            is_named,
        }))
    }

    /// Another project's tracker, to be fetched into `repo`.
    pub fn peer(repo: &'a Repo, url: &str) -> Result<Remote<'a>> {
        address::check(url).map(|()| Remote {
            repo,
            name: url.to_owned(),
            reference: DATA_REF.to_owned(),
            is_named: false,
        })
    }

    /// The same remote, with the tracker at another ref.
    pub fn at(&self, reference: &str) -> Remote<'a> {
        Remote {
            reference: reference.to_owned(),
            ..self.clone()
        }
    }

    /// Whether a push goes to several repositories, which need not stand at the same commit.
    pub fn has_mirrors(&self) -> bool {
        self.settings("pushurl").len() > 1 || self.settings("url").len() > 1
    }

    /// The remote's name for messages.
    pub fn label(&self) -> String {
        address::label(&self.name)
    }

    /// A name for the remote that can be part of a ref.
    pub fn slug(&self) -> String {
        if self.is_named {
            self.name.clone()
        } else {
            digest(&[&self.name])
        }
    }

    /// Where the user's own `git fetch` leaves the remote's beads. We never move it: that can fail
    /// their pull.
    pub fn tracking_ref(&self) -> String {
        format!("{TRACKING}{}/data", self.slug())
    }

    /// Where our own fetches and pushes record the remote's state.
    pub(super) fn seen_ref(&self) -> String {
        format!("{SEEN}{}", self.slug())
    }

    pub fn tracked(&self) -> Result<Option<ObjectId>> {
        self.repo.read_ref(&self.tracking_ref())
    }

    pub fn seen(&self) -> Result<Option<ObjectId>> {
        self.repo.read_ref(&self.seen_ref())
    }

    /// Drops what our own fetches recorded, so that git can remove the objects.
    pub fn forget(&self) -> Result<()> {
        self.repo.delete_ref(&self.seen_ref())
    }

    /// The remote's tip as last heard of, by either route. None if the tracker was never synced.
    pub fn last_known(&self) -> Result<Option<ObjectId>> {
        Ok(match (self.seen()?, self.tracked()?) {
            (Some(seen), Some(tracked))
                if seen != tracked && self.repo.includes(Some(tracked), seen)? =>
            {
                Some(tracked)
            }
            (seen, tracked) => seen.or(tracked),
        })
    }

    /// Whether the remote had this commit when last heard of.
    pub fn is_known_to_have(&self, commit: ObjectId) -> Result<bool> {
        self.repo.contains(self.last_known()?, commit)
    }

    /// Changes when the remote is renamed or pointed elsewhere, after which what was heard of it no
    /// longer holds.
    pub fn fingerprint(&self) -> String {
        digest(&[
            &self.name,
            &self.reference,
            &self.settings("url").join(" "),
            &self.settings("pushurl").join(" "),
        ])
    }

    /// Whether a push to this name or URL, as a pre-push hook is told them, goes to this remote.
    pub fn answers_to(&self, name_or_url: &str) -> bool {
        name_or_url == self.name
            || ["url", "pushurl"]
                .iter()
                .any(|key| self.settings(key).iter().any(|url| url == name_or_url))
    }

    pub(super) fn settings(&self, key: &str) -> Vec<String> {
        if self.is_named {
            self.repo.config_all(&format!("remote.{}.{key}", self.name))
        } else {
            Vec::new()
        }
    }
}

/// `origin`, or the only remote. One named `upstream` is someone else's project, and is never
/// chosen unasked.
fn usual(project: &Repo) -> Option<String> {
    let names = project.remote_names();
    names
        .iter()
        .find(|name| *name == "origin" || (names.len() == 1 && *name != "upstream"))
        .cloned()
}
