//! Files as people and their editors save them. All input from files passes through here.

use anyhow::Result;
use serde_json::value::RawValue;

use crate::model::{Code, Hint, limits};

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark.
pub fn decode(bytes: Vec<u8>) -> Result<String> {
    let wide = |little: bool| {
        let unit = |pair: &[u8]| {
            if little {
                u16::from_le_bytes([pair[0], pair[1]])
            } else {
                u16::from_be_bytes([pair[0], pair[1]])
            }
        };
        let text = String::from_utf16(&bytes.chunks_exact(2).map(unit).collect::<Vec<_>>()).ok();
        text.filter(|text| bytes.len().is_multiple_of(2) && !text.contains('\0'))
            .ok_or_else(|| {
                Code::InvalidInput.error(
                    "the file starts like UTF-16 but is not valid UTF-16",
                    "Save it as UTF-8.",
                )
            })
    };
    let mut text = match bytes.as_slice() {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => wide(true)?,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => wide(false)?,
        _ => String::from_utf8(bytes).map_err(|error| {
            let line = 1 + error.as_bytes()[..error.utf8_error().valid_up_to()]
                .iter()
                .filter(|byte| **byte == b'\n')
                .count();
            not_text(line)
        })?,
    };
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}

pub fn not_text(line: usize) -> anyhow::Error {
    Code::InvalidInput.error(
        format!("line {line} is not UTF-8 or UTF-16 text"),
        "Save the file as UTF-8: its encoding cannot be guessed.",
    )
}

/// [`decode`], with every kind of line ending made a newline.
pub fn decode_lines(bytes: Vec<u8>) -> Result<String> {
    let text = decode(bytes)?;
    Ok(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text
    })
}

/// One JSON value of a file, not yet parsed.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub line: usize,
    pub json: &'a str,
}

impl<'a> Item<'a> {
    /// What a line of a JSONL file holds, unless it is blank.
    pub fn on_line(line: usize, text: &'a str) -> Option<Item<'a>> {
        let json = text.trim_start_matches('\u{feff}').trim();
        (!json.is_empty()).then_some(Item { line, json })
    }

    pub fn parse<T: serde::Deserialize<'a>>(&self) -> Result<T> {
        if ["<<<<<<<", "=======", ">>>>>>>", "|||||||"]
            .iter()
            .any(|marker| self.json.starts_with(marker))
        {
            return Code::InvalidInput.fail(
                "this is a git merge conflict marker",
                Hint::ResolveOrSkipConflict,
            );
        }
        if self.json.len() > limits::LINE_BYTES {
            return Code::LimitExceeded.fail(
                "the line is too long; the limit is 64 MiB a line",
                Hint::ShortenOrSkipLine,
            );
        }
        if !self.json.starts_with('{') {
            return Code::InvalidInput.fail(
                "this is not a JSON object",
                "Each line of the file holds one JSON object.",
            );
        }
        limits::parse_json(self.json.as_bytes(), limits::NESTING)
    }
}

/// The values of a JSONL file, of a JSON array, or of objects printed over several lines.
pub fn items(text: &str) -> Result<Vec<Item<'_>>> {
    let start = text.trim_start();
    let values: Option<Vec<&RawValue>> = if start.starts_with('[') {
        Some(limits::parse_json(text.as_bytes(), limits::NESTING + 1)?)
    } else if start
        .lines()
        .next()
        .is_some_and(|first| !first.trim_end().ends_with('}'))
    {
        serde_json::Deserializer::from_str(text)
            .into_iter()
            .collect::<Result<_, _>>()
            .ok()
    } else {
        None
    };
    let Some(values) = values else {
        let lines = (1..).zip(text.split('\n'));
        return Ok(lines
            .filter_map(|(line, text)| Item::on_line(line, text))
            .collect());
    };
    let (mut line, mut counted) = (1, 0);
    let locate = |value: &'_ RawValue| {
        let offset = value.get().as_ptr().addr() - text.as_ptr().addr();
        line += text[counted..offset].matches('\n').count();
        counted = offset;
        Item {
            line,
            json: &text[offset..offset + value.get().len()],
        }
    };
    Ok(values.into_iter().map(locate).collect())
}

/// JSON escapes only the first block of control characters, and a terminal obeys the second too.
pub fn escape_controls(json: String) -> String {
    let unescaped = |letter: char| ('\u{7f}'..='\u{9f}').contains(&letter);
    // In UTF-8 each of them begins with one of these bytes, which are quicker to look for.
    if !json.as_bytes().contains(&0x7f) && !json.as_bytes().contains(&0xc2) {
        return json;
    }
    json.chars()
        .map(|letter| {
            if unescaped(letter) {
                format!("\\u{:04x}", letter as u32)
            } else {
                letter.into()
            }
        })
        .collect()
}
