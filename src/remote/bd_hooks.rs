//! The git hooks that bd installed: the user's own that they chain to, and taking them out.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::hooks::{Consent, EXPORT_HOOK, HOOKS, Hooks};
use crate::external::files::{self, Block};
use crate::external::{platform, programs};
use crate::model::bd_marks;

pub const NAMES: [&str; 5] = [
    "pre-commit",
    "prepare-commit-msg",
    "post-checkout",
    "post-merge",
    "pre-push",
];

/// How the lines of one of bd's shims begin. Any other line is the user's.
const SHIM_LINES: [&str; 6] = [
    "if ! command -v bd ",
    "echo ",
    "exit 0",
    "export BD_",
    "exec bd hook",
    "BD_GIT_HOOK=1 exec bd hook",
];

fn is_shim_line(line: &str) -> bool {
    let command = line.replace("2>&1", "").replace(">&2", "");
    let does_more = command
        .trim_end_matches("; then")
        .contains(['|', ';', '&', '`'])
        || command.contains("$(");
    let writes_file = line.starts_with("echo ") && command.contains('>');
    line == "fi"
        || line.starts_with('#')
        || (!does_more && !writes_file && SHIM_LINES.iter().any(|start| line.starts_with(start)))
}

/// Where bd moved the user's hook when it installed its own.
fn chained(hook: &Path) -> Option<PathBuf> {
    Some(hook.with_extension("old")).filter(|old| old.is_file() && platform::is_executable(old))
}

/// Runs the hook that bd moved aside, as bd does. Our own block never does that: it cannot pass on
/// a failure, and other tools use the same name for hooks that they have switched off.
pub fn run_chained(
    hooks: &Hooks<'_>,
    name: &str,
    is_run_as_bd: bool,
    arguments: &[String],
    input: &str,
) -> Result<()> {
    let Some(old) = chained(&hooks.run_by_git().join(name)) else {
        return Ok(());
    };
    let mut ours = HOOKS.iter().chain([&EXPORT_HOOK]);
    if !is_run_as_bd && ours.any(|hook| hook.name == name && hooks.status(*hook).installed) {
        return Ok(());
    }
    programs::run_hook(&old, arguments, input)
}

/// The hooks that git runs and that hold something of bd's.
pub fn find(hooks: &Hooks<'_>) -> Vec<PathBuf> {
    let is_bds = |text: String| {
        bd_marks::block(&text).is_some()
            || ["# bd-shim", "# bd-hooks-version"]
                .iter()
                .any(|mark| text.contains(mark))
    };
    let paths = NAMES.map(|name| hooks.directory().join(name)).into_iter();
    paths
        .filter(|path| fs::read_to_string(path).is_ok_and(is_bds))
        .collect()
}

/// Takes bd's part out of each hook, and puts back the user's that it chained to. A hook stays if
/// bd's lines cannot be told from the user's, or if other repositories may use it. Returns the
/// hooks that changed.
pub fn remove(hooks: &Hooks<'_>) -> Result<Vec<PathBuf>> {
    let mut changed = Vec::new();
    for path in find(hooks) {
        if hooks.needs_for(&path) < Consent::Forced
            && remove_from(&path).with_context(|| format!("cannot edit {}", path.display()))?
        {
            changed.push(path);
        }
    }
    Ok(changed)
}

fn remove_from(path: &Path) -> Result<bool> {
    let text = fs::read_to_string(path)?;
    let rest = bd_marks::without_blocks(&text);
    let others = Block::HASH.removed_from(&rest);
    let mut lines = others
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let is_all_bds = match rest == text {
        true => text.contains("# bd-shim") && lines.all(is_shim_line),
        false => lines.all(|line| line.starts_with("#!")),
    };
    // A hook that is switched off runs nothing, and must not give its place to one that does.
    match chained(path).filter(|_| platform::is_executable(path)) {
        Some(old) if is_all_bds => fs::rename(old, path)?,
        None if is_all_bds => fs::remove_file(path)?,
        None if rest != text => files::replace(path, rest.as_bytes())?,
        _ => return Ok(false),
    }
    Ok(true)
}
