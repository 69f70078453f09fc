//! `init` and `bootstrap`: starting a tracker, or joining the one that a remote has.

use std::path::Path;

use anyhow::Result;

use super::{modes, settings};
use crate::model::shell_word;
use crate::model::{Code, Settings, ids};
use crate::remote::address;
use crate::store::{Mode, Side};
use crate::tracker::engine::{Tracker, Tx};
use crate::tracker::query::filter::Filter;
use crate::tracker::query::lists;
use crate::tracker::sync::{clone_setup, staleness};

#[derive(Default)]
pub struct InitRequest {
    pub prefix: Option<String>,
    /// The git remote or URL to sync with.
    pub remote: Option<String>,
    /// The mode to change to.
    pub mode: Option<Mode>,
    /// A contributor's own repository.
    pub own_remote: Option<String>,
    pub skip_hooks: bool,
    /// Change the prefix of an existing tracker.
    pub force: bool,
}

/// What a new tracker starts from, such as an export that the project has.
pub struct Seed<F> {
    /// The prefix to use if none is asked for.
    pub prefix: Option<String>,
    /// Adds beads, in the same commit.
    pub fill: F,
}

pub struct Initialized<T> {
    /// What new ids start with.
    pub prefix: String,
    /// False if there already was a tracker.
    pub created: bool,
    /// The remote whose tracker was merged in.
    pub joined: Option<String>,
    pub filled: T,
    /// `git push` and `git pull` now carry the beads.
    pub wired: bool,
}

pub struct Bootstrapped {
    pub had_tracker: bool,
    pub joined: Option<String>,
    pub wired: bool,
    /// How many beads are ready. None in a dry run.
    pub ready: Option<usize>,
}

pub fn init<T>(
    tracker: &mut Tracker,
    request: &InitRequest,
    seed: &Seed<impl Fn(&mut Tx<'_>) -> Result<T>>,
) -> Result<Initialized<T>> {
    let asked = request.prefix.as_deref();
    asked.map(ids::check_prefix).transpose()?;
    if let Some(mode) = request.mode {
        change_mode(tracker, mode, request, seed)?;
    }
    if let Some(remote) = &request.remote {
        clone_setup::use_remote(tracker, remote)?;
    }
    let joined = match clone_setup::join_remote(tracker) {
        Err(error) if Code::of(&error).is_network() => {
            tracker.note(format!(
                "{error:#}; if it has a tracker, the first sync merges the two"
            ));
            None
        }
        joined => joined?,
    };
    if joined.is_none() && !tracker.exists()? {
        staleness::note_tracker_elsewhere(tracker);
    }
    // A tracker that is in no remote of this project may serve several projects, each with its own
    // prefix.
    let is_backlog = request
        .remote
        .as_ref()
        .is_some_and(|remote| joined.is_some() || !tracker.repo().remote_names().contains(remote));
    if let Some(prefix) = asked.filter(|_| is_backlog && !request.force) {
        settings::use_prefix(tracker, prefix)?;
    }
    if joined.is_some()
        && (is_backlog || matches!(request.mode, Some(Mode::Shared | Mode::Contributor)))
    {
        modes::yield_prefix(tracker)?;
    }
    let keeps_prefix = !request.force && (joined.is_some() || (is_backlog && tracker.exists()?));
    let (created, filled) = start(
        tracker,
        asked.filter(|_| !keeps_prefix),
        request.force,
        seed,
    )?;
    let prefix = tracker.read(|view| Ok(view.prefix()))?;
    if let Some(unused) = asked.filter(|asked| keeps_prefix && *asked != prefix) {
        tracker.note(format!(
            "the tracker keeps its prefix, {prefix}, and does not take {unused}"
        ));
    }
    Ok(Initialized {
        prefix,
        created,
        joined,
        filled,
        wired: clone_setup::wire(tracker, !request.skip_hooks)?,
    })
}

/// Makes a fresh clone a working one. `seed` is called only if neither it nor its remote has a
/// tracker.
pub fn bootstrap<T, F: Fn(&mut Tx<'_>) -> Result<T>>(
    tracker: &Tracker,
    skip_hooks: bool,
    seed: impl FnOnce() -> Result<Seed<F>>,
) -> Result<Bootstrapped> {
    let had_tracker = tracker.exists()?;
    let joined = match clone_setup::join_remote(tracker) {
        Err(error) if had_tracker && Code::of(&error).is_network() => {
            tracker.note(format!("{error:#}"));
            None
        }
        joined => joined?,
    };
    if joined.is_none() && !had_tracker {
        staleness::note_tracker_elsewhere(tracker);
    }
    if tracker.session.dry_run {
        return Ok(Bootstrapped {
            had_tracker,
            joined,
            wired: false,
            ready: None,
        });
    }
    if joined.is_none() && !had_tracker {
        start(tracker, None, false, &seed()?)?;
    }
    let wired = clone_setup::wire(tracker, !skip_hooks)?;
    let ready = tracker.read(|view| lists::count(view, &Filter::ready()))?;
    Ok(Bootstrapped {
        had_tracker,
        joined,
        wired,
        ready: Some(ready),
    })
}

fn change_mode<T>(
    tracker: &mut Tracker,
    mode: Mode,
    request: &InitRequest,
    seed: &Seed<impl Fn(&mut Tx<'_>) -> Result<T>>,
) -> Result<()> {
    if mode != tracker.mode() && tracker.exists()? {
        // A dry run first, so that a command that is bound to fail has not moved the beads.
        tracker.session.dry_run = true;
        tracker
            .session
            .notes
            .set_aside(|| start(tracker, request.prefix.as_deref(), request.force, seed))
            .0?;
        tracker.session.dry_run = false;
    }
    // A remote's name is no path, and must stay a name to be refused.
    let own =
        request
            .own_remote
            .as_ref()
            .map(|url| match tracker.repo().remote_names().contains(url) {
                true => url.clone(),
                false => address::absolute(url, Path::new(".")),
            });
    modes::enter_mode(tracker, mode, own.as_deref())
}

/// Starts a tracker, or leaves the one that is there. Returns whether it is new.
pub fn start<T>(
    tracker: &Tracker,
    chosen: Option<&str>,
    force: bool,
    seed: &Seed<impl Fn(&mut Tx<'_>) -> Result<T>>,
) -> Result<(bool, T)> {
    let chosen = chosen.map(ids::check_prefix).transpose()?;
    let from_name = ids::prefix_from_name(&tracker.repo().project_name());
    tracker.transact(|mut tx| {
        let created = tx.tips.get(Side::Shared).is_none();
        let current = tx.settings.prefix().to_owned();
        let usual = if created { seed.prefix.as_deref().unwrap_or(&from_name) } else { &current };
        let prefix = chosen.unwrap_or(usual).to_owned();
        if !created && prefix != current && !force {
            return Code::AlreadyExists.fail(
                format!("this repository already has a tracker, with the prefix {current}"),
                format!("For new beads to start with {prefix}, run `git bd config set issue_prefix {}`.", shell_word(&prefix)),
            );
        }
        let mut settings = tx.settings.clone();
        settings.set(Settings::PREFIX, &prefix, tx.now)?;
        if created {
            settings.record.made = tx.now;
            settings.record.forget_edits();
        }
        tx.store_settings(settings)?;
        tx.message.describe(format!("init {prefix}"));
        let filled = (seed.fill)(&mut tx)?;
        Ok(tx.commit()?.then_some((created, filled)))
    })
}
