//! Writing the user's files.

use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};

use crate::model::Code;

/// Replaces a file in one step, so that it is never half written. Its mode and any link to it stay.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let old = fs::metadata(&target).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            // A device or a pipe, such as /dev/stdout, can only be written to.
            return fs::write(path, bytes);
        }
        let (mut file, draft) = temporary_in(target.parent().unwrap_or(&target), ".git-bd-")?;
        file.write_all(bytes)?;
        old.map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
        drop(file);
        Ok(draft.persist(&target)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// [`replace`] for a path that the user typed, in which a missing directory is more likely a slip.
pub fn save_as(path: &Path, bytes: &[u8]) -> Result<()> {
    if let Some(directory) = path
        .parent()
        .filter(|directory| *directory != "" && !directory.is_dir())
    {
        return Code::Io.fail(
            format!(
                "cannot write {}: there is no directory {}",
                path.display(),
                directory.display()
            ),
            "Create it, or correct the path.",
        );
    }
    replace(path, bytes)
}

/// A new file with the usual permissions.
pub fn temporary_file(
    directory: &Path,
    prefix: &str,
) -> std::io::Result<(File, tempfile::TempPath)> {
    let file = tempfile::Builder::new()
        .prefix(prefix)
        .make_in(directory, |path| File::create_new(path))?;
    Ok(file.into_parts())
}

/// [`temporary_file`], in a directory that is made if it is missing.
pub fn temporary_in(directory: &Path, prefix: &str) -> std::io::Result<(File, tempfile::TempPath)> {
    fs::create_dir_all(directory)?;
    temporary_file(directory, prefix)
}

/// The pair of lines that marks our part of a file that is otherwise the user's.
pub struct Block {
    pub begin: &'static str,
    pub end: &'static str,
}

impl Block {
    pub const HASH: Block = Block {
        begin: "# >>> git-bd >>>",
        end: "# <<< git-bd <<<",
    };

    /// Where the block is, from its first mark to the end of the line of its second.
    pub fn find(&self, text: &str) -> Option<Range<usize>> {
        // A mark in the middle of a line is only being talked about.
        let marks = |mark: &'static str| {
            let places = text.match_indices(mark).map(|(at, _)| at);
            places.filter(|&at| {
                matches!(
                    text[..at]
                        .trim_end_matches([' ', '\t', '\u{feff}'])
                        .chars()
                        .next_back(),
                    None | Some('\r' | '\n')
                )
            })
        };
        let first = marks(self.begin).next()?;
        let end = marks(self.end).find(|&at| at > first)? + self.end.len();
        let start = marks(self.begin).take_while(|&at| at < end).last()?;
        let line_break = ["\r\n", "\n", "\r"]
            .into_iter()
            .find(|line_break| text[end..].starts_with(line_break));
        Some(start..end + line_break.map_or(0, str::len))
    }

    /// The text as it was before [`Block::added_to`].
    pub fn removed_from(&self, text: &str) -> String {
        let Some(range) = self.find(text) else {
            return text.to_owned();
        };
        let (before, block) = (&text[..range.start], &text[range.clone()]);
        let before = if ends_line(block) {
            before
        } else {
            before.strip_suffix(line_ending(block)).unwrap_or(before)
        };
        [before, &text[range.end..]].concat()
    }

    /// The text with `body` as its block: in the place of the old one, or else at the end.
    pub fn added_to(&self, text: &str, body: &str) -> String {
        let ending = line_ending(text);
        let block = format!("{}\n{body}{}", self.begin, self.end).replace('\n', ending);
        match self.find(text) {
            Some(range) => {
                let line_break = if ends_line(&text[range.clone()]) {
                    ending
                } else {
                    ""
                };
                [&text[..range.start], &block, line_break, &text[range.end..]].concat()
            }
            None if text.is_empty() || text.ends_with('\n') || text.ends_with(ending) => {
                format!("{text}{block}{ending}")
            }
            // A file that lacks its last newline goes on lacking it, which is how removal knows to
            // take ours away.
            None => format!("{text}{ending}{block}"),
        }
    }

    /// [`Block::added_to`] for a file that may not exist. One that exists and is empty gets no last
    /// newline, which is how removal knows to keep it.
    pub fn added_to_file(&self, old: Option<&str>, body: &str) -> String {
        let new = self.added_to(old.unwrap_or_default(), body);
        if old == Some("") {
            new.trim_end().to_owned()
        } else {
            new
        }
    }

    /// None if the file was made for the block.
    pub fn removed_from_file(&self, old: &str) -> Option<String> {
        Some(self.removed_from(old)).filter(|rest| !rest.is_empty() || !ends_line(old))
    }

    pub fn add_to(&self, path: &Path, body: &str) -> Result<()> {
        let old = read_if_present(path)?;
        let new = self.added_to_file(old.as_deref(), body);
        if Some(&new) == old.as_ref() {
            Ok(())
        } else {
            replace(path, new.as_bytes())
        }
    }

    /// Takes the block out of a file, and removes a file that was made for it.
    pub fn remove_from(&self, path: &Path) -> Result<()> {
        let Some(old) = read_if_present(path)?.filter(|text| self.find(text).is_some()) else {
            return Ok(());
        };
        match self.removed_from_file(&old) {
            None if !path.is_symlink() => {
                fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))
            }
            rest => replace(path, rest.unwrap_or_default().as_bytes()),
        }
    }
}

fn ends_line(text: &str) -> bool {
    text.ends_with(['\r', '\n'])
}

/// How a text's first line ends.
pub fn line_ending(text: &str) -> &'static str {
    match text.split_once('\n') {
        Some((line, _)) if line.ends_with('\r') => "\r\n",
        None if text.contains('\r') => "\r",
        _ => "\n",
    }
}

pub fn read_if_present(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == std::io::ErrorKind::InvalidData => Code::InvalidInput.fail(
            format!("{} is not UTF-8 text", path.display()),
            "Save it as UTF-8, then try again.",
        ),
        read => read
            .map(Some)
            .with_context(|| format!("cannot read {}", path.display())),
    }
}

/// What tells a file from a copy of it, and stays the same when the file is renamed.
pub fn identity(path: &Path) -> std::io::Result<String> {
    let file = fs::metadata(path)?;
    let born = file
        .created()
        .ok()
        .and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    Ok(format!(
        "{} {}",
        super::platform::inode(&file),
        born.unwrap_or_default().as_nanos()
    ))
}
