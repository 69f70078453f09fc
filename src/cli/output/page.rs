//! Text for people. Everything passes through here, so tracker content cannot control a terminal.

use std::borrow::Cow;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const ID: Style = AnsiColor::Cyan.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BUSY: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

pub type Cell = (Style, String);

#[derive(Default)]
pub struct Page {
    pub text: String,
    pub colour: bool,
    /// The terminal's width. Without one, nothing is cut or wrapped.
    pub width: Option<usize>,
    /// Leave out confirmations.
    pub quiet: bool,
}

/// Makes control characters visible, newlines and tabs aside. Those that reorder text count too.
pub fn sanitize(text: &str) -> Cow<'_, str> {
    let risky = |letter: char| {
        (letter.is_control() && !"\n\t".contains(letter))
            || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(risky) {
        return text.into();
    }
    let visible = |letter: char| {
        if risky(letter) {
            letter.escape_default().to_string()
        } else {
            letter.into()
        }
    };
    text.replace("\r\n", "\n")
        .chars()
        .map(visible)
        .collect::<String>()
        .into()
}

/// [`sanitize`], on one line.
pub fn one_line(text: &str) -> String {
    sanitize(text).replace(['\n', '\t'], " ")
}

fn cut(text: &str, width: usize) -> Cow<'_, str> {
    if text.width() <= width {
        return text.into();
    }
    // A sequence such as an emoji is not as wide as the sum of its characters, so each beginning is
    // measured whole.
    let ends = text
        .char_indices()
        .map(|(at, _)| at)
        .take_while(|at| text[..*at].width() < width);
    ends.last()
        .map_or("".into(), |end| format!("{}…", &text[..end]).into())
}

/// A line may break after a space, or after a wide letter, since Chinese and Japanese have no
/// spaces.
fn ends_a_word(letter: char) -> bool {
    letter == ' ' || (letter.is_alphabetic() && letter.width() == Some(2))
}

impl Page {
    pub fn part(&mut self, style: Style, text: &str) -> &mut Page {
        let style = if self.colour && !text.is_empty() {
            style
        } else {
            PLAIN
        };
        let _ = write!(self.text, "{style}{}{style:#}", sanitize(text));
        self
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.part(PLAIN, text.as_ref()).text.push('\n');
    }

    /// A confirmation that something was done.
    pub fn done(&mut self, text: impl AsRef<str>) {
        if !self.quiet {
            self.result(text);
        }
    }

    /// A confirmation that tells the user something they need, and so is shown even when quiet.
    pub fn result(&mut self, text: impl AsRef<str>) {
        self.part(GOOD, "✓ ").line(one_line(text.as_ref()));
    }

    /// A remark under a confirmation.
    pub fn aside(&mut self, text: &str) {
        if !self.quiet {
            self.block("  ", text);
        }
    }

    /// `Name: value`. Further lines are indented, so that a value cannot pass for another field.
    pub fn field(&mut self, name: &str, value: &str) {
        self.labelled((FAINT, &format!("{}: ", one_line(name))), PLAIN, value);
    }

    /// Text after a label, wrapped at words on a terminal.
    pub fn labelled(&mut self, (label_style, label): (Style, &str), style: Style, text: &str) {
        self.part(label_style, label);
        for (number, line) in sanitize(text).split('\n').enumerate() {
            let used = if number == 0 {
                label.width().saturating_sub(2)
            } else {
                0
            };
            for (more, part) in self.wrapped(line, 2, used).into_iter().enumerate() {
                self.part(PLAIN, if number + more == 0 { "" } else { "  " })
                    .part(style, &part)
                    .line("");
            }
        }
    }

    /// A term, with what it means wrapped in a column to its right.
    pub fn definition(&mut self, (style, term): (Style, &str), column: usize, text: &str) {
        for (number, line) in self.wrapped(text, column, 0).iter().enumerate() {
            let term = if number == 0 { term } else { "" };
            self.part(style, term)
                .part(PLAIN, &" ".repeat(column.saturating_sub(term.width())))
                .line(line);
        }
    }

