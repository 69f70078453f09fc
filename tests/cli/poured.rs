//! Writing formulas, and following a molecule by the names of its steps.

use serde_json::Value;

use crate::support::{Dir, sorted, words};

pub struct Poured {
    pub root: String,
    /// Each step's name in the formula, and its id.
    steps: Vec<(String, String)>,
}

/// Gives each step that has no title its id as one.
fn add_titles(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(add_titles),
        Value::Object(table) => {
            table
                .iter_mut()
                .filter(|(key, _)| *key != "gate")
                .for_each(|(_, inner)| add_titles(inner));
            if let Some(id) = table.get("id").cloned() {
                table.entry("title").or_insert(id);
            }
        }
        _ => {}
    }
}

impl Dir {
    pub fn formula(&self, name: &str, mut formula: Value) {
        add_titles(&mut formula);
        formula["formula"] = name.into();
        self.write(
            &format!(".beads/formulas/{name}.formula.json"),
            format!("{formula:#}"),
        );
    }

    /// Copies in the formulas of `docs/formulas`.
    pub fn add_examples(&self) {
        for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/formulas"))
            .unwrap()
            .flatten()
        {
            let name = format!(".beads/formulas/{}", file.file_name().display());
            self.write(&name, std::fs::read(file.path()).unwrap());
        }
    }

    /// Runs `mol` with these arguments, such as `pour release`.
    #[track_caller]
    pub fn mol(&self, line: &str) -> Poured {
        let result = self.json(&[&["mol"], &words(line)[..]].concat());
        let step = |(name, id): (&String, &Value)| {
            Some((name.split_once('.')?.1.into(), id.as_str()?.into()))
        };
        let steps = result["id_mapping"]
            .as_object()
            .unwrap()
            .iter()
            .filter_map(step)
            .collect();
        Poured {
            root: result["new_epic_id"].as_str().unwrap().into(),
            steps,
        }
    }
}

impl Poured {
    #[track_caller]
    pub fn id(&self, name: &str) -> &str {
        &self
            .steps
            .iter()
            .find(|(known, _)| known == name)
            .unwrap()
            .1
    }

    /// The sorted names of the ready steps, with spaces between.
    #[track_caller]
    pub fn ready(&self, dir: &Dir) -> String {
        let ready = dir.json(&["ready", "--mol", &self.root, "-n", "0"]);
        let name = |step: &Value| {
            &self
                .steps
                .iter()
                .find(|(_, id)| step["issue"]["id"] == **id)
                .unwrap()
                .0
        };
        sorted(ready["steps"].as_array().unwrap().iter().map(name)).join(" ")
    }

    /// Closes all that is ready until nothing is. Returns each round's steps, as in `a | b c`.
    #[track_caller]
    pub fn play(&self, dir: &Dir) -> String {
        let mut rounds = Vec::new();
        loop {
            let ready = self.ready(dir);
            if ready.is_empty() {
                return rounds.join(" | ");
            }
            dir.bd(&["close"]
                .into_iter()
                .chain(words(&ready).iter().map(|name| self.id(name)))
                .collect::<Vec<_>>());
            rounds.push(ready);
        }
    }
}
