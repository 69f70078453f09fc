//! Adding an entry to a list in someone's JSON file, and taking it out, with every other byte left
//! as it is.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Context, Result};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::external::files::line_ending;

/// What a file that we make starts as.
const NEW_FILE: &str = "{\n}\n";

fn span(text: &str, value: &RawValue) -> Range<usize> {
    let start = value.get().as_ptr().addr() - text.as_ptr().addr();
    start..start + value.get().len()
}

/// The values along a path of keys, from the whole file to the last one that is there.
fn descend<'a>(text: &'a str, path: &[&str]) -> Result<Vec<&'a RawValue>> {
    let mut found = vec![serde_json::from_str::<&RawValue>(
        text.trim_start_matches('\u{feff}'),
    )?];
    for key in path {
        let members: HashMap<String, &RawValue> =
            serde_json::from_str(found[found.len() - 1].get()).context("an object is expected")?;
        let Some(value) = members.get(*key) else {
            break;
        };
        found.push(value);
    }
    Ok(found)
}

fn line_break(text: &str, depth: usize) -> String {
    format!("{}{}", line_ending(text), "  ".repeat(depth))
}

fn inside(container: &RawValue) -> &str {
    &container.get()[1..container.get().len() - 1]
}

/// Whether a list or object, `depth` keys down, is what one that we added would be once emptied.
fn looks_ours(text: &str, container: &RawValue, depth: usize) -> bool {
    inside(container) == line_break(text, depth)
        && (depth > 0 || is_new_file(text) || text.ends_with('}'))
}

fn is_new_file(text: &str) -> bool {
    text.replace('\r', "") == NEW_FILE
}

/// Where the entry is in the list at `path`.
fn locate(
    text: &str,
    path: &[&str],
    is_entry: impl Fn(&Value) -> bool,
) -> Result<Option<Range<usize>>> {
    let Some(list) = descend(text, path)?.get(path.len()).copied() else {
        return Ok(None);
    };
    let items: Vec<&RawValue> = serde_json::from_str(list.get()).context("a list is expected")?;
    Ok(items
        .into_iter()
        .find(|item| serde_json::from_str(item.get()).is_ok_and(|item| is_entry(&item)))
        .map(|item| span(text, item)))
}

/// The items of the list at `path`, if there is one.
pub fn entries(text: &str, path: &[&str]) -> Result<Vec<Value>> {
    let list = descend(text, path)?.get(path.len()).copied();
    list.map_or(Ok(Vec::new()), |list| {
        serde_json::from_str(list.get()).context("a list is expected")
    })
}

pub fn add(
    old: Option<&str>,
    path: &[&str],
    entry: &Value,
    is_entry: impl Fn(&Value) -> bool,
) -> Result<String> {
    // A blank file gets an object with no newline after it, which is how removal knows to keep the
    // file.
    let blank = old.filter(|old| old.trim_start_matches('\u{feff}').trim_ascii().is_empty());
    let filled = blank.map(|blank| format!("{blank}{{{}}}", line_ending(blank)));
    let text = filled.as_deref().or(old).unwrap_or(NEW_FILE);
    if locate(text, path, is_entry)?.is_some() {
        return Ok(text.to_owned());
    }
    let found = descend(text, path)?;
    let (depth, container) = (found.len(), found[found.len() - 1]);
    let missing = &path[depth - 1..];
    let nested = missing.iter().skip(1).rev().fold(
        serde_json::json!([entry]),
        |inner, key| serde_json::json!({*key: inner}),
    );
    let added = missing
        .first()
        .map_or(format!("{entry:#}"), |key| format!("{key:?}: {nested:#}"));
    let comma = if inside(container).trim().is_empty() {
        ""
    } else {
        ","
    };
    // Right against the bracket, it tells removal that the container is the user's.
    let gap = if old != blank && looks_ours(text, container, depth - 1) {
        ""
    } else {
        "\n"
    };
    let (before, after) = text.split_at(span(text, container).start + 1);
    Ok(format!(
        "{before}{}{comma}{after}",
        format!("{gap}{added}").replace('\n', &line_break(text, depth))
    ))
}

/// Takes out the entry, and what was added to hold it. None if that is the whole file.
pub fn remove(
    text: &str,
    path: &[&str],
    is_entry: impl Fn(&Value) -> bool,
) -> Result<Option<String>> {
    let Some(mut item) = locate(text, path, is_entry)? else {
        return Ok(Some(text.to_owned()));
    };
    let mut text = text.to_owned();
    for depth in (0..=path.len()).rev() {
        let spaced = text[..item.start].ends_with(char::is_whitespace);
        text = cut(&text, item);
        let Some(&container) = descend(&text, &path[..depth])?.get(depth) else {
            break;
        };
        if !spaced || !looks_ours(&text, container, depth) {
            break;
        }
        let container = span(&text, container);
        let Some(key) = path[..depth].last() else {
            return Ok((!is_new_file(&text)).then(|| text[..container.start].to_owned()));
        };
        let Some(start) = text[..container.start].rfind(&format!("{key:?}")) else {
            break;
        };
        item = start..container.end;
    }
    Ok(Some(text))
}

/// The text without an item, the space before it, and one of the commas beside it.
fn cut(text: &str, item: Range<usize>) -> String {
    let (before, after) = (text[..item.start].trim_end(), &text[item.end..]);
    match after.trim_start().strip_prefix(',') {
        Some(after) => [before, after].concat(),
        None => [before.strip_suffix(',').unwrap_or(before), after].concat(),
    }
}

/// The text without the hooks that `is_doomed` picks, for any event. An entry that groups several
/// goes with the last of them. A text that is not JSON stays as it is.
pub fn without_hooks(text: &str, is_doomed: fn(&Value) -> bool) -> String {
    let mut text = text.to_owned();
    while let Some(item) = first_hook(&text, is_doomed) {
        text = cut(&text, item);
    }
    text
}

fn first_hook(text: &str, is_doomed: fn(&Value) -> bool) -> Option<Range<usize>> {
    #[derive(serde::Deserialize)]
    struct Group<'a> {
        #[serde(borrow)]
        hooks: Vec<&'a RawValue>,
    }
    let events = *descend(text, &["hooks"]).ok()?.get(1)?;
    let events: HashMap<String, &RawValue> = serde_json::from_str(events.get()).ok()?;
    let lists = events
        .into_values()
        .filter_map(|list| serde_json::from_str::<Vec<&RawValue>>(list.get()).ok());
    let is_picked =
        |hook: &RawValue| serde_json::from_str(hook.get()).is_ok_and(|hook| is_doomed(&hook));
    let picked = lists.flatten().filter_map(|entry| {
        let hooks =
            serde_json::from_str(entry.get()).map_or(vec![entry], |group: Group<'_>| group.hooks);
        let hook = hooks.iter().find(|hook| is_picked(hook))?;
        Some(span(text, if hooks.len() == 1 { entry } else { hook }))
    });
    picked.min_by_key(|item| item.start)
}
