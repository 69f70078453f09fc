//! The rules that give a signal its triage. They count words, so one text always gets one answer.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::signal::Signal;
use super::workflows;
use crate::jsonl::text;
use crate::model::words::is_unspaced;
use crate::model::{Code, Route, Triage, vocabulary};
use crate::tracker::engine::{Tracker, View, watchers};
use crate::tracker::query::known;

pub const FILE: &str = "intake.toml";
pub const DEFAULTS: &str = include_str!("intake.toml");
/// How many characters of a text are looked at. Further on, a log has every word.
const READ: usize = 4000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    #[serde(default = "usual_certainty")]
    sure: f64,
    #[serde(default, rename = "rule")]
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    kind: String,
    #[serde(rename = "type")]
    issue_type: Option<String>,
    priority: Option<toml::Value>,
    #[serde(default)]
    role: String,
    risk: Option<String>,
    #[serde(default)]
    formula: String,
    weight: Option<u8>,
    /// A rule with none takes what no other does.
    #[serde(default)]
    words: Vec<String>,
}

fn usual_certainty() -> f64 {
    0.6
}

/// A text's words in lower case, each between spaces.
fn spaced(text: &str) -> String {
    let mut spaced = String::from(" ");
    for letter in text
        .to_lowercase()
        .chars()
        .filter(|letter| !['\'', '’'].contains(letter))
    {
        // C++ and C# are not C.
        let is_kept = letter.is_alphanumeric()
            || ['+', '#'].contains(&letter)
                && [" c", " c+", " f"]
                    .iter()
                    .any(|start| spaced.ends_with(start));
        if (is_unspaced(letter) || !is_kept) && !spaced.ends_with(' ') {
            spaced.push(' ');
        }
        spaced.extend(is_kept.then_some(letter));
        spaced.extend(is_unspaced(letter).then_some(' '));
    }
    spaced.trim_end().to_owned() + " "
}

impl Rule {
    fn route(&self) -> Result<Route> {
        let priority = self.priority.as_ref().map(|value| {
            vocabulary::priority(&value.as_str().map_or(value.to_string(), str::to_owned))
        });
        Ok(Route {
            kind: self.kind.clone(),
            issue_type: vocabulary::issue_type_or_alias(
                self.issue_type.as_deref().unwrap_or("task"),
            ),
            priority: priority.transpose()?.unwrap_or(2),
            role: self.role.clone(),
            risk: self.risk.clone().unwrap_or("low".into()),
            formula: self.formula.clone(),
        })
    }

    fn check(&self, view: &View<'_>) -> Result<()> {
        known::issue_type(view, &self.route()?.issue_type)?;
        if !self.formula.is_empty() {
            workflows::require(view.tracker, &self.formula)?;
        }
        Ok(())
    }

    /// Each of its words counts once: 2 in the title, or else 1 in the text.
    fn points(&self, title: &str, text: &str) -> (u32, Vec<String>) {
        let (mut points, mut found) = (0, Vec::new());
        for word in &self.words {
            let whole = spaced(word);
            let sought = if word.ends_with('*') {
                whole.trim_end()
            } else {
                &whole
            };
            if let Some((worth, _)) = [(2, title), (1, text)]
                .iter()
                .find(|(_, place)| place.contains(sought))
            {
                points += worth;
                found.push(word.clone());
            }
        }
        (points * u32::from(self.weight.unwrap_or(1)), found)
    }
}

impl Rules {
    /// The project's rules, or else the defaults.
    pub fn of(tracker: &Tracker) -> Result<Rules> {
        let path = watchers::beads_folder(tracker).join(FILE);
        if !path.exists() {
            return Rules::parse(DEFAULTS);
        }
        let text = std::fs::read(&path)
            .map_err(Into::into)
            .and_then(text::decode_lines);
        let checked = |text: String| {
            let rules = Rules::parse(&text)?;
            tracker.read(|view| {
                rules.rules.iter().try_for_each(|rule| {
                    rule.check(view)
                        .with_context(|| format!("the rule {:?}", rule.kind))
                })
            })?;
            Ok(rules)
        };
        text.and_then(checked)
            .with_context(|| path.display().to_string())
    }

    fn parse(text: &str) -> Result<Rules> {
        let invalid = |problem: String| {
            Code::InvalidInput.error(
                problem,
                "`git bd intake rules` prints the default rules, to start from.",
            )
        };
        let rules: Rules =
            toml::from_str(text).map_err(|error| invalid(error.to_string().trim_end().into()))?;
        if rules.rules.is_empty() {
            return Err(invalid("it has no [[rule]]".into()));
        }
        if !(0.0..=1.0).contains(&rules.sure) {
            return Err(invalid(format!(
                "sure is {}, and must be from 0 to 1",
                rules.sure
            )));
        }
        for (at, rule) in rules.rules.iter().enumerate() {
            if rules.rules[..at]
                .iter()
                .any(|earlier| earlier.kind == rule.kind)
            {
                return Err(invalid(format!("two rules have the kind {:?}", rule.kind)));
            }
            if let Some(word) = rule
                .words
                .iter()
                .find(|word| !word.contains(char::is_alphanumeric))
            {
                return Err(invalid(format!(
                    "the word {word:?} of the rule {:?} has no letter",
                    rule.kind
                )));
            }
        }
        Ok(rules)
    }

    /// The route of the kind that a person names.
    pub fn route(&self, kind: &str) -> Result<Route> {
        let Some(rule) = self
            .rules
            .iter()
            .find(|rule| rule.kind.eq_ignore_ascii_case(kind))
        else {
            let kinds: Vec<&str> = self.rules.iter().map(|rule| rule.kind.as_str()).collect();
            return Code::NotFound.fail(
                format!("no rule has the kind {kind:?}"),
                format!("The kinds are {}.", kinds.join(", ")),
            );
        };
        rule.route()
    }

    /// The rule with most points wins, and of equals the first. Its confidence is its points over
    /// its own, the runner-up's and one more.
    pub fn triage(&self, signal: &Signal) -> Result<Triage> {
        let (title, text) = (
            spaced(&signal.title),
            spaced(&signal.text.chars().take(READ).collect::<String>()),
        );
        let mut scored: Vec<_> = self
            .rules
            .iter()
            .map(|rule| (rule.points(&title, &text), rule))
            .collect();
        scored.retain(|((points, _), rule)| *points > 0 || rule.words.is_empty());
        scored.sort_by_key(|((points, _), _)| std::cmp::Reverse(*points));
        let [best, second] = [0, 1].map(|at| scored.get(at).map_or(0, |((points, _), _)| *points));
        let confidence = (100.0 * f64::from(best) / f64::from(best + second + 1)).round() / 100.0;
        let (route, words) = match scored.into_iter().next() {
            Some(((_, words), rule)) => (rule.route()?, words),
            None => (
                Route {
                    kind: "other".into(),
                    issue_type: "task".into(),
                    priority: 2,
                    risk: "low".into(),
                    ..Route::default()
                },
                Vec::new(),
            ),
        };
        Ok(Triage {
            source: signal.source.clone(),
            route,
            confidence,
            words,
            unsure: best == 0 || confidence < self.sure,
            similar: Vec::new(),
        })
    }
}
