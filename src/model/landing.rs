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
    /// The project's check passed on the commit.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub checked: bool,
    /// For a runner's commit, whether a runner may land it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<Review>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Review {
    Pending,
    Approved,
}

/// The close that a worker asked for, which waits until its code has landed.
#[derive(Serialize, Deserialize)]
pub struct Submitted {
    /// That of the claim under which it asked.
    pub nonce: String,
    pub reason: String,
}

impl Submitted {
    pub fn of(bead: &Bead) -> Option<Submitted> {
        let submitted = Submitted::deserialize(bead.get(super::field::WHEN_LANDED)?).ok()?;
        (bead.claim()?.nonce == submitted.nonce).then_some(submitted)
    }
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

    pub fn review_of(bead: &Bead) -> Option<Review> {
        Landing::of(bead)?.review
    }

    pub fn short_commit(&self) -> String {
        self.commit.chars().take(12).collect()
    }
}
