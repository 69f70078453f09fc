//! Taking a leaked text out of a record.

use anyhow::Result;
use serde_json::Value;

use super::Record;

/// What stands in the text's place. It is a valid part of an id or a label.
pub const REDACTED: &str = "REDACTED";

/// A text, and the forms that it takes in the key that a memory gets from its first words, which
/// may cut it short. The longest come first.
pub fn spellings(text: &str) -> Vec<String> {
    let words = text
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty());
    let slug = words.collect::<Vec<_>>().join("-").to_lowercase();
    let ends = slug.char_indices().map(|(at, _)| at).chain([slug.len()]);
    let ends = ends.filter(|end| (slug.len().clamp(8, 16)..=100).contains(end));
    let mut spellings: Vec<String> = ends
        .map(|end| slug[..end].to_owned())
        .chain([text.to_owned()])
        .collect();
    spellings.reverse();
    spellings
}

/// The record with each occurrence of `text` replaced, if it has one. Stamps stay as they are.
pub fn redact(record: &Record, text: &str) -> Result<Option<Record>> {
    let original: Value = serde_json::from_slice(&record.to_bytes())?;
    let redacted = redact_value(&original, text, true);
    (redacted != original)
        .then(|| Record::parse(&serde_json::to_vec(&redacted)?))
        .transpose()
}

/// The names of a record's own fields hold users' text only after a colon, as in `label:NAME`.
fn redact_value(value: &Value, text: &str, has_field_names: bool) -> Value {
    match value {
        Value::String(string) => string.replace(text, REDACTED).into(),
        Value::Array(items) => items
            .iter()
            .map(|item| redact_value(item, text, false))
            .collect(),
        Value::Object(fields) => {
            let field = |(name, value): (&String, &Value)| {
                let new_name = match name.split_once(':') {
                    _ if !has_field_names => name.replace(text, REDACTED),
                    Some((family, own)) => format!("{family}:{}", own.replace(text, REDACTED)),
                    None => name.clone(),
                };
                (
                    new_name,
                    redact_value(value, text, has_field_names && name.starts_with('~')),
                )
            };
            Value::Object(fields.iter().map(field).collect())
        }
        other => other.clone(),
    }
}
