//! Which lines of a plan are beads, which are their fields, and what is below what.

use anyhow::Result;

use super::lines::{Kind, Line};
use crate::model::{Code, excerpt};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Description,
    Design,
    Acceptance,
    Notes,
    Priority,
    Type,
    Assignee,
    Role,
    Parent,
    Labels,
    DependsOn,
}

const KEYS: &[(Key, &[&str])] = &[
    (Key::Description, &["description"]),
    (Key::Design, &["design"]),
    (
        Key::Acceptance,
        &[
            "acceptance criteria",
            "acceptance",
            "success criteria",
            "done when",
            "definition of done",
        ],
    ),
    (Key::Notes, &["notes"]),
    (Key::Priority, &["priority"]),
    (Key::Type, &["type"]),
    (Key::Assignee, &["assignee"]),
    (Key::Role, &["role"]),
    (Key::Parent, &["parent"]),
    (Key::Labels, &["labels", "label", "tags"]),
    (
        Key::DependsOn,
        &["depends on", "dependencies", "deps", "blocked by"],
    ),
];

/// Headings that explain the work around them, and are no work themselves.
const PROSE: &[&str] = &[
    "approach",
    "assumptions",
    "background",
    "constraints",
    "context",
    "critical files",
    "current state",
    "decisions",
    "files",
    "files to change",
    "files to create",
    "files to modify",
    "goal",
    "goals",
    "key files",
    "motivation",
    "non-goals",
    "objective",
    "open questions",
    "out of scope",
    "overview",
    "problem",
    "references",
    "requirements",
    "risks",
    "scope",
    "steps to reproduce",
    "summary",
    "test plan",
    "verification",
];

/// Headings that only gather what is below them.
const GROUPS: &[&str] = &[
    "changes",
    "checklist",
    "implementation plan",
    "implementation steps",
    "phases",
    "plan",
    "steps",
    "subtasks",
    "tasks",
    "to do",
    "todo",
    "todos",
];

pub struct Field {
    pub key: Key,
    pub line: usize,
    pub text: String,
}

pub struct Entry {
    pub line: usize,
    pub title: String,
    /// Whether its box is ticked. A heading need not have one.
    pub is_ticked: Option<bool>,
    pub parent: Option<usize>,
    pub fields: Vec<Field>,
}

/// A heading or an item that the next line may belong to.
struct Open {
    extent: Extent,
    /// The bead that it is, or is part of.
    entry: Option<usize>,
    /// The field that its text goes to. None for the lines right below a bead's title.
    key: Option<Key>,
    /// Its headings are text too.
    is_prose: bool,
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

impl Key {
    pub fn is_text(self) -> bool {
        self <= Key::Notes
    }

    pub fn name(self) -> &'static str {
        KEYS.iter()
            .find(|(key, _)| *key == self)
            .map_or("", |(_, names)| names[0])
    }
}

