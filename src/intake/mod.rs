//! Intake: a signal from outside becomes a proposed bead, with a triage, and waits for a person.

mod mail;
pub mod queue;
pub mod rules;
pub mod signal;
mod title;
pub mod workflows;
