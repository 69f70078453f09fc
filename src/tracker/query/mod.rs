//! Questions about the beads. Each is a function of a [`View`](super::engine::View).

pub mod blockers;
pub mod board;
pub mod citations;
pub mod conflicts;
pub mod criteria;
pub mod details;
pub mod embedding;
pub mod filter;
pub mod impact;
pub mod inbox;
pub mod known;
pub mod lint;
pub mod lists;
pub mod look_alikes;
pub mod memories;
pub mod overview;
pub mod picture;
pub mod ranking;
pub mod reports;
pub mod search;
pub mod similar;
pub mod stages;
pub mod statistics;
pub mod tree;
pub mod twins;
pub mod waves;
