//! Fitting the tracker to agents and their tools.

pub mod briefing;
pub mod hook_events;
pub mod links;
pub mod priming;

pub mod recalled;
pub mod remains_of_bd;
pub mod setup;
