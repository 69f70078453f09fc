//! The front end for a browser.

pub mod board;
