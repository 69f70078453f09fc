//! What each line of a Markdown text is, as CommonMark reads it.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind<'a> {
    Text,
    /// It is in a fenced block of code or a comment, where nothing has a meaning.
    Verbatim,
    /// Front matter, or what underlines a heading.
    Skipped,
    Heading {
        level: usize,
        text: &'a str,
    },
    Task {
        is_ticked: bool,
        text: &'a str,
        /// The number of the last line that belongs to the item.
        last: usize,
    },
    /// An item of a numbered list that is in no other.
    Step {
        text: &'a str,
        last: usize,
    },
}

pub struct Line<'a> {
    pub number: usize,
    pub text: &'a str,
    pub kind: Kind<'a>,
}

pub struct Document<'a> {
    pub lines: Vec<Line<'a>>,
    /// The line that opens a block of code which never ends.
    pub unclosed_fence: Option<usize>,
}

fn heading_text(line: &str) -> &str {
    let text = line.trim().trim_start_matches('#').trim();
    text.trim_end_matches('#')
        .strip_suffix(' ')
        .unwrap_or(text)
        .trim()
}

pub fn read(text: &str) -> Document<'_> {
    let mut lines: Vec<Line<'_>> = Vec::new();
    let mut starts = Vec::new();
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        starts.push(line.as_ptr().addr() - text.as_ptr().addr());
        lines.push(Line {
            number,
            text: line.trim_end(),
            kind: Kind::Text,
        });
    }
    let index = |offset: usize| {
        starts
            .partition_point(|start| *start <= offset)
            .saturating_sub(1)
    };
    let covered = |range: &Range<usize>| {
        index(range.start)
            ..=index(range.start + text[range.clone()].trim_end().len().saturating_sub(1))
    };
    let (mut items, mut quotes, mut unclosed_fence) = (Vec::new(), 0, None);
    let options = Options::ENABLE_TASKLISTS | Options::ENABLE_TABLES;
    // Only the top of a file has front matter; further down, the same lines are rules.
    let body = front_matter_end(text);
    for line in lines
        .iter_mut()
        .take_while(|line| starts[line.number - 1] < body)
    {
        line.kind = Kind::Skipped;
    }
    for (event, range) in Parser::new_ext(&text[body..], options).into_offset_iter() {
        let range = range.start + body..range.end + body;
        let (first, last) = covered(&range).into_inner();
        let mut fill = |kind| {
            for line in &mut lines[first..=last] {
                line.kind = kind;
            }
        };
        match event {
            Event::Start(Tag::Item) => {
                let numbered = lines[first].text.trim_start();
                if items.is_empty()
                    && quotes == 0
                    && numbered.starts_with(|first: char| first.is_ascii_digit())
                {
                    lines[first].kind = Kind::Step {
                        text: numbered,
                        last: last + 1,
                    };
                }
                items.push(last + 1);
            }
            Event::End(TagEnd::Item) => drop(items.pop()),
            Event::Start(Tag::BlockQuote(_)) => quotes += 1,
            Event::End(TagEnd::BlockQuote(_)) => quotes -= 1,
            Event::Start(Tag::CodeBlock(kind)) if kind.is_fenced() => {
                fill(Kind::Verbatim);
                if first == last || !lines[last].text.ends_with(['`', '~']) {
                    unclosed_fence = Some(first + 1);
                }
            }
            Event::Start(Tag::HtmlBlock)
                if text[range.clone()].trim_start().starts_with("<!--") =>
            {
                fill(Kind::Verbatim)
            }
            Event::Start(Tag::Heading { level, .. }) if items.is_empty() && quotes == 0 => {
                let line = lines[first].text;
                // People put a rule right under a line of text, and mean no heading by it.
                let is_rule = last > first + 1 || (last > first && line.contains(':'));
                if !is_rule {
                    lines[last].kind = Kind::Skipped;
                    lines[first].kind = Kind::Heading {
                        level: level as usize,
                        text: heading_text(line),
                    };
                }
            }
            Event::TaskListMarker(is_ticked) if quotes == 0 => {
                let at = index(range.end.saturating_sub(1));
                let text = text[range.end..].lines().next().unwrap_or_default().trim();
                lines[at].kind = Kind::Task {
                    is_ticked,
                    text,
                    last: items.last().copied().unwrap_or_default(),
                };
            }
            _ => {}
        }
    }
    Document {
        lines,
        unclosed_fence,
    }
}

pub fn front_matter_end(text: &str) -> usize {
    let mut events =
        Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter();
    match events.next() {
        Some((Event::Start(Tag::MetadataBlock(_)), range)) => range.end,
        _ => 0,
    }
}
