//! Records as git objects: their layout, snapshots, commits and locks. `docs/internals/storage.md`
//! is the format.

mod ancestry;
mod checkout;
mod clone_name;
mod code;
mod commit;
mod committer;
mod durability;
mod history;
mod jujutsu;
mod large_packs;
pub mod layout;
mod local;
mod objects;
mod pack;
mod permissions;
mod ref_lock;
mod refs;
mod reftable;
mod repo;
mod shards;
mod snapshot;
mod spill;
mod stores;
mod tree_editor;
mod upkeep;
mod worktrees;

pub use checkout::Checkout;
pub use commit::{Body, Content, Edit, NewCommit, Signature};
pub use committer::{Committer, Signing};
pub use gix::ObjectId;
pub use history::Squashed;
pub use local::{Local, Lock};
pub use objects::{Commit, Objects};
pub use permissions::Permissions;
pub use repo::Repo;
pub use shards::PackedTree;
pub use snapshot::{Difference, Entry};
pub use spill::{Shard, Spill};
pub use stores::{DATA_REF, Mode, Side, Stores, Tips};
