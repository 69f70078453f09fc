//! The index derived from the stores: one SQLite file that names the commits it came from.
//!
//! It holds a copy of every record and, derived from those, the tables that queries use.
//! A write goes here first, inside a transaction, so that a command sees its own changes.

mod audit;
mod bulk;
mod catch_up;
mod citations;
mod database;
mod derive;
mod draft;
mod endings;
mod facets;
mod history;
mod inserts;
mod lookup;
mod namesakes;
mod relevance;
mod rows;
mod search;
mod select;
mod update;
pub mod vectors;

pub use citations::{Citation, Citations};
pub use database::{Cache, is_fault};
pub use facets::Facet;
pub use history::commits_touching;
pub use lookup::{Named, Span};
pub use relevance::{Relevance, rarity};
pub use search::{SearchIndex, gist_of};
pub use select::{Hit, Selection};
