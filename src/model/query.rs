//! bd's query language: comparisons joined by parentheses, NOT, AND and OR, in that order of
//! precedence.

use anyhow::Result;
use chrono::{DateTime, TimeZone};

use super::dates::{self, Toward};
use super::field::{self, Date, Field};
use super::{Code, Condition, excerpt, limits, read_switch, vocabulary};

pub struct Query {
    pub condition: Condition,
    /// The query written out again with its grouping explicit.
    pub reading: String,
    /// It speaks of status or closing, so finished beads are not hidden from it.
    pub mentions_status: bool,
    /// It speaks of pins, so beads of the status `pinned` are not hidden from it.
    pub mentions_pinned: bool,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
enum Token {
    Word(String),
    Quoted(String),
    Symbol(&'static str),
}

const SYMBOLS: &[&str] = &["!=", "<=", ">=", "==", "=", "<", ">", "(", ")"];
const FIELDS: &str = "status, type, priority, assignee, owner, label, parent, mol_type, has_metadata_key, metadata.KEY, \
    title, description, notes, id, spec, role, ready, blocked, pinned, ephemeral, template, created, updated, closed, started, due";

fn invalid<T>(problem: impl std::fmt::Display) -> Result<T> {
    Code::InvalidInput.fail(
        format!("invalid query: {problem}"),
        "Write comparisons such as: status=open AND (priority<=1 OR label=\"needs review\")",
    )
}

fn tokens(text: &str) -> Result<Vec<Token>> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let length = if let Some(symbol) = SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol))
        {
            tokens.push(Token::Symbol(if *symbol == "==" { "=" } else { symbol }));
            symbol.len()
        } else if first == '"' || first == '\'' {
            let (mut value, mut letters) = (String::new(), rest.char_indices().skip(1));
            let end = loop {
                match letters.next() {
                    Some((at, letter)) if letter == first => break at + 1,
                    Some((_, '\\')) => value.extend(letters.next().map(|(_, escaped)| escaped)),
                    Some((_, letter)) => value.push(letter),
                    None => return invalid("a quotation is not closed"),
                }
            };
            tokens.push(Token::Quoted(value));
            end
        } else {
            let end = rest
                .find(|letter: char| !letter.is_alphanumeric() && !"_-.:+*/@".contains(letter))
                .unwrap_or(rest.len());
            if end == 0 {
                return invalid(format_args!("unexpected {first:?}"));
            }
            tokens.push(Token::Word(rest[..end].to_owned()));
            end
        };
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

/// Whether a query has a comparison such as `due<7d`, whose direction a reader may mistake.
pub fn has_unsigned_due_distance(text: &str) -> bool {
    regex_lite::Regex::new(r"(?i)\bdue(_at)?\s*[<>=!]+\s*\d+[a-z]+\b")
        .is_ok_and(|pattern| pattern.is_match(text))
}

/// Reads a query. Dates are relative to `now`, and in its zone.
pub fn parse<Z: TimeZone>(text: &str, now: &DateTime<Z>) -> Result<Query> {
    let mut parser = Parser {
        tokens: tokens(text)?.into_iter().peekable(),
        now,
        mentions_status: false,
        mentions_pinned: false,
        warnings: Vec::new(),
    };
    let (condition, reading) = parser.joined("OR", 0)?;
    match parser.tokens.next() {
        None => Ok(Query {
            condition,
            reading,
            mentions_status: parser.mentions_status,
            mentions_pinned: parser.mentions_pinned,
            warnings: parser.warnings,
        }),
        Some(extra) => invalid(format_args!(
            "expected AND or OR before {}",
            describe(Some(extra))
        )),
    }
}

fn describe(token: Option<Token>) -> String {
    match token {
        Some(Token::Word(text) | Token::Quoted(text)) => format!("{:?}", excerpt(&text, 40)),
        Some(Token::Symbol(symbol)) => format!("{symbol:?}"),
        None => "the end".into(),
    }
}

