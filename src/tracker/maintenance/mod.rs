//! Keeping a tracker sound and small.

pub mod amending;
pub mod backups;
pub mod dangling_edges;
pub mod doctor;
pub mod pruning;
pub mod recovery;
pub mod restoring;
pub mod squashing;
mod stubbing;
pub mod summaries;
