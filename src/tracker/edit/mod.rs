//! Changes to beads. Each is a function from a request to a response, within a
//! [`Tx`](super::engine::Tx).

pub mod changes;
pub mod claims;
pub mod closing;
pub mod comments;
pub mod create;
pub mod deciding;
pub mod deletion;
pub mod each_bead;
pub mod edges;
pub mod epics;
pub mod handoffs;
pub mod merge_slot;
pub mod new_ids;
pub mod plans;
pub mod questions;
pub mod remembering;
pub mod renaming;
pub mod reviews;
pub mod revising;
pub mod session_end;
pub mod states;
pub mod update;
