//! The cell-level three-way merge. It never stops and never asks, and swapping its sides changes
//! nothing. Nothing here does I/O.

mod cells;
mod contest;
mod revert;
mod stubs;
mod text;

#[cfg(test)]
mod examples;
#[cfg(test)]
pub mod laws;

pub use cells::{Merged, merge, merge_over};
pub use revert::{Undoing, revert};
pub use stubs::outlive;
pub use text::merge as merge_text;
