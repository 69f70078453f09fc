//! Which lines of a plan are beads, which are their fields, and what is below what.

use anyhow::Result;

use super::lines::{Kind, Line};
use super::words::{self, Key, field_in, has_box, heading_field, plain, without_bullet};
use crate::model::{Code, excerpt};

pub struct Field {
    pub key: Key,
    pub line: usize,
    pub text: String,
}

#[derive(Default)]
pub struct Entry {
    pub line: usize,
    pub title: String,
    /// Whether its box is ticked. A heading need not have one.
    pub is_ticked: Option<bool>,
    pub parent: Option<usize>,
    pub fields: Vec<Field>,
    /// Sentences that may name what it waits for, such as `Depends on Phase 1.`
    pub hints: Vec<Field>,
}

/// A heading or an item that the next line may belong to.
struct Open {
    extent: Extent,
    /// The bead that it is, or is part of.
    entry: Option<usize>,
    /// The field that its text goes to. None for the lines right below a bead's title.
    key: Option<Key>,
    holds: Holds,
}

/// What, below a heading, is work.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Holds {
    Nothing,
    Tasks,
    Headings,
    /// The items of a numbered list too.
    Steps,
}

#[derive(Clone, Copy)]
enum Extent {
    /// Until the next heading of this level or above.
    Heading(usize),
    Item {
        last: usize,
        indent: usize,
    },
}

#[derive(Default)]
pub struct Tree {
    pub entries: Vec<Entry>,
    /// The headings that were kept as text.
    pub prose: Vec<String>,
    /// The first line of text that is part of no bead.
    pub stray: Option<usize>,
    open: Vec<Open>,
    /// The field that a line `Key:` has begun, and that a list goes on with.
    listed: Option<Key>,
}

/// Refuses a line that was surely meant as a task or a heading, and is neither to Markdown.
fn refuse_near_miss(line: &Line<'_>) -> Result<()> {
    let unspaced = line
        .text
        .trim_start()
        .strip_prefix("##")
        .map(|rest| rest.trim_start_matches('#'));
    let (what, hint) = if has_box(line.text) {
        (
            "task",
            "Write `- [ ] Title` or `- [x] Title`, indented only as far as the text of the item above.",
        )
    } else if unspaced.is_some_and(|rest| !rest.trim().is_empty()) {
        (
            "heading",
            "Start the line with the marks, and put a plain space after them.",
        )
    } else {
        return Ok(());
    };
    let text = excerpt(line.text.trim(), 40);
    Code::InvalidInput.fail(
        format!(
            "line {}: Markdown does not read {text:?} as a {what}",
            line.number
        ),
        hint,
    )
}

