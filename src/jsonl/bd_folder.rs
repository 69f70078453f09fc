//! A project's `.beads` folder as bd left it: its export, its settings and its database.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

use super::input::Input;
use super::text;
use crate::model::{Code, Time, counted, dates, ids};
use crate::tracker::engine::watchers::FOLDER;

const USUAL_EXPORT: &str = "issues.jsonl";
/// bd's log of changes, which it goes on writing when it no longer exports.
const INTERACTIONS: &str = "interactions.jsonl";
const CONFIG: &str = "config.yaml";
const DATABASES: [&str; 3] = ["embeddeddolt", "dolt", "beads.db"];

pub struct BdFolder {
    path: PathBuf,
}

/// What is read of a line, of an export or of the log.
#[derive(serde::Deserialize)]
struct Stamp {
    id: Option<Value>,
    issue_id: Option<String>,
    created_at: Option<String>,
    updated_at: Option<String>,
}

impl Stamp {
    fn time(&self) -> Option<Time> {
        Time::parse(self.updated_at.as_ref().or(self.created_at.as_ref())?)
    }
}

fn stamps(input: Input<'_>) -> Vec<Stamp> {
    let mut stamps = Vec::new();
    input.skim(|item| stamps.extend(item.parse().ok()));
    stamps
}

fn latest(stamps: &[Stamp]) -> Option<Time> {
    stamps.iter().filter_map(Stamp::time).max()
}

/// Adds each value below `yaml` under its dotted key. A list becomes a comma list.
fn flatten(key: &str, yaml: &Yaml, settings: &mut BTreeMap<String, String>) {
    let scalar = |yaml: &Yaml| match yaml {
        Yaml::String(text) | Yaml::Real(text) => Some(text.clone()),
        Yaml::Integer(number) => Some(number.to_string()),
        Yaml::Boolean(on) => Some(on.to_string()),
        _ => None,
    };
    let value = match yaml {
        Yaml::Hash(entries) => {
            for (name, value) in entries {
                let name = format!("{key}.{}", scalar(name).unwrap_or_default());
                flatten(name.trim_start_matches('.'), value, settings);
            }
            return;
        }
        Yaml::Array(items) => items
            .iter()
            .filter_map(scalar)
            .collect::<Vec<_>>()
            .join(","),
        other => scalar(other).unwrap_or_default(),
    };
    if !key.is_empty() && !value.is_empty() {
        settings.insert(key.to_owned(), value);
    }
}

impl BdFolder {
    pub fn at(top: &Path) -> BdFolder {
        BdFolder {
            path: top.join(FOLDER),
        }
    }

    fn read(&self, name: &str) -> Result<String> {
        text::decode_lines(fs::read(self.path.join(name))?)
    }

    /// The settings of `config.yaml`, by their dotted keys.
    pub fn settings(&self) -> Result<BTreeMap<String, String>> {
        let mut settings = BTreeMap::new();
        if !self.path.join(CONFIG).exists() {
            return Ok(settings);
        }
        let name = || format!("{FOLDER}/{CONFIG}");
        let documents =
            YamlLoader::load_from_str(&self.read(CONFIG).with_context(name)?).map_err(|error| {
                Code::InvalidInput.error(format!("{} is not YAML: {error}", name()), "Correct it.")
            })?;
        for document in &documents {
            flatten("", document, &mut settings);
        }
        Ok(settings)
    }

    pub fn prefix(&self) -> Option<String> {
        let settings = self.settings().ok()?;
        let prefix = settings
            .get("issue-prefix")
            .or(settings.get("issue_prefix"))?;
        ids::check_prefix(prefix).ok().map(str::to_owned)
    }

    /// The exports that are there, under the names that bd's settings give and its usual ones.
    fn exports(&self) -> Vec<String> {
        let in_metadata = self.read("metadata.json").ok().and_then(|text| {
            Some(
                serde_json::from_str::<Value>(&text).ok()?["jsonl_export"]
                    .as_str()?
                    .to_owned(),
            )
        });
        let in_config = self
            .settings()
            .ok()
            .and_then(|mut settings| settings.remove("export.path"));
        let usual = [USUAL_EXPORT, "beads.jsonl"].map(str::to_owned);
        let mut names: Vec<String> = in_config
            .into_iter()
            .chain(in_metadata)
            .chain(usual)
            .collect();
        let mut seen = HashSet::new();
        // A checkout can hold anyone's settings, so they name nothing outside the folder.
        names.retain(|name| {
            name != INTERACTIONS
                && !name.contains(['/', '\\'])
                && self.path.join(name).is_file()
                && seen.insert(name.clone())
        });
        names
    }

    pub fn has_export(&self) -> bool {
        !self.exports().is_empty()
    }

    /// The path of the export from the top of the project, whether or not there is one. Of several,
    /// it is the one with the latest change.
    pub fn export(&self) -> String {
        let mut names = self.exports();
        if names.len() > 1 {
            let latest_in = |name: &String| latest(&stamps(Input::Text(&self.read(name).ok()?)));
            names.sort_by_cached_key(|name| std::cmp::Reverse(latest_in(name)));
        }
        format!(
            "{FOLDER}/{}",
            names.first().map_or(USUAL_EXPORT, String::as_str)
        )
    }

    /// A warning if bd has logged changes that the export, with this name and text, lacks.
    pub fn staleness(&self, name: &str, export: Input<'_>) -> Option<String> {
        let mut logged = stamps(Input::Text(&self.read(INTERACTIONS).ok()?));
        let exported = stamps(export);
        let cutoff = latest(&exported).unwrap_or(Time::ZERO);
        // A change is logged a moment after it is made, and wisps are never exported.
        logged.retain(|entry| {
            entry.time() > Some(cutoff.plus(Time::MINUTE))
                && entry
                    .issue_id
                    .as_ref()
                    .is_some_and(|id| !id.contains("-wisp-"))
        });
        let behind = dates::roughly(latest(&logged)?.since(cutoff));
        let known: HashSet<&str> = exported
            .iter()
            .filter_map(|line| line.id.as_ref()?.as_str())
            .collect();
        let changed: HashSet<&str> = logged
            .iter()
            .filter_map(|entry| entry.issue_id.as_deref())
            .collect();
        let missing = changed.difference(&known).count();
        Some(format!(
            "{name} is {behind} older than {FOLDER}/{INTERACTIONS}: it lacks at least {}, and later changes to {} more; \
             with bd itself run `bd export --all -o {name}`, then `git bd import`",
            counted(missing, "bead"),
            changed.len() - missing,
        ))
    }

    pub fn databases(&self) -> Vec<PathBuf> {
        let paths = DATABASES.iter().map(|name| self.path.join(name));
        paths.filter(|path| path.exists()).collect()
    }

    /// Whether bd has been used here.
    pub fn is_in_use(&self) -> bool {
        self.has_export() || self.path.join(CONFIG).exists() || !self.databases().is_empty()
    }
}
