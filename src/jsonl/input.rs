//! What an import reads: text in memory, or a large file that it goes through line by line.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};

use anyhow::Result;

use super::text::{self, Item};
use crate::model::limits;

#[derive(Clone, Copy)]
pub enum Input<'a> {
    Text(&'a str),
    /// A file that [`has_an_object_a_line`], and that nothing else writes to.
    Lines(&'a File),
}

/// An [`Input`] that can be gone through more than once, with text split only the first time.
pub(super) enum Entries<'a> {
    Split(Vec<Item<'a>>),
    Lines(&'a File),
}

/// An [`Item`] that can be sent to another thread after its file has moved on.
pub(super) struct Entry<'a> {
    line: usize,
    json: Cow<'a, str>,
}

impl Entry<'_> {
    pub fn item(&self) -> Item<'_> {
        Item {
            line: self.line,
            json: &self.json,
        }
    }
}

impl Input<'_> {
    /// Shows `visit` each item that can be read. An import reports the others.
    pub(super) fn skim(self, mut visit: impl FnMut(Item<'_>)) {
        let Ok(entries) = Entries::of(self) else {
            return;
        };
        for entry in entries.all().into_iter().flatten().map_while(Result::ok) {
            visit(entry.item());
        }
    }
}

/// Whether a file begins as JSONL in UTF-8 does.
pub fn has_an_object_a_line(mut file: &File) -> Result<bool> {
    file.rewind()?;
    let mut first = Vec::new();
    BufReader::new(file.take(limits::LINE_BYTES as u64)).read_until(b'\n', &mut first)?;
    let first = String::from_utf8_lossy(&first);
    let item = first
        .split('\r')
        .next()
        .and_then(|text| Item::on_line(1, text));
    Ok(item.is_some_and(|item| item.json.starts_with('{') && item.json.ends_with('}')))
}

impl<'a> Entries<'a> {
    pub fn of(input: Input<'a>) -> Result<Entries<'a>> {
        Ok(match input {
            Input::Text(text) => Entries::Split(text::items(text)?),
            Input::Lines(file) => Entries::Lines(file),
        })
    }

    /// Each of them, from the first.
    pub fn all(&self) -> Result<Box<dyn Iterator<Item = Result<Entry<'a>>> + '_>> {
        let mut file = match self {
            Entries::Split(items) => {
                return Ok(Box::new(items.iter().map(|&Item { line, json }| {
                    let json = json.into();
                    Ok(Entry { line, json })
                })));
            }
            Entries::Lines(file) => *file,
        };
        file.rewind()?;
        let mut line = 0;
        let mut items_of = move |bytes: Vec<u8>| -> Result<Vec<Result<Entry<'a>>>> {
            let text = String::from_utf8(bytes).map_err(|_| text::not_text(line + 1))?;
            let lines = text.strip_suffix('\r').unwrap_or(&text).split('\r');
            let items = lines.filter_map(|text| {
                line += 1;
                let json = Item::on_line(line, text)?.json.to_owned().into();
                Some(Ok(Entry { line, json }))
            });
            Ok(items.collect())
        };
        let lines = BufReader::with_capacity(1 << 16, file).split(b'\n');
        Ok(Box::new(lines.flat_map(move |bytes| {
            let items = bytes.map_err(Into::into).and_then(&mut items_of);
            items.unwrap_or_else(|error| vec![Err(error)])
        })))
    }
}
