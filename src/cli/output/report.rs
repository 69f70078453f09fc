//! A command's result, ready to be rendered either way.

use std::process::ExitCode;

use serde_json::Value;

use super::json::json_text;
use super::page::Page;
use super::projection::plain;
use crate::model::Bead;
use crate::tracker::edit::each_bead::Edited;

trait Render {
    fn json(&self) -> Value;
    fn text(&self, page: &mut Page);
}

impl<T, J: Fn(&T) -> Value, P: Fn(&T, &mut Page)> Render for (T, J, P) {
    fn json(&self) -> Value {
        self.1(&self.0)
    }

    fn text(&self, page: &mut Page) {
        self.2(&self.0, page);
    }
}

#[must_use]
pub struct Report {
    render: Box<dyn Render>,
    /// The JSON is an object whose keys are the user's, so nothing may be added to it.
    pub user_keys: bool,
    /// The command changed nothing, so its confirmations are left out.
    pub unchanged: bool,
    /// The result is printed, and the command fails all the same.
    pub failure: Option<anyhow::Error>,
    /// The exit code, unless it fails.
    pub code: ExitCode,
}

impl Report {
    /// Only the rendering that is asked for runs.
    pub fn new<T: 'static>(
        data: T,
        json: impl Fn(&T) -> Value + 'static,
        text: impl Fn(&T, &mut Page) + 'static,
    ) -> Report {
        Report {
            render: Box::new((data, json, text)),
            user_keys: false,
            unchanged: false,
            failure: None,
            code: ExitCode::SUCCESS,
        }
    }

    /// A result whose text is a confirmation a line.
    pub fn done(json: Value, lines: impl IntoIterator<Item = String>) -> Report {
        let lines: Vec<String> = lines.into_iter().collect();
        Report::new(json, Value::clone, move |_, page| {
            for line in &lines {
                page.done(line);
            }
        })
    }

    /// A result whose text is ready.
    pub fn said(json: Value, text: impl Into<String>) -> Report {
        let text = text.into();
        Report::new(json, Value::clone, move |_, page| {
            for line in text.lines() {
                page.line(line);
            }
        })
    }

    /// Beads that were changed: an array, or `VERB ID: TITLE` for each.
    pub fn changed(verb: &str, beads: &[Bead]) -> Report {
        Report::done(
            serde_json::json!(beads),
            beads.iter().map(|bead| confirmation(verb, bead)),
        )
    }

    /// Beads that a command was asked to change: an array of all, or `line` for each that did
    /// change.
    pub fn edited(beads: &[Edited], line: impl Fn(&Bead) -> String) -> Report {
        Report::done(
            serde_json::json!(beads),
            beads
                .iter()
                .filter(|one| one.changed)
                .map(|one| line(&one.bead)),
        )
    }

    /// An object whose text is a line for each field that has a value.
    pub fn fields(json: Value) -> Report {
        Report::new(json, Value::clone, |json, page| {
            let fields = json
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(_, value)| !value.is_null());
            for (name, value) in fields {
                page.field(&name.replace('_', " "), &plain(value));
            }
        })
    }

    /// Keys and values that are the user's own. `empty` is what to say if there are none.
    pub fn map(entries: Vec<(String, String)>, empty: &'static str) -> Report {
        let json = |entries: &Vec<(String, String)>| entries.iter().cloned().collect();
        let text = move |entries: &Vec<(String, String)>, page: &mut Page| match entries.is_empty()
        {
            true => page.line(empty),
            false => {
                for (key, value) in entries {
                    page.field(key, value);
                }
            }
        };
        Report::new(entries, json, text).with_user_keys()
    }

    /// The same result, with more fields in its JSON object.
    pub fn with_fields(self, more: Value) -> Report {
        let json = move |report: &Report| {
            let mut json = report.json();
            for (name, value) in more.as_object().into_iter().flatten() {
                json[name] = value.clone();
            }
            json
        };
        Report::new(self, json, Report::text)
    }

    /// What an agent's hook prints: this JSON and nothing else, with --json or without.
    pub fn for_hook(json: Value) -> Report {
        Report::new(json, Value::clone, |json, page| {
            page.text = json_text(json, false)
        })
        .with_user_keys()
    }

    /// How a provider tells Gas City that it has no such operation.
    pub fn declined() -> Report {
        Report {
            code: ExitCode::from(2),
            ..Report::said(Value::Null, "")
        }
    }

    pub fn failing(self, error: anyhow::Error) -> Report {
        Report {
            failure: Some(error),
            ..self
        }
    }

    pub fn with_user_keys(self) -> Report {
        Report {
            user_keys: true,
            ..self
        }
    }

    pub fn json(&self) -> Value {
        self.render.json()
    }

    pub fn text(&self, page: &mut Page) {
        let quiet = page.quiet;
        page.quiet |= self.unchanged;
        self.render.text(page);
        page.quiet = quiet;
        if self.unchanged && !quiet && page.text.is_empty() {
            page.line("Nothing changed.");
        }
    }
}

pub fn confirmation(verb: &str, bead: &Bead) -> String {
    format!("{verb} {}: {}", bead.id(), bead.title())
}
