//! Other projects' trackers, which this clone follows and never writes.

pub mod following;
pub mod mirror;
