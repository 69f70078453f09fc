//! Sharing the tracker: fetching, merging, pushing, and claims that the remote confirms.

pub mod auto_merge;
pub mod base_records;
pub mod clone_setup;
pub mod hooked_sync;
pub mod id_collisions;
pub mod issue_links;
pub mod lost_claims;
pub mod merge_base;
pub mod merging;
pub mod remote_claims;
pub mod resolution;
pub mod sync_session;
pub mod syncing;
pub mod unpruning;
