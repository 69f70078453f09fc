//! Size limits. Each is refused by name, before any work is done on the input.

use anyhow::Result;
use serde_json::Value;

use super::Code;

pub const TITLE_CHARS: usize = 500;
pub const FIELD_BYTES: usize = 4 << 20;
/// What commands may make of a bead with its edges and comments. A merge can make more.
pub const BEAD_BYTES: usize = 16 << 20;
/// A stored record holds several fields, each of which JSON escapes can make longer.
pub const RECORD_BYTES: usize = 64 << 20;
/// A line of any file that is read. It leaves room for the export of a bead that merges have grown.
pub const LINE_BYTES: usize = 64 << 20;
pub const NESTING: usize = 128;
/// In a cooked formula.
pub const STEPS: usize = 10_000;
/// Ids, labels, statuses and types are index keys, so they stay short.
pub const NAME_BYTES: usize = 500;

pub fn check_title(title: &str) -> Result<()> {
    if title.trim().is_empty() {
        return Code::InvalidInput.fail("the title is empty", "Give the bead a short title.");
    }
    let length = title.chars().count();
    if length > TITLE_CHARS {
        return Code::LimitExceeded.fail(
            format!("the title has {length} characters; the limit is {TITLE_CHARS} characters"),
            "Shorten it, and put the rest in the description.",
        );
    }
    Ok(())
}

/// Checks a label, status, type or other short name. `what` says which it is.
pub fn check_name(what: &str, name: &str) -> Result<()> {
    if name.trim().is_empty() {
        return Code::InvalidInput
            .fail(format!("the {what} is empty"), format!("Name the {what}."));
    }
    if name.len() > NAME_BYTES {
        return Code::LimitExceeded.fail(
            format!(
                "the {what} has {} bytes; the limit is {NAME_BYTES} bytes",
                name.len()
            ),
            format!("Use a shorter {what}."),
        );
    }
    Ok(())
}

pub fn check_field(name: &str, value: &Value) -> Result<()> {
    let size = match value {
        Value::String(text) => text.len(),
        Value::Array(_) | Value::Object(_) => value.to_string().len(),
        _ => 0,
    };
    if size > FIELD_BYTES {
        return Code::LimitExceeded.fail(
            format!("{name} has {size} bytes; the limit is 4 MiB a field"),
            "Keep long material in a file of the repository and refer to it.",
        );
    }
    Ok(())
}

/// Parses JSON that nests at most `levels` deep.
pub fn parse_json<'a, T: serde::Deserialize<'a>>(bytes: &'a [u8], levels: usize) -> Result<T> {
    // The parser's own limit is one level short of ours, so only what it refuses is measured.
    let error = match serde_json::from_slice(bytes) {
        Ok(value) => return Ok(value),
        Err(error) => error,
    };
    if nesting(bytes) > levels {
        return Code::LimitExceeded.fail(
            format!("the JSON is nested too deeply; the limit is {NESTING} levels of nesting"),
            "Flatten the value, or store it as a string.",
        );
    }
    if !error.to_string().starts_with("recursion limit") {
        return Err(invalid_json(&error));
    }
    let mut parser = serde_json::Deserializer::from_slice(bytes);
    parser.disable_recursion_limit();
    let value = T::deserialize(&mut parser).map_err(|error| invalid_json(&error))?;
    parser.end().map_err(|error| invalid_json(&error))?;
    Ok(value)
}

/// Refuses a value that would be past the limit once it is `outer` levels inside a record.
pub fn check_nesting(name: &str, value: &Value, outer: usize) -> Result<()> {
    if nesting(value.to_string().as_bytes()) + outer > NESTING {
        return Code::LimitExceeded.fail(
            format!("{name} is nested too deeply; the limit is {NESTING} levels of nesting, its bead included"),
            "Flatten the value, or store it as a string.",
        );
    }
    Ok(())
}

fn invalid_json(error: &serde_json::Error) -> anyhow::Error {
    // Callers that read one line at a time name the line themselves.
    let cause = error
        .to_string()
        .replace(" at line 1 column ", " at column ");
    Code::InvalidInput.error(
        format!("invalid JSON: {cause}"),
        "Correct the JSON and try again.",
    )
}

fn nesting(json: &[u8]) -> usize {
    let (mut depth, mut deepest, mut quoted, mut escaped) = (0usize, 0, false, false);
    for &byte in json {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if quoted => escaped = true,
            b'"' => quoted = !quoted,
            b'[' | b'{' if !quoted => {
                depth += 1;
                deepest = deepest.max(depth);
            }
            b']' | b'}' if !quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    deepest
}
