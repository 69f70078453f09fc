//! Setting a clone up so that plain git carries the beads, and what the hooks then do.

use std::path::PathBuf;

use anyhow::Result;

use super::{Flow, MERGED, Synced, Tracker, Verdict};
use crate::external::platform;
use crate::model::Code;
use crate::model::Hint;
use crate::remote::REMOTE_SETTING;
use crate::remote::hooks::{Consent, EXPORT_HOOK, HOOKS, Hook, Hooks, Status};
use crate::remote::wiring;
use crate::store::Mode;

impl Tracker {
    /// Fetches and merges the remote's tracker, if it has one. Returns the remote's name if it did.
    pub fn join_remote(&self) -> Result<Option<String>> {
        self.require_writable()?;
        let Some(remote) = self.remote(None)?.filter(|_| self.is_online()) else { return Ok(None) };
        let name = remote.label();
        if self.session.dry_run {
            return Ok(remote.locate(self.patience(true))?.map(|_| name));
        }
        Ok(self.join(remote, self.patience(true))?.moved.then_some(name))
    }

    /// Makes a remote's name or a URL the tracker's remote in this clone.
    pub fn use_remote(&self, name: &str) -> Result<()> {
        self.require_writable()?;
        self.remote(Some(name))?;
        self.repo().set_config(REMOTE_SETTING, Some(name))
    }

    /// Adds the merge driver, the refspec and perhaps the hooks. Returns whether `git push` now carries the beads.
    pub fn wire(&self, with_hooks: bool) -> Result<bool> {
        self.require_writable()?;
        if self.mode() == Mode::Stealth {
            return Ok(false);
        }
        wiring::register_merge_driver(self.repo())?;
        self.remote(None)?.iter().try_for_each(|remote| remote.add_refspec())?;
        if !with_hooks {
            return Ok(false);
        }
        Ok(self.install_hooks(Consent::Implied)?.iter().all(|status| status.installed))
    }

    pub fn exports_on_commit(&self) -> bool {
        let asked = self.repo().config("beads.exportAuto").and_then(|value| crate::model::read_switch(&value));
        // An export in a commit would carry private beads to the project's remote.
        asked == Some(true) && self.mode() == Mode::Shared
    }

    fn wanted_hooks(&self) -> Vec<Hook> {
        let usual = if self.mode() == Mode::Stealth { &[] } else { HOOKS };
        usual.iter().copied().chain(self.exports_on_commit().then_some(EXPORT_HOOK)).collect()
    }

    pub fn install_hooks(&self, consent: Consent) -> Result<Vec<Status>> {
        self.require_writable()?;
        if self.mode() == Mode::Stealth {
            return Code::Refused.fail("this clone is in stealth mode, and has no hooks", Hint::Publish);
        }
        let statuses = Hooks::of(self.repo())?.install(&self.wanted_hooks(), consent)?;
        statuses.iter().filter_map(|status| status.advice.clone()).for_each(|advice| self.note(advice));
        Ok(statuses)
    }

    pub fn uninstall_hooks(&self) -> Result<Vec<PathBuf>> {
        self.remove_hooks(Consent::Forced)
    }

    pub(super) fn remove_hooks(&self, consent: Consent) -> Result<Vec<PathBuf>> {
        self.require_writable()?;
        Hooks::of(self.repo())?.uninstall(&[HOOKS, &[EXPORT_HOOK]].concat(), consent)
    }

    pub fn hooks(&self) -> Result<Vec<Status>> {
        let hooks = Hooks::of(self.repo())?;
        Ok(self.wanted_hooks().iter().map(|hook| hooks.status(*hook)).collect())
    }

    /// Applies what the code says to the beads. A hook never fails for this, and asks nothing of GitHub.
    fn follow_code(&self) {
        let followed = || {
            if self.exists()? {
                let mut closed = self.close_landed()?;
                let gates = self.check_gates(&|kind| kind == MERGED, None, false)?;
                closed.extend(gates.into_iter().filter(|one| one.verdict == Verdict::Resolved).map(|one| one.gate));
                closed.iter().for_each(|bead| self.note(format!("git-bd closed {}: {}", bead.id(), bead.title())));
            }
            anyhow::Ok(())
        };
        followed()
            .unwrap_or_else(|error| self.note(format!("git-bd could not match the commits to the beads: {error:#}")));
    }

    /// The pre-push hook. `target` is the name and URL that git gives it, and `updates` its standard input.
    pub fn before_push(&self, target: &[String], updates: &str) -> Result<Option<Synced>> {
        if is_dry_run() {
            return Ok(None);
        }
        self.follow_code();
        let Some(remote) = self.remote(None)?.filter(|_| self.is_online()) else { return Ok(None) };
        // A push of our own would make the user's fail, if theirs names the same ref.
        let in_their_push = updates.split_whitespace().any(|word| word == remote.reference);
        // A remote that is only a URL gets no code, so any push is the moment for it.
        let is_due =
            target.is_empty() || !remote.is_fetched_by_git() || target.iter().any(|name| remote.answers_to(name));
        if in_their_push || !is_due || !self.exists()? {
            return Ok(None);
        }
        let mut pulled = self.arrive(self.patience(false))?;
        let Some(tip) = self.stores.shared().tip()? else { return Ok(None) };
        if self.home() == Some(remote.fingerprint()) && remote.is_known_to_have(tip)? {
            return Ok(None);
        }
        self.require_writable()?;
        let name = remote.label();
        let mut exchange = self.exchange(remote, self.patience(false))?;
        let pushed = exchange.run(Flow::Push)?;
        pulled += exchange.pulled;
        Ok(Some(Synced { remote: name, pulled, pushed }))
    }

    /// The post-merge and post-rewrite hooks. `action` is git's GIT_REFLOG_ACTION, such as `pull origin main`.
    pub fn after_pull(&self, action: &str) -> Result<Option<Synced>> {
        let synced = self.take_pulled(action);
        self.follow_code();
        synced
    }

    fn take_pulled(&self, action: &str) -> Result<Option<Synced>> {
        let Some(remote) = self.remote(None)? else { return Ok(None) };
        let mut words = action.split_whitespace().filter(|word| !word.starts_with(['-', '(']));
        let is_pull = words.next() == Some("pull");
        let words: Vec<&str> = words.collect();
        let from_ours = words.is_empty() || words.iter().any(|word| remote.answers_to(word));
        let left_out =
            is_pull && ((from_ours && (words.len() > 1 || !remote.has_refspec())) || !remote.is_fetched_by_git());
        if !self.exists()? && !is_pull {
            return Ok(None);
        }
        let mut synced = Synced { remote: remote.label(), pulled: self.arrive(self.patience(false))?, pushed: None };
        if left_out && self.is_online() && self.exists()? {
            let mut exchange = self.exchange(remote, self.patience(false))?;
            exchange.pull()?;
            synced.pulled += exchange.pulled;
        }
        Ok(Some(synced))
    }
}

/// Git runs the hook for `push --dry-run` too, and only its own arguments tell.
fn is_dry_run() -> bool {
    let is_flag = |arg: &String| {
        arg.starts_with("--dr")
            || (!arg.starts_with("--") && arg.starts_with('-') && !arg.starts_with("-o") && arg.contains('n'))
    };
    let mut pushes = platform::ancestors_arguments()
        .into_iter()
        .filter(|args| args.first().is_some_and(|name| name.ends_with("git")));
    pushes
        .find_map(|args| Some(args[args.iter().position(|arg| arg == "push")?..].iter().any(is_flag)))
        .unwrap_or_default()
}