/// A name in lower case, without the emphasis and the colon that people add.
pub fn plain(name: &str) -> String {
    let name = name.replace(['*', '`'], "").to_lowercase();
    let name = name.trim_matches(|letter: char| letter.is_whitespace() || "_:".contains(letter));
    name.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn key_named(name: &str) -> Option<Key> {
    let name = plain(name).replace(['-', '_'], " ");
    KEYS.iter()
        .find(|(_, names)| names.contains(&name.as_str()))
        .map(|(key, _)| *key)
}

/// Reads `Key: value`, with or without emphasis on the key.
pub fn field_in(text: &str) -> Option<(Key, &str)> {
    let (name, value) = text.split_once(':')?;
    let emphasis = &name[..name.len() - name.trim_start_matches(['*', '_']).len()];
    let value = value
        .strip_prefix(emphasis)
        .filter(|_| !name.ends_with(['*', '_']))
        .unwrap_or(value);
    Some((key_named(name)?, value.trim()))
}

pub fn heading_field(text: &str) -> Option<(Key, &str)> {
    field_in(text).or_else(|| Some((key_named(text)?, "")))
}

fn without_bullet(text: &str) -> Option<&str> {
    let text = text.trim_start();
    let numbered = text.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let rest = match numbered.len() < text.len() {
        true => numbered.strip_prefix(['.', ')']),
        false => text.strip_prefix(['-', '*', '+', '•', '–']),
    };
    rest.filter(|rest| rest.starts_with(|next: char| next.is_whitespace() || next == '['))
        .map(str::trim_start)
}

/// Whether a line begins with a box, of any kind.
pub fn has_box(text: &str) -> bool {
    let text = without_bullet(text).unwrap_or(text.trim_start());
    let inside = text.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    text.starts_with(['☐', '☑', '☒'])
        || inside.is_some_and(|(mark, rest)| {
            mark.trim().chars().count() < 2
                && !mark.contains(char::is_numeric)
                && !rest.starts_with(['(', ':', '['])
        })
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

impl Tree {
    pub fn of(lines: &[Line<'_>]) -> Result<Tree> {
        let mut tree = Tree::default();
        for line in lines {
            tree.open.retain(
                |open| !matches!(open.extent, Extent::Item { last, .. } if last < line.number),
            );
            let in_field = tree.listed.or(tree.open.last().and_then(|open| open.key));
            // Criteria are often a checklist, and that is text.
            let keeps_boxes = in_field.is_some_and(|key| key.is_text() && key != Key::Description);
            match line.kind {
                Kind::Skipped => {}
                Kind::Heading { level, text } => tree.heading(line, level, text),
                Kind::Task {
                    is_ticked,
                    text,
                    last,
                } if !keeps_boxes || tree.ends_list(line) => {
                    let indent = line.text.len() - line.text.trim_start().len() + 2;
                    tree.begin(
                        line.number,
                        text,
                        Some(is_ticked),
                        Extent::Item { last, indent },
                    );
                }
                Kind::Text if !keeps_boxes => {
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
        let mut entry = Entry {
            line,
            title: text.to_owned(),
            is_ticked,
            parent: self.current(),
            fields: Vec::new(),
        };
        // As in `Orders API (role: code; depends on: Schema)`.
        let remark = text
            .strip_suffix(')')
            .and_then(|text| text.rsplit_once('('));
        if let Some((title, remark)) = remark
            && let Some(fields) = remark
                .split(';')
                .map(|part| field_in(part.trim()))
                .collect::<Option<Vec<_>>>()
        {
            entry.title = title.to_owned();
            entry
                .fields
                .extend(fields.into_iter().map(|(key, text)| Field {
                    key,
                    line,
                    text: format!("{text}\n"),
                }));
        }
        self.listed = None;
        self.open.push(Open {
            extent,
            entry: Some(self.entries.len()),
            key: None,
            is_prose: false,
        });
        self.entries.push(entry);
    }

    fn heading(&mut self, line: &Line<'_>, level: usize, text: &str) {
        self.listed = None;
        self.open
            .retain(|open| matches!(open.extent, Extent::Heading(above) if above < level));
        let (extent, entry) = (Extent::Heading(level), self.current());
        let above = self.open.last();
        let text_key = above.filter(|open| open.is_prose).and_then(|open| open.key);
        let name = plain(text.trim_start_matches(|letter: char| !letter.is_alphabetic()));
        // `## Design: the schema` is a title, where `## Priority: 1` is a field.
        let field = heading_field(text)
            .filter(|(key, value)| entry.is_some() && (!key.is_text() || value.is_empty()));
        if let Some((key, value)) = field {
            self.open.push(Open {
                extent,
                entry,
                key: Some(key),
                is_prose: key.is_text(),
            });
            self.start_field(key, line.number, value);
        } else if text_key.is_some() || PROSE.contains(&name.as_str()) {
            let key = text_key.unwrap_or(Key::Description);
            self.open.push(Open {
                extent,
                entry,
                key: Some(key),
                is_prose: true,
            });
            self.prose.push(text.to_owned());
            self.append(key, line.number, line.text);
        } else if entry.is_some() && GROUPS.contains(&name.as_str()) {
            self.open.push(Open {
                extent,
                entry,
                key: None,
                is_prose: false,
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
        let is_read = line.kind == Kind::Text && key.is_none();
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