    /// One line as the lines that fit after `indent` columns, when the first has `used` more before
    /// it.
    fn wrapped(&self, line: &str, indent: usize, mut used: usize) -> Vec<String> {
        let room = self
            .width
            .map_or(usize::MAX, |width| width.saturating_sub(indent).max(20));
        let (mut lines, mut current) = (Vec::new(), String::new());
        for word in line.split_inclusive(ends_a_word) {
            if !current.is_empty() && used + word.trim_end().width() > room {
                lines.push(
                    std::mem::take(&mut current)
                        .trim_end_matches(' ')
                        .to_owned(),
                );
                used = 0;
            }
            current += word;
            used += word.width();
        }
        lines.push(current);
        lines
    }

    /// A heading, after an empty line unless it is the first thing.
    pub fn heading(&mut self, text: &str) {
        if !self.text.is_empty() {
            self.line("");
        }
        self.part(STRONG, text).line("");
    }

    /// Prose, indented, and wrapped at words on a terminal.
    pub fn block(&mut self, indent: &str, text: &str) {
        for line in sanitize(text).lines() {
            for part in self.wrapped(line, indent.len(), 0) {
                self.text
                    .extend([if line.is_empty() { "" } else { indent }, &part, "\n"]);
            }
        }
    }

    /// Rows whose first `aligned` cells line up. The rest follow on, and are cut at the terminal's
    /// edge.
    pub fn table(
        &mut self,
        indent: &str,
        aligned: usize,
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) {
        self.rows(
            indent,
            aligned,
            rows.into_iter().map(|row| (row, Vec::new())).collect(),
        );
    }

    /// The lines of a table, for a caller that puts more between or before them. Each will have
    /// `margin` columns before it.
    pub fn table_lines(
        &self,
        margin: usize,
        aligned: usize,
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> Vec<String> {
        let mut table = Page {
            text: String::new(),
            width: self.width.map(|width| width.saturating_sub(margin)),
            ..*self
        };
        table.table("", aligned, rows);
        table
            .text
            .split_inclusive('\n')
            .map(str::to_owned)
            .collect()
    }

    /// A table with remarks under each row.
    pub fn annotated_table(&mut self, aligned: usize, rows: Vec<(Vec<Cell>, Vec<String>)>) {
        self.rows("", aligned, rows);
    }

    fn rows(&mut self, indent: &str, aligned: usize, mut rows: Vec<(Vec<Cell>, Vec<String>)>) {
        for (_, text) in rows.iter_mut().flat_map(|(row, _)| row) {
            *text = one_line(text);
        }
        let widest = |column: usize| {
            rows.iter()
                .filter_map(|(row, _)| row.get(column))
                .map(|(_, text)| text.width())
                .max()
                .unwrap_or(0)
        };
        let widths: Vec<usize> = (0..aligned).map(widest).collect();
        for (row, remarks) in &rows {
            let mut room = self
                .width
                .map_or(usize::MAX, |width| width.saturating_sub(indent.width()));
            let mut gap = 0;
            self.text += indent;
            for (column, (style, text)) in row.iter().enumerate() {
                let width = widths.get(column).copied().unwrap_or(text.width());
                if !text.is_empty() && room > gap + 1 {
                    let shown = cut(text, room - gap);
                    self.text.extend(std::iter::repeat_n(' ', gap));
                    self.part(*style, &shown);
                    room = if shown == text.as_str() {
                        room.saturating_sub(gap + shown.width())
                    } else {
                        0
                    };
                    gap = 0;
                }
                gap += if width > 0 {
                    width - text.width() + 2
                } else {
                    0
                };
            }
            self.text.push('\n');
            for remark in remarks {
                self.block("    ", &one_line(remark));
            }
        }
    }
}
