//! JSON as it is printed.

use serde_json::Value;

use crate::jsonl::text::escape_controls;

pub fn json_text(value: &Value, indented: bool) -> String {
    let text = match indented {
        true => serde_json::to_string_pretty(value),
        false => serde_json::to_string(value),
    };
    // Writing a `Value` to memory cannot fail.
    escape_controls(text.unwrap_or_default() + "\n")
}
