//! The marked blocks that bd adds to people's hooks and instruction files.

use std::ops::Range;

/// Whether a line is the comment that begins or ends a block. bd puts a version after the words.
fn is_mark(line: &str, edge: &str) -> bool {
    let line = line.trim_start_matches(['\u{feff}', ' ', '\t']);
    let comment = line.strip_prefix("<!--").or(line.strip_prefix('#'));
    let name = comment.and_then(|text| text.trim_start_matches([' ', '-']).strip_prefix(edge));
    name.is_some_and(|name| {
        [" BEADS INTEGRATION", " BEADS CODEX SETUP"]
            .iter()
            .any(|known| name.starts_with(known))
    })
}

/// The first block, from the line of its first mark to that of its second.
pub fn block(text: &str) -> Option<Range<usize>> {
    let (mut at, mut start) = (0, None);
    for line in text.split_inclusive('\n') {
        if is_mark(line, "BEGIN") {
            start = Some(at);
        }
        at += line.len();
        if let Some(start) = start.filter(|_| is_mark(line, "END")) {
            return Some(start..at);
        }
    }
    None
}

pub fn without_blocks(text: &str) -> String {
    let mut text = text.to_owned();
    while let Some(range) = block(&text) {
        text.replace_range(range, "");
    }
    text
}
