//! The line of a report or a log that says what it is about.

use anyhow::Result;
use regex_lite::Regex;

/// How far down a text may name its own title.
const TOP: usize = 12;
/// The headings of forms, which every report has.
const FORM: &str = r"(?i)^[#* ]*(bug|bug report|feature request|describe the \w+|description|summary|what happened|problem|issue|(current|actual) behaviou?r|is your feature request .*|checklist)[*?: ]*$|^<!--.*|^- \[.\]";
const STAMP: &str =
    r"^\[?(?:\d{4}[-/]\d\d[-/]\d\d|[A-Z][a-z]{2} +\d+)?[T ]?\d\d:\d\d:\d\d[\d.,:+Z-]*\]?\s*";

/// What a text calls itself, or a log's gravest line, or else the first line with words.
pub fn title_of(text: &str) -> Result<Option<String>> {
    let (form, stamp) = (Regex::new(FORM)?, Regex::new(STAMP)?);
    let named = Regex::new(
        r#"(?i)(?:^(?:title|subject):|"title":)\s*(?:"((?:[^"\\]|\\.)*)"|'(.*)'|(.*))"#,
    )?;
    let said = Regex::new(r#""(?:msg|message)":\s*"((?:[^"\\]|\\.)+)""#)?;
    let captured = |pattern: &Regex, line: &str| {
        let found = pattern
            .captures(line)?
            .iter()
            .skip(1)
            .flatten()
            .next()?
            .as_str()
            .to_owned();
        Some(found).filter(|found| found.contains(char::is_alphanumeric))
    };
    if let Some(title) = text
        .lines()
        .take(TOP)
        .find_map(|line| captured(&named, line.trim()))
    {
        return Ok(Some(title));
    }
    let below_front_matter = text
        .strip_prefix("---\n")
        .and_then(|rest| rest.split_once("\n---\n"));
    let lines = below_front_matter
        .map_or(text, |(_, rest)| rest)
        .lines()
        .map(str::trim);
    let lines: Vec<&str> = lines
        .filter(|line| line.contains(char::is_alphanumeric))
        .collect();
    let is_logged = |line: &&&str| stamp.is_match(line) || said.is_match(line);
    let mut line = lines
        .iter()
        .find(|line| !form.is_match(line))
        .or(lines.first());
    if lines.iter().take(TOP).filter(is_logged).count() > 1 {
        for level in [
            r"(?i)\b(fatal|panic\w*|critical)\b",
            r"(?i)\berror\b|exception\b",
            r"(?i)\bfailed\b",
        ] {
            let level = Regex::new(level)?;
            if let Some(grave) = lines.iter().find(|line| level.is_match(line)) {
                line = Some(grave);
                break;
            }
        }
    } else if text.starts_with("Traceback") {
        // Python names the error last.
        line = lines.last();
    }
    let bare = |line: &str| {
        stamp
            .replace(line.trim_start_matches(['#', ' ']), "")
            .into_owned()
    };
    Ok(line.map(|line| captured(&said, line).unwrap_or_else(|| bare(line))))
}
