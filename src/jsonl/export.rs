//! Writing the tracker as bd's JSONL.

use std::collections::BTreeMap;

use anyhow::Result;

use super::writing;
use crate::model::{Bead, BeadFlags, Edge, Key, Object, counted};
use crate::tracker::engine::View;
use crate::tracker::query::{lists, memories};

#[derive(Clone, Copy, Default)]
pub struct Scope {
    /// Every bead: deleted ones, templates and private beads too.
    pub all: bool,
    pub infrastructure: bool,
    pub memories: bool,
}

#[derive(Default)]
pub struct Export {
    /// The lines, in order of id, so that the same tracker always gives the same bytes.
    pub text: String,
    pub beads: usize,
    pub memories: usize,
    /// How many were left out, of each kind.
    pub omitted: BTreeMap<&'static str, usize>,
}

impl Export {
    /// What was left out, in words.
    pub fn omissions(&self) -> Option<String> {
        let parts: Vec<String> = self
            .omitted
            .iter()
            .map(|(kind, count)| counted(*count, kind))
            .collect();
        (!parts.is_empty()).then(|| {
            format!(
                "the export leaves out {}; --all includes them",
                parts.join(", ")
            )
        })
    }

    fn push(&mut self, json: &Object) -> Result<()> {
        self.text += &serde_json::to_string(json)?;
        self.text.push('\n');
        Ok(())
    }
}

/// An edge to another clone's private bead is named by its key once a different bead has that id.
fn exported_edges(view: &View<'_>, bead: &Bead, scope: Scope) -> Result<Vec<(String, Edge)>> {
    let mut edges = view.named_edges(bead, scope.all)?;
    for (id, edge) in &mut edges {
        if edge.target != Key::of_id(id) {
            let named = view.keys_named(id)?;
            if !named.is_empty() && !named.contains(&edge.target) {
                *id = edge.target.to_string();
            }
        }
    }
    Ok(edges)
}

pub fn export(view: &View<'_>, scope: Scope) -> Result<Export> {
    let mut export = Export::default();
    for key in lists::all_keys(view)? {
        let Some(bead) = view.bead(key)? else {
            continue;
        };
        let flags = bead.flags();
        let left_out = match () {
            () if scope.all => None,
            () if bead.is_pruned() => Some("pruned bead"),
            () if bead.is_deleted() => Some("deleted bead"),
            () if flags.intersects(BeadFlags::TEMPLATE) => Some("template"),
            () if flags.intersects(BeadFlags::INFRASTRUCTURE) => {
                (!scope.infrastructure).then_some("infrastructure bead")
            }
            () => bead.private.then_some("wisp"),
        };
        if let Some(kind) = left_out {
            *export.omitted.entry(kind).or_default() += 1;
            continue;
        }
        export.push(&writing::write_bead(
            &bead,
            &exported_edges(view, &bead, scope)?,
            &view.comments(&bead)?,
        ))?;
        export.beads += 1;
    }
    for memory in memories::all(view)? {
        if scope.memories {
            export.push(&writing::write_memory(&memory))?;
            export.memories += 1;
        } else if !scope.all {
            *export.omitted.entry("memory").or_default() += 1;
        }
    }
    if !view.settings.values().is_empty() {
        view.note("no export holds the values of `git bd kv`, or the settings");
    }
    Ok(export)
}
