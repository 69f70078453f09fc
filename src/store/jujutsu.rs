//! Jujutsu's workspaces that have no `.git` of their own.

use std::fs;
use std::path::{Path, PathBuf};

/// The path that a file holds, which is relative to the file's folder.
fn followed(file: &Path) -> Option<PathBuf> {
    let target = fs::read_to_string(file).ok()?;
    fs::canonicalize(file.parent()?.join(target.trim_end_matches('\n'))).ok()
}

/// The top of the workspace around a directory, and the git directory that backs it.
pub(super) fn workspace(directory: &Path) -> Option<(PathBuf, PathBuf)> {
    let top = directory.ancestors().find(|top| top.join(".jj").is_dir())?;
    // In the first workspace this is the repository, and in any other a file that names it.
    let repository = top.join(".jj/repo");
    let repository = followed(&repository).unwrap_or(repository);
    Some((
        top.to_owned(),
        followed(&repository.join("store/git_target"))?,
    ))
}
