//! Fitting the tracker to agents and their tools.

pub mod bd_link;
pub mod briefing;
pub mod priming;

pub mod setup;
