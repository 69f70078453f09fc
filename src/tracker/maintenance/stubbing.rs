//! The stubs that a squash puts in the place of pruned beads. This is the only way that text leaves
//! a tracker.

use std::collections::HashSet;

use anyhow::{Context, Result};

use super::pruning;
use crate::model::Key;
use crate::model::stub::{self, Replaced};
use crate::store::layout::{BEAD, FileId};
use crate::store::{Content, Edit, Side};
use crate::tracker::engine::View;

/// The edits that reduce pruned beads to stubs. Those that the squash's remaining commits have
/// `touched` wait for a later squash, so that each of those commits keeps its diff.
pub fn stub_edits(view: &View<'_>, touched: &HashSet<Key>) -> Result<Vec<Edit>> {
    let objects = view.tracker.home_repo().objects();
    let mut pruned = view.beads(view.cache.pruned_keys()?)?;
    pruned.retain(|bead| !bead.is_stub() && !touched.contains(&bead.key));
    let mut edits = Vec::new();
    for bead in pruning::without_the_needed(view, pruned)? {
        let tip = view.tips.shared.context("there is no tracker")?;
        let folder = objects
            .folder(tip, bead.key)?
            .context("a bead has no folder")?;
        let unmarked = objects.hash_with(folder, BEAD, &stub::unmarked(&bead).to_bytes())?;
        let replaced = Replaced {
            tree: folder.to_string(),
            unmarked: Some(unmarked.to_string()),
        };
        let stub = stub::of(&bead, replaced, view.now).to_bytes();
        for (name, _) in view.cache.files(Side::Shared, bead.key.as_str(), "")? {
            let content = if name == BEAD {
                Content::Bytes(stub.as_slice().into())
            } else {
                Content::Removed
            };
            edits.push(Edit {
                path: FileId::new(bead.key.as_str(), name).path().into(),
                content,
            });
        }
    }
    Ok(edits)
}
