//! Sharing the tracker: fetching, merging, pushing, and claims that the remote confirms.

pub mod auto_merge;
pub mod base_records;
pub mod clone_setup;
mod group_commit;
pub mod hooked_sync;
pub mod id_collisions;
pub mod issue_links;
mod late_leases;
pub mod lost_claims;
pub mod member;
pub mod merge_base;
pub mod merging;
pub mod outbox;
pub mod patience;
mod queue;
mod relocation;
pub mod remote_claims;
pub mod resolution;
mod rival_parents;
pub mod staleness;
pub mod stranded;
mod stub_merge;
pub mod sync_session;
pub mod syncing;
mod tree_merge;
