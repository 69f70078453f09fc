//! The page, which holds its own style and script.
//!
//! Tracker text reaches it only as JSON, and the script puts that only into text nodes. The page's
//! security policy allows no other script, and no request but to its own server.

use anyhow::Result;
use serde::Serialize;

use crate::jsonl::text::escape_controls;
use crate::model::digest;

const STYLES: &[&str] = &[
    include_str!("page.css"),
    include_str!("parts.css"),
    include_str!("inbox.css"),
    include_str!("columns.css"),
    include_str!("graph.css"),
    include_str!("progress.css"),
    include_str!("workers.css"),
    include_str!("details.css"),
];

/// Modules, each after those that it imports.
const SCRIPTS: &[&str] = &[
    include_str!("address.js"),
    include_str!("dom.js"),
    include_str!("words.js"),
    include_str!("snapshot.js"),
    include_str!("source.js"),
    include_str!("parts.js"),
    include_str!("inbox.js"),
    include_str!("columns.js"),
    include_str!("layout.js"),
    include_str!("graph.js"),
    include_str!("progress.js"),
    include_str!("workers.js"),
    include_str!("details.js"),
    include_str!("toasts.js"),
    include_str!("editor.js"),
    include_str!("drawing.js"),
    include_str!("actions.js"),
    include_str!("keys.js"),
    include_str!("main.js"),
];

/// `connect` is where the page may send requests, as its security policy names it.
pub fn page(data: &impl Serialize, connect: &str) -> Result<String> {
    // With no `<` in it, nothing in the data can end its element.
    let data = escape_controls(serde_json::to_string(data)?).replace('<', "\\u003c");
    // Joined into one module, they have nothing to import.
    let script: String = SCRIPTS
        .iter()
        .map(|script| without_imports(script))
        .collect();
    let page = include_str!("board.html")
        .replace("{nonce}", &digest(&[&data]))
        .replace("{connect}", connect)
        .replace("/* styles */", &STYLES.concat())
        .replace("/* scripts */", &script);
    Ok(page.replace("\"{data}\"", &data))
}

fn without_imports(script: &str) -> String {
    let (mut kept, mut is_in_import) = (String::new(), false);
    for line in script.split_inclusive('\n') {
        if is_in_import || line.starts_with("import ") {
            is_in_import = !line.trim_end().ends_with(';');
        } else {
            kept += line;
        }
    }
    kept
}
