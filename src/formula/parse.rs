//! Reading a formula's file.

use std::collections::HashMap;

use anyhow::{Context, Result};

use super::schema::{Formula, Step, Wait, visit};
use crate::model::{Code, Object, limits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Toml,
    Json,
}

const KINDS: &[&str] = &["workflow", "expansion", "aspect", "convoy"];
/// Keys that bd reads and does nothing with.
const INERT: &[&str] = &[
    "on_complete",
    "pointcuts",
    "pour",
    "hooks",
    "bond_points",
    "schema_version",
];

/// Returns the formula and any warnings. `source` names the file in both.
pub fn parse(text: &str, syntax: Syntax, source: &str) -> Result<(Formula, Vec<String>)> {
    let mut formula: Formula = match syntax {
        Syntax::Toml => toml::from_str(text).map_err(|error| {
            let before = error
                .span()
                .and_then(|span| text.get(..span.start))
                .unwrap_or_default();
            let message = format!(
                "{source}:{}: {}",
                1 + before.matches('\n').count(),
                error.message().trim()
            );
            Code::InvalidInput.error(message, "Correct that line of the formula.")
        })?,
        Syntax::Json => limits::parse_json(text.as_bytes(), limits::NESTING)
            .with_context(|| source.to_owned())?,
    };
    formula.source = source.to_owned();
    formula.version.get_or_insert(1.into());
    if formula.kind.is_empty() {
        formula.kind = KINDS[0].into();
    }
    let mut reader = Reader {
        source,
        lines: index_lines(text),
        warnings: Vec::new(),
    };
    reader.header(&formula)?;
    reader.steps(&mut formula.steps)?;
    reader.steps(&mut formula.template)?;
    for advice in &mut formula.advice {
        reader.unknown(&advice.unknown);
        reader.unknown(&advice.around.unknown);
        for steps in advice.sides() {
            reader.steps(steps)?;
        }
    }
    Ok((formula, reader.warnings))
}

/// The lines on which each key stands, and each `id` with its value as `id=VALUE`. Neither parser
/// keeps them.
fn index_lines(text: &str) -> HashMap<String, Vec<usize>> {
    let mut lines: HashMap<String, Vec<usize>> = HashMap::new();
    let bare = |text: &'_ str| {
        text.trim_matches(|letter: char| letter.is_whitespace() || "\"'[]{}".contains(letter))
            .to_owned()
    };
    for (line, number) in text.lines().zip(1..) {
        for entry in line.split(',') {
            let (key, value) = entry.rsplit_once(['=', ':']).unwrap_or((entry, ""));
            let key = bare(key.rsplit(['{', '.']).next().unwrap_or_default());
            let name = if key == "id" {
                format!("id={}", bare(value))
            } else {
                key
            };
            lines.entry(name).or_default().push(number);
        }
    }
    for numbers in lines.values_mut() {
        numbers.reverse();
    }
    lines
}

struct Reader<'a> {
    source: &'a str,
    lines: HashMap<String, Vec<usize>>,
    warnings: Vec<String>,
}

impl Reader<'_> {
    /// The next place where a name stands.
    fn place(&mut self, name: &str) -> String {
        let line = self.lines.get_mut(name).and_then(Vec::pop);
        line.map_or(self.source.to_owned(), |line| {
            format!("{}:{line}", self.source)
        })
    }

    fn unknown(&mut self, keys: &Object) {
        for key in keys.keys().filter(|key| !INERT.contains(&key.as_str())) {
            let place = self.place(key);
            self.warnings.push(format!(
                "{place}: the key {key:?} is unknown, and has no effect"
            ));
        }
    }

    fn header(&mut self, formula: &Formula) -> Result<()> {
        let mut refuse = |key: &str, problem: String, hint: &str| {
            Code::InvalidInput.fail(format!("{}: {problem}", self.place(key)), hint)
        };
        if formula.formula.trim().is_empty() {
            return refuse(
                "formula",
                "the formula has no name".into(),
                "Add the key `formula`.",
            );
        }
        if !KINDS.contains(&formula.kind.as_str()) {
            return refuse(
                "type",
                format!("{:?} is no type of formula", formula.kind),
                "Use workflow, expansion or aspect.",
            );
        }
        if let Some((name, _)) = formula
            .vars
            .iter()
            .find(|(_, variable)| variable.required && variable.default.is_some())
        {
            return refuse(
                name,
                format!("the variable {name} is required and has a default"),
                "Remove one of the two.",
            );
        }
        let compose = &formula.compose;
        let tables = [&formula.unknown, &compose.unknown]
            .into_iter()
            .chain(formula.vars.values().map(|variable| &variable.unknown))
            .chain(compose.branch.iter().map(|branch| &branch.unknown))
            .chain(compose.gate.iter().map(|guard| &guard.unknown))
            .chain(
                compose
                    .expand
                    .iter()
                    .chain(&compose.map)
                    .map(|expansion| &expansion.unknown),
            );
        for keys in tables {
            self.unknown(keys);
        }
        Ok(())
    }

    fn steps(&mut self, steps: &mut [Step]) -> Result<()> {
        visit(steps, &mut |step| {
            if step.id.trim().is_empty() {
                let message = format!(
                    "{}: the step titled {:?} has no id",
                    self.source, step.title
                );
                return Code::InvalidInput.fail(message, "Give each step an id.");
            }
            step.origin = self.place(&format!("id={}", step.id.trim_matches(['{', '}'])));
            self.unknown(&step.unknown);
            if let Some(gate) = &step.gate {
                self.unknown(&gate.unknown);
            }
            if let Some(repeat) = &step.repeat {
                self.unknown(&repeat.unknown);
            }
            step.needs.append(&mut step.depends_on);
            read_wait(step)
        })
    }
}

fn read_wait(step: &mut Step) -> Result<()> {
    if step.waits_for.is_empty() || !step.waits.is_empty() {
        return Ok(());
    }
    let target = match step.waits_for.as_str() {
        "all-children" | "any-children" => step.needs.first().map(String::as_str),
        other => other
            .strip_prefix("children-of(")
            .and_then(|rest| rest.strip_suffix(')')),
    };
    let Some(target) = target else {
        return Err(step.fault(
            format!("has waits_for = {:?}, which names no step", step.waits_for),
            "Use children-of(STEP), or all-children or any-children together with `needs`.",
        ));
    };
    step.waits.push(Wait {
        children_of: target.trim().to_owned(),
        any: step.waits_for == "any-children",
    });
    Ok(())
}
