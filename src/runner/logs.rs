//! What the runner keeps of a bead's attempts. It stays in this clone, for its owner alone.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::ending::Setback;
use crate::external::{files, open_log};

const REMARK: &str = "[git bd run] ";

/// The last line of an output that is not the runner's own.
pub fn last_printed(output: &str) -> Option<&str> {
    output
        .lines()
        .rfind(|line| !line.trim().is_empty() && !line.starts_with(REMARK))
}

/// Adds a line of the runner's own to a log. No work is given up for want of one.
pub fn remark(log: &Path, text: &str) {
    if let Ok(mut file) = open_log(log) {
        let _ = writeln!(file, "{REMARK}{text}");
    }
}

fn setback_file(log: &Path) -> PathBuf {
    log.with_extension("last")
}

/// Keeps why an attempt failed for the next one, or with none forgets that.
pub fn keep_setback(log: &Path, setback: Option<&Setback>) -> Result<()> {
    let file = setback_file(log);
    if file.exists() {
        std::fs::remove_file(&file)?;
    }
    if let Some(Setback { why, output }) = setback {
        write!(open_log(&file)?, "{}\n{output}", why.replace('\n', " "))?;
    }
    Ok(())
}

pub fn last_setback(log: &Path) -> Result<Option<Setback>> {
    let text = files::read_if_present(&setback_file(log))?.unwrap_or_default();
    Ok(text.split_once('\n').map(|(why, output)| Setback {
        why: why.into(),
        output: output.into(),
    }))
}
