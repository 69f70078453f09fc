//! What changed and when, and taking a change back.

pub mod diff;
pub mod differences;
pub mod digest;
pub mod endings;
pub mod log;
pub mod revisions;
pub mod timeline;
pub mod undo;
pub mod versions;
