//! The front end for a browser: one page, written as a file or served live.

mod actions;
mod board;
mod details;
mod markdown;
mod questions;
pub mod server;
mod sharing;
pub mod snapshot;
