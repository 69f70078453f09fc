//! What a user can do. Functions here take and return typed values and never print.
//!
//! Each folder uses only those declared above it.

pub mod engine;

pub mod query;

pub mod edit;

pub mod sync;

pub mod workflow;

pub mod history;

pub mod maintenance;

pub mod peers;

pub mod install;

mod opening;

pub use opening::open;
