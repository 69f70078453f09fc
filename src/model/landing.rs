//! A change to the code that a bead or a gate waits to see on a branch.

use serde::{Deserialize, Serialize};

use super::Bead;

/// It holds enough to recognise the change in a clone that never had the commit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Landing {
    pub commit: String,
    /// The target; empty for the default branch.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub branch: String,
    /// Where the commit's line of work left the target. Nothing before that counts.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub base: String,
    /// The patch ids of the commit itself, and of its whole line of work as one squashed commit.
    pub patches: Vec<String>,
    /// The reason to close with.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

impl Landing {
    /// What a live bead waits for.
    pub fn of(bead: &Bead) -> Option<Landing> {
        Landing::deserialize(
            bead.get(super::field::WHEN_MERGED)
                .filter(|_| bead.is_live())?,
        )
        .ok()
    }

    pub fn short_commit(&self) -> String {
        self.commit.chars().take(12).collect()
    }
}
