//! JSON as it is printed.

use serde_json::Value;

use crate::jsonl::text::escape_controls;

pub fn json_text(value: &Value, indented: bool) -> String {
    escape_controls(if indented {
        format!("{value:#}\n")
    } else {
        format!("{value}\n")
    })
}
