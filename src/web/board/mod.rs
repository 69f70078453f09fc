//! The board: one HTML file that holds its own style, script and data.
//!
//! Tracker text enters the page only as JSON, and the script puts it only into text nodes. The
//! page's security policy allows no other script and no request.

use anyhow::Result;

use crate::jsonl::text::escape_controls;
use crate::model::digest;
use crate::tracker::engine::View;
use crate::tracker::query::board;
use crate::tracker::query::picture::Card;

const STYLES: &[&str] = &[
    include_str!("page.css"),
    include_str!("columns.css"),
    include_str!("graph.css"),
    include_str!("progress.css"),
    include_str!("details.css"),
];

/// Modules, each after those that it imports.
const SCRIPTS: &[&str] = &[
    include_str!("data.js"),
    include_str!("dom.js"),
    include_str!("columns.js"),
    include_str!("graph.js"),
    include_str!("progress.js"),
    include_str!("details.js"),
    include_str!("main.js"),
];

pub fn page(view: &View<'_>, cards: &[Card]) -> Result<String> {
    let data = serde_json::to_string(&board::board(view, cards)?)?;
    // With no `<` in it, nothing in the data can end its element.
    let data = escape_controls(data).replace('<', "\\u003c");
    // Joined into one module, they have nothing to import.
    let lines = SCRIPTS
        .iter()
        .flat_map(|script| script.split_inclusive('\n'));
    let script: String = lines.filter(|line| !line.starts_with("import ")).collect();
    let page = include_str!("board.html")
        .replace("{nonce}", &digest(&[&data]))
        .replace("/* styles */", &STYLES.concat())
        .replace("/* scripts */", &script);
    Ok(page.replace("\"{data}\"", &data))
}
