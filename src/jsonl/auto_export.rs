//! The copy of the beads that a commit can carry, for viewers and code review. It is never read
//! back unasked.

use std::path::PathBuf;

use anyhow::Result;

use super::export::{Scope, export};
use crate::external::files;
use crate::model::Code;
use crate::tracker::engine::{Tracker, watchers};
use crate::tracker::sync::clone_setup;

/// Writes and stages the copy if `export.auto` is on, and returns its path.
pub fn refresh(tracker: &Tracker) -> Result<Option<PathBuf>> {
    let (written, repo) = (write(tracker)?, tracker.repo());
    if let Some(path) = &written
        && repo.config_switch("beads.exportGitAdd") != Some(false)
    {
        repo.git().stage(path)?;
    }
    Ok(written)
}

/// [`refresh`], without the staging.
pub fn write(tracker: &Tracker) -> Result<Option<PathBuf>> {
    let repo = tracker.repo();
    let Some(top) = repo
        .work_dir()
        .filter(|_| clone_setup::exports_on_commit(tracker))
    else {
        return Ok(None);
    };
    tracker.require_writable()?;
    // As in bd, a bare name is in the .beads folder.
    let path = match repo
        .config("beads.exportPath")
        .unwrap_or("issues.jsonl".into())
    {
        path if path.contains('/') => top.join(path),
        name => watchers::beads_folder(tracker).join(name),
    };
    // A checkout can hold links, and we write through none.
    let mut inside = path
        .ancestors()
        .take_while(|part| part.starts_with(&top) && *part != top);
    if let Some(link) = inside.find(|part| part.is_symlink()) {
        return Code::Refused.fail(
            format!(
                "{} is a link, so the beads were not exported",
                link.display()
            ),
            "Remove it, or set export.path.",
        );
    }
    let text = tracker.read(|view| export(view, Scope::default()))?.text;
    if std::fs::read(&path).ok().as_deref() != Some(text.as_bytes()) {
        files::replace(&path, text.as_bytes())?;
    }
    Ok(Some(path))
}
