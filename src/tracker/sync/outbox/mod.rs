//! Changes that travel with the code, for a machine that may push only its working branch.
//!
//! [`writing`] puts what the remote lacks into a file under `.beads/outbox/`. Once that file is on
//! the default branch, [`merging`] takes it into any other clone, and leaves a receipt in the
//! tracker so that no clone takes it again.

mod file;
pub mod merging;
pub(super) mod receipts;
pub mod writing;

pub use file::FOLDER;