struct Parser<'a, Z: TimeZone> {
    tokens: std::iter::Peekable<std::vec::IntoIter<Token>>,
    now: &'a DateTime<Z>,
    mentions_status: bool,
    mentions_pinned: bool,
    warnings: Vec<String>,
}

impl<Z: TimeZone> Parser<'_, Z> {
    fn keyword(&mut self, keyword: &str) -> bool {
        self.tokens
            .next_if(
                |token| matches!(token, Token::Word(word) if word.eq_ignore_ascii_case(keyword)),
            )
            .is_some()
    }

    fn joined(&mut self, keyword: &str, depth: usize) -> Result<(Condition, String)> {
        let mut parts = Vec::new();
        while parts.is_empty() || self.keyword(keyword) {
            parts.push(if keyword == "OR" {
                self.joined("AND", depth)?
            } else {
                self.term(depth)?
            });
        }
        if parts.len() == 1 {
            return Ok(parts.remove(0));
        }
        let (conditions, readings): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        let condition = if keyword == "OR" {
            Condition::Any(conditions)
        } else {
            Condition::All(conditions)
        };
        Ok((
            condition,
            format!("({})", readings.join(&format!(" {keyword} "))),
        ))
    }

    fn term(&mut self, depth: usize) -> Result<(Condition, String)> {
        if depth > limits::NESTING {
            return Code::LimitExceeded.fail(
                format!(
                    "the query is nested too deeply; the limit is {} levels of nesting",
                    limits::NESTING
                ),
                "Simplify it.",
            );
        }
        if self.keyword("NOT") {
            return self
                .term(depth + 1)
                .map(|(inner, reading)| (inner.negated(), format!("NOT {reading}")));
        }
        let field = match self.tokens.next() {
            Some(Token::Symbol("(")) => {
                let inner = self.joined("OR", depth + 1)?;
                return match self.tokens.next() {
                    Some(Token::Symbol(")")) => Ok(inner),
                    other => invalid(format_args!("expected \")\" at {}", describe(other))),
                };
            }
            Some(Token::Word(field)) => field,
            other => return invalid(format_args!("expected a field at {}", describe(other))),
        };
        let is_compared =
            matches!(self.tokens.peek(), Some(Token::Symbol(symbol)) if !"()".contains(symbol));
        if !is_compared && ["ready", "blocked"].contains(&field.to_lowercase().as_str()) {
            return Ok((
                self.comparison(&field, "=", "true", false)?,
                format!("{field}=true"),
            ));
        }
        let operator = match self.tokens.next() {
            Some(Token::Symbol(symbol)) if !"()".contains(symbol) => symbol,
            other => {
                return invalid(format_args!(
                    "expected a comparison after {field:?} at {}",
                    describe(other)
                ));
            }
        };
        let (value, quoted) = match self.tokens.next() {
            Some(Token::Word(value)) => (value, false),
            Some(Token::Quoted(value)) => (value, true),
            other => {
                return invalid(format_args!(
                    "expected a value for {field:?} at {}",
                    describe(other)
                ));
            }
        };
        let positive = self.comparison(
            &field,
            if operator == "!=" { "=" } else { operator },
            &value,
            quoted,
        )?;
        let written = if quoted {
            format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\""))
        } else {
            value
        };
        let reading = format!("{field}{operator}{written}");
        Ok((
            if operator == "!=" {
                positive.negated()
            } else {
                positive
            },
            reading,
        ))
    }

    fn date_comparison(
        &mut self,
        field: Field<Date>,
        operator: &str,
        value: &str,
    ) -> Result<Condition> {
        let toward = if field == field::DUE_AT {
            Toward::Future
        } else {
            Toward::Past
        };
        let boundary = dates::boundary(value, self.now, toward)?;
        self.warnings
            .extend(dates::months_warning(value, boundary.start));
        let (midnight, day_end) = dates::day_around(boundary.start, &self.now.timezone());
        Ok(match operator {
            "<" => Condition::before(field, boundary.start),
            "<=" if boundary.is_day => Condition::before(field, day_end.plus(1)),
            "<=" => Condition::before(field, boundary.start.plus(1)),
            ">" => Condition::since(field, boundary.after()),
            ">=" => Condition::since(field, boundary.start),
            _ => Condition::Within(field, midnight..=day_end),
        })
    }

    fn comparison(
        &mut self,
        field: &str,
        operator: &str,
        value: &str,
        quoted: bool,
    ) -> Result<Condition> {
        let name = field.to_lowercase();
        let name = name.strip_suffix("_at").unwrap_or(&name);
        self.mentions_status |= ["status", "closed"].contains(&name);
        self.mentions_pinned |= name == "pinned";
        // The values from `first` to `last` are the ones that count as equal.
        let range = |first: i64, last: i64| match operator {
            "<" => i64::MIN..=first.saturating_sub(1),
            "<=" => i64::MIN..=last,
            ">" => last.saturating_add(1)..=i64::MAX,
            ">=" => first..=i64::MAX,
            _ => first..=last,
        };
        if name == "priority" {
            return vocabulary::priority(value)
                .map(|priority| Condition::Priority(range(priority, priority)));
        }
        if let Some(field) = [
            field::CREATED_AT,
            field::UPDATED_AT,
            field::CLOSED_AT,
            field::STARTED_AT,
            field::DUE_AT,
        ]
        .into_iter()
        .find(|field| field.name.strip_suffix("_at") == Some(name))
        {
            return self.date_comparison(field, operator, value);
        }
        let nothing = value.is_empty()
            || (!quoted && ["none", "null"].contains(&value.to_lowercase().as_str()));
        let is = |field| {
            Condition::Is(
                field,
                if nothing {
                    String::new()
                } else {
                    value.to_owned()
                },
            )
        };
        let contains = |field| {
            if nothing {
                is(field)
            } else {
                Condition::contains(field, value)
            }
        };
        let begins = |field| {
            value.strip_suffix('*').map_or_else(
                || is(field),
                |start| Condition::StartsWith(field, start.into()),
            )
        };
        let switch = |on: Condition| match read_switch(value) {
            Some(wanted) => Ok(if wanted { on } else { on.negated() }),
            None => invalid(format_args!("{field} is true or false, not {value:?}")),
        };
        let condition = match name {
            "status" if value.eq_ignore_ascii_case("all") => Condition::All(Vec::new()),
            "status" => Condition::Is(field::STATUS, vocabulary::status(value)),
            "type" => Condition::Is(field::ISSUE_TYPE, vocabulary::issue_type_or_alias(value)),
            "assignee" => is(field::ASSIGNEE),
            "owner" => is(field::OWNER),
            "role" => Condition::Role(if nothing { String::new() } else { value.into() }),
            "ready" => switch(Condition::Ready)?,
            "blocked" => switch(Condition::Blocked)?,
            "mol_type" => is(field::MOL_TYPE),
            "label" | "labels" if nothing => Condition::Unlabelled,
            "label" | "labels" => Condition::Label(value.trim().into()),
            "parent" if nothing => Condition::Parent(None).negated(),
            "parent" => Condition::Parent(Some(value.into())),
            "has_metadata_key" => Condition::Metadata(value.into(), None),
            "title" => contains(field::TITLE),
            "description" | "desc" => contains(field::DESCRIPTION),
            "notes" => contains(field::NOTES),
            "id" => begins(field::ID),
            "spec" | "spec_id" => begins(field::SPEC_ID),
            "pinned" => switch(Condition::pinned())?,
            "ephemeral" => switch(Condition::Flag(field::EPHEMERAL))?,
            "template" => switch(Condition::Flag(field::IS_TEMPLATE))?,
            _ => match field.split_once('.') {
                Some((head, key)) if head.eq_ignore_ascii_case("metadata") => {
                    Condition::Metadata(key.into(), Some(value.into()))
                }
                _ => {
                    return Code::InvalidInput.fail(
                        format!("invalid query: unknown field {:?}", excerpt(field, 40)),
                        format!("The fields are {FIELDS}."),
                    );
                }
            },
        };
        if operator != "=" {
            return invalid(format_args!("{field} takes only = and !="));
        }
        Ok(condition)
    }
}
