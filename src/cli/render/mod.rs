//! Beads as text, in the forms that several commands share.

pub mod changes;
pub mod distance;
pub mod drawing;
pub mod glance;
pub mod inbox;
pub mod lanes;
pub mod molecule;
pub mod rows;
