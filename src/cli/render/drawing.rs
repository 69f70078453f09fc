//! Beads and their edges in the notations of graph tools. Arrows run from what waits to what it
//! waits for.

use std::collections::HashMap;

use crate::cli::output::page::{Page, one_line};
use crate::model::{Edge, excerpt};
use crate::tracker::query::details::Row;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Notation {
    Dot,
    Mermaid,
    Digraph,
}

pub fn write<'a>(page: &mut Page, notation: Notation, rows: impl IntoIterator<Item = &'a Row>) {
    let rows: &[&Row] = &rows.into_iter().collect::<Vec<_>>();
    let numbers: HashMap<&str, usize> = rows.iter().map(|row| row.bead.id()).zip(0..).collect();
    let edges = rows.iter().flat_map(|row| {
        row.edges
            .iter()
            .map(|(to, edge)| (row.bead.id(), to.as_str(), edge.kind()))
    });
    let edges = edges.filter(|(_, to, _)| numbers.contains_key(to));
    let title = |row: &Row| excerpt(row.bead.title(), 50);
    match notation {
        Notation::Digraph => {
            for (from, to, _) in edges {
                page.line(format!("{} {}", one_line(from), one_line(to)));
            }
        }
        Notation::Dot => {
            let quoted = |text: &str| one_line(text).replace('\\', "\\\\").replace('"', "\\\"");
            page.line(
                "digraph beads {\n  rankdir=RL;\n  node [shape=box, style=\"rounded,filled\"];",
            );
            for row in rows {
                let (id, status) = (quoted(row.bead.id()), quoted(row.bead.status()));
                page.line(format!(
                    "  \"{id}\" [label=\"{id} ({status})\\n{}\", fillcolor=\"{}\"];",
                    quoted(&title(row)),
                    fill(row)
                ));
            }
            for (from, to, kind) in edges {
                let style = if kind == Edge::BLOCKS {
                    "solid"
                } else {
                    "dashed"
                };
                page.line(format!(
                    "  \"{}\" -> \"{}\" [label=\"{}\", style={style}];",
                    quoted(from),
                    quoted(to),
                    quoted(kind)
                ));
            }
            page.line("}");
        }
        Notation::Mermaid => {
            // Mermaid renders labels as markup, so all but plain characters become entities.
            let plain = |letter: char| letter.is_alphanumeric() || " -_.,:()/…".contains(letter);
            let quoted = |text: &str| -> String {
                one_line(text)
                    .chars()
                    .map(|letter| {
                        if plain(letter) {
                            letter.into()
                        } else {
                            format!("#{};", letter as u32)
                        }
                    })
                    .collect()
            };
            page.line("flowchart RL");
            for (number, row) in rows.iter().enumerate() {
                page.line(format!(
                    "  n{number}[\"{}: {}\"]",
                    quoted(row.bead.id()),
                    quoted(&title(row))
                ));
                page.line(format!("  style n{number} fill:{},color:#000", fill(row)));
            }
            for (from, to, kind) in edges {
                let arrow = if kind == Edge::BLOCKS {
                    "-->".into()
                } else {
                    format!("-.->|\"{}\"|", quoted(kind))
                };
                page.line(format!("  n{} {arrow} n{}", numbers[from], numbers[to]));
            }
        }
    }
}

fn fill(row: &Row) -> &'static str {
    match row.bead.status_meaning() {
        _ if !row.bead.is_live() => "#e5e7eb",
        _ if row.blocked => "#fecaca",
        "open" => "#bbf7d0",
        _ => "#fde68a",
    }
}
