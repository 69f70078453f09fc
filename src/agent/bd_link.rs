//! A link named `bd` beside the binary, for clients and instructions that run bd.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::external::platform;

fn binary() -> Result<PathBuf> {
    std::env::current_exe()
        .and_then(fs::canonicalize)
        .context("cannot find this program's own path")
}

pub fn path() -> Result<PathBuf> {
    Ok(binary()?.with_file_name(format!("bd{}", std::env::consts::EXE_SUFFIX)))
}

fn leads_here(link: &Path) -> bool {
    fs::canonicalize(link)
        .ok()
        .is_some_and(|target| binary().is_ok_and(|binary| binary == target))
}

pub fn is_ours() -> bool {
    path().is_ok_and(|link| link.is_symlink() && leads_here(&link))
}

/// Adds the link, never over another `bd`. Returns what the user must know if `bd` will still be
/// something else.
pub fn add() -> Result<Option<String>> {
    let (binary, link) = (binary()?, path()?);
    let instead = format!(
        "point BD_BIN and BEADS_PATH at {} instead",
        binary.display()
    );
    if fs::symlink_metadata(&link).is_ok() && !leads_here(&link) {
        return Ok(Some(format!(
            "{} is another program, and was left alone; remove it and run this again, or {instead}",
            link.display()
        )));
    }
    if !leads_here(&link) {
        platform::symlink(Path::new(binary.file_name().unwrap_or_default()), &link)
            .with_context(|| format!("cannot create {}; {instead}", link.display()))?;
    }
    let directories = std::env::var_os("PATH").unwrap_or_default();
    let first = std::env::split_paths(&directories)
        .map(|directory| directory.join(link.file_name().unwrap_or_default()))
        .find(|path| path.is_file());
    Ok(first.filter(|first| !leads_here(first)).map(|first| {
        format!(
            "{} comes first on PATH; remove it, or {instead}",
            first.display()
        )
    }))
}

pub fn remove() -> Result<()> {
    if is_ours() {
        fs::remove_file(path()?).context("cannot remove the bd link")
    } else {
        Ok(())
    }
}
