//! Parsing and cooking workflow templates. Nothing here does I/O.
//!
//! Cooking has two stages. [`expand`] settles which steps there can be, and [`bind`] applies the
//! variables to them. Both take and give a [`Formula`], so an expanded one can be stored and bound
//! later.

mod advice;
mod arithmetic;
mod check;
mod compose;
mod conditions;
mod loops;
mod order;
mod parse;
mod placeholders;
mod schema;
mod variables;

pub use compose::{Library, compound, expand};
pub use parse::{Syntax, parse};
pub use placeholders::fill;
pub use schema::{Formula, Gate, Step, Text, Variable, Wait, walk};
pub use variables::{Values, bind};
