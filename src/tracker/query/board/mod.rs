//! What the board shows. The JSON of these types is described in the page's `types.js`.

mod cards;
mod finding;
mod views;

pub use cards::{Board, Card};
pub use views::Epic;
