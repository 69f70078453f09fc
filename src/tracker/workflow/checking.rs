//! Running the project's check. What it prints stays in this clone.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::external::{Program, Worker};
use crate::model::{Bead, Code};
use crate::store::ObjectId;
use crate::tracker::edit::closing::CloseRequest;
use crate::tracker::engine::message::short_id;
use crate::tracker::engine::rules::finishing::CHECK_SETTING;
use crate::tracker::engine::watchers::FOLDER;
use crate::tracker::engine::{Tracker, resolving};

/// How many bytes from the end of a command's output are passed on.
const TAIL: u64 = 6000;

pub struct Ran {
    /// How it failed, if it did.
    pub failure: Option<String>,
    /// The end of what it printed.
    pub output: String,
}

pub fn log_of(tracker: &Tracker, bead: &Bead) -> PathBuf {
    tracker
        .local()
        .path("logs")
        .join(format!("{}.log", bead.file_name()))
}

/// The end of what a log has gained since it was `start` bytes long.
pub fn tail(log: &Path, start: u64) -> Result<String> {
    let (mut file, mut bytes) = (File::open(log)?, Vec::new());
    file.seek(SeekFrom::Start(
        start.max(file.metadata()?.len().saturating_sub(TAIL)),
    ))?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn log_length(log: &Path) -> u64 {
    log.metadata().map_or(0, |file| file.len())
}

/// Runs a shell command to its end, or until `must_stop` gives a reason, and adds its output to `log`.
pub fn run_script(
    script: &str,
    directory: &Path,
    log: &Path,
    must_stop: &dyn Fn() -> Option<&'static str>,
) -> Result<Ran> {
    let start = log_length(log);
    let mut command = Worker::start(
        &Program::Script(script.into()),
        Some(directory),
        &[],
        "",
        log,
    )?;
    let failure = loop {
        if let Some(status) = command.exit()? {
            let ending = status
                .code()
                .map_or("was ended by a signal".into(), |code| {
                    format!("exited with code {code}")
                });
            break (!status.success()).then_some(ending);
        }
        if let Some(reason) = must_stop() {
            break Some(reason.into());
        }
        std::thread::sleep(Duration::from_millis(5));
    };
    drop(command);
    Ok(Ran {
        failure,
        output: tail(log, start)?,
    })
}

/// Adds a check that has passed to the evidence of a close.
pub fn add_evidence(request: &mut CloseRequest, commit: ObjectId, remark: &str) {
    let passed = format!("the check passed on {}{remark}", short_id(commit));
    request.evidence = Some(
        request
            .evidence
            .iter()
            .cloned()
            .chain([passed])
            .collect::<Vec<_>>()
            .join("; "),
    );
    request.checked = true;
}

/// Runs the check in this worktree, and fails or adds its result to a close.
pub fn verify(tracker: &Tracker, request: &mut CloseRequest) -> Result<()> {
    tracker.require_writable()?;
    let (beads, is_required) = tracker.read(|view| {
        let beads = resolving::each_id(&request.ids, |id| view.resolve(id))?;
        Ok((beads, view.settings.is_on("close.require-check")))
    })?;
    let Some(script) = tracker.repo().config(CHECK_SETTING) else {
        return Code::Usage.fail(
            "this clone has no check",
            format!("Name it, as in `git config {CHECK_SETTING} 'cargo test'`."),
        );
    };
    let place = tracker
        .repo()
        .checkout()
        .zip(tracker.repo().find_commit("HEAD")?);
    let (Some((checkout, commit)), Some(bead)) = (place, beads.first()) else {
        return Code::Refused.fail(
            "there is no commit here to check",
            "Commit the work, in a worktree.",
        );
    };
    let is_dirty = checkout.has_changes_outside(FOLDER)?;
    if is_dirty && is_required {
        return Code::Refused.fail(
            "the worktree has uncommitted changes, so a check would say nothing of any commit",
            "Commit them, then close the bead again.",
        );
    }
    if tracker.session.dry_run {
        tracker.note("a dry run takes the check to pass, and does not run it");
    } else {
        tracker.local().folder("logs")?;
        let log = log_of(tracker, bead);
        if let Ran {
            failure: Some(failure),
            output,
        } = run_script(&script, checkout.path(), &log, &|| None)?
        {
            return Code::Refused.fail(
                format!(
                    "the check {failure}, so nothing was closed:\n{}",
                    output.trim_end()
                ),
                format!(
                    "Mend that, and close it again. All the output is in {}.",
                    log.display()
                ),
            );
        }
    }
    add_evidence(
        request,
        commit,
        if is_dirty {
            " with uncommitted changes"
        } else {
            ""
        },
    );
    Ok(())
}
