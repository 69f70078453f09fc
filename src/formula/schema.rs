//! A formula, with the keys that its file has.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::model::{Code, Hint, Object};

fn is_unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares a table whose keys are all optional, are left out when empty, and may have unknown ones
/// among them.
macro_rules! table {
    ($(#[$about:meta])* $name:ident { $($(#[$note:meta])* $field:ident: $kind:ty),* $(,)? }) => {
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct $name {
            $($(#[$note])* #[serde(skip_serializing_if = "is_unset")] pub $field: $kind,)*
            #[serde(flatten)]
            pub unknown: Object,
        }
    };
}

/// Text, which a file may also write as a number or a boolean.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Text, D::Error> {
        match Value::deserialize(source)? {
            Value::String(text) => Ok(Text(text)),
            plain @ (Value::Number(_) | Value::Bool(_)) => Ok(Text(plain.to_string())),
            _ => Err(serde::de::Error::custom("expected text")),
        }
    }
}

table!(Formula {
    formula: String,
    description: String,
    version: Option<Value>,
    #[serde(rename = "type")]
    kind: String,
    phase: String,
    extends: Vec<String>,
    #[serde(deserialize_with = "variables")]
    vars: BTreeMap<String, Variable>,
    steps: Vec<Step>,
    template: Vec<Step>,
    compose: Compose,
    advice: Vec<Advice>,
    source: String,
});

table!(Variable {
    description: String,
    default: Option<Text>,
    required: bool,
    #[serde(rename = "enum")]
    choices: Vec<Text>,
    pattern: String,
    #[serde(rename = "type")]
    kind: String,
});

/// `name = "text"` is short for a variable with that default.
fn variables<'de, D: Deserializer<'de>>(source: D) -> Result<BTreeMap<String, Variable>, D::Error> {
    let read = |(name, value): (String, Value)| {
        let table = if value.is_object() {
            value
        } else {
            serde_json::json!({"default": value})
        };
        match Variable::deserialize(table) {
            Ok(variable) => Ok((name, variable)),
            Err(error) => Err(serde::de::Error::custom(format!(
                "variable {name}: {error}"
            ))),
        }
    };
    Object::deserialize(source)?.into_iter().map(read).collect()
}

table!(Step {
    id: String,
    title: String,
    description: String,
    design: String,
    #[serde(alias = "acceptance_criteria")]
    acceptance: String,
    notes: String,
    #[serde(rename = "type")]
    kind: String,
    priority: Option<Value>,
    assignee: String,
    role: String,
    labels: Vec<String>,
    metadata: Object,
    needs: Vec<String>,
    depends_on: Vec<String>,
    /// It runs only if each of these fails.
    if_failed: Vec<String>,
    waits_for: String,
    /// What `waits_for` comes to, and what the step took over from one that it replaced.
    waits: Vec<Wait>,
    gate: Option<Gate>,
    /// The gates that it took over from a step that it replaced.
    gates: Vec<Gate>,
    condition: String,
    /// The conditions that it took over likewise.
    conditions: Vec<String>,
    #[serde(rename = "loop")]
    repeat: Option<Loop>,
    expand: String,
    expand_vars: BTreeMap<String, Text>,
    children: Vec<Step>,
    /// The file and line, for errors.
    #[serde(skip)]
    origin: String,
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    pub children_of: String,
    #[serde(default)]
    pub any: bool,
}

table!(Gate {
    #[serde(rename = "type")]
    kind: String,
    #[serde(alias = "await_id")]
    id: Text,
    timeout: Text,
    branch: String,
    /// The step that declared it. Steps whose gates name the same one share a gate.
    of: String,
});

table!(Loop {
    count: Option<Value>,
    range: String,
    var: String,
    until: String,
    max: Option<u64>,
    body: Vec<Step>,
});

table!(Compose {
    branch: Vec<Branch>,
    gate: Vec<Guard>,
    expand: Vec<Expansion>,
    map: Vec<Expansion>,
    aspects: Vec<String>,
});

table!(Branch { from: String, steps: Vec<String>, join: String, });
table!(Guard {
    before: String,
    condition: String
});
table!(Expansion { target: String, select: String, with: String, vars: BTreeMap<String, Text>, });
table!(Advice { target: String, before: Option<Step>, after: Option<Step>, around: Around, });
table!(Around { before: Vec<Step>, after: Vec<Step>, });

/// Each step and its descendants, parents first, with each one's parent.
pub fn walk(steps: &[Step]) -> Vec<(&Step, Option<&Step>)> {
    let mut pending: Vec<_> = steps.iter().rev().map(|step| (step, None)).collect();
    let mut found = Vec::new();
    while let Some((step, parent)) = pending.pop() {
        pending.extend(step.children.iter().rev().map(|child| (child, Some(step))));
        found.push((step, parent));
    }
    found
}

/// Visits each step and its descendants, those in the bodies of loops too.
pub(super) fn visit(
    steps: &mut [Step],
    each: &mut dyn FnMut(&mut Step) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    for step in steps {
        each(step)?;
        visit(&mut step.children, each)?;
        if let Some(repeat) = &mut step.repeat {
            visit(&mut repeat.body, each)?;
        }
    }
    Ok(())
}

impl Formula {
    pub(super) fn fault(
        &self,
        problem: impl std::fmt::Display,
        hint: impl Into<Hint>,
    ) -> anyhow::Error {
        let place = if self.source.is_empty() {
            &self.formula
        } else {
            &self.source
        };
        Code::InvalidInput.error(format!("{place}: {problem}"), hint)
    }
}

impl Advice {
    /// The steps that go before the target, and those that go after it.
    pub(super) fn sides(&mut self) -> [&mut Vec<Step>; 2] {
        self.around.before.extend(self.before.take());
        self.around.after.extend(self.after.take());
        [&mut self.around.before, &mut self.around.after]
    }
}

impl Step {
    /// Where the step was written.
    pub fn place(&self) -> String {
        format!(
            "{}{}step {:?}",
            self.origin,
            if self.origin.is_empty() { "" } else { ": " },
            self.id
        )
    }

    pub(super) fn fault(
        &self,
        problem: impl std::fmt::Display,
        hint: impl Into<Hint>,
    ) -> anyhow::Error {
        Code::InvalidInput.error(format!("{} {problem}", self.place()), hint)
    }

    /// Every gate that holds the step, each naming the step that declared it.
    pub fn all_gates(&self) -> impl Iterator<Item = Gate> {
        let named = |gate: &Gate| Gate {
            of: if gate.of.is_empty() {
                &self.id
            } else {
                &gate.of
            }
            .clone(),
            ..gate.clone()
        };
        self.gate.iter().chain(&self.gates).map(named)
    }

    pub(super) fn all_conditions(&self) -> impl Iterator<Item = &String> {
        self.conditions
            .iter()
            .chain([&self.condition])
            .filter(|condition| !condition.trim().is_empty())
    }

    /// The ids of the steps that it points at.
    pub(super) fn references(&mut self) -> impl Iterator<Item = &mut String> {
        self.needs
            .iter_mut()
            .chain(&mut self.if_failed)
            .chain(self.waits.iter_mut().map(|wait| &mut wait.children_of))
    }

    /// Every text that reaches the step's bead or its gates.
    pub fn texts(&mut self) -> Vec<&mut String> {
        let mut texts = vec![
            &mut self.title,
            &mut self.description,
            &mut self.design,
            &mut self.acceptance,
            &mut self.notes,
            &mut self.kind,
            &mut self.assignee,
            &mut self.role,
        ];
        texts.extend(&mut self.labels);
        for gate in self.gate.iter_mut().chain(&mut self.gates) {
            texts.extend([
                &mut gate.kind,
                &mut gate.id.0,
                &mut gate.timeout.0,
                &mut gate.branch,
            ]);
        }
        let mut values: Vec<&mut Value> = self
            .metadata
            .values_mut()
            .chain(&mut self.priority)
            .collect();
        while let Some(value) = values.pop() {
            match value {
                Value::String(text) => texts.push(text),
                Value::Array(items) => values.extend(items),
                Value::Object(entries) => values.extend(entries.values_mut()),
                _ => {}
            }
        }
        texts
    }
}
