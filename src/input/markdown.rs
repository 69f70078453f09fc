//! A plan in Markdown: each `## Title` opens a bead, and `###` sections give its fields.

use anyhow::{Context, Result};

use crate::model::{Code, Edge, field, vocabulary};
use crate::tracker::edit::changes::Changes;
use crate::tracker::edit::edges::NewEdge;
use crate::tracker::edit::plans::{End, Plan, PlanEdge, PlanNode};

const DESCRIPTION: &str = field::DESCRIPTION.name;
const SECTIONS: &[(&str, &str)] = &[
    ("priority", "priority"),
    ("type", "type"),
    ("description", DESCRIPTION),
    ("design", field::DESIGN.name),
    ("acceptance criteria", field::ACCEPTANCE_CRITERIA.name),
    ("acceptance", field::ACCEPTANCE_CRITERIA.name),
    ("notes", field::NOTES.name),
    ("assignee", "assignee"),
    ("labels", "labels"),
    ("label", "labels"),
    ("dependencies", "dependencies"),
    ("deps", "dependencies"),
    ("depends on", "dependencies"),
    ("blocked by", "dependencies"),
];
const ONE_VALUE: &[&str] = &["priority", "type", "assignee"];
const BULLETS: [&str; 3] = ["- ", "* ", "+ "];

struct Section {
    line: usize,
    field: &'static str,
    text: String,
}

struct Entry {
    line: usize,
    title: String,
    sections: Vec<Section>,
}

fn heading(line: &str, level: usize) -> Option<&str> {
    let rest = line
        .strip_prefix(&"   "[..(line.len() - line.trim_start_matches(' ').len()).min(3)])?
        .strip_prefix(&"###"[..level])?;
    let unspaced = rest.is_empty() || (level > 1 && rest.starts_with(char::is_alphabetic));
    let text = rest
        .strip_prefix(char::is_whitespace)
        .or(unspaced.then_some(rest))?
        .trim();
    Some(
        text.trim_end_matches('#')
            .strip_suffix(' ')
            .filter(|_| text.ends_with('#'))
            .unwrap_or(text)
            .trim(),
    )
}

/// A rule or a top-level heading, which people put between beads.
fn is_divider(line: &str) -> bool {
    let is_rule =
        |mark| line.matches(mark).count() > 2 && line.trim_matches([mark, ' ']).is_empty();
    ['-', '*', '_'].into_iter().any(is_rule) || heading(line, 1).is_some()
}

/// The run of backticks or tildes with which a line opens or closes a code block.
fn fence_mark(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let letter = line
        .chars()
        .next()
        .filter(|letter| "`~".contains(*letter))?;
    let (mark, rest) = line.split_at(line.len() - line.trim_start_matches(letter).len());
    (mark.len() > 2 && !rest.contains(letter)).then_some(mark)
}

fn invalid<T>(problem: String, hint: &str) -> Result<T> {
    Code::InvalidInput.fail(problem, hint)
}

fn entries(text: &str) -> Result<Vec<Entry>> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut fence: Option<(&str, usize)> = None;
    for (text, line) in text.lines().zip(1..) {
        fence = match (fence, fence_mark(text)) {
            (None, mark) => mark.map(|mark| (mark, line)),
            (Some((opening, _)), Some(mark))
                if mark.starts_with(opening) && mark == text.trim() =>
            {
                None
            }
            _ => fence,
        };
        let at_level = |level| heading(text, level).filter(|_| fence.is_none());
        if let Some(title) = at_level(2) {
            entries.push(Entry {
                line,
                title: title.to_owned(),
                sections: vec![Section {
                    line,
                    field: DESCRIPTION,
                    text: String::new(),
                }],
            });
            continue;
        }
        let Some(entry) = entries.last_mut() else {
            continue;
        };
        let (name, inline) = at_level(3)
            .map(|name| name.split_once(':').unwrap_or((name, "")))
            .unzip();
        match name.map(|name| {
            SECTIONS
                .iter()
                .find(|(known, _)| name.to_lowercase().split_whitespace().eq(known.split(' ')))
        }) {
            Some(Some((_, field))) => entry.sections.push(Section {
                line,
                field,
                text: inline.map_or(String::new(), |text| format!("{}\n", text.trim())),
            }),
            // Any other section is prose, and stays in the description under its heading.
            Some(None) => entry.sections.push(Section {
                line,
                field: DESCRIPTION,
                text: format!("{text}\n"),
            }),
            None => match entry.sections.last_mut() {
                Some(last) if field::is_long_text(last.field) || !is_divider(text) => {
                    last.text.extend([text, "\n"])
                }
                _ => entry.sections.push(Section {
                    line,
                    field: DESCRIPTION,
                    text: format!("{text}\n"),
                }),
            },
        }
    }
    if let Some((mark, line)) = fence {
        return invalid(
            format!("line {line}: the code block is not closed"),
            &format!("End it with a line of {mark}."),
        );
    }
    for last in entries
        .iter_mut()
        .filter_map(|entry| entry.sections.last_mut())
    {
        let trailing = last.text.split_inclusive('\n').rev();
        let trailing =
            trailing.take_while(|line| line.trim().is_empty() || is_divider(line.trim_end()));
        last.text
            .truncate(last.text.len() - trailing.map(str::len).sum::<usize>());
    }
    Ok(entries)
}

