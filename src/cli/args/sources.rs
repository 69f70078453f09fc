//! Text that a command reads from a file or from standard input.

use std::io::{IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result};

use crate::jsonl::text;
use crate::model::Code;

pub const STDIN: &str = "-";

/// What to call a source in messages.
pub fn name(path: &Path) -> String {
    if path == STDIN {
        "stdin".into()
    } else {
        path.display().to_string()
    }
}

/// A file's text, or with `-` that of standard input.
pub fn read(path: impl AsRef<Path>) -> Result<String> {
    let path = path.as_ref();
    let mut bytes = Vec::new();
    let read = if path == STDIN {
        std::io::stdin().read_to_end(&mut bytes).map(drop)
    } else {
        std::fs::read(path).map(|all| bytes = all)
    };
    read.map_err(|error| {
        Code::Io.error(
            format!("cannot read {}: {error}", name(path)),
            "Check the path, or give - to read standard input.",
        )
    })?;
    text::decode_lines(bytes).with_context(|| name(path))
}

/// [`read`] for the text of a field, which does not keep the file's last newline.
pub fn read_field(path: impl AsRef<Path>) -> Result<String> {
    Ok(read(path)?.trim_end_matches('\n').to_owned())
}

/// Standard input, unless that would mean waiting for a person to type.
pub fn read_if_piped() -> String {
    if std::io::stdin().is_terminal() {
        String::new()
    } else {
        read(STDIN).unwrap_or_default()
    }
}
