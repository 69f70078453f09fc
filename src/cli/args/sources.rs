//! Text that a command reads from a file or from standard input.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::{SpooledData, SpooledTempFile};

use crate::jsonl::input::{self, Input};
use crate::jsonl::text;
use crate::model::{Code, Hint, limits};

pub const STDIN: &str = "-";
/// A JSONL file of more bytes than this is imported without being held in memory.
const LARGE: usize = 16 << 20;
const BUFFER: usize = 1 << 18;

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
    let path = path.as_ref();
    text::decode_lines(read_bytes(path, LongLines::Refuse)?).with_context(|| name(path))
}

pub enum Loaded {
    Text(String),
    /// A private copy of a large JSONL file, which stays the same however often it is read.
    Lines(File),
}

impl Loaded {
    pub fn bytes(&self) -> u64 {
        match self {
            Loaded::Text(text) => text.len() as u64,
            Loaded::Lines(file) => file.metadata().map_or(0, |file| file.len()),
        }
    }

    pub fn input(&self) -> Input<'_> {
        match self {
            Loaded::Text(text) => Input::Text(text),
            Loaded::Lines(file) => Input::Lines(file),
        }
    }
}

/// [`read`] for a file that may be larger than memory. A large one is copied to the folder `scratch`.
pub fn load(path: &Path, long_lines: LongLines, scratch: &Path) -> Result<Loaded> {
    let mut copy = io::BufWriter::with_capacity(BUFFER, SpooledTempFile::new_in(LARGE, scratch));
    copy_lines(path, long_lines, &mut copy)?;
    let copy = copy
        .into_inner()
        .map_err(|error| cannot_copy(path, error.into_error()))?;
    let bytes = match copy.into_inner() {
        SpooledData::InMemory(bytes) => bytes.into_inner(),
        SpooledData::OnDisk(file) if input::has_an_object_a_line(&file)? => {
            return Ok(Loaded::Lines(file));
        }
        SpooledData::OnDisk(mut file) => {
            let mut bytes = Vec::new();
            file.rewind()?;
            file.read_to_end(&mut bytes)?;
            bytes
        }
    };
    text::decode_lines(bytes)
        .map(Loaded::Text)
        .with_context(|| name(path))
}

fn cannot_copy(path: &Path, error: io::Error) -> anyhow::Error {
    let message = format!("cannot copy {} into the git directory: {error}", name(path));
    match error.kind() {
        io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
            Code::ReadOnly.error(message, Hint::MakeWritable)
        }
        _ => Code::Io.error(message, "Make room for it on that disk."),
    }
}

pub fn read_bytes(path: &Path, long_lines: LongLines) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    copy_lines(path, long_lines, &mut bytes).map(|()| bytes)
}

/// It never holds more of one line than the limit.
fn copy_lines(path: &Path, long_lines: LongLines, copy: &mut impl Write) -> Result<()> {
    let unreadable = |error: io::Error| {
        Code::Io.error(
            format!("cannot read {}: {error}", name(path)),
            "Check the path, or give - to read standard input.",
        )
    };
    let mut source: Box<dyn BufRead> = match path == STDIN {
        true => Box::new(io::stdin().lock()),
        false => Box::new(BufReader::with_capacity(
            BUFFER,
            File::open(path).map_err(unreadable)?,
        )),
    };
    let (mut bytes, longest) = (Vec::new(), limits::LINE_BYTES as u64 + 1);
    let mut is_array = false;
    for line in 1.. {
        bytes.clear();
        let length = source
            .by_ref()
            .take(longest)
            .read_until(b'\n', &mut bytes)
            .map_err(unreadable)?;
        if length == 0 {
            break;
        }
        let has_ended =
            length <= limits::LINE_BYTES || bytes.ends_with(b"\n") || bytes.contains(&b'\r');
        // A JSON array is often printed on one line. The limit is on each of its items.
        is_array |= line == 1 && bytes.starts_with(b"[{");
        if !has_ended && !is_array {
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
            bytes.fill(b'x');
            bytes.push(b'\n');
        }
        copy.write_all(&bytes)
            .map_err(|error| cannot_copy(path, error))?;
    }
    Ok(())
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
