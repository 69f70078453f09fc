//! Filling in `{{name}}` and `{name}`, within a budget.

use anyhow::Result;

use super::schema::{Step, visit};
use crate::model::{Code, limits};

/// Replaces each placeholder that `value` knows, in one pass. It is told the name and whether the
/// braces are double.
pub fn fill<'a>(
    text: &str,
    value: &mut dyn FnMut(&str, bool) -> Option<&'a str>,
) -> Result<String> {
    let (mut filled, mut rest) = (String::new(), text);
    while let Some(open) = rest.find('{') {
        filled += &rest[..open];
        rest = &rest[open..];
        let double = rest.starts_with("{{");
        let (inside, close) = if double {
            (&rest[2..], "}}")
        } else {
            (&rest[1..], "}")
        };
        let length =
            inside.find(|letter: char| !letter.is_alphanumeric() && !"_-.".contains(letter));
        let (name, after) = inside.split_at(length.unwrap_or(inside.len()));
        match after
            .strip_prefix(close)
            .and_then(|after| Some((value(name, double)?, after)))
        {
            Some((value, after)) => (filled, rest) = (filled + value, after),
            None => (filled, rest) = (filled + "{", &rest[1..]),
        }
        if filled.len() > limits::FIELD_BYTES {
            return Code::LimitExceeded.fail(
                "a text of the formula grows past the limit of 4 MiB a field",
                "Shorten it.",
            );
        }
    }
    Ok(filled + rest)
}

/// What cooking may still produce. A few lines of formula can ask for any amount.
pub(super) struct Budget {
    bytes: usize,
    edges: usize,
}

impl Default for Budget {
    fn default() -> Budget {
        Budget {
            bytes: 64 << 20,
            edges: 20 * limits::STEPS,
        }
    }
}

fn too_much(limit: String) -> anyhow::Error {
    Code::LimitExceeded.error(
        format!("the formula expands past the limit of {limit}"),
        "Split it, or make its loops shorter.",
    )
}

pub(super) fn check_steps(count: usize) -> Result<()> {
    if count > limits::STEPS {
        Err(too_much("10,000 steps in a cooked formula".into()))
    } else {
        Ok(())
    }
}

impl Budget {
    pub fn spend_bytes(&mut self, bytes: usize) -> Result<()> {
        self.bytes = self
            .bytes
            .checked_sub(bytes)
            .ok_or_else(|| too_much("64 MiB".into()))?;
        Ok(())
    }

    pub fn spend_edges(&mut self, edges: usize) -> Result<()> {
        self.edges = self
            .edges
            .checked_sub(edges)
            .ok_or_else(|| too_much(format!("{} edges", 20 * limits::STEPS)))?;
        Ok(())
    }

    /// A copy of some steps with these names filled in everywhere, their ids included.
    pub fn instantiate(&mut self, steps: &[Step], names: &[(&str, &str)]) -> Result<Vec<Step>> {
        self.spend_bytes(serde_json::to_string(steps)?.len())?;
        let mut copy = steps.to_vec();
        visit(&mut copy, &mut |step| {
            let mut apply = |text: &mut String| {
                let filled = fill(text, &mut |name, _| {
                    names
                        .iter()
                        .find(|(known, _)| *known == name)
                        .map(|(_, value)| *value)
                })?;
                self.spend_bytes(filled.len().saturating_sub(text.len()))?;
                *text = filled;
                anyhow::Ok(())
            };
            step.texts().into_iter().try_for_each(&mut apply)?;
            step.references().try_for_each(&mut apply)?;
            for text in step.expand_vars.values_mut() {
                apply(&mut text.0)?;
            }
            if let Some(repeat) = &mut step.repeat {
                apply(&mut repeat.range)?;
                if let Some(serde_json::Value::String(count)) = &mut repeat.count {
                    apply(count)?;
                }
            }
            let written = step.condition.clone();
            [&mut step.id, &mut step.waits_for, &mut step.condition]
                .into_iter()
                .try_for_each(apply)?;
            // Quotes mark what is now a constant, so that an empty one is not taken for no
            // condition.
            if step.condition != written && !written.contains('=') {
                let not = if written.trim().starts_with('!') {
                    "!"
                } else {
                    ""
                };
                step.condition = format!(
                    "{not}\"{}\"",
                    step.condition.trim().strip_prefix(not).unwrap_or_default()
                );
            }
            Ok(())
        })?;
        Ok(copy)
    }
}
