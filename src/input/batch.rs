//! bd's batch script: one operation a line, with quotes and `#` comments.

use anyhow::{Context, Result};

use crate::model::{Code, Edge, excerpt, vocabulary};
use crate::tracker::edit::changes::Changes;
use crate::tracker::edit::closing::{self, CloseRequest};
use crate::tracker::edit::create::{self, NewBead};
use crate::tracker::edit::edges::{self, NewEdge};
use crate::tracker::edit::update::{self, UpdateRequest};
use crate::tracker::engine::Tx;

pub enum Operation {
    Close { id: String, reason: String },
    Update { id: String, changes: Changes },
    Create(Changes),
    AddEdge { from: String, link: NewEdge },
    RemoveEdge { from: String, to: String },
}

#[derive(serde::Serialize)]
pub struct Outcome {
    pub line: usize,
    pub op: &'static str,
    pub target: String,
    #[serde(skip)]
    pub sentence: String,
}

fn invalid<T>(problem: String) -> Result<T> {
    Code::InvalidInput.fail(
        problem,
        "A line is one of: close ID [REASON]; update ID KEY=VALUE...; create TYPE PRIORITY TITLE; dep add A B [TYPE]; dep remove A B.",
    )
}

/// The marks that can end the quotation that `opener` begins. Word processors curl them.
fn closers_of(opener: char) -> &'static str {
    match opener {
        '"' => "\"",
        '“' | '”' => "”\"",
        '\'' => "'",
        '‘' => "’",
        _ => "",
    }
}

fn words(line: &str) -> Result<Vec<String>> {
    // `closers` holds the marks that can end the quotation that is open.
    let (mut words, mut word, mut closers) = (Vec::new(), None::<String>, "");
    let mut letters = line.chars().peekable();
    while let Some(letter) = letters.next() {
        let quoted = !closers.is_empty();
        // Inside a word, as in 27" or don't, a quotation mark is text.
        let may_open = !quoted && word.as_ref().is_none_or(|word| word.ends_with('='));
        let ends_word = letters.peek().is_none_or(|next| next.is_whitespace());
        match letter {
            _ if closers.contains(letter) && (ends_word || !"'’".contains(letter)) => {
                closers = ""
            }
            _ if may_open && !closers_of(letter).is_empty() => {
                closers = closers_of(letter);
                word.get_or_insert_default();
            }
            '\\' if quoted => {
                word.get_or_insert_default().push(
                    letters
                        .next_if(|next| "\"\\".contains(*next))
                        .unwrap_or('\\'),
                );
            }
            // `fixes #12` is text; a comment starts the line or stands apart.
            '#' if !quoted && word.is_none() && (words.is_empty() || ends_word) => break,
            _ if letter.is_whitespace() && !quoted => words.extend(word.take()),
            _ => word.get_or_insert_default().push(letter),
        }
    }
    if !closers.is_empty() {
        return invalid("a quotation is not closed".into());
    }
    words.extend(word);
    Ok(words)
}

/// Each operation, after its line number.
pub fn parse(text: &str, source: &str) -> Result<Vec<(usize, Operation)>> {
    let mut operations = Vec::new();
    for (text, line) in text.lines().zip(1..) {
        let parsed = words(text)
            .and_then(|words| operation(&words))
            .with_context(|| format!("{source}, line {line}"))?;
        operations.extend(parsed.map(|operation| (line, operation)));
    }
    Ok(operations)
}

fn operation(words: &[String]) -> Result<Option<Operation>> {
    let Some((verb, rest)) = words.split_first() else {
        return Ok(None);
    };
    let action = rest
        .first()
        .map(|action| action.to_lowercase())
        .unwrap_or_default();
    Ok(Some(
        match (verb.to_lowercase().as_str(), action.as_str(), rest) {
            ("close", _, [id, reason @ ..]) => Operation::Close {
                id: id.clone(),
                reason: reason.join(" "),
            },
            ("update", _, [id, pairs @ ..]) if !pairs.is_empty() => Operation::Update {
                id: id.clone(),
                changes: changes(pairs)?,
            },
            ("create", _, [kind, priority, title @ ..]) if !title.is_empty() => {
                Operation::Create(Changes {
                    title: Some(title.join(" ")),
                    issue_type: Some(kind.clone()),
                    priority: Some(vocabulary::priority(priority)?),
                    ..Changes::default()
                })
            }
            ("dep", "add", [_, from, to, kind @ ..]) if kind.len() < 2 => Operation::AddEdge {
                from: from.clone(),
                link: NewEdge::to(to, kind.first().map_or(Edge::BLOCKS, String::as_str)),
            },
            ("dep", "remove" | "rm", [_, from, to]) => Operation::RemoveEdge {
                from: from.clone(),
                to: to.clone(),
            },
            _ => return invalid(format!("cannot read {:?}", excerpt(&words.join(" "), 60))),
        },
    ))
}

fn changes(pairs: &[String]) -> Result<Changes> {
    let mut changes = Changes::default();
    for pair in pairs {
        let (key, value) = pair.split_once('=').unwrap_or_default();
        match key.to_lowercase().as_str() {
            "status" => changes.status = Some(value.into()),
            "priority" => changes.priority = Some(vocabulary::priority(value)?),
            "title" => changes.title = Some(value.into()),
            "assignee" => changes.assignee = Some(value.into()),
            _ => {
                return invalid(format!(
                    "{:?} does not set status, priority, title or assignee; quote a value that has spaces",
                    excerpt(pair, 40)
                ));
            }
        }
    }
    Ok(changes)
}

impl Operation {
    pub fn apply(&self, line: usize, tx: &mut Tx<'_>) -> Result<Outcome> {
        let outcome = |op, target: &str, sentence| Outcome {
            line,
            op,
            target: target.to_owned(),
            sentence,
        };
        Ok(match self {
            Operation::Close { id, reason } => {
                let id = tx.resolve(id)?.id().to_owned();
                if !reason.is_empty()
                    && reason
                        .split(' ')
                        .all(|word| word.contains('-') && tx.resolve(word).is_ok())
                {
                    return invalid(format!(
                        "{reason:?} could be the reason or more to close; give each id a line"
                    ));
                }
                closing::close(tx, &CloseRequest::of_one(&id, reason))?;
                outcome("close", &id, format!("close {id}"))
            }
            Operation::Update { id, changes } => {
                let bead = update::update(tx, &UpdateRequest::of_one(id, changes.clone()))?
                    .beads
                    .remove(0)
                    .bead;
                outcome("update", bead.id(), format!("update {}", bead.id()))
            }
            Operation::Create(fields) => {
                let (bead, _) = create::create(
                    tx,
                    &NewBead {
                        fields: fields.clone(),
                        ..NewBead::default()
                    },
                )?;
                outcome(
                    "create",
                    bead.id(),
                    format!("create {}: {}", bead.id(), bead.title()),
                )
            }
            Operation::AddEdge { from, link } => {
                let edge = edges::add(tx, from, link)?;
                outcome(
                    "dep.add",
                    &format!("{}->{}", edge.from, edge.to),
                    edge.sentence(),
                )
            }
            Operation::RemoveEdge { from, to } => {
                edges::remove(tx, from, to)?;
                outcome(
                    "dep.remove",
                    &format!("{from}->{to}"),
                    format!("remove the edge from {from} to {to}"),
                )
            }
        })
    }
}