impl Section {
    /// Refuses text that would otherwise become part of a value, and a value that would replace
    /// another.
    fn check(&self, earlier: &[Section]) -> Result<()> {
        let (field, text) = (self.field, self.text.trim());
        let is_prose = |(before, line): (&str, &str)| {
            before.trim().is_empty()
                && !line.trim().is_empty()
                && !BULLETS
                    .iter()
                    .any(|bullet| line.trim_start().starts_with(bullet))
        };
        let single = ONE_VALUE.contains(&field);
        if single && earlier.iter().any(|section| section.field == field) {
            return invalid(
                format!("the {field} is given twice"),
                "Remove one, or start a new bead with `## Title`.",
            );
        }
        if (single && text.contains('\n'))
            || (field == "labels" && text.lines().zip(text.lines().skip(1)).any(is_prose))
        {
            return invalid(
                format!("more text follows the {field}"),
                "Put it under `### Description`.",
            );
        }
        Ok(())
    }
}

/// The items of a section, between commas or on lines of their own, with or without bullets.
pub(super) fn items(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().map(|line| {
        BULLETS
            .iter()
            .find_map(|bullet| line.trim().strip_prefix(bullet))
            .unwrap_or(line)
    });
    lines
        .flat_map(|line| line.split(','))
        .map(|item| item.trim().trim_matches('`'))
        .filter(|item| !item.is_empty())
}

/// Whether a text has a heading that [`parse`] would make a bead of.
pub fn has_beads(text: &str) -> bool {
    entries(text).map_or(true, |entries| !entries.is_empty())
}

pub fn parse(text: &str, source: &str) -> Result<Plan> {
    let entries = entries(text).with_context(|| source.to_owned())?;
    if entries.is_empty() {
        return invalid(
            format!("{source} has no `## Title` heading, so it names no bead"),
            "Start each bead with a line such as: ## Fix login",
        );
    }
    let mut plan = Plan::default();
    for (index, entry) in entries.iter().enumerate() {
        let mut fields = Changes {
            title: Some(entry.title.clone()),
            ..Changes::default()
        };
        let mut prose: std::collections::BTreeMap<&'static str, Vec<&str>> = Default::default();
        for (at, section) in entry
            .sections
            .iter()
            .enumerate()
            .filter(|(_, section)| !section.text.trim().is_empty())
        {
            let Section { line, field, text } = section;
            let origin = || format!("{source}, line {line}");
            section.check(&entry.sections[..at]).with_context(origin)?;
            match *field {
                "priority" => {
                    fields.priority = Some(vocabulary::priority(text.trim()).with_context(origin)?)
                }
                "type" => fields.issue_type = Some(text.trim().to_owned()),
                "assignee" => fields.assignee = Some(text.trim().to_owned()),
                "labels" => fields.add_labels.extend(items(text).map(str::to_owned)),
                "dependencies" => {
                    for item in items(text) {
                        plan.edges
                            .extend(edges(index, item, &entries).with_context(origin)?);
                    }
                }
                field => prose
                    .entry(field)
                    .or_default()
                    .push(text.trim_start_matches('\n').trim_end()),
            }
        }
        for field in field::LONG_TEXT {
            fields.set_if_given(field, prose.get(field.name).map(|parts| parts.join("\n\n")));
        }
        plan.nodes.push(PlanNode {
            origin: format!("{source}, line {}", entry.line),
            fields,
            ..PlanNode::default()
        });
    }
    Ok(plan)
}

/// An item is the title of another bead in the file, or ids. As in bd, `blocks:X` here means
/// waiting for X.
fn edges(from: usize, item: &str, entries: &[Entry]) -> Result<Vec<PlanEdge>> {
    let titled: Vec<usize> = (0..entries.len())
        .filter(|index| entries[*index].title.eq_ignore_ascii_case(item))
        .collect();
    match titled.as_slice() {
        [only] => Ok(vec![PlanEdge::new(
            End::Node(from),
            End::Node(*only),
            Edge::BLOCKS,
        )]),
        [] if item.eq_ignore_ascii_case("none") => Ok(Vec::new()),
        [] => item
            .replace(": ", ":")
            .split_whitespace()
            .map(|id| {
                NewEdge::parse(id).map(|link| {
                    PlanEdge::new(End::Node(from), End::Existing(link.other), &link.kind)
                })
            })
            .collect(),
        _ => Code::Ambiguous.fail(
            format!("several beads in the file are titled {item:?}"),
            "Give them different titles.",
        ),
    }
}
