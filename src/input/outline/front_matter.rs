//! Cursor's plans, whose tasks are the `todos` of their front matter.

use anyhow::Result;
use yaml_rust2::{Yaml, YamlLoader};

use super::lines;
use super::tree::{Entry, Field};
use super::words::Key;
use crate::model::Code;

fn text_of(value: &Yaml) -> String {
    let number = value.as_i64().map(|number| number.to_string());
    number.unwrap_or_else(|| value.as_str().unwrap_or_default().to_owned())
}

/// A bead for the plan, with its whole text, and one below it for each task. None if there are none.
pub fn entries(text: &str) -> Result<Option<Vec<Entry>>> {
    let (matter, body) = text.split_at(lines::front_matter_end(text));
    if !matter.lines().any(|line| line.starts_with("todos:")) {
        return Ok(None);
    }
    let documents = YamlLoader::load_from_str(matter).map_err(|error| {
        Code::InvalidInput.error(
            format!("its front matter is not YAML: {error}"),
            "Correct it.",
        )
    })?;
    let plan = documents.first().unwrap_or(&Yaml::Null);
    let Some(todos) = plan["todos"].as_vec().filter(|todos| !todos.is_empty()) else {
        return Ok(None);
    };
    let field = |key, text| Field { key, line: 1, text };
    let mut entries = vec![Entry {
        line: 1,
        title: Some(text_of(&plan["name"]))
            .filter(|name| !name.is_empty())
            .unwrap_or("Plan".into()),
        fields: vec![
            field(Key::Description, text_of(&plan["overview"])),
            field(Key::Design, body.to_owned()),
        ],
        ..Entry::default()
    }];
    let title_of = |id: &Yaml| {
        let todo = todos.iter().find(|todo| todo["id"] == *id);
        text_of(todo.map_or(id, |todo| &todo["content"]))
    };
    for todo in todos {
        let needs = todo["dependencies"].as_vec().into_iter().flatten();
        entries.push(Entry {
            line: 1,
            title: text_of(&todo["content"]),
            is_ticked: Some(matches!(
                todo["status"].as_str(),
                Some("completed" | "cancelled")
            )),
            parent: Some(0),
            fields: needs
                .map(|id| field(Key::DependsOn, title_of(id)))
                .collect(),
            hints: Vec::new(),
        });
    }
    Ok(Some(entries))
}