/// Whether the first of some lines is work beyond doubt: a task, a numbered heading, or the heading
/// of a list of steps.
fn marks_work(lines: &[Line<'_>]) -> bool {
    match lines[0].kind {
        Kind::Task { .. } => true,
        Kind::Heading { text, .. } => {
            let mut below = lines[1..]
                .iter()
                .take_while(|line| !matches!(line.kind, Kind::Heading { .. }));
            words::is_numbered(text)
                || has_box(text)
                || (words::GROUPS.contains(&plain(text).as_str())
                    && below.any(|line| matches!(line.kind, Kind::Step { .. })))
        }
        _ => false,
    }
}

/// Whether the section that some lines begin with has text, and neither a mark of work nor a field.
fn only_explains(lines: &[Line<'_>], level: usize) -> bool {
    let is_inside = |line: &&Line<'_>| !matches!(line.kind, Kind::Heading { level: other, .. } if other <= level);
    let section = &lines[..=lines[1..].iter().take_while(is_inside).count()];
    let has_field = |line: &Line<'_>| match line.kind {
        Kind::Heading { text, .. } => heading_field(text).is_some() || remark_in(text).is_some(),
        Kind::Text => {
            field_in(without_bullet(line.text).unwrap_or(line.text.trim_start())).is_some()
        }
        _ => false,
    };
    section[1..].iter().any(|line| !line.text.is_empty())
        && !section.iter().any(has_field)
        && !(0..section.len()).any(|at| marks_work(&section[at..]))
}

/// A title without its fields in parentheses, as in `Orders API (role: code; depends on: Schema)`,
/// and those fields.
fn remark_in(text: &str) -> Option<(String, Vec<(Key, &str)>)> {
    text.rmatch_indices('(').find_map(|(at, _)| {
        let (remark, after) = text[at + 1..].split_once(')')?;
        let fields = remark
            .split(';')
            .map(|part| field_in(part.trim()))
            .collect::<Option<_>>()?;
        Some((format!("{}{after}", text[..at].trim_end()), fields))
    })
}

impl Tree {
    pub fn of(lines: &[Line<'_>]) -> Result<Tree> {
        let mut tree = Tree::default();
        let has_marks = (0..lines.len()).any(|at| marks_work(&lines[at..]));
        for (at, line) in lines.iter().enumerate() {
            tree.open.retain(
                |open| !matches!(open.extent, Extent::Item { last, .. } if last < line.number),
            );
            let holds = tree.open.last().map_or(Holds::Headings, |open| open.holds);
            // Criteria are often a checklist, and that is text.
            let keeps_boxes = holds == Holds::Nothing
                || tree
                    .listed
                    .is_some_and(|key| key.is_text() && key != Key::Description);
            let item = |last| Extent::Item {
                last,
                indent: line.text.len() - line.text.trim_start().len() + 2,
            };
            match line.kind {
                Kind::Skipped => {}
                Kind::Heading { level, text } => tree.heading(
                    line,
                    level,
                    text,
                    has_marks && only_explains(&lines[at..], level),
                ),
                Kind::Task {
                    is_ticked,
                    text,
                    last,
                } if !keeps_boxes || tree.ends_list(line) => {
                    tree.begin(line.number, text, Some(is_ticked), item(last));
                }
                Kind::Step { text, last } if holds == Holds::Steps => {
                    refuse_near_miss(line)?;
                    tree.begin(line.number, text, None, item(last));
                }
                Kind::Text | Kind::Step { .. } if !keeps_boxes => {
                    refuse_near_miss(line)?;
                    tree.text(line);
                }
                _ => tree.text(line),
            }
        }
        Ok(tree)
    }

    /// Whether a list that a line `Key:` began has ended with the item that it was in.
    fn ends_list(&self, line: &Line<'_>) -> bool {
        let is_latest = self.current() == self.entries.len().checked_sub(1);
        self.listed.is_some() && !is_latest && line.kind != Kind::Text
    }

    fn current(&self) -> Option<usize> {
        self.open.last()?.entry
    }

    fn begin(&mut self, line: usize, text: &str, is_ticked: Option<bool>, extent: Extent) {
        let (title, fields) = remark_in(text).unwrap_or((text.to_owned(), Vec::new()));
        let field = |(key, text): (Key, &str)| Field {
            key,
            line,
            text: format!("{text}\n"),
        };
        let remarks = text
            .split('(')
            .skip(1)
            .filter_map(|rest| words::loose_dependency(rest.split_once(')')?.0));
        let entry = Entry {
            line,
            is_ticked: is_ticked.or(title.contains('✅').then_some(true)),
            title,
            parent: self.current(),
            fields: fields.into_iter().map(field).collect(),
            hints: remarks.map(|text| field((Key::DependsOn, text))).collect(),
        };
        self.listed = None;
        self.open.push(Open {
            extent,
            entry: Some(self.entries.len()),
            key: None,
            holds: Holds::Headings,
        });
        self.entries.push(entry);
    }

    fn heading(&mut self, line: &Line<'_>, level: usize, text: &str, only_explains: bool) {
        self.listed = None;
        self.open
            .retain(|open| matches!(open.extent, Extent::Heading(above) if above < level));
        let (extent, entry) = (Extent::Heading(level), self.current());
        let name = plain(text.trim_start_matches(|letter: char| !letter.is_alphabetic()));
        // `## Design: the schema` is a title, where `## Priority: 1` is a field.
        let field = heading_field(text)
            .filter(|(key, value)| entry.is_some() && (!key.is_text() || value.is_empty()));
        let above = self
            .open
            .last()
            .filter(|open| open.holds < Holds::Headings && !words::is_numbered(text));
        let prose = match above {
            Some(above) => Some((above.key.unwrap_or(Key::Description), above.holds)),
            None if words::REMARKS.contains(&name.as_str()) && !words::is_numbered(text) => {
                Some((Key::Description, Holds::Nothing))
            }
            None if words::EXPLANATIONS.contains(&name.as_str()) || only_explains => {
                Some((Key::Description, Holds::Tasks))
            }
            None => None,
        };
        if let Some((key, value)) = field {
            let holds = match key {
                Key::Description => Holds::Tasks,
                _ if key.is_text() => Holds::Nothing,
                _ => Holds::Headings,
            };
            self.open.push(Open {
                extent,
                entry,
                key: Some(key),
                holds,
            });
            self.start_field(key, line.number, value);
        } else if let Some((key, holds)) = prose {
            self.prose.extend(above.is_none().then(|| text.to_owned()));
            self.open.push(Open {
                extent,
                entry,
                key: Some(key),
                holds,
            });
            self.append(key, line.number, line.text);
        } else if words::GROUPS.contains(&name.as_str()) && (entry.is_some() || level > 1) {
            self.open.push(Open {
                extent,
                entry,
                key: None,
                holds: Holds::Steps,
            });
        } else {
            let boxed = [("[ ] ", false), ("[x] ", true), ("[X] ", true)];
            let boxed = boxed
                .iter()
                .find_map(|(mark, is_ticked)| Some((text.strip_prefix(mark)?, *is_ticked)));
            self.begin(
                line.number,
                boxed.map_or(text, |(title, _)| title),
                boxed.map(|(_, is_ticked)| is_ticked),
                extent,
            );
        }
    }

    /// Takes what a line of a bead's own text says of its state or of what it waits for.
    fn read_remark(&mut self, line: usize, text: &str) {
        let Some(entry) = self.current().map(|at| &mut self.entries[at]) else {
            return;
        };
        if words::says_done(text) {
            entry.is_ticked = Some(true);
        }
        entry
            .hints
            .extend(words::loose_dependency(text).map(|text| Field {
                key: Key::DependsOn,
                line,
                text: text.into(),
            }));
    }

    fn text(&mut self, line: &Line<'_>) {
        let (key, indent) = match self.open.last() {
            Some(Open {
                extent: Extent::Item { indent, .. },
                key,
                ..
            }) => (*key, *indent),
            open => (open.and_then(|open| open.key), 0),
        };
        let margin = line.text.len() - line.text.trim_start_matches([' ', '\t']).len();
        let text = &line.text[margin.min(indent)..];
        let bulleted = without_bullet(text);
        let is_read = line.kind != Kind::Verbatim && key.is_none();
        if is_read {
            self.read_remark(line.number, bulleted.unwrap_or(text));
        }
        if let Some((key, value)) =
            field_in(bulleted.unwrap_or(text.trim_start())).filter(|_| is_read)
        {
            self.listed = value.is_empty().then_some(key);
            return self.start_field(key, line.number, value);
        }
        let is_begun = self
            .current()
            .and_then(|at| self.entries[at].fields.last())
            .is_some_and(|field| !field.text.trim().is_empty());
        if is_begun && bulleted.is_none() && !text.starts_with(' ') {
            self.listed = None;
        }
        if is_read && indent > 0 && self.continues_title(line.number, text) {
            return;
        }
        let is_rule = line.kind == Kind::Text
            && text.len() > 2
            && text.trim_matches(['-', '*', '_', ' ']).is_empty();
        self.append(
            self.listed.or(key).unwrap_or(Key::Description),
            line.number,
            if is_rule { "" } else { text },
        );
    }

    /// Joins a line to the title of an item, if it is the rest of a wrapped sentence.
    fn continues_title(&mut self, line: usize, text: &str) -> bool {
        let Some(entry) = self.current().map(|at| &mut self.entries[at]) else {
            return false;
        };
        let continues = entry.line + 1 == line
            && entry.fields.is_empty()
            && text.trim_start().starts_with(char::is_lowercase);
        if continues {
            entry.title = format!("{} {}", entry.title, text.trim());
        }
        continues
    }

    fn start_field(&mut self, key: Key, line: usize, value: &str) {
        match self.current() {
            Some(at) => self.entries[at].fields.push(Field {
                key,
                line,
                text: format!("{value}\n"),
            }),
            None => self.stray = self.stray.or(Some(line)),
        }
    }

    fn append(&mut self, key: Key, line: usize, text: &str) {
        let last = self
            .current()
            .and_then(|at| self.entries[at].fields.last_mut());
        match last.filter(|field| field.key == key) {
            Some(field) => field.text.extend([text, "\n"]),
            None if text.is_empty() => {}
            None => self.start_field(key, line, text),
        }
    }
}
