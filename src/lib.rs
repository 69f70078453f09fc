//! git-bd, an issue tracker for coding agents that lives inside git.
//!
//! The command line is the public interface, so this library exports only its entry point.
//! Each module uses only those declared above it; `docs/internals/architecture.md` describes them.

mod model;

mod graph;

mod merge;

mod formula;

mod external;

mod store;

mod cache;

mod remote;

mod tracker;

mod jsonl;

mod input;

mod intake;

mod issue_sync;

mod agent;

mod runner;

mod mcp;

mod gas_city;

mod web;

mod cli;

// Its clones share their objects through a symbolic link.
#[cfg(all(test, unix))]
mod simulation;

#[cfg(all(test, not(fuzzing)))]
mod fuzzing;
#[cfg(fuzzing)]
pub mod fuzzing;

pub use cli::main;
