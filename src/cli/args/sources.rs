//! Text that a command reads from a file or from standard input.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result};

use crate::jsonl::text;
use crate::model::Code;
use crate::model::limits;

pub const STDIN: &str = "-";

/// What to call a source in messages.
pub fn name(path: &Path) -> String {
    if path == STDIN {
        "stdin".into()
    } else {
        path.display().to_string()
    }
}

/// What to do on meeting a line that is longer than the limit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LongLines {
    Refuse,
    /// Keep just enough of it for its reader to see that it is too long.
    Cut,
}

/// A file's text, or with `-` that of standard input.
pub fn read(path: impl AsRef<Path>) -> Result<String> {
    read_lines(path.as_ref(), LongLines::Refuse)
}

/// [`read`], which never holds more of one line than the limit.
pub fn read_lines(path: &Path, long_lines: LongLines) -> Result<String> {
    text::decode_lines(read_bytes(path, long_lines)?).with_context(|| name(path))
}

pub fn read_bytes(path: &Path, long_lines: LongLines) -> Result<Vec<u8>> {
    let unreadable = |error: io::Error| {
        Code::Io.error(
            format!("cannot read {}: {error}", name(path)),
            "Check the path, or give - to read standard input.",
        )
    };
    let mut source: Box<dyn BufRead> = match path == STDIN {
        true => Box::new(io::stdin().lock()),
        false => Box::new(BufReader::new(File::open(path).map_err(unreadable)?)),
    };
    let (mut bytes, longest) = (Vec::new(), limits::LINE_BYTES as u64 + 1);
    for line in 1.. {
        let start = bytes.len();
        let length = source
            .by_ref()
            .take(longest)
            .read_until(b'\n', &mut bytes)
            .map_err(unreadable)?;
        if length == 0 {
            break;
        }
        let has_ended = length <= limits::LINE_BYTES
            || bytes.ends_with(b"\n")
            || bytes[start..].contains(&b'\r');
        // A JSON array is often printed on one line. The limit is on each of its items.
        let is_array = bytes.starts_with(b"[{");
        if has_ended || is_array {
            continue;
        }
        if long_lines == LongLines::Refuse {
            return Code::LimitExceeded.fail(
                format!(
                    "{}, line {line} is too long; the limit is 64 MiB a line, and 4 MiB a field",
                    name(path)
                ),
                "Keep long material in a file of the repository and refer to it.",
            );
        }
        source.skip_until(b'\n').map_err(unreadable)?;
        // The cut may have split a character.
        bytes[start..].fill(b'x');
        bytes.push(b'\n');
    }
    Ok(bytes)
}

/// [`read`] for the text of a field, which does not keep the file's last newline.
pub fn read_field(path: impl AsRef<Path>) -> Result<String> {
    Ok(read(path)?.trim_end_matches('\n').to_owned())
}

/// Standard input, unless that would mean waiting for a person to type.
pub fn read_if_piped() -> String {
    if io::stdin().is_terminal() {
        String::new()
    } else {
        read(STDIN).unwrap_or_default()
    }
}

/// What a host gives its hook on standard input. A script that calls the hook may leave that open
/// and give nothing, so the wait is short.
pub fn read_event() -> String {
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(read_if_piped()));
    receiver
        .recv_timeout(std::time::Duration::from_millis(500))
        .unwrap_or_default()
}
