//! What the project already knows that bears on a bead: a few closed beads and memories, each on
//! one short line.

use std::fmt::{self, Display, Formatter};

use anyhow::Result;
use serde::Serialize;

use super::priming::{clipped, subject_of};
use crate::model::{Bead, Key, field, words};
use crate::tracker::engine::View;
use crate::tracker::query::{memories, similar};

/// Of each kind. With the lengths below, that makes some 600 tokens at most.
const MOST: usize = 3;
const TITLE: usize = 120;
const OUTCOME: usize = 240;
const MEMORY: usize = 360;

#[derive(Default, Serialize)]
pub struct Recalled {
    pub beads: Vec<Precedent>,
    pub memories: Vec<Lesson>,
}

#[derive(Serialize)]
pub struct Precedent {
    id: String,
    title: String,
    close_reason: String,
}

#[derive(Serialize)]
pub struct Lesson {
    key: String,
    value: String,
}

pub fn precedents(view: &View<'_>, bead: &Bead, shown: &[Key]) -> Result<Vec<Precedent>> {
    let precedent = |bead: Bead| Precedent {
        id: bead.id().into(),
        title: clipped(bead.title(), TITLE),
        close_reason: clipped(bead.get(field::CLOSE_REASON), OUTCOME),
    };
    Ok(similar::precedents(view, bead, shown, MOST)?
        .into_iter()
        .map(precedent)
        .collect())
}

pub fn lessons(view: &View<'_>, bead: &Bead) -> Result<Vec<Lesson>> {
    let (mut memories, title) = (
        memories::about(view, &subject_of(bead))?,
        words::stems(bead.title()),
    );
    // One word in common is chance, unless it is of the title.
    memories.retain(|(memory, shared)| {
        *shared > 1 || *shared == 1 && !words::stems(memory.value()).is_disjoint(&title)
    });
    let lessons = memories.iter().take(MOST).map(|(memory, _)| Lesson {
        key: memory.key().into(),
        value: clipped(memory.value(), MEMORY),
    });
    Ok(lessons.collect())
}

impl Recalled {
    pub fn is_empty(&self) -> bool {
        self.beads.is_empty() && self.memories.is_empty()
    }
}

impl Display for Recalled {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !self.is_empty() {
            writeln!(f, "\n## May bear on this\n")?;
        }
        for Precedent {
            id,
            title,
            close_reason,
        } in &self.beads
        {
            writeln!(f, "- {id} (closed): {title}")?;
            if !["", "Closed"].contains(&close_reason.as_str()) {
                writeln!(f, "  - {close_reason}")?;
            }
        }
        for Lesson { key, value } in &self.memories {
            writeln!(f, "- Memory {}: {value}", clipped(key, TITLE))?;
        }
        Ok(())
    }
}
